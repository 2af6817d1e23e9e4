"""Rows that differ only by rounding or jitter, which predict each other as exact copies would."""

import numpy as np
lazy from scipy.spatial import KDTree

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.row_dependence import MAX_TARGET_DIFFERENCE, MIN_DISTINCT_ROWS, group_similar_rows
from fastmeta.models.scaling import fit_scaler

# The search is quadratic, so it runs within compact cells, and first on a few neighborhoods only.
CELL_ROWS, PROBE_COUNT = 512, 3
# Fewer near duplicates occur in real designs, and barely bias the scores.
MIN_DUPLICATE_FRACTION = 0.15


def find_near_duplicates(X: Floats, Y: Floats) -> Ints | None:
    """Return the row that stands for each of these distinct rows, or None if few have a near duplicate."""
    if len(X) < 2 * MIN_DISTINCT_ROWS:
        return None
    X, Y = (fit_scaler(values, "standard").transform(values) for values in (X, Y))

    def find_representatives(rows: Ints) -> Ints:
        raise_if_cancelled()
        similar = rows[group_similar_rows(X[rows])]
        return np.where(np.abs(Y[similar] - Y[rows]).max(axis=1) <= MAX_TARGET_DIFFERENCE, similar, rows)

    probes = [np.arange(len(X))]
    if len(X) > CELL_ROWS:
        squares = np.einsum("ij,ij->i", X, X)
        centers = X[subsample_row_indices(len(X), PROBE_COUNT)]
        distances = (squares - 2 * np.einsum("ij,j", X, center) for center in centers)
        probes = [np.sort(np.argpartition(values, CELL_ROWS)[:CELL_ROWS]) for values in distances]
    if np.mean([find_representatives(rows) != rows for rows in probes]) < MIN_DUPLICATE_FRACTION:
        return None
    representatives, nodes = np.arange(len(X)), [KDTree(X, leafsize=CELL_ROWS).tree]
    while nodes:
        if isinstance(node := nodes.pop(), KDTree.leafnode):
            rows = np.sort(node.idx)
            representatives[rows] = find_representatives(rows)
        else:
            nodes += node.less, node.greater
    return representatives
