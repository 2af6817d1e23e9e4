"""All constraints of a search as one compiled function: equalities h(x) = 0, then inequalities g(x) <= 0."""

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._numba.struct import IndexMatrix, Indices, Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.search.python_step import call_python_step


@define_struct
class ConstraintSystem(Struct):
    """A block is one of the user's functions, as a kernel ``(point, outputs, data)``.

    Constraint k is ``signs[k] * (outputs[output_indices[k]] - limits[k])``.
    """

    blocks: IndexMatrix  # rows of (address, data start, data stop, output start, output stop)
    data: Vector
    point: Matrix  # (1, dim): a block's own copy
    outputs: Vector
    output_indices: Indices
    signs: Vector
    limits: Vector

    # For the projection onto the equalities.
    scales: Vector  # each variable's unit of length, or 0 if it is an integer or fixed
    free_scales: Vector  # the same, with 0 for the variables that a step has clipped
    jacobian: Matrix  # (equality_count, dim), like ``basis``
    basis: Matrix
    residuals: Vector
    trial_point: Vector
    trial_values: Vector
    is_jacobian_reusable: int


@kernel(allocates=False)
def evaluate_point(system: ConstraintSystem, x: Floats, values: Floats) -> None:
    """Fill ``values`` with the constraints at ``x``. NaN becomes infinity."""
    for block in system.blocks:
        copy_array(x, system.point)
        arguments = (system.point, system.outputs[block[3] : block[4]], system.data[block[1] : block[2]])
        call_function_pointer(block[0], arguments, None)
    for k in range(len(values)):
        value = system.signs[k] * (system.outputs[system.output_indices[k]] - system.limits[k])
        values[k] = value if value < np.inf else np.inf


@kernel(allocates=False)
def evaluate_linear_block(point: Floats, outputs: Floats, data: Floats) -> None:
    """``outputs = A @ point[0]``, where ``data`` is A in row-major order."""
    dim = point.shape[1]
    for k in range(len(outputs)):
        total = 0.0
        for j in range(dim):
            total += data[k * dim + j] * point[0, j]
        outputs[k] = total


@kernel(allocates=False)
def evaluate_python_block(point: Floats, outputs: Floats, data: Floats) -> None:
    """``data`` is that of a ``PythonStep`` that fills ``outputs``."""
    call_python_step(point, data)
