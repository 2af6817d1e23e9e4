"""The reports of a forecast and of a backtest of any series."""

from functools import partial

import numpy as np
import pandas as pd

from fastmeta.io.text import format_count, format_list
from fastmeta.report.builders.forecasts.backtest import format_p_value
from fastmeta.report.formatting import choose_number_format
from fastmeta.report.model import Figure, Report, Table
lazy from fastmeta.forecasting.backtest import SeriesBacktest
lazy from fastmeta.forecasting.series import SeriesForecaster
lazy from fastmeta.report.plots.forecasts import (
    draw_coverage_by_horizon,
    draw_errors_by_horizon,
    draw_series_forecast,
)

MAX_SHOWN_HORIZONS = 12
PLOTTED_FORECAST_COUNT = 10
MIN_PLOTTED_STEPS = 60


def build_series_forecast_report(
    forecast: pd.DataFrame, series: pd.Series, forecaster: SeriesForecaster, title: str
) -> Report:
    """``forecast`` is that of ``forecaster`` after ``series``."""
    interval, time_format = forecast.attrs["interval"], _choose_time_format(forecast.index)
    last, issued_at = series.last_valid_index(), forecast.attrs["issued_at"]
    last_text = format(last, time_format)
    seasons = format_list(f"{period:g}" for period in forecaster.seasons_)
    notes = [
        f"Issued at {issued_at}. Last observation: {last_text}.",
        f"The step is {forecaster.step_}. "
        + (f"Seasons, in steps: {seasons}." if seasons else "No season was found."),
        *_describe_inputs(forecaster.exogenous_names_, forecaster.past_input_names_),
    ]
    spec = choose_number_format(forecast, trim=False)
    shown = pd.DataFrame(
        {
            "Time" if time_format else "Row": [format(label, time_format) for label in forecast.index],
            "Forecast": forecast["forecast"].to_numpy(),
            "Lower": forecast["lower"].to_numpy(),
            "Upper": forecast["upper"].to_numpy(),
        }
    )
    note = (
        "The outcome is as likely to be above the forecast as below it, and lies between the lower and upper "
        f"values {100 * interval:.4g} times in 100."
    )
    frame = forecast.rename_axis("date" if time_format else "row").assign(
        issued_at=issued_at, last_observation=last
    )
    table = Table("forecast", frame, "", note, shown, dict.fromkeys(shown.columns[1:], spec))
    observed = series.tail(max(5 * len(forecast), MIN_PLOTTED_STEPS))
    figure = Figure(
        "forecast",
        partial(draw_series_forecast, forecast, observed, interval, notes=notes[:1]),
        "The last observations and the forecast.",
        (7, 3.4),
    )
    values = {"interval": interval, "step": forecaster.step_, "seasons": forecaster.seasons_}
    values |= {"issued_at": issued_at, "last_observation": last}
    names = [series.name, *forecaster.exogenous_names_, *forecaster.past_input_names_]
    return Report(title, notes, [table], [figure], values=values, verbatim=names)


def build_series_backtest_report(result: SeriesBacktest, title: str = "Backtest") -> Report:
    settings, interval = result.settings, result.settings["interval"]
    spec = choose_number_format(result.overall["mae"], trim=False)
    headings = {
        "model": "Model",
        "mae": "MAE",
        "rmse": "RMSE",
        "bias": "Bias",
        "skill": "Skill",
        "p_value": "p",
    }
    headings |= {"coverage": "Coverage", "width": "Width"}
    overall = result.overall.assign(p_value=result.overall["p_value"].map(format_p_value)).reset_index()
    errors = result.summary["mae"].unstack()[result.overall.index].rename_axis(columns=None)
    own = result.summary.xs("Forecaster", level="model")
    by_horizon = errors.assign(Coverage=own["coverage"], Width=own["width"])
    shown_rows = np.unique(np.linspace(0, len(errors) - 1, MAX_SHOWN_HORIZONS + 1).round().astype(int))
    formats = dict.fromkeys([*errors, "MAE", "RMSE", "Width"], spec)
    formats |= {"Bias": f"+{spec}", "Skill": ".1%", "Coverage": ".1%"}
    note = (
        "Skill is the share of the naive forecast's MAE that is saved. Below p = 0.05 a baseline differs "
        "significantly from the forecaster (Diebold-Mariano test). Coverage is the share of outcomes inside "
        f"the {100 * interval:.4g}% interval."
    )
    tables = [
        Table(
            "overall",
            result.overall,
            "Errors over all horizons",
            note,
            overall[list(headings)].rename(columns=headings),
            formats,
        ),
        Table(
            "summary",
            result.summary,
            "MAE and coverage by horizon",
            "--json and --out hold every horizon." * (len(shown_rows) < len(errors)),
            by_horizon.iloc[shown_rows].rename_axis("Steps ahead").reset_index(),
            formats,
        ),
        Table("forecasts", result.forecasts, "Every forecast", terminal_rows=0),
    ]
    xlabel = "Steps ahead" if settings["step"] == "1 row" else f"Steps of {settings['step']} ahead"
    forecasts, actual = _select_last_forecasts(result)
    figures = [
        Figure(
            "forecasts",
            partial(draw_series_forecast, forecasts, actual, interval),
            f"The last forecasts of {format_count(settings['horizon'], 'step')}, and the outcomes.",
            (7, 3.2),
        ),
        Figure("errors", partial(draw_errors_by_horizon, errors, xlabel), "MAE by horizon.", (6.5, 3.2)),
        Figure(
            "coverage",
            partial(draw_coverage_by_horizon, own["coverage"], interval, xlabel),
            "The share of outcomes inside the interval, by horizon.",
            (6.5, 2.6),
        ),
    ]
    notes = [
        f"The step is {settings['step']}.",
        *result.notes,
        *_describe_inputs([], settings["past_inputs"]),
    ]
    names = [settings["target"], *settings["exogenous"], *settings["past_inputs"]]
    return Report(title, notes, tables, figures, dict(settings), verbatim=names)


def _describe_inputs(exogenous_names: list[str], past_names: list[str]) -> list[str]:
    groups = {"Inputs known ahead": exogenous_names, "Inputs known up to the time of issue": past_names}
    return [f"{label}: {format_list(names)}." for label, names in groups.items() if names]


def _choose_time_format(index: pd.Index) -> str:
    """A format specification for the labels of ``index``; "" for row numbers."""
    if not isinstance(index, pd.DatetimeIndex):
        return ""
    return "%Y-%m-%d" + (" %H:%M" + ":%S" * bool(index.second.any())) * (not index.is_normalized)


def _select_last_forecasts(result: SeriesBacktest) -> tuple[pd.DataFrame, pd.Series]:
    """The last forecasts that do not overlap, by target and separated by NaN, and their outcomes."""
    table, horizon = result.forecasts, result.settings["horizon"]
    stride = -(-horizon // result.settings["issue_every"])
    count = max(PLOTTED_FORECAST_COUNT, MIN_PLOTTED_STEPS // horizon)
    complete = table.loc[table["horizon"] == table["horizon"].max(), "issued"]
    selected = table[table["issued"].isin(complete.iloc[::-stride].head(count))]
    actual = table.drop_duplicates("date").set_index("date")["actual"].sort_index()
    actual = actual.loc[selected["date"].min() : selected["date"].max()].rename(result.settings["target"])
    if horizon > 1:
        separators = selected.drop_duplicates("issued", keep="last")[["issued", "date"]]
        selected = pd.concat([selected, separators]).sort_values("issued", kind="stable")
    return selected.set_index("date"), actual
