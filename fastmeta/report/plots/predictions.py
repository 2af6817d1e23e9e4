"""Predicted against actual values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from fastmeta.experiments.statistics.metrics import postreg
from fastmeta.report.plots import canvas
from fastmeta.report.plots.levels import shade_levels

MAX_VECTOR_POINTS = 2000


def format_date_axis(ax: Axes) -> None:
    locator = dates.AutoDateLocator(minticks=3, maxticks=9)
    ax.xaxis.set_major_locator(locator)
    formatter = dates.ConciseDateFormatter(locator)
    formatter.formats[2] = formatter.zero_formats[2] = "%d %b"
    formatter.offset_formats[2] = "%Y"
    ax.xaxis.set_major_formatter(formatter)


def draw_line(ax: Axes, values: pd.Series, **style: Any) -> Any:
    """Plot ``values`` as a line that is interrupted at each gap in its dates."""
    if not isinstance(values.index, pd.DatetimeIndex):
        return ax.plot(np.arange(1, len(values) + 1), values.to_numpy(float), **style)[0]
    values = values.sort_index()
    times, y_values = pd.DatetimeIndex(values.index).tz_localize(None).to_numpy(), values.to_numpy(float)
    time_steps = np.diff(times)
    # Evenly thinned rows, as from a random split, have no long gaps and stay joined.
    gap_indices = (
        np.flatnonzero(time_steps > 1.5 * np.quantile(time_steps, 0.9)) + 1
        if len(time_steps)
        else np.array([], int)
    )
    times, y_values = (
        np.insert(times, gap_indices, times[gap_indices]),
        np.insert(y_values, gap_indices, np.nan),
    )
    is_valid = np.pad(~np.isnan(y_values), 1)
    is_isolated = is_valid[1:-1] & ~is_valid[:-2] & ~is_valid[2:]
    marker_style = (
        {"marker": ".", "markersize": 3, "markevery": is_isolated.tolist()} if is_isolated.any() else {}
    )
    return ax.plot(times, y_values, **style | marker_style)[0]


def series(
    actual: Any, predicted: Any, standard: str | None = None, *, ylabel: object = None, ax: Axes | None = None
) -> Axes:
    """Actual and predicted values over time, over the levels of an index ``standard`` if one is named.

    ``predicted`` is one array or Series, or a mapping of names to them.
    """
    ax = canvas.get_or_create_axes(ax)
    actual = pd.Series(actual)
    predictions_by_name = (
        predicted if isinstance(predicted, Mapping | pd.DataFrame) else {"Predicted": predicted}
    )
    width = 1.1 if len(actual) < 400 else 0.6
    lines = [draw_line(ax, actual, color=canvas.FOREGROUND, lw=width)]
    for _, values in predictions_by_name.items():
        aligned_values = (
            values if isinstance(values, pd.Series) else pd.Series(np.ravel(values), actual.index)
        )
        lines.append(draw_line(ax, aligned_values, lw=width, alpha=0.9))
    has_dates = isinstance(actual.index, pd.DatetimeIndex)
    if has_dates:
        format_date_axis(ax)
    ax.margins(x=0.005)
    shade_levels(ax, standard)
    canvas.add_legend(ax, lines, ["Actual", *predictions_by_name])
    return canvas.finalize_axes(ax, None if has_dates else "Row", actual.name if ylabel is None else ylabel)


def scatter(actual: Any, predicted: Any, *, name: object = "", ax: Axes | None = None) -> Axes:
    """Predicted against actual values, with the fitted line and R of ``postreg``."""
    line = postreg(actual, predicted)
    ax = canvas.get_or_create_axes(ax, size=(4, 4.2))
    x, y = np.ravel(actual).astype(float), np.ravel(predicted).astype(float)
    is_dense = len(x) > MAX_VECTOR_POINTS
    ax.scatter(x, y, s=4 if is_dense else 13, alpha=0.3 if is_dense else 0.55, lw=0, rasterized=is_dense)
    low, high = min(x.min(), y.min()), max(x.max(), y.max())
    margin = 0.04 * ((high - low) or abs(high) or 1)
    limits = np.array([low - margin, high + margin])
    lines, names = ax.plot(limits, limits, color=canvas.GREY, lw=0.8, ls="--"), ["y = x"]
    if np.isfinite(line.slope):
        lines += ax.plot(limits, line.slope * limits + line.intercept, color=canvas.PALETTE[1], lw=1.3)
        equation = f"y = {line.slope:.3g}x {'-' if line.intercept < 0 else '+'} {abs(line.intercept):.3g}"
        names.append(equation + (f",  R = {line.r:.4f}" if np.isfinite(line.r) else ""))
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    canvas.add_legend(ax, lines, names)
    return canvas.finalize_axes(ax, f"Actual {name}".strip(), f"Predicted {name}".strip())
