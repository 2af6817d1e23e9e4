"""Ant colony optimization for continuous domains, ACO_R (Socha and Dorigo, 2008)."""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argsort_into
from fastmeta.kernels.operators.genetic import roulette
from fastmeta.kernels.random import COUNTER_STEP, draw_normal_at
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class ACORState(OptimizerState):
    spread: float
    rank_weights: Vector
    cumulative_weights: Vector
    selected_ranks: Indices  # of the solution around which each ant samples
    archive: Matrix  # (dim, population)
    archive_costs: Vector
    order: Indices
    evaluated_count: int  # in this generation


@kernel(allocates=False, reassociate=True)
def ask(state: ACORState) -> int:
    archive, candidates, scale = state.archive, state.candidates, state.spread / (state.population - 1)
    copy_array(state.rank_weights, state.cumulative_weights)
    roulette(state.rng, state.cumulative_weights, state.selected_ranks)
    counter = state.rng[0]
    for ant in range(len(state.selected_ranks)):
        column = state.order[state.selected_ranks[ant]]
        for j in range(len(archive)):
            center, distance = archive[j, column], 0.0
            for k in range(archive.shape[1]):
                distance += abs(archive[j, k] - center)
            counter += COUNTER_STEP
            candidates[ant, j] = center + draw_normal_at(counter) * scale * distance
    state.rng[0] = counter
    return len(state.selected_ranks)


@kernel(allocates=False)
def _archive_candidate(state: ACORState, row: int, column: int) -> None:
    state.archive_costs[column] = state.costs[row]
    for j in range(len(state.archive)):
        state.archive[j, column] = state.candidates[row, j]


@kernel(allocates=False)
def tell(state: ACORState) -> bool:
    costs, order = state.archive_costs, state.order
    if state.generation == 0:
        for row in range(state.population):
            _archive_candidate(state, row, row)
        argsort_into(costs, order)
        return True
    for ant in range(state.candidate_count):
        rank = len(order) - 1
        column = order[rank]
        if state.costs[ant] < costs[column]:
            _archive_candidate(state, ant, column)
            while rank > 0 and costs[order[rank - 1]] > costs[column]:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = column
    evaluated_count = state.evaluated_count + state.candidate_count
    state.evaluated_count = evaluated_count if evaluated_count < state.population else 0
    return state.evaluated_count == 0


@dataclass(frozen=True)
class ACOR(Optimizer):
    """ACO_R. The population is the archive, and a generation is that many evaluations.

    ``ants`` is the number of samples between two updates of the archive. A small ``locality`` (the paper's q)
    samples around the best solutions only, and ``spread`` (its ξ) scales the standard deviations.
    """

    ants: int = 2
    locality: float = 0.1
    spread: float = 0.85

    name = "acor"
    kernels = (ask, tell)
    min_population = 2

    def __post_init__(self) -> None:
        self._check_integer_setting("ants", 1)
        self._check_real_setting("locality", 1e-12)
        self._check_real_setting("spread", 0)

    def get_default_population(self, dim: int) -> int:
        return 50

    def get_generation_cost(self, population: int) -> float:
        return -(-population // self.ants) * self.ants

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        return max(budget.population, self.ants)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population = budget.population
        scaled_ranks = np.minimum(np.arange(population) / (self.locality * population), 35.0)
        return ACORState(
            spread=self.spread,
            rank_weights=np.exp(-0.5 * scaled_ranks**2),
            cumulative_weights=np.zeros(population),
            selected_ranks=np.zeros(self.ants, np.int64),
            archive=np.zeros((budget.dim, population)),
            archive_costs=np.zeros(population),
            order=np.zeros(population, np.int64),
        )
