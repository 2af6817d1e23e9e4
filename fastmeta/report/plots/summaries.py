"""Box plots, bar charts and heat maps."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from fastmeta.report.formatting import choose_number_format
from fastmeta.report.model import compute_figure_size
from fastmeta.report.plots import canvas

MAX_ANNOTATED_CELLS = 150
MAX_TICKS = 15


def _label_rows(ax: Axes, names: Iterable[object]) -> None:
    labels = [canvas.format_label(name, max_length=40) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    canvas.draw_grid(ax, "x")


def boxes(
    values: Mapping[str, Any], *, label: object = "", muted: Iterable[str] = (), ax: Axes | None = None
) -> Axes:
    """A box for each model's runs, one model a row, with every run as a dot. ``muted`` rows are grey."""
    ax = canvas.get_or_create_axes(ax, size=compute_figure_size(len(values)))
    muted = set(muted)
    for row, (name, run_values) in enumerate(values.items()):
        runs = np.ravel(run_values).astype(float)
        runs = runs[np.isfinite(runs)]
        colour = canvas.GREY if name in muted else canvas.PALETTE[0]
        if not len(runs):
            continue
        lower, median, upper = np.quantile(runs, [0.25, 0.5, 0.75])
        if np.ptp(runs) > 0:
            ax.plot([runs.min(), lower, np.nan, upper, runs.max()], [row] * 5, color=colour, lw=0.9)
            corners = [lower, upper, upper, lower], row + np.array([-0.28, -0.28, 0.28, 0.28])
            ax.fill(*corners, facecolor=to_rgba(colour, 0.18), edgecolor=colour, lw=0.9)
            ax.scatter(runs, row + np.linspace(-0.17, 0.17, len(runs)), s=8, color=colour, alpha=0.75, lw=0)
        ax.plot([median] * 2, [row - 0.28, row + 0.28], color=colour, lw=2, solid_capstyle="butt")
    _label_rows(ax, values)
    return canvas.finalize_axes(ax, label)


def bars(values: Any, errors: Any = None, *, xlabel: object = "", ax: Axes | None = None) -> Axes:
    """A bar for each entry of a Series, in its order, such as the importance of each input."""
    values = pd.Series(values)
    ax = canvas.get_or_create_axes(ax, size=compute_figure_size(len(values)))
    error_lengths = None if errors is None else np.nan_to_num(np.asarray(errors, dtype=float))
    style = {"lw": 0.8, "ecolor": canvas.FOREGROUND}
    ax.barh(np.arange(len(values)), values.to_numpy(float), height=0.62, xerr=error_lengths, error_kw=style)
    ax.axvline(0, color=canvas.FOREGROUND, lw=0.8)
    _label_rows(ax, values.index)
    return canvas.finalize_axes(ax, xlabel)


def _choose_ticks(index: pd.Index) -> tuple[list[int], list[str]]:
    positions = list(range(0, len(index), -(-len(index) // MAX_TICKS)))
    values = (index[position] for position in positions)
    return positions, [
        canvas.format_label(f"{value:.4g}" if isinstance(value, float) else value, max_length=24)
        for value in values
    ]


def heatmap(table: pd.DataFrame, *, label: object = "", ax: Axes | None = None) -> Axes:
    """A table of one measure by two settings, such as ``Sweep.table`` returns."""
    values = np.ma.masked_invalid(table.to_numpy(float))
    ax = canvas.get_or_create_axes(ax, size=(5.5, 4))
    is_wide_range = values.count() and 0 < values.min() < values.max() / 30
    image = ax.imshow(
        values,
        cmap="viridis",
        norm="log" if is_wide_range else "linear",
        aspect="auto",
        origin="lower",
        interpolation="none",
    )
    ax.set_xticks(*_choose_ticks(table.columns))
    ax.set_yticks(*_choose_ticks(table.index))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if values.size <= MAX_ANNOTATED_CELLS and values.shape[1] <= 12:
        spec = choose_number_format(values.compressed(), digits=4 if values.shape[1] <= 8 else 3)
        for (row, column), value in np.ma.ndenumerate(values):
            colour = "white" if np.asarray(image.norm(value)) < 0.6 else canvas.FOREGROUND
            ax.text(
                column,
                row,
                format(value, spec),
                ha="center",
                va="center",
                color=colour,
                size=canvas.FONT_SIZE - 1,
            )
    canvas.add_colorbar(ax, image, label)
    return canvas.finalize_axes(ax, table.columns.name, table.index.name)
