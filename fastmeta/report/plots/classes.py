"""Confusion matrices, ROC curves and predicted classes."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from rich.cells import cell_len

from fastmeta.report.plots import canvas
from fastmeta.report.plots.curves import LINE_STYLES
from fastmeta.report.plots.predictions import MAX_VECTOR_POINTS

MAX_LABELLED_CLASSES = 40
MAX_ANNOTATED_CLASSES = 20
# With more classes, a cell has no room for a percentage below its count.
MAX_PERCENTAGE_CLASSES = 10


def compute_confusion_size(class_count: int) -> tuple[float, float]:
    side = min(2.6 + 0.36 * class_count, 7.0)
    return side + 0.8, side


def _label_classes(axis: Any, classes: pd.Index, **style: Any) -> None:
    indices = range(0, len(classes), -(-len(classes) // MAX_LABELLED_CLASSES))
    axis.set_ticks(
        indices, [canvas.format_label(classes[index], max_length=24) for index in indices], **style
    )


def confusion_matrix(counts: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Counts by actual class (rows) and predicted class, coloured by their percentage of the actual class."""
    counts = pd.DataFrame(counts)
    values, class_count = counts.to_numpy(float), len(counts)
    ax = canvas.get_or_create_axes(ax, size=compute_confusion_size(class_count))
    totals = values.sum(axis=1, keepdims=True)
    percentages = 100 * values / np.where(totals > 0, totals, 1)
    image = ax.imshow(percentages, cmap="Blues", vmin=0, vmax=100, aspect="auto", interpolation="none")
    column_width = 0.6 * ax.figure.bbox.width / ax.figure.dpi / class_count  # in inches
    is_crowded = 0.07 * max(cell_len(str(label)) for label in counts.columns) > column_width
    rotation = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    _label_classes(ax.xaxis, counts.columns, **rotation)
    _label_classes(ax.yaxis, counts.index)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=canvas.GREY, lw=0.5)
    for (row, column), count in np.ndenumerate(values if class_count <= MAX_ANNOTATED_CLASSES else []):
        percentage = percentages[row, column]
        has_percentage = count and class_count <= MAX_PERCENTAGE_CLASSES
        ax.text(
            column,
            row,
            f"{count:.0f}" + f"\n{percentage:.1f}%" * bool(has_percentage),
            ha="center",
            va="center",
            color="white" if percentage > 55 else canvas.FOREGROUND if count else "#b8bec7",
            size=canvas.FONT_SIZE - (1 if class_count <= 7 else 2),
            in_layout=False,
        )
    canvas.add_colorbar(ax, image, "Share of the actual class (%)")
    return canvas.finalize_axes(ax, "Predicted class", "Actual class")


def roc(curves: Mapping[Any, Any], *, ax: Axes | None = None) -> Axes:
    """ROC curves with their areas. Each has two columns: the false and the true positive rate."""
    ax = canvas.get_or_create_axes(ax, size=(4.4, 4.2))
    ax.plot([0, 1], [0, 1], color=canvas.GREY, lw=0.7, ls=":")
    lines, names = [], []
    styles = itertools.cycle(itertools.product(LINE_STYLES, canvas.PALETTE))
    for (name, curve), (line_style, colour) in zip(curves.items(), styles, strict=False):
        false_rates, true_rates = np.asarray(curve, dtype=float).T
        lines += ax.plot(false_rates, true_rates, lw=1.3, ls=line_style, color=colour)
        names.append(
            f"{canvas.format_label(name, max_length=28)} ({np.trapezoid(true_rates, false_rates):.3f})"
        )
    ax.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015), aspect="equal")
    canvas.add_side_legend(ax, lines, names, loc="lower right", title="AUC")
    return canvas.finalize_axes(ax, "False positive rate", "True positive rate")


def class_predictions(actual: Any, predicted: Any, classes: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's actual and predicted class, sorted by the actual class. Errors have their own marker."""
    classes = pd.Index(
        np.unique(np.r_[np.ravel(actual), np.ravel(predicted)]) if classes is None else classes
    )
    actual_indices, predicted_indices = (
        classes.get_indexer(np.ravel(labels)) for labels in (actual, predicted)
    )
    order = np.argsort(actual_indices, kind="stable")
    actual_indices, predicted_indices = actual_indices[order], predicted_indices[order]
    rows, is_right = np.arange(1, len(order) + 1), actual_indices == predicted_indices
    ax = canvas.get_or_create_axes(ax)
    style: dict[str, Any] = {"ls": "", "mew": 0.8, "ms": 4, "rasterized": len(rows) > MAX_VECTOR_POINTS}
    lines = [
        *ax.plot(rows, actual_indices, color=canvas.FOREGROUND, lw=0.8, drawstyle="steps-mid", zorder=3),
        *ax.plot(
            rows[is_right],
            predicted_indices[is_right],
            marker="o",
            mfc="none",
            color=canvas.PALETTE[0],
            **style,
        ),
        *ax.plot(rows[~is_right], predicted_indices[~is_right], marker="x", color=canvas.PALETTE[1], **style),
    ]
    _label_classes(ax.yaxis, classes)
    ax.set_ylim(-0.5, len(classes) - 0.5)
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.margins(x=0.01)
    canvas.draw_grid(ax, "y")
    canvas.add_legend(
        ax, lines, ["Actual class", f"Correct ({is_right.sum():,})", f"Wrong ({(~is_right).sum():,})"]
    )
    return canvas.finalize_axes(ax, "Test row, sorted by class")


def class_bars(
    values: pd.DataFrame, errors: Any = None, *, ylabel: object = "", ax: Axes | None = None
) -> Axes:
    """A group of bars for each class (a row of ``values``), with a bar for each model (a column)."""
    ax = canvas.get_or_create_axes(ax)
    width, bars = 0.8 / values.shape[1], []
    for index, (_, column) in enumerate(values.items()):
        positions = np.arange(len(values)) - 0.4 + (index + 0.5) * width
        lengths = None if errors is None else np.nan_to_num(np.asarray(errors, dtype=float)[:, index])
        error_style = {"lw": 0.6, "ecolor": canvas.FOREGROUND}
        bars.append(
            ax.bar(positions, column.to_numpy(float), 0.92 * width, yerr=lengths, error_kw=error_style)
        )
    is_crowded = 0.07 * len(values) * max(cell_len(str(label)) for label in values.index) > 5.5
    _label_classes(ax.xaxis, values.index, **{"rotation": 30, "ha": "right"} if is_crowded else {})
    ax.tick_params(axis="x", length=0)
    ax.margins(x=0.01)
    canvas.draw_grid(ax, "y")
    canvas.add_legend(ax, bars, list(values))
    return canvas.finalize_axes(ax, ylabel=ylabel)
