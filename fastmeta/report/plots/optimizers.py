"""The multi-panel figures of an optimizer paper. Line styles and markers keep them readable in greyscale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from fastmeta._utils.array_types import Floats
from fastmeta.report.plots import canvas
from fastmeta.report.plots.panels import PANEL_FONT_SIZE, compute_grid_size, create_panels

MARKERS = "os^vDP*Xh<>p"
LINE_STYLES = ("--", "-.", ":", (0, (5, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
MARKER_COUNT = 5
MAX_LOG_TICKS = 5
SURFACE_RESOLUTION = 49  # odd, so that the centre of the bounds is a grid point


def _create_line_style(index: int) -> dict[str, Any]:
    """The first method, which the others are tested against, has the only solid black line."""
    if index == 0:
        return {"color": "black", "ls": "-", "lw": 1.3, "marker": "o", "ms": 3.2, "zorder": 3}
    colours = canvas.PALETTE[:-1]
    return {
        "color": colours[(index - 1) % len(colours)],
        "ls": LINE_STYLES[(index - 1) % len(LINE_STYLES)],
        "lw": 0.9,
        "marker": MARKERS[index % len(MARKERS)],
        "ms": 3.6,
        "mfc": "white",
        "mew": 0.7,
    }


def _scale_cost_axis(panel: Axes, values: Floats) -> None:
    """A logarithmic axis for positive ``values`` that span a wide range, else a linear one."""
    finite = values[np.isfinite(values)]
    if finite.size and 0 < finite.min() < finite.max() / 100:
        panel.set_yscale("log")
        panel.yaxis.set_major_locator(ticker.LogLocator(numticks=MAX_LOG_TICKS + 1))
        # Mathtext is slow, and superscripts are too small to read in a panel.
        panel.yaxis.set_major_formatter(lambda value, _: f"1E{round(np.log10(value)):+03d}")
        panel.yaxis.set_minor_locator(ticker.NullLocator())
    else:
        panel.yaxis.set_major_locator(ticker.MaxNLocator(5))
        panel.ticklabel_format(axis="y", scilimits=(-3, 5))
    canvas.draw_grid(panel, "y")


def convergence_panels(
    curves: Mapping[str, Mapping[str, pd.Series]],
    *,
    xlabel: object = "Evaluations",
    ylabel: object = "Error",
    ax: Axes | None = None,
) -> Axes:
    """One panel for each function. ``curves[function][method]`` is a curve, indexed by its x values."""
    ax = canvas.get_or_create_axes(ax, size=compute_grid_size(len(curves)))
    methods = list(dict.fromkeys(method for by_method in curves.values() for method in by_method))
    lines = {}
    for panel, by_method in zip(create_panels(ax, list(curves)), curves.values(), strict=True):
        for method, curve in by_method.items():
            index, spacing = methods.index(method), max(1, len(curve) // MARKER_COUNT)
            # Staggered, so that coinciding curves still show each method's marker.
            marked = (index + 1) * spacing // (len(methods) + 1), spacing
            (lines[method],) = panel.plot(
                curve.index, curve.to_numpy(float), markevery=marked, **_create_line_style(index)
            )
        _scale_cost_axis(panel, np.concatenate([curve.to_numpy(float) for curve in by_method.values()]))
        panel.set_xlim(0, max(curve.index[-1] for curve in by_method.values()))
        panel.xaxis.set_major_locator(ticker.MaxNLocator(3, integer=True, steps=[1, 2, 2.5, 5, 10]))
        panel.set_xlabel(canvas.format_label(xlabel))
        panel.set_ylabel(canvas.format_label(ylabel))
    canvas.add_legend(ax, list(lines.values()), list(lines))
    return canvas.finalize_axes(ax)


def box_panels(
    values: Mapping[str, Mapping[str, Any]], *, ylabel: object = "Error", ax: Axes | None = None
) -> Axes:
    """One panel for each function, with a box for each method's runs in ``values[function][method]``.

    Whiskers reach 1.5 interquartile ranges. Values that are not finite are left out.
    """
    ax = canvas.get_or_create_axes(ax, size=compute_grid_size(len(values)))
    labels = {
        method: canvas.format_label(method, max_length=16)
        for by_method in values.values()
        for method in by_method
    }
    bottom_margin = 0.16 + 0.042 * max(map(len, labels.values()))
    panels = create_panels(ax, list(values), margins=(0.62, bottom_margin, 0.08, 0.2))
    line = {"color": canvas.FOREGROUND, "lw": 0.7}
    for panel, by_method in zip(panels, values.values(), strict=True):
        runs = [np.extract(np.isfinite(sample), sample) for sample in by_method.values()]
        artists = panel.boxplot(
            runs,
            widths=0.6,
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": "white", "edgecolor": canvas.FOREGROUND, "lw": 0.7},
            medianprops={"color": canvas.PALETTE[1], "lw": 1.2},
            flierprops={"marker": "+", "ms": 3, "mew": 0.6},
            whiskerprops=line,
            capprops=line,
        )
        artists["boxes"][0].set_facecolor("#d1d5db")
        panel.set_xticks(
            range(1, len(runs) + 1),
            [labels[method] for method in by_method],
            rotation=45,
            ha="right",
            rotation_mode="anchor",
        )
        panel.set_xlim(0.4, len(runs) + 0.6)
        _scale_cost_axis(panel, np.concatenate(runs))
        panel.set_ylabel(canvas.format_label(ylabel))
    return canvas.finalize_axes(ax)


def _evaluate_slice(objective: Any) -> tuple[Floats, Floats, Floats]:
    """(x1, x2, cost) on a grid, with the other variables at the optimum or else at the centre."""
    bounds = np.asarray(objective.bounds, dtype=float)
    if len(bounds) < 2:
        raise ValueError(f"A surface needs an objective of at least 2 variables; got {len(bounds)}.")
    x1, x2 = np.meshgrid(*(np.linspace(lower, upper, SURFACE_RESOLUTION) for lower, upper in bounds[:2]))
    points = np.tile(getattr(objective, "optimum", bounds.mean(axis=1)), (x1.size, 1))
    points[:, 0], points[:, 1] = x1.ravel(), x2.ravel()
    return x1, x2, objective(points).reshape(x1.shape)


def surface_panels(objectives: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """Each objective over its first two variables, with the others at its ``optimum``, above its contours."""
    ax = canvas.get_or_create_axes(ax, size=compute_grid_size(len(objectives)))
    panels: list[Any] = create_panels(ax, list(objectives), (0.05, 0.16, 0.35, 0.16), projection="3d")
    for panel, objective in zip(panels, objectives.values(), strict=True):
        x1, x2, costs = _evaluate_slice(objective)
        panel.plot_surface(x1, x2, costs, cmap="viridis", lw=0, antialiased=False, rasterized=True)
        if (span := np.ptp(costs)) > 0 and np.isfinite(span):
            floor = costs.min() - 0.25 * span
            panel.contour(x1, x2, costs, levels=8, offset=floor, cmap="viridis", linewidths=0.4)
            panel.set_zlim(floor, costs.max())
        for axis in (panel.xaxis, panel.yaxis, panel.zaxis):
            axis.set_major_locator(ticker.MaxNLocator(3))
            axis.set_major_formatter("{x:.4g}")
            axis.set_tick_params(labelsize=PANEL_FONT_SIZE - 1, pad=1 if axis is panel.zaxis else -4)
        panel.set_xlabel("$x_1$", labelpad=-9)
        panel.set_ylabel("$x_2$", labelpad=-9)
    return canvas.finalize_axes(ax)


def critical_difference(ranks: Any, threshold: float, *, ax: Axes | None = None) -> Axes:
    """Demšar's diagram of the mean ``ranks`` by method. A bar joins methods closer than ``threshold``."""
    ranks = pd.Series(ranks, dtype=float).sort_values(kind="stable")
    count, values = len(ranks), ranks.to_numpy()
    ax = canvas.get_or_create_axes(ax, size=compute_diagram_size(count))
    ax.set_axis_off()
    line: dict[str, Any] = {"color": canvas.FOREGROUND, "lw": 0.8, "clip_on": False}
    text: dict[str, Any] = {"size": canvas.FONT_SIZE}
    ax.plot([1, count], [0, 0], **line)
    for rank in range(1, count + 1):
        ax.plot([rank, rank], [0, 0.25], **line)
        ax.text(rank, 0.35, str(rank), ha="center", va="bottom", **text)
    ax.plot([1, 1 + threshold], [1.6, 1.6], marker="|", **line)
    ax.text(1 + threshold / 2, 1.8, f"CD = {threshold:.2f}", ha="center", va="bottom", **text)

    # The groups that no other group contains, as (first index, last index).
    last_indices = np.searchsorted(values, values + threshold) - 1
    groups = [(i, last) for i, last in enumerate(last_indices) if last > max(i, *last_indices[:i], 0)]
    for level, (first, last) in enumerate(groups, start=1):
        ends = values[first] - 0.03, values[last] + 0.03
        ax.plot(ends, [-0.35 * level] * 2, color=canvas.FOREGROUND, lw=2.6, solid_capstyle="butt")

    top, margin = -0.35 * len(groups) - 0.7, 0.04 * count
    for index, (method, rank) in enumerate(ranks.items()):
        is_left = index < count / 2
        x, y = (1 - margin, top - index) if is_left else (count + margin, top - (count - 1 - index))
        ax.plot([rank, rank, x], [0, y, y], **line)
        label = f" {canvas.format_label(method, max_length=32)} ({rank:.2f}) "
        ax.text(x, y, label, ha="right" if is_left else "left", va="center", **text)
    ax.set_xlim(1 - margin, max(count, 1 + threshold) + margin)
    ax.set_ylim(top - (count + 1) // 2 + 0.4, 2.7)
    return canvas.finalize_axes(ax)


def compute_diagram_size(method_count: int) -> tuple[float, float]:
    """The width and height in inches of a critical-difference diagram."""
    return 6.5, 1.1 + 0.16 * method_count
