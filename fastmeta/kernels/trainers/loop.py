"""The training loop of all trainers: stopping criteria, validation and error curves.

It runs compiled on small tables. On large ones the same code runs in Python, with each pass over the rows
divided among threads.
"""

import functools
from typing import Any

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, STRIP_WIDTH, allocate_aligned, round_up
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice
from fastmeta.kernels.network.derivatives import CURVATURE, ROW_FACTORS, VALUE, count_row_factors, count_sums
from fastmeta.kernels.network.forward import Net, check_net, weight_count
from fastmeta.kernels.table import count_rows
from fastmeta.kernels.trainers import ALL_TRAINERS, TRAINERS
from fastmeta.kernels.trainers.config import DEFAULT_CONFIG, TrainingConfig
from fastmeta.kernels.trainers.state import (
    BEST_ROW,
    GRADIENT_ROW,
    STATUS_DTYPE,
    VECTOR_COUNT,
    WEIGHTS_ROW,
    TrainingState,
    accumulate_table,
    compute_dot,
    copy_scaled,
    evaluate_error,
)

STOP_REASONS = ("running", "goal", "epochs", "gradient", "validation", "converged")
RUNNING, GOAL, EPOCHS, MIN_GRADIENT, VALIDATION, CONVERGED = range(6)


@kernel(allocates=False)
def is_dual_cheaper(net: Net, row_count: int) -> bool:
    """Return whether Gauss-Newton steps solve the dual (rows x rows) system instead of the primal one."""
    return net.outputs == 1 and row_count < weight_count(net)


@kernel
def create_training_state(
    net: Net, config: TrainingConfig, table: Floats, validation: Floats, order: int, matrix_count: int
) -> TrainingState:
    """Allocate the state of a run. ``order`` and ``matrix_count`` are those of its ``TrainerSpec``."""
    size, sum_count = round_up(weight_count(net), PANEL_WIDTH), count_sums(net, order)
    if order == CURVATURE and is_dual_cheaper(net, count_rows(table)):
        order, matrix_count, size = ROW_FACTORS, matrix_count + 1, round_up(count_rows(table), PANEL_WIDTH)
        sum_count = count_sums(net, order) + count_row_factors(net) * len(table) * STRIP_WIDTH
    matrices = allocate_aligned(matrix_count * size * size)
    state = TrainingState(
        net,
        config,
        table,
        validation,
        np.zeros(1, STATUS_DTYPE),
        np.zeros((VECTOR_COUNT, weight_count(net))),
        np.empty(sum_count),
        matrices.reshape((matrix_count, size // PANEL_WIDTH, size, PANEL_WIDTH)),
        np.empty((2, config.epochs + 1)),
    )
    status = state.status[0]
    status["epoch"], status["order"] = -1, order
    status["case_count"] = count_rows(table) * net.outputs
    status["validation_case_count"] = count_rows(validation) * net.outputs
    return state


@functools.cache
def build_training_loop(name: str) -> Any:
    """Return the kernel ``run_epochs(state, max_epochs)`` of the trainer ``name``."""
    take_step, min_gradient, _, _, keeps_best = ALL_TRAINERS[name]

    @kernel(allocates=False, variant=name)
    def run_epochs(state: TrainingState, max_epochs: int) -> bool:
        """Run up to ``max_epochs`` more epochs from WEIGHTS_ROW. Returns whether training has stopped."""
        status, vectors, config = state.status[0], state.vectors, state.config
        has_validation = status["validation_case_count"] > 0
        keeps_last = not keeps_best and not has_validation
        for _ in range(max_epochs):
            can_continue = True
            if status["epoch"] < 0:
                status["step_size"], status["complexity"] = config.learning_rate, 1.0
                status["best_error"] = np.inf
                status["error"] = evaluate_error(state, WEIGHTS_ROW, status["order"])
            else:
                can_continue = take_step(state)
            status["epoch"] += 1
            selection_error, validation_error = status["error"], np.nan
            if has_validation:
                weights = vectors[WEIGHTS_ROW]
                accumulate_table(weights, state.net, state.validation, config.loss, VALUE, state.sums)
                selection_error = validation_error = state.sums[0] / status["validation_case_count"]
            state.curves[0, status["epoch"]] = status["error"]
            state.curves[1, status["epoch"]] = validation_error
            if selection_error < status["best_error"] or status["epoch"] == 0 or keeps_last:
                copy_scaled(vectors[BEST_ROW], 1.0, vectors[WEIGHTS_ROW])
                status["best_error"], status["fail_count"] = selection_error, 0
            elif has_validation and not selection_error <= status["best_error"]:
                status["fail_count"] += 1

            if status["error"] <= config.goal:
                status["stop_reason"] = GOAL
            elif not can_continue:
                status["stop_reason"] = CONVERGED
            elif status["epoch"] >= config.epochs:
                status["stop_reason"] = EPOCHS
            elif not np.sqrt(compute_dot(vectors[GRADIENT_ROW], vectors[GRADIENT_ROW])) > min_gradient:
                status["stop_reason"] = MIN_GRADIENT
            elif status["fail_count"] >= config.max_fail:
                status["stop_reason"] = VALIDATION
            else:
                continue
            return True
        return False

    return run_epochs


@functools.cache
def trainer(name: str) -> Any:
    """Return the kernel ``train(weights, net, table, validation, epochs)`` of a trainer, such as "lm".

    It minimises mean((forward(weights, net, X) - Y)²), updating ``weights`` (weight_count(net),) in place.
    ``table`` and ``validation`` are ``pack(X, Y)``; pass ``table[:0]`` to train without validation. It
    returns the training and validation error of each epoch, as an array of shape (2, epochs run + 1).
    """
    _, _, order, matrix_count, _ = TRAINERS[check_choice("name", name, TRAINERS)]
    run_epochs, other_defaults = build_training_loop(name), DEFAULT_CONFIG[1:]

    @kernel(variant=name)
    def train(weights: Floats, net: Net, table: Floats, validation: Floats, epochs: int) -> Floats:
        for packed in (table, validation):
            check_net(net, len(weights), packed.shape[1], packed.shape[2] * packed.itemsize)
        if epochs < 0:
            raise ValueError("epochs must be at least 0.")
        if len(table) < 1 or table.shape[2] != STRIP_WIDTH:
            raise ValueError("table must be a float64 table with at least 1 row.")
        config = TrainingConfig(epochs, *other_defaults)
        state = create_training_state(net, config, table, validation, order, matrix_count)
        copy_scaled(state.vectors[WEIGHTS_ROW], 1.0, weights)
        run_epochs(state, epochs + 1)
        copy_scaled(weights, 1.0, state.vectors[BEST_ROW])
        return state.curves[:, : state.status[0]["epoch"] + 1]

    return train
