"""L-BFGS (Nocedal 1980) on the mean loss plus ``status["penalty"]`` ‖w‖².

A step costs one gradient, so "br" uses it where a Gauss-Newton system is too large, and for cross-entropy.
"""

import numpy as np

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.trainers.state import (
    DIRECTION_ROW,
    GRADIENT_ROW,
    SCRATCH_ROW,
    TRIAL_GRADIENT_ROW,
    TRIAL_ROW,
    VECTOR_COUNT,
    WEIGHTS_ROW,
    TrainingState,
    accept_trial,
    axpby,
    compute_dot,
    copy_scaled,
    evaluate_step,
)

# The pairs of a step and its change in the gradient are a ring buffer after the other rows of ``vectors``.
MAX_PAIRS, STEPS_PER_EPOCH, MAX_STALL_EPOCHS = 16, 10, 2
SUFFICIENT_DECREASE, MAX_TRIALS = 1e-4, 20


@kernel(allocates=False)
def _add_scaled(out: Floats, a: float, x: Floats) -> None:
    for i in range(len(out)):
        out[i] += a * x[i]


@kernel
def _compute_direction(vectors: Floats, pair_count: int, penalty: float) -> float:
    """Set DIRECTION_ROW by the two-loop recursion, and return the objective's slope along it."""
    direction, gradient = vectors[DIRECTION_ROW], vectors[SCRATCH_ROW]
    axpby(gradient, 1.0, vectors[GRADIENT_ROW], 2.0 * penalty, vectors[WEIGHTS_ROW])
    copy_scaled(direction, -1.0, gradient)
    stored_count, coefficients = min(pair_count, MAX_PAIRS), np.empty(MAX_PAIRS)
    scale = 1.0 / max(1.0, np.sqrt(compute_dot(gradient, gradient)))
    for age in range(stored_count):
        row = VECTOR_COUNT + 2 * ((pair_count - 1 - age) % MAX_PAIRS)
        coefficients[age] = compute_dot(vectors[row], direction)
        _add_scaled(direction, -coefficients[age], vectors[row + 1])
        if age == 0:
            scale = 1.0 / compute_dot(vectors[row + 1], vectors[row + 1])
    copy_scaled(direction, scale, direction)
    for age in range(stored_count - 1, -1, -1):
        row = VECTOR_COUNT + 2 * ((pair_count - 1 - age) % MAX_PAIRS)
        _add_scaled(direction, coefficients[age] - compute_dot(vectors[row + 1], direction), vectors[row])
    return compute_dot(direction, gradient)


@kernel(allocates=False)
def _store_pair(vectors: Floats, pair_count: int, penalty: float) -> int:
    """Store the step to TRIAL_ROW if its curvature is positive, and return the new ``pair_count``.

    Both vectors are divided by the root of their dot product, so the recursion needs no other factor.
    """
    step, change = vectors[SCRATCH_ROW], vectors[SCRATCH_ROW + 1]
    axpby(step, 1.0, vectors[TRIAL_ROW], -1.0, vectors[WEIGHTS_ROW])
    axpby(change, 1.0, vectors[TRIAL_GRADIENT_ROW], -1.0, vectors[GRADIENT_ROW])
    _add_scaled(change, 2.0 * penalty, step)
    curvature = compute_dot(step, change)
    if not curvature > 1e-10 * np.sqrt(compute_dot(step, step) * compute_dot(change, change)):
        return pair_count
    row = VECTOR_COUNT + 2 * (pair_count % MAX_PAIRS)
    copy_scaled(vectors[row], 1.0 / np.sqrt(curvature), step)
    copy_scaled(vectors[row + 1], 1.0 / np.sqrt(curvature), change)
    return pair_count + 1


@inline_in_kernels
def take_limited_memory_steps(state: TrainingState) -> bool:
    """Take STEPS_PER_EPOCH steps with a backtracking line search.

    It converges after MAX_STALL_EPOCHS consecutive epochs whose mean relative decrease in a step is below the
    tolerance.
    """
    status, vectors = state.status[0], state.vectors
    weights, trial, penalty = vectors[WEIGHTS_ROW], vectors[TRIAL_ROW], status["penalty"]
    objective = initial_objective = status["error"] + penalty * compute_dot(weights, weights)
    for _ in range(STEPS_PER_EPOCH):
        slope, length = _compute_direction(vectors, status["pair_count"], penalty), 1.0
        has_descended = False
        for _trial in range(MAX_TRIALS if slope < -1e-15 * objective else 0):
            error = evaluate_step(state, length)
            trial_objective = error + penalty * compute_dot(trial, trial)
            if trial_objective <= objective + SUFFICIENT_DECREASE * length * slope:
                status["pair_count"] = _store_pair(vectors, status["pair_count"], penalty)
                accept_trial(state, error)
                objective, has_descended = trial_objective, True
                break
            length *= 0.3
        if not has_descended:
            status["pair_count"] = 0
            break
    is_stalled = initial_objective - objective <= STEPS_PER_EPOCH * state.config.tolerance * objective
    status["stall_count"] = status["stall_count"] + 1 if is_stalled else 0
    return status["stall_count"] < MAX_STALL_EPOCHS
