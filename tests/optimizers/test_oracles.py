"""Every method evaluates the same points as a plain NumPy version does on the same random numbers."""

import functools

import numpy as np
import pytest

import fastmeta
from fastmeta.optimizers import METHODS
from tests.reference import evolution, swarms
from tests.reference.generator import ReferenceGenerator

CASES = {
    name: (name, getattr(swarms, f"run_{name}", None) or getattr(evolution, f"run_{name}"))
    for name in METHODS
}
CASES["diagonal"] = (fastmeta.CMAES(diagonal=True), functools.partial(evolution.run_cmaes, diagonal=True))
CASES["dbo settings"] = (
    "dbo(roller_fraction=0.4, brood_fraction=0.1, forager_fraction=0.3, roll_probability=0.6, "
    "light_weight=0.5, deflection=0.2, reversal_probability=0.4, steal_scale=0.7)",
    functools.partial(swarms.run_dbo, cuts=(12, 15, 24), constants=(0.6, 0.5, 0.2, 0.4, 0.7)),
)
CASES["ssa settings"] = (
    fastmeta.SSA(producer_fraction=0.7, scout_count=3, safety_threshold=0.5),
    functools.partial(swarms.run_ssa, PD=0.7, scouts=3, ST=0.5),
)


def create_recording_objective(points):
    def evaluate_point(x):
        points.append(x.copy())
        return 1 + np.sum(np.arange(1, len(x) + 1) * (x - 0.7) ** 2) + np.sin(3 * x[0]) ** 2

    return evaluate_point


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("dim", "population", "generations"), [(5, 30, 12), (19, 7, 25)])
def test_points_match_the_oracle(case, dim, population, generations):
    method, oracle = CASES[case]
    lower, upper = np.linspace(-5, -1, dim), np.linspace(2, 9, dim)
    actual, expected = [], []
    result = fastmeta.minimize(
        create_recording_objective(actual),
        np.c_[lower, upper],
        method,
        population=population,
        generations=generations,
        rng=dim,
    )
    oracle(
        create_recording_objective(expected), lower, upper, population, generations, ReferenceGenerator(dim)
    )
    assert result.nfev == len(actual) == len(expected)
    if case == "ngo":  # it evaluates the same points in another order
        actual, expected = (
            sorted(points, key=lambda x: x @ np.cos(np.arange(dim))) for points in (actual, expected)
        )
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("diagonal", [False, True])
def test_integer_cmaes_points_match_the_oracle(diagonal):
    integrality, actual, expected = np.arange(7) < 3, [], []
    options = {"population": 10, "generations": 30, "integrality": integrality, "rng": 0}
    fastmeta.minimize(
        create_recording_objective(actual), [(-4, 6)] * 7, fastmeta.CMAES(diagonal=diagonal), **options
    )
    evaluate_point, padding = create_recording_objective(expected), 0.5 * integrality

    def round_and_evaluate(x):
        return evaluate_point(np.where(integrality, np.rint(x), x))

    evolution.run_cmaes(
        round_and_evaluate, -4 - padding, 6 + padding, 10, 30, ReferenceGenerator(0), diagonal, 3
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-7)
