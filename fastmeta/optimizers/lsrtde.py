"""L-SRTDE (Stanovov and Semenkin, 2024): DE whose F and selection pressure follow the success rate.

It keeps two populations of equal size: the newest successful trials, and the best ones so far.
"""

import math
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argsort_into, clip_scalar
from fastmeta.kernels.operators.differential import (
    apply_binomial_crossover,
    compute_lehmer_mean,
    draw_distinct_index,
)
from fastmeta.kernels.random import draw_integer, normal, uniform
from fastmeta.optimizers.base import OptimizerState, SearchBudget
from fastmeta.optimizers.population_reduction import (
    ReducingOptimizer,
    ReductionSchedule,
    advance_schedule,
    start_schedule,
)

RANK_PRESSURE = 3.0  # the newest member of rank k, of n, is drawn with weight exp(-RANK_PRESSURE * k / n)


@define_struct
class SuccessRateRun(ReductionSchedule):
    batch_size: int
    success_rate: float
    trial_count: int  # in this generation so far
    success_count: int
    newest: Matrix  # a ring buffer
    newest_costs: Vector
    newest_index: int  # the row to overwrite next
    top: Matrix  # twice the population, to hold a generation's successful trials too
    top_rows: Indices  # the rows of ``top`` in order of cost, then the unused ones
    top_costs: Vector  # in the order of ``top_rows``
    order: Indices
    cost_buffer: Vector
    targets: Indices  # the row of ``newest`` from which each trial was made
    rates: Vector  # the fraction of each trial's values that came from the mutant
    improvements: Vector
    rate_memory: Vector
    memory_index: int


@define_struct
class LSRTDEState(OptimizerState):
    run: SuccessRateRun


@kernel(allocates=False)
def sample_trials(state: OptimizerState, run: SuccessRateRun) -> int:
    """Fill ``state.candidates`` by r-new-to-ptop/n/t/bin. Returns the number of rows."""
    count, newest, top, trials = run.member_count, run.newest, run.top, state.candidates
    rng, lower, upper = state.rng, state.lower, state.upper
    mean_weight = 0.4 + 0.25 * math.tanh(5.0 * run.success_rate)
    elite_count = max(2, int(0.7 * count * math.exp(-7.0 * run.success_rate)))
    row_count = min(run.batch_size, count - run.trial_count)
    for i in range(row_count):
        run.targets[i] = target = draw_integer(rng, count)
        elite = draw_integer(rng, elite_count)
        quantile = -math.log(1.0 - uniform(rng) * (1.0 - math.exp(-RANK_PRESSURE))) / RANK_PRESSURE
        a = run.order[min(int(quantile * count), count - 1)]
        b = run.top_rows[draw_distinct_index(rng, count, elite, elite, elite)]
        elite = run.top_rows[elite]
        weight = mean_weight + 0.02 * normal(rng)
        mean_rate = run.rate_memory[draw_integer(rng, len(run.rate_memory))]
        rate = clip_scalar(mean_rate + 0.05 * normal(rng), 0.0, 1.0)
        is_outside = False
        for j in range(len(lower)):
            parent = newest[target, j]
            trials[i, j] = mutant = parent + weight * (top[elite, j] - parent + newest[a, j] - top[b, j])
            is_outside |= (mutant < lower[j]) | (mutant > upper[j])
        for j in range(len(lower) if is_outside else 0):
            if not lower[j] <= trials[i, j] <= upper[j]:
                trials[i, j] = lower[j] + uniform(rng) * (upper[j] - lower[j])
        mutant_count = apply_binomial_crossover(rng, newest[target], trials[i], rate)
        run.rates[run.trial_count + i] = mutant_count / len(lower)
    return row_count


@kernel(allocates=False, forceinline=True)
def _sort_top(run: SuccessRateRun, count: int) -> None:
    order = run.order
    argsort_into(run.top_costs[:count], order)
    for rank in range(count):
        run.cost_buffer[rank], order[rank] = run.top_costs[order[rank]], run.top_rows[order[rank]]
    copy_array(run.cost_buffer[:count], run.top_costs)
    copy_array(order[:count], run.top_rows)


@kernel(allocates=False, forceinline=True)
def _drop_worst_newest(run: SuccessRateRun, count: int) -> None:
    """Keep the best ``member_count`` of ``count`` rows, in their order."""
    argsort_into(run.newest_costs[:count], run.order)
    last_row, kept_count = run.order[run.member_count - 1], 0
    last_cost = run.newest_costs[last_row]
    for row in range(count):
        cost = run.newest_costs[row]
        if cost < last_cost or (cost == last_cost and row <= last_row):
            copy_array(run.newest[row], run.newest[kept_count])
            run.newest_costs[kept_count] = cost
            kept_count += 1
    run.newest_index %= kept_count


@kernel(allocates=False)
def select_survivors(state: OptimizerState, run: SuccessRateRun) -> bool:
    """Update the run from the evaluated batch. Returns whether the generation is complete.

    The first batch of a run is its initial population.
    """
    count, trials, costs = run.member_count, state.candidates, state.costs
    is_initial = run.generation == 0
    if is_initial:
        run.newest_index = run.memory_index = run.trial_count = run.success_count = 0
        for entry in range(len(run.rate_memory)):
            run.rate_memory[entry] = 1.0
    old_top_count = 0 if is_initial else count
    for i in range(state.candidate_count):
        target_cost = np.inf if is_initial else run.newest_costs[run.targets[i]]
        run.improvements[run.trial_count + i] = target_cost - costs[i]
        if costs[i] <= target_cost:
            rank = old_top_count + run.success_count
            copy_array(trials[i], run.newest[run.newest_index])
            copy_array(trials[i], run.top[run.top_rows[rank]])
            run.newest_costs[run.newest_index] = run.top_costs[rank] = costs[i]
            run.newest_index = (run.newest_index + 1) % count
            run.success_count += 1
    run.trial_count += state.candidate_count
    if run.trial_count < count:
        return False
    run.success_rate = 0.5 if is_initial else run.success_count / count
    rate = compute_lehmer_mean(run.rates, run.improvements[:count])
    if rate > 0.0:
        run.rate_memory[run.memory_index] = 0.5 * (run.rate_memory[run.memory_index] + rate)
        run.memory_index = (run.memory_index + 1) % len(run.rate_memory)
    _sort_top(run, old_top_count + run.success_count)
    advance_schedule(run, state.nfev)
    if run.member_count < count:
        _drop_worst_newest(run, count)
    argsort_into(run.newest_costs[: run.member_count], run.order)
    run.trial_count = run.success_count = 0
    return True


@kernel(allocates=False)
def ask(state: LSRTDEState) -> int:
    return sample_trials(state, state.run)


@kernel(allocates=False)
def tell(state: LSRTDEState) -> bool:
    if state.generation == 0:
        start_schedule(state.run, state.population, 0, state.planned_evals)
    return select_survivors(state, state.run)


@dataclass(frozen=True)
class LSRTDE(ReducingOptimizer):
    """L-SRTDE. The population decreases linearly with the evaluations, to 4.

    ``memory`` is the number of crossover rates in the success history. The paper selects after each
    trial; here that happens after each ``batch_size`` trials, which can be evaluated in parallel.
    """

    memory: int = 5
    batch_size: int = 16

    name = "lsrtde"
    kernels = (ask, tell)

    def __post_init__(self) -> None:
        self._check_integer_setting("memory", 1, 10_000)
        self._check_integer_setting("batch_size", 1, 10**9)

    def get_default_population(self, dim: int) -> int:
        return 20 * dim

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return LSRTDEState(run=self.create_run(budget.population, budget.dim))

    def create_run(self, population: int, dim: int) -> SuccessRateRun:
        return SuccessRateRun(
            batch_size=self.batch_size,
            newest=np.zeros((population, dim)),
            newest_costs=np.zeros(population),
            top=np.zeros((2 * population, dim)),
            top_rows=np.arange(2 * population, dtype=np.int64),
            top_costs=np.zeros(2 * population),
            order=np.zeros(2 * population, np.int64),
            cost_buffer=np.zeros(2 * population),
            targets=np.zeros(population, np.int64),
            rates=np.zeros(population),
            improvements=np.zeros(population),
            rate_memory=np.zeros(self.memory),
        )
