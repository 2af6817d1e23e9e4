"""Runs the training loop from Python: in time slices for Ctrl-C, and on threads when an epoch is long."""

import math
from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import get_python_function
from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled
from fastmeta.kernels.network.derivatives import (
    CURVATURE,
    GRADIENT,
    ROW_FACTORS,
    VALUE,
    accumulate_derivatives,
    count_sums,
)
from fastmeta.kernels.network.forward import Net, weight_count
from fastmeta.kernels.network.losses import Loss
from fastmeta.kernels.table import count_rows
from fastmeta.kernels.trainers import ALL_TRAINERS, LIMITED_MEMORY_BR
from fastmeta.kernels.trainers.config import TrainingConfig
from fastmeta.kernels.trainers.kronecker_evidence import KroneckerEvidence
from fastmeta.kernels.trainers.limited_memory import MAX_PAIRS
from fastmeta.kernels.trainers.loop import (
    STOP_REASONS,
    build_training_loop,
    create_training_state,
    is_dual_cheaper,
)
from fastmeta.kernels.trainers.state import BEST_ROW, VECTOR_COUNT, WEIGHTS_ROW

# Estimated, not measured, times: the summation order must not depend on the clock or on n_jobs.
MIN_CHUNK_SECONDS, MAX_CHUNK_SECONDS, SLICE_SECONDS = 5e-4, 0.05, 0.05
MIN_PARALLEL_SECONDS = 4 * MIN_CHUNK_SECONDS
MAX_PARTIAL_SUM_BYTES = 2**25


class TrainingResult(NamedTuple):
    """``score`` ranks runs on the same rows, lowest first: by validation error, evidence or training error.

    ``pass_count`` is the work done, in forward passes over the table. ``effective_weight_count`` is the
    effective number of parameters under "br", and otherwise 0. ``penalty`` is the last factor on ‖w‖² under
    LIMITED_MEMORY_BR.
    """

    weights: Floats
    curves: dict[str, Floats]
    stop_reason: str
    score: float
    pass_count: float
    effective_weight_count: float
    penalty: float = 0.0


def estimate_pass_seconds(net: Net, row_count: int, order: int) -> float:
    """Return the nominal time of one pass over ``row_count`` rows, with derivatives up to ``order``."""
    size = weight_count(net)
    forward_seconds = (0.1 * size + net.hidden) * 1e-9
    return row_count * (forward_seconds * (1 + (order >= GRADIENT)) + (order == CURVATURE) * size**2 * 2e-11)


def get_system_size(net: Net, row_count: int) -> int:
    """Return the order of the linear system that "br" and "lm" solve in each epoch."""
    return row_count if is_dual_cheaper(net, row_count) else weight_count(net)


def estimate_training_bytes(net: Net, row_count: int, trainer: str) -> float:
    """Return the memory of one run, excluding its tables."""
    size, buffer_row_count = weight_count(net), 2000
    if ALL_TRAINERS[trainer].order == CURVATURE and is_dual_cheaper(net, row_count):
        size, buffer_row_count = row_count, 2000 + 2 * row_count
    return (
        8.0 * (net.hidden + net.inputs) * buffer_row_count
        + 8.0 * size**2 * 1.5 * ALL_TRAINERS[trainer].matrix_count
        + 8.0 * weight_count(net) * (VECTOR_COUNT + 2 * MAX_PAIRS * (trainer == LIMITED_MEMORY_BR))
    )


class _ParallelTable:
    """A table whose sums are computed in fixed chunks on threads, then added in chunk order."""

    def __init__(self, table: Floats, pool: ThreadPool) -> None:
        self._table, self._pool = table, pool

    def accumulate(self, weights: Floats, net: Net, loss: Loss, order: int, sums: Floats) -> None:
        table = self._table
        if order == ROW_FACTORS:
            # The factors are stored per row, not summed, and cost little compared with the solve.
            accumulate_derivatives(weights, net, table, loss, order, sums)
            return
        seconds, size = estimate_pass_seconds(net, len(table) * STRIP_WIDTH, order), count_sums(net, order)
        chunk_count = 2 ** int(math.log2(max(1.0, seconds / MIN_CHUNK_SECONDS)))
        chunk_count = min(chunk_count, 16 * math.ceil(seconds / 16 / MAX_CHUNK_SECONDS), len(table))
        edges = [len(table) * i // chunk_count for i in range(chunk_count + 1)]
        batch_size = min(chunk_count, max(self._pool.thread_count, MAX_PARTIAL_SUM_BYTES // (8 * size)))
        partial_sums = np.empty((batch_size, size))

        def accumulate_chunk(index: int) -> None:
            chunk = table[edges[index] : edges[index + 1]]
            accumulate_derivatives(weights, net, chunk, loss, order, partial_sums[index % batch_size])

        sums[:size] = 0.0
        for start in range(0, chunk_count, batch_size):
            indices = range(start, min(chunk_count, start + batch_size))
            self._pool.map(accumulate_chunk, indices)
            for chunk_sums in partial_sums[: len(indices)]:
                sums[:size] += chunk_sums


class NetworkTrainer:
    """Trains from any number of initial weight vectors, reusing one state. It is not thread-safe.

    ``name`` is a key of ALL_TRAINERS. The loss on ``monitor`` is recorded but does not affect training.
    """

    def __init__(
        self,
        name: str,
        config: TrainingConfig,
        net: Net,
        table: Floats,
        validation: Floats,
        pool: ThreadPool,
        monitor: Floats | None = None,
    ) -> None:
        spec, run_epochs = ALL_TRAINERS[name], build_training_loop(name)
        create_state = get_python_function(create_training_state)
        state = create_state(net, config, table, validation, spec.order, spec.matrix_count)
        self._evidence = None
        if name == LIMITED_MEMORY_BR:
            self._evidence = KroneckerEvidence(net, config.loss, table)
            state = state._replace(vectors=np.zeros((VECTOR_COUNT + 2 * MAX_PAIRS, weight_count(net))))
        row_count = (len(table) + len(validation)) * STRIP_WIDTH
        epoch_seconds = estimate_pass_seconds(net, row_count, int(state.status["order"][0]))
        if epoch_seconds > MIN_PARALLEL_SECONDS:
            state = state._replace(
                table=_ParallelTable(table, pool), validation=_ParallelTable(validation, pool)
            )
            run_epochs = np.errstate(all="ignore")(get_python_function(run_epochs))
        epoch_seconds += (spec.order == CURVATURE) * state.matrices.shape[2] ** 3 * 5e-11
        self._state, self._run_epochs, self._initial_status = state, run_epochs, state.status.tobytes()
        runs_uninterrupted = monitor is None and self._evidence is None
        self._epochs_per_slice = max(1, int(SLICE_SECONDS / epoch_seconds)) if runs_uninterrupted else 1
        self._monitor, self._has_validation = monitor, len(validation) > 0

    def train(self, initial_weights: Floats, fixed_penalty: float | None = None) -> TrainingResult:
        """Under LIMITED_MEMORY_BR, ``fixed_penalty`` replaces the estimates from the evidence."""
        state, has_stopped, monitor_curve = self._state, False, []
        state.status.view(np.uint8).data[:] = self._initial_status
        state.vectors.fill(0.0)
        status, state.vectors[WEIGHTS_ROW] = state.status[0], initial_weights
        evidence = self._evidence if fixed_penalty is None else None
        status["penalty"] = evidence.get_initial_penalty() if evidence else fixed_penalty or 0.0
        while not has_stopped:
            raise_if_cancelled()
            has_stopped = self._run_epochs(state, self._epochs_per_slice)
            if evidence and status["epoch"] > 0:
                evidence.update_penalty(status, state.vectors[WEIGHTS_ROW])
            if self._monitor is not None:
                monitor_curve.append(self._compute_mean_loss(self._monitor))

        training_curve, validation_curve = state.curves[:, : status["epoch"] + 1].copy()
        score = float(status["best_error"])
        if not self._has_validation:
            validation_curve, score = validation_curve[:0], score * float(status["complexity"])
        return TrainingResult(
            state.vectors[BEST_ROW].copy(),
            {"train": training_curve, "validation": validation_curve, "test": np.array(monitor_curve)},
            STOP_REASONS[status["stop_reason"]],
            score,
            float(status["pass_count"]),
            float(status["effective_weight_count"]),
            float(status["penalty"]),
        )

    def _compute_mean_loss(self, table: Floats) -> float:
        state, sums = self._state, np.empty(1)
        accumulate_derivatives(state.vectors[WEIGHTS_ROW], state.net, table, state.config.loss, VALUE, sums)
        return float(sums[0]) / (count_rows(table) * state.net.outputs)
