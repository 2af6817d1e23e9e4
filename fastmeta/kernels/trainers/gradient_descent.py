"""Gradient descent: plain, with momentum, with an adaptive rate, and Rprop (Riedmiller and Braun 1993)."""

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.trainers.state import (
    DIRECTION_ROW,
    GRADIENT_ROW,
    SCRATCH_ROW,
    TrainingState,
    accept_trial,
    axpby,
    copy_scaled,
    evaluate_step,
)

MOMENTUM = 0.9


@inline_in_kernels
def _evaluate_momentum_step(state: TrainingState, momentum: float) -> float:
    velocity = state.vectors[DIRECTION_ROW]
    gradient = state.vectors[GRADIENT_ROW]
    learning_rate = state.status[0]["step_size"]
    if state.status[0]["epoch"] == 0:
        copy_scaled(velocity, -learning_rate, gradient)
    axpby(velocity, momentum, velocity, -(1.0 - momentum) * learning_rate, gradient)
    return evaluate_step(state, 1.0)


@inline_in_kernels
def take_descent_step(state: TrainingState) -> bool:
    """traingd: steepest descent with a fixed learning rate."""
    accept_trial(state, _evaluate_momentum_step(state, 0.0))
    return True


@inline_in_kernels
def take_momentum_step(state: TrainingState) -> bool:
    """traingdm: descent with momentum."""
    accept_trial(state, _evaluate_momentum_step(state, MOMENTUM))
    return True


@inline_in_kernels
def take_adaptive_step(state: TrainingState) -> bool:
    """traingdx: momentum, and a learning rate that increases while the error decreases."""
    status = state.status[0]
    error = _evaluate_momentum_step(state, MOMENTUM)
    if error <= 1.04 * status["error"]:
        status["step_size"] *= 1.05 if error < status["error"] else 1.0
        accept_trial(state, error)
    else:
        status["step_size"] *= 0.7
        copy_scaled(state.vectors[DIRECTION_ROW], -status["step_size"], state.vectors[GRADIENT_ROW])
    return True


@kernel(allocates=False)
def _update_rprop_direction(vectors: Floats, is_first_epoch: bool) -> None:
    for i in range(vectors.shape[1]):
        gradient = vectors[GRADIENT_ROW, i]
        sign_product = 1.0 if is_first_epoch else gradient * vectors[SCRATCH_ROW, i]
        step_size = 0.07 if is_first_epoch else vectors[SCRATCH_ROW + 1, i]
        step_size = min(50.0, step_size * (1.2 if sign_product > 0.0 else 0.5 if sign_product < 0.0 else 1.0))
        vectors[SCRATCH_ROW, i], vectors[SCRATCH_ROW + 1, i] = gradient, step_size
        vectors[DIRECTION_ROW, i] = -step_size if gradient > 0.0 else step_size if gradient < 0.0 else 0.0


@inline_in_kernels
def take_rprop_step(state: TrainingState) -> bool:
    """trainrp: each weight has its own step size, and only the sign of its gradient is used."""
    _update_rprop_direction(state.vectors, state.status[0]["epoch"] == 0)
    accept_trial(state, evaluate_step(state, 1.0))
    return True
