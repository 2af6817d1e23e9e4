import numba

from fastmeta._numba.row_function import get_row_function_address


def test_only_a_jitted_function_with_a_matching_signature_has_an_address():
    scale_first = numba.njit(lambda x, factor: x[0] * factor)
    assert get_row_function_address(scale_first, (2.0,)) != 0
    assert get_row_function_address(scale_first) == 0
    assert get_row_function_address(scale_first, ((2.0,),)) == 0
    assert get_row_function_address(scale_first.py_func, (2.0,)) == 0
    assert get_row_function_address(numba.njit(lambda x: len(x))) == 0
