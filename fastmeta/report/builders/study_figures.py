"""The figures of a study of models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fastmeta.air.standards import LABELS
from fastmeta.report import plots
from fastmeta.report.builders.models.comparison_figures import build_error_figure
from fastmeta.report.builders.models.regression_figures import MAX_PLOTTED_ROWS
from fastmeta.report.builders.models.scores import HEADINGS
from fastmeta.report.builders.models.sweep import build_sweep_report
from fastmeta.report.model import Figure, compute_figure_size
lazy from fastmeta.experiments.hidden_size import HiddenSize
lazy from fastmeta.experiments.results.comparison import Comparison
lazy from fastmeta.report.plots import canvas
lazy from fastmeta.report.plots.predictions import draw_line, format_date_axis
lazy from fastmeta.studies.results import ModelStudy

BOX_CAPTION = "of every run (dots), with the median, quartiles and range"


def _iter_prediction_figures(study: ModelStudy) -> Iterator[Figure]:
    result, model = study.comparison, study.paper.model
    target = LABELS.get(result.data.target.name, result.data.target.name)
    standard = study.settings["standard"] if target == "AQI" else None
    all_actual = result.actual()
    actual = all_actual.iloc[-MAX_PLOTTED_ROWS:]
    days_label = "the test days" if len(actual) == len(all_actual) else f"the last {len(actual)} test days"
    # On a date axis, a gap of months would take most of the width.
    use_row_numbers = actual.index.diff().max() > (actual.index[-1] - actual.index[0]) / 4
    if use_row_numbers:
        actual = actual.reset_index(drop=True)
    predicted = {
        name: result.predicted(name).iloc[-len(actual) :].set_axis(actual.index)
        for name in study.other_split.models
    }

    def draw_series(ax: Any) -> None:
        plots.series(actual, {model: predicted[model]}, standard, ylabel=target, ax=ax)
        ax.set_xlabel("Test day" * use_row_numbers)

    def draw_errors(ax: Any) -> None:
        ax.axhline(0, color=canvas.GREY, lw=0.7)
        lines = [draw_line(ax, values - actual, lw=1, alpha=0.9) for values in predicted.values()]
        if not use_row_numbers:
            format_date_axis(ax)
        ax.margins(x=0.005)
        canvas.add_legend(ax, lines, list(predicted))
        canvas.finalize_axes(ax, "Test day" * use_row_numbers, f"Predicted minus actual {target}")

    yield Figure(
        "predictions",
        draw_series,
        f"Actual and predicted {target} on {days_label}, in the first run.",
        (7, 3.2),
    )
    yield Figure(
        "daily errors", draw_errors, f"The error on each of {days_label}, in the first run.", (7, 3.2)
    )
    yield Figure(
        "scatter",
        lambda ax: plots.scatter(all_actual, result.predicted(model), name=target, ax=ax),
        f"{model} on the test days of the first run, with the least-squares line.",
        (4.2, 4.3),
    )


def _build_fitness_figure(result: Comparison, cost: str, models: tuple[str, ...]) -> Figure:
    curves = {model: result.search_curves(model) for model in models}
    return Figure(
        f"fitness {models[0]}",
        lambda ax: plots.convergence(curves, ylabel=cost, ax=ax),
        "Fitness on the scaled values: the median of the runs' best, in a band that holds their middle half.",
        (4.8, 3.2) if len(models) > 2 else (3.7, 2.8),
    )


def _build_training_figure(result: Comparison, model: str) -> Figure:
    return Figure(
        f"training {model}",
        lambda ax: plots.training(result.training_curves(model), ax=ax).set_yscale("log"),
        f"The training of {model} in the first run. The test curve has no influence on it.",
        (3.7, 2.8),
    )


def _build_hidden_size_figure(choice: HiddenSize) -> Figure:
    heading = HEADINGS[choice.metric]
    values = choice.runs[f"validation_{choice.metric}"] * (100 if heading.endswith("%") else 1)
    errors = {f"{size} units": runs for size, runs in values.groupby(choice.runs["hidden"])}
    muted = set(errors) - {f"{choice.hidden} units"}
    return Figure(
        "hidden",
        lambda ax: plots.boxes(errors, label=f"Validation {heading}", muted=muted, ax=ax),
        f"Validation error by hidden size, {BOX_CAPTION}. The size with the best mean is blue.",
        compute_figure_size(len(errors)),
    )


def _build_trainer_figure(result: Comparison) -> Figure:
    box_figure, errors = build_error_figure(result.with_baseline()), result.runs["mae"]

    def draw_boxes(ax: Any) -> None:
        box_figure.draw(ax)
        # On a linear scale, one outlier would make the other boxes unreadable.
        if 0 < errors.min() < errors.max() / 30:
            ax.set_xscale("log")

    return Figure(
        "trainers", draw_boxes, f"Test MAE by trainer, {BOX_CAPTION}. Baselines are grey.", box_figure.size
    )


def iter_study_figures(study: ModelStudy) -> Iterator[Figure]:
    result = study.comparison
    yield from _iter_prediction_figures(study)
    yield from (
        _build_fitness_figure(result, cost, models) for cost, models in study.paper.models_by_cost.items()
    )
    yield from (
        _build_training_figure(result, model)
        for model in study.other_split.models
        if result.training_curves(model)
    )
    if study.hidden is not None:
        yield _build_hidden_size_figure(study.hidden)
    if study.trainers is not None:
        yield _build_trainer_figure(study.trainers)
    for name, sweep in study.sweeps.items():
        figure = replace(build_sweep_report(sweep).figures[0], name=f"sweep {name}")
        if sweep.settings["runs"] == 1:
            figure.caption = f"Validation MAE by {' and '.join(sweep.settings['grid'])}."
        yield figure
