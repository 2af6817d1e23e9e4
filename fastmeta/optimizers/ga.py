"""A real-coded genetic algorithm: roulette, arithmetic crossover, non-uniform mutation and one elite."""

import math
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argmax
from fastmeta.kernels.operators.genetic import arithmetic_crossover, nonuniform_mutation, roulette
from fastmeta.kernels.random import draw_integer, uniform
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.fitness import compute_fitness


@define_struct
class GAState(OptimizerState):
    crossover: float
    mutation: float
    members: Matrix
    member_costs: Vector
    selection_weights: Vector
    parent_indices: Indices
    is_modified: Indices  # 1 for the members that need an evaluation


@kernel(allocates=False)
def ask(state: GAState) -> int:
    population, rng, children, is_modified = state.population, state.rng, state.candidates, state.is_modified
    compute_fitness(state, state.member_costs, state.selection_weights)
    roulette(rng, state.selection_weights, state.parent_indices)
    for i in range(population):
        copy_array(state.members[state.parent_indices[i]], children[i])
        state.costs[i] = state.member_costs[state.parent_indices[i]]
    for _ in range(population):
        if uniform(rng) < state.crossover:
            a, b = draw_integer(rng, population), draw_integer(rng, population)
            arithmetic_crossover(rng, children[a], children[b])
            is_modified[a] = is_modified[b] = 1
    row_count = 0
    for i in range(population):
        if uniform(rng) < state.mutation:
            nonuniform_mutation(rng, children[i], state.lower, state.upper, state.progress)
            is_modified[i] = 1
        # An unmodified child inherits its parent's cost. One row is always evaluated, so any budget ends.
        if is_modified[i] or (row_count == 0 and i == population - 1):
            is_modified[i] = 1
            copy_array(children[i], children[row_count])
            row_count += 1
        else:
            copy_array(children[i], state.members[i])
            state.member_costs[i] = state.costs[i]
    return row_count


@kernel(allocates=False)
def tell(state: GAState) -> bool:
    row = 0
    for i in range(state.population):
        if state.is_modified[i]:
            copy_array(state.candidates[row], state.members[i])
            state.member_costs[i], state.is_modified[i] = state.costs[row], 0
            row += 1
    if state.generation > 0:
        worst_index = argmax(state.member_costs)
        copy_array(state.best_x, state.members[worst_index])
        state.member_costs[worst_index] = state.best_cost
    return True


@dataclass(frozen=True)
class GA(Optimizer):
    """Genetic algorithm. Only the members that crossover or mutation modified are evaluated again.

    ``crossover`` and ``mutation`` are probabilities, each tested ``population`` times a generation.
    """

    crossover: float = 0.4
    mutation: float = 0.2

    name = "ga"
    kernels = (ask, tell)
    min_population = 2

    def __post_init__(self) -> None:
        self._check_real_setting("crossover", 0, 1)
        self._check_real_setting("mutation", 0, 1)

    def get_generation_cost(self, population: int) -> float:
        uncrossed_fraction = math.pow(1 - self.crossover * (2 - 1 / population) / population, population)
        return max(1.0, population * (1 - uncrossed_fraction * (1 - self.mutation)))

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population = budget.population
        return GAState(
            crossover=self.crossover,
            mutation=self.mutation,
            members=np.zeros((population, budget.dim)),
            member_costs=np.zeros(population),
            selection_weights=np.zeros(population),
            parent_indices=np.zeros(population, np.int64),
            is_modified=np.ones(population, np.int64),
        )
