import itertools

import numba
import numpy as np
import pytest

from fastmeta._numba import tiles
from fastmeta._numba.simd import REGISTER_WIDTH, STRIP_WIDTH


def draw_integers(*shape, dtype=np.float64):
    """Small integers, whose sums of products are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 9, shape).astype(dtype)


@numba.njit
def compute_second_strip(weights, biases, table, out):
    input_count, lane_count = table.shape[1:]
    strip_offset = input_count * lane_count
    tiles.compute_preactivations(weights, biases, 1, input_count, table, strip_offset, out, 0, lane_count)


@numba.njit
def accumulate_tile(rows, left_count, right_count, out):
    stride = rows.shape[1]
    tiles.accumulate_tile_dot_products(rows, stride, 2, 1, left_count, 7, right_count, out, 0, out.shape[1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_preactivations_match_numpy(dtype):
    unit_count, lane_count = 1 + tiles.WEIGHT_TILE_ROWS, STRIP_WIDTH * 8 // np.dtype(dtype).itemsize
    weights, biases = draw_integers(unit_count, 3, dtype=dtype), draw_integers(unit_count, dtype=dtype)
    table, out = draw_integers(2, 3, lane_count, dtype=dtype), np.empty((unit_count - 1, lane_count), dtype)
    compute_second_strip(weights, biases, table, out)
    np.testing.assert_array_equal(out, weights[1:] @ table[1] + biases[1:, None])


def test_every_partial_tile_adds_only_its_own_dot_products():
    rows = draw_integers(12, 3 * REGISTER_WIDTH)
    leading = rows[:, : 2 * REGISTER_WIDTH]
    for m, n in itertools.product(range(1, tiles.LEFT_TILE_ROWS + 1), range(1, tiles.RIGHT_TILE_ROWS + 1)):
        out, expected = np.ones((2, 6, 6))
        accumulate_tile(rows, m, n, out)
        expected[:m, :n] += leading[1 : 1 + m] @ leading[7 : 7 + n].T
        np.testing.assert_array_equal(out, expected)
