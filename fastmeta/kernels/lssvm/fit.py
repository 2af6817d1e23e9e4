"""Complete LSSVM fits, exact or on landmarks, split into tasks short enough for Ctrl-C and threads."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.simd import PANEL_WIDTH
from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.linalg.blocked_cholesky import (
    BAND_PANEL_COUNT,
    compute_inverse_diagonal_blocked,
    factorize_cholesky_blocked,
)
from fastmeta.kernels.linalg.cholesky import allocate_panel_matrix
from fastmeta.kernels.lssvm.exact import ExactSolution, add_noise, build_solution, solve_exact_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity, compute_kernel_diagonal, compute_kernel_panel
from fastmeta.kernels.lssvm.landmarks import (
    BLOCK_ROWS,
    compute_features,
    compute_landmark_weights,
    compute_moments,
    compute_ridge_residuals,
    factorize_landmarks,
    select_pivots,
    solve_ridge,
)
from fastmeta.kernels.subsampling import subsample_row_indices

NO_PAIRWISE = np.empty((0, 0, PANEL_WIDTH))
# A larger system exceeds the CPU cache, and takes long enough to need threads and checks for Ctrl-C.
MAX_UNBLOCKED_ROWS = 1500
# The residual variance at which landmark selection stops, relative to 1 / gamma.
LANDMARK_TOLERANCE = 1e-4
MIN_CHUNK_ROWS, CHUNK_VALUES = 1024, 2**19
# Without ``leave_one_out``, an approximate fit leaves out about this many rows, to calibrate its intervals.
CALIBRATION_ROWS = 2048

# Plain arrays, for model files: the scaled "inputs", the "hyperplanes", and each cell's "rows",
# "core_counts", "alpha" and "bias".
type Cells = dict[str, Any]


class TrainingRows(NamedTuple):
    """Unscaled X and Y, which are scaled a chunk at a time, and a positive weight for each row."""

    X: Floats
    Y: Floats
    weights: Floats
    x_scaler: AffineScaler
    y_scaler: AffineScaler

    def scale_rows(self, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """(X, Y, weights) of ``rows``."""
        return (
            self.x_scaler.transform(self.X[rows]),
            self.y_scaler.transform(self.Y[rows]),
            self.weights[rows],
        )

    def sample_inputs(self, max_count: int) -> Floats:
        return self.x_scaler.transform(self.X[subsample_row_indices(len(self.X), max_count)])


class LeaveOneOut(NamedTuple):
    """The residuals of ``rows``, each when it is left out, and the variances of those predictions.

    ``variances`` (len(rows),) are in the kernel's units, and exclude the noise.
    """

    rows: Ints
    residuals: Floats
    variances: Floats

    def select_rows(self, rows: Ints) -> LeaveOneOut:
        """A subset of ``self.rows``, which are ascending."""
        positions = np.searchsorted(self.rows, rows)
        return LeaveOneOut(rows, self.residuals[positions], self.variances[positions])


class Solution(NamedTuple):
    """A fitted LSSVM on scaled values, as ``lssvm_predict`` takes it.

    An approximate one has the ``moments`` of ``local.CellSystem``, as ``pack_moments`` gives them.
    ``cells``, unless None, replace ``alpha`` and ``bias`` in predictions.
    """

    support: Floats
    alpha: Floats
    bias: Floats
    leave_one_out: LeaveOneOut | None
    moments: Floats | None = None
    cells: Cells | None = None


def pack_moments(moments: Floats, rank: int) -> Floats:
    """The lower triangle for the landmarks and the bias, row by row, which halves a model file."""
    return moments[: rank + 1, : rank + 1][np.tri(rank + 1, dtype=bool)]


def unpack_moments(packed: Floats, rank: int) -> Floats:
    moments = np.zeros((rank + 1, rank + 1))
    moments[np.tri(rank + 1, dtype=bool)] = packed
    return moments


def select_held_out_rows(row_count: int, leave_one_out: bool) -> Ints:
    return subsample_row_indices(row_count, None if leave_one_out else CALIBRATION_ROWS)


def estimate_matrix_bytes(row_count: int) -> float:
    return 8.0 * row_count * row_count


def is_blocked(row_count: int) -> bool:
    """Whether an exact system of this size uses the blocked Cholesky factorization."""
    return row_count > MAX_UNBLOCKED_ROWS


def build_kernel_panels(
    X: Floats, similarity: Similarity, pool: ThreadPool, pairwise: Floats = NO_PAIRWISE
) -> Floats:
    """The upper triangle of X's kernel matrix."""
    matrix = allocate_panel_matrix(len(X))

    def fill_band(first_panel: int) -> None:
        for p in range(first_panel, min(first_panel + BAND_PANEL_COUNT, len(matrix))):
            compute_kernel_panel(X, min(len(X), (p + 1) * PANEL_WIDTH), X, p, similarity, pairwise, matrix[p])

    pool.map(fill_band, range(0, len(matrix), BAND_PANEL_COUNT))
    return matrix


def solve_blocked_system(
    X: Floats,
    Y: Floats,
    similarity: Similarity,
    noise: Floats,
    pairwise: Floats,
    leave_one_out: bool = True,
    pool: ThreadPool | None = None,
) -> ExactSolution:
    """``solve_exact_system`` for a system that exceeds the CPU cache."""
    pool = pool or ThreadPool(1)
    factor = build_kernel_panels(X, similarity, pool, pairwise)
    for p, panel in enumerate(factor):
        add_noise(panel, p, noise)
    inverse_diagonal: Floats = np.empty(0)
    is_definite = factorize_cholesky_blocked(factor, len(X), 0.0, pool)
    if is_definite and leave_one_out:
        inverse_diagonal = compute_inverse_diagonal_blocked(factor, len(X), pool)
    return build_solution(factor, is_definite, inverse_diagonal, Y)


def fit_exact_system(
    X: Floats,
    Y: Floats,
    similarity: Similarity,
    gamma: float,
    pairwise: Floats = NO_PAIRWISE,
    leave_one_out: bool = True,
    pool: ThreadPool | None = None,
    weights: Floats | None = None,
) -> ExactSolution:
    """The exact system of any size."""
    noise = np.full(len(X), 1.0 / gamma) if weights is None else 1.0 / (gamma * weights)
    if is_blocked(len(X)):
        return solve_blocked_system(X, Y, similarity, noise, pairwise, leave_one_out, pool)
    return solve_exact_system(X, Y, similarity, noise, pairwise, leave_one_out)


def fit_exactly(
    training: TrainingRows, similarity: Similarity, gamma: float, leave_one_out: bool, pool: ThreadPool
) -> Solution:
    """Raises LinAlgError if the system is singular."""
    X, Y, weights = training.scale_rows()
    exact = fit_exact_system(X, Y, similarity, gamma, NO_PAIRWISE, leave_one_out, pool, weights)
    if not np.isfinite(exact.alpha).all():
        raise np.linalg.LinAlgError(f"The exact system is singular at gamma={gamma:g}.")
    if not leave_one_out:
        return Solution(X, exact.alpha, exact.bias, None)
    variances = np.maximum(1.0 / exact.precisions - 1.0 / (gamma * weights), 0.0)
    return Solution(X, exact.alpha, exact.bias, LeaveOneOut(np.arange(len(X)), exact.residuals, variances))


def select_landmarks(
    candidates: Floats, similarity: Similarity, gamma: float, max_landmarks: int
) -> tuple[Floats, Floats]:
    """(up to ``max_landmarks`` rows of ``candidates``, their Cholesky factor). No rows if it is singular."""
    tolerance = LANDMARK_TOLERANCE / gamma
    landmarks = candidates[
        select_pivots(candidates, similarity, min(max_landmarks, len(candidates)), tolerance)
    ]
    factor, rank, _ = factorize_landmarks(landmarks, len(landmarks), similarity, NO_PAIRWISE, tolerance)
    return landmarks[:rank], factor


def fit_landmarks(
    training: TrainingRows,
    landmarks: Floats,
    factor: Floats,
    similarity: Similarity,
    gamma: float,
    held_out: Ints,
    pool: ThreadPool,
) -> Solution:
    """Fit on the result of ``select_landmarks``. Raises LinAlgError if the system is singular."""
    (row_count, output_count), rank = training.Y.shape, len(landmarks)
    if not rank:
        raise np.linalg.LinAlgError("The landmarks' kernel matrix is singular.")
    chunk_rows = max(MIN_CHUNK_ROWS, CHUNK_VALUES // rank)

    def compute_chunk_moments(start: int) -> Floats:
        X, Y, weights = training.scale_rows(slice(start, start + chunk_rows))
        return compute_moments(
            compute_features(landmarks, factor, X, Y, weights, similarity, NO_PAIRWISE), len(X)
        )

    # Batches bound the memory, and adding in chunk order makes the bits independent of the thread count.
    moments = np.zeros((rank + 1 + output_count,) * 2)
    for batch in itertools.batched(range(0, row_count, chunk_rows), 4 * pool.thread_count, strict=False):
        for chunk_moments in pool.map(compute_chunk_moments, batch):
            moments += chunk_moments
    system, coefficients = solve_ridge(moments, rank, gamma)
    if not np.isfinite(coefficients).all():
        raise np.linalg.LinAlgError(f"The landmarks' system is singular at gamma={gamma:g}.")

    def leave_out_rows(rows: Ints) -> LeaveOneOut:
        X, Y, weights = training.scale_rows(rows)
        features = compute_features(landmarks, factor, X, Y, weights, similarity, NO_PAIRWISE)
        residuals, leverages = compute_ridge_residuals(features, len(X), system, coefficients)
        basis = features[:, :rank, :BLOCK_ROWS]
        with np.errstate(all="ignore"):  # the last block's padding is uninitialized, and a leverage may be 1
            explained = np.einsum("bri,bri->bi", basis, basis).ravel()[: len(X)]
            variances = (
                compute_kernel_diagonal(X, similarity)
                + (leverages / (1 - leverages) / gamma - explained) / weights
            )
        return LeaveOneOut(rows, residuals / np.sqrt(weights)[:, None], np.maximum(variances, 0.0))

    parts = pool.map(leave_out_rows, np.split(held_out, range(chunk_rows, len(held_out), chunk_rows)))
    return Solution(
        landmarks,
        *compute_landmark_weights(factor, rank, coefficients),
        concatenate_rows(parts),
        gamma * pack_moments(moments, rank),
    )


def concatenate_rows(parts: list[LeaveOneOut]) -> LeaveOneOut:
    """The rows of all the ``parts``, in ascending order."""
    fields = [np.concatenate(field) for field in zip(*parts, strict=True)]
    order = np.argsort(fields[0], kind="stable")
    return LeaveOneOut(*(field[order] for field in fields))
