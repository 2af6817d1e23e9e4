"""The public search kernels. Their arithmetic is checked step by step with the optimizers that use them."""

import numba
import numpy as np
import pytest

from fastmeta.kernels.operators import dbo, genetic, pheromone
from fastmeta.kernels.operators.genetic import arithmetic_crossover, fitness, nonuniform_mutation, roulette
from fastmeta.kernels.random import new_state, uniform


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ([1, 2, 4], [1, 0.5, 0.25]),
        ([2, np.nan, np.inf, -np.inf], [1, 0, 0, 0]),
        ([0, 0], [1, 1]),
        ([-4, -3, 1], [1, 2 / 3, 2 / 7]),
        ([np.nan, np.nan], [1, 1]),
    ],
)
def test_fitness_matches_the_formula(costs, expected):
    fitness(np.array(costs, float), out := np.empty(len(costs)))
    np.testing.assert_allclose(out, expected)


def test_roulette_draws_in_proportion():
    weights = np.array([0, 1, 3, 0, 4, 0.0])
    roulette(new_state(0, 0), weights.copy(), chosen := np.empty(40_000, np.int64))
    shares = np.bincount(chosen, minlength=6) / len(chosen)
    np.testing.assert_allclose(shares, weights / 8, rtol=0.05)


def test_operators_are_callable_from_njit_code():
    @numba.njit
    def evolve_population(genes, lower, upper):
        state, weights, chosen = new_state(0, 0), np.empty(len(genes)), np.empty(len(genes), np.int64)
        for generation in range(100):
            fitness(np.array([row[0] ** 2 + row[1] ** 2 for row in genes]), weights)
            roulette(state, weights, chosen)
            genes = genes[chosen]
            arithmetic_crossover(state, genes[0], genes[1])
            for row in genes:
                if uniform(state) < 0.2:
                    nonuniform_mutation(state, row, lower, upper, generation / 100)
        return genes

    assert abs(evolve_population(np.full((20, 2), 4.0), np.full(2, -5.0), np.full(2, 5.0))).mean() < 0.2


def create_arguments():
    state, vector, matrix = new_state(0, 0), np.ones(3), np.ones((2, 3))
    sets, picks = np.ones((3, 4)), np.zeros((3, 2), np.int64)
    return {
        genetic.fitness: (vector, vector),
        genetic.arithmetic_crossover: (state, vector, vector),
        genetic.nonuniform_mutation: (state, vector, vector, vector, 0.5),
        pheromone.candidate_sets: (state, vector, vector, sets),
        pheromone.pick_values: (state, sets, sets, picks, matrix),
        pheromone.update_pheromone: (sets, picks, np.ones(2), 0.3),
        dbo.roll: (state, matrix, matrix, vector, matrix),
        dbo.breed: (state, matrix, vector, 0.5, vector, vector, matrix),
        dbo.forage: (state, matrix, vector, 0.5, vector, vector, matrix),
        dbo.steal: (state, matrix, vector, vector, matrix),
    }


@pytest.mark.parametrize("kernel", create_arguments(), ids=lambda kernel: kernel.__name__)
def test_any_array_of_a_wrong_length_is_refused(kernel):
    arguments = create_arguments()[kernel]
    kernel(*arguments)
    for i, array in enumerate(arguments):
        if isinstance(array, np.ndarray):
            with pytest.raises(ValueError, match=r"must|generator|new_state"):
                kernel(*arguments[:i], array[1:], *arguments[i + 1 :])


def test_out_of_range_pick_is_rejected():
    with pytest.raises(ValueError, match="picks must be less than"):
        pheromone.update_pheromone(np.ones((1, 2)), np.array([[2]]), np.ones(1), 0.3)
