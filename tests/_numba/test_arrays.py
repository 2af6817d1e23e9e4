import numba
import numpy as np
import pytest

from fastmeta._numba.arrays import copy_array, view_any_layout, view_flat


@numba.njit
def copy_into(source, target):
    copy_array(source, target)


@pytest.mark.parametrize("target_size", [0, 4, 6, 9])
def test_copy_array_stops_at_the_smaller_size(target_size):
    buffer, count = np.full(10, -1.0), min(6, target_size)
    copy_into(np.arange(6.0).reshape(2, 3), buffer[:target_size])
    assert buffer.tolist() == [*range(count), *[-1] * (10 - count)]


@pytest.mark.parametrize("source", [np.ones(4, np.float32), np.ones(8)[::2]])
def test_copy_array_rejects_another_dtype_or_layout(source):
    with pytest.raises(numba.TypingError):
        copy_into(source, np.zeros(4))


def test_view_flat_shares_memory():
    @numba.njit
    def negate_last(matrix):
        view_flat(matrix)[-1] *= -1
        return len(view_flat(matrix))

    assert negate_last(matrix := np.ones((2, 3))) == 6
    assert matrix.tolist() == [[1, 1, 1], [1, 1, -1]]


def test_view_any_layout_compiles_once_and_copies_only_to_convert():
    get_element = numba.njit(lambda matrix: matrix[1, 2])
    matrix = np.arange(24.0).reshape(4, 6)
    for variant in (matrix, matrix.T, matrix[::2, ::-1], matrix.astype(np.float32)):
        assert get_element(view_any_layout(variant)) == variant[1, 2]
        assert np.shares_memory(view_any_layout(variant), variant) == (variant.dtype == np.float64)
    assert len(get_element.signatures) == 1
