"""The Taylor diagram: correlation, standard deviation and centred RMSE in one plane."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from fastmeta.experiments.statistics.metrics import postreg
from fastmeta.report.plots import canvas

CORRELATION_TICKS = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MARKERS = "os^Dv<>PXph"
GRID_COLOUR, CONTOUR_COLOUR = "#d5d9df", "#8a9a5b"
# A model with a larger relative standard deviation is outside the diagram, which would be unreadable.
MAX_RADIUS = 3.0


def _locate_model(actual: Any, predicted: Any) -> tuple[float, float]:
    """(s R, s √(1 - R²)), where s is the predictions' standard deviation over the actual one."""
    slope, _, correlation = postreg(actual, predicted)  # the slope is s R
    actual, predicted = np.ravel(actual).astype(float), np.ravel(predicted).astype(float)
    if np.isnan(correlation):
        return 0.0, 0.0
    unit = np.abs(actual).max()
    return slope, float((predicted / unit).std() / (actual / unit).std() * np.sqrt(1 - correlation**2))


def _draw_scales(ax: Axes, radius: float, has_negative_side: bool) -> None:
    angles = np.linspace(0, np.pi if has_negative_side else np.pi / 2, 181)
    radii = [
        value
        for value in ticker.MaxNLocator(6, steps=[1, 2.5, 5, 10]).tick_values(0, radius)
        if value < radius
    ]
    text_style: dict[str, Any] = {"size": canvas.FONT_SIZE - 1, "ha": "center", "va": "center"}
    for value in radii[1:]:
        ax.plot(value * np.cos(angles), value * np.sin(angles), color=GRID_COLOUR, lw=0.5)
        x, y = 1 + value * np.cos(half_circle := np.linspace(0, np.pi, 361)), value * np.sin(half_circle)
        is_inside = (np.hypot(x, y) <= radius) & (has_negative_side | (x >= 0))
        ax.plot(np.where(is_inside, x, np.nan), y, color=CONTOUR_COLOUR, lw=0.6, ls="--")
        if is_inside[index := 290] and np.hypot(x[index], y[index]) < 0.95 * radius:
            box = {"facecolor": "white", "lw": 0, "pad": 0.8}
            ax.text(x[index], y[index], f"{value:g}", color=CONTOUR_COLOUR, bbox=box, **text_style)
    ax.plot(np.cos(angles), np.sin(angles), color=canvas.FOREGROUND, lw=0.6, ls=":")
    ax.plot(radius * np.cos(angles), radius * np.sin(angles), color=canvas.FOREGROUND, lw=0.8, clip_on=False)
    ticks = (*CORRELATION_TICKS, *[0, -0.4, -0.7, -0.9] * has_negative_side)
    for correlation, angle in zip(ticks, np.arccos(ticks), strict=True):
        x, y = radius * np.cos(angle), radius * np.sin(angle)
        ax.plot([0, x], [0, y], color=GRID_COLOUR, lw=0.5)
        ax.text(1.055 * x, 1.055 * y, f"{correlation:g}", rotation=np.degrees(angle) - 90, **text_style)
    title_position = 1.14 * radius * np.sqrt(0.5)
    text_style["size"] = canvas.FONT_SIZE + 1
    ax.text(title_position, title_position, canvas.format_label("Correlation"), rotation=-45, **text_style)
    ax.set(xlim=(-radius * has_negative_side, radius), ylim=(0, radius), aspect="equal")
    ax.set_xticks(radii, [f"{value:g}" for value in radii])
    y_ticks = [] if has_negative_side else radii
    ax.set_yticks(y_ticks, [f"{value:g}" for value in y_ticks])
    ax.spines[["top", "right", *["left"] * has_negative_side]].set_visible(False)


def taylor(actual: Any, predicted: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """Each model by its correlation (the angle) and its standard deviation over the actual one (the radius).

    The distance from the point "Actual" is then the centred RMSE, in actual standard deviations.
    """
    if not np.ptp(np.ravel(actual)):
        raise ValueError("actual is constant, so it has no correlation to show in a Taylor diagram.")
    points = {name: _locate_model(actual, values) for name, values in predicted.items()}
    radius = 0.25 * np.ceil(min(MAX_RADIUS, max(1.1, *(1.08 * np.hypot(*p) for p in points.values()))) / 0.25)
    has_negative_side = any(x < -0.01 for x, _ in points.values())
    ax = canvas.get_or_create_axes(ax, size=(6, 4.2))
    _draw_scales(ax, radius, has_negative_side)
    lines = ax.plot(1, 0, "*", color=canvas.FOREGROUND, ms=11, clip_on=False, zorder=4)
    styles = zip(itertools.cycle(MARKERS), itertools.cycle(canvas.PALETTE))
    for (x, y), (marker, colour) in zip(points.values(), styles, strict=False):
        is_outside = bool(np.hypot(x, y) > radius)
        lines += ax.plot(x, y, marker, color=colour, mfc="none", mew=1.3, ms=7, clip_on=is_outside, zorder=5)
    names = [canvas.format_label(name, max_length=28) for name in ("Actual", *points)]
    canvas.add_side_legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1.02, 1.04))
    label = "Standard deviation (normalised)"
    return canvas.finalize_axes(ax, label, None if has_negative_side else label)
