"""The tasks of `fastmeta.experiments.tasks`, with the default inputs and baselines of air quality."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastmeta.air.index import aqi, levels, sub_indices
from fastmeta.air.inputs import list_weather_inputs
from fastmeta.air.reading.names import WEATHER, classify_column
from fastmeta.air.standards import LABELS, POLLUTANTS, get_standard
from fastmeta.experiments.tasks.builders import (
    build_next_day_task,
    build_same_row_task,
    build_table_task,
    declare_classes,
)
from fastmeta.experiments.tasks.inputs import check_columns
from fastmeta.experiments.tasks.predictions import predict_table
from fastmeta.experiments.tasks.task import Targets, Task, drop_incomplete_rows, list_targets

_FORMULA_NOTE = (
    "This task re-learns a formula and forecasts nothing: the AQI is computed from the pollutants."
)


def next_day(
    frame: pd.DataFrame,
    target: Targets = "aqi",
    inputs: Sequence[str] | None = None,
    *,
    weights: str | None = None,
) -> Task:
    """Predict each day's ``target`` from the row of the previous calendar day, never across a gap.

    ``inputs`` defaults to the AQI, pollutants and main weather; for any other target, to all numeric columns.
    """
    defaults = _list_next_day_inputs(frame) if set(list_targets(target)) <= LABELS.keys() else None
    return build_next_day_task(frame, target, inputs, defaults, LABELS, weights)


def next_day_grade(
    frame: pd.DataFrame, inputs: Sequence[str] | None = None, *, weights: str | None = None
) -> Task:
    """Classify each day's AQI by its level, from the inputs of `next_day`."""
    if (standard := frame.attrs.get("standard")) is None:
        raise ValueError(
            "The aqi column follows no known standard, so it has no grades. Name one, with --standard or "
            "air.read's standard=, to compute the AQI from the pollutants."
        )
    graded = frame.assign(grade=levels(frame["aqi"], standard)["level_en"].astype("category"))
    return build_next_day_task(graded, "grade", inputs, _list_next_day_inputs(frame), LABELS, weights)


def same_day(
    frame: pd.DataFrame,
    target: Targets = "aqi",
    inputs: Sequence[str] | None = None,
    *,
    weights: str | None = None,
) -> Task:
    """Predict ``target`` from the same day's pollutants. For the AQI, its formula is a baseline."""
    targets = list_targets(target)
    candidates = POLLUTANTS if targets == ["aqi"] else (*POLLUTANTS, *list_weather_inputs(frame))
    defaults = [column for column in candidates if column not in targets]
    task = build_same_row_task("same-day", "Same day:", frame, targets, inputs, defaults, LABELS, weights)
    if targets == ["aqi"] and any(column in POLLUTANTS for column in task.X):
        note = _FORMULA_NOTE
        if standard := frame.attrs.get("standard"):
            max_sub_index = sub_indices(frame, standard).max(axis="columns")
            task.baselines["Formula"] = aqi(frame, standard)["aqi"].fillna(max_sub_index)
            note += f" The formula is that of {get_standard(standard).title}."
        task.notes.insert(1, note)
    return drop_incomplete_rows(task, LABELS)


def regression(
    frame: pd.DataFrame,
    target: Targets,
    inputs: Sequence[str] | None = None,
    *,
    weights: str | None = None,
    numeric_only: bool = False,
) -> Task:
    """Predict the column ``target`` of any table, or a list of columns, from ``inputs`` in the same row.

    ``inputs`` defaults to all columns of numbers or categories except identifiers, time counters and copies
    of ``target``. ``weights`` names the column of ``task.sample_weight``. ``numeric_only`` leaves out the
    categories and the rows with a missing input, so that any estimator can be fitted to ``task.X``.
    """
    check_columns(frame, list_targets(target), LABELS)
    task = build_table_task(frame, target, inputs, LABELS, weights=weights, numeric_only=numeric_only)
    return _note_formula(task, "aqi", POLLUTANTS)


def classification(
    frame: pd.DataFrame,
    target: Targets,
    inputs: Sequence[str] | None = None,
    *,
    weights: str | None = None,
    numeric_only: bool = False,
) -> Task:
    """As `regression`, but the values of ``target``, text or numbers, are classes."""
    frame = declare_classes(frame, target, LABELS)
    task = build_table_task(frame, target, inputs, LABELS, weights=weights, numeric_only=numeric_only)
    return _note_formula(task, "level", ("aqi", *POLLUTANTS))


def predictions(
    model: Any,
    frame: pd.DataFrame,
    inputs: Sequence[str],
    next_day: bool = False,
    *,
    targets: Sequence[str] = (),
    confidence: float | None = None,
) -> pd.DataFrame:
    """Return a fitted model's prediction from each row of ``frame``, as `predict_table` describes."""
    hints = dict.fromkeys(WEATHER, "Give the weather with --weather FILE.")
    return predict_table(
        model, frame, inputs, next_day, LABELS, hints, targets=targets, confidence=confidence
    )


def _list_next_day_inputs(frame: pd.DataFrame) -> list[str]:
    return ["aqi", *POLLUTANTS, *list_weather_inputs(frame)]


def _note_formula(task: Task, target_role: str, input_roles: Sequence[str]) -> Task:
    """Add a note if a target of ``target_role`` is computed from an input with one of ``input_roles``."""
    has_target = any(classify_column(str(name)).role == target_role for name in task.target_names)
    if has_target and any(classify_column(str(name)).role in input_roles for name in task.X):
        task.notes.insert(1, _FORMULA_NOTE)
    return task
