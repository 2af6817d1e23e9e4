"""Convergence and training curves."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from fastmeta._utils.array_types import Floats
from fastmeta.report.plots import canvas

LINE_STYLES = ("-", "--", ":")


def _stack_curves(curves: Any) -> Floats:
    """An array of shape (runs, steps). A shorter run is padded with its last value."""
    runs = [np.asarray(run, dtype=float) for run in ([curves] if np.ndim(curves[0]) == 0 else curves)]
    table = np.full((len(runs), max(map(len, runs))), np.nan)
    for row, run in zip(table, runs, strict=True):
        row[: len(run)] = np.where(np.isfinite(run), run, np.nan)
    last_valid_indices = np.maximum.accumulate(
        np.where(np.isnan(table), 0, np.arange(table.shape[1])), axis=1
    )
    return np.take_along_axis(table, last_valid_indices, axis=1)


def _configure_axes(ax: Axes, values: Floats, log: bool | None) -> None:
    positive = values[values > 0]
    if log is None:
        log = bool(not (values < 0).any() and len(positive) and positive.max() / 30 > positive.min())
    if log and len(positive):
        ax.set_yscale("log")  # a cost of exactly zero is clipped
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.margins(x=0.01)
    canvas.draw_grid(ax, "y")


def convergence(
    curves: Mapping[str, Any],
    x: Any = None,
    *,
    xlabel: object = "Generation",
    ylabel: object = "Best cost",
    log: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each method's median best cost, in a band that holds the middle half of its runs.

    ``curves`` maps names to one curve or several. ``x`` gives the steps' positions, for all or by name.
    The scale is logarithmic if the costs span a wide range, unless ``log`` says otherwise.
    """
    if not curves or not all(len(runs) for runs in curves.values()):
        raise ValueError(
            f"curves must map each name to at least one search curve; got none for {list(curves)}."
        )
    ax = canvas.get_or_create_axes(ax)
    lines, quartiles = [], []
    for index, (name, runs) in enumerate(curves.items()):
        table = _stack_curves(runs)
        steps = x[name] if isinstance(x, Mapping) else np.arange(table.shape[1]) if x is None else x
        quartiles.append(np.quantile(table, [0.25, 0.5, 0.75], axis=0))
        lower, median, upper = quartiles[-1]
        lines += ax.plot(
            steps, median, lw=1.4, ls=LINE_STYLES[index // len(canvas.PALETTE) % len(LINE_STYLES)]
        )
        ax.fill_between(steps, lower, upper, color=lines[-1].get_color(), alpha=0.16, lw=0)
    _configure_axes(ax, np.concatenate(quartiles, axis=None), log)
    canvas.add_legend(ax, lines, list(curves))
    return canvas.finalize_axes(ax, xlabel, ylabel)


def training(curves: Mapping[str, Any], *, ylabel: object = "Loss (scaled)", ax: Axes | None = None) -> Axes:
    """A network's error by epoch, from its ``training_curve_``. The best validation epoch is marked."""
    valid_curves = {
        subset: np.asarray(curve, dtype=float) for subset, curve in curves.items() if curve is not None
    }
    valid_curves = {subset: curve for subset, curve in valid_curves.items() if np.isfinite(curve).any()}
    if not valid_curves:
        raise ValueError(f"curves must contain a finite training curve; got none in {list(curves)}.")
    ax = canvas.get_or_create_axes(ax)
    # Each subset has a fixed colour, whichever others are present.
    subsets = list(dict.fromkeys(["train", "validation", "test", *valid_curves]))
    colours = {
        subset: colour for subset, colour in zip(subsets, cycle(canvas.PALETTE)) if subset in valid_curves
    }
    lines = [ax.plot(valid_curves[subset], lw=1.4, color=colour)[0] for subset, colour in colours.items()]
    names = [subset.capitalize() for subset in colours]
    if "validation" in valid_curves:
        best_epoch = int(np.nanargmin(valid_curves["validation"]))
        ax.axvline(best_epoch, color=canvas.GREY, lw=0.7, ls=":")
        lines += ax.plot(
            best_epoch, valid_curves["validation"][best_epoch], "o", color=canvas.FOREGROUND, mfc="none"
        )
        names.append(f"Best: epoch {best_epoch}")
    _configure_axes(ax, np.concatenate(list(valid_curves.values())), None)
    canvas.add_legend(ax, lines, names)
    return canvas.finalize_axes(ax, "Epoch", ylabel)
