"""The metadata saved with a model, and predicting from new files with it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fastmeta import air
from fastmeta.air.source import DataSource
from fastmeta.air.task_selection import is_general_table
lazy from fastmeta.experiments.tasks.task import Task


def build_model_metadata(task: Task, frame: pd.DataFrame) -> dict[str, Any]:
    """What `predict_from_source` needs to read new files as ``frame`` was read. The keys are stored."""
    return {
        "task": task.name,
        "target": task.target_names if task.y.ndim > 1 else task.y.name,
        "inputs": list(task.X),
        "standard": frame.attrs.get("standard"),
        "converted": not is_general_table(frame),
    }


def _get_input_names(model: Any, metadata: Mapping[str, Any]) -> list[str]:
    inputs = metadata.get("inputs")
    # A model saved from Python may use the same key for a value of its own.
    if not isinstance(inputs, list | tuple) or not all(isinstance(name, str) for name in inputs):
        inputs = getattr(model, "feature_names_in_", ())
    if not len(inputs) or not hasattr(model, "predict"):
        raise ValueError(
            f"The model file holds a {type(model).__name__}, and does not name a model's input columns. "
            "Create it with `fastmeta fit`, or save a model that was fitted to a DataFrame."
        )
    return list(inputs)


def _check_standard(frame: pd.DataFrame, fitted_standard: str | None) -> None:
    standard = frame.attrs.get("standard")
    if fitted_standard and standard and fitted_standard != standard:
        raise ValueError(
            f"The model was fitted to an AQI by {fitted_standard}, but the data's is by {standard}. "
            f"Add --standard {fitted_standard}, or fit the model again."
        )
    is_computed = "account" in frame.attrs and "aqi" not in air.account(frame).columns
    if not fitted_standard and standard and is_computed:
        raise ValueError(
            "The model was fitted to an AQI of no known standard, so the file must give its own aqi column; "
            f"got one computed by {standard}."
        )


def _get_target_names(model: Any, metadata: Mapping[str, Any]) -> list[str]:
    targets = metadata.get("target")
    names = targets if isinstance(targets, list | tuple) else getattr(model, "target_names_in_", None)
    return [] if names is None else [str(name) for name in names]


def predict_from_source(
    model: Any, metadata: Mapping[str, Any], source: DataSource, confidence: float | None = None
) -> pd.DataFrame:
    """A model's prediction from each row of ``source``, as `air.tasks.predictions` returns it."""
    inputs = _get_input_names(model, metadata)
    # Read the columns as for the fit: converted to the standard names and units, or as written.
    is_converted = metadata.get("converted", set(inputs) <= {"aqi", *air.POLLUTANTS, *air.WEATHER})
    is_next_day = metadata.get("task") == "next-day"
    if source.files and not is_converted:
        frame = source.load_table()
    else:
        frame = source.load_days() if is_next_day else source.load_standardized()
    if "aqi" in inputs and is_converted and "standard" in metadata:
        _check_standard(frame, metadata["standard"])
    targets = _get_target_names(model, metadata)
    return air.tasks.predictions(model, frame, inputs, is_next_day, targets=targets, confidence=confidence)
