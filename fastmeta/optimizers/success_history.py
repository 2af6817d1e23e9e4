"""Success-history adaptive DE with linear population size reduction: the steps of L-SHADE and jSO."""

import math

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argsort_into, clip_scalar
from fastmeta.kernels.operators.differential import (
    apply_binomial_crossover,
    compute_lehmer_mean,
    draw_distinct_index,
    repair_to_midpoint,
)
from fastmeta.kernels.random import draw_integer, normal, uniform
from fastmeta.optimizers.base import OptimizerState
from fastmeta.optimizers.population_reduction import ReductionSchedule, advance_schedule, start_schedule

TERMINAL_RATE = -1.0  # the papers' ⊥: a memory entry that gives a crossover rate of 0
JSO_FIXED_ENTRY = 0.9  # the F and CR of jSO's last memory entry


@define_struct
class SuccessHistoryRun(ReductionSchedule):
    is_jso: int
    elite_fraction: float
    archive_ratio: float
    archive_count: int
    memory_index: int  # the entry to overwrite next
    parents: Matrix  # best first; from row ``initial_count`` on, the archive of replaced parents
    parent_costs: Vector
    order: Indices
    weights: Vector  # F of each trial
    rates: Vector  # CR of each trial
    improvements: Vector
    weight_memory: Vector
    rate_memory: Vector


@define_struct
class SuccessHistoryState(OptimizerState):
    run: SuccessHistoryRun


@kernel(allocates=False)
def sample_trials(state: OptimizerState, run: SuccessHistoryRun) -> int:
    """Fill ``state.candidates`` by current-to-pbest/1/bin. Returns the number of rows."""
    parent_count, x, trials = run.member_count, run.parents, state.candidates
    rng, lower, upper, progress = state.rng, state.lower, state.upper, run.progress
    elite_fraction, min_rate, max_weight, elite_factor = run.elite_fraction, 0.0, 1.0, 1.0
    if run.is_jso:
        elite_fraction *= 1.0 - 0.5 * progress
        min_rate = 0.7 if progress < 0.25 else 0.6 if progress < 0.5 else 0.0
        max_weight = 0.7 if progress < 0.6 else 1.0
        elite_factor = 0.7 if progress < 0.2 else 0.8 if progress < 0.4 else 1.2
    elite_count = min(parent_count, max(2, int(elite_fraction * parent_count + 0.5)))
    for i in range(parent_count):
        entry = draw_integer(rng, len(run.weight_memory))
        mean_weight, mean_rate = run.weight_memory[entry], run.rate_memory[entry]
        if run.is_jso and entry == len(run.weight_memory) - 1:
            mean_weight = mean_rate = JSO_FIXED_ENTRY
        rate = mean_rate + 0.1 * normal(rng)
        rate = min_rate if mean_rate < 0.0 else clip_scalar(rate, min_rate, 1.0)
        weight = 0.0
        while weight <= 0.0:
            weight = min(mean_weight + 0.1 * math.tan(math.pi * (uniform(rng) - 0.5)), max_weight)
        run.weights[i], run.rates[i] = weight, rate
        excluded = i if run.is_jso and progress < 0.5 else -1
        elite = draw_distinct_index(rng, elite_count, excluded, excluded, excluded)
        a = draw_distinct_index(rng, parent_count, i, i, i)
        b = draw_distinct_index(rng, parent_count + run.archive_count, i, a, a)
        b += (run.initial_count - parent_count) * (b >= parent_count)
        for j in range(len(lower)):
            parent = x[i, j]
            mutant = parent + weight * (elite_factor * (x[elite, j] - parent) + x[a, j] - x[b, j])
            trials[i, j] = repair_to_midpoint(mutant, parent, lower[j], upper[j])
        apply_binomial_crossover(rng, x[i], trials[i], rate)
    return parent_count


@kernel(allocates=False, forceinline=True)
def _update_memory(run: SuccessHistoryRun) -> None:
    """Store the Lehmer means of the successful F and CR. jSO averages them with the entry's old values."""
    improvements, entry = run.improvements[: run.member_count], run.memory_index
    weight = compute_lehmer_mean(run.weights, improvements)
    if weight > 0.0:
        rate = compute_lehmer_mean(run.rates, improvements)
        if rate == 0.0 or (run.rate_memory[entry] == TERMINAL_RATE and not run.is_jso):
            rate = TERMINAL_RATE
        if run.is_jso:
            weight, rate = 0.5 * (weight + run.weight_memory[entry]), 0.5 * (rate + run.rate_memory[entry])
        run.weight_memory[entry], run.rate_memory[entry] = weight, rate
        run.memory_index = (entry + 1) % len(run.weight_memory)


@kernel(allocates=False)
def select_survivors(state: OptimizerState, run: SuccessHistoryRun) -> None:
    """Update the run from the evaluated batch. The first batch of a run is its initial population."""
    parent_count, parents, trials, costs = run.member_count, run.parents, state.candidates, state.costs
    archive = parents[run.initial_count :]
    if run.generation == 0:
        run.archive_count = run.memory_index = 0
        for entry in range(len(run.weight_memory)):
            run.weight_memory[entry], run.rate_memory[entry] = (0.3, 0.8) if run.is_jso else (0.5, 0.5)
    else:
        capacity = int(run.archive_ratio * parent_count + 0.5)
        for i in range(parent_count):
            run.improvements[i] = run.parent_costs[i] - costs[i]
            if costs[i] > run.parent_costs[i]:
                costs[i] = run.parent_costs[i]
                copy_array(parents[i], trials[i])
            elif costs[i] < run.parent_costs[i] and capacity > 0:
                is_full = run.archive_count >= capacity
                row = draw_integer(state.rng, capacity) if is_full else run.archive_count
                copy_array(parents[i], archive[row])
                run.archive_count = min(run.archive_count + 1, capacity)
        _update_memory(run)
    argsort_into(costs[:parent_count], run.order)
    advance_schedule(run, state.nfev)
    for rank in range(run.member_count):
        copy_array(trials[run.order[rank]], parents[rank])
        run.parent_costs[rank] = costs[run.order[rank]]
    while run.archive_count > int(run.archive_ratio * run.member_count + 0.5):
        copy_array(archive[run.archive_count - 1], archive[draw_integer(state.rng, run.archive_count)])
        run.archive_count -= 1


@kernel(allocates=False)
def ask(state: SuccessHistoryState) -> int:
    return sample_trials(state, state.run)


@kernel(allocates=False)
def tell(state: SuccessHistoryState) -> bool:
    if state.generation == 0:
        start_schedule(state.run, state.population, 0, state.planned_evals)
    select_survivors(state, state.run)
    return True
