"""Selecting the task that fits a frame and a target."""

from collections.abc import Sequence

import pandas as pd

from fastmeta import air
lazy from fastmeta.experiments.tasks.builders import declare_classes
lazy from fastmeta.experiments.tasks.task import Task


def is_general_table(frame: pd.DataFrame) -> bool:
    """Whether ``frame`` has its file's own column names and units, as `air.read_table` returns it."""
    return "account" in frame.attrs and air.account(frame).step is None


def select_task(
    frame: pd.DataFrame,
    task_name: str | None = None,
    targets: Sequence[str] = (),
    inputs: Sequence[str] | None = None,
    weights: str | None = None,
) -> Task:
    """Build the task that predicts ``targets``, by default the AQI, from ``inputs``.

    ``task_name`` is "next-day", "same-day", "regression" or "classification". The default is next-day for the
    AQI or pollutants of a daily frame, and otherwise a prediction within each row. A target is a class if it
    is text; a numeric one only on request. Column names may be in any spelling that the reader recognises.
    """
    if not targets and "aqi" not in frame:
        raise ValueError(f"The data has no AQI, so --target must be one of {', '.join(frame.columns)}.")
    columns = [air.find_column(frame, name) for name in targets or ["aqi"]]
    inputs = None if inputs is None else [air.find_column(frame, name) for name in inputs]
    weights = None if weights is None else air.find_column(frame, weights)
    is_air_quality = not is_general_table(frame) and set(columns) <= {"aqi", *air.POLLUTANTS}
    if is_air_quality and task_name == "classification" and columns == ["aqi"]:
        return air.tasks.next_day_grade(frame, inputs, weights=weights)
    has_text = any(frame[column].dtype.kind == "O" for column in columns)
    has_classes = task_name == "classification" or (has_text and task_name != "regression")
    if task_name == "next-day" or (task_name in (None, "regression") and is_air_quality):
        frame = declare_classes(frame, columns) if has_classes else frame
        return air.tasks.next_day(frame, columns, inputs, weights=weights)
    if has_classes:
        return air.tasks.classification(frame, columns, inputs, weights=weights)
    if is_air_quality:
        return air.tasks.same_day(frame, columns, inputs, weights=weights)
    return air.tasks.regression(frame, columns, inputs, weights=weights)
