"""``classic``: F1 to F23 as objectives, plain, shifted or rotated."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._numba.row_function import get_row_function_address
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_integer
from fastmeta.kernels.random import fill_normal, new_state
from fastmeta.objectives.suites import classic_functions as functions
from fastmeta.objectives.suites import fixed_dimension
from fastmeta.objectives.suites.fixed_dimension import FixedDimensionProblem
from fastmeta.objectives.suites.problem import Problem, parse_shift


class FunctionDefinition(NamedTuple):
    name: str
    evaluate: Callable[[Floats], float]
    bound: float  # every variable is within ±bound
    optimum: float = 0.0  # of every variable
    minimum_per_variable: float = 0.0


DEFINITIONS = {
    "F1": FunctionDefinition("sphere", functions.evaluate_sphere, 100),
    "F2": FunctionDefinition("schwefel_2_22", functions.evaluate_schwefel_2_22, 10),
    "F3": FunctionDefinition("schwefel_1_2", functions.evaluate_schwefel_1_2, 100),
    "F4": FunctionDefinition("schwefel_2_21", functions.evaluate_schwefel_2_21, 100),
    "F5": FunctionDefinition("rosenbrock", functions.evaluate_rosenbrock, 30, 1.0),
    "F6": FunctionDefinition("step", functions.evaluate_step, 100, -0.5),
    "F7": FunctionDefinition("quartic", functions.evaluate_quartic, 1.28),
    "F8": FunctionDefinition(
        "schwefel", functions.evaluate_schwefel, 500, 420.9687463599821, -418.9828872724338
    ),
    "F9": FunctionDefinition("rastrigin", functions.evaluate_rastrigin, 5.12),
    "F10": FunctionDefinition("ackley", functions.evaluate_ackley, 32),
    "F11": FunctionDefinition("griewank", functions.evaluate_griewank, 600),
    "F12": FunctionDefinition("penalized_1", functions.evaluate_penalized_1, 50, -1.0),
    "F13": FunctionDefinition("penalized_2", functions.evaluate_penalized_2, 50, 1.0),
}
FUNCTION_NAMES = {
    function_id: definition.name
    for definitions in (DEFINITIONS, fixed_dimension.DEFINITIONS)
    for function_id, definition in definitions.items()
}
DEFAULT_DIM = 30
MAX_DIM, MAX_ROTATED_DIM = 10_000_000, 1_000


@kernel
def _evaluate_transformed(points: Floats, costs: Floats, data: Floats) -> None:
    """``data`` is the function's address and its optimum, then the shift if any, then the rotation if any."""
    dim = points.shape[1]
    if dim == 0 or len(costs) != len(points) or len(data) - 2 not in (0, dim, dim + dim * dim):
        raise ValueError("points must have shape (n, dim), with the function's dim, and costs (n,).")
    address, optimum = int(data[0]), data[1]
    shift, rotation = data[2 : 2 + dim], data[2 + dim :]
    rotated = np.empty(dim) if len(rotation) else shift
    for i in range(len(points)):
        x = points[i]
        for j in range(len(shift)):
            x[j] -= shift[j]
        if len(rotation):
            for j in range(dim):
                rotated[j] = optimum
            for k in range(dim):
                offset, axis = x[k] - optimum, rotation[k * dim :]
                for j in range(dim):
                    rotated[j] += offset * axis[j]
        costs[i] = call_function_pointer(address, (rotated if len(rotation) else x,), 0.0)


@kernel(reassociate=True)
def _orthonormalize_rows(rows: Floats) -> None:
    """Gram-Schmidt with reorthogonalization. LAPACK's result would depend on its thread count."""
    for i in range(len(rows)):
        for k in range(2 * i + 1):  # two passes over the earlier rows, then the normalization
            other = rows[i] if k == 2 * i else rows[k % i]
            dot = 0.0
            for j in range(len(other)):
                dot += rows[i, j] * other[j]
            coefficient = 1.0 - 1.0 / np.sqrt(dot) if k == 2 * i else dot
            for j in range(len(other)):
                rows[i, j] -= coefficient * other[j]


@functools.lru_cache(maxsize=1)
def _create_rotation(dim: int) -> Floats:
    rotation = np.empty((dim, dim))
    fill_normal(new_state(dim, 1), rotation.ravel())
    _orthonormalize_rows(rotation)
    return rotation


class ClassicObjective(Problem):
    """One of F1 to F13, with ``shift`` and ``rotation`` as in ``classic``."""

    evaluate = staticmethod(_evaluate_transformed)
    preserves_candidates = False

    def __init__(self, name: str, dim: int, shift: ArrayLike | None, rotation: Floats | None) -> None:
        definition = DEFINITIONS[name]
        bounds = np.full((dim, 2), (-definition.bound, definition.bound), np.float64)
        self.shift, self.rotation = parse_shift(shift, bounds, np.full(dim, definition.optimum)), rotation
        data: list[Any] = [(get_row_function_address(definition.evaluate), definition.optimum)]
        if rotation is not None:
            data += [self.shift, rotation.ravel()]
        elif self.shift.any():
            data.append(self.shift)
        minimum = definition.minimum_per_variable * dim
        super().__init__(name, np.concatenate(data), bounds, minimum, definition.optimum + self.shift)

    def __reduce__(self) -> tuple[Any, ...]:
        # The address in ``data`` is invalid in another process.
        return ClassicObjective, (self.name, len(self.bounds), self.shift, self.rotation)


def resolve_function_id(name: str) -> str:
    """A function's identifier, such as "F5", from its identifier or its name."""
    for function_id, function_name in FUNCTION_NAMES.items():
        if str(name).lower() in (function_id.lower(), function_name):
            return function_id
    choices = ", ".join(
        f"{function_id} ({function_name})" for function_id, function_name in FUNCTION_NAMES.items()
    )
    raise ValueError(f"Unknown function {name!r}. The functions are {choices}.")


def classic(
    name: str, dim: int | None = None, shift: ArrayLike | None = None, rotate: bool = False
) -> ClassicObjective | FixedDimensionProblem:
    """One of the test functions "F1" to "F23", which also have names such as "rosenbrock".

    ``dim`` is 30 by default; F14 to F23 have a fixed dimension. ``shift`` moves the optimum: by a number, by
    a vector or, if True, by a tenth of the range with alternating signs. ``rotate`` applies a fixed random
    rotation about the optimum, which makes the function non-separable.
    """
    function_id = resolve_function_id(name)
    if function_id in fixed_dimension.DEFINITIONS:
        fixed_dim = len(fixed_dimension.DEFINITIONS[function_id].bounds)
        if dim not in (None, fixed_dim):
            raise ValueError(f"dim must be {fixed_dim} or None for {function_id}; got {dim!r}.")
        return FixedDimensionProblem(
            function_id, shift, _create_rotation(fixed_dim).copy() if rotate else None
        )
    limits = 2 if function_id == "F5" else 1, MAX_ROTATED_DIM if rotate else MAX_DIM
    dim = check_integer("dim", DEFAULT_DIM if dim is None else dim, *limits)
    return ClassicObjective(function_id, dim, shift, _create_rotation(dim).copy() if rotate else None)
