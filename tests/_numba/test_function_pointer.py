import numba
import numpy as np
import pytest
from numba import types

from fastmeta._numba.function_pointer import call_function_pointer, get_function_address
from fastmeta._numba.struct import Struct, define_struct

VECTOR_ARGUMENT = (types.float64[::1],)


def get_first(values):
    if len(values) == 0:
        raise IndexError("values is empty")
    return values[0]


@numba.njit
def call_with_argument(address, argument):
    return call_function_pointer(address, (argument,), 0.0)


@pytest.mark.parametrize("compile_function", [numba.njit, numba.njit("float64(float64[:])")])
def test_a_call_returns_the_result_or_propagates_the_exception(compile_function):
    function = compile_function(get_first)
    address = get_function_address(function, VECTOR_ARGUMENT, types.float64)
    assert call_with_argument(address, np.array([2.5, 1.0])) == 2.5
    with pytest.raises(IndexError, match="values is empty"):
        call_with_argument(address, np.empty(0))
    assert get_function_address(function, VECTOR_ARGUMENT, types.int64) == 0


def test_plain_python_or_another_signature_has_no_address():
    for function in (get_first, numba.njit("float64(float32[:])")(get_first)):
        assert get_function_address(function, VECTOR_ARGUMENT, types.float64) == 0


def test_a_struct_class_serves_as_an_argument_type():
    @define_struct
    class Point(Struct):
        x: float

    get_x = numba.njit(lambda point: point.x)
    assert call_with_argument(get_function_address(get_x, (Point,), types.float64), Point(x=1.5)) == 1.5
