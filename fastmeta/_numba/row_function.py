"""The address of a user's ``@njit`` function of one vector."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from fastmeta._numba.function_pointer import get_function_address


def get_row_function_address(function: Any, args: tuple[Any, ...] = ()) -> int:
    """The address of ``function(x, *args) -> float64``, or 0 if it must be called from Python."""
    if not is_jitted(function) or function.py_func.__code__.co_argcount != 1 + len(args):
        return 0
    # Other types may be defined by the user, and must not enter the package's disk cache.
    if not all(isinstance(arg, np.ndarray | np.number | int | float) for arg in args):
        return 0
    return get_function_address(function, (types.float64[::1], *map(numba.typeof, args)), types.float64)
