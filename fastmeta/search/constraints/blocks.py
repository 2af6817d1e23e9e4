"""Parsing of ``constraints=`` into blocks: functions of one point, with limits on their outputs."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types

from fastmeta._numba.function_pointer import get_function_address
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice
from fastmeta.objectives.suites.problem import ConstrainedProblem
from fastmeta.search.constraints.system import evaluate_linear_block
from fastmeta.search.python_step import BATCH_ARGUMENTS

_NO_DATA = np.zeros(0)


@functools.lru_cache(maxsize=64)
def _compile_block(function: Any, returns_scalar: bool) -> int:
    """The address of a block's kernel for an ``@njit`` function of one point, or 0 if it needs Python."""

    def store_scalar(point: Floats, outputs: Floats, data: Floats) -> None:
        outputs[0] = function(point[0])

    def store_sequence(point: Floats, outputs: Floats, data: Floats) -> None:
        values = function(point[0])
        if len(values) != len(outputs):
            raise ValueError(
                "A function in constraints must return the same number of values at every point."
            )
        for k in range(len(outputs)):
            outputs[k] = values[k]

    try:
        compiled = numba.njit(store_scalar if returns_scalar else store_sequence)
        return get_function_address(compiled, BATCH_ARGUMENTS, types.none)
    except numba.TypingError:  # such as a tuple of mixed types
        return 0


@dataclass(frozen=True, eq=False)
class _LinearFunction:
    matrix: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.matrix @ x


class ConstraintBlock:
    """``lower <= function(x, *args) <= upper``. One call at ``probe_point`` gives the number of outputs."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        limits: tuple[Any, Any],
        probe_point: Floats,
        args: tuple[Any, ...] = (),
    ) -> None:
        if not callable(function):
            raise ValueError(f"The function of {name} must be callable; got {function!r}.")
        self._name, self._function, self._args = name, function, args
        try:
            result = function(probe_point.copy(), *args)
        except Exception as error:
            error.add_note(f"{name} was called with one point, of shape {probe_point.shape}.")
            raise
        if isinstance(result, list | tuple):  # in an array, a boolean among numbers would become 0 or 1
            for item in result:
                self._parse_outputs(item)
        self._returns_scalar, output_count = np.isscalar(result), len(self._parse_outputs(result))
        try:
            self.lower, self.upper = (np.full(output_count, np.ravel(limit), np.float64) for limit in limits)
        except TypeError, ValueError:
            raise ValueError(
                f"lb and ub of {name} must be numbers, or one for each of its {output_count} values; "
                f"got {limits[0]!r} and {limits[1]!r}."
            ) from None
        if not ((self.lower <= self.upper) & (self.lower < math.inf) & (self.upper > -math.inf)).all():
            raise ValueError(f"No value lies between lb and ub of {name}; got {self.lower} and {self.upper}.")

    def _parse_outputs(self, result: Any) -> Floats:
        try:
            outputs = np.asarray(result)
        except ValueError:  # scalars mixed with arrays
            outputs = np.concatenate([np.ravel(item) for item in result])
        if outputs.dtype.kind == "b":
            raise ValueError(
                f"{self._name} must return numbers, not True or False: write a <= b as g(x) = a - b. "
                f"Got {result!r}."
            )
        if outputs.dtype.kind not in "fiu":
            raise ValueError(f"{self._name} must return real numbers; got {result!r}.")
        return outputs.ravel()

    def fill_outputs(self, x: Floats, outputs: Floats) -> None:
        """Evaluate the function in Python."""
        result = self._function(x.copy(), *self._args)
        if isinstance(result, float) and len(outputs) == 1:
            outputs[0] = result
        elif len(values := self._parse_outputs(result)) == len(outputs):
            outputs[:] = values
        else:
            raise ValueError(
                f"{self._name} must return the same number of values at every point; "
                f"got {len(outputs)}, then {len(values)}."
            )

    def get_kernel(self) -> tuple[int, Floats]:
        """(the address of a kernel ``(point, outputs, data)``, its data). The address is 0 for Python."""
        function = self._function
        problem: Any = getattr(function, "__self__", None)
        if self._args:
            return 0, _NO_DATA
        if isinstance(function, _LinearFunction):
            address = get_function_address(evaluate_linear_block, BATCH_ARGUMENTS, types.none)
            return address, function.matrix.ravel()
        if hasattr(problem, "evaluate_constraints") and function == _get_problem_function(problem):
            address = get_function_address(problem.evaluate_constraints, BATCH_ARGUMENTS, types.none)
            return address, problem.data
        return _compile_block(function, self._returns_scalar) if hasattr(function, "py_func") else 0, _NO_DATA


def _get_problem_function(problem: Any) -> Any:
    """The method that wraps a problem's kernel, and not a subclass's override of it."""
    return ConstrainedProblem.constraints.__get__(problem)


def _parse_block(name: str, item: Any, probe_point: Floats) -> ConstraintBlock:
    if isinstance(item, Mapping):
        if unknown := item.keys() - {"type", "fun", "jac", "args"}:
            raise ValueError(f"{name} takes the keys 'type', 'fun', 'jac' and 'args'; got {unknown.pop()!r}.")
        kind = item.get("type")
        kind = check_choice(
            f"{name}['type']", kind.lower() if isinstance(kind, str) else kind, ("eq", "ineq")
        )
        args = item.get("args", ())
        args = tuple(args) if isinstance(args, list | tuple) else (args,)
        function: Any = item.get("fun")
        return ConstraintBlock(name, function, (0.0, 0.0 if kind == "eq" else math.inf), probe_point, args)
    if callable(item):
        return ConstraintBlock(name, item, (-math.inf, 0.0), probe_point)
    if not (hasattr(item, "lb") and hasattr(item, "ub")):
        raise ValueError(
            f"{name} must be a function g(x) <= 0, or a SciPy constraint object or dict; got {item!r}."
        )
    if np.any(getattr(item, "keep_feasible", False)):
        raise ValueError(f"keep_feasible must be False in {name}: a search also evaluates infeasible points.")
    function = getattr(item, "fun", np.asarray)  # a ``Bounds`` limits x itself
    if hasattr(item, "A"):
        matrix = np.array(item.A.toarray() if hasattr(item.A, "toarray") else item.A, np.float64, ndmin=2)
        if matrix.shape[1:] != probe_point.shape:
            raise ValueError(f"A of {name} must have {len(probe_point)} columns; got shape {matrix.shape}.")
        function = _LinearFunction(matrix)
    return ConstraintBlock(name, function, (item.lb, item.ub), probe_point)


def parse_blocks(constraints: Any, probe_point: Floats) -> list[ConstraintBlock]:
    """One block for ``constraints``, or for each of its items if it is a list or a tuple."""
    if isinstance(constraints, list | tuple):
        return [_parse_block(f"constraints[{i}]", item, probe_point) for i, item in enumerate(constraints)]
    return [_parse_block("constraints", constraints, probe_point)]
