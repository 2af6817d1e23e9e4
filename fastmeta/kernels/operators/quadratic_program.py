"""A small convex quadratic program, solved in its dual by the active-set method of Lawson and Hanson."""

import math

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats

REGULARIZATION = 1e-13  # relative; it keeps dependent or inconsistent constraints solvable


@define_struct
class QuadraticProgram(Struct):
    """Minimize ``gradient @ d + d @ inv(inverse_hessian) @ d / 2`` with ``values + normals @ d <= 0``."""

    inverse_hessian: Matrix
    normals: Matrix  # one row a constraint
    values: Vector
    multipliers: Vector
    scaled_normals: Matrix  # normals @ inverse_hessian
    active_rows: Indices
    system: Matrix  # the active rows' Gram matrix, and a right-hand side


def create_quadratic_program(dim: int, row_count: int) -> QuadraticProgram:
    return QuadraticProgram(
        inverse_hessian=np.zeros((dim, dim)),
        normals=np.zeros((row_count, dim)),
        values=np.zeros(row_count),
        multipliers=np.zeros(row_count),
        scaled_normals=np.zeros((row_count, dim)),
        active_rows=np.zeros(dim + 1, np.int64),
        system=np.zeros((dim + 1, dim + 2)),
    )


@kernel(allocates=False)
def compute_dot(a: Floats, b: Floats) -> float:
    """The dot product over the length of ``b``."""
    total = 0.0
    for k in range(len(b)):
        total += a[k] * b[k]
    return total


@kernel(allocates=False)
def _enforce_active_rows(program: QuadraticProgram, count: int, step: Floats) -> int:
    """Make the active constraints hold as equalities, dropping any whose multiplier reaches 0.

    Returns the number that remain.
    """
    system, rows, multipliers = program.system, program.active_rows, program.multipliers
    while True:
        for a in range(count):
            for b in range(a, count):
                system[a, b] = compute_dot(
                    program.normals[rows[a]], program.scaled_normals[rows[b], : len(step)]
                )
            system[a, a] *= 1.0 + REGULARIZATION
            system[a, count] = program.values[rows[a]] + compute_dot(program.normals[rows[a]], step)
        for a in range(count):  # Gaussian elimination on the upper triangle
            for b in range(a + 1, count):
                factor = system[a, b] / system[a, a]
                for column in range(b, count + 1):
                    system[b, column] -= factor * system[a, column]
        fraction, blocking_index = 1.0, -1
        for a in range(count - 1, -1, -1):
            for b in range(a + 1, count):
                system[a, count] -= system[a, b] * system[b, count]
            system[a, count] /= system[a, a]
            if multipliers[rows[a]] + fraction * system[a, count] < 0.0:
                fraction, blocking_index = -multipliers[rows[a]] / system[a, count], a
        for a in range(count):
            change = fraction * system[a, count]
            multipliers[rows[a]] = 0.0 if a == blocking_index else max(0.0, multipliers[rows[a]] + change)
            for k in range(len(step)):
                step[k] -= change * program.scaled_normals[rows[a], k]
        if blocking_index < 0:
            return count
        count -= 1
        rows[blocking_index] = rows[count]


@kernel(allocates=False)
def solve_quadratic_program(program: QuadraticProgram, gradient: Floats, step: Floats) -> None:
    """Fill ``step`` and ``program.multipliers``. The program has the first ``len(step)`` variables."""
    dim, normals, scaled_normals = len(step), program.normals, program.scaled_normals
    for k in range(dim):
        step[k] = -compute_dot(program.inverse_hessian[k], gradient[:dim])
        for row in range(len(normals)):
            scaled_normals[row, k] = compute_dot(program.inverse_hessian[k], normals[row, :dim])
            program.multipliers[row] = 0.0
    active_count = 0
    for _ in range(10 + 3 * dim):
        worst_row, worst_distance = -1, 0.0
        for row in range(len(normals)):
            violation = program.values[row] + compute_dot(normals[row], step)
            if violation > 0.0 and program.multipliers[row] == 0.0:
                distance = violation / math.sqrt(compute_dot(normals[row], scaled_normals[row, :dim]))
                if worst_distance < distance < np.inf:
                    worst_row, worst_distance = row, distance
        is_complete = worst_row < 0 or active_count > dim
        if not is_complete:
            program.active_rows[active_count] = worst_row
            active_count += 1
        # With no new row, this is a step of iterative refinement.
        active_count = _enforce_active_rows(program, active_count, step)
        if is_complete:
            return
