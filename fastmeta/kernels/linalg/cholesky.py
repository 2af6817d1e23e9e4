"""Cholesky factors and triangular solves on panels.

A matrix has the shape (panels, rows, PANEL_WIDTH): panel p holds the columns from p * PANEL_WIDTH on, one
vector a row. The factor U of A = UᵀU is stored in the upper triangle, with the reciprocals of its diagonal.
Unlike LAPACK's, these results do not depend on a thread count, and they are faster below a few thousand rows.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_panel,
    load_scalar,
    round_up,
    store_vector,
    subtract_product,
    sum_lanes,
)
from fastmeta._utils.array_types import Floats

# This many solved rows of a panel stay in the L1 cache while the later rows are updated.
_L1_BLOCK_ROWS = 2048 // PANEL_WIDTH
# Adding and subtracting this flushes much smaller values to zero. Subnormal numbers are slow on many CPUs.
_FLUSH_OFFSET = 1e-100


@kernel
def allocate_panel_matrix(size: int) -> Floats:
    """An uninitialized matrix of ``size`` rows and columns, padded to whole panels."""
    padded_size = round_up(size, PANEL_WIDTH)
    shape = (padded_size // PANEL_WIDTH, padded_size, PANEL_WIDTH)
    return allocate_aligned(padded_size * padded_size).reshape(shape)


@kernel
def allocate_panel(size: int) -> Floats:
    """One uninitialized panel of ``size`` rows, padded to the four-row step of ``forward_substitute``."""
    row_count = round_up(size, 4)
    return allocate_aligned(row_count * PANEL_WIDTH).reshape((row_count, PANEL_WIDTH))


@kernel(allocates=False)
def forward_substitute(
    factor: Floats, panel: Floats, solve_start: int, solve_stop: int, update_start: int, update_stop: int
) -> None:
    """Solve Uᵀ X = panel in place for the rows from ``solve_start`` to ``solve_stop``.

    Earlier rows count as zero. Only the rows from ``update_start`` to ``update_stop`` are written: those
    before are already solved, and those from ``solve_stop`` on only have the solved rows eliminated from
    them. All four bounds are multiples of four.
    """
    height, width = factor.shape[1], PANEL_WIDTH
    for block_start in range(solve_start, solve_stop, _L1_BLOCK_ROWS):
        block_stop = min(block_start + _L1_BLOCK_ROWS, solve_stop)
        for i in range(max(block_start, update_start), update_stop, 4):
            column = i // width * height * width + i % width  # the offset of U[0, i]
            r0, r1 = load_panel(panel, i * width), load_panel(panel, (i + 1) * width)
            r2, r3 = load_panel(panel, (i + 2) * width), load_panel(panel, (i + 3) * width)
            offset, end = block_start * width, min(i, block_stop) * width
            while offset < end:
                x = load_panel(panel, offset)
                r0 = subtract_product(r0, x, load_scalar(factor, column + offset))
                r1 = subtract_product(r1, x, load_scalar(factor, column + offset + 1))
                r2 = subtract_product(r2, x, load_scalar(factor, column + offset + 2))
                r3 = subtract_product(r3, x, load_scalar(factor, column + offset + 3))
                offset += width
            if i < block_stop:
                u0 = column + i * width  # the offsets of U[i, i] to U[i + 3, i]
                u1, u2, u3 = u0 + width, u0 + 2 * width, u0 + 3 * width
                r0 = r0 * load_scalar(factor, u0)
                r1 = subtract_product(r1, r0, load_scalar(factor, u0 + 1)) * load_scalar(factor, u1 + 1)
                r2 = subtract_product(r2, r0, load_scalar(factor, u0 + 2))
                r2 = subtract_product(r2, r1, load_scalar(factor, u1 + 2)) * load_scalar(factor, u2 + 2)
                r3 = subtract_product(r3, r0, load_scalar(factor, u0 + 3))
                r3 = subtract_product(r3, r1, load_scalar(factor, u1 + 3))
                r3 = subtract_product(r3, r2, load_scalar(factor, u2 + 3)) * load_scalar(factor, u3 + 3)
                r0, r1 = r0 + _FLUSH_OFFSET - _FLUSH_OFFSET, r1 + _FLUSH_OFFSET - _FLUSH_OFFSET
                r2, r3 = r2 + _FLUSH_OFFSET - _FLUSH_OFFSET, r3 + _FLUSH_OFFSET - _FLUSH_OFFSET
            store_vector(panel, i * width, r0)
            store_vector(panel, (i + 1) * width, r1)
            store_vector(panel, (i + 2) * width, r2)
            store_vector(panel, (i + 3) * width, r3)


@kernel(allocates=False)
def factorize_cholesky(
    matrix: Floats, size: int, shift: float, panel_start: int, panel_stop: int, eliminated_row_count: int
) -> bool:
    """Factorize the panels from ``panel_start`` to ``panel_stop`` of ``matrix + shift I`` in place.

    Returns False unless it is positive definite. Only the upper triangle of the first ``size`` columns is
    read; the padding becomes an identity. The first ``eliminated_row_count`` rows have already been
    eliminated from these panels.
    """
    for p in range(panel_start, panel_stop):
        panel, first_row = matrix[p], p * PANEL_WIDTH
        for lane in range(PANEL_WIDTH):
            if first_row + lane < size:
                panel[first_row + lane, lane] += shift
            else:
                for i in range(first_row + PANEL_WIDTH):
                    panel[i, lane] = 1.0 if i == first_row + lane else 0.0
        lane_count = min(PANEL_WIDTH, size - first_row)
        update_stop = first_row + round_up(lane_count, 4)
        forward_substitute(matrix, panel, eliminated_row_count, first_row, 0, update_stop)
        for lane in range(lane_count):
            offset = (first_row + lane) * PANEL_WIDTH
            row, pivot = load_panel(panel, offset), load_scalar(panel, offset + lane)
            if not 0.0 < pivot < np.inf:
                return False
            # Elimination uses the unscaled row, so that it does not depend on the square root.
            inverse_pivot = 1.0 / pivot
            for k in range(lane + 1, lane_count):
                target = (first_row + k) * PANEL_WIDTH
                multiplier = load_scalar(panel, offset + k) * inverse_pivot
                store_vector(panel, target, subtract_product(load_panel(panel, target), row, multiplier))
            reciprocal = 1.0 / np.sqrt(pivot)
            store_vector(panel, offset, row * reciprocal)
            panel[first_row + lane, lane] = reciprocal
    return True


@kernel(allocates=False)
def back_substitute(factor: Floats, vector: Floats) -> None:
    """Replace ``vector``, which is padded to whole panels, by U⁻¹ vector."""
    height = factor.shape[1]
    for i in range(len(vector) - 1, -1, -1):
        p = i // PANEL_WIDTH
        products = broadcast_like(load_panel(vector, 0), 0.0)
        for q in range(p + 1, len(vector) // PANEL_WIDTH):
            row = load_panel(factor, (q * height + i) * PANEL_WIDTH)
            products = fma(row, load_panel(vector, q * PANEL_WIDTH), products)
        residual, offset = vector[i] - sum_lanes(products), (p * height + i) * PANEL_WIDTH
        for lane in range(PANEL_WIDTH - 1, i % PANEL_WIDTH, -1):
            residual -= load_scalar(factor, offset + lane) * load_scalar(vector, p * PANEL_WIDTH + lane)
        vector[i] = residual * factor[p, i, i % PANEL_WIDTH]


@kernel(allocates=False)
def solve_cholesky(factor: Floats, vector: Floats) -> None:
    """Replace ``vector``, which is padded to whole panels, by A⁻¹ vector."""
    for first_row in range(0, len(vector), PANEL_WIDTH):
        panel = factor[first_row // PANEL_WIDTH]
        even = load_panel(vector, first_row)
        odd = broadcast_like(even, 0.0)
        for k in range(0, first_row, 2):
            even = subtract_product(even, load_panel(panel, k * PANEL_WIDTH), load_scalar(vector, k))
            odd = subtract_product(odd, load_panel(panel, (k + 1) * PANEL_WIDTH), load_scalar(vector, k + 1))
        store_vector(vector, first_row, even + odd)
        for lane in range(PANEL_WIDTH):
            residual = vector[first_row + lane]
            for k in range(first_row, first_row + lane):
                residual -= load_scalar(panel, k * PANEL_WIDTH + lane) * load_scalar(vector, k)
            vector[first_row + lane] = residual * panel[first_row + lane, lane]
    back_substitute(factor, vector)


@kernel(allocates=False)
def compute_quadratic_forms(factor: Floats, panel: Floats, first_row: int, out: Floats) -> None:
    """Write cᵀA⁻¹c for each column c of ``panel``, which is zero before ``first_row`` and is overwritten."""
    forward_substitute(factor, panel, first_row, len(panel), 0, len(panel))
    squares = broadcast_like(load_panel(panel, 0), 0.0)
    for i in range(first_row, len(panel)):
        row = load_panel(panel, i * PANEL_WIDTH)
        squares = fma(row, row, squares)
    store_vector(out, 0, squares)


@kernel(allocates=False)
def compute_inverse_diagonal(factor: Floats, scratch_panel: Floats, diagonal: Floats) -> None:
    """Write the diagonal of A⁻¹ into ``diagonal``, which is padded to whole panels."""
    for first_row in range(0, len(scratch_panel), PANEL_WIDTH):
        for i in range(first_row, len(scratch_panel)):
            store_vector(scratch_panel, i * PANEL_WIDTH, broadcast_like(load_panel(factor, 0), 0.0))
        for lane in range(min(PANEL_WIDTH, len(scratch_panel) - first_row)):
            scratch_panel[first_row + lane, lane] = 1.0
        compute_quadratic_forms(factor, scratch_panel, first_row, diagonal[first_row:])
