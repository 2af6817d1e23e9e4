"""Plots. Each draws on the axes ``ax``, or on new ones, and returns them for you to restyle."""

lazy from fastmeta.report.plots.air import calendar, fan
lazy from fastmeta.report.plots.classes import class_bars, class_predictions, confusion_matrix, roc
lazy from fastmeta.report.plots.curves import convergence, training
lazy from fastmeta.report.plots.dependence import partial_dependence
lazy from fastmeta.report.plots.optimizers import (
    box_panels,
    convergence_panels,
    critical_difference,
    surface_panels,
)
lazy from fastmeta.report.plots.predictions import scatter, series
lazy from fastmeta.report.plots.summaries import bars, boxes, heatmap
lazy from fastmeta.report.plots.taylor_diagram import taylor

__all__ = [
    "bars",
    "box_panels",
    "boxes",
    "calendar",
    "class_bars",
    "class_predictions",
    "confusion_matrix",
    "convergence",
    "convergence_panels",
    "critical_difference",
    "fan",
    "heatmap",
    "partial_dependence",
    "roc",
    "scatter",
    "series",
    "surface_panels",
    "taylor",
    "training",
]
