"""Northern goshawk optimization (Dehghani, Hubálovský and Trojovský, 2021).

The reference code updates one member at a time, so member i reads the new position of a prey with a lower
index and the old position of any other. Here a batch holds every member whose dependency is resolved, which
gives the same positions.
"""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, UInt64Vector, Vector, define_struct
from fastmeta.kernels.random import COUNTER_STEP, draw_integer, draw_uniform_at, uniform
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class NGOState(OptimizerState):
    members: Matrix
    member_costs: Vector
    previous_members: Matrix  # as of the start of the generation
    previous_costs: Vector
    prey_indices: Indices
    intensities: Vector  # the paper's I
    counters: UInt64Vector  # each member's own segment of the random sequence
    move_counts: Indices  # of each member in this generation
    batch_members: Indices  # the member of each row of the batch
    remaining_move_count: int


@kernel(allocates=False)
def _start_generation(state: NGOState) -> None:
    copy_array(state.members, state.previous_members)
    copy_array(state.member_costs, state.previous_costs)
    for i in range(state.population):
        state.prey_indices[i] = draw_integer(state.rng, state.population)
        state.intensities[i] = 1.0 if uniform(state.rng) < 0.5 else 2.0
        state.counters[i], state.move_counts[i] = state.rng[0], 0
        state.rng[0] += np.uint64(2 * len(state.lower)) * COUNTER_STEP
    state.remaining_move_count = 2 * state.population


@kernel(allocates=False)
def ask(state: NGOState) -> int:
    if state.remaining_move_count == 0:
        _start_generation(state)
    x, trials, move_counts = state.members, state.candidates, state.move_counts
    row, radius = 0, 0.02 * (1.0 - state.progress)
    for i in range(state.population):
        prey, counter = state.prey_indices[i], state.counters[i]
        if move_counts[i] == 1:
            for j in range(x.shape[1]):
                counter += COUNTER_STEP
                trials[row, j] = x[i, j] * (1.0 + radius * (2.0 * draw_uniform_at(counter) - 1.0))
        elif move_counts[i] == 0 and (prey >= i or move_counts[prey] == 2):
            prey_x = x[prey] if prey < i else state.previous_members[prey]
            prey_cost = state.member_costs[prey] if prey < i else state.previous_costs[prey]
            sign, intensity = (
                (1.0, state.intensities[i]) if prey_cost < state.member_costs[i] else (-1.0, 1.0)
            )
            for j in range(x.shape[1]):
                counter += COUNTER_STEP
                trials[row, j] = x[i, j] + draw_uniform_at(counter) * sign * (prey_x[j] - intensity * x[i, j])
        else:
            continue
        state.counters[i], state.batch_members[row] = counter, i
        row += 1
    return row


@kernel(allocates=False)
def tell(state: NGOState) -> bool:
    for row in range(state.candidate_count):
        i = state.batch_members[row]
        state.move_counts[i] += 1
        if state.generation == 0 or state.costs[row] < state.member_costs[i]:
            state.member_costs[i] = state.costs[row]
            copy_array(state.candidates[row], state.members[i])
    state.remaining_move_count -= state.candidate_count
    return state.remaining_move_count == 0


@dataclass(frozen=True)
class NGO(Optimizer):
    """Northern goshawk optimization: two greedy moves for each member in each generation."""

    name = "ngo"
    kernels = (ask, tell)

    def get_generation_cost(self, population: int) -> float:
        return 2 * population

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population = budget.population
        return NGOState(
            members=np.zeros((population, budget.dim)),
            member_costs=np.zeros(population),
            previous_members=np.zeros((population, budget.dim)),
            previous_costs=np.zeros(population),
            prey_indices=np.zeros(population, np.int64),
            intensities=np.zeros(population),
            counters=np.zeros(population, np.uint64),
            move_counts=np.zeros(population, np.int64),
            batch_members=np.arange(population, dtype=np.int64),
            remaining_move_count=population,
        )
