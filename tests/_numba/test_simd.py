import numba
import numpy as np
import pytest

from fastmeta._numba import simd
from fastmeta._numba.simd import PANEL_WIDTH, REGISTER_WIDTH, STRIP_WIDTH

clip_to_unit = simd.define_elementwise(lambda x: x.clip(-1.0, 1.0))


@numba.njit
def evaluate_formulas(a, b, out):
    x, y, width = simd.load_strip(a, 1), simd.load_strip(b, 1), out.shape[1]
    simd.store_vector(out, 0, (2 - x) * y / 4 + simd.load_scalar(b, 0))
    simd.store_vector(out, width, simd.fma(x, y, 3) - simd.subtract_product(x, y, 2.0))
    simd.store_vector(out, 2 * width, simd.sqrt(simd.absolute(x)) + simd.broadcast_like(x, 5))
    simd.store_vector(out, 3 * width, clip_to_unit(x))
    return simd.sum_lanes(y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_vector_arithmetic_matches_numpy(dtype):
    width = STRIP_WIDTH * 8 // np.dtype(dtype).itemsize
    a, b = np.random.default_rng(0).integers(-9, 9, (2, width + 1)).astype(dtype) / 4
    a[3] = np.nan
    x, y, out = a[1:], b[1:], np.empty((4, width), dtype)
    assert evaluate_formulas(a, b, out) == y.sum()
    expected = [(2 - x) * y / 4 + b[0], x * y + 3 - (x - 2 * y), np.sqrt(abs(x)) + 5, x.clip(-1, 1)]
    np.testing.assert_array_equal(out, expected)


def test_load_column_pads_with_the_last_row():
    copy_column = numba.njit(lambda matrix, out: simd.store_vector(out, 0, simd.load_column(matrix, 1, 2)))
    matrix, out = np.arange(30.0).reshape(5, 6)[:, ::2], np.empty(REGISTER_WIDTH)
    copy_column(matrix, out)
    np.testing.assert_array_equal(out, matrix[np.minimum(2 + np.arange(REGISTER_WIDTH), 4), 1])


def test_a_bounds_check_covers_the_last_lane():
    sum_panel = numba.njit(boundscheck=True)(lambda values: simd.sum_lanes(simd.load_panel(values, 1)))
    assert sum_panel(np.ones(PANEL_WIDTH + 1)) == PANEL_WIDTH
    with pytest.raises(IndexError):
        sum_panel(np.ones(PANEL_WIDTH))
    with pytest.raises(numba.TypingError):
        sum_panel(np.ones(99)[::2])


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_allocate_aligned_starts_on_a_cache_line(size):
    buffer = simd.allocate_aligned(size)
    assert (buffer.shape, buffer.ctypes.data % 64) == ((size,), 0)
