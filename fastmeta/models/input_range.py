"""The range of inputs that the training rows support: to mark rows outside it, and to clip extreme cells.

A range is an array of shape (2, n_inputs): the lower limits, then the upper limits.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.arrays import view_any_layout
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.packing import BLOCK_ROWS, to_float64_array
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.kernels.table import is_within_limits
from fastmeta.models.linear.ridge import fit_ridge
from fastmeta.models.scaling import ColumnStatistics, fit_scaler

FLOAT_MAX = float(np.finfo(np.float64).max)
SAMPLE_ROWS, PLAIN_SAMPLE_ROWS, MIN_ROWS, MIN_SKEWED_ROWS = 2048, 255, 8, 30
# In widths of a column's bulk: the gap that makes a cell extreme, and the margin that it is clipped to.
EXTREME_GAP, CLIP_MARGIN = 2.0, 0.25
MAX_EXTREME_FRACTION, MAX_REGRESSED_COLUMNS = 0.05, 16


class OutOfRangeWarning(UserWarning):
    """An input value is far outside the range of the training rows."""


class InputRanges(NamedTuple):
    """Values outside ``valid`` are marked, and values outside ``clip`` are clipped. ``clip`` is within it."""

    valid: Floats
    clip: Floats
    has_extreme_cells: bool
    medians: Floats


def create_unbounded_range(input_count: int) -> Floats:
    return np.repeat([[-FLOAT_MAX], [FLOAT_MAX]], input_count, axis=1)


def is_within_range(X: Floats, limits: Floats) -> bool:
    """Return whether every value is within its column's limits, and therefore finite."""
    limits = to_float64_array(limits)
    if len(X) <= BLOCK_ROWS:
        return is_within_limits(view_any_layout(X), limits)
    return all(
        is_within_limits(view_any_layout(X[start : start + BLOCK_ROWS]), limits)
        for start in range(0, len(X), BLOCK_ROWS)
    )


def mask_outside_range(X: Floats, limits: Floats) -> Any:
    return (limits[0] > X) | (limits[1] < X)


@np.errstate(over="ignore")
def fit_plain_ranges(X: Floats) -> InputRanges:
    """The valid range is each column's full range, extended by its own width on both sides."""
    limits = ColumnStatistics(X).limits
    valid = (limits + (limits - limits[::-1])).clip(-FLOAT_MAX, FLOAT_MAX)
    sorted_values = np.sort(X[subsample_row_indices(len(X), PLAIN_SAMPLE_ROWS)], axis=0)
    return InputRanges(valid, valid.copy(), False, sorted_values[len(sorted_values) // 2].astype(np.float64))


def fill_gaps_cyclically(X: Floats, is_missing: Any) -> Floats:
    """Return a copy of X whose missing cells repeat their column's values, which keeps its distribution."""
    filled = X.astype(np.float64)
    for column in np.flatnonzero(is_missing.any(axis=0)):
        rows = is_missing[:, column]
        filled[rows, column] = np.resize(X[~rows, column], rows.sum())  # zeros if there are no values
    return filled


@np.errstate(over="ignore", invalid="ignore")
def fit_input_ranges(X: Floats, Y: Floats) -> InputRanges:
    """The valid range is the range of each column's bulk, extended by its own width on both sides."""
    is_sampled = len(X) > SAMPLE_ROWS
    rows = subsample_row_indices(len(X), SAMPLE_ROWS) if is_sampled else slice(None)
    sample = to_float64_array(X[rows])
    sorted_values = np.sort(sample, axis=0)
    if is_sampled:
        sorted_values[[0, -1]] = ColumnStatistics(X).limits
    bulk = sorted_values[[0, -1]]
    is_trimmed = np.zeros(bulk.shape, bool)
    for side, sign, values in (
        ((0, -1.0, -sorted_values[::-1]), (1, 1.0, sorted_values)) if len(X) >= MIN_ROWS else ()
    ):
        for column in np.flatnonzero(_find_upper_gaps(values).any(axis=0)):
            raise_if_cancelled()
            if (edge := _find_bulk_maximum(sign * X[:, column].astype(np.float64), Y)) is not None:
                bulk[side, column], is_trimmed[side, column] = sign * edge, True

    width = bulk[1] - bulk[0]
    margins = np.multiply.outer((-1.0, 1.0), width + 1e-12 * np.abs(bulk[0]))
    valid, median = bulk + margins, sorted_values[len(sorted_values) // 2].copy()
    if len(X) >= MIN_SKEWED_ROWS:
        # A right-skewed non-negative column's range would otherwise include a sentinel such as -999.
        is_skewed_nonnegative = (bulk[0] >= 0) & (median - bulk[0] < width / 5)
        valid[0] = np.where(
            is_skewed_nonnegative, np.maximum(valid[0], -np.maximum(median / 2, width / 100)), valid[0]
        )
    valid = valid.clip(-FLOAT_MAX, FLOAT_MAX)
    clip = valid.copy()
    if has_extreme_cells := bool(is_trimmed.any()):
        clip = np.where(is_trimmed, bulk + CLIP_MARGIN * margins, valid).clip(*valid)
    if len(X) >= MIN_ROWS and np.count_nonzero(width) > 1:
        for column in _find_counters(sample, sorted_values, len(X)):
            if not _has_persistent_trend(sample.clip(*clip), Y[rows], column):
                clip[:, column] = bulk[:, column]
    return InputRanges(valid, clip, has_extreme_cells, median)


def replace_extreme_cells(X: Floats, Y: Floats, ranges: InputRanges) -> Floats:
    """Return a copy of ``X`` in which rare extreme cells are imputed from the rest of their rows.

    Clipped, such a cell would make its row an outlier of high leverage. A frequent one, such as a code for
    missing values, is only clipped, so that the model can learn what it stands for.
    """
    is_extreme, X = mask_outside_range(X, ranges.valid), X.clip(*ranges.clip)
    counts = is_extreme.sum(axis=0)
    columns = np.flatnonzero((counts > 0) & (counts <= _get_max_rare_count(len(X))))
    for column in columns:
        X[is_extreme[:, column], column] = np.median(X[:, column])
    if len(columns) > MAX_REGRESSED_COLUMNS:
        return X
    for column in columns:
        known, unknown = np.flatnonzero(~is_extreme[:, column]), is_extreme[:, column]
        known = known[subsample_row_indices(len(known), SAMPLE_ROWS)]
        table = np.c_[X[known], Y[known]]
        scaler = fit_scaler(table, "standard")
        table, rows = scaler.transform(table), scaler.transform(np.c_[X[unknown], Y[unknown]])
        coefficients = fit_ridge(np.delete(table, column, axis=1), table[:, column])
        rows[:, column] = np.einsum("ij,j", np.delete(rows, column, axis=1), coefficients)
        X[unknown, column] = scaler.inverse_transform(rows)[:, column].clip(*ranges.clip[:, column])
    return X


def _get_max_rare_count(row_count: int) -> float:
    return max(2.0, MAX_EXTREME_FRACTION * row_count)


def _find_upper_gaps(sorted_values: Floats) -> Any:
    """Mark each of the top fifth of values whose gap to the next is far wider than the range below it."""
    tail_count = len(sorted_values) // 5
    below = sorted_values[-tail_count - 1 : -1]
    widths = below - sorted_values[tail_count]
    widths = np.where(widths > 0, widths, below - sorted_values[0])
    # Wide gaps occur by chance in small samples.
    return (sorted_values[-tail_count:] - below > (EXTREME_GAP + 40 / len(sorted_values)) * widths) & (
        widths > 0
    )


def _find_bulk_maximum(values: Floats, Y: Floats) -> float | None:
    """Return the largest value below a column's extreme cells, or None if it has none."""
    sorted_values = np.sort(values)
    gaps = _find_upper_gaps(sorted_values)
    for count in len(gaps) - np.flatnonzero(gaps):
        bulk = sorted_values[:-count]
        is_rare = count <= _get_max_rare_count(len(values))
        is_sentinel = sorted_values[-count] == sorted_values[-1]
        # In a column that is mostly one value, a few other values do not establish a width.
        if not (is_rare or is_sentinel) or 4 * count > np.count_nonzero(bulk != bulk[len(bulk) // 2]):
            continue
        # A cell whose target is extreme too is a real observation of a heavy tail.
        targets, extreme_target = Y[values <= bulk[-1]], Y[values.argmax()]
        low, high = targets.min(axis=0), targets.max(axis=0)
        return None if (np.abs(extreme_target - (low + high) / 2) > high - low).any() else float(bulk[-1])
    return None


def _find_counters(sample: Floats, sorted_values: Floats, row_count: int) -> Any:
    """Return the columns that are monotonic in the row order, or hold shuffled row numbers."""
    is_counter = (sample == sorted_values).all(axis=0) | (sample == sorted_values[::-1]).all(axis=0)
    if len(sorted_values) < row_count:
        # The ends of ``sorted_values`` are the whole column's, not the sample's.
        steps = np.diff(sample, axis=0)
        is_counter = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    width = sorted_values[-1] - sorted_values[0]
    for column in np.flatnonzero((width >= row_count - 1) & (width < 2 * row_count)):
        steps = np.diff(sorted_values[:, column])
        is_counter[column] |= steps.min() >= 1 and not (steps % 1).any()
    return np.flatnonzero(is_counter & (width > 0))


def _has_persistent_trend(X: Floats, Y: Floats, column: int) -> bool:
    """Return whether extrapolating ``column`` linearly halves the error on the last third of its range."""
    order, split = np.argsort(X[:, column], kind="stable"), 2 * len(X) // 3
    inputs, targets = X[order], fit_scaler(Y, "standard").transform(Y[order])
    inputs = fit_scaler(inputs[:split], "standard").transform(inputs)
    clipped = inputs[split:].copy()
    clipped[:, column] = inputs[split - 1, column]
    for target in targets.T:
        mean = target[:split].mean()
        coefficients = fit_ridge(inputs[:split], target[:split] - mean)
        extrapolated_error, clipped_error = (
            np.square(np.einsum("ij,j", rows, coefficients) + mean - target[split:]).sum()
            for rows in (inputs[split:], clipped)
        )
        if extrapolated_error < clipped_error / 2:
            return True
    return False
