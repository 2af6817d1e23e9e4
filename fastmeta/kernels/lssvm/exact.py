"""The exact LSSVM system and its leave-one-out residuals (Suykens et al. 2002; Cawley and Talbot 2004).

With A = K + diag(noise) and h = A⁻¹1: bias = hᵀy / 1ᵀh, alpha = A⁻¹y - bias h, and the residual of row i
when it is left out is alpha_i / (A⁻¹_ii - h_i² / 1ᵀh). A row of weight w has the noise 1 / (gamma w).
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.cholesky import (
    allocate_panel,
    allocate_panel_matrix,
    compute_inverse_diagonal,
    factorize_cholesky,
    solve_cholesky,
)
from fastmeta.kernels.lssvm.kernel_functions import Similarity, compute_kernel_panel


class ExactSolution(NamedTuple):
    """The arrays have a column for each output. Every field is NaN if A is singular."""

    alpha: Floats
    bias: Floats
    residuals: Floats  # leave-one-out; NaN unless requested
    log_volume: float  # log(det A · 1ᵀh)
    ones_solution: Floats  # h, (row_count,)
    precisions: Floats  # A⁻¹_ii - h_i² / 1ᵀh, (row_count,): the inverse variances of the residuals


@kernel(allocates=False)
def add_noise(panel: Floats, p: int, noise: Floats) -> None:
    """Add ``noise`` (row_count,) to the diagonal entries in panel ``p`` of a kernel matrix."""
    for i in range(p * PANEL_WIDTH, min(len(noise), (p + 1) * PANEL_WIDTH)):
        panel[i, i % PANEL_WIDTH] += noise[i]


@kernel
def solve_exact_system(
    X: Floats, Y: Floats, similarity: Similarity, noise: Floats, pairwise: Floats, leave_one_out: bool
) -> ExactSolution:
    """Build and factorize A a panel at a time, on one thread. For a system that fits in the CPU cache."""
    row_count, factor, is_definite = len(X), allocate_panel_matrix(len(X)), True
    for p in range(len(factor)):
        compute_kernel_panel(X, min(row_count, (p + 1) * PANEL_WIDTH), X, p, similarity, pairwise, factor[p])
        add_noise(factor[p], p, noise)
        is_definite = is_definite and factorize_cholesky(factor, row_count, 0.0, p, p + 1, 0)
    inverse_diagonal = np.empty(factor.shape[1] if leave_one_out and is_definite else 0)
    if len(inverse_diagonal):
        compute_inverse_diagonal(factor, allocate_panel(row_count), inverse_diagonal)
    return build_solution(factor, is_definite, inverse_diagonal, Y)


@kernel
def build_solution(factor: Floats, is_definite: bool, inverse_diagonal: Floats, Y: Floats) -> ExactSolution:
    """Solve with A's Cholesky factor. ``inverse_diagonal`` is that of A⁻¹, or empty to skip the residuals."""
    (row_count, output_count), padded_count = Y.shape, factor.shape[1]
    alpha, bias, residuals = np.empty(Y.shape), np.empty(output_count), np.empty(Y.shape)
    precisions = np.empty(row_count)
    if not is_definite:
        precisions.fill(np.nan)
        alpha.fill(np.nan)
        bias.fill(np.nan)
        residuals.fill(np.nan)
        return ExactSolution(alpha, bias, residuals, np.nan, precisions, precisions)
    h, vector = np.empty(padded_count), np.empty(padded_count)
    for i in range(padded_count):
        h[i] = 1.0 if i < row_count else 0.0
    solve_cholesky(factor, h)
    h_sum = log_determinant = 0.0
    for i in range(row_count):
        h_sum += h[i]
        log_determinant -= 2.0 * np.log(factor[i // PANEL_WIDTH, i, i % PANEL_WIDTH])
    for i in range(row_count):
        precisions[i] = inverse_diagonal[i] - h[i] * h[i] / h_sum if len(inverse_diagonal) else np.nan
    for output in range(output_count):
        for i in range(padded_count):
            vector[i] = Y[i, output] if i < row_count else 0.0
        solve_cholesky(factor, vector)
        vector_sum = 0.0
        for i in range(row_count):
            vector_sum += vector[i]
        bias[output] = vector_sum / h_sum
        for i in range(row_count):
            alpha[i, output] = vector[i] - bias[output] * h[i]
            residuals[i, output] = alpha[i, output] / precisions[i]
    return ExactSolution(alpha, bias, residuals, log_determinant + np.log(h_sum), h[:row_count], precisions)


@kernel
def lssvm_solve(X: Floats, Y: Floats, similarity: Similarity, gamma: float) -> tuple[Floats, Floats, Floats]:
    """Fit an LSSVM by solving (K + I / gamma) alpha + bias = Y subject to Σᵢ alpha[i] = 0.

    ``X`` is (row_count, input_count), ``Y`` is (row_count, output_count), and K[i, j] is ``similarity``
    between X[i] and X[j]. Returns ``alpha`` (row_count, output_count), ``bias`` (output_count,) and the exact
    leave-one-out residuals (row_count, output_count): Y[i] minus the prediction of a fit without row i.
    """
    if len(X) != len(Y) or len(X) < 2 or X.shape[1] < 1:
        raise ValueError(
            "X and Y must have the same number of rows, at least two, and X at least one column."
        )
    noise = np.empty(len(X))
    noise.fill(1.0 / gamma)
    solution = solve_exact_system(
        np.ascontiguousarray(X), Y, similarity, noise, allocate_panel_matrix(0), True
    )
    if len(solution.bias) and np.isnan(solution.bias[0]):
        raise ValueError("The LSSVM system is singular or not finite: lower gamma, or scale the inputs.")
    return solution.alpha, solution.bias, solution.residuals
