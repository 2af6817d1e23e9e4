"""An algorithm as a user might write it. It samples outside the bounds, and its batches vary in size."""

import numba
import numpy as np

from fastmeta.optimizers.compiled_algorithm import CompiledAlgorithm


class GaussianSearch:
    def __init__(self, bounds, population, generations, rng, radius=0.2):
        self.rng, self.population, self.radius = rng, population, radius * np.ptp(bounds, axis=1)
        self.best, self.best_cost = bounds.mean(axis=1), np.inf

    def ask(self):
        row_count = self.rng.integers(1, 2 * self.population + 1)
        return self.best + self.radius * self.rng.standard_normal((row_count, len(self.best)))

    def tell(self, candidates, costs):
        if costs.min() < self.best_cost:
            self.best, self.best_cost = candidates[costs.argmin()], costs.min()


def create_swarm(population, dim):
    arrays = {name: np.zeros((population, dim)) for name in ("positions", "velocities", "bests")}
    return arrays | {"best_costs": np.full(population, np.inf), "inertia": 0.7}


@numba.njit
def move_swarm(positions, velocities, bests, inertia, best, rng):
    for i in range(len(positions)):
        for j in range(len(best)):
            pull = rng.random() * (bests[i, j] - positions[i, j]) + rng.random() * (best[j] - positions[i, j])
            velocities[i, j] = inertia * velocities[i, j] + 1.5 * pull
            positions[i, j] += velocities[i, j]
    return positions


@numba.njit
def update_swarm(candidates, costs, positions, bests, best_costs):
    for i in range(len(costs)):
        for j in range(candidates.shape[1]):
            positions[i, j] = candidates[i, j]
            if costs[i] <= best_costs[i]:
                bests[i, j], best_costs[i] = candidates[i, j], costs[i]


COMPILED_PSO = CompiledAlgorithm(move_swarm, update_swarm, create_swarm, label="my_pso")
