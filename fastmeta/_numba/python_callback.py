"""Calls to a plain Python objective from inside the compiled loop.

Returning to Python for each batch costs several microseconds, which is more than many objectives take.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

# CPython's C API, with objects as addresses. A result of 0 means that an exception has been set.
_OBJECT = types.intp
_acquire_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
_release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
_call_without_arguments = types.ExternalFunction("PyObject_CallNoArgs", _OBJECT(_OBJECT))
_call_with_argument = types.ExternalFunction("PyObject_CallOneArg", _OBJECT(_OBJECT, _OBJECT))
_is_instance = types.ExternalFunction("PyObject_IsInstance", types.intc(_OBJECT, _OBJECT))
_unbox_float = types.ExternalFunction("PyFloat_AsDouble", types.float64(_OBJECT))
_release_reference = types.ExternalFunction("Py_DecRef", types.void(_OBJECT))

_HEADER_SIZE = 4  # object addresses at the start of ``data``; the buffer for one row follows


@intrinsic
def _propagate_exception(context: Any) -> Any:
    """Return from the kernel with the Python exception that is already set."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate_code


@kernel(allocates=False, forceinline=True)
def _call_and_release_argument(function: int, argument: int) -> int:
    if argument == 0:
        return 0
    result = _call_with_argument(function, argument)
    _release_reference(argument)
    return result


@kernel(allocates=False)
def _evaluate_rows(points: Floats, costs: Floats, data: Floats) -> None:
    fun, to_float, float_type, copy_row = int(data[0]), int(data[1]), int(data[2]), int(data[3])
    gil_state, result = _acquire_gil(), 1
    for i in range(len(points)):
        copy_array(points[i], data[_HEADER_SIZE:])
        result = _call_and_release_argument(fun, _call_without_arguments(copy_row))
        if result and _is_instance(result, float_type) != 1:
            result = _call_and_release_argument(to_float, result)
        if result == 0:
            break
        costs[i] = _unbox_float(result)
        _release_reference(result)
    _release_gil(gil_state)
    if result == 0:
        _propagate_exception()


class PythonCallback:
    """The kernel ``evaluate(points, costs, data)`` and its ``data`` for a Python function ``fun(x)``.

    They are valid while this object is alive, on one thread at a time. Each call of ``fun`` gets a new array
    of shape (dim,). ``to_float`` converts any result that is not a float.
    """

    def __init__(self, fun: Callable[[Floats], Any], dim: int, to_float: Callable[[Any], float]) -> None:
        self.evaluate, self.data = _evaluate_rows, np.zeros(_HEADER_SIZE + dim)
        self._objects = (fun, to_float, float, self.data[_HEADER_SIZE:].copy)
        self.data[:_HEADER_SIZE] = [id(item) for item in self._objects]
