"""The settings of CMA-ES, its sampling and its update."""

import math
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import argmin, argsort_into
from fastmeta.kernels.operators.boundary import reflect_into_bounds
from fastmeta.kernels.operators.covariance import (
    COLUMN_PADDING,
    correlate_samples,
    factorize_covariance,
    update_covariance,
)
from fastmeta.kernels.operators.integer_sampling import enforce_min_variances, round_steps
from fastmeta.kernels.random import COUNTER_STEP, draw_normal_at
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.cmaes.bounds import (
    draw_mean_and_scales,
    limit_step_sizes,
    order_variables,
    reflect_mean,
)
from fastmeta.optimizers.cmaes.injection import inject_candidates
from fastmeta.optimizers.cmaes.state import CMAESState, create_fields
from fastmeta.optimizers.cmaes.stopping import should_restart

MAX_DIM = 3000  # above this one factorization, which Ctrl-C cannot interrupt, takes seconds


@kernel(allocates=False)
def set_sample_count(state: CMAESState, sample_count: int) -> None:
    """Set the population, with its weights and learning rates."""
    n, state.sample_count, weights = len(state.mean), sample_count, state.rank_weights
    positive_sum = positive_square_sum = negative_sum = negative_square_sum = 0.0
    for i in range(sample_count):
        weights[i] = math.log(0.5 * (sample_count + 1) / (i + 1))
        positive, negative = max(weights[i], 0.0), max(-weights[i], 0.0)
        positive_sum, positive_square_sum = positive_sum + positive, positive_square_sum + positive * positive
        negative_sum, negative_square_sum = negative_sum + negative, negative_square_sum + negative * negative
    state.mu_eff = mu = positive_sum * positive_sum / positive_square_sum
    rate_factor = (n + 2) / 3 if state.is_diagonal else 1.0  # Ros and Hansen, 2008
    state.c_1 = c_1 = rate_factor * 2 / ((n + 1.3) * (n + 1.3) + mu)
    state.c_mu = c_mu = min(1 - c_1, rate_factor * 2 * (0.25 + mu + 1 / mu - 2) / ((n + 2) * (n + 2) + mu))
    state.c_c, state.c_sigma = (4 + mu / n) / (n + 4 + 2 * mu / n), (mu + 2) / (n + mu + 5)
    negative_total = min(1 + c_1 / c_mu, 1 + 2 * negative_sum * negative_sum / negative_square_sum / (mu + 2))
    negative_total = min(negative_total, (1 - c_1 - c_mu) / (n * c_mu))
    for i in range(sample_count):
        weights[i] *= 1 / positive_sum if weights[i] > 0 else negative_total / negative_sum


@kernel(allocates=False)
def start_run(state: CMAESState, sample_count: int) -> None:
    """Reset the distribution, with a random mean."""
    n = len(state.mean)
    set_sample_count(state, sample_count)
    draw_mean_and_scales(state)
    for j in range(n):
        state.path_c[j] = state.path_sigma[j] = 0.0
    for k in range(len(state.factor)):
        for j in range(state.factor.shape[1]):
            state.covariance[k, j] = state.factor[k, j] = j < n and (state.is_diagonal or j == k)
    state.sigma, state.run_generation = state.initial_sigma, 0
    state.run_best_cost, state.run_best_generation = np.inf, 0


@kernel(allocates=False)
def ask(state: CMAESState) -> int:
    z, y, x, mean = state.normals, state.steps, state.candidates, state.mean
    lower, upper, scales, margins = state.ordered_lower, state.ordered_upper, state.scales, state.margins
    counter, sigma, sample_count = state.rng[0], state.sigma, state.sample_count
    integer_count = len(state.integer_indices)
    for j in range(len(mean)):
        for i in range((sample_count + 1) // 2):
            counter += COUNTER_STEP
            z[j, sample_count - 1 - i] = -draw_normal_at(counter)
            z[j, i] = -z[j, sample_count - 1 - i]
    state.rng[0] = counter
    if state.is_diagonal:
        for j in range(len(mean)):
            for i in range(sample_count):
                y[i, j] = z[j, i] * state.factor[0, j]
    else:
        correlate_samples(z, state.factor, sample_count, y)
    if integer_count:
        round_steps(z, y[:sample_count], state.factor, mean[:integer_count], sigma, scales)
    for i in range(sample_count):
        is_outside = False
        for j in range(len(mean)):
            x[i, j] = sample = mean[j] + sigma * scales[j] * y[i, j]
            is_outside |= (sample < lower[j] + margins[j]) | (sample > upper[j] - margins[j])
        if is_outside:
            for j in range(len(mean)):
                x[i, j] = reflect_into_bounds(x[i, j], lower[j], upper[j], margins[j])
        if integer_count:
            copy_array(x[i], state.row_buffer)
            for j in range(len(mean)):
                x[i, state.variable_indices[j]] = state.row_buffer[j]
    return sample_count


@kernel(allocates=False)
def _update_distribution(state: CMAESState) -> bool:
    """Update the mean, paths, sigma and covariance from ``order``. Returns False on a singular covariance."""
    n, count, z, y = len(state.mean), state.sample_count, state.normals, state.steps
    weighted_steps, w, squared_norms = state.weighted_steps, state.sample_weights, state.squared_norms
    path, step, c_sigma, c_c = state.path_sigma, y[count], state.c_sigma, state.c_c
    for rank in range(count):
        w[state.order[rank]], squared_norms[rank] = state.rank_weights[rank], 0.0
    # Mirrored pairs partly cancel. Without this correction of the path, sigma would shrink on a plateau.
    variance = 1 / state.mu_eff - (1 - 1 / state.mu_eff) * (count - count % 2) / (count * (count - 1))
    path_norm, gain = 0.0, math.sqrt(c_sigma * (2 - c_sigma) / variance)
    for j in range(n):
        mean_z = 0.0
        for i in range(count):
            mean_z += (w[i] if w[i] > 0.0 else 0.0) * z[j, i]
            squared_norms[i] += z[j, i] * z[j, i]
        path[j], step[j] = (1 - c_sigma) * path[j] + gain * mean_z, 0.0
        path_norm += path[j] * path[j]
    path_norm = math.sqrt(path_norm / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))  # over its expectation
    h_sigma = path_norm < (1.4 + 2 / (n + 1)) * math.sqrt(
        1 - math.pow(1 - c_sigma, 2.0 * state.run_generation)
    )
    decay = 1 - state.c_1 + (0.0 if h_sigma else state.c_1 * c_c * (2 - c_c))
    for i in range(count):
        decay -= state.c_mu * w[i]
        mean_weight = max(w[i], 0.0)
        scale = state.c_mu * w[i] * (1.0 if w[i] >= 0 else n / max(squared_norms[i], 1e-100))
        for j in range(n):
            step[j] += mean_weight * y[i, j]
            weighted_steps[i, j] = scale * y[i, j]
    gain = math.sqrt(c_c * (2 - c_c) * state.mu_eff) if h_sigma else 0.0
    for j in range(n):
        state.mean[j] += state.sigma * state.scales[j] * step[j]
        step[j] = state.path_c[j] = (1 - c_c) * state.path_c[j] + gain * step[j]
        weighted_steps[count, j] = state.c_1 * step[j]
    damping = 1 + 2 * max(0.0, math.sqrt((state.mu_eff - 1) / (n + 1)) - 1) + c_sigma
    state.sigma *= math.exp(min(1.0, c_sigma / damping * (path_norm - 1)))
    if state.is_diagonal:
        for j in range(n):
            variance = decay * state.covariance[0, j]
            for i in range(count + 1):
                variance += weighted_steps[i, j] * y[i, j]
            if not variance > 0.0:
                return False
            state.covariance[0, j], state.factor[0, j] = variance, math.sqrt(variance)
    else:
        update_covariance(state.covariance, decay, weighted_steps, y, count + 1)
    if len(state.integer_indices):
        integer_scales = state.scales[: len(state.integer_indices)]
        enforce_min_variances(state.covariance, state.factor, state.sigma, integer_scales)
    factorization_interval = max(1, int(0.5 / (n * (state.c_1 + state.c_mu))))
    return (
        state.is_diagonal != 0
        or state.run_generation % factorization_interval != 0
        or factorize_covariance(state.covariance, n, state.factor)
    )


@kernel(allocates=False)
def update_run(state: CMAESState) -> bool:
    """Update the distribution from the evaluated batch. Returns whether the run has converged or stalled."""
    state.run_generation += 1
    if state.is_batch_modified:
        inject_candidates(state)
    argsort_into(state.costs[: state.sample_count], state.order)
    is_singular = not _update_distribution(state)
    limit_step_sizes(state)
    reflect_mean(state)
    return should_restart(state, is_singular)


@kernel(allocates=False)
def move_mean(state: CMAESState, point: Floats, is_forced: bool) -> None:
    """Set the mean to ``point``. Unless ``is_forced``, unbounded variables keep their subrange."""
    for j in range(len(point)):
        if is_forced or state.scales[j] == state.ordered_upper[j] - state.ordered_lower[j]:
            state.mean[j] = point[state.variable_indices[j]]


@kernel(allocates=False)
def tell(state: CMAESState) -> bool:
    if state.generation == 0:
        order_variables(state)
        start_run(state, state.sample_count)
        initial_count = len(state.initial_points)
        best_row = argmin(state.costs[: initial_count or state.candidate_count])
        move_mean(state, state.candidates[best_row], initial_count > 0)
    elif update_run(state):
        start_run(state, min(2 * state.sample_count, state.max_sample_count))
    return True


@dataclass(frozen=True)
class CMAES(Optimizer):
    """CMA-ES with restarts. ``sigma`` is the initial step size, as a fraction of each variable's range.

    ``diagonal`` adapts each variable's scale but no correlations, in linear time and memory. A restart
    doubles the population, unless ``generations`` is set.
    """

    sigma: float = 0.3
    diagonal: bool = False

    name = "cmaes"
    kernels = (ask, tell)
    min_population = 2

    def __post_init__(self) -> None:
        self._check_real_setting("sigma", 1e-12, 1)
        if self.diagonal not in (False, True):
            raise ValueError(f"CMAES.diagonal must be True or False; got {self.diagonal!r}.")

    def get_default_population(self, dim: int) -> int:
        return 4 + int(3 * math.log(dim))

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        if budget.max_generations is not None:
            return budget.population
        # A run needs about fifty generations to converge, which limits the useful population.
        max_useful = min(budget.planned_evals // 50, 512 * budget.population, 2**20 // budget.dim)
        return max(budget.population, max_useful)

    def estimate_float_count(self, budget: SearchBudget) -> int:
        row_count = 3 * self.get_max_batch_size(budget) + (0 if self.diagonal else 2 * budget.dim)
        return row_count * (budget.dim + COLUMN_PADDING)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        dim, max_sample_count = budget.dim, self.get_max_batch_size(budget)
        if dim > MAX_DIM and not self.diagonal:
            raise ValueError(
                f"cmaes takes at most {MAX_DIM:,} variables; bounds has {dim:,}. Use CMAES(diagonal=True)."
            )
        fields = create_fields(dim, budget.population, max_sample_count, bool(self.diagonal))
        return CMAESState(initial_sigma=self.sigma, sample_count=budget.population, **fields)
