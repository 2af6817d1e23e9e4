"""The sparrow search algorithm (Xue and Shen, 2020), as in its reference code.

A generation is two batches: the producers, then the followers and scouts, which do not depend on each other.
"""

import math
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argmax, argmin, argsort_into
from fastmeta.kernels.operators.selection import select_greedy
from fastmeta.kernels.random import (
    COUNTER_STEP,
    draw_integer,
    draw_normal_at,
    draw_uniform_at,
    normal,
    uniform,
)
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class SSAState(OptimizerState):
    safety_threshold: float
    producer_count: int
    is_second_batch: int
    member_indices: Indices  # the member of each row of a generation: all by rank, then the scouts
    permutation: Indices  # from which the scouts are drawn
    trials: Matrix
    trial_costs: Vector
    personal_bests: Matrix
    personal_best_costs: Vector
    worst: Vector
    global_best: Vector  # of ``personal_bests``, which lack any trial that a scout's trial overwrote
    global_best_cost: float


@kernel(allocates=False)
def _move_producers(state: SSAState) -> None:
    out, positions, rng = state.candidates, state.personal_bests, state.rng
    is_safe = uniform(rng) < state.safety_threshold  # the paper's R2 < ST
    for rank in range(state.producer_count):
        scale = math.exp(-(rank + 1) / (uniform(rng) * state.planned_generations)) if is_safe else 1.0
        shift, member = 0.0 if is_safe else normal(rng), state.member_indices[rank]
        for j in range(positions.shape[1]):
            out[rank, j] = positions[member, j] * scale + shift


@kernel(reassociate=True, allocates=False)
def _move_followers(state: SSAState) -> None:
    positions, worst, rng = state.personal_bests, state.worst, state.rng
    leader = state.trials[argmin(state.trial_costs)]
    for rank in range(state.producer_count, state.population):
        out, member = state.candidates[rank - state.producer_count], state.member_indices[rank]
        if 2 * (rank + 1) > state.population:
            z, rate = normal(rng), 1.0 / ((rank + 1) * (rank + 1))
            for j in range(len(out)):
                out[j] = z * math.exp((worst[j] - positions[member, j]) * rate)
        else:
            counter, total = rng[0], 0.0
            for j in range(len(out)):
                counter += COUNTER_STEP
                total += math.copysign(positions[member, j] - leader[j], draw_uniform_at(counter) - 0.5)
            rng[0] = counter
            for j in range(len(out)):
                out[j] = leader[j] + total / len(out)


@kernel(allocates=False)
def _move_scouts(state: SSAState) -> None:
    population, positions, costs = state.population, state.personal_bests, state.personal_best_costs
    best, worst, rng, permutation = state.global_best, state.worst, state.rng, state.permutation
    worst_cost = costs[state.member_indices[population - 1]]
    for k in range(len(state.member_indices) - population):
        swap_index = k + draw_integer(rng, population - k)
        permutation[k], permutation[swap_index] = permutation[swap_index], permutation[k]
        out, member = state.candidates[population - state.producer_count + k], permutation[k]
        state.member_indices[population + k] = member
        if costs[member] > state.global_best_cost:
            counter = rng[0]
            for j in range(len(out)):
                counter += COUNTER_STEP
                out[j] = best[j] + draw_normal_at(counter) * abs(positions[member, j] - best[j])
            rng[0] = counter
        else:
            cost_difference = costs[member] - worst_cost if costs[member] < worst_cost else 0.0
            scale = (2.0 * uniform(rng) - 1.0) / (cost_difference + 1e-50)
            for j in range(len(out)):
                out[j] = positions[member, j] + scale * abs(positions[member, j] - worst[j])


@kernel(allocates=False)
def ask(state: SSAState) -> int:
    if state.is_second_batch:
        _move_followers(state)
        _move_scouts(state)
        return len(state.member_indices) - state.producer_count
    argsort_into(state.personal_best_costs, state.member_indices)
    copy_array(state.trials[argmax(state.personal_best_costs)], state.worst)
    _move_producers(state)
    return state.producer_count


@kernel(allocates=False)
def tell(state: SSAState) -> bool:
    first_row = state.producer_count * state.is_second_batch
    for row in range(state.candidate_count):
        member = state.member_indices[first_row + row]
        copy_array(state.candidates[row], state.trials[member])
        state.trial_costs[member] = state.costs[row]
    state.is_second_batch = state.generation > 0 and not state.is_second_batch
    if state.is_second_batch:
        return False
    is_initial, costs = state.generation == 0, state.personal_best_costs
    select_greedy(state.trials, state.trial_costs, state.personal_bests, costs, is_initial)
    best_index = argmin(costs)
    if is_initial or costs[best_index] < state.global_best_cost:
        state.global_best_cost = costs[best_index]
        copy_array(state.personal_bests[best_index], state.global_best)
    return True


@dataclass(frozen=True, kw_only=True)
class SSA(Optimizer):
    """Sparrow search algorithm. The best ``producer_fraction`` are producers, and the rest followers.

    ``scout_count`` of them, at most all, are also scouts. ``safety_threshold`` is the paper's ST.
    """

    producer_fraction: float = 0.2
    scout_count: int = 20
    safety_threshold: float = 0.8

    name = "ssa"
    kernels = (ask, tell)
    min_population = 3

    def __post_init__(self) -> None:
        self._check_real_setting("producer_fraction", 0, 1)
        self._check_integer_setting("scout_count", 0)
        self._check_real_setting("safety_threshold", 0, 1)

    def get_generation_cost(self, population: int) -> float:
        return population + min(self.scout_count, population)

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        return budget.population + min(self.scout_count, budget.population)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population, dim = budget.population, budget.dim
        return SSAState(
            safety_threshold=self.safety_threshold,
            # Each of the two batches has at least one row.
            producer_count=min(max(1, int(population * self.producer_fraction + 0.5 + 1e-9)), population - 1),
            member_indices=np.arange(population + min(self.scout_count, population), dtype=np.int64),
            permutation=np.arange(population, dtype=np.int64),
            trials=np.zeros((population, dim)),
            trial_costs=np.zeros(population),
            personal_bests=np.zeros((population, dim)),
            personal_best_costs=np.zeros(population),
            worst=np.zeros(dim),
            global_best=np.zeros(dim),
        )
