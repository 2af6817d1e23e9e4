"""The forecasts of any series, and their errors by horizon."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from rich.cells import cell_len

from fastmeta.report.plots import canvas
from fastmeta.report.plots.predictions import format_date_axis

MAX_MARKER_COUNT = 31
MAX_LINEAR_RANGE = 5
NOTE_WIDTH = 110  # Latin characters


def draw_series_forecast(
    forecast: pd.DataFrame, observed: pd.Series, interval: float, ax: Axes, notes: Sequence[str] = ()
) -> Axes:
    """The column ``forecast`` between ``lower`` and ``upper``, with ``observed``. A NaN interrupts a line."""
    if has_dates := isinstance(forecast.index, pd.DatetimeIndex):
        forecast, observed = forecast.tz_localize(None), observed.tz_localize(None)
    colour, marker = canvas.PALETTE[0], "o" if len(forecast) <= MAX_MARKER_COUNT else None
    lines = ax.plot(observed.index, observed, color=canvas.FOREGROUND, lw=0.9, marker=marker, ms=2)
    lines += ax.plot(forecast.index, forecast["forecast"], color=colour, lw=1.3, marker=marker, ms=3)
    band = ax.fill_between(
        forecast.index, forecast["lower"], forecast["upper"], color=colour, alpha=0.22, lw=0
    )
    if marker:
        ax.vlines(forecast.index, forecast["lower"], forecast["upper"], color=colour, alpha=0.45, lw=0.8)
    if has_dates:
        format_date_axis(ax)
    ax.margins(x=0.01)
    canvas.draw_grid(ax, "y")
    canvas.add_legend(ax, [*lines, band], ["Observed", "Forecast", f"{100 * interval:.4g}% interval"])
    canvas.finalize_axes(ax, None if has_dates else "Row", observed.name)
    return add_notes(ax, notes)


def add_notes(ax: Axes, notes: Sequence[str]) -> Axes:
    """Write ``notes`` below the axes, since a figure is often shared without its report."""
    if notes:
        text = " ".join(canvas.format_label(note, max_length=2000) for note in notes)
        lines = textwrap.wrap(text, NOTE_WIDTH * len(text) // cell_len(text), break_on_hyphens=False)
        ax.annotate(
            "\n".join(lines), (0, 0), (0, -34), "axes fraction", "offset points", va="top", fontsize=7
        )
    return canvas.finalize_axes(ax)


def draw_errors_by_horizon(errors: pd.DataFrame, xlabel: str, ax: Axes) -> Axes:
    """``errors`` has a row for each horizon and a column of MAEs for each model."""
    markers = "os^Dv" if len(errors) <= MAX_MARKER_COUNT else [""] * 5
    lines = [
        ax.plot(errors.index, errors[model], color=colour, marker=marker, ms=4)[0]
        for model, colour, marker in zip(errors, canvas.PALETTE, markers, strict=False)
    ]
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    if errors.min(axis=None) > 0 and errors.max(axis=None) > MAX_LINEAR_RANGE * errors.max().min():
        ax.set_yscale("log")  # otherwise the worst baseline flattens the other lines
    else:
        ax.set_ylim(bottom=0, top=1.08 * errors.max(axis=None) or 1)
    canvas.add_legend(ax, lines, list(errors))
    return canvas.finalize_axes(ax, xlabel, "MAE")


def draw_coverage_by_horizon(coverage: pd.Series, interval: float, xlabel: str, ax: Axes) -> Axes:
    marker = "o" if len(coverage) <= MAX_MARKER_COUNT else None
    lines = ax.plot(coverage.index, coverage, color=canvas.PALETTE[0], marker=marker, ms=4)
    lines.append(ax.axhline(interval, color=canvas.FOREGROUND, lw=0.8, ls="--"))
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    ax.set_ylim(max(min(coverage.min(), interval) - 0.15, 0), 1.01)
    canvas.add_legend(ax, lines, ["Coverage", "Nominal"])
    return canvas.finalize_axes(ax, xlabel, "Coverage")
