"""The forecast fan and the pollution calendar."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors, patches
from matplotlib.axes import Axes

from fastmeta.air.standards import get_standard
from fastmeta.report.plots import canvas
from fastmeta.report.plots.forecasts import add_notes
from fastmeta.report.plots.levels import shade_levels
from fastmeta.report.plots.predictions import format_date_axis

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
YEAR_HEIGHT = 8.5  # seven weekdays and a gap
NO_DATA_COLOUR = "#e6e6e6"


def _compute_daily_aqi(data: pd.Series | pd.DataFrame) -> pd.Series:
    values = (data["aqi"] if isinstance(data, pd.DataFrame) else data).dropna()
    if not isinstance(values.index, pd.DatetimeIndex) or values.empty:
        raise ValueError(
            f"The AQI must have at least one value, on a DatetimeIndex; got {len(values)} on a "
            f"{type(values.index).__name__}."
        )
    return values.set_axis(values.index.tz_localize(None).normalize()).groupby(level=0).mean()


def fan(
    forecast: pd.DataFrame,
    history: pd.Series | pd.DataFrame | None = None,
    standard: str | None = None,
    level: float = 0.8,
    *,
    days: int = 21,
    ax: Axes | None = None,
) -> Axes:
    """A forecast's ``aqi`` within ``lower`` and ``upper``, after the last ``days`` of the history.

    ``level`` is the interval's, for the legend. The standard defaults to the one that the frames carry.
    """
    ax = canvas.get_or_create_axes(ax)
    predicted = forecast[["aqi", "lower", "upper"]].astype(float)
    connected, handles, names = predicted, [], []
    if history is not None:
        observed = _compute_daily_aqi(history).reindex(
            pd.date_range(end=predicted.index[0], periods=days + 1)[:-1]
        )
        rejected = observed[observed.index.isin(pd.to_datetime(forecast.attrs.get("rejected_aqi_dates", [])))]
        observed[rejected.index] = np.nan
        handles += ax.plot(observed.index, observed, color=canvas.FOREGROUND, lw=1.2, marker="o", ms=2.8)
        names.append("Observed")
        if not rejected.empty:
            handles += ax.plot(rejected.index, rejected, color=canvas.FOREGROUND, ls="none", marker="x", ms=5)
            names.append("Treated as missing")
        if pd.notna(observed.iloc[-1]):
            connected = pd.concat(
                [pd.DataFrame(observed.iloc[-1], observed.index[-1:], predicted.columns), predicted]
            )
    colour = canvas.PALETTE[0]
    band = ax.fill_between(
        connected.index, connected["lower"], connected["upper"], color=colour, alpha=0.22, lw=0
    )
    ax.vlines(predicted.index, predicted["lower"], predicted["upper"], color=colour, alpha=0.45, lw=0.8)
    marker_slice = slice(len(connected) - len(predicted), None)
    handles += ax.plot(
        connected.index, connected["aqi"], color=colour, lw=1.6, marker="o", ms=4, markevery=marker_slice
    )
    if history is None:
        ax.set_xticks(predicted.index, [f"{day:%Y-%m-%d}" for day in predicted.index])
    else:
        format_date_axis(ax)
    ax.margins(x=0.02, y=0.08)
    stored_standard = forecast.attrs.get("standard") or getattr(history, "attrs", {}).get("standard")
    shade_levels(ax, standard or stored_standard)
    canvas.add_legend(ax, [*handles, band], [*names, "Forecast", f"{100 * level:.4g}% interval"])
    canvas.finalize_axes(ax, ylabel="AQI")
    warnings = forecast["warning"].dropna().unique() if "warning" in forecast else []
    labels = {"issued_at": "Issued at", "last_observation": "Last observation:"}
    times = [f"{label} {forecast.attrs[key]}." for key, label in labels.items() if key in forecast.attrs]
    return add_notes(ax, [*times, *warnings, *forecast.attrs.get("notes", [])])


def compute_calendar_size(values: pd.Series | pd.DataFrame) -> tuple[float, float]:
    """The width and height in inches of the calendar of ``values``."""
    return 7.0, 0.85 + 1.0 * _compute_daily_aqi(values).index.year.nunique()


def _compute_month_boundaries(
    days: pd.DatetimeIndex, weeks: Any, top: float
) -> tuple[list[float], list[float]]:
    """The stepped lines between one year's months."""
    xs: list[float] = []
    ys: list[float] = []
    for first in np.flatnonzero(days.day == 1)[1:]:
        week, weekday = weeks[first], days[first].day_of_week
        step = week + (weekday > 0)
        xs += [step, step, week, week, np.nan]
        ys += [top, top + weekday, top + weekday, top + 7, np.nan]
    return xs, ys


def calendar(
    values: pd.Series | pd.DataFrame,
    standard: str | None = None,
    *,
    label: object = "AQI",
    ax: Axes | None = None,
) -> Axes:
    """A square for each day, in the colour of its level; on a plain scale where there is no standard.

    Each year is a strip of weeks, with Monday at the top. The standard defaults to the one the data carries.
    """
    daily = _compute_daily_aqi(values)
    standard = standard or values.attrs.get("standard")
    ax = canvas.get_or_create_axes(ax, size=compute_calendar_size(daily))
    color_arguments: dict[str, Any] = {
        "cmap": colormaps["YlOrRd"],
        "norm": colors.Normalize(daily.min(), daily.max()),
    }
    if standard:
        levels = get_standard(standard).levels
        daily = pd.Series(np.searchsorted([level.upper for level in levels], daily), daily.index)
        color_arguments = {"cmap": colors.ListedColormap([level.rgb for level in levels])}
        color_arguments["norm"] = colors.Normalize(-0.5, len(levels) - 0.5)
    years = daily.index.year.unique()
    for row, year in enumerate(years):
        days, top = pd.date_range(f"{year}-01-01", f"{year}-12-31"), row * YEAR_HEIGHT
        weeks = (np.arange(len(days)) + days[0].day_of_week) // 7
        grid, in_year = np.full((2, 7, 54), np.nan)
        grid[days.day_of_week, weeks], in_year[days.day_of_week, weeks] = daily.reindex(days), 0
        corners = np.arange(55), top + np.arange(8)
        ax.pcolormesh(*corners, in_year, cmap=colors.ListedColormap([NO_DATA_COLOUR]), ec="white", lw=0.3)
        mesh = ax.pcolormesh(*corners, grid, ec="white", lw=0.3, **color_arguments)
        ax.plot(*_compute_month_boundaries(days, weeks, top), color=canvas.FOREGROUND, lw=0.6)
    ax.set(xlim=(0, 54), ylim=(len(years) * YEAR_HEIGHT - 1.5, 0), aspect="equal")
    ax.set_xticks(0.4 + (np.arange(12) + 0.5) * 52.2 / 12, MONTHS)
    ax.set_yticks(np.arange(len(years)) * YEAR_HEIGHT + 3.5, [str(year) for year in years])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if standard:
        handles = [
            patches.Patch(color=colour) for colour in (*(level.rgb for level in levels), NO_DATA_COLOUR)
        ]
        canvas.add_legend(ax, handles, [*(level.english for level in levels), "No data"])
    else:
        canvas.add_colorbar(ax, mesh, label)
    return canvas.finalize_axes(ax)
