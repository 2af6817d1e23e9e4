"""A user's operator or initializer: a plain or ``@njit`` function that returns one point."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import types

from fastmeta._utils.array_types import Floats
from fastmeta.optimizers.base import Operator, OptimizerState
from fastmeta.optimizers.strategies.catalog import SELECTION_SETTINGS, parse_selection
from fastmeta.optimizers.strategies.injection import (
    SEARCH_VALUES,
    compile_caller,
    get_function_name,
    is_compiled,
    select_parameters,
)

_BATCH_VALUES = SEARCH_VALUES | {
    "population": "state.latest_candidates.copy()",
    "costs": "state.latest_costs.copy()",
}
_OPERATOR_PARAMETERS = ("x", *_BATCH_VALUES)
_INITIALIZER_PARAMETERS = ("x", "index", "lower", "upper", "rng")
_SIGNATURE = ((OptimizerState, types.float64[::1], types.float64[:, ::1]), types.none)
_CALLER_SOURCE = """
def call_function(state, parameters, trials):
    if seeds_globals:
        seed_global_generators(state.rng)
    {assignments}
    for index in range(len(trials)):
        x = trials[index]
        point = function({arguments})
        if len(point) != len(x):
            raise ValueError(length_message)
        for j in range(len(x)):
            x[j] = point[j]
            if np.isnan(x[j]):
                raise ValueError(nan_message)
"""
_LENGTH_MESSAGE = "{} must return one point, with a value for each variable"
_NAN_MESSAGE = "{} returned a point that contains NaN."


@functools.lru_cache(maxsize=256)
def _compile_operator(function: Any, names: tuple[str, ...], settings: Mapping[str, Any]) -> Any:
    name = get_function_name(function)
    source = _CALLER_SOURCE.format(
        assignments="; ".join(f"{key} = {_BATCH_VALUES[key]}" for key in names if key in _BATCH_VALUES),
        arguments=", ".join(
            [*(f"{key}={key}" for key in names), *(f"{key}=setting_{key}" for key in settings)]
        ),
    )
    namespace = {f"setting_{key}": value for key, value in settings.items()}
    namespace |= {
        "length_message": _LENGTH_MESSAGE.format(name) + ".",
        "nan_message": _NAN_MESSAGE.format(name),
    }
    return compile_caller(function, source, namespace, _SIGNATURE, "return a 1-D array of real numbers")


def _create_python_operator(
    function: Any, names: tuple[str, ...], settings: Mapping[str, Any]
) -> Callable[..., None]:
    name = get_function_name(function)
    expressions = {
        key: compile(text, key, "eval")
        for key, text in (_BATCH_VALUES | {"rng": "rng"}).items()
        if key in names
    }

    def apply_function(state: OptimizerState, trials: Floats, rng: np.random.Generator) -> None:
        arguments = {key: eval(code, {"state": state, "rng": rng}) for key, code in expressions.items()}
        arguments.update(settings)
        for index, x in enumerate(trials.copy()):
            if "x" in names:
                arguments["x"] = x
            if "index" in names:
                arguments["index"] = index
            point = np.asarray(result := function(**arguments))
            if point.shape != x.shape or point.dtype.kind not in "fiub":
                raise ValueError(f"{_LENGTH_MESSAGE.format(name)}; got {result!r}.")
            trials[index] = point
        if np.isnan(trials).any():
            raise ValueError(_NAN_MESSAGE.format(name))

    return apply_function


def create_user_operator(function: Any, given: Mapping[str, Any], is_initial: bool) -> Operator:
    """The operator for ``function`` with the ``given`` settings. An initializer replaces generation 0."""
    name = get_function_name(function)
    settings = frozendict({key: given[key] for key in given if is_initial or key not in SELECTION_SETTINGS})
    available = _INITIALIZER_PARAMETERS if is_initial else _OPERATOR_PARAMETERS
    names = tuple(select_parameters(function, available, settings))
    fields = {"is_greedy": False} if is_initial else parse_selection(name, given, ("all", "best"))
    if not is_compiled(function):
        apply_function = _create_python_operator(function, names, settings)
    elif invalid := [
        key for key, value in settings.items() if not isinstance(value, int | float | str | None)
    ]:
        raise ValueError(
            f"{name}.{invalid[0]} must be a number or a string, as {name} is @njit; "
            f"got {settings[invalid[0]]!r}."
        )
    else:
        apply_function = _compile_operator(function, names, settings)
    return Operator(
        apply_function,
        is_initial=is_initial,
        reads_population="population" in names or "costs" in names,
        is_python=not is_compiled(function),
        **fields,
    )
