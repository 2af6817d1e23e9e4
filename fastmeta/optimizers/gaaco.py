"""The GA-ACO hybrid: offspring challenge the ants above the median cost, and their genes enter the sets."""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argsort_into
from fastmeta.kernels.operators.genetic import arithmetic_crossover, nonuniform_mutation, roulette
from fastmeta.kernels.operators.pheromone import update_pheromone
from fastmeta.kernels.random import uniform
from fastmeta.optimizers.aco import (
    ACOState,
    create_aco_fields,
    insert_new_genes,
    match_picks,
    match_variant_picks,
)
from fastmeta.optimizers.aco import ask as ask_aco
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.fitness import compute_fitness


@define_struct
class GAACOState(ACOState):
    crossover: float
    mutation: float
    ants: Matrix
    ant_costs: Vector
    second_parent: Vector
    order: Indices
    parent_indices: Indices  # two for each child
    child_count: int  # one for each of the last ants in ``order``; 0 during the ACO phase


@kernel(allocates=False)
def ask(state: GAACOState) -> int:
    if state.child_count == 0:
        return ask_aco(state)
    compute_fitness(state, state.ant_costs, state.deposits)
    roulette(state.rng, state.deposits, state.parent_indices)
    for row in range(state.child_count):
        child = state.candidates[row]
        copy_array(state.ants[state.parent_indices[2 * row]], child)
        if uniform(state.rng) < state.crossover:
            copy_array(state.ants[state.parent_indices[2 * row + 1]], state.second_parent)
            arithmetic_crossover(state.rng, child, state.second_parent)
        if uniform(state.rng) < state.mutation:
            nonuniform_mutation(state.rng, child, state.lower, state.upper, state.progress)
    return state.child_count


@kernel(allocates=False)
def tell(state: GAACOState) -> bool:
    population, ants, costs, order = state.population, state.ants, state.ant_costs, state.order
    if state.child_count == 0:
        match_variant_picks(state)
        copy_array(state.candidates, ants)
        copy_array(state.costs, costs)
        argsort_into(costs, order)
        median = costs[order[(population - 1) // 2]]
        while state.generation > 0 and costs[order[population - 1 - state.child_count]] > median:
            state.child_count += 1
        if state.child_count:
            return False
    for row in range(state.child_count):
        i = order[population - state.child_count + row]
        if state.costs[row] < costs[i]:
            costs[i] = state.costs[row]
            copy_array(state.candidates[row], ants[i])
            match_picks(state, i, ants[i])
    state.child_count = 0
    compute_fitness(state, costs, state.deposits)
    update_pheromone(state.pheromone, state.picks, state.deposits, state.evaporation)
    insert_new_genes(state, ants)
    return True


@dataclass(frozen=True)
class GAACO(Optimizer):
    """The GA-ACO hybrid, with the settings of ``GA`` and of ``ACO``."""

    crossover: float = 0.4
    mutation: float = 0.2
    set_size: int = 20
    evaporation: float = 0.3

    name = "gaaco"
    kernels = (ask, tell)
    min_population = 2

    def __post_init__(self) -> None:
        for setting in ("crossover", "mutation", "evaporation"):
            self._check_real_setting(setting, 0, 1)
        self._check_integer_setting("set_size", 1)

    def get_default_population(self, dim: int) -> int:
        return 20

    def get_generation_cost(self, population: int) -> float:
        return population + population // 2

    def estimate_float_count(self, budget: SearchBudget) -> int:
        return 2 * (self.set_size + budget.population) * budget.dim

    def get_initializer(self) -> None:
        return None

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population = budget.population
        return GAACOState(
            **create_aco_fields(budget, self.set_size, self.evaporation),
            crossover=self.crossover,
            mutation=self.mutation,
            ants=np.zeros((population, budget.dim)),
            ant_costs=np.zeros(population),
            second_parent=np.zeros(budget.dim),
            order=np.zeros(population, np.int64),
            parent_indices=np.zeros(population // 2 * 2, np.int64),
        )
