"""``CompiledSearch``: a search that users run inside their own ``@njit`` and ``prange`` code."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from fastmeta._numba.export import export_kernel
from fastmeta._numba.function_pointer import get_function_address
from fastmeta._numba.struct_method import define_method, hash_types, infer_plain_types
from fastmeta.objectives.base import Objective
from fastmeta.objectives.evaluator import open_evaluator
from fastmeta.search.arguments import DEFAULT_EQUALITY_TOLERANCE, Method, get_problem_settings
from fastmeta.search.compiled_run import SearchPlan, SearchResult, run_plan
from fastmeta.search.loop import SearchLoop, advance_loop
from fastmeta.search.minimize import minimize
from fastmeta.search.reset import create_snapshot
from fastmeta.search.run import SearchRun


class CompiledSearch(SearchPlan):
    """A search to pass as an argument to an ``@njit`` function, where any thread can call ``run``.

    The parameters are those of ``minimize``. ``fun`` must be a compiled ``Objective`` or an ``@njit``
    function returning a float, and the method and the constraints must be compiled too. If ``fun`` takes
    arguments after ``x``, ``example_args`` gives their types, and each ``run`` their values.
    """

    def __init__(
        self,
        fun: Callable[..., Any],
        bounds: Any = None,
        method: Method = None,
        *,
        population: int | None = None,
        generations: int | None = None,
        max_evals: int | None = None,
        example_args: tuple[Any, ...] = (),
        x0: ArrayLike | None = None,
        integrality: ArrayLike | None = None,
        constraints: Any = None,
        equality_tolerance: float = DEFAULT_EQUALITY_TOLERANCE,
        target: float | None = None,
        stall: int | None = None,
    ) -> None:
        super().__init__()
        self._fun, self._example_args = fun, example_args
        self._settings: dict[str, Any] = {
            "bounds": getattr(fun, "bounds", None) if bounds is None else bounds,
            "method": method,
            "population": population,
            "generations": generations,
            "max_evals": max_evals,
            "x0": x0,
            **get_problem_settings(fun, integrality, constraints),
            "equality_tolerance": equality_tolerance,
            "target": target,
            "stall": stall,
        }
        self._template = SearchRun(rng=0, **self._settings)  # owns the memory that the snapshot shares
        if not self._template.is_compiled:
            raise ValueError(
                "CompiledSearch needs a method, operators and constraints that are built in or @njit "
                f"functions; got method={method!r} and constraints={constraints!r}. Use minimize instead."
            )
        self._link_objective()
        self.snapshot = create_snapshot(self._template.loop)
        self.advance_address = get_function_address(advance_loop, (SearchLoop,), types.int64)

    def _link_objective(self) -> None:
        fun, example_args, loop = self._fun, self._example_args, self._template.loop
        if not isinstance(example_args, tuple) or (argument_types := infer_plain_types(example_args)) is None:
            raise ValueError(
                "example_args must be a tuple of numbers, arrays, Net, Similarity or plain tuples of these; "
                f"got {example_args!r}."
            )
        self.argument_types_hash = hash_types(argument_types)
        if isinstance(fun, Objective):
            with open_evaluator(fun, self._template.budget.dim, example_args, False, 1) as evaluator:
                # A read-only view, so that the runs share the objective's data instead of copying it.
                loop.objective_data = np.broadcast_to(evaluator.data, evaluator.data.shape)
                loop.evaluate_address = evaluator.address
        else:
            signature = (types.float64[::1], *argument_types)
            if hasattr(fun, "py_func") and fun.py_func.__code__.co_argcount == len(signature):
                self.function_address = get_function_address(fun, signature, types.float64)
        if not (loop.evaluate_address or self.function_address):
            raise ValueError(
                "fun must be a compiled Objective, or an @njit function of x and the "
                f"{len(example_args)} example_args that returns a float; got {fun!r}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        # The addresses are valid only in this process.
        create = functools.partial(type(self), example_args=self._example_args, **self._settings)
        return create, (self._fun,)

    def run(self, seed: int, args: tuple[Any, ...] = ()) -> SearchResult:
        """The result of ``minimize(fun, ..., args=args, rng=seed)``, bit for bit, as a named tuple."""
        # Unlike the kernel, ``minimize`` responds to Ctrl-C.
        result = minimize(self._fun, args=args, rng=seed, n_jobs=1, **self._settings)
        return SearchResult(*(result[name] for name in SearchResult._fields))


_run_plan = export_kernel(run_plan, __name__, (pkgutil.resolve_name, (f"{__name__}:_run_plan",)))


def _run_compiled(search: CompiledSearch, seed: int, args: tuple[Any, ...] = ()) -> SearchResult:
    # A ``prange`` index is unsigned, which would compile the kernel a second time.
    return _run_plan(search, np.int64(seed), args)  # type: ignore[arg-type]


define_method(CompiledSearch, "run", _run_compiled)
