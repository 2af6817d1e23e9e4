"""The report of forecasts for one site or many."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

from fastmeta.air.forecasting.sites import build_failure_error, describe_failures
from fastmeta.air.standards import LABELS, POLLUTANTS, STANDARDS
from fastmeta.io.text import format_list
from fastmeta.report import plots
from fastmeta.report.model import Figure, Report, Table

MAX_SITE_FIGURES = 40
MIN_LISTED_GAIN = 0.003


def build_forecast_report(
    forecasts: Mapping[str, pd.DataFrame | ValueError],
    histories: Mapping[str, Any],
    title: str = "AQI forecast",
) -> Report:
    """Both mappings are by site, as `air.forecast_sites` and `air.read_sites` give them."""
    site_forecasts = {site: table for site, table in forecasts.items() if isinstance(table, pd.DataFrame)}
    failures = {site: str(error) for site, error in forecasts.items() if site not in site_forecasts}
    if not site_forecasts:
        raise build_failure_error(failures)
    is_multisite = len(forecasts) > 1
    issued_at = max(table.attrs["issued_at"] for table in site_forecasts.values())
    last_observations = {site: table.attrs["last_observation"] for site, table in site_forecasts.items()}
    dated = {
        site: table.assign(issued_at=issued_at, last_observation=last_observations[site])
        for site, table in site_forecasts.items()
    }
    frame = pd.concat(dated, names=["site"]) if is_multisite else next(iter(dated.values()))
    if "with_weather" in frame:
        frame = frame.assign(with_weather=frame["with_weather"].eq(True))  # a site may have had no weather
    interval = next(iter(site_forecasts.values())).attrs["interval"]
    standards = {site: table.attrs["standard"] for site, table in site_forecasts.items()}
    colours = {
        level.colour: level.rgb
        for name in set(standards.values())
        if name
        for level in STANDARDS[name].levels
    }
    note = (
        f"The AQI is as likely to be above the forecast as below it, and lies within the interval on "
        f"{100 * interval:.4g} days in 100."
    )
    table = Table(
        "forecast",
        frame,
        "",
        note,
        _format_forecast_table(frame, interval),
        colours=colours,
        terminal_rows=len(frame),
    )
    figures = [
        Figure(
            f"forecast {site}" if is_multisite else "forecast",
            partial(_draw_forecast, forecast, histories[site]),
            f"The last three weeks and the forecast{f' for {site}' * is_multisite}.",
            (7, 3.4),
        )
        for site, forecast in list(site_forecasts.items())[:MAX_SITE_FIGURES]
    ]
    notes = [
        *list_standard_notes(standards.values()),
        _describe_weather_use(frame),
        *describe_failures(failures),
    ]
    warnings = {
        site: table["warning"].iloc[0] for site, table in site_forecasts.items() if "warning" in table
    }
    notes[:0] = _list_site_notes(site_forecasts, warnings, is_multisite)
    notes[0] = f"Issued at {issued_at}. {notes[0]}"
    values = {
        "issued_at": issued_at,
        "last_observations": last_observations,
        "interval": interval,
        "standards": standards,
        "failed": failures,
        "warnings": warnings,
    }
    tables = [table, *_build_bulletin_tables(frame), *_build_neighbor_tables(site_forecasts)]
    return Report(title, notes, tables, figures, values=values, verbatim=list(forecasts))


def list_standard_notes(standards: Iterable[str | None]) -> list[str]:
    return [
        f"Levels follow {STANDARDS[name].title}."
        if name
        else "An index that follows no known standard is forecast as given, without levels."
        for name in dict.fromkeys(standards)
    ]


def _list_site_notes(
    forecasts: Mapping[str, pd.DataFrame], warnings: dict[str, str], is_multisite: bool
) -> list[str]:
    """A line for each warning or note, with its sites unless it applies to all."""
    sites_by_note: dict[str, list[str]] = {}
    for site, forecast in forecasts.items():
        last_observation = f"Last observation: {forecast.attrs['last_observation']}."
        for note in filter(None, [last_observation, warnings.get(site), *forecast.attrs.get("notes", [])]):
            sites_by_note.setdefault(note, []).append(site)
    return [
        f"For {format_list(sites)}. {note}" if is_multisite and len(sites) < max(len(forecasts), 2) else note
        for note, sites in sites_by_note.items()
    ]


def _build_bulletin_tables(frame: pd.DataFrame) -> list[Table]:
    """The concentrations by day, and the advice for each level that is forecast."""
    days, tables = frame.reset_index(), []
    if pollutants := [name for name in POLLUTANTS if name in frame]:
        shown = days[[*frame.index.names, *pollutants]].rename(
            columns=LABELS | {"site": "Site", "date": "Date"}
        )
        note = "In µg/m³, and CO in mg/m³, over the averaging times of the index."
        tables.append(
            Table(
                "concentrations", frame[pollutants], "Concentrations", note, shown, terminal_rows=len(frame)
            )
        )
    if "advice" in frame:
        levels = days.dropna(subset="advice").sort_values("aqi").drop_duplicates(["level", "advice"])
        shown = pd.DataFrame({"Level": _format_levels(levels), "Advice": levels["advice"].tolist()})
        tables.append(
            Table("advice", levels[["level", "advice"]].reset_index(drop=True), "Health advice", "", shown)
        )
    return tables


def _build_neighbor_tables(forecasts: Mapping[str, pd.DataFrame]) -> list[Table]:
    rows = [
        (site, neighbor, gain)
        for site, forecast in forecasts.items()
        for neighbor, gain in forecast.attrs["neighbor_importance"].items()
        if gain >= MIN_LISTED_GAIN
    ]
    frame = pd.DataFrame(rows, columns=["site", "neighbor", "error_saved"])
    shown, formats = frame.set_axis(["Site", "Neighbour", "Error saved"], axis=1), {"Error saved": ".1%"}
    return [Table("neighbors", frame, "Neighbours that matter", "", shown, formats, terminal_rows=0)] * bool(
        rows
    )


def _format_levels(days: pd.DataFrame) -> list[Any]:
    names = zip(days["level"].astype(object), days["level_en"].astype(object), strict=True)
    return [english if name == english else f"{name} {english}" for name, english in names]


def _describe_weather_use(frame: pd.DataFrame) -> str:
    if "with_weather" not in frame or not frame["with_weather"].any():
        return "Made without a weather forecast."
    return (
        f"Made with the weather forecast{'' if frame['with_weather'].all() else ', on the days it covers'}."
    )


def _format_forecast_table(frame: pd.DataFrame, interval: float) -> pd.DataFrame:
    days = frame.reset_index()
    columns = {
        "Site": days.get("site"),
        "Date": days["date"].dt.strftime("%Y-%m-%d %a"),
        "AQI": days["aqi"].astype(int),
        f"{100 * interval:.4g}% interval": [f"{day.lower:.0f}–{day.upper:.0f}" for day in days.itertuples()],
        "Level": pd.Series(_format_levels(days)).where(days["level"].notna()),
        "Colour": days["colour"],
        "Primary": days["primary"],
        "P(AQI > 100)": days["p_polluted"].map(_format_probability),
        "Input": days["warning"].notna().map({True: "see notes"}) if "warning" in days else None,
        "Weather": days["with_weather"].map({True: "yes", False: "no"}) if "with_weather" in days else None,
    }
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def _format_probability(probability: float) -> str:
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def _draw_forecast(forecast: pd.DataFrame, history: pd.DataFrame, ax: Axes) -> Axes:
    observed = history if "aqi" in history else None
    return plots.fan(forecast, observed, level=forecast.attrs["interval"], ax=ax)
