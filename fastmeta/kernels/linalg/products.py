"""Dot products between many rows at once: the inner loop of gradients and normal equations."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import REGISTER_WIDTH, STRIP_WIDTH, allocate_aligned, load_strip, store_vector
from fastmeta._numba.tiles import LEFT_TILE_ROWS, RIGHT_TILE_ROWS, accumulate_tile_dot_products
from fastmeta._utils.array_types import Floats, Ints

RIGHT_CHUNK_ROWS = 120
PAIR_SCRATCH_ROWS = LEFT_TILE_ROWS + RIGHT_CHUNK_ROWS
_BLOCK_LENGTH = 256


@kernel(allocates=False)
def accumulate_dot_products(
    rows: Floats,
    length: int,
    left_start: int,
    left_count: int,
    right_start: int,
    right_count: int,
    out: Floats,
    out_stride: int,
) -> None:
    """``out[i * out_stride + j] += rows[left_start + i, :length] @ rows[right_start + j, :length]``.

    i is below ``left_count`` and j below ``right_count``. ``length`` is a multiple of REGISTER_WIDTH.
    """
    stride, register_count = rows.shape[1], length // REGISTER_WIDTH
    for i in range(0, left_count, LEFT_TILE_ROWS):
        for j in range(0, right_count, RIGHT_TILE_ROWS):
            accumulate_tile_dot_products(
                rows,
                stride,
                register_count,
                left_start + i,
                left_count - i,
                right_start + j,
                right_count - j,
                out,
                i * out_stride + j,
                out_stride,
            )


def multiply_transposed(left: Floats, right: Floats | None = None) -> Floats:
    """leftᵀ right, without BLAS. With no ``right``, only the lower triangle of leftᵀ left is valid."""
    height, width = left.shape[1], (left if right is None else right).shape[1]
    right_start, product = 0 if right is None else height, np.zeros(height * width)
    rows = allocate_aligned((right_start + width) * (_BLOCK_LENGTH + 8)).reshape(right_start + width, -1)
    for start in range(0, len(left), _BLOCK_LENGTH):
        length = min(_BLOCK_LENGTH, len(left) - start)
        rows[:height, :length], rows[:, length:] = left[start : start + length].T, 0.0
        if right is not None:
            rows[right_start:, :length] = right[start : start + length].T
        for j in range(0, width, RIGHT_CHUNK_ROWS):
            i, chunk_rows = j if right is None else 0, min(RIGHT_CHUNK_ROWS, width - j)
            out = product[i * width + j :]
            accumulate_dot_products(
                rows, _BLOCK_LENGTH, i, height - i, right_start + j, chunk_rows, out, width
            )
    return product.reshape(height, width)


@kernel(allocates=False)
def _multiply_pairs(rows: Floats, length: int, pairs: Ints, out_start: int) -> None:
    """``rows[out_start + p, :length] = rows[pairs[p, 0], :length] * rows[pairs[p, 1], :length]``."""
    stride = rows.shape[1]
    for p in range(len(pairs)):
        a, b, product = pairs[p, 0] * stride, pairs[p, 1] * stride, (out_start + p) * stride
        for offset in range(0, length, STRIP_WIDTH):
            store_vector(rows, product + offset, load_strip(rows, a + offset) * load_strip(rows, b + offset))


@kernel(allocates=False)
def accumulate_pair_dot_products(
    rows: Floats, length: int, left_pairs: Ints, right_pairs: Ints, out: Floats
) -> None:
    """As ``accumulate_dot_products``, between the elementwise products of pairs of rows.

    ``left_pairs`` is (m, 2), ``right_pairs`` (n, 2) and ``out`` (m * n,). ``length`` is a multiple of
    STRIP_WIDTH. The last PAIR_SCRATCH_ROWS of ``rows`` are overwritten.
    """
    left_start, out_stride = len(rows) - PAIR_SCRATCH_ROWS, len(right_pairs)
    right_start = left_start + LEFT_TILE_ROWS
    for j in range(0, len(right_pairs), RIGHT_CHUNK_ROWS):
        chunk = right_pairs[j : j + RIGHT_CHUNK_ROWS]
        _multiply_pairs(rows, length, chunk, right_start)
        for i in range(0, len(left_pairs), LEFT_TILE_ROWS):
            tile, tile_out = left_pairs[i : i + LEFT_TILE_ROWS], out[i * out_stride + j :]
            _multiply_pairs(rows, length, tile, left_start)
            accumulate_dot_products(
                rows, length, left_start, len(tile), right_start, len(chunk), tile_out, out_stride
            )
