"""A grid of small axes inside one host axes."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from fastmeta.report.plots import canvas

PANEL_FONT_SIZE = 7
MAX_COLUMN_COUNT = 3
FIGURE_WIDTH, ROW_HEIGHT, LEGEND_HEIGHT = 7.2, 1.95, 0.5  # in inches


def compute_grid_shape(panel_count: int) -> tuple[int, int]:
    """(rows, columns). Four panels make a square."""
    column_count = 2 if panel_count == 4 else min(panel_count, MAX_COLUMN_COUNT)
    return math.ceil(panel_count / column_count), column_count


def compute_grid_size(panel_count: int) -> tuple[float, float]:
    """The width and height in inches of a figure with ``panel_count`` panels."""
    row_count, column_count = compute_grid_shape(panel_count)
    scale = 1.0 if column_count == MAX_COLUMN_COUNT else 1.4
    return FIGURE_WIDTH * min(1, column_count / 1.5), scale * ROW_HEIGHT * row_count + LEGEND_HEIGHT


def create_panels(
    ax: Axes,
    titles: Sequence[object],
    margins: tuple[float, float, float, float] = (0.62, 0.36, 0.08, 0.2),
    **options: Any,
) -> list[Axes]:
    """One titled panel for each of ``titles``, row by row, which together replace ``ax``.

    ``margins`` are each panel's left, bottom, right and top margins in inches. They are fixed because a
    layout engine would measure every tick label of every panel, which takes longer than drawing them.
    """
    ax.set_axis_off()
    row_count, column_count = compute_grid_shape(len(titles))
    width, height = (pixels / ax.figure.dpi for pixels in ax.figure.bbox.size)
    left, right = margins[0] / width, margins[2] / width
    bottom, top = margins[1] / (height - LEGEND_HEIGHT), margins[3] / (height - LEGEND_HEIGHT)
    panels = []
    for index, title in enumerate(titles):
        row, column = divmod(index, column_count)
        x, y = column / column_count + left, 1 - (row + 1) / row_count + bottom
        panel = ax.inset_axes(
            (x, y, 1 / column_count - left - right, 1 / row_count - bottom - top), **options
        )
        panel.set_in_layout(False)
        panel.set_title(canvas.format_label(title, max_length=36), size=canvas.FONT_SIZE, y=1, pad=3)
        panel.tick_params(which="both", labelsize=PANEL_FONT_SIZE, pad=1.5)
        for axis in (panel.xaxis, panel.yaxis):
            axis.label.set_fontsize(PANEL_FONT_SIZE + 0.5)
            axis.labelpad = 1.5
            axis.get_offset_text().set_fontsize(PANEL_FONT_SIZE)
        panels.append(panel)
    return panels
