"""The matrix arithmetic of CMA-ES. Unlike BLAS, its results do not depend on thread settings.

Every matrix is zero-padded to a multiple of COLUMN_PADDING columns, and outputs to a multiple of TILE_ROWS.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, broadcast_like, fma, load_panel, load_scalar, store_vector
from fastmeta._utils.array_types import Floats

TILE_ROWS = 4
COLUMN_PADDING = 16  # the largest PANEL_WIDTH of any CPU, so that a pickled search resumes on any machine


@kernel(allocates=False, forceinline=True)
def _multiply_tile(
    a: Floats, b: Floats, depth: int, out: Floats, row: int, column: int, beta: float, alpha: float
) -> None:
    """The tile at (``row``, ``column``) of ``out = beta * out + alpha * a[:depth].T @ b[:depth]``."""
    r0 = r1 = r2 = r3 = broadcast_like(load_panel(b, 0), 0.0)
    a_offset, b_offset = row, column
    for _ in range(depth):
        panel = load_panel(b, b_offset)
        r0, r1 = fma(panel, load_scalar(a, a_offset), r0), fma(panel, load_scalar(a, a_offset + 1), r1)
        r2, r3 = fma(panel, load_scalar(a, a_offset + 2), r2), fma(panel, load_scalar(a, a_offset + 3), r3)
        a_offset += a.shape[1]
        b_offset += b.shape[1]
    out_offset = row * out.shape[1] + column
    for sums in (r0, r1, r2, r3):
        store_vector(out, out_offset, fma(sums, alpha, load_panel(out, out_offset) * beta))
        out_offset += out.shape[1]


@kernel(allocates=False)
def correlate_samples(normals: Floats, factor: Floats, sample_count: int, steps: Floats) -> None:
    """``steps[:sample_count] = normals[:, :sample_count].T @ factor``, for an upper triangular ``factor``."""
    for column in range(0, len(normals), PANEL_WIDTH):
        for row in range(0, sample_count, TILE_ROWS):
            depth = min(column + PANEL_WIDTH, len(normals))
            _multiply_tile(normals, factor, depth, steps, row, column, 0.0, 1.0)


@kernel(allocates=False)
def update_covariance(covariance: Floats, decay: float, a: Floats, b: Floats, depth: int) -> None:
    """``covariance = decay * covariance + a[:depth].T @ b[:depth]``, on and above the diagonal."""
    for row in range(0, len(covariance), TILE_ROWS):
        for column in range(row // PANEL_WIDTH * PANEL_WIDTH, covariance.shape[1], PANEL_WIDTH):
            _multiply_tile(a, b, depth, covariance, row, column, decay, 1.0)


@kernel(allocates=False)
def factorize_covariance(covariance: Floats, dim: int, factor: Floats) -> bool:
    """Write U with UᵀU = ``covariance`` to ``factor``. Returns False if it is numerically singular."""
    width = factor.shape[1]
    for first_row in range(0, dim, TILE_ROWS):
        first_column = first_row // PANEL_WIDTH * PANEL_WIDTH
        for column in range(first_column, width, PANEL_WIDTH):
            for row in range(first_row, first_row + TILE_ROWS):
                store_vector(factor, row * width + column, load_panel(covariance, row * width + column))
            _multiply_tile(factor, factor, first_row, factor, first_row, column, 1.0, -1.0)
        for row in range(first_row, min(first_row + TILE_ROWS, dim)):
            pivot = factor[row, row]
            for k in range(first_row, row):
                pivot -= factor[k, row] * factor[k, row]
            if not 1e-14 * covariance[row, row] < pivot < np.inf:
                return False
            scale = 1.0 / np.sqrt(pivot)
            for column in range(first_column, width, PANEL_WIDTH):
                values = load_panel(factor, row * width + column)
                for k in range(first_row, row):
                    values = fma(load_panel(factor, k * width + column), -factor[k, row], values)
                store_vector(factor, row * width + column, values * scale)
            for column in range(first_column, row):
                factor[row, column] = 0.0
    return True
