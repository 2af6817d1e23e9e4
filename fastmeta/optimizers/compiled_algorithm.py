"""``CompiledAlgorithm``: a user's whole method as two ``@njit`` functions, run inside the compiled loop."""

import functools
import keyword
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numba import types

from fastmeta._numba.struct import IndexMatrix, Vector, define_struct
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.strategies.injection import (
    SEARCH_VALUES,
    compile_caller,
    is_compiled,
    select_parameters,
)

type Layout = tuple[tuple[str, str, int], ...]  # (name, dtype, ndim) for each value of the user's state

MAX_NDIM = 3
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool_"}
_TELL_VALUES = {
    "candidates": "state.candidates[: state.candidate_count]",
    "costs": "state.costs[: state.candidate_count]",
}
_ASK_SOURCE = """
def call_function(state):
    if seeds_globals:
        seed_global_generators(state.rng)
    rows = np.atleast_2d(function({arguments}))
    row_count, dim = rows.shape
    if dim != len(state.lower):
        raise ValueError("ask_function must return rows with one value for each variable.")
    if not 1 <= row_count <= state.generation_cost:
        raise ValueError("ask_function must return from 1 to population * evaluations_per_member rows.")
    has_nan = False
    for i in range(row_count):
        for j in range(dim):
            state.candidates[i, j] = rows[i, j]
            has_nan |= np.isnan(state.candidates[i, j])
    if has_nan:
        raise ValueError("ask_function returned a candidate that contains NaN.")
    return row_count
"""
_TELL_SOURCE = """
def call_function(state):
    if seeds_globals:
        seed_global_generators(state.rng)
    function({arguments})
    state.told_count += state.candidate_count if state.generation else state.generation_cost
    is_complete = state.told_count >= state.generation_cost
    state.told_count -= state.generation_cost * is_complete
    return is_complete
"""


@define_struct
class CompiledAlgorithmState(OptimizerState):
    """All of the user's values share one buffer, so that one struct serves any algorithm."""

    storage: Vector
    extents: IndexMatrix  # for each value: its start in ``storage``, its size and its shape
    generation_cost: int
    told_count: int  # rows in this generation


def _format_view(index: int, dtype: str, ndim: int) -> str:
    """The expression for value ``index`` of the user's state."""
    flat = f"state.storage[state.extents[{index}, 0] :].view(np.{dtype})"
    shape = ", ".join(f"state.extents[{index}, {2 + axis}]" for axis in range(ndim))
    return f"{flat}[: state.extents[{index}, 1]].reshape({shape})" if ndim else f"{flat}[0]"


def _get_expressions(layout: Layout, is_ask: bool) -> dict[str, str]:
    views = {name: _format_view(index, dtype, ndim) for index, (name, dtype, ndim) in enumerate(layout)}
    return views | SEARCH_VALUES | ({} if is_ask else _TELL_VALUES)


@functools.lru_cache(maxsize=256)
def _compile_step(function: Any, layout: Layout, is_ask: bool) -> Any:
    expressions = _get_expressions(layout, is_ask)
    arguments = ", ".join(f"{name}={expressions[name]}" for name in select_parameters(function, expressions))
    source = _ASK_SOURCE if is_ask else _TELL_SOURCE
    signature = ((CompiledAlgorithmState,), types.int64 if is_ask else types.boolean)
    purpose = "return a 2-D array of real numbers" if is_ask else "accept the values that its parameters name"
    return compile_caller(function, source.format(arguments=arguments), {}, signature, purpose)


@dataclass(frozen=True)
class CompiledAlgorithm(Optimizer):
    """Your own method as two ``@njit`` functions. A search with it runs without the interpreter.

    A function's parameter names select its arguments: any key of the state, ``best``, ``best_cost``,
    ``lower``, ``upper``, ``generation``, ``generations``, ``progress`` and ``rng``, a NumPy generator.

    Parameters
    ----------
    ask_function
        Returns the next candidates, one a row. It is first called in generation 1.
    tell_function
        Can also take ``candidates``, clipped to the bounds, and ``costs``. It changes the state's arrays in
        place. In generation 0 it gets the initial population.
    create_arrays
        A plain function of ``(population, dim)`` that returns the state of one run: a dict of arrays, and of
        numbers, which are constant.
    evaluations_per_member
        A generation is this many evaluations for each member, in any number of batches.
    label
        The name in results.
    """

    ask_function: Callable[..., Any]
    tell_function: Callable[..., Any]
    create_arrays: Callable[[int, int], Mapping[str, Any]] | None = None
    _: KW_ONLY
    evaluations_per_member: float = 1
    label: str = "compiled"

    may_raise = True

    def __post_init__(self) -> None:
        self._check_real_setting("evaluations_per_member", 1, 1e6)
        if not (isinstance(self.label, str) and self.label):
            raise ValueError(f"label must be a non-empty string; got {self.label!r}.")
        if not (self.create_arrays is None or callable(self.create_arrays)):
            raise ValueError(
                f"create_arrays must be a function of (population, dim); got {self.create_arrays!r}."
            )
        layout = self._get_layout()
        for parameter in ("ask_function", "tell_function"):
            if not is_compiled(function := getattr(self, parameter)):
                raise ValueError(
                    f"{parameter} must be an @njit function; got {function!r}. For plain Python, pass "
                    "a class with ask() and tell(candidates, costs) as the method."
                )
            select_parameters(function, _get_expressions(layout, parameter == "ask_function"))

    def _create_values(self, population: int, dim: int) -> dict[str, Any]:
        values = self.create_arrays(population, dim) if self.create_arrays else {}
        if not isinstance(values, Mapping):
            raise ValueError(f"create_arrays must return a dict of arrays and numbers; got {values!r}.")
        arrays = {}
        for name, value in values.items():
            if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
                raise ValueError(f"Each key of create_arrays must be a parameter name; got {name!r}.")
            if name in SEARCH_VALUES or name in _TELL_VALUES:
                raise ValueError(f"The search supplies {name!r}, so create_arrays must use another key.")
            array = np.asarray(value)
            if array.dtype.kind not in _DTYPES or array.ndim > MAX_NDIM:
                raise ValueError(
                    f"{name!r} of create_arrays must be a number, or a real array of at most {MAX_NDIM} "
                    f"dimensions; got dtype {array.dtype} and shape {array.shape}."
                )
            arrays[name] = array.astype(_DTYPES[array.dtype.kind], copy=False)
        return arrays

    def _get_layout(self, population: int = 30, dim: int = 10) -> Layout:
        values = self._create_values(population, dim)
        return tuple((name, _DTYPES[array.dtype.kind], array.ndim) for name, array in values.items())

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.label

    @property
    def kernels(self) -> Any:  # type: ignore[override]
        layout = self._get_layout()
        return _compile_step(self.ask_function, layout, True), _compile_step(
            self.tell_function, layout, False
        )

    def get_generation_cost(self, population: int) -> int:
        return math.ceil(round(self.evaluations_per_member * population, 6))

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        return self.get_generation_cost(budget.population)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        if (layout := self._get_layout(budget.population, budget.dim)) != self._get_layout():
            raise ValueError(
                "create_arrays must return the same keys, dtypes and numbers of dimensions for any "
                f"population and dim; got {self._get_layout()} and {layout}."
            )
        arrays = self._create_values(budget.population, budget.dim).values()
        extents, start = np.zeros((len(arrays), 2 + MAX_NDIM), np.int64), 0
        for extent, array in zip(extents, arrays, strict=True):
            extent[: 2 + array.ndim] = start, array.size, *array.shape
            start += array.size
        storage = np.zeros(start + 1)
        for extent, array in zip(extents, arrays, strict=True):
            storage[extent[0] :].view(array.dtype)[: array.size] = array.ravel()
        return CompiledAlgorithmState(
            storage=storage, extents=extents, generation_cost=self.get_generation_cost(budget.population)
        )
