"""A user's algorithm as two ``@njit`` functions. The contract tests also run one."""

import numba
import numpy as np
import pytest

from fastmeta import Variant, minimize
from fastmeta.objectives import classic
from fastmeta.optimizers.compiled_algorithm import CompiledAlgorithm
from fastmeta.search.run import SearchRun
from tests.reference.generator import ReferenceGenerator
from tests.reference.user_algorithm import COMPILED_PSO, create_swarm, move_swarm, update_swarm

SPHERE = classic("F1", 3, shift=True)


def test_it_equals_the_same_functions_in_python():
    (lower, upper), rng, arrays = SPHERE.bounds.T, ReferenceGenerator(2), create_swarm(6, 3)
    rng.random = rng.draw_uniform
    rows = rng.draw_population(6, lower, upper)
    for _ in range(9):
        update_swarm.py_func(rows, SPHERE(rows), arrays["positions"], arrays["bests"], arrays["best_costs"])
        best = arrays["bests"][arrays["best_costs"].argmin()].copy()
        rows = move_swarm.py_func(arrays["positions"], arrays["velocities"], arrays["bests"], 0.7, best, rng)
        rows = np.clip(rows, lower, upper)
    result = minimize(SPHERE, method=COMPILED_PSO, population=6, generations=8, rng=2)
    np.testing.assert_allclose(result.x, best, rtol=1e-12)
    assert SearchRun(SPHERE.bounds, COMPILED_PSO).is_compiled


def test_it_takes_a_variants_strategies():
    variant = Variant(COMPILED_PSO, "tent", "opposition")
    assert variant.name == "my_pso+tent+opposition"
    assert minimize(SPHERE, method=variant, generations=3, rng=0).nfev == 30 + 3 * 60


@numba.njit
def select_block(block, shape, index):
    return block[index, : shape[0], : shape[1]]


@numba.njit
def ignore_batch():
    pass


def create_algorithm(row_count=2, dim=3, value=1.0, index=0, **options):
    arrays = {"flags": [True], "block": np.full((1, 99, 9), value), "shape": [row_count, dim], "index": index}
    return CompiledAlgorithm(select_block, ignore_batch, lambda population, dim: arrays, **options)


def test_generations_are_counted_by_evaluations():
    result = minimize(SPHERE, method=create_algorithm(evaluations_per_member=2), population=5, generations=3)
    assert list(result.history_nfev) == [5, 15, 25, 35]


@pytest.mark.parametrize(
    ("create_method", "message"),
    [
        (lambda: create_algorithm(row_count=0), "must return from 1 to population"),
        (lambda: create_algorithm(row_count=31), "must return from 1 to population"),
        (lambda: create_algorithm(dim=4), "one value for each variable"),
        (lambda: create_algorithm(value=np.nan), "contains NaN"),
        (lambda: create_algorithm(evaluations_per_member=0), "evaluations_per_member must be"),
        (lambda: CompiledAlgorithm(ignore_batch, ignore_batch), "must compile and return a 2-D array"),
        (lambda: CompiledAlgorithm(ignore_batch.py_func, ignore_batch), "ask_function must be an @njit"),
        (lambda: CompiledAlgorithm(select_block, ignore_batch), "has the parameter 'block'"),
        (lambda: CompiledAlgorithm(update_swarm, move_swarm, create_swarm), "has the parameter 'candidates'"),
        (lambda: CompiledAlgorithm(ignore_batch, ignore_batch, lambda n, d: [1]), "must return a dict"),
        (lambda: CompiledAlgorithm(ignore_batch, ignore_batch, lambda n, d: {"best": 1}), "supplies 'best'"),
        (lambda: CompiledAlgorithm(ignore_batch, ignore_batch, lambda n, d: {"a": "b"}), "must be a number"),
        (lambda: CompiledAlgorithm(ignore_batch, ignore_batch, lambda n, d: {f"a{d}": 1}), "the same keys"),
    ],
)
def test_invalid_algorithms_are_rejected(create_method, message):
    with pytest.raises(ValueError, match=message):
        minimize(SPHERE, method=create_method(), generations=2)


def test_an_index_out_of_range_raises():
    with pytest.raises(IndexError):
        minimize(SPHERE, method=create_algorithm(index=1), generations=2)
