"""Line-search trainers: BFGS and two conjugate-gradient methods."""

import numpy as np

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.trainers.state import (
    DIRECTION_ROW,
    GRADIENT_ROW,
    SCRATCH_ROW,
    TRIAL_GRADIENT_ROW,
    TrainingState,
    accept_trial,
    axpby,
    compute_dot,
    copy_scaled,
    evaluate_step,
)

SUFFICIENT_DECREASE, CURVATURE_CONDITION, MAX_TRIALS = 1e-3, 0.1, 30


@inline_in_kernels
def _take_wolfe_step(state: TrainingState, length: float) -> float:
    """Move along DIRECTION_ROW to a strong Wolfe point, or else to the best trial point.

    Returns the step length, or 0 if no trial reduced the error. The previous gradient is left in SCRATCH_ROW.
    """
    direction, start_error = state.vectors[DIRECTION_ROW], state.status[0]["error"]
    start_slope = compute_dot(direction, state.vectors[GRADIENT_ROW])
    low, low_error, low_slope, high, high_error = 0.0, start_error, start_slope, np.inf, np.inf
    trial_length = error = 0.0
    for _ in range(MAX_TRIALS):
        trial_length, error = length, evaluate_step(state, length)
        if error <= start_error + SUFFICIENT_DECREASE * length * start_slope and error < low_error:
            slope = compute_dot(direction, state.vectors[TRIAL_GRADIENT_ROW])
            if (slope > 0.0) == (high > low):
                high, high_error = low, low_error
            low, low_error, low_slope = length, error, slope
            if abs(slope) <= -CURVATURE_CONDITION * start_slope:
                break
        else:
            high, high_error = length, error
        if high == np.inf:
            length *= 2.0
        else:
            # Quadratic interpolation, restricted to the central 80% of the bracket.
            linear_decrease = -low_slope * (high - low)
            curvature = 2.0 * (high_error - low_error + linear_decrease)
            length = low + (high - low) * (
                min(0.9, max(0.1, linear_decrease / curvature)) if curvature > 0.0 else 0.5
            )
    if low > 0.0:
        error = error if trial_length == low else evaluate_step(state, low)
        copy_scaled(state.vectors[SCRATCH_ROW], 1.0, state.vectors[GRADIENT_ROW])
        accept_trial(state, error)
    return low


@inline_in_kernels
def _take_conjugate_step(state: TrainingState, cross_term_weight: float) -> bool:
    """``cross_term_weight`` is 0 for Fletcher-Reeves and 1 for Polak-Ribière."""
    status = state.status[0]
    p = state.vectors[DIRECTION_ROW]
    gradient = state.vectors[GRADIENT_ROW]
    previous_gradient = state.vectors[SCRATCH_ROW]
    should_restart = status["epoch"] % len(p) == 0
    if not should_restart:
        beta = (
            compute_dot(gradient, gradient) - cross_term_weight * compute_dot(gradient, previous_gradient)
        ) / compute_dot(previous_gradient, previous_gradient)
        axpby(p, beta, p, -1.0, gradient)
    if should_restart or not compute_dot(p, gradient) < 0.0:
        copy_scaled(p, -1.0, gradient)
    norm = np.sqrt(compute_dot(p, p))
    initial_step_size = 0.01 if status["epoch"] == 0 else status["step_size"]
    status["step_size"] = norm * _take_wolfe_step(state, initial_step_size / norm)
    return status["step_size"] > 0.0


@inline_in_kernels
def take_fletcher_reeves_step(state: TrainingState) -> bool:
    """traincgf: Fletcher-Reeves conjugate gradient."""
    return _take_conjugate_step(state, 0.0)


@inline_in_kernels
def take_polak_ribiere_step(state: TrainingState) -> bool:
    """traincgp: Polak-Ribière conjugate gradient."""
    return _take_conjugate_step(state, 1.0)


@kernel
def _update_bfgs_direction(matrices: Floats, vectors: Floats, length: float) -> None:
    """Update the inverse Hessian with the last step and set DIRECTION_ROW. ``length=0`` resets it to I."""
    step = vectors[DIRECTION_ROW]
    gradient = vectors[GRADIENT_ROW]
    gradient_change = vectors[SCRATCH_ROW]
    inverse_product = vectors[SCRATCH_ROW + 1]
    size, inverse = len(step), matrices.reshape((matrices.shape[2], matrices.shape[2]))
    copy_scaled(step, length, step)
    axpby(gradient_change, 1.0, gradient, -1.0, gradient_change)
    curvature = compute_dot(step, gradient_change)
    if length > 0.0 and curvature > 0.0:
        for i in range(size):
            inverse_product[i] = compute_dot(inverse[i, :size], gradient_change)
        factor = 1.0 + compute_dot(gradient_change, inverse_product) / curvature
        for i in range(size):
            for j in range(size):
                inverse[i, j] += (
                    (factor * step[i] - inverse_product[i]) * step[j] - step[i] * inverse_product[j]
                ) / curvature
        for i in range(size):
            step[i] = -compute_dot(inverse[i, :size], gradient)
        if compute_dot(step, gradient) < 0.0:
            return
    for i in range(size):
        step[i] = -gradient[i]
        for j in range(size):
            inverse[i, j] = 1.0 if i == j else 0.0


@inline_in_kernels
def take_bfgs_step(state: TrainingState) -> bool:
    """trainbfg: BFGS quasi-Newton."""
    status = state.status[0]
    _update_bfgs_direction(
        state.matrices, state.vectors, 0.0 if status["epoch"] == 0 else status["step_size"]
    )
    status["step_size"] = _take_wolfe_step(state, 1.0)
    return status["step_size"] > 0.0
