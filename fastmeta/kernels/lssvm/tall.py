"""LSSVM past the exact limit, in time and memory linear in rows, for any kernel function.

A few Nyström landmarks are used if they lose no accuracy. Otherwise leave-one-out errors in a few regions
choose between many landmarks, which suit a smooth function of many inputs, and exact solves on the cells of
a partition, which suit local detail. Both shrink gradually as the rows grow, so the error has no jump.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.memory import require_memory
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.lssvm.cell_fit import CellTable, fit_cells
from fastmeta.kernels.lssvm.fit import (
    LANDMARK_TOLERANCE,
    NO_PAIRWISE,
    Solution,
    TrainingRows,
    estimate_matrix_bytes,
    fit_exact_system,
    fit_exactly,
    fit_landmarks,
    select_held_out_rows,
    select_landmarks,
)
from fastmeta.kernels.lssvm.kernel_functions import Similarity, lssvm_predict
from fastmeta.kernels.lssvm.landmarks import factorize_landmarks
from fastmeta.kernels.lssvm.local import LocalKernel
from fastmeta.kernels.lssvm.partition import Cell, build_partition
from fastmeta.kernels.subsampling import subsample_row_indices

# Up to ALWAYS_EXACT_ROWS nothing else is tried. Up to MAX_EXACT_ROWS the exact system is faster than cells.
ALWAYS_EXACT_ROWS, MAX_EXACT_ROWS = 4000, 6000
LANDMARK_COUNT, TAIL_SAMPLE_ROWS = 512, 2**14
# (minimum, value at MAX_EXACT_ROWS). In between, the time for each row falls as 1 / row_count.
CELL_ROWS, MANY_LANDMARKS = (1024, 2400), (1280, 2048)
# With fewer rows, the landmarks' residuals are too overfitted to reveal local structure.
MIN_RESIDUAL_PROBE_ROWS = 10_000
MAX_PROBE_COUNT, MAX_RESIDUAL_CORRELATION = 12, 0.04
# Many landmarks are not tried if nearby rows leave less than this share of the variance that others leave.
MAX_LOCAL_VARIANCE_RATIO = 0.3
# A probe lacks the global term of a real cell, so its squared error may be this much higher.
MAX_PROBE_ERROR_RATIO = 1.03


class _Probe(NamedTuple):
    """Exact fits on some cells alone, summarized over the ``rows`` of their cores."""

    rows: Ints
    errors: Floats  # the weighted sum of squared leave-one-out residuals, for each output
    variance: float  # the median variance of those predictions
    has_local_structure: bool  # whether nearby rows predict the landmarks' residuals

    def compute_error_ratio(self, solution: Solution, weights: Floats) -> float:
        """The geometric mean over the outputs of ``errors`` over those of ``solution`` on the same rows."""
        assert solution.leave_one_out is not None
        errors = _sum_squares(solution.leave_one_out.select_rows(self.rows).residuals, weights[self.rows])
        return math.exp(np.mean(np.log(self.errors + 1e-300) - np.log(errors + 1e-300)))


def fit_tall_table(
    training: TrainingRows, similarity: Similarity, gamma: float, leave_one_out: bool, pool: ThreadPool
) -> Solution:
    """For more than ALWAYS_EXACT_ROWS rows. Raises LinAlgError if a system is singular."""
    row_count, weighted_gamma = len(training.X), gamma * float(training.weights.mean())
    landmarks, factor = _select_covering_landmarks(training, similarity, weighted_gamma)
    held_out = select_held_out_rows(row_count, leave_one_out)
    if len(landmarks) < LANDMARK_COUNT:
        return fit_landmarks(training, landmarks, factor, similarity, gamma, held_out, pool)
    if row_count <= MAX_EXACT_ROWS:
        require_memory(
            estimate_matrix_bytes(row_count), f"An LSSVM on {row_count:,} rows", "Set landmarks=512."
        )
        return fit_exactly(training, similarity, gamma, leave_one_out, pool)

    kernel = LocalKernel(landmarks[: LANDMARK_COUNT // 2], similarity, gamma)
    table, cell_rows = CellTable(kernel, *training.scale_rows()), _shrink_size(CELL_ROWS, row_count)
    partition = build_partition(table.X, cell_rows, cell_rows // 2)
    probe_count = max(2, int(MAX_PROBE_COUNT * (CELL_ROWS[0] / cell_rows) ** 2))
    cells = [partition.cells[index] for index in subsample_row_indices(len(partition.cells), probe_count)]
    compared_rows = np.union1d(held_out, np.concatenate([cell.get_core_rows() for cell in cells]))
    solution = fit_landmarks(training, landmarks, factor, similarity, gamma, compared_rows, pool)
    probe = _probe_cells(table, cells, solution, pool)
    if probe.has_local_structure or row_count <= MIN_RESIDUAL_PROBE_ROWS:
        scattered = Cell(subsample_row_indices(row_count, cell_rows), cell_rows)
        if (
            probe.compute_error_ratio(solution, table.weights) > 1
            or probe.variance
            > MAX_LOCAL_VARIANCE_RATIO * _probe_cells(table, [scattered], solution, pool).variance
        ):
            count = _shrink_size(MANY_LANDMARKS, row_count)
            points = np.concatenate([landmarks, training.sample_inputs(count - len(landmarks))])
            factor, rank, _ = factorize_landmarks(
                points, count, similarity, NO_PAIRWISE, LANDMARK_TOLERANCE / weighted_gamma
            )
            if rank:
                solution = fit_landmarks(
                    training, points[:rank], factor, similarity, gamma, compared_rows, pool
                )
        if probe.compute_error_ratio(solution, table.weights) < MAX_PROBE_ERROR_RATIO:
            return fit_cells(table, partition, leave_one_out, pool)
    assert solution.leave_one_out is not None
    return solution._replace(leave_one_out=solution.leave_one_out.select_rows(held_out))


def _shrink_size(limits: tuple[int, int], row_count: int) -> int:
    return max(limits[0], int(limits[1] * math.sqrt(MAX_EXACT_ROWS / row_count)))


def _select_covering_landmarks(
    training: TrainingRows, similarity: Similarity, gamma: float
) -> tuple[Floats, Floats]:
    """As ``select_landmarks``. Fewer than LANDMARK_COUNT mean that they also cover the table's tails."""
    candidates = training.sample_inputs(2 * LANDMARK_COUNT)
    landmarks, factor = select_landmarks(candidates, similarity, gamma, LANDMARK_COUNT)
    if len(landmarks) == LANDMARK_COUNT:
        return landmarks, factor
    sample = training.sample_inputs(TAIL_SAMPLE_ROWS)
    norms = np.sum((sample - candidates.mean(axis=0)) ** 2, axis=1)
    tails = sample[np.argsort(norms, kind="stable")[-LANDMARK_COUNT // 2 :]]
    return select_landmarks(np.concatenate([candidates, tails]), similarity, gamma, LANDMARK_COUNT)


def _probe_cells(table: CellTable, cells: list[Cell], solution: Solution, pool: ThreadPool) -> _Probe:
    _, similarity, gamma, _ = table.kernel

    def probe_cell(cell: Cell) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        X, Y, weights = table.X[cell.rows], table.Y[cell.rows], table.weights[cell.rows]
        errors = Y - lssvm_predict(solution.support, solution.alpha, solution.bias, similarity, X)
        local = fit_exact_system(X, np.hstack([Y, errors]), similarity, gamma, weights=weights)
        (residuals, unexplained), core = np.hsplit(local.residuals, 2), slice(-cell.core_count, None)
        variances = 1 / local.precisions - 1 / (gamma * weights)
        return cell.get_core_rows(), residuals[core], variances[core], errors, errors - unexplained

    rows, residuals, variances, actual, predicted = map(
        np.concatenate, zip(*pool.map(probe_cell, cells), strict=True)
    )
    norms = np.sqrt(np.sum(actual**2, axis=0) * np.sum(predicted**2, axis=0))
    has_structure = not np.all(np.sum(actual * predicted, axis=0) <= MAX_RESIDUAL_CORRELATION * norms)
    return _Probe(
        rows, _sum_squares(residuals, table.weights[rows]), float(np.median(variances)), has_structure
    )


def _sum_squares(residuals: Floats, weights: Floats) -> Floats:
    return np.einsum("i,io,io->o", weights, residuals, residuals)
