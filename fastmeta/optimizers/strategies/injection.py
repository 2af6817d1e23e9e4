"""Calls to a user's function, whose parameter names select the values that it gets."""

import functools
import inspect
import random
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numba
import numpy as np
from numba import types

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import get_function_address
from fastmeta._numba.numpy_generator import create_generator
from fastmeta._numba.user_function import enable_bounds_checks, uses_global_generator
from fastmeta.kernels.random import COUNTER_STEP, RngState, draw_integer, draw_uniform_at, mix_bits

# Parameter name -> its value, as an expression that is valid in Python and in a kernel. Arrays are copied,
# so that a function cannot corrupt the search.
SEARCH_VALUES = {
    "best": "state.best_x.copy()",
    "best_cost": "state.best_cost",
    "lower": "state.lower.copy()",
    "upper": "state.upper.copy()",
    "generation": "state.generation",
    "generations": "state.planned_generations",
    "progress": "state.progress",
    "rng": "create_generator(state.rng, generator_addresses)",
}


def is_compiled(function: Any) -> bool:
    return hasattr(function, "py_func")


def get_function_name(function: Any) -> str:
    function = getattr(function, "func", function)  # a ``functools.partial``
    return getattr(function, "__name__", type(function).__name__)


def select_parameters(function: Any, available: Collection[str], settings: Collection[str] = ()) -> list[str]:
    """The parameters of ``function`` that are ``available``. Others need a default or ``settings``."""
    name = get_function_name(function)
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters
    for key, parameter in parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(f"{name} must have only parameters that can be passed by name; got {parameter}.")
        if key not in available and key not in settings and parameter.default is parameter.empty:
            raise ValueError(
                f"{name} has the parameter {key!r}, which has no default and is none of "
                f"{', '.join(available)}."
            )
    if unknown := [key for key in settings if key not in parameters or key in available]:
        raise ValueError(f"{name} has no setting {unknown[0]!r}.")
    return [key for key in parameters if key in available]


@functools.cache
def _compile_bit_functions() -> tuple[Any, ...]:
    """NumPy's ``next_uint64``, ``next_uint32`` and ``next_double`` over a search's own generator state."""

    def draw_uint64(state: Any) -> Any:
        state[0] += COUNTER_STEP
        return mix_bits(state[0])

    def draw_double(state: Any) -> float:
        state[0] += COUNTER_STEP
        return draw_uniform_at(state[0])

    pointer = types.CPointer(types.uint64)
    functions = {types.uint64: draw_uint64, types.uint32: draw_uint64, types.float64: draw_double}
    return tuple(numba.cfunc(result(pointer))(function) for result, function in functions.items())


@kernel
def seed_global_generators(rng: RngState) -> None:
    """Seed this thread's ``np.random`` and ``random`` of compiled code, which are separate from Python's."""
    np.random.seed(draw_integer(rng, 2**32))  # noqa: NPY002
    random.seed(draw_integer(rng, 2**32))


def compile_caller(
    function: Any,
    source: str,
    namespace: Mapping[str, Any],
    signature: tuple[tuple[Any, ...], Any],
    purpose: str,
) -> Callable[..., Any]:
    """Compile ``source``, which defines ``call_function(state, ...)`` in terms of ``function``.

    Numba cannot pass arguments by names that are only known at run time, so the caller is generated text.
    It must seed the global generators if ``seeds_globals``. ``purpose`` completes an error message.
    """
    checked = enable_bounds_checks(function)
    for seeds_globals in (False, True):
        scope = {"np": np, "function": checked, "seeds_globals": seeds_globals, **namespace}
        scope |= {"create_generator": create_generator, "seed_global_generators": seed_global_generators}
        if "generator_addresses" in source:
            scope["generator_addresses"] = tuple(item.address for item in _compile_bit_functions())
        exec(source, scope)
        caller = numba.njit(nogil=True)(scope["call_function"])
        try:
            get_function_address(caller, *signature)
        except numba.errors.NumbaError as error:
            raise ValueError(
                f"{get_function_name(function)} must compile and {purpose}. Numba's error is shown above."
            ) from error
        if not uses_global_generator(checked):
            break
    return caller
