import math

import numpy as np

from fastmeta._numba.decorator import get_python_function, inline_in_kernels, kernel
from fastmeta._utils.thread_pool import raise_if_cancelled


def test_division_follows_numpy_and_reassociation_keeps_nan():
    divide = kernel(reassociate=True)(lambda a, b: (a / b, np.isnan(a / b)))
    assert divide(1.0, 0.0) == (math.inf, False)
    assert divide(0.0, 0.0)[1]


def test_a_callee_does_not_inherit_reassociation():
    round_to_offset = kernel(lambda x, offset: x + offset - offset)
    caller = kernel(reassociate=True)(lambda x, offset: round_to_offset(x, offset))
    assert caller(1.0, 1e20) == round_to_offset(1.0, 1e20) == 0.0


def test_literal_arguments_share_one_compilation():
    double = kernel(lambda x: 2 * x)
    assert kernel(lambda x: double(1) + double(2) + double(x))(3) == 12
    assert len(double.signatures) == 1


def test_an_inline_function_is_never_compiled_separately():
    get_mode = inline_in_kernels(lambda: 1, python_implementation=lambda: 2)

    @kernel
    def call_get_mode():
        raise_if_cancelled()
        return get_mode()

    assert (call_get_mode(), get_python_function(call_get_mode)()) == (1, 2)
    assert get_mode.signatures == []
