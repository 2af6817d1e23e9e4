"""Recompiling and inspecting a user's ``@njit`` function."""

import functools
from typing import Any

import numba


@functools.lru_cache(maxsize=256)
def enable_bounds_checks(function: Any) -> Any:
    """A copy of ``function`` that raises IndexError, unless it has an explicit ``boundscheck=False``."""
    options = dict(function.targetoptions)
    options["boundscheck"] = options.get("boundscheck") is not False
    return numba.jit(locals=function.locals, **options)(function.py_func)


def uses_global_generator(function: Any) -> bool:
    """Whether the compiled ``function``, or one that it calls, draws from ``np.random`` or ``random``."""
    symbols = ("numba_get_np_random_state", "numba_get_py_random_state")
    return any(symbol in code for code in function.inspect_llvm().values() for symbol in symbols)
