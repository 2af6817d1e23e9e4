"""Building tasks from a table: a target from the same row, or from the previous day's row.

A target is a class if its dtype is "category"; `declare_classes` makes it so.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastmeta.experiments.baselines import LinearBaseline, create_class_baselines
from fastmeta.experiments.data.dataset import NAMED_INPUTS_KEY
from fastmeta.experiments.tasks.inputs import (
    check_columns,
    list_category_columns,
    list_numeric_columns,
    select_inputs,
)
from fastmeta.experiments.tasks.leaks import drop_leaking_columns
from fastmeta.experiments.tasks.task import (
    NO_LABELS,
    Labels,
    Targets,
    Task,
    drop_incomplete_rows,
    format_columns,
    list_targets,
    take_targets,
)
from fastmeta.experiments.time_columns import find_row_times


def declare_classes(frame: pd.DataFrame, target: Targets, labels: Labels = NO_LABELS) -> pd.DataFrame:
    """Return ``frame`` with the dtype "category" for ``target``.

    Text classes keep the table's order if its rows are grouped by class, and are otherwise sorted.
    """
    targets = list_targets(target)
    if len(targets) > 1:
        raise ValueError(f"Classification takes one target; got {format_columns(targets, labels)}.")
    check_columns(frame, targets, labels, allows_text=True)
    labels_column = frame[targets[0]].dropna()
    codes, classes = pd.factorize(labels_column)
    is_grouped = classes.inferred_type == "string" and pd.Index(codes).is_monotonic_increasing
    return frame.astype({targets[0]: pd.CategoricalDtype(classes) if is_grouped else "category"})


def build_table_task(
    frame: pd.DataFrame,
    target: Targets,
    inputs: Sequence[str] | None = None,
    labels: Labels = NO_LABELS,
    *,
    weights: str | None = None,
    numeric_only: bool = False,
) -> Task:
    """Predict ``target`` from ``inputs`` in the same row, by default all the columns that do not leak.

    ``numeric_only`` leaves out category columns, and the rows with a missing input.
    """
    # Date columns are not inputs, so the index must carry the dates to the split.
    if isinstance(times := find_row_times(frame), pd.DatetimeIndex) and not times.hasnans:
        frame = frame.set_axis(times)
    targets = list_targets(target)
    name = "classification" if _check_targets(frame, targets, labels) else "regression"
    usable = {*list_numeric_columns(frame), *(() if numeric_only else list_category_columns(frame))}
    others = [column for column in frame if column not in (*targets, weights)]
    defaults, leak_notes = [column for column in others if column in usable], list[str]()
    if inputs is None:
        check_columns(frame, defaults, labels, allows_text=True)
        defaults, leak_notes = drop_leaking_columns(frame, targets, defaults, labels)
    task = build_same_row_task(
        name, "Predicting", frame, targets, inputs, defaults, labels, weights, not numeric_only
    )
    if categories := list_category_columns(task.X):
        task.notes.append(f"Used as categories: {format_columns(categories, labels)}.")
    if inputs is None and (unusable := [column for column in others if column not in usable]):
        reason = "do not hold only numbers" if numeric_only else "hold dates or a single text"
        task.notes.append(f"Not used, since they {reason}: {format_columns(unusable, labels)}.")
    task = drop_incomplete_rows(task, labels, allows_gaps=not numeric_only)
    task.notes += leak_notes
    return task


def build_same_row_task(
    name: str,
    note_prefix: str,
    frame: pd.DataFrame,
    targets: list[str],
    inputs: Sequence[str] | None,
    defaults: Sequence[str],
    labels: Labels,
    weights: str | None = None,
    allows_text: bool = False,
) -> Task:
    """Return a task on all rows. The caller adds any baselines, then calls `drop_incomplete_rows`."""
    if repeated := [target for target in targets if target in (inputs or ())]:
        raise ValueError(
            f"{format_columns(repeated[:1], labels)} is the target, so it cannot be an input from the same "
            "row."
        )
    baselines = _create_baselines(_check_targets(frame, targets, labels))
    defaults = [column for column in defaults if column != weights]
    columns, notes = select_inputs(frame, targets, inputs, defaults, labels, allows_text)
    notes.insert(
        0, f"{note_prefix} {format_columns(targets, labels)} from {format_columns(columns, labels)}."
    )
    X, y = _take_inputs(frame, columns, inputs), take_targets(frame, targets)
    return Task(name, X, y, baselines, notes, _take_weights(frame, weights, targets, labels))


def build_next_day_task(
    frame: pd.DataFrame,
    target: Targets,
    inputs: Sequence[str] | None = None,
    defaults: Sequence[str] | None = None,
    labels: Labels = NO_LABELS,
    weights: str | None = None,
) -> Task:
    """Predict each day's ``target`` from the row of the previous calendar day, never across a gap.

    If ``inputs`` is None, ``defaults`` are used, or if that is None too the target and all numeric columns
    that do not leak.
    """
    frame, targets, leak_notes = index_by_day(frame), list_targets(target), list[str]()
    has_classes = _check_targets(frame, targets, labels)
    if inputs is None and defaults is None:
        candidates = [*list_numeric_columns(frame), *targets * has_classes]
        check_columns(frame, candidates, labels, allows_text=True)
        defaults, leak_notes = drop_leaking_columns(frame, targets, candidates, labels)
    defaults = [column for column in defaults or () if column != weights]
    columns, notes = select_inputs(frame, targets, inputs, defaults, labels, allows_text=True)
    target_labels, input_labels = format_columns(targets, labels), format_columns(columns, labels)
    notes = [f"Next day: {target_labels} from the day before's {input_labels}.", *notes, *leak_notes]
    lagged = frame.reindex(frame.index - pd.Timedelta(days=1)).set_axis(frame.index)
    X, y = _take_inputs(lagged, columns, [*targets, *(inputs or ())]), take_targets(frame, targets)
    baselines = _create_baselines(has_classes) | {"Persistence": take_targets(lagged, targets)}
    task = Task("next-day", X, y, baselines, notes, _take_weights(frame, weights, targets, labels))
    return drop_incomplete_rows(task, labels, "a value on that day or the day before")


def index_by_day(frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``frame`` sorted on an index of unique calendar days."""
    if not isinstance(frame.index, pd.DatetimeIndex) or frame.index.hasnans:
        raise ValueError("The next-day task needs a date for every row: a DatetimeIndex without NaT.")
    days = frame.index.tz_localize(None).normalize()
    if days.has_duplicates:
        duplicate = days[days.duplicated()][0]
        raise ValueError(f"The next-day task needs one row a day, but {duplicate:%Y-%m-%d} has several.")
    return frame.set_axis(days).sort_index()


def _check_targets(frame: pd.DataFrame, targets: list[str], labels: Labels) -> bool:
    """Validate ``targets``, and return whether they are one column of classes."""
    has_classes = len(targets) == 1 and isinstance(
        getattr(frame.get(targets[0]), "dtype", None), pd.CategoricalDtype
    )
    check_columns(frame, targets, labels, allows_text=has_classes)
    return has_classes


def _create_baselines(has_classes: bool) -> dict[str, Any]:
    return create_class_baselines() if has_classes else {"Linear": LinearBaseline()}


def _take_weights(
    frame: pd.DataFrame, column: str | None, targets: list[str], labels: Labels
) -> pd.Series | None:
    if column is None:
        return None
    check_columns(frame, [column], labels)
    if column in targets:
        raise ValueError(f"Column {column!r} is the target, so it cannot also be the weights.")
    if (frame[column] < 0).any():
        raise ValueError(
            f"Column {column!r} holds the weights, but has the negative {frame[column].min():g}."
        )
    return frame[column]


def _take_inputs(frame: pd.DataFrame, columns: list[str], named: Sequence[str] | None) -> pd.DataFrame:
    """Return ``columns``, with the explicitly ``named`` ones marked so that an experiment keeps them."""
    X = frame[columns]
    X.attrs = X.attrs | {NAMED_INPUTS_KEY: list(named or ())}
    return X
