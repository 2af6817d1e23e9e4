"""The default method on integers and on huge bounds, and what it reports as a success."""

import numba
import numpy as np
import pytest

from fastmeta import CMAES, minimize
from fastmeta.objectives import classic


@numba.njit
def evaluate_quadratic(x, optimum, matrix):
    total = 0.0
    for i in range(len(matrix)):
        value = 0.0
        for j in range(len(x)):
            value += matrix[i, j] * (x[j] - optimum[j])
        total += value * value
    return total


def minimize_ellipsoid(optimum, bounds, condition=1.0, rotation=None, **options):
    matrix = np.diag(np.sqrt(condition) ** np.linspace(0, 1, len(optimum)))
    args = (np.array(optimum, float), matrix if rotation is None else matrix @ rotation)
    return minimize(evaluate_quadratic, np.broadcast_to(bounds, (len(optimum), 2)), args=args, **options)


@pytest.mark.parametrize("method", [None, CMAES(diagonal=True)])
@pytest.mark.parametrize(
    ("dim", "integers", "bounds", "condition"),
    [
        (30, slice(0, None, 2), (-100, 100), 1e6),
        (30, slice(1, None, 2), (-5, 5), 1e6),
        (24, slice(2, None), (0, 1000), 1e8),
        (16, slice(None), (-20, 20), 1e6),
        (20, slice(10), (0, 1), 1e6),
        (1, slice(None), (-1e15, 1e15), 1),
    ],
)
def test_mixed_integer_ellipsoids_are_solved(dim, integers, bounds, condition, method):
    for seed in range(3):
        optimum, integrality = np.random.default_rng(seed).uniform(*bounds, dim), np.zeros(dim, bool)
        optimum[integers], integrality[integers] = np.rint(optimum[integers]), True
        result = minimize_ellipsoid(
            optimum, bounds, condition, method=method, integrality=integrality, rng=seed
        )
        assert result.fun < 1e-8 and result.success


def test_a_rotated_mixed_integer_ellipsoid_is_mostly_solved():
    solved_count = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        optimum, rotation = rng.integers(-50, 50, 8), np.linalg.qr(rng.normal(size=(8, 8)))[0]
        options = {"integrality": [0, 1] * 4, "target": 1e-8, "rng": seed}
        solved_count += minimize_ellipsoid(optimum, (-100, 100), 1e6, rotation, **options).success
    assert solved_count > 20


@pytest.mark.parametrize(
    ("bounds", "optimum"),
    [
        ((-1e20, 1e20), [1.5] * 30),
        ((-1e20, 1e20), [0] * 5),
        ((-1e14, 1e14), [-3.25] * 10),
        ((-1e300, 1e300), [7] * 10),
        ((0, 1e50), [0, 2.5, 1e3]),
        ((-1e20, -1), [-1, -40]),
        ((-1e20, 1e20), [3e8, -2e9, 1e7]),
        ((-1e20, 1e20), [3e19, -2e19, 1e19]),
        ([(-5, 5), (0, 1e30), (0, 1), (-1e20, 1e20)], [2, 100, 0.5, -1e4]),
        ([(-5, 5), (0, 1e13), (0, 1), (-1e10, 1e10)], [2, 100, 0.5, -1e4]),
    ],
)
def test_optimum_is_found_within_huge_bounds(bounds, optimum):
    for seed in range(3):
        result = minimize_ellipsoid(optimum, bounds, rng=seed)
        np.testing.assert_allclose(result.x, optimum, rtol=1e-9, atol=1e-6)
        assert result.success


def test_reflected_run_loses_no_precision():
    for seed in range(4):
        assert minimize_ellipsoid([1.1] * 20, (-1e13, 1e13), method=CMAES(sigma=1), rng=seed).fun < 1e-20


def test_huge_bounds_do_not_discard_x0():
    result = minimize_ellipsoid([1001, 1002], (-1e100, 1e100), x0=[1000, 1000], max_evals=1000, rng=0)
    assert result.fun < 1e-8


@pytest.mark.parametrize(
    ("fun", "options"),
    [
        (classic("F5", 5), {}),
        (classic("F9", 2), {"x0": [0, 0]}),
        (classic("F1", 30), {}),
        (lambda x: 1e12 * x[0] ** 2, {"bounds": [(-1, 2)] * 3}),
        (lambda x: 0.0, {"bounds": [(0, 1)]}),
        (classic("F1", 3), {"stall": 300}),
    ],
)
def test_convergence_is_a_success(fun, options):
    assert minimize(fun, rng=0, **options).success


def test_a_stall_is_no_success():
    noise = np.random.default_rng(0)
    stalled = minimize(lambda x: noise.random(), [(0, 1)] * 2, population=6, generations=3000, rng=0)
    assert not stalled.success and "stalled before it converged" in stalled.message
    for method in (None, "ga"):
        assert not minimize(classic("F5", 10), method=method, stall=2, rng=0).success


def test_a_default_budget_that_is_too_small_is_no_success():
    result = minimize_ellipsoid(np.ones(10), (-5, 5), 1e6, method=CMAES(), population=1000, rng=0)
    assert result.fun > 1e-3 and not result.success and "raise max_evals" in result.message
