"""The restart criteria and the convergence test of CMA-ES."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta.optimizers.base import CONVERGED, CONVERGING, STALLED
from fastmeta.optimizers.cmaes.state import CMAESState, get_deviation

MAX_STALL_GENERATIONS = 400  # without an improvement of ``run_best_cost``
COST_TOLERANCE = 1e-8  # the range of recent costs, absolute or relative, at which a run has converged


@kernel(allocates=False, forceinline=True)
def get_cost_tolerance(cost: float) -> float:
    return COST_TOLERANCE * max(1.0, abs(cost))


@kernel(allocates=False)
def _is_below_resolution(state: CMAESState) -> bool:
    """Whether every continuous variable's steps are below the floating-point resolution of its mean."""
    has_continuous = False
    for j in range(len(state.mean)):
        if state.margins[j] > 0.0:
            has_continuous = True
            resolution = 1e-16 * max(abs(state.mean[j]), 1e-16 * min(state.scales[j], 1.0))
            if state.sigma * state.scales[j] * get_deviation(state, j) > resolution:
                return False
    return has_continuous


@kernel(allocates=False)
def should_restart(state: CMAESState, is_singular: bool) -> bool:
    """Whether this run has converged or stalled. The best run so far also sets ``state.convergence``."""
    dim, cost, generation = len(state.mean), state.costs[state.order[0]], state.run_generation
    window = 10 + (30 * dim + state.sample_count - 1) // state.sample_count
    state.recent_costs[generation % window] = cost
    if cost < state.run_best_cost:
        state.run_best_cost, state.run_best_generation = cost, generation
    low = high = cost
    for k in range(min(window, generation)):
        low, high = min(low, state.recent_costs[k]), max(high, state.recent_costs[k])
    is_window_full = generation >= window
    median_cost = state.costs[state.order[state.sample_count // 2]]
    cost_range = max(high, median_cost) - low if is_window_full else np.inf
    # A run that is converging far above the best cost so far ends at a lower precision.
    is_flat = is_window_full and not cost_range > max(1e-12 * abs(low), 1e-2 * (low - state.best_cost))
    is_finished = is_flat or _is_below_resolution(state)
    is_stalled = is_singular or generation - state.run_best_generation > MAX_STALL_GENERATIONS + 2 * window
    if state.run_best_cost <= state.best_run_cost:
        state.best_run_cost, tolerance = state.run_best_cost, get_cost_tolerance(low)
        if is_finished or (is_window_full and high - low <= tolerance):
            state.convergence, state.converged_cost = CONVERGED, state.run_best_cost
        elif state.run_best_cost < state.converged_cost - tolerance:
            state.convergence = STALLED if is_stalled else CONVERGING
    return is_finished or is_stalled
