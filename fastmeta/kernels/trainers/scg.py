"""Scaled conjugate gradient (Møller 1993), with MATLAB's order of updates."""

import numpy as np

from fastmeta._numba.decorator import inline_in_kernels
from fastmeta.kernels.trainers.state import (
    DIRECTION_ROW,
    GRADIENT_ROW,
    TRIAL_GRADIENT_ROW,
    TrainingState,
    accept_trial,
    axpby,
    compute_dot,
    copy_scaled,
    evaluate_step,
)


@inline_in_kernels
def take_scg_step(state: TrainingState) -> bool:
    """trainscg. The status stores Møller's λ, λ̄ and δ as mu, mu_bar and delta."""
    status = state.status[0]
    p = state.vectors[DIRECTION_ROW]
    gradient = state.vectors[GRADIENT_ROW]
    trial_gradient = state.vectors[TRIAL_GRADIENT_ROW]
    if status["epoch"] == 0:
        copy_scaled(p, -1.0, gradient)
        status["mu"], status["mu_bar"] = 5e-7, 0.0
    p_squared, descent = compute_dot(p, p), -compute_dot(p, gradient)
    if descent == 0.0 or not status["mu"] < 1e100:
        return False
    if status["mu_bar"] == 0.0:
        sigma = 5e-5 / np.sqrt(p_squared)
        evaluate_step(state, sigma)
        axpby(trial_gradient, 1.0, trial_gradient, -1.0, gradient)
        status["delta"] = compute_dot(p, trial_gradient) / sigma
    mu = status["mu"]
    delta = status["delta"] + (mu - status["mu_bar"]) * p_squared
    if delta <= 0.0:
        mu, delta = 2.0 * (mu - delta / p_squared), mu * p_squared - delta

    error = evaluate_step(state, descent / delta)
    comparison = 2.0 * delta * (status["error"] - error) / (descent * descent)
    if comparison >= 0.0:
        beta = (compute_dot(trial_gradient, trial_gradient) - compute_dot(trial_gradient, gradient)) / descent
        accept_trial(state, error)
        axpby(p, 0.0 if status["epoch"] % len(p) == 0 else beta, p, -1.0, gradient)
        status["mu_bar"] = 0.0
        mu = max(mu / 4.0, 1e-300) if comparison >= 0.75 else mu
    else:
        status["mu_bar"] = mu
    if comparison < 0.25:
        mu += delta * (1.0 - comparison) / compute_dot(p, p)
    status["mu"], status["delta"] = mu, delta
    return np.isfinite(comparison)
