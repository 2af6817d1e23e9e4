"""``fastmeta compare``."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from fastmeta import air
from fastmeta.cli.options.common import TestSize
from fastmeta.cli.options.execution import ExperimentOptions
from fastmeta.cli.options.model import ModelOptions, split_model_names
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import SourceOptions
from fastmeta.cli.options.task import TaskOptions
from fastmeta.experiments.warmup import CLASSIFICATION_PARTS, COMPARE_PARTS
from fastmeta.models.registry import NAME_FORMAT, PUBLISHED_MODELS, parse_model_name
lazy from fastmeta.experiments.compare import compare
lazy from fastmeta.report.builders.models.comparison import build_comparison_report

RANK_NOTE = (
    "The networks choose on their training rows between the inputs and their ranks. "
    "--set input_transform=rank, or none, gives the networks and LSSVMs the same inputs."
)


class SplitName(StrEnum):
    CHRONOLOGICAL = "chronological"
    RANDOM = "random"
    INTERLEAVED = "interleaved"


def _chooses_ranks(model: Any) -> bool:
    return hasattr(model, "hidden") and getattr(model, "input_transform", None) == "auto"


def run_compare(
    source_options: SourceOptions,
    *,
    task_options: TaskOptions,
    models: Annotated[
        str,
        Option(
            metavar="A,B,...",
            help=f"Each is {NAME_FORMAT}. The rest are tested against the first.",
        ),
    ] = ",".join(PUBLISHED_MODELS),
    model_options: ModelOptions,
    split: Annotated[
        SplitName | None, Option(help="Default: chronological if the rows have dates, else random.")
    ] = None,
    test_size: TestSize = 0.3,
    folds: Annotated[
        int | None, Option(metavar="K", min=2, help="Cross-validate on K folds, in place of --test-size.")
    ] = None,
    boosting: Annotated[
        bool, Option("--boosting", help="Add gradient boosting as a strong baseline.")
    ] = False,
    control: Annotated[bool, Option(help="Add BP with random restarts, at the cost of each search.")] = True,
    importance: Annotated[
        bool, Option("--importance", help="Add each input's permutation importance and partial dependence.")
    ] = False,
    figures_for: Annotated[
        str | None,
        Option(metavar="MODEL", help="The model in the figures that show only one. Default: the first."),
    ] = None,
    runs: Annotated[
        int | None, Option(metavar="N", min=1, help="Seeded repeats. Default: 10, and 1 with --folds.")
    ] = None,
    execution: ExperimentOptions,
    output: OutputOptions,
) -> None:
    """Compare models, by default the five published ones, with simple baselines.

    Runs on an air-quality file, on any table with a --target of numbers or classes, or with no FILE on a
    simulated city.
    """
    source = source_options.create_source()
    frame = task_options.load_frame(source)
    if not source.files and not (task_options.inputs or task_options.targets or task_options.weights):
        frame = frame[["aqi", *air.POLLUTANTS]]  # the published models' inputs, for a quick first run
    task = task_options.build_task(frame)
    estimators = model_options.build_models(split_model_names(models), task)
    featured_model = None if figures_for is None else parse_model_name(figures_for).label
    if featured_model not in (None, *estimators):
        raise ValueError(
            f"--figures-for must be one of --models, {', '.join(estimators)}; got {figures_for!r}."
        )
    warmup_parts = CLASSIFICATION_PARTS if task.has_classes else COMPARE_PARTS
    with execution.start_experiment("Fitting", warmup_parts) as run_arguments:
        result = compare(
            estimators,
            task.X,
            task.y,
            runs=runs,
            split=split and split.value,
            test_size=test_size,
            folds=folds,
            sample_weight=task.sample_weight,
            baselines=task.baselines,
            boosting=boosting,
            control=control,
            importance=importance,
            **run_arguments,
        )
    standard = frame.attrs.get("standard") if task.target_names == ["aqi"] else None
    report = build_comparison_report(result, f"Comparison on {source.label}", standard, featured_model)
    report.notes[:0] = task.notes
    if task.has_classes and any(_chooses_ranks(model) for model in estimators.values()):
        report.notes.append(RANK_NOTE)
    data_settings = {"data": source.format_summary(frame), "task": task.name, "standard": standard}
    report.settings = data_settings | report.settings
    report.verbatim = [*report.verbatim, *frame.columns]
    report.inputs = source.input_paths
    output.emit_report(report)
