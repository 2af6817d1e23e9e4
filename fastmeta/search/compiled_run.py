"""One whole search as a kernel. Each call has its own copy of the state, so threads can share the plan."""

from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._numba.struct import Struct, define_struct
from fastmeta._numba.struct_copy import cast_to_struct
from fastmeta._numba.struct_method import hash_item_types
from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.validation import UNLIMITED
from fastmeta.kernels.random import new_state
from fastmeta.search.constraints.ranking import measure_violations
from fastmeta.search.loop import EVALUATE, EVALUATED, FINISHED, SearchLoop
from fastmeta.search.reset import SearchSnapshot, reset_search


class SearchResult(NamedTuple):
    """The numeric fields of the result of ``minimize``."""

    x: Floats
    fun: float
    constr_violation: float
    nfev: int
    nit: int
    history: Floats
    history_nfev: Ints


@define_struct
class SearchPlan(Struct):
    snapshot: SearchSnapshot
    advance_address: int
    function_address: int  # of ``fun(x, *args)``, if the loop has no ``evaluate_address``
    argument_types_hash: int


@kernel
def _drain_history(loop: SearchLoop, history: Floats, row_count: int) -> tuple[Floats, int]:
    """Move the loop's rows after the first ``row_count`` of ``history``, which grows if it is full."""
    new_row_count = row_count + loop.history_row_count
    if new_row_count > len(history):
        previous_history, history = history, np.empty((2 * new_row_count, 2))
        copy_array(previous_history, history)
    copy_array(loop.history[: loop.history_row_count], history[row_count:])
    loop.history_row_count = 0
    return history, new_row_count


@kernel
def _build_result(loop: SearchLoop, history: Floats) -> SearchResult:
    state = loop.state
    if state.best_cost == np.inf:
        raise ValueError("The objective returned no finite value.")
    x, costs, nfev = np.empty(len(state.best_x)), np.empty(len(history)), np.empty(len(history), np.int64)
    copy_array(state.best_x, x)
    for j in state.integer_indices:
        x[j] = np.rint(x[j]) + 0.0
    for row in range(len(history)):
        nfev[row], costs[row] = history[row, 0], history[row, 1]
    violations = measure_violations(
        state.best_constraint_values, state.equality_count, state.equality_tolerance
    )
    violation = violations[1] if state.best_violation > 0.0 else 0.0
    return SearchResult(x, state.best_raw_cost, violation, state.nfev, len(history) - 1, costs, nfev)


@kernel
def _run_in_arena(plan: SearchPlan, arena: Ints, args: tuple[Any, ...]) -> SearchResult:
    """``loop`` holds no reference to ``arena``; the caller's keeps it alive."""
    loop, row_count = cast_to_struct(arena, plan.snapshot.template), 0
    history: Floats = np.empty((0, 2))
    while True:
        loop.evaluation_quota = UNLIMITED
        status = call_function_pointer(plan.advance_address, (loop,), 0)
        if status == EVALUATE:
            for i in range(loop.chunk_start, loop.chunk_stop):
                arguments = (loop.points[i],) + args  # noqa: RUF005 (Numba cannot unpack here)
                loop.point_costs[i] = call_function_pointer(plan.function_address, arguments, 0.0)
            loop.phase = EVALUATED
        else:
            history, row_count = _drain_history(loop, history, row_count)
            if status == FINISHED:
                return _build_result(loop, history[:row_count])


@kernel
def run_plan(plan: SearchPlan, seed: int, args: tuple[Any, ...]) -> SearchResult:
    if seed < 0:
        raise ValueError("seed must be an integer from 0 to 2**63 - 1.")
    if hash_item_types(args) != plan.argument_types_hash:
        raise ValueError(
            "args must have the types of example_args: the same length and, for each array, "
            "the same dtype, number of dimensions, layout and writability."
        )
    arena = np.empty(len(plan.snapshot.image), np.int64)
    reset_search(plan.snapshot, arena, new_state(seed, 0))
    return _run_in_arena(plan, arena, args)
