"""A balanced binary partition of rows by hyperplanes, with overlapping neighborhoods (a spill tree).

The tree is implicit. A node is a range of leaves, and the hyperplane between leaves i - 1 and i has index
i - 1.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.subsampling import subsample_row_indices

DIRECTION_SAMPLE_ROWS, POWER_ITERATIONS = 256, 6


class Cell(NamedTuple):
    """``rows`` holds the nearest rows outside the cell, followed by the ``core_count`` rows inside it."""

    rows: Ints
    core_count: int

    def get_core_rows(self) -> Ints:
        return self.rows[-self.core_count :]


class Partition(NamedTuple):
    """``hyperplanes`` has one row for each split: its unit normal, then its offset."""

    hyperplanes: Floats
    cells: list[Cell]


@kernel
def compute_signed_distances(X: Floats, rows: Ints, hyperplane: Floats) -> Floats:
    distances = np.empty(len(rows))
    for i in range(len(rows)):
        total = 0.0
        for j in range(X.shape[1]):
            total += X[rows[i], j] * hyperplane[j]
        distances[i] = total - hyperplane[X.shape[1]]
    return distances


def _estimate_principal_direction(X: Floats, rows: Ints) -> Floats:
    """An oblique direction, because discrete inputs would tie on an axis. einsum avoids BLAS."""
    sample = X[rows[subsample_row_indices(len(rows), DIRECTION_SAMPLE_ROWS)]]
    centered, direction = sample - sample.mean(axis=0), np.cos(1.0 + np.arange(sample.shape[1]))
    direction /= np.sqrt(np.sum(direction**2))
    for _ in range(POWER_ITERATIONS):
        product = np.einsum("ij,i->j", centered, np.einsum("ij,j->i", centered, direction))
        if not 0 < (norm := np.sqrt(np.sum(product**2))) < np.inf:
            break
        direction = product / norm
    return direction


def _split_rows(X: Floats, rows: Ints, start: int, stop: int) -> tuple[Floats, Ints, Ints]:
    """(hyperplane, left rows, right rows) of the node with the leaves from ``start`` to ``stop``."""
    raise_if_cancelled()
    hyperplane = np.append(_estimate_principal_direction(X, rows), 0.0)
    projections = compute_signed_distances(X, rows, hyperplane)
    left_count = len(rows) * ((stop - start) // 2) // (stop - start)
    order = np.argsort(projections, kind="stable")
    hyperplane[-1] = projections[order[left_count - 1 : left_count + 1]].mean()
    return hyperplane, rows[order[:left_count]], rows[order[left_count:]]


def find_leaf_rows(X: Floats, leaf_count: int, index: int) -> Ints:
    """The core of one cell of a partition into ``leaf_count`` cells, without building the others."""
    rows: Ints = np.arange(len(X))
    start, stop = 0, leaf_count
    while stop - start > 1:
        middle, (_, left, right) = (start + stop) // 2, _split_rows(X, rows, start, stop)
        start, stop, rows = (start, middle, left) if index < middle else (middle, stop, right)
    return rows


def build_partition(X: Floats, cell_rows: int, max_core_rows: int) -> Partition:
    """Cells of ``cell_rows`` rows, which X must have, with cores of nearly equal size."""
    leaf_count = -(-len(X) // max_core_rows)
    partition = Partition(np.zeros((leaf_count - 1, X.shape[1] + 1)), [])

    def split_node(start: int, stop: int, core: Ints, halo: Ints, squared_distances: Floats) -> None:
        nearest = np.argsort(squared_distances, kind="stable")[: max(2 * cell_rows, len(core))]
        halo, squared_distances = halo[nearest], squared_distances[nearest]
        if stop - start == 1:
            partition.cells.append(Cell(np.r_[halo[: cell_rows - len(core)], core], len(core)))
            return
        middle, (hyperplane, left, right) = (start + stop) // 2, _split_rows(X, core, start, stop)
        partition.hyperplanes[middle - 1] = hyperplane
        for leaves, child, sibling, sign in (
            ((start, middle), left, right, 1),
            ((middle, stop), right, left, -1),
        ):
            candidates = np.r_[sibling, halo]
            excess = np.maximum(sign * compute_signed_distances(X, candidates, hyperplane), 0.0) ** 2
            excess[len(sibling) :] += squared_distances
            split_node(*leaves, child, candidates, excess)

    split_node(0, leaf_count, np.arange(len(X)), np.empty(0, np.int64), np.empty(0))
    return partition


def route_rows(X: Floats, hyperplanes: Floats) -> list[tuple[int, Ints]]:
    """(cell index, indices of X's rows in it) for each occupied cell."""
    routes: list[tuple[int, Ints]] = []
    pending = [(0, len(hyperplanes) + 1, np.arange(len(X)))]
    while pending:
        start, stop, rows = pending.pop()
        if stop - start == 1:
            routes.append((start, rows))
            continue
        middle = (start + stop) // 2
        is_right = compute_signed_distances(X, rows, hyperplanes[middle - 1]) > 0
        children = (start, middle, rows[~is_right]), (middle, stop, rows[is_right])
        pending += [child for child in children if len(child[2])]
    return routes
