"""Rows with equal inputs: merged for training, and recognized again in prediction.

Left apart, a row's copy would be in the training rows when the row is held out, which rewards memorizing.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.models.lssvm.row_dependence import MIN_DISTINCT_ROWS

# The prior that repeats are as noisy as the model's errors has the weight of this many repeats.
PRIOR_REPEAT_COUNT = 20


def hash_rows(X: Floats) -> Any:
    """Return a uint64 for each row, equal for equal rows and almost surely different otherwise."""
    keys = np.zeros(len(X), np.uint64)
    for column in X.T:
        # Adding 0 turns -0.0 into 0.0. The constants are SplitMix64's.
        keys ^= (column.astype(np.float64) + 0.0).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            keys ^= keys >> np.uint64(shift)
            keys *= np.uint64(factor)
    return keys


class RowGroups(NamedTuple):
    """``indices`` has each row's group. ``first_rows`` and ``keys`` have each group's first row and hash."""

    indices: Ints
    first_rows: Ints
    keys: Any


def group_rows(X: Floats) -> RowGroups:
    """Return the groups in the order of their first rows. Too few to be a series are sorted by value."""
    keys, first_rows, indices = np.unique(hash_rows(X), return_index=True, return_inverse=True)
    is_small = len(keys) < MIN_DISTINCT_ROWS and X.shape[1] > 0
    order = np.lexsort(X[first_rows].T) if is_small else np.argsort(first_rows)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return RowGroups(ranks[indices], first_rows[order], keys[order])


class GroupTargets(NamedTuple):
    """Each group's mean target (n_groups, n_columns), row count and training weight, whose mean is 1.

    ``within_squares`` is the sum of squares about the group means, with ``repeat_count`` degrees of freedom.
    """

    means: Floats
    counts: Floats
    weights: Floats
    within_squares: float
    repeat_count: float

    def estimate_within_variance(self, prior_variance: float) -> float:
        squares = self.within_squares + PRIOR_REPEAT_COUNT * prior_variance
        return squares / (self.repeat_count + PRIOR_REPEAT_COUNT)


def average_targets(groups: RowGroups, Y: Floats, weights: Floats | None) -> GroupTargets:
    """Replicates, whose targets differ, raise a group's weight. Copies do so only in a small design."""
    indices, weights = groups.indices, np.ones(len(Y)) if weights is None else weights
    counts, totals = np.bincount(indices).astype(np.float64), np.bincount(indices, weights)
    # Offsets from the first row keep the mean of copies exact.
    means = Y[groups.first_rows]
    means += np.column_stack([np.bincount(indices, weights * y) / totals for y in (Y - means[indices]).T])
    relative_weights = weights * (counts / totals)[indices]
    within_squares = float(sum((relative_weights * np.square(y)).sum() for y in (Y - means[indices]).T))
    if len(means) < MIN_DISTINCT_ROWS:
        counts = np.maximum(counts, totals)
    else:
        within = within_squares / max(1, len(Y) - len(means))
        shared = max(means.var(axis=0).sum() - (within / counts).mean(), 0.0)
        totals = totals / counts / ((shared + within / counts) if within > 0 else 1.0)
    repeat_count = float(counts.sum() - len(means))
    return GroupTargets(means, counts, totals / totals.mean(), within_squares, repeat_count)


@dataclass(frozen=True)
class RepeatTable:
    """For each sorted hash in ``keys``, the mean target and the fraction of it that a prediction takes."""

    keys: Any
    means: Floats
    fractions: Floats

    def match_rows(self, X: Floats) -> tuple[Ints, Ints]:
        """Return the rows of ``X`` that equal a training row, and their indices in the table."""
        keys = hash_rows(X)
        indices = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        rows = np.flatnonzero(self.keys[indices] == keys)
        return rows, indices[rows]

    def adjust_predictions(self, X: Floats, predictions: Floats) -> None:
        rows, indices = self.match_rows(X)
        predictions[rows] += self.fractions[indices, None] * (self.means[indices] - predictions[rows])

    def _has_consistent_shapes(self) -> bool:
        return self.means.ndim == 2 and self.keys.shape == self.fractions.shape == self.means.shape[:1]


def estimate_noise_ratio(targets: GroupTargets, rows: Ints, predictions: Floats) -> float:
    """Return the variance within groups over that of the error which a group's rows share.

    ``predictions`` are out of sample, for the groups ``rows``. A mean of k rows then deserves the fraction
    k / (k + ratio) of a prediction, as in a random-effects model.
    """
    squares = np.square(targets.means[rows] - predictions).sum(axis=1)
    if not squares.any():
        return 1.0
    within = targets.estimate_within_variance(squares.mean())
    shared = (squares - within / targets.counts[rows]).mean()
    return float(within / max(shared, 1e-6 * within))


def build_repeat_table(groups: RowGroups, targets: GroupTargets, noise_ratio: float) -> RepeatTable | None:
    if targets.repeat_count == 0:
        return None
    order = np.argsort(groups.keys)
    counts = targets.counts[order]
    return RepeatTable(groups.keys[order], targets.means[order], counts / (counts + noise_ratio))
