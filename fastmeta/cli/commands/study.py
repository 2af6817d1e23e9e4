"""``fastmeta study``."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

import fastmeta
from fastmeta.cli.options.execution import ExperimentOptions
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import SourceOptions
from fastmeta.studies.registry import NAMES, get_study_name


class DateMode(StrEnum):
    AUTO = "auto"
    PUBLISHED = "published"
    ALL = "all"


class StudyTask(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"


def run_study(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of {', '.join(NAMES)}.")],
    source_options: SourceOptions,
    *,
    dates: Annotated[
        DateMode | None,
        Option(
            help="Keep the study's own dates, or all days. auto keeps its own if the data has 80% of them. "
            "Default: auto, or all with --start or --end."
        ),
    ] = None,
    task: Annotated[
        StudyTask, Option(help="classification treats the grade of scg-bp as a class.")
    ] = StudyTask.REGRESSION,
    runs: Annotated[
        int | None, Option(metavar="N", min=1, help="Seeded repeats. Default: 10, and 30 for optimizers.")
    ] = None,
    execution: ExperimentOptions,
    output: OutputOptions,
) -> None:
    """Repeat a published study, with its figures beside ours.

    Runs on an air-quality file, or with no FILE on a simulated city. optimizers needs no data.
    """
    name = get_study_name(name)
    if name == "optimizers" and (dates or source_options.files or source_options.get_read_options()):
        raise ValueError("The optimizers study runs on test functions: give no FILE and no data option.")
    source = source_options.create_source()
    days = None if name == "optimizers" else source.load_days()
    dates = dates or (DateMode.ALL if source_options.start or source_options.end else DateMode.AUTO)
    with execution.start_experiment("Running the study") as run_arguments:
        result = fastmeta.studies.run(
            name, days, dates=dates.value, task=task.value, runs=runs, **run_arguments
        )
    report = fastmeta.report.of(result)
    if days is not None:
        report.title += f" on {source.label}"
        report.settings = {"data": source.format_summary(days)} | report.settings
        report.inputs = source.input_paths
    output.emit_report(report)
