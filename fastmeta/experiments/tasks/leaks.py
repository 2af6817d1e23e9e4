"""The columns that would give the target away, or that only identify rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastmeta.experiments.data.text_columns import is_text_identifier
from fastmeta.experiments.tasks.inputs import convert_to_floats
from fastmeta.experiments.tasks.task import MIN_ROWS, Labels, format_columns
from fastmeta.experiments.time_columns import find_row_numbers, find_row_times, find_time_counters
from fastmeta.io.roles import ID_NAME

# The fraction of variance that rounding leaves unexplained between a column and its copy in another unit.
_COPY_TOLERANCE = 1e-5


def drop_leaking_columns(
    frame: pd.DataFrame, targets: Sequence[str], columns: Sequence[str], labels: Labels
) -> tuple[list[str], list[str]]:
    """Drop row numbers, which leak a sorted target, identifiers, time counters and copies of ``targets``.

    Returns the remaining ``columns`` and notes. If none would remain, all are kept and the notes warn.
    """
    others = [column for column in columns if column not in targets]
    groups = {
        "only number the rows": [others[index] for index in find_row_numbers(frame[others])],
        "be identifiers": [column for column in others if _is_identifier(frame[column])],
        "only count time": _find_time_columns(frame, others),
    }
    for target in targets:
        copies = [column for column in others if _is_copy(frame[column], frame[target])]
        groups[f"be {format_columns([target], labels)} on another scale"] = copies
    dropped, reasons = set[str](), []
    for why, names in groups.items():
        if names := [name for name in names if name not in dropped]:
            dropped.update(names)
            reasons.append(f"they seem to {why}: {format_columns(names, labels)}")
    if kept := [column for column in columns if column not in dropped]:
        return kept, [f"Not used unless named as inputs, since {reason}." for reason in reasons]
    return list(columns), [f"Used for want of other inputs, though {reason}." for reason in reasons]


def _is_identifier(column: pd.Series) -> bool:
    """A repeated identifier, such as a patient's, lets a model recognise the subject of a test row."""
    return is_text_identifier(column) or (
        column.dtype.kind == "O" and bool(ID_NAME.fullmatch(str(column.name)))
    )


def _find_time_columns(frame: pd.DataFrame, columns: list[str]) -> list[str]:
    """Return those of ``columns`` that only count time, if the rows have dates."""
    if (times := find_row_times(frame)) is None or times.hasnans:
        return []
    order = np.argsort(times, kind="stable")
    return [columns[index] for index in find_time_counters(frame[columns].iloc[order], times[order])]


def _is_copy(column: pd.Series, target: pd.Series) -> bool:
    is_valid = column.notna().to_numpy() & target.notna().to_numpy()
    if is_valid.sum() < MIN_ROWS:
        return False
    column, target = column[is_valid], target[is_valid]
    if target.dtype.kind == "O":
        return np.array_equal(pd.factorize(column)[0], pd.factorize(target)[0])
    if column.dtype.kind == "O":
        return _is_binned_copy(pd.factorize(column)[0], convert_to_floats(target))
    return _is_rescaled_copy(convert_to_floats(column), convert_to_floats(target))


def _is_binned_copy(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether the levels ``codes`` are adjoining intervals of ``y``, as grades are, or name its values.

    A category with a large effect also separates ``y``, but leaves a gap between the intervals.
    """
    order = np.argsort(y, kind="stable")
    steps, is_boundary = np.diff(y[order]), np.diff(codes[order]) != 0
    if not 0 < is_boundary.sum() == codes.max() < len(y) / 4 or not steps[is_boundary].all():
        return False
    largest_inner_step = steps[~is_boundary].max()
    return bool(not largest_inner_step or np.median(steps[is_boundary]) <= largest_inner_step)


def _is_rescaled_copy(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether either of ``x`` and ``y`` is an affine function of the other, or of its logarithm."""
    with np.errstate(all="ignore"):  # a constant column or an undefined logarithm gives NaN
        pairs = ((x, y), (np.log(x), y), (x, np.log(y)))
        return any(np.corrcoef(*pair)[0, 1] ** 2 > 1 - _COPY_TOLERANCE for pair in pairs)
