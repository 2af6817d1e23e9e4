"""Rows that bias the evidence: duplicates, which look like noiseless repeats, and isolated targets."""

from collections.abc import Callable

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.packing import BLOCK_ROWS, to_float64_array
from fastmeta.models.scaling import fit_scaler

MIN_DISTINCT_ROWS, MAX_DESIGN_ROWS = 8, 20
# On fewer than MIN_UNCHECKED_ROWS rows, a smooth convex function often has an isolated value.
MIN_CLIPPED_ROWS, MIN_UNCHECKED_ROWS = 8, 20
# As a fraction of the other targets' range: how near to their end a prediction must be to support a value.
SUPPORT_MARGIN = 0.25
MIN_DUPLICATE_FRACTION, MAX_CONFLICT_FRACTION = 0.02, 0.02


def hash_rows(values: Floats) -> Floats:
    """Return a projection that is equal for equal rows, and almost surely different otherwise."""
    scaler, weights = fit_scaler(values, "range"), np.sin(np.arange(1.0, values.shape[1] + 1) ** 2)
    blocks = (
        to_float64_array(values[start : start + BLOCK_ROWS]) for start in range(0, len(values), BLOCK_ROWS)
    )
    return np.concatenate([np.einsum("ij,j", scaler.transform(block), weights) for block in blocks])


def select_distinct_rows(X: Floats, Y: Floats) -> Ints | None:
    """Return the index of each row's first occurrence, or None if all the rows should count.

    They all count if equal inputs have different targets, since the frequencies then carry information, and
    in a small factorial design, where repetition is the only evidence that the targets are exact.
    """
    sorted_values = np.sort(keys := hash_rows(X))
    if np.count_nonzero(sorted_values[1:] == sorted_values[:-1]) < MIN_DUPLICATE_FRACTION * len(X):
        return None
    _, first_indices, group_indices, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    is_conflicting = (Y[first_indices[group_indices]] != Y).any(axis=1)
    if len(np.unique(group_indices[is_conflicting])) > MAX_CONFLICT_FRACTION * np.count_nonzero(counts > 1):
        return None
    if len(first_indices) < MAX_DESIGN_ROWS:
        has_continuous_input = (np.diff(np.sort(X[first_indices], axis=0), axis=0) > 0).all(axis=0).any()
        if len(first_indices) < MIN_DISTINCT_ROWS or not has_continuous_input:
            return None
    return np.union1d(first_indices, np.flatnonzero(is_conflicting))


def clip_isolated_targets(
    X: Floats, Y: Floats, predict_target: Callable[[Ints, int, int], float] | None = None
) -> Floats:
    """Return a copy of ``Y`` with up to two isolated values at each end clipped, or ``Y`` if it has none.

    Even under a robust loss, a network gains by fitting such a value with a spike. A value is isolated if
    its gap to the others exceeds their range. If the rows are few, or an input of its row is uniquely
    extreme, it is clipped only if ``predict_target(other_rows, row, output)`` is given and is not extreme.
    """
    if len(Y) < MIN_CLIPPED_ROWS:
        return Y
    sorted_values, clipped = np.sort(Y, axis=0), Y
    for sign, values in ((1.0, sorted_values), (-1.0, -sorted_values[::-1])):
        # Halves cannot overflow.
        gaps, widths = values[-2:] / 2 - values[-3:-1] / 2, values[-3:-1] / 2 - values[0] / 2
        for index, output in np.argwhere((gaps > widths) & (widths > 0)):
            limit = values[index - 3, output]
            is_isolated = sign * clipped[:, output] > limit
            for row in np.flatnonzero(is_isolated).tolist():
                counts = np.minimum((X[row] <= X).sum(axis=0), (X[row] >= X).sum(axis=0))
                if len(Y) < MIN_UNCHECKED_ROWS or counts.min() <= 2 - index:
                    if predict_target is None:
                        continue
                    prediction = sign * predict_target(np.flatnonzero(~is_isolated), row, output)
                    if limit / 2 - prediction / 2 < SUPPORT_MARGIN * widths[index, output]:
                        continue
                clipped = clipped.copy()
                clipped[row, output] = sign * limit
    return clipped
