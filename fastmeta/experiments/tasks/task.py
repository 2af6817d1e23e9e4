"""A task: inputs, a target of numbers or classes, and the simple baselines that a model should beat."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.experiments.data.targets import convert_to_classes
from fastmeta.io.text import format_list

MIN_ROWS = 10

# Display names for messages, by column. Any other column is shown under its own name.
type Labels = Mapping[Any, str]
NO_LABELS: Labels = frozendict()
# One column's name, or a list of several.
type Targets = str | Sequence[str]


@dataclass
class Task:
    """Arguments for ``compare``: ``compare(models, task.X, task.y, baselines=task.baselines)``.

    ``y`` is a DataFrame for several targets, and has the dtype "category" for classes.
    """

    name: str
    X: pd.DataFrame
    y: Any
    baselines: dict[str, Any]
    notes: list[str]
    sample_weight: pd.Series | None = None

    @property
    def has_classes(self) -> bool:
        return self.y.ndim == 1 and isinstance(self.y.dtype, pd.CategoricalDtype)

    @property
    def target_names(self) -> list[str]:
        return [self.y.name] if self.y.ndim == 1 else list(self.y)


def list_targets(target: Targets) -> list[str]:
    targets = list(dict.fromkeys(target)) if isinstance(target, list | tuple) else [target]
    if not targets:
        raise ValueError(f"target must name at least one column; got {target!r}.")
    return targets  # type: ignore[return-value]


def take_targets(frame: pd.DataFrame, targets: list[str]) -> Any:
    return frame[targets[0] if len(targets) == 1 else targets]


def format_columns(columns: Iterable[Any], labels: Labels) -> str:
    return format_list((labels.get(column, column) for column in columns), 20)


def _mask_complete_rows(task: Task, precomputed: Iterable[Any], allows_gaps: bool) -> np.ndarray:
    has_inputs = task.X.notna().any(axis="columns") if allows_gaps else task.X.notna().all(axis="columns")
    required = [task.y, *precomputed, *([] if task.sample_weight is None else [task.sample_weight])]
    is_complete = np.logical_and.reduce(
        [has_inputs, *(pd.DataFrame(values).notna().all(axis="columns") for values in required)]
    )
    # A baseline cannot predict a class that is only in dropped rows.
    for values in precomputed if task.has_classes else ():
        while (is_unknown := is_complete & ~values.isin(task.y[is_complete]).to_numpy()).any():
            is_complete &= ~is_unknown
    return is_complete


def drop_incomplete_rows(
    task: Task, labels: Labels, requirement: str = "a value", allows_gaps: bool = False
) -> Task:
    """Keep the rows in which the target, the weight, the precomputed baselines and the inputs have a value.

    With ``allows_gaps``, one input with a value is enough.
    """
    precomputed = {
        name: values for name, values in task.baselines.items() if not hasattr(values, "get_params")
    }
    is_complete = _mask_complete_rows(task, precomputed.values(), allows_gaps)
    kept_count, row_count = int(is_complete.sum()), len(is_complete)
    if kept_count < MIN_ROWS:
        message = (
            f"Too few rows: {kept_count} of {row_count} can be used, and at least {MIN_ROWS} are needed."
        )
        if (missing_counts := task.X.isna().sum()).any():
            message += (
                f" The input most often missing is {format_columns([missing_counts.idxmax()], labels)}."
            )
        raise ValueError(message)
    if kept_count < row_count:
        task.notes.append(f"{kept_count:,} of {row_count:,} rows are used; the others lack {requirement}.")
    X, y = task.X[is_complete], task.y[is_complete]
    X = X.astype({column: float for column, dtype in X.dtypes.items() if dtype.kind in "biuf"})
    if gap_count := int(X.isna().any(axis="columns").sum()):
        task.notes.append(
            f"Rows with a missing input, which each model fills in from its training rows: {gap_count:,}."
        )
    baselines = task.baselines | {name: values[is_complete] for name, values in precomputed.items()}
    if task.has_classes:
        y = pd.Series(convert_to_classes(y, str(y.name)), y.index, name=y.name)
    weights = None if task.sample_weight is None else task.sample_weight[is_complete].astype(float)
    return Task(task.name, X, y if task.has_classes else y.astype(float), baselines, task.notes, weights)
