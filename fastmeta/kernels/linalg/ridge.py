"""Ridge regression for a sequence of penalties, on the smaller of XᵀX and XXᵀ.

It uses the package's own products and Cholesky factors, so the result does not depend on BLAS's threads.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, REGISTER_WIDTH, round_up
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.linalg.cholesky import allocate_panel_matrix, factorize_cholesky, solve_cholesky
from fastmeta.kernels.linalg.products import accumulate_dot_products

_BLOCK_LENGTH = 512


class RidgePath(NamedTuple):
    """With A = I + XXᵀ / penalty: the coefficients, tᵢᵀ A⁻¹ tⱼ for each pair of targets, and log det A.

    The shapes are (penalties, targets, inputs), (penalties, targets, targets) and (penalties,).
    """

    coefficients: Floats
    residual_products: Floats
    log_determinants: Floats


def _compute_gram_matrix(vectors: Floats) -> Floats:
    vector_count = len(vectors)
    gram = np.zeros((vector_count, vector_count))
    for start in range(0, vectors.shape[1], _BLOCK_LENGTH):
        raise_if_cancelled()
        block = vectors[:, start : start + _BLOCK_LENGTH]
        padded = np.zeros((vector_count, -(-block.shape[1] // REGISTER_WIDTH) * REGISTER_WIDTH))
        padded[:, : block.shape[1]] = block
        accumulate_dot_products(
            padded, padded.shape[1], 0, vector_count, 0, vector_count, gram.reshape(-1), vector_count
        )
    return gram


@kernel
def _solve_shifted_systems(
    gram: Floats, right_sides: Floats, penalties: Floats, out: Floats, log_determinants: Floats
) -> None:
    """For λ = penalties[k], write (gram + λI)⁻¹ right_sides and log det(I + gram / λ) at index k."""
    size = len(gram)
    factor, vector = allocate_panel_matrix(size), np.zeros(round_up(size, PANEL_WIDTH))
    for k in range(len(penalties)):
        for i in range(size):
            for j in range(i // PANEL_WIDTH * PANEL_WIDTH, len(vector)):
                factor[j // PANEL_WIDTH, i, j % PANEL_WIDTH] = gram[i, j] if j < size else 0.0
        if not factorize_cholesky(factor, size, penalties[k], 0, len(factor), 0):
            raise ValueError(
                "X of a ridge regression must be finite: XᵀX + penalty I is not positive definite."
            )
        for i in range(size):
            log_determinants[k] -= np.log(penalties[k] * factor[i // PANEL_WIDTH, i, i % PANEL_WIDTH] ** 2)
        for target in range(len(right_sides)):
            for i in range(size):
                vector[i] = right_sides[target, i]
            solve_cholesky(factor, vector)
            for i in range(size):
                out[k, target, i] = vector[i]


def compute_ridge_path(X: Floats, targets: Floats, relative_penalties: Floats) -> RidgePath:
    """``X`` is (rows, inputs), ``targets`` (targets, rows). Penalties are relative to the mean eigenvalue."""
    is_dual = len(X) < X.shape[1]
    gram = _compute_gram_matrix(X if is_dual else X.T)
    penalties = relative_penalties * (np.trace(gram) / len(gram) or 1.0)
    right_sides = targets if is_dual else np.einsum("tr,ri->ti", targets, X)
    solutions, log_determinants = np.empty((len(penalties), *right_sides.shape)), np.zeros(len(penalties))
    batch_size = len(penalties) if len(gram) <= 500 else 1
    for start in range(0, len(penalties), batch_size):
        raise_if_cancelled()
        batch = slice(start, start + batch_size)
        _solve_shifted_systems(gram, right_sides, penalties[batch], solutions[batch], log_determinants[batch])
    products = np.einsum("si,kti->kst", right_sides, solutions)
    if is_dual:
        return RidgePath(
            np.einsum("ktr,ri->kti", solutions, X), products * penalties[:, None, None], log_determinants
        )
    return RidgePath(solutions, np.einsum("sr,tr->st", targets, targets) - products, log_determinants)
