"""Ant colony optimization over candidate sets: each variable has a few fixed values, from which ants pick."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import IndexMatrix, Matrix, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import argmin
from fastmeta.kernels.operators.pheromone import candidate_sets, pick_values, update_pheromone
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.fitness import compute_fitness


@define_struct
class ACOState(OptimizerState):
    evaporation: float
    values: Matrix  # (dim, set_size), like ``pheromone``
    pheromone: Matrix
    picks: IndexMatrix  # (dim, population): indices into the sets, or -1 for a value outside them
    deposits: Vector
    has_sets: int  # 0 until generation 0 has drawn them


@kernel(allocates=False)
def ask(state: ACOState) -> int:
    values, picks, initial_points = state.values, state.picks, state.initial_points
    if state.generation == 0:
        candidate_sets(state.rng, state.lower, state.upper, values)
        state.has_sets = 1
    pick_values(state.rng, values, state.pheromone, picks, state.candidates)
    if state.generation == 0:
        # The first set_size initial points replace values of the sets.
        for i in range(len(initial_points)):
            for j in range(len(values)):
                picks[j, i] = i if i < values.shape[1] else -1
                if i < values.shape[1]:
                    values[j, i] = initial_points[i, j]
        for i in range(len(initial_points), state.population):
            for j in range(len(values)):
                state.candidates[i, j] = values[j, picks[j, i]]
    return state.population


@kernel(allocates=False)
def match_picks(state: ACOState, ant: int, genes: Floats) -> None:
    """Set the picks of ``ant`` to the indices of ``genes`` in the sets, or to -1."""
    for j in range(len(genes)):
        state.picks[j, ant] = -1
        for k in range(state.values.shape[1]):
            if state.values[j, k] == genes[j]:
                state.picks[j, ant] = k
                break


@kernel(allocates=False)
def match_variant_picks(state: ACOState) -> bool:
    """Match the picks to a batch that a variant's initializer or operator made. Returns whether one did."""
    if state.has_sets and not state.is_batch_modified:
        return False
    if not state.has_sets:  # the initial population provides the sets' first values
        candidate_sets(state.rng, state.lower, state.upper, state.values)
        for i in range(min(state.population, state.values.shape[1])):
            for j in range(len(state.values)):
                state.values[j, i] = state.candidates[i, j]
        state.has_sets = 1
    for i in range(state.population):
        for j in range(len(state.values)):
            if state.picks[j, i] < 0 or state.values[j, state.picks[j, i]] != state.candidates[i, j]:
                match_picks(state, i, state.candidates[i])
                break
    return True


@kernel(allocates=False)
def insert_new_genes(state: ACOState, ants: Floats) -> None:
    """Each gene of ``ants`` that is not in its set replaces the value with the least pheromone."""
    dim, set_size = state.values.shape
    for j in range(dim):
        for i in range(state.population):
            if state.picks[j, i] < 0:
                pheromone, total = state.pheromone[j], 0.0
                for k in range(set_size):
                    total += pheromone[k]
                replaced = argmin(pheromone)
                state.values[j, replaced] = ants[i, j]
                pheromone[replaced] = total / set_size + state.deposits[i]


@kernel(allocates=False)
def tell(state: ACOState) -> bool:
    has_new_genes = match_variant_picks(state)
    compute_fitness(state, state.costs[: state.population], state.deposits)
    update_pheromone(state.pheromone, state.picks, state.deposits, state.evaporation)
    if has_new_genes:
        insert_new_genes(state, state.candidates)
    return True


def create_aco_fields(budget: SearchBudget, set_size: int, evaporation: float) -> dict[str, Any]:
    """The initial values of the fields that ``ACOState`` adds."""
    return {
        "evaporation": evaporation,
        "values": np.zeros((budget.dim, set_size)),
        "pheromone": np.ones((budget.dim, set_size)),
        "picks": np.zeros((budget.dim, budget.population), np.int64),
        "deposits": np.zeros(budget.population),
    }


@dataclass(frozen=True)
class ACO(Optimizer):
    """Ant colony optimization. Each variable takes one of ``set_size`` values, drawn once within its bounds.

    ``evaporation`` is the fraction of pheromone lost in each generation.
    """

    set_size: int = 20
    evaporation: float = 0.3

    name = "aco"
    kernels = (ask, tell)

    def __post_init__(self) -> None:
        self._check_integer_setting("set_size", 1)
        self._check_real_setting("evaporation", 0, 1)

    def get_default_population(self, dim: int) -> int:
        return 20

    def estimate_float_count(self, budget: SearchBudget) -> int:
        return 2 * (self.set_size + budget.population) * budget.dim

    def get_initializer(self) -> None:
        return None

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return ACOState(**create_aco_fields(budget, self.set_size, self.evaporation))
