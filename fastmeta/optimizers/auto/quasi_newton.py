"""A local search: projected L-BFGS (Nocedal, 1980) on finite differences, as ask and tell steps.

A central difference also measures each variable's curvature. Until the next one, that corrects the
first-order error of forward differences, which cost half as much.
"""

import math

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.struct import Indices, Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.optimizers.base import OptimizerState
from fastmeta.optimizers.cmaes.stopping import get_cost_tolerance

MAX_LINE_STEPS = 12
CENTRAL_INTERVAL = 10  # iterations between central differences, at most
SECOND_DIFFERENCE = 1e-11  # its target size relative to the cost, which sets the difference steps


@define_struct
class QuasiNewtonRun(Struct):
    """The vectors have one entry for each of ``variables``, except ``x``."""

    variables: Indices  # the first ``variable_count`` are the continuous ones that the bounds do not fix
    variable_count: int
    x: Vector
    cost: float
    iteration: int
    is_converged: int
    checkpoint_cost: float

    probe_count: int  # of the current gradient: ``variable_count``, or twice that for central differences
    probe_index: int  # equal to ``probe_count`` during a line search
    probe_offsets: Vector
    probe_costs: Vector
    difference_steps: Vector
    central_cost: float  # at the last central difference
    central_iteration: int
    gradient: Vector
    curvatures: Vector
    is_free: Vector  # 0 where the gradient points out of the bounds, else 1
    preconditioner: Vector  # the diagonal of the initial inverse Hessian

    displacements: Matrix  # ring buffers of the pairs (s, y)
    gradient_changes: Matrix
    pair_count: int
    pair_products: Vector
    pair_coefficients: Vector

    direction: Vector
    slope: float
    step_length: float
    line_step_count: int
    line_x: Vector  # the best point of the line search
    line_cost: float


def get_memory_size(dim: int) -> int:
    """The number of pairs: enough for the whole Hessian of a small problem, in at most about 16 MB."""
    return max(5, min(4 * dim, 200, 2**20 // dim))


def create_quasi_newton_run(dim: int) -> QuasiNewtonRun:
    memory_size = get_memory_size(dim)
    vector_names = ("x", "difference_steps", "gradient", "curvatures", "is_free", "preconditioner")
    return QuasiNewtonRun(
        variables=np.zeros(dim, np.int64),
        probe_offsets=np.zeros(2 * dim),
        probe_costs=np.zeros(2 * dim),
        displacements=np.zeros((memory_size, dim)),
        gradient_changes=np.zeros((memory_size, dim)),
        pair_products=np.zeros(memory_size),
        pair_coefficients=np.zeros(memory_size),
        **{name: np.zeros(dim) for name in (*vector_names, "direction", "line_x")},
    )


@kernel(allocates=False, no_cpython_wrapper=True)
def start_gradient(state: OptimizerState, run: QuasiNewtonRun, is_central: bool) -> None:
    """Choose the probes' offsets. Next to a bound, both are on the inner side."""
    count = run.variable_count
    run.probe_index, run.probe_count = 0, 2 * count if is_central else count
    for k in range(count):
        j = run.variables[k]
        x, low, high = run.x[j], state.lower[j], state.upper[j]
        step = min(max(run.difference_steps[k], 1e-12 * abs(x), 1e-150), 1e-3 * (high - low))
        run.difference_steps[k] = step
        step = step if x - low < high - x else -step
        run.probe_offsets[k] = (x + step) - x
        run.probe_offsets[count + k] = (x - step if low <= x - step <= high else x + 2 * step) - x


@kernel(allocates=False, no_cpython_wrapper=True)
def start_run(state: OptimizerState, run: QuasiNewtonRun, x: Floats, cost: float) -> bool:
    """Start from the evaluated point ``x``. Returns False if its cost cannot be differentiated."""
    copy_array(x, run.x)
    count = integer_count = 0
    for j in range(len(x)):
        width = state.upper[j] - state.lower[j]
        if integer_count < len(state.integer_indices) and state.integer_indices[integer_count] == j:
            integer_count += 1
        elif width > 1e-10 * abs(x[j]):
            run.variables[count], run.difference_steps[count] = j, 1e-6 * min(width, max(abs(x[j]), 1.0))
            count += 1
    run.variable_count, run.cost, run.checkpoint_cost = count, cost, cost
    run.iteration = run.pair_count = run.is_converged = 0
    start_gradient(state, run, True)
    return count > 0 and cost < np.inf


@kernel(allocates=False, no_cpython_wrapper=True)
def sample_points(state: OptimizerState, run: QuasiNewtonRun) -> int:
    """Fill ``state.candidates`` with the next probes, or one point of the line. Returns the row count."""
    rows, row_count = state.candidates, min(run.probe_count - run.probe_index, len(state.candidates))
    state.is_batch_fixed = True
    for i in range(max(row_count, 1)):
        copy_array(run.x, rows[i])
    for i in range(row_count):
        probe = run.probe_index + i
        rows[i, run.variables[probe % run.variable_count]] += run.probe_offsets[probe]
    for k in range(0 if row_count else run.variable_count):
        rows[0, run.variables[k]] += run.step_length * run.direction[k]
    return max(row_count, 1)


@kernel(allocates=False, no_cpython_wrapper=True)
def _finish_gradient(state: OptimizerState, run: QuasiNewtonRun) -> None:
    """Compute the gradient from the probes, and add its change to the newest pair."""
    count, offsets = run.variable_count, run.probe_offsets
    is_central = run.probe_count > count
    if is_central:
        run.central_cost, run.central_iteration = run.cost, run.iteration
    changes = run.gradient_changes[(run.pair_count + len(run.pair_products) - 1) % len(run.pair_products)]
    for k in range(count):
        slope = (run.probe_costs[k] - run.cost) / offsets[k]
        if is_central:
            second_slope = (run.probe_costs[count + k] - run.cost) / offsets[count + k]
            run.curvatures[k] = 2 * (slope - second_slope) / (offsets[k] - offsets[count + k])
            ratio = SECOND_DIFFERENCE * abs(run.cost / run.curvatures[k]) / (offsets[k] * offsets[k])
            run.difference_steps[k] *= clip_scalar(math.sqrt(ratio), 1e-3, 30.0)
        gradient, j = slope - 0.5 * offsets[k] * run.curvatures[k], run.variables[k]
        is_finite = abs(gradient) < np.inf
        gradient = gradient if is_finite else 0.0
        is_blocked = run.x[j] <= state.lower[j] if gradient > 0.0 else run.x[j] >= state.upper[j]
        changes[k] += gradient - run.gradient[k]
        run.gradient[k], run.is_free[k] = gradient, is_finite and not is_blocked


@kernel(allocates=False, no_cpython_wrapper=True)
def _compute_weighted_dot(a: Floats, b: Floats, weights: Floats) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += a[k] * b[k] * weights[k]
    return total


@kernel(allocates=False, no_cpython_wrapper=True)
def _start_line_search(state: OptimizerState, run: QuasiNewtonRun) -> bool:
    """Compute the direction by the two-loop recursion on the free variables. Returns whether it descends."""
    count, size, direction = run.variable_count, len(run.pair_products), run.direction
    is_free, preconditioner = run.is_free[:count], run.preconditioner
    if run.pair_count == 0:
        is_convex = True
        for k in range(count):
            is_convex &= run.curvatures[k] > 0.0 or is_free[k] == 0.0
        for k in range(count):
            width = min(state.upper[run.variables[k]] - state.lower[run.variables[k]], 1e50)
            preconditioner[k] = (
                1 / run.curvatures[k] if is_convex and run.curvatures[k] > 0 else width * width
            )
    for k in range(count):
        direction[k] = -run.gradient[k] * is_free[k]
    first_pair, scale = max(0, run.pair_count - size), 0.0
    for pair in range(run.pair_count - 1, first_pair - 1, -1):
        s, y = run.displacements[pair % size], run.gradient_changes[pair % size]
        product = run.pair_products[pair % size] = _compute_weighted_dot(s, y, is_free)
        if product > 0.0:
            coefficient = _compute_weighted_dot(s, direction, is_free) / product
            run.pair_coefficients[pair % size], squared_norm = coefficient, 0.0
            for k in range(count):
                direction[k] -= coefficient * y[k]
                squared_norm += s[k] * s[k] / preconditioner[k] * is_free[k]
            # BFGS corrects too large an inverse Hessian much faster than too small a one.
            scale = max(scale, squared_norm / product)
    for k in range(count):
        direction[k] *= preconditioner[k] * (scale if scale > 0.0 else 1.0)
    for pair in range(first_pair, run.pair_count):
        s, y = run.displacements[pair % size], run.gradient_changes[pair % size]
        if run.pair_products[pair % size] > 0.0:
            correction = _compute_weighted_dot(y, direction, is_free) / run.pair_products[pair % size]
            for k in range(count):
                direction[k] += (run.pair_coefficients[pair % size] - correction) * s[k]
    run.step_length, run.line_step_count, run.line_cost = 1.0, 0, run.cost
    for k in range(count):
        j = run.variables[k]
        is_blocked = run.x[j] <= state.lower[j] if direction[k] < 0.0 else run.x[j] >= state.upper[j]
        direction[k] *= 0.0 if is_blocked else is_free[k]
        run.step_length = min(run.step_length, 0.25 * (state.upper[j] - state.lower[j]) / abs(direction[k]))
    run.slope = _compute_weighted_dot(run.gradient, direction, is_free)
    return -np.inf < run.slope < 0.0


@inline_in_kernels
def _advance_line_search(state: OptimizerState, run: QuasiNewtonRun) -> bool:
    """Move to the minimum of a parabola through the last point. Returns whether to evaluate that."""
    cost, linear_change = state.costs[0], run.slope * run.step_length
    excess = cost - run.cost - linear_change
    factor = -0.5 * linear_change / excess if excess > 0.0 else 4.0
    run.line_step_count += 1
    if cost < run.line_cost:
        run.line_cost = cost
        copy_array(state.candidates[0], run.line_x)
        run.step_length *= min(factor, 100.0)
        return abs(factor - 1.0) > 0.02 and run.line_step_count < MAX_LINE_STEPS
    run.step_length *= clip_scalar(factor, 0.02, 0.5)
    is_resolved = -linear_change > 1e-15 * abs(run.cost)
    return run.line_cost == run.cost and is_resolved and run.line_step_count < MAX_LINE_STEPS


@inline_in_kernels
def _is_stationary(run: QuasiNewtonRun) -> bool:
    """Whether the cost is convex in each free variable, and Newton steps in them would gain nothing."""
    gain = 0.0
    for k in range(run.variable_count):
        if not (run.curvatures[k] > 0.0 if run.is_free[k] else run.gradient[k] != 0.0):
            return False
        if run.is_free[k]:
            gain += run.gradient[k] * run.gradient[k] / run.curvatures[k]
    return gain <= 1e-4 * get_cost_tolerance(run.cost)


@kernel(allocates=False, no_cpython_wrapper=True)
def update_run(state: OptimizerState, run: QuasiNewtonRun) -> bool:
    """Update the run from the evaluated batch. Returns whether it has ended."""
    count = run.variable_count
    if run.probe_index < run.probe_count:
        copy_array(state.costs[: state.candidate_count], run.probe_costs[run.probe_index :])
        run.probe_index += state.candidate_count
        if run.probe_index < run.probe_count:
            return False
        _finish_gradient(state, run)
        if _start_line_search(state, run):
            return False
        run.line_cost = run.cost
    elif _advance_line_search(state, run):
        return False
    if not run.cost - run.line_cost > 1e-15 * abs(run.cost):
        # No progress: try central differences, then the direction without the pairs.
        if run.probe_count == count:
            start_gradient(state, run, True)
            run.probe_index = count
            return False
        has_pairs, run.pair_count = run.pair_count > 0, 0
        if has_pairs and _start_line_search(state, run):
            return False
        run.is_converged = _is_stationary(run)
        return True
    row = run.pair_count % len(run.pair_products)
    for k in range(count):
        j = run.variables[k]
        run.displacements[row, k], run.gradient_changes[row, k] = run.line_x[j] - run.x[j], 0.0
    copy_array(run.line_x, run.x)
    run.cost, run.pair_count, run.iteration = run.line_cost, run.pair_count + 1, run.iteration + 1
    if run.iteration % min(10 + count // 2, 50) == 0:
        # The run is too slow to reach the best cost so far, or to gain any precision.
        if run.checkpoint_cost - run.cost < max(0.02 * (run.cost - state.best_cost), 1e-12 * abs(run.cost)):
            return True
        run.checkpoint_cost = run.cost
    is_due = run.iteration - run.central_iteration >= CENTRAL_INTERVAL
    start_gradient(state, run, is_due or abs(run.cost) < 1e-3 * abs(run.central_cost))
    return False
