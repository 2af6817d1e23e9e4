"""The figures of a benchmark of optimizers."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from fastmeta.report.model import Figure
lazy from fastmeta.experiments.results.benchmark import Benchmark
lazy from fastmeta.report.plots import optimizers as plots
lazy from fastmeta.report.plots.panels import compute_grid_size

X_AXES = {"evaluation": "Evaluations", "iteration": "Iteration"}
MAX_PANEL_COUNT = 12
MAX_SURFACE_DIM = 1000


def _has_minima(result: Benchmark, variant: str) -> bool:
    return bool(result.runs.loc[result.runs["variant"] == variant, "error"].notna().all())


def _compute_plotted_runs(result: Benchmark, function: str, variant: str) -> dict[str, pd.DataFrame]:
    """Each method's curves: errors, clipped at the tolerance, if all minima are known, and else costs."""
    if not _has_minima(result, variant):
        return result.curves(function, variant)
    floor = result.settings["tolerance"]
    return {
        method: curves.clip(lower=floor if floor > 0 else None)
        for method, curves in result.curves(function, variant, errors=True).items()
    }


def _draw_convergence(result: Benchmark, variant: str, x_axis: str, functions: list[str], ax: Axes) -> None:
    medians: dict[str, dict[str, pd.Series]] = {function: {} for function in functions}
    for function in functions:
        for method, curves in _compute_plotted_runs(result, function, variant).items():
            x = curves.columns.to_numpy(float)
            if x_axis == "iteration":
                x = x * result.count_iterations() / x[-1]
            medians[function][method] = pd.Series(np.median(curves, axis=0), x)
    ylabel = "Error" if _has_minima(result, variant) else "Best cost"
    plots.convergence_panels(medians, xlabel=X_AXES[x_axis], ylabel=ylabel, ax=ax)


def _draw_boxes(result: Benchmark, variant: str, functions: list[str], ax: Axes) -> None:
    values = {
        function: {
            method: curves.iloc[:, -1].to_numpy()
            for method, curves in _compute_plotted_runs(result, function, variant).items()
        }
        for function in functions
    }
    plots.box_panels(values, ylabel="Error" if _has_minima(result, variant) else "Best cost", ax=ax)


def _draw_surfaces(result: Benchmark, variant: str, functions: list[str], ax: Axes) -> None:
    plots.surface_panels({function: result.problems[function, variant] for function in functions}, ax=ax)


def _draw_ranks(result: Benchmark, variant: str, ax: Axes) -> None:
    plots.critical_difference(result.ranks[variant], result.compute_critical_difference(variant), ax=ax)


def _build_figure_pages(
    name: str, draw: Callable[[list[str], Any], None], functions: list[str], caption: str
) -> Iterator[Figure]:
    """Figures of about equal numbers of panels, in full rows, that together show ``functions``."""
    if not functions:
        return
    page_count = math.ceil(len(functions) / MAX_PANEL_COUNT)
    page_size = 3 * math.ceil(len(functions) / page_count / 3)
    for number, page in enumerate(itertools.batched(functions, page_size, strict=False), start=1):
        page_name = f"{name} {number}" if page_count > 1 else name
        yield Figure(page_name, functools.partial(draw, list(page)), caption, compute_grid_size(len(page)))


def build_benchmark_figures(result: Benchmark, x_axis: str) -> list[Figure]:
    figures: list[Figure] = []
    for variant in result.variants:
        functions = result.list_functions(variant)
        suffix, prefix = (f" {variant}", f"Variant: {variant}. ") if len(result.variants) > 1 else ("", "")
        tolerance = result.settings["tolerance"]
        floor = f" Errors below {tolerance:g} are drawn at that value." * _has_minima(result, variant)
        draw = functools.partial(_draw_convergence, result, variant, x_axis)
        caption = f"{prefix}Convergence: the median of the runs.{floor}"
        figures += _build_figure_pages(f"convergence{suffix}", draw, functions, caption)
        caption = f"{prefix}The final result of each feasible run.{floor}"
        figures += _build_figure_pages(
            f"boxes{suffix}", functools.partial(_draw_boxes, result, variant), functions, caption
        )
        if len(functions) > 1 and len(result.methods) > 1:
            caption = (
                f"{prefix}Mean ranks over {len(functions)} functions. A bar joins methods that Nemenyi's "
                "test cannot separate at 5%."
            )
            size = plots.compute_diagram_size(len(result.methods))
            figures.append(
                Figure(f"ranks{suffix}", functools.partial(_draw_ranks, result, variant), caption, size)
            )
    variant = result.variants[0]
    functions = [
        function
        for (function, name), problem in result.problems.items()
        if name == variant and 2 <= len(problem.bounds) <= MAX_SURFACE_DIM and not result.is_design(function)
    ]
    caption = "Each function over its first two variables, with the others at the optimum."
    return [
        *figures,
        *_build_figure_pages(
            "surfaces", functools.partial(_draw_surfaces, result, variant), functions, caption
        ),
    ]
