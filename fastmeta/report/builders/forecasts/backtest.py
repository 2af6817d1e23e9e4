"""The report of a backtest."""

from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from fastmeta.air.forecasting.prediction import POLLUTED_THRESHOLD
from fastmeta.air.forecasting.scores import MODEL_COLUMNS
from fastmeta.report import plots
from fastmeta.report.builders.forecasts.aqi import MAX_SITE_FIGURES, list_standard_notes
from fastmeta.report.formatting import MISSING_TEXT
from fastmeta.report.model import Figure, Report, Table, compute_figure_size
lazy from fastmeta.air.forecasting.backtest import Backtest
lazy from fastmeta.report.plots import canvas
lazy from fastmeta.report.plots.forecasts import draw_errors_by_horizon

MAX_PLOTTED_DAYS = 180
# Each score's heading and format.
ERROR_COLUMNS = {
    "days": ("Days", ".0f"),
    "mae": ("MAE", ".1f"),
    "rmse": ("RMSE", ".1f"),
    "bias": ("Bias", "+.1f"),
    "skill": ("Skill", ".1%"),
    "p_value": ("p", ""),
    "coverage": ("Coverage", ".1%"),
    "width": ("Width", ".0f"),
}
EXCEEDANCE_COLUMNS = {
    "level_hit_rate": ("Level right", ".1%"),
    "hits": ("Hits", ".0f"),
    "misses": ("Misses", ".0f"),
    "false_alarms": ("False alarms", ".0f"),
    "hit_rate": ("Hit rate", ".0%"),
    "false_alarm_ratio": ("False alarm ratio", ".0%"),
    "brier": ("Brier", ".3f"),
}


def build_backtest_report(result: Backtest, title: str = "Backtest") -> Report:
    summary, interval = result.summary, result.settings["interval"]
    is_multisite = "site" in summary.index.names
    errors_note = (
        "Skill is the share of persistence's MAE that is saved. Below p = 0.05 the difference "
        "is significant (Diebold-Mariano test). Coverage is the share of outcomes inside the "
        f"{100 * interval:.4g}% interval."
        + " --json and --out hold each site's baselines too."
        * is_multisite
    )
    exceedance_note = (
        "A polluted day has an AQI above 100. The Brier score is the mean squared error of its probability; "
        "persistence and linear regression can only say 0 or 1."
    )
    displayed_rows = summary.xs("Forecaster", level="model") if is_multisite else summary
    tables = [
        _build_score_table("summary", summary, displayed_rows, ERROR_COLUMNS, "Errors", errors_note),
        _build_score_table(
            "polluted_days",
            summary[list(EXCEEDANCE_COLUMNS)],
            displayed_rows,
            EXCEEDANCE_COLUMNS,
            "Levels and polluted days",
            exceedance_note,
        ),
        Table("forecasts", result.forecasts, "Every forecast", terminal_rows=0),
    ]
    if is_multisite:
        skill = _average_over_sites(result, "skill")
        skill = skill.drop(columns="Persistence")
        formats = dict.fromkeys(skill, ".1%")
        tables.insert(
            2, Table("mean_skill", skill, "Mean skill over the sites", "", skill.rename_axis("Day"), formats)
        )
    notes = [*list_standard_notes(result.standards.values()), *result.notes]
    values = {
        "observed_weather": result.observed_weather,
        "standards": result.standards,
        "failed": result.failed,
    }
    return Report(title, notes, tables, _build_figures(result, is_multisite), dict(result.settings), values)


def _average_over_sites(result: Backtest, score: str) -> pd.DataFrame:
    """The mean ``score``, with a row for each horizon and a column for each model."""
    means = result.summary[score].groupby(["horizon", "model"]).mean().unstack()
    return means[list(MODEL_COLUMNS)].rename_axis(columns=None)


def _build_score_table(
    name: str,
    frame: pd.DataFrame,
    displayed_rows: pd.DataFrame,
    score_columns: dict[str, tuple[str, str]],
    title: str,
    note: str,
) -> Table:
    formatted = displayed_rows[list(score_columns)].dropna(axis=1, how="all")
    if "p_value" in formatted:
        formatted = formatted.assign(p_value=formatted["p_value"].map(format_p_value))
    headings = {score: heading for score, (heading, _) in score_columns.items()}
    formatted = formatted.reset_index().rename(
        columns=headings | {"site": "Site", "horizon": "Day", "model": "Model"}
    )
    formats = {heading: spec for heading, spec in score_columns.values() if spec}
    return Table(name, frame, title, note, formatted, formats, terminal_rows=len(formatted))


def format_p_value(value: float) -> str:
    return MISSING_TEXT if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _build_figures(result: Backtest, is_multisite: bool) -> list[Figure]:
    next_day = result.forecasts[result.forecasts["horizon"] == 1].set_index("date")
    by_site = dict(list(next_day.groupby("site", sort=False))) if is_multisite else {"": next_day}
    figures = [
        Figure(
            f"next day {site}".strip(),
            partial(
                _draw_next_day_forecasts, days.tail(MAX_PLOTTED_DAYS), standard, result.settings["interval"]
            ),
            f"Next-day forecasts and outcomes on the last {min(len(days), MAX_PLOTTED_DAYS)} test days"
            f"{f' in {site}' * is_multisite}, with the interval.",
            (7, 3.2),
        )
        for (site, days), standard in zip(by_site.items(), result.standards.values(), strict=True)
    ][:MAX_SITE_FIGURES]
    errors = _average_over_sites(result, "mae")
    return [
        *figures,
        Figure(
            "errors",
            partial(draw_errors_by_horizon, errors, "Days ahead"),
            f"MAE by horizon{', averaged over the sites' * is_multisite}.",
            compute_figure_size(8),
        ),
        Figure(
            "reliability",
            partial(_draw_reliability_diagram, result.forecasts.dropna(subset="actual")),
            "How often the AQI was above 100, against the probability that was forecast, in ten bins. "
            "Honest probabilities lie on the diagonal; a dot's area grows with its number of days.",
            (4.4, 4.4),
        ),
    ]


def _draw_next_day_forecasts(days: pd.DataFrame, standard: str | None, interval: float, ax: Axes) -> Axes:
    ax.fill_between(
        days.index, days["lower"], days["upper"], color=canvas.PALETTE[0], alpha=0.22, lw=0, zorder=1
    )
    name = f"Forecast, in its {100 * interval:.4g}% interval"
    return plots.series(days["actual"], {name: days["aqi"]}, standard, ylabel="AQI", ax=ax)


def _draw_reliability_diagram(days: pd.DataFrame, ax: Axes) -> Axes:
    bins = days.assign(polluted=days["actual"] > POLLUTED_THRESHOLD).groupby(
        np.minimum(days["p_polluted"] // 0.1, 9)
    )
    means, counts = bins[["p_polluted", "polluted"]].mean(), bins.size()
    ax.plot([0, 1], [0, 1], color=canvas.FOREGROUND, lw=0.8, ls="--")
    ax.plot(means["p_polluted"], means["polluted"], color=canvas.PALETTE[0], lw=1)
    sizes = 10 + 120 * counts / counts.max()
    ax.scatter(means["p_polluted"], means["polluted"], sizes, color=canvas.PALETTE[0], zorder=3)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), aspect="equal")
    return canvas.finalize_axes(ax, "Forecast probability", "Share of days above 100")
