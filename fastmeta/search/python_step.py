"""Calls from the loop to a Python closure, which reads and writes the loop's arrays itself."""

from collections.abc import Callable

import numpy as np
from numba import types

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer, get_function_address
from fastmeta._numba.python_callback import PythonCallback
from fastmeta._utils.array_types import Floats

BATCH_ARGUMENTS = (types.float64[:, ::1], types.float64[::1], types.float64[::1])


class PythonStep:
    """``call_python_step(rows, data)`` calls ``function()``, with any copy of ``data``, while this exists."""

    def __init__(self, function: Callable[[], None]) -> None:
        def call_function(empty_row: Floats) -> float:
            function()
            return 0.0

        self._callback = PythonCallback(call_function, 0, float)
        address = get_function_address(self._callback.evaluate, BATCH_ARGUMENTS, types.none)
        self.data = np.array([address, 0.0, *self._callback.data])


@kernel(allocates=False, forceinline=True)
def call_python_step(rows: Floats, data: Floats) -> None:
    """``rows`` is any matrix with at least one row. It is not read."""
    call_function_pointer(int(data[0]), (rows[:1], data[1:2], data[2:]), None)
