"""LSSVM on Nyström landmarks: ridge regression, with a free bias, on the features U⁻ᵀ k(landmarks, x).

U is the Cholesky factor of the landmarks' own kernel matrix. The features of a block of rows are stored one
feature a row, followed by a row of ones for the bias and a row for each target. Each column is
multiplied by the square root of its weight.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    allocate_aligned,
    broadcast_like,
    load_panel,
    round_up,
    store_vector,
    subtract_product,
)
from fastmeta._numba.tiles import LEFT_TILE_ROWS
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.linalg.cholesky import (
    allocate_panel,
    allocate_panel_matrix,
    back_substitute,
    compute_quadratic_forms,
    factorize_cholesky,
    forward_substitute,
    solve_cholesky,
)
from fastmeta.kernels.linalg.products import RIGHT_CHUNK_ROWS, accumulate_dot_products
from fastmeta.kernels.lssvm.kernel_functions import Similarity, compute_kernel_panel

BLOCK_ROWS = 256


@kernel
def select_pivots(X: Floats, similarity: Similarity, max_rank: int, tolerance: float) -> Ints:
    """The indices of up to ``max_rank`` rows of X, by Cholesky factorization with diagonal pivoting.

    Each pivot has the largest residual variance given the earlier ones. Selection stops when no residual
    variance exceeds ``tolerance``.
    """
    row_count, matrix = len(X), allocate_panel_matrix(len(X))
    padded_count = matrix.shape[1]
    for p in range(len(matrix)):
        compute_kernel_panel(X, row_count, X, p, similarity, matrix[:0], matrix[p])
    features = allocate_aligned(padded_count * max_rank).reshape((len(matrix), max_rank, PANEL_WIDTH))
    variances, pivots = np.empty(padded_count), np.empty(max_rank, np.int64)
    for i in range(padded_count):
        variances[i] = matrix[i // PANEL_WIDTH, i, i % PANEL_WIDTH] if i < row_count else 0.0
    for rank in range(max_rank):
        pivot = 0
        for i in range(row_count):
            if variances[i] > variances[pivot]:
                pivot = i
        if rank and not variances[pivot] > tolerance:
            return pivots[:rank]
        pivots[rank], scale = pivot, 1.0 / np.sqrt(variances[pivot])
        for p in range(len(matrix)):
            row = load_panel(matrix, (p * padded_count + pivot) * PANEL_WIDTH)
            for k in range(rank):
                previous = load_panel(features, (p * max_rank + k) * PANEL_WIDTH)
                row = subtract_product(row, previous, features[pivot // PANEL_WIDTH, k, pivot % PANEL_WIDTH])
            row = row * scale
            store_vector(features, (p * max_rank + rank) * PANEL_WIDTH, row)
            remaining = subtract_product(load_panel(variances, p * PANEL_WIDTH), row, row)
            store_vector(variances, p * PANEL_WIDTH, remaining)
        variances[pivot] = -np.inf
    return pivots


@kernel(allocates=False)
def compute_jitter(tolerance: float, first_entry: float) -> float:
    """For the landmarks' diagonal: negligible for the fit, but above the rounding error of the entries."""
    return max(0.01 * tolerance, 1e-13 * first_entry)


@kernel
def factorize_landmarks(
    points: Floats, max_rank: int, similarity: Similarity, pairwise: Floats, tolerance: float
) -> tuple[Floats, int, bool]:
    """(U, rank, is_converged) for the leading ``rank`` points.

    It converges at the first panel whose residual variances are all under ``tolerance``, and otherwise stops
    at ``max_rank``. The rank is 0 if the matrix is singular.
    """
    factor, jitter = allocate_panel_matrix(max_rank), 0.0
    for p in range(len(factor)):
        rank = min(max_rank, (p + 1) * PANEL_WIDTH)
        compute_kernel_panel(points, rank, points, p, similarity, pairwise, factor[p])
        jitter = compute_jitter(tolerance, factor[0, 0, 0]) if p == 0 else jitter
        if not factorize_cholesky(factor, max_rank, jitter, p, p + 1, 0):
            return factor, 0, False
        max_variance = 0.0
        for lane in range(rank - p * PANEL_WIDTH):
            max_variance = max(max_variance, factor[p, p * PANEL_WIDTH + lane, lane] ** -2)
        if max_variance < max(tolerance, 10.0 * jitter):
            return factor, rank, True
    return factor, max_rank, False


@kernel
def compute_features(
    landmarks: Floats,
    factor: Floats,
    X: Floats,
    Y: Floats,
    weights: Floats,
    similarity: Similarity,
    pairwise: Floats,
) -> Floats:
    """The features of X's rows: (block_count, rank + 1 + output_count, stride), zero past the last row."""
    rank, output_count = len(landmarks), Y.shape[1]
    block_count, height, stride = (len(X) - 1) // BLOCK_ROWS + 1, rank + 1 + output_count, BLOCK_ROWS + 8
    features = allocate_aligned(block_count * height * stride).reshape((block_count, height, stride))
    panel = allocate_panel(rank)
    for start in range(0, len(X), PANEL_WIDTH):
        block, offset = features[start // BLOCK_ROWS], start % BLOCK_ROWS
        compute_kernel_panel(landmarks, rank, X, start // PANEL_WIDTH, similarity, pairwise, panel)
        for i in range(rank, len(panel)):
            store_vector(panel, i * PANEL_WIDTH, broadcast_like(load_panel(panel, 0), 0.0))
        forward_substitute(factor, panel, 0, len(panel), 0, len(panel))
        for lane in range(PANEL_WIDTH):
            is_row = start + lane < len(X)
            block[rank, offset + lane] = root_weight = np.sqrt(weights[start + lane]) if is_row else 0.0
            for output in range(output_count):
                block[rank + 1 + output, offset + lane] = (
                    root_weight * Y[start + lane, output] if is_row else 0.0
                )
        mask = load_panel(block, rank * stride + offset)
        for i in range(rank):
            store_vector(block, i * stride + offset, load_panel(panel, i * PANEL_WIDTH) * mask)
    return features


@kernel
def compute_moments(features: Floats, row_count: int) -> Floats:
    """The lower triangle of the features' dot products over the first ``row_count`` rows."""
    height = features.shape[1]
    moments = np.zeros(height * height)
    for block in range(len(features)):
        length = round_up(min(BLOCK_ROWS, row_count - block * BLOCK_ROWS), PANEL_WIDTH)
        for j in range(0, height, RIGHT_CHUNK_ROWS):
            for i in range(j, height, LEFT_TILE_ROWS):
                tile_rows = min(LEFT_TILE_ROWS, height - i)
                column_count = min(RIGHT_CHUNK_ROWS, i + tile_rows - j)
                accumulate_dot_products(
                    features[block], length, i, tile_rows, j, column_count, moments[i * height + j :], height
                )
    return moments.reshape((height, height))


@kernel
def solve_ridge(moments: Floats, rank: int, gamma: float) -> tuple[Floats, Floats]:
    """(the system's factor, one row of coefficients for each output, its bias last). NaN if singular."""
    system = allocate_panel_matrix(rank + 1)
    for j in range(rank + 1):
        for i in range(j + 1):
            penalty = 1.0 / gamma if i == j < rank else 0.0
            system[j // PANEL_WIDTH, i, j % PANEL_WIDTH] = moments[j, i] + penalty
    is_definite = factorize_cholesky(system, rank + 1, 0.0, 0, len(system), 0)
    coefficients = np.empty((len(moments) - rank - 1, system.shape[1]))
    for output in range(len(coefficients)):
        for i in range(system.shape[1]):
            coefficients[output, i] = (
                np.nan if not is_definite else moments[rank + 1 + output, i] if i <= rank else 0.0
            )
        solve_cholesky(system, coefficients[output])
    return system, coefficients


@kernel
def compute_ridge_residuals(
    features: Floats, row_count: int, system: Floats, coefficients: Floats
) -> tuple[Floats, Floats]:
    """(the weighted leave-one-out residuals, the leverages). The former are residual / (1 - leverage)."""
    output_count, stride = len(coefficients), features.shape[2]
    feature_count = features.shape[1] - output_count
    residuals, panel, lanes = (
        np.empty((row_count, output_count)),
        allocate_panel(feature_count),
        np.empty(PANEL_WIDTH),
    )
    leverages = np.empty(round_up(row_count, PANEL_WIDTH))
    for start in range(0, row_count, PANEL_WIDTH):
        block, offset = features[start // BLOCK_ROWS], start % BLOCK_ROWS
        for i in range(len(panel)):
            feature = load_panel(block, min(i, feature_count - 1) * stride + offset)
            store_vector(panel, i * PANEL_WIDTH, feature * (1.0 if i < feature_count else 0.0))
        compute_quadratic_forms(system, panel, 0, leverages[start:])
        for output in range(output_count):
            residual = load_panel(block, (feature_count + output) * stride + offset)
            for i in range(feature_count):
                residual = subtract_product(
                    residual, load_panel(block, i * stride + offset), coefficients[output, i]
                )
            store_vector(lanes, 0, residual / (1.0 - load_panel(leverages, start)))
            for lane in range(min(PANEL_WIDTH, row_count - start)):
                residuals[start + lane, output] = lanes[lane]
    return residuals, leverages[:row_count]


def compute_landmark_weights(factor: Floats, rank: int, coefficients: Floats) -> tuple[Floats, Floats]:
    """(alpha, bias) on the landmarks, in the form that the exact system gives on all rows."""
    alpha = np.zeros((len(coefficients), round_up(rank, PANEL_WIDTH)))
    alpha[:, :rank] = coefficients[:, :rank]
    for vector in alpha:
        back_substitute(factor, vector)
    return np.ascontiguousarray(alpha[:, :rank].T), coefficients[:, rank].copy()
