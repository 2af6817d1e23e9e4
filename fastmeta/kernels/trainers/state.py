"""The state of one training run, and the operations that all trainers apply to it."""

from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.simd import PANEL_WIDTH, fma, load_panel, sum_lanes
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.derivatives import (
    CURVATURE,
    GRADIENT,
    ROW_FACTORS,
    accumulate_derivatives,
    extract_gradient,
)
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.network.losses import Loss
from fastmeta.kernels.trainers.config import TrainingConfig

# Rows of ``TrainingState.vectors``. SCRATCH_ROW and the row after it are private to the trainer.
WEIGHTS_ROW, GRADIENT_ROW, BEST_ROW, TRIAL_ROW, TRIAL_GRADIENT_ROW, DIRECTION_ROW, SCRATCH_ROW = range(7)
VECTOR_COUNT = 8

STATUS_DTYPE = np.dtype(
    [
        ("epoch", np.int64),  # -1 until the initial weights have been evaluated
        ("fail_count", np.int64),  # epochs with a validation loss above best_error
        ("stop_reason", np.int64),
        ("order", np.int64),  # the derivative order that the trainer needs
        ("case_count", np.float64),  # training rows times outputs
        ("validation_case_count", np.float64),
        ("pass_count", np.float64),  # the work done, in forward passes over the table
        ("error", np.float64),  # the mean loss plus the weight decay term, at WEIGHTS_ROW
        ("best_error", np.float64),  # at BEST_ROW; on the validation rows if there are any
        ("step_size", np.float64),
        # Levenberg-Marquardt and scaled conjugate gradient.
        ("mu", np.float64),
        ("mu_bar", np.float64),
        ("delta", np.float64),
        # Bayesian regularisation.
        ("alpha", np.float64),
        ("beta", np.float64),
        ("effective_weight_count", np.float64),
        ("stall_count", np.float64),
        ("complexity", np.float64),
        # L-BFGS.
        ("penalty", np.float64),
        ("pair_count", np.int64),
    ]
)


class TrainingState(NamedTuple):
    """``status`` is one STATUS_DTYPE record, and ``vectors`` is (VECTOR_COUNT, n_weights).

    ``sums`` is the output of ``accumulate_derivatives``, ``matrices`` holds the trainer's panel matrices, and
    ``curves`` is (2, epochs + 1): the training and validation error of each epoch.
    """

    net: Net
    config: TrainingConfig
    table: Any
    validation: Any
    status: Any
    vectors: Floats
    sums: Floats
    matrices: Floats
    curves: Floats


def _accumulate_packed_table(
    weights: Floats, net: Net, table: Any, loss: Loss, order: int, sums: Floats
) -> None:
    accumulate_derivatives(weights, net, table, loss, order, sums)


# In compiled code a table is a packed array. In Python it is an object that divides its rows among threads.
accumulate_table = inline_in_kernels(
    _accumulate_packed_table,
    lambda weights, net, table, *arguments: table.accumulate(weights, net, *arguments),
)


@kernel(allocates=False)
def compute_dot(x: Floats, y: Floats) -> float:
    """Sum in a fixed order. A reassociated loop is vectorized anew in each caller, with other last bits."""
    total, vector_stop = 0.0, len(x) // PANEL_WIDTH * PANEL_WIDTH
    if vector_stop:
        sums = load_panel(x, 0) * load_panel(y, 0)
        for i in range(PANEL_WIDTH, vector_stop, PANEL_WIDTH):
            sums = fma(load_panel(x, i), load_panel(y, i), sums)
        total = sum_lanes(sums)
    for i in range(vector_stop, len(x)):
        total += x[i] * y[i]
    return total


@kernel(allocates=False)
def axpby(out: Floats, a: float, x: Floats, b: float, y: Floats) -> None:
    """out = a x + b y"""
    for i in range(len(out)):
        out[i] = a * x[i] + b * y[i]


@kernel(allocates=False)
def copy_scaled(out: Floats, a: float, x: Floats) -> None:
    """out = a x"""
    for i in range(len(out)):
        out[i] = a * x[i]


@inline_in_kernels
def evaluate_error(state: TrainingState, row: int, order: int) -> float:
    """Return the error at WEIGHTS_ROW or TRIAL_ROW. From GRADIENT on, write the gradient to ``row + 1``."""
    status, weights = state.status[0], state.vectors[row]
    accumulate_table(weights, state.net, state.table, state.config.loss, order, state.sums)
    status["pass_count"] += 1.0 + (order >= GRADIENT) + (order == CURVATURE) * len(weights) / 10.0
    if order == ROW_FACTORS:
        status["pass_count"] += status["case_count"] ** 2 / len(weights) / 10.0
    if order >= GRADIENT:
        extract_gradient(
            state.vectors[row + 1],
            state.net,
            state.sums,
            1.0 / status["case_count"],
            state.config.weight_decay,
            weights,
        )
    return state.sums[0] / status["case_count"] + state.config.weight_decay * compute_dot(weights, weights)


@inline_in_kernels
def evaluate_step(state: TrainingState, length: float) -> float:
    """Set the trial weights to weights + ``length`` * direction, and evaluate their error and gradient."""
    axpby(state.vectors[TRIAL_ROW], 1.0, state.vectors[WEIGHTS_ROW], length, state.vectors[DIRECTION_ROW])
    return evaluate_error(state, TRIAL_ROW, GRADIENT)


@inline_in_kernels
def accept_trial(state: TrainingState, error: float) -> None:
    copy_scaled(state.vectors[WEIGHTS_ROW], 1.0, state.vectors[TRIAL_ROW])
    copy_scaled(state.vectors[GRADIENT_ROW], 1.0, state.vectors[TRIAL_GRADIENT_ROW])
    state.status[0]["error"] = error
