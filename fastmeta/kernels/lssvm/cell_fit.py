"""An LSSVM on the overlapping cells of a partition, each solved by ``local.CellSystem``."""

import itertools
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.memory import require_memory
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.lssvm.fit import (
    CALIBRATION_ROWS,
    LeaveOneOut,
    Solution,
    concatenate_rows,
    estimate_matrix_bytes,
    pack_moments,
)
from fastmeta.kernels.lssvm.local import CellSystem, LocalKernel
from fastmeta.kernels.lssvm.partition import Cell, Partition
from fastmeta.kernels.subsampling import subsample_row_indices

# The rows outside a cell count as independent blocks of at most this size.
BLOCK_ROWS = 512
# The cores' moments are kept between the two passes up to this size. The others are computed again.
MAX_CACHED_BYTES = 2**27


class CellTable(NamedTuple):
    """All the scaled rows. Y may have no columns, if only variances are needed."""

    kernel: LocalKernel
    X: Floats
    Y: Floats
    weights: Floats

    def compute_core_moments(self, cell: Cell) -> Floats:
        blocks = np.array_split(cell.get_core_rows(), -(-cell.core_count // BLOCK_ROWS))
        return np.sum([self._factorize_rows(rows).moments for rows in blocks], axis=0)

    def factorize_cell(
        self, cell: Cell, total_moments: Floats, core_moments: Floats | None = None
    ) -> CellSystem:
        """The cell's system, given the sum of all the cells' ``compute_core_moments``."""
        if core_moments is None:
            core_moments = self.compute_core_moments(cell)
        system = self._factorize_rows(cell.rows)
        # The overlapping rows are in other cores' moments too, so those are discounted by their share.
        discount = (len(self.X) - len(cell.rows)) / max(1, len(self.X) - cell.core_count)
        system.outside_moments = discount * (total_moments - core_moments)
        return system

    def _factorize_rows(self, rows: Ints) -> CellSystem:
        return CellSystem(self.kernel, self.X[rows], self.Y[rows], self.weights[rows])


def fit_cells(table: CellTable, partition: Partition, leave_one_out: bool, pool: ThreadPool) -> Solution:
    """Solve every cell. The result's own ``alpha`` and ``bias`` are zero. Raises LinAlgError if singular."""
    (kernel, X, Y, weights), cells = table, partition.cells
    rank, thread_count = len(kernel.landmarks), min(pool.thread_count, len(cells))
    require_memory(
        1.5 * thread_count * estimate_matrix_bytes(rank + len(cells[0].rows)),
        f"An LSSVM on {len(X):,} rows and {thread_count} threads",
        "Lower n_jobs.",
    )
    total_moments = np.zeros((rank + 1 + Y.shape[1],) * 2)
    cached_moments: dict[int, Floats] = {}
    # Batches bound the memory, and adding in cell order makes the bits independent of the thread count.
    for batch in itertools.batched(range(len(cells)), 4 * thread_count, strict=False):
        batch_moments = pool.map(table.compute_core_moments, [cells[index] for index in batch])
        for index, moments in zip(batch, batch_moments, strict=True):
            total_moments += moments
            if index * moments.nbytes < MAX_CACHED_BYTES:
                cached_moments[index] = moments
    held_out_count = None if leave_one_out else -(-CALIBRATION_ROWS // len(cells))

    def solve_cell(index: int) -> tuple[Floats, Floats, LeaveOneOut]:
        cell = cells[index]
        system = table.factorize_cell(cell, total_moments, cached_moments.pop(index, None))
        alpha, bias = system.solve_coefficients()
        # Rotated, so that a small sample does not take the same position in every core.
        positions = (subsample_row_indices(cell.core_count, held_out_count) + 101 * index) % cell.core_count
        indices = len(cell.rows) - cell.core_count + np.sort(positions)
        rows, precisions = cell.rows[indices], system.compute_precisions(indices)
        variances = np.maximum(1.0 / precisions - 1.0 / (kernel.gamma * weights[rows]), 0.0)
        return alpha, bias, LeaveOneOut(rows, alpha[rank + indices] / precisions[:, None], variances)

    alphas, biases, parts = zip(*pool.map(solve_cell, range(len(cells))), strict=True)
    return Solution(
        kernel.landmarks,
        np.zeros((rank, Y.shape[1])),
        np.zeros(Y.shape[1]),
        concatenate_rows(list(parts)),
        pack_moments(total_moments, rank),
        {
            "inputs": X,
            "hyperplanes": partition.hyperplanes,
            "rows": np.array([cell.rows for cell in cells]),
            "core_counts": np.array([cell.core_count for cell in cells]),
            "alpha": np.array(alphas),
            "bias": np.array(biases),
        },
    )
