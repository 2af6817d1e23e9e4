"""The meaning of ``landmarks``: which solver fits all the training rows."""

from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.memory import require_memory
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta._utils.validation import check_integer
from fastmeta.kernels.lssvm import tall
from fastmeta.kernels.lssvm.fit import (
    Solution,
    TrainingRows,
    estimate_matrix_bytes,
    fit_exactly,
    fit_landmarks,
    select_held_out_rows,
    select_landmarks,
)
from fastmeta.kernels.lssvm.kernel_functions import Similarity

# An approximate fit on more rows computes no leave-one-out residuals.
MAX_LEAVE_ONE_OUT_ROWS = 10_000


class Solver(NamedTuple):
    """``max_landmarks`` is None for the exact system. ``is_adaptive`` goes beyond them where needed."""

    max_landmarks: int | None
    is_adaptive: bool
    leave_one_out: bool
    thread_count: int

    def solve_system(self, training: TrainingRows, similarity: Similarity, gamma: float) -> Solution:
        """Raises ValueError if the system is singular."""
        try:
            with ThreadPool(self.thread_count) as pool:
                if self.max_landmarks is None:
                    return fit_exactly(training, similarity, gamma, self.leave_one_out, pool)
                if self.is_adaptive:
                    return tall.fit_tall_table(training, similarity, gamma, self.leave_one_out, pool)
                candidates, weighted_gamma = (
                    training.sample_inputs(2 * self.max_landmarks),
                    gamma * float(training.weights.mean()),
                )
                landmarks, factor = select_landmarks(
                    candidates, similarity, weighted_gamma, self.max_landmarks
                )
                held_out = select_held_out_rows(len(training.X), self.leave_one_out)
                return fit_landmarks(training, landmarks, factor, similarity, gamma, held_out, pool)
        except np.linalg.LinAlgError:
            raise ValueError(
                f"The LSSVM system is singular at gamma={gamma:g}: lower gamma, or scale the inputs."
            ) from None


def create_solver(landmarks: Any, row_count: int, leave_one_out: bool, n_jobs: int | None) -> Solver:
    """The solver for the estimator's parameters. Raises ValueError if it would exceed the memory."""
    thread_count, is_automatic = resolve_thread_count(n_jobs), landmarks == "auto"
    if is_automatic:
        max_landmarks = None if row_count <= tall.ALWAYS_EXACT_ROWS else tall.LANDMARK_COUNT
    elif landmarks is None or check_integer("landmarks", landmarks, 1) >= row_count:
        max_landmarks, description = None, f"An exact LSSVM on {row_count:,} rows"
        require_memory(estimate_matrix_bytes(row_count), description, 'Use landmarks="auto".')
    else:
        max_landmarks = int(landmarks)
        byte_count = estimate_matrix_bytes(max_landmarks) * (6 + 4 * thread_count)
        require_memory(byte_count, f"An LSSVM on {max_landmarks:,} landmarks")
    leave_one_out = bool(leave_one_out) and (max_landmarks is None or row_count <= MAX_LEAVE_ONE_OUT_ROWS)
    return Solver(max_landmarks, is_automatic, leave_one_out, thread_count)
