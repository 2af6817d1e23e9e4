"""The local search under constraints: sequential quadratic programming (Powell, 1978) on central differences.

It uses the probes and the line of a ``QuasiNewtonRun``. Its rows are inequalities: the constraints, the other
side of each equality's tolerance, then each variable's upper and lower bound.
"""

import math

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.struct import Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.operators.quadratic_program import (
    QuadraticProgram,
    compute_dot,
    create_quadratic_program,
    solve_quadratic_program,
)
from fastmeta.optimizers.auto.quasi_newton import MAX_LINE_STEPS, QuasiNewtonRun, start_gradient
from fastmeta.optimizers.base import OptimizerState, SearchBudget
from fastmeta.optimizers.cmaes.stopping import get_cost_tolerance

MAX_DIM, MAX_CONSTRAINTS = 100, 1000  # above these, a step's arithmetic takes too long
RELATIVE_MARGIN = 1e-12  # steps aim this far inside a constraint, so that the last ones are feasible


@define_struct
class SQPRun(Struct):
    program: QuadraticProgram
    has_center: int  # whether the starting point has been evaluated
    center_values: Vector  # the constraints at ``x``
    probe_values: Matrix
    margins: Vector  # by row, like ``penalties``
    penalties: Vector  # of the L1 merit function
    merit: float
    was_full_step: int
    lagrangian_gradient: Vector  # at the last point, with the last multipliers
    gradient_change: Vector
    scaled_change: Vector


def is_applicable(budget: SearchBudget) -> bool:
    return budget.dim <= MAX_DIM and 0 < budget.constraint_count <= MAX_CONSTRAINTS


def create_sqp_run(budget: SearchBudget) -> SQPRun:
    dim, row_count = budget.dim, budget.constraint_count + budget.equality_count
    return SQPRun(
        program=create_quadratic_program(dim, row_count + 2 * dim),
        center_values=np.zeros(budget.constraint_count),
        probe_values=np.zeros((2 * dim, budget.constraint_count)),
        margins=np.zeros(row_count),
        penalties=np.zeros(row_count),
        lagrangian_gradient=np.zeros(dim),
        gradient_change=np.zeros(dim),
        scaled_change=np.zeros(dim),
    )


@inline_in_kernels
def start_run(run: QuasiNewtonRun, sqp: SQPRun) -> None:
    """Make the first batch of a started ``run`` its starting point, whose constraints are not known."""
    run.probe_index, run.step_length, sqp.has_center, sqp.was_full_step = run.probe_count, 0.0, False, False
    for k in range(run.variable_count):
        run.direction[k] = 0.0


@kernel(allocates=False, forceinline=True)
def _get_row_value(state: OptimizerState, sqp: SQPRun, values: Floats, row: int) -> float:
    index = row % len(values)
    slack = 0.5 * state.equality_tolerance if index < state.equality_count else 0.0
    return (values[index] if row == index else -values[index]) - slack + sqp.margins[row]


@kernel(allocates=False, forceinline=True)
def _differentiate(run: QuasiNewtonRun, k: int, center: float, first: float, second: float) -> float:
    """The slope at the centre of the parabola through the values at variable k's two probes."""
    a, b = run.probe_offsets[k], run.probe_offsets[run.variable_count + k]
    return ((second - center) * (a / b) - (first - center) * (b / a)) / (a - b)


@kernel(allocates=False, forceinline=True)
def _linearize(state: OptimizerState, run: QuasiNewtonRun, sqp: SQPRun) -> None:
    count, program, row_count, probes = run.variable_count, sqp.program, len(sqp.margins), sqp.probe_values
    for row in range(row_count):
        index, magnitude = row % len(sqp.center_values), 0.0
        for k in range(count):
            slope = _differentiate(
                run, k, sqp.center_values[index], probes[k, index], probes[count + k, index]
            )
            program.normals[row, k] = slope if row == index else -slope
            magnitude += abs(slope) * (abs(run.x[run.variables[k]]) + run.difference_steps[k])
        sqp.margins[row] = RELATIVE_MARGIN * magnitude
        program.values[row] = _get_row_value(state, sqp, sqp.center_values, row)
    for k in range(count):
        j, row = run.variables[k], row_count + 2 * k
        run.gradient[k] = _differentiate(run, k, run.cost, run.probe_costs[k], run.probe_costs[count + k])
        program.normals[row, k], program.values[row] = 1.0, run.x[j] - state.upper[j]
        program.normals[row + 1, k], program.values[row + 1] = -1.0, state.lower[j] - run.x[j]


@kernel(allocates=False, no_cpython_wrapper=True)
def _compute_lagrangian_gradient(run: QuasiNewtonRun, program: QuadraticProgram, out: Floats) -> None:
    for k in range(run.variable_count):
        out[k] = run.gradient[k]
        for row in range(len(program.multipliers)):
            out[k] += program.multipliers[row] * program.normals[row, k]


@kernel(allocates=False, forceinline=True)
def _update_inverse_hessian(state: OptimizerState, run: QuasiNewtonRun, sqp: SQPRun) -> None:
    """The BFGS update with Powell's damping. At first, a diagonal for steps as long as the ranges."""
    count, inverse = run.variable_count, sqp.program.inverse_hessian
    s, y, scaled = run.direction[:count], sqp.gradient_change[:count], sqp.scaled_change[:count]
    if run.iteration == 0:
        for k in range(count):
            s[k] = min(
                state.upper[run.variables[k]] - state.lower[run.variables[k]], 1e6 * run.difference_steps[k]
            )
            y[k] = run.gradient[k] * s[k]
        norm = math.sqrt(compute_dot(y, y))
        for a in range(count):
            for b in range(count):
                inverse[a, b] = s[a] * s[a] / (norm if norm > 0.0 else 1.0) if a == b else 0.0
        return
    _compute_lagrangian_gradient(run, sqp.program, y)
    for k in range(count):
        s[k], y[k] = run.step_length * s[k], y[k] - sqp.lagrangian_gradient[k]
    # The Hessian times s is -step_length * lagrangian_gradient, by the last program's optimality condition.
    curvature, product = -run.step_length * compute_dot(sqp.lagrangian_gradient, s), compute_dot(s, y)
    if not curvature > 0.0:
        return
    if product < 0.2 * curvature:
        weight, product = 0.8 * curvature / (curvature - product), 0.2 * curvature
        for k in range(count):
            y[k] = weight * y[k] - (1 - weight) * run.step_length * sqp.lagrangian_gradient[k]
    for k in range(count):
        scaled[k] = compute_dot(inverse[k], y)
    factor = 1.0 + compute_dot(y, scaled) / product
    for a in range(count):
        for b in range(count):
            inverse[a, b] += (factor * (s[a] * s[b]) - (s[a] * scaled[b] + scaled[a] * s[b])) / product


@inline_in_kernels
def _start_line_search(state: OptimizerState, run: QuasiNewtonRun, sqp: SQPRun) -> bool:
    """Solve for the direction. Returns whether the merit function decreases along it."""
    program, direction = sqp.program, run.direction[: run.variable_count]
    solve_quadratic_program(program, run.gradient, direction)
    _compute_lagrangian_gradient(run, program, sqp.lagrangian_gradient)
    penalty = 0.0
    for row in range(len(sqp.penalties)):
        minimum = 1.5 * program.multipliers[row]
        sqp.penalties[row] = max(minimum, 0.5 * (minimum + sqp.penalties[row])) if run.iteration else minimum
        penalty += sqp.penalties[row] * max(program.values[row], 0.0)
    sqp.merit, run.slope = run.cost + penalty, compute_dot(run.gradient, direction) - penalty
    run.step_length, run.line_step_count = 1.0, 0
    return -np.inf < run.slope < -1e-14 * abs(run.cost)


@kernel(allocates=False, no_cpython_wrapper=True)
def update_run(state: OptimizerState, run: QuasiNewtonRun, sqp: SQPRun) -> bool:
    """Update the run from the evaluated batch. Returns whether it has ended."""
    if run.probe_index < run.probe_count:
        row_count = state.candidate_count
        copy_array(state.raw_costs[:row_count], run.probe_costs[run.probe_index :])
        copy_array(state.constraint_values[:row_count], sqp.probe_values[run.probe_index :])
        run.probe_index += row_count
        if run.probe_index < run.probe_count:
            return False
        _linearize(state, run, sqp)
        _update_inverse_hessian(state, run, sqp)
        if _start_line_search(state, run, sqp):
            return False
    else:
        merit = state.raw_costs[0]
        for row in range(len(sqp.penalties)):
            merit += sqp.penalties[row] * max(
                _get_row_value(state, sqp, state.constraint_values[0], row), 0.0
            )
        if not sqp.has_center or merit < sqp.merit + 1e-4 * run.step_length * run.slope:
            copy_array(state.candidates[0], run.x)
            copy_array(state.constraint_values[0], sqp.center_values)
            run.cost, run.line_cost = state.raw_costs[0], state.costs[0]
            run.iteration += sqp.has_center
            sqp.has_center, sqp.was_full_step = True, run.step_length == 1.0
            start_gradient(state, run, True)
            return run.iteration > 50 + 10 * run.variable_count
        run.step_length, run.line_step_count = 0.3 * run.step_length, run.line_step_count + 1
        if run.line_step_count < MAX_LINE_STEPS:
            return False
    is_feasible = run.line_cost == run.cost
    run.is_converged = (
        is_feasible and sqp.was_full_step and abs(run.slope) < 1e-2 * get_cost_tolerance(run.cost)
    )
    return True
