"""The LSSVM system on one cell of a tall table: a global low-rank term plus an exact local one.

The kernel matrix splits as K = ΦΦᵀ + R, with Φ the Nyström features. A cell treats its own rows exactly, with
covariance R + noise around Φw + bias. The other rows inform only w and the bias, as blocks with
independent R. A cell that holds all the rows is therefore the exact LSSVM, for any kernel function.

One Cholesky factor of the kernel matrix of [landmarks; rows] contains both Φ and the factor of R + noise.
With no landmarks this is the exact system, and with no rows that of the landmarks alone, so it gives the
predictive variance of all three.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastmeta._numba.simd import PANEL_WIDTH, round_up
from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.linalg.blocked_cholesky import (
    BAND_ROWS,
    factorize_cholesky_blocked,
    forward_substitute_blocked,
)
from fastmeta.kernels.linalg.cholesky import allocate_panel, back_substitute
from fastmeta.kernels.linalg.products import multiply_transposed
from fastmeta.kernels.lssvm.fit import NO_PAIRWISE, build_kernel_panels
from fastmeta.kernels.lssvm.kernel_functions import Similarity, compute_kernel_diagonal, compute_kernel_panel
from fastmeta.kernels.lssvm.landmarks import compute_jitter, solve_ridge

# For ``compute_jitter``, relative to 1 / gamma. Unlike that of landmarks alone, it costs no accuracy.
CELL_TOLERANCE = 1e-2


class LocalKernel(NamedTuple):
    """What all the cells share. A cell with rows needs a multiple of PANEL_WIDTH landmarks."""

    landmarks: Floats
    similarity: Similarity
    gamma: float
    tolerance: float = CELL_TOLERANCE


class CellSystem:
    """The factored system of the rows X and Y. Raises LinAlgError if it is singular.

    ``moments`` is the lower triangle of FᵀD⁻¹F, with F = [Φ, 1, Y] and D = R + noise. ``outside_moments`` are
    the same for all the other rows, and are set before anything is solved.
    """

    def __init__(
        self, kernel: LocalKernel, X: Floats, Y: Floats, weights: Floats, pool: ThreadPool | None = None
    ) -> None:
        self._similarity, self._pool = kernel.similarity, pool or ThreadPool(1)
        self._points, self._rank = np.concatenate([kernel.landmarks, X]), len(kernel.landmarks)
        rank, diagonal = self._rank, np.arange(len(self._points))
        self._factor = factor = build_kernel_panels(self._points, kernel.similarity, self._pool)
        jitter = compute_jitter(kernel.tolerance / kernel.gamma, factor[0, 0, 0])
        noise = np.r_[np.full(rank, jitter), 1.0 / (kernel.gamma * weights)]
        factor[diagonal // PANEL_WIDTH, diagonal, diagonal % PANEL_WIDTH] += noise
        if not factorize_cholesky_blocked(factor, len(diagonal), 0.0, self._pool):
            raise np.linalg.LinAlgError(f"The system of a cell is singular at gamma={kernel.gamma:g}.")
        self._whitened = np.ones((len(X), rank + 1 + Y.shape[1]))
        if len(X):
            panels = factor[rank // PANEL_WIDTH :, :rank].transpose(0, 2, 1)
            self._whitened[:, :rank] = panels.reshape(len(panels) * PANEL_WIDTH, rank)[: len(X)]
            self._whitened[:, rank + 1 :] = Y
            self._whitened = forward_substitute_blocked(factor, self._whitened, rank)
        self.moments = multiply_transposed(self._whitened)
        self.outside_moments: Floats | float = 0.0

    @functools.cached_property
    def _ridge_solution(self) -> tuple[Floats, Floats]:
        # The moments are in units of the noise already, so the ridge penalty is 1.
        return solve_ridge(self.moments + self.outside_moments, self._rank, 1.0)

    def solve_coefficients(self) -> tuple[Floats, Floats]:
        """(alpha, bias). ``alpha`` covers the landmarks, then the cell's rows."""
        rank, (features, targets) = self._rank, np.hsplit(self._whitened, [self._rank + 1])
        coefficients, size = self._ridge_solution[1][:, : rank + 1], len(self._points)
        vectors = np.zeros((len(coefficients), self._factor.shape[1]))
        vectors[:, :rank] = coefficients[:, :rank]
        vectors[:, rank:size] = targets.T - np.einsum("ij,oj->oi", features, coefficients)
        for vector in vectors:
            back_substitute(self._factor, vector)
        if not np.isfinite(vectors).all():
            raise np.linalg.LinAlgError("The system of a cell is singular.")
        return np.ascontiguousarray(vectors[:, :size].T), coefficients[:, rank].copy()

    def compute_precisions(self, indices: Ints) -> Floats:
        """The inverse covariance's diagonal at these ascending indices of X's rows, by Woodbury's identity.

        A row's leave-one-out residual is its alpha over its precision.
        """

        def compute_band(band: Ints) -> Floats:
            start = band[0] // PANEL_WIDTH * PANEL_WIDTH
            unit_vectors = np.zeros((len(self._whitened) - start, len(band)))
            unit_vectors[band - start, np.arange(len(band))] = 1.0
            solved = forward_substitute_blocked(self._factor, unit_vectors, self._rank + start)
            projected = multiply_transposed(self._whitened[start:, : self._rank + 1], solved)
            return _sum_squares(solved) - _sum_squares(forward_substitute_blocked(system, projected, 0))

        system = self._ridge_solution[0]
        return np.concatenate(
            self._pool.map(compute_band, np.split(indices, range(BAND_ROWS, len(indices), BAND_ROWS)))
        )

    def compute_variances(self, queries: Floats) -> Floats:
        """The variance of the prediction at each row of ``queries``, in the kernel's units, without noise."""

        def compute_band(start: int) -> Floats:
            band, size = queries[start : start + BAND_ROWS], len(self._points)
            cross, panel = np.empty((size, round_up(len(band), PANEL_WIDTH))), allocate_panel(size)
            for p, columns in enumerate(np.hsplit(cross, cross.shape[1] // PANEL_WIDTH)):
                compute_kernel_panel(self._points, size, band, p, self._similarity, NO_PAIRWISE, panel)
                columns[:] = panel[:size]
            solved = forward_substitute_blocked(self._factor, cross[:, : len(band)], 0)
            features = np.vstack([solved[:rank], np.ones(len(band))])
            features -= multiply_transposed(self._whitened[:, : rank + 1], solved[rank:])
            unexplained = compute_kernel_diagonal(band, self._similarity) - _sum_squares(solved)
            return np.maximum(unexplained, 0.0) + _sum_squares(
                forward_substitute_blocked(system, features, 0)
            )

        system, rank = self._ridge_solution[0], self._rank
        return np.concatenate(self._pool.map(compute_band, range(0, len(queries), BAND_ROWS)))


def _sum_squares(columns: Floats) -> Floats:
    return np.einsum("ij,ij->j", columns, columns)
