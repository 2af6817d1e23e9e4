"""Stores the addresses of an optimizer's kernels in a loop. They are valid only in the current process."""

import functools
from typing import Any

import numpy as np
from numba import types

from fastmeta._numba.function_pointer import get_function_address
from fastmeta.optimizers.base import Operator, Optimizer, OptimizerState
from fastmeta.search.loop import SearchLoop
from fastmeta.search.operator_pipeline import OperatorPipeline, advance_operators, call_python_operator
from fastmeta.search.python_step import PythonStep

_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
_INITIALIZER_ARGUMENTS = (types.uint64[::1], _VECTOR, _VECTOR, _VECTOR, _MATRIX)
_OPERATOR_ARGUMENTS = (OptimizerState, _VECTOR, _MATRIX)
_PIPELINE_ARGUMENTS = (OperatorPipeline, OptimizerState, types.boolean, types.boolean)


# Cached, because hashing Numba's types would take much of the set-up time of a small search.
@functools.lru_cache(maxsize=256)
def _get_step_addresses(ask: Any, tell: Any, state_class: Any) -> tuple[int, int]:
    arguments = (state_class,)
    return get_function_address(ask, arguments, types.int64), get_function_address(
        tell, arguments, types.boolean
    )


@functools.lru_cache(maxsize=256)
def _get_initializer_address(function: Any) -> int:
    if address := get_function_address(function, _INITIALIZER_ARGUMENTS, types.none):
        return address
    raise ValueError(f"An initializer's kernel must be an @njit function returning None; got {function!r}.")


@functools.lru_cache(maxsize=256)
def _get_operator_address(function: Any) -> int:
    if address := get_function_address(function, _OPERATOR_ARGUMENTS, types.none):
        return address
    raise ValueError(f"An operator's kernel must be an @njit function returning None; got {function!r}.")


def link_optimizer(loop: SearchLoop, optimizer: Optimizer) -> None:
    """Set the addresses and parameters of the initializer, ``ask`` and ``tell``."""
    loop.ask_address, loop.tell_address = _get_step_addresses(*optimizer.kernels, type(loop.state))
    if not (loop.ask_address and loop.tell_address):
        raise ValueError(
            f"{type(optimizer).__name__}.kernels must be two @njit functions, returning an int and a bool. "
            "For plain Python, override the methods ask() and tell(candidates, costs)."
        )
    if initializer := optimizer.get_initializer():
        loop.initializer_address = _get_initializer_address(initializer.kernel)
        loop.initializer_parameters = initializer.compute_parameters(
            loop.state.population, len(loop.state.lower)
        )


def create_pipeline(operators: tuple[Operator, ...], state: OptimizerState) -> OperatorPipeline:
    """The pipeline for batches the size of those of ``state``, which ``link_operators`` completes."""
    row_count = len(state.candidates)
    if any(operator.reads_population for operator in operators):
        state.latest_candidates = np.zeros((state.population, len(state.lower)))
        state.latest_costs = np.zeros(state.population)
    return OperatorPipeline(
        probabilities=np.array([operator.probability for operator in operators], np.float64),
        applied_generations=np.zeros(len(operators), np.int64),
        trials=np.zeros_like(state.candidates),
        constraint_values=np.zeros_like(state.constraint_values),
        **{name: np.zeros(row_count) for name in ("costs", "raw_costs", "violations")},
        **{name: np.zeros(row_count, np.int64) for name in ("target_rows", "trial_order", "candidate_order")},
    )


def link_operators(loop: SearchLoop, operators: tuple[Operator, ...], rng: Any) -> None:
    """Set the operators' addresses and parameters. Those in Python draw from the NumPy generator ``rng``."""
    pipeline, state = loop.operators, loop.state

    def apply_python_operator(function: Any) -> None:
        function(state, pipeline.trials[: pipeline.trial_count], rng)

    steps = vars(loop)["_python_steps"] = []  # alive for as long as the loop
    rows, parameters, start = [], [], 0
    for operator in operators:
        function, values = operator.kernel, np.asarray(operator.parameters, np.float64)
        if operator.is_python:
            steps.append(PythonStep(functools.partial(apply_python_operator, function)))
            function, values = call_python_operator, steps[-1].data
        flags = (operator.targets_best, operator.is_greedy, operator.is_initial)
        rows.append((_get_operator_address(function), start, start + len(values), *flags))
        parameters.append(values)
        start += len(values)
    pipeline.table, pipeline.parameters = np.array(rows, np.int64), np.concatenate(parameters)
    loop.operators_address = get_function_address(advance_operators, _PIPELINE_ARGUMENTS, types.boolean)
