"""The training rows of a regularised network or an ELM: copies merged, and weights normalised."""

from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.training_rows import hash_rows, select_distinct_rows

MIN_RELATIVE_WEIGHT = 1e-12


class WeightedRows(NamedTuple):
    """Unscaled inputs and targets. ``weights`` is None, or positive with a mean of 1."""

    X: Floats
    Y: Floats
    weights: Floats | None = None

    def select_rows(self, indices: Ints) -> WeightedRows:
        return create_weighted_rows(
            self.X[indices], self.Y[indices], None if self.weights is None else self.weights[indices]
        )

    def subsample_rows(self, max_count: int) -> WeightedRows:
        if len(self.X) <= max_count:
            return self
        return self.select_rows(subsample_row_indices(len(self.X), max_count))


def create_weighted_rows(X: Floats, Y: Floats, weights: Floats | None) -> WeightedRows:
    """Only the weights' ratios count: their unit must not change the evidence, and hence the penalty."""
    if weights is None or weights.min() == weights.max():
        return WeightedRows(X, Y)
    weights = np.maximum(weights / weights.max(), MIN_RELATIVE_WEIGHT)
    return WeightedRows(X, Y, weights / weights.mean())


def merge_repeated_rows(X: Floats, Y: Floats, weights: Floats | None, keeps_order: bool) -> WeightedRows:
    """Replace the copies of a row with one row of their total weight, where ``select_distinct_rows`` allows.

    Copies would look like noiseless repeats to the evidence, and leak into held-out rows. Unless
    ``keeps_order``, weighted rows are sorted by their values, so a weight of k gives the fit of k copies.
    """
    has_copies = select_distinct_rows(X, Y) is not None
    if not has_copies and (weights is None or keeps_order):
        return create_weighted_rows(X, Y, weights)
    keys = hash_rows(X) + np.pi * hash_rows(Y)
    if not has_copies:
        return create_weighted_rows(X, Y, weights).select_rows(np.argsort(keys, kind="stable"))
    _, first_indices, group_indices = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(group_indices, None if weights is None else weights / weights.max()).astype(
        np.float64
    )
    order = np.argsort(first_indices) if keeps_order else slice(None)
    return create_weighted_rows(X[first_indices[order]], Y[first_indices[order]], totals[order])
