"""Deterministic subsamples of a table's rows."""

import numpy as np

from fastmeta._utils.array_types import Ints

_INVERSE_GOLDEN_RATIO = 0.6180339887498949


def subsample_row_indices(row_count: int, max_count: int | None) -> Ints:
    """At most ``max_count`` ascending indices below ``row_count``, one from each of as many equal strata.

    The offset in each stratum follows a low-discrepancy sequence, so no period in the data is aliased.
    """
    if max_count is None or row_count <= max_count:
        return np.arange(row_count)
    edges = np.arange(max_count + 1) * row_count // max_count
    fractions = np.arange(max_count) * _INVERSE_GOLDEN_RATIO % 1.0
    return edges[:-1] + (fractions * np.diff(edges)).astype(np.int64)
