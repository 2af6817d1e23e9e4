"""``Evaluator``: one interface to every kind of objective that ``minimize`` takes."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import types

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer, get_function_address
from fastmeta._numba.python_callback import PythonCallback
from fastmeta._numba.row_function import get_row_function_address
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta.objectives.base import Objective
from fastmeta.objectives.costs import parse_cost
from fastmeta.objectives.parallel_evaluation import (
    MIN_THREADED_BATCH_SECONDS,
    BatchFunction,
    distribute_over_threads,
    open_python_workers,
)

_EVALUATE_ARGUMENTS = (types.float64[:, ::1], types.float64[::1], types.float64[::1])


@dataclass
class Evaluator:
    """``evaluate(points, costs)`` for Python, and a kernel for the loop if ``address`` is not 0."""

    evaluate: BatchFunction
    worker_count: int = 1
    address: int = 0  # of ``kernel(points, costs, data)``
    data: Floats = field(default_factory=lambda: np.zeros(0))
    requires_full_batches: bool = False
    needs_gil: bool = False
    may_raise: bool = True

    def select_address(self, batch_seconds: float) -> int:
        """``address``, or 0 if a batch of this duration (0 if unknown) should be split over the workers."""
        is_fast = 0 < batch_seconds * self.worker_count <= MIN_THREADED_BATCH_SECONDS
        return self.address if self.worker_count == 1 or is_fast else 0


@kernel(allocates=False)
def _evaluate_rows(points: Floats, costs: Floats, data: Floats) -> None:
    """``data[0]`` is the address of a function of one row."""
    for i in range(len(points)):
        costs[i] = call_function_pointer(int(data[0]), (points[i],), 0.0)


@kernel
def _evaluate_rows_with_args(address: int, args: tuple[Any, ...], points: Floats, costs: Floats) -> None:
    for i in range(len(points)):
        arguments = (points[i],) + args  # noqa: RUF005 (Numba cannot unpack here)
        costs[i] = call_function_pointer(address, arguments, 0.0)


def _create_evaluator(evaluate: Any, data: Floats) -> Evaluator:
    """The evaluator of ``evaluate(points, costs, data)``, which may be a kernel or plain Python."""
    address = get_function_address(evaluate, _EVALUATE_ARGUMENTS, types.none)
    return Evaluator(lambda points, costs: evaluate(points, costs, data), address=address, data=data)


@contextlib.contextmanager
def open_evaluator(
    fun: Any, dim: int, args: Any, vectorized: bool, n_jobs: int | None
) -> Iterator[Evaluator]:
    """The evaluator of ``fun``. Its threads or processes last for the ``with`` block."""
    args, worker_count = args if isinstance(args, tuple) else (args,), resolve_thread_count(n_jobs)
    if isinstance(fun, Objective):
        if args:
            raise ValueError(f"args must be empty when fun is an Objective; got {len(args)} of them.")
        if dim != len(fun.bounds):
            raise ValueError(f"fun has {len(fun.bounds)} variables, but bounds has {dim}.")
        evaluator = _create_evaluator(fun.evaluate, np.require(fun.data, np.float64, ("C", "A")))
        evaluator.requires_full_batches, evaluator.may_raise = fun.requires_full_batches, fun.may_raise
    elif not vectorized and (address := get_row_function_address(fun, args)):
        if args:
            evaluator = Evaluator(functools.partial(_evaluate_rows_with_args, address, args))
        else:
            evaluator = _create_evaluator(_evaluate_rows, np.array([float(address)]))
    elif worker_count == 1 and not vectorized:
        # This local keeps alive the objects whose addresses are in ``callback.data``.
        callback = PythonCallback((lambda x: fun(x, *args)) if args else fun, dim, parse_cost)
        evaluator = _create_evaluator(callback.evaluate, callback.data)
        evaluator.needs_gil = True
    else:
        with open_python_workers(fun, args, vectorized, worker_count) as evaluate:
            yield Evaluator(evaluate, worker_count, requires_full_batches=bool(vectorized))
        return
    if worker_count == 1 or evaluator.requires_full_batches:
        yield evaluator
        return
    with ThreadPool(worker_count) as pool:
        evaluator.evaluate = distribute_over_threads(evaluator.evaluate, pool)
        evaluator.worker_count = worker_count
        yield evaluator
