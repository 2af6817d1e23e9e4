"""The levels of an air quality index as a plot's background."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fastmeta.air.standards import get_standard
from fastmeta.report.plots.canvas import FONT_SIZE, GREY, format_label


def shade_levels(ax: Axes, standard: str | None) -> None:
    """Shade and label the levels within the y limits. Does nothing if ``standard`` is None."""
    if standard is None:
        return
    bottom, top, lower = ax.get_ylim()[0], max(ax.get_ylim()[1], 100.0), 0.0
    ax.set_ylim(bottom if ax.dataLim.y0 < 0 else 0, top)
    transform = ax.get_yaxis_transform()
    for level in get_standard(standard).levels:
        height = min(level.upper, top) - lower
        if height <= 0:
            break
        ax.add_artist(
            Rectangle((0, lower), 1, height, transform=transform, color=level.rgb, alpha=0.13, lw=0, zorder=0)
        )
        if height > top / 13:
            name = format_label(level.english)
            name = name.replace(" ", "\n", 1) if height > top / 9 else name
            ax.text(
                1.01,
                lower + height / 2,
                name,
                transform=transform,
                va="center",
                color=GREY,
                size=FONT_SIZE - 1.5,
            )
        lower = level.upper
