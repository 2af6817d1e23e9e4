"""Partial dependence."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastmeta._utils.array_types import Floats
from fastmeta.report.plots import canvas, panels
from fastmeta.report.plots.curves import LINE_STYLES

# Left, bottom, right and top, in inches.
PANEL_MARGINS = (0.55, 0.42, 0.12, 0.08)
LOG_SCALE_RATIO = 15


def _choose_x_scale(ax: Axes, grid: Floats) -> None:
    """Logarithmic, apart from zero, for a non-negative input with a heavy tail."""
    if grid.min() >= 0 and grid.max() > LOG_SCALE_RATIO * np.median(grid) > 0:
        if grid.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(grid[grid > 0].min())), linscale=0.5)
            ax.set_xlim(0, float(grid.max()))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()


def partial_dependence(
    curves: Mapping[Any, pd.DataFrame], *, ylabel: object = "", ax: Axes | None = None
) -> Axes:
    """A panel for each input, on one scale, with a line for each column, as from ``Comparison``'s method."""
    if not curves:
        raise ValueError("curves must map at least one input to its mean predictions; got none.")
    ax = canvas.get_or_create_axes(ax, size=panels.compute_grid_size(len(curves)))
    values, column_count = (
        pd.concat(curves.values()).to_numpy(float),
        panels.compute_grid_shape(len(curves))[1],
    )
    margin = 0.05 * (values.max() - values.min()) or 0.5
    grid = panels.create_panels(ax, [""] * len(curves), PANEL_MARGINS)
    for index, (panel, (name, table)) in enumerate(zip(grid, curves.items(), strict=True)):
        has_levels, lines = table.index.dtype.kind not in "iuf", []
        styles = itertools.cycle(itertools.product(LINE_STYLES, canvas.PALETTE))
        for (_, curve), (line_style, colour) in zip(table.items(), styles, strict=False):
            style: dict[str, Any] = (
                {"ls": "", "marker": "o", "ms": 4} if has_levels else {"ls": line_style, "lw": 1.3}
            )
            lines += panel.plot(
                range(len(table)) if has_levels else table.index, curve.to_numpy(), color=colour, **style
            )
        if has_levels:
            labels = [
                canvas.format_label(level, max_length=max(3, 30 // len(table))) for level in table.index
            ]
            panel.set_xticks(range(len(table)), labels)
            panel.set_xlim(-0.5, len(table) - 0.5)
        else:
            _choose_x_scale(panel, table.index.to_numpy(float))
        panel.set_ylim(values.min() - margin, values.max() + margin)
        panel.spines[["top", "right"]].set_visible(False)
        canvas.draw_grid(panel, "y")
        panel.set_xlabel(canvas.format_label(name, max_length=36))
        if index % column_count == 0:
            panel.set_ylabel(canvas.format_label(ylabel, max_length=30))
    if len(lines) > 1:
        canvas.add_legend(ax, lines, list(table))
    return canvas.finalize_axes(ax)
