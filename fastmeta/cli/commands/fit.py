"""``fastmeta fit``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import numpy as np
lazy from sklearn.utils.validation import has_fit_parameter

import fastmeta
from fastmeta import air
from fastmeta._utils.file_ownership import check_model_path
from fastmeta.cli.console import show_progress
from fastmeta.cli.options.execution import ExecutionOptions
from fastmeta.cli.options.forecast import DEFAULT_DAYS
from fastmeta.cli.options.model import ModelOptions
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import SourceOptions
from fastmeta.cli.options.task import TaskOptions
from fastmeta.models.registry import EXTERNAL_FAMILIES, FAMILIES, parse_model_name
lazy from fastmeta.air.saved_models import build_model_metadata
lazy from fastmeta.experiments.tasks.task import Task
lazy from fastmeta.report.builders.models.fit import describe_fitted_model
lazy from fastmeta.report.model import Report

FORECASTER = "forecaster"


def _get_training_data(task: Task) -> tuple[Any, Any]:
    """Arrays where possible, so that the loaded model takes arrays without a warning about column names."""
    has_categories = any(dtype.kind == "O" for dtype in task.X.dtypes)
    y = np.array(task.y.tolist()) if task.has_classes else task.y.to_numpy()
    return task.X if has_categories else task.X.to_numpy(), y


def run_fit(
    model_path: Annotated[
        Path, Option("--save", metavar="FILE", help="The model file to write, such as model.npz.")
    ],
    source_options: SourceOptions,
    *,
    model: Annotated[
        str,
        Option(
            metavar="NAME",
            help=f"One of {', '.join(FAMILIES)}, with an optional search method as in SSA-LSSVM; "
            f"or {FORECASTER}. auto gives the lowest error.",
        ),
    ] = "GA-ACO-BP",
    task_options: TaskOptions,
    model_options: ModelOptions,
    days: Annotated[
        int | None,
        Option(min=1, max=7, help=f"The forecaster's horizon in days. Default: {DEFAULT_DAYS}."),
    ] = None,
    execution: ExecutionOptions,
    output: OutputOptions,
) -> None:
    """Fit one model, or the forecaster, to all the rows, and save it for `fastmeta predict`."""
    source = source_options.create_source()
    check_model_path(model_path, source.input_paths, output.force)
    metadata: dict[str, Any] = {}
    fit_params: dict[str, Any] = {}
    if model.lower() == FORECASTER:
        if any(vars(task_options).values()) or any(vars(model_options).values()):
            raise ValueError(
                f"--model {FORECASTER} selects its own inputs: omit --task, --target, --inputs, --weights, "
                "--set and --max-time."
            )
        days = days or DEFAULT_DAYS
        name, estimator = FORECASTER, air.Forecaster(days)
        fit_arguments = source.load_days(), source.read_weather()
        notes = [f"It forecasts up to day {days}. `fastmeta backtest` shows how well."]
    else:
        if days:
            raise ValueError(
                f"--days {days} needs --model {FORECASTER}; got {model}, which predicts one day."
            )
        if parse_model_name(model).family in EXTERNAL_FAMILIES:
            raise ValueError(
                f"--model {model} is scikit-learn's, which a model file cannot hold. Fit one of "
                f"{', '.join(FAMILIES)}, or use it in `fastmeta compare`."
            )
        frame = task_options.load_frame(source)
        task = task_options.build_task(frame)
        ((name, estimator),) = model_options.build_models([model], task).items()
        fit_arguments, metadata = _get_training_data(task), build_model_metadata(task, frame)
        if task.sample_weight is not None:
            if not has_fit_parameter(estimator, "sample_weight"):
                raise ValueError(f"--weights cannot be used by {name}, whose fit has no sample_weight.")
            fit_params["sample_weight"] = task.sample_weight.to_numpy()
        notes = [*task.notes, "`fastmeta compare` shows its error on rows that it has not seen."]
    with show_progress("Fitting") as progress:
        if has_fit_parameter(estimator, "progress"):
            fit_params["progress"] = progress
        estimator.set_params(random_state=execution.seed, n_jobs=execution.jobs)
        estimator.fit(*fit_arguments, **fit_params)
    fastmeta.save(estimator, model_path, metadata, force=output.force)
    fitted_notes, tables = describe_fitted_model(estimator, metadata.get("inputs", ()))
    report = Report(
        f"{name} fitted to {source.label}",
        [*notes, *fitted_notes, f"Saved as {model_path}."],
        tables,
        settings=estimator.get_params() | metadata,
        values={"model": name, "file": str(model_path), "rows": len(fit_arguments[0])},
        inputs=source.input_paths,
        verbatim=[*metadata.get("inputs", ()), *getattr(estimator, "classes_", ())],
    )
    output.emit_report(report)
