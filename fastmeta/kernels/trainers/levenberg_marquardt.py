"""Levenberg-Marquardt, plain and with Bayesian regularisation (MacKay 1992; Foresee and Hagan 1997).

Both minimise beta SSE + alpha ‖w‖². Bayesian regularisation re-estimates alpha and beta after each step.
"""

import numpy as np

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.simd import PANEL_WIDTH, load_panel, store_vector
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.cholesky import (
    allocate_panel,
    compute_inverse_diagonal,
    factorize_cholesky,
    solve_cholesky,
)
from fastmeta.kernels.network.activations import RELU
from fastmeta.kernels.network.derivatives import (
    GRADIENT,
    ROW_FACTORS,
    VALUE,
    build_gauss_newton_matrix,
    get_weight_index,
)
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.trainers.dual import apply_dual_step, build_row_gram, compute_right_side
from fastmeta.kernels.trainers.state import (
    TRIAL_ROW,
    WEIGHTS_ROW,
    TrainingState,
    compute_dot,
    copy_scaled,
    evaluate_error,
)

MAX_MU, MAX_STALL_EPOCHS = 1e10, 10
# alpha / beta starts low and rises slowly. Estimated from the errors of an untrained net, it is so large that
# the weights fall to 0, which is a fixed point of the updates.
INITIAL_PENALTY, MAX_PENALTY_GROWTH = 0.005, 2.0
RELU_SLACK, RELU_SLACK_EPOCHS = 0.2, 300


@kernel(allocates=False)
def _factorize_shifted_system(matrices: Floats, size: int, shift: float) -> bool:
    """Write the Cholesky factor of matrices[0] + shift * I to matrices[1]. Returns False if singular."""
    matrix, factor = matrices[0], matrices[1]
    for p in range(len(matrix)):
        for i in range(p * matrix.shape[1], p * matrix.shape[1] + (p + 1) * PANEL_WIDTH):
            store_vector(factor, i * PANEL_WIDTH, load_panel(matrix, i * PANEL_WIDTH))
    return factorize_cholesky(factor, size, shift, 0, len(factor), 0)


@kernel
def _propose_weights(
    net: Net, vectors: Floats, sums: Floats, matrices: Floats, size: int, penalty: float, damping: float
) -> bool:
    """Set TRIAL_ROW = w - (JᵀJ + (penalty + damping) I)⁻¹ (Jᵀe + penalty w). Returns False if singular."""
    step = np.empty(matrices.shape[2])
    if not _factorize_shifted_system(matrices, size, penalty + damping):
        return False
    if size < vectors.shape[1]:
        # The same step by Woodbury's identity, in a form that does not divide by a small shift.
        shrinkage = penalty / (penalty + damping)
        compute_right_side(vectors[WEIGHTS_ROW], net, sums, shrinkage, step)
        solve_cholesky(matrices[1], step)
        apply_dual_step(vectors[WEIGHTS_ROW], net, sums, shrinkage, step, vectors[TRIAL_ROW])
        return True
    for sum_index in range(len(step)):
        step[sum_index] = 0.0
        if sum_index < size:
            weight = vectors[WEIGHTS_ROW, get_weight_index(net, sum_index)]
            step[sum_index] = sums[1 + sum_index] + penalty * weight
    solve_cholesky(matrices[1], step)
    for sum_index in range(size):
        i = get_weight_index(net, sum_index)
        vectors[TRIAL_ROW, i] = vectors[WEIGHTS_ROW, i] - step[sum_index]
    return True


@kernel
def _compute_evidence_terms(matrices: Floats, size: int, penalty: float) -> tuple[float, float]:
    """Return the effective number of parameters and log det(I + JᵀJ / penalty), or NaNs if singular.

    JJᵀ gives the same two values.
    """
    if not _factorize_shifted_system(matrices, size, penalty):
        return np.nan, np.nan
    factor, diagonal = matrices[1], np.empty(matrices.shape[2])
    compute_inverse_diagonal(factor, allocate_panel(size), diagonal)
    effective_count = log_determinant = 0.0
    for i in range(size):
        effective_count += 1.0 - penalty * diagonal[i]
        log_determinant -= np.log(penalty * factor[i // PANEL_WIDTH, i, i % PANEL_WIDTH] ** 2)
    return effective_count, log_determinant


@inline_in_kernels
def _build_system(state: TrainingState) -> int:
    """Write JᵀJ, or JJᵀ if that is smaller, to ``matrices[0]``, and return its order."""
    status, weights = state.status[0], state.vectors[WEIGHTS_ROW]
    size = len(weights)
    if status["order"] == ROW_FACTORS:
        size = int(status["case_count"])
        build_row_gram(weights, state.net, state.sums, state.matrices, size, status["epoch"] == 0)
    else:
        build_gauss_newton_matrix(weights, state.net, state.sums, state.matrices[0])
    return size


@inline_in_kernels
def _take_damped_step(state: TrainingState, size: int, alpha: float, beta: float, slack: float) -> float:
    """Increase mu until a step reduces the objective, and take that step.

    Returns the decrease, measured from (1 + ``slack``) times the current error, or 0 if mu exceeds MAX_MU.
    """
    status, weights, trial = state.status[0], state.vectors[WEIGHTS_ROW], state.vectors[TRIAL_ROW]
    # status["error"] already includes the fixed weight decay.
    scale = beta * status["case_count"]
    extra_penalty = alpha - beta * status["case_count"] * state.config.weight_decay
    objective = scale * status["error"] * (1.0 + slack) + extra_penalty * compute_dot(weights, weights)
    while status["mu"] <= MAX_MU:
        if _propose_weights(
            state.net, state.vectors, state.sums, state.matrices, size, alpha / beta, status["mu"] / beta
        ):
            decrease = objective - (
                scale * evaluate_error(state, TRIAL_ROW, VALUE) + extra_penalty * compute_dot(trial, trial)
            )
            if decrease > 0.0:
                status["mu"] = max(status["mu"] / 10.0, 1e-20)
                copy_scaled(weights, 1.0, trial)
                is_last_epoch = status["epoch"] + 1 == state.config.epochs
                status["error"] = evaluate_error(
                    state, WEIGHTS_ROW, GRADIENT if is_last_epoch else status["order"]
                )
                return decrease
        status["mu"] *= 10.0
    return 0.0


@inline_in_kernels
def take_marquardt_step(state: TrainingState) -> bool:
    """trainlm: Levenberg-Marquardt."""
    status = state.status[0]
    if status["epoch"] == 0:
        status["mu"] = 1e-3
    size = _build_system(state)
    return _take_damped_step(state, size, state.config.weight_decay, 1.0 / status["case_count"], 0.0) > 0.0


@inline_in_kernels
def take_bayesian_step(state: TrainingState) -> bool:
    """trainbr: Levenberg-Marquardt with alpha and beta re-estimated from the evidence.

    It converges after MAX_STALL_EPOCHS consecutive epochs with a relative decrease below the tolerance. The
    error is not monotonic while the penalty changes, so the result is the last epoch's weights.
    """
    status, weights = state.status[0], state.vectors[WEIGHTS_ROW]
    size, case_count = _build_system(state), status["case_count"]
    squared_error, penalty = max(case_count * status["error"], 1e-100), INITIAL_PENALTY
    if status["epoch"] == 0:
        status["mu"] = 1.0
        status["effective_weight_count"] = min(size, case_count) / 2.0
        status["stall_count"] = 0
    else:
        penalty = status["alpha"] / status["beta"]
        effective_count, log_determinant = _compute_evidence_terms(state.matrices, size, penalty)
        if 0.0 < effective_count < case_count:
            status["effective_weight_count"] = effective_count
            # The error times this is exp(-2 log evidence / cases), up to a constant factor.
            status["complexity"] = np.exp(log_determinant / case_count) / (1.0 - effective_count / case_count)
        # A slope is a product of two layers' weights, which share its penalty equally. alpha is therefore
        # twice MacKay's: with his, a nearly linear net has half of the penalty of Bayesian ridge regression.
        alpha = status["effective_weight_count"] / max(compute_dot(weights, weights), 1e-100)
        beta = (case_count - status["effective_weight_count"]) / (2.0 * squared_error)
        penalty = min(alpha / beta, MAX_PENALTY_GROWTH * penalty)
    status["beta"] = (case_count - status["effective_weight_count"]) / (2.0 * squared_error)
    status["alpha"] = penalty * status["beta"]
    # Where relu is not differentiable no damped step descends, so early steps may increase the error.
    remaining_fraction = max(0.0, 1.0 - status["epoch"] / min(state.config.epochs, RELU_SLACK_EPOCHS))
    slack = RELU_SLACK * remaining_fraction**3 if state.net.activation == RELU else 0.0
    decrease = _take_damped_step(state, size, status["alpha"], status["beta"], slack)
    is_stalled = decrease < state.config.tolerance * case_count / 2.0
    status["stall_count"] = status["stall_count"] + 1 if is_stalled else 0
    return decrease > 0.0 and status["stall_count"] < MAX_STALL_EPOCHS
