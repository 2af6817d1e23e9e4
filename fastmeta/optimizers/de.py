"""Differential evolution, rand/1/bin (Storn and Price, 1997)."""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Matrix, Vector, define_struct
from fastmeta.kernels.operators.differential import apply_binomial_crossover, draw_distinct_index
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class DEState(OptimizerState):
    weight: float
    crossover: float
    parents: Matrix
    parent_costs: Vector


@kernel(allocates=False)
def ask(state: DEState) -> int:
    population, parents, trials = state.population, state.parents, state.candidates
    rng, weight = state.rng, state.weight
    for i in range(population):
        a = draw_distinct_index(rng, population, i, i, i)
        b = draw_distinct_index(rng, population, i, a, a)
        c = draw_distinct_index(rng, population, i, a, b)
        for j in range(parents.shape[1]):
            trials[i, j] = parents[a, j] + weight * (parents[b, j] - parents[c, j])
        apply_binomial_crossover(rng, parents[i], trials[i], state.crossover)
    return population


@kernel(allocates=False)
def tell(state: DEState) -> bool:
    for i in range(state.population):
        # A tie replaces the parent, so that the population can cross a plateau.
        if state.costs[i] <= state.parent_costs[i]:
            state.parent_costs[i] = state.costs[i]
            copy_array(state.candidates[i], state.parents[i])
    return True


@dataclass(frozen=True)
class DE(Optimizer):
    """Differential evolution, with the ``weight`` F and the ``crossover`` rate CR."""

    weight: float = 0.5
    crossover: float = 0.9

    name = "de"
    kernels = (ask, tell)
    min_population = 4

    def __post_init__(self) -> None:
        self._check_real_setting("weight", 0, 2)
        self._check_real_setting("crossover", 0, 1)

    def get_default_population(self, dim: int) -> int:
        return 10 * dim

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return DEState(
            weight=self.weight,
            crossover=self.crossover,
            parents=np.zeros((budget.population, budget.dim)),
            parent_costs=np.full(budget.population, np.inf),
        )
