import numpy as np
import pytest

import fastmeta
from fastmeta.objectives import surrogate
from fastmeta.objectives.surrogate import Surrogate

POINTS = np.random.default_rng(1).uniform((-2, -2), (6, 4), (300, 2))


def evaluate_sphere(points):
    return 1 + ((points - 1) ** 2).sum(axis=1)


def screen_points(compute_costs, points=POINTS):
    """(the costs, whether each was evaluated), in batches of 30."""
    evaluated = []
    stage = Surrogate(lambda batch: evaluated.extend(map(tuple, batch)) or compute_costs(batch))
    costs = np.concatenate([stage.estimate_costs(batch) for batch in np.split(points, len(points) // 30)])
    return costs, np.array([tuple(point) in evaluated for point in points])


def test_first_and_least_costs_are_exact_and_most_are_estimated():
    (costs, is_exact), expected = screen_points(evaluate_sphere), evaluate_sphere(POINTS)
    np.testing.assert_array_equal(costs[is_exact], expected[is_exact])
    assert is_exact[0] and is_exact.sum() < len(POINTS) / 3
    assert costs.min() == expected.min() < costs[~is_exact].min()
    assert np.median(np.abs(np.log(costs / expected))[~is_exact]) < 0.2


@pytest.mark.parametrize("failed_cost", [np.nan, np.inf])
@pytest.mark.parametrize("limit", [2, -10])
def test_failed_evaluations_do_not_hide_the_minimum(failed_cost, limit):
    def compute_costs(points):
        return np.where(points[:, 0] > limit, failed_cost, evaluate_sphere(points))

    costs, is_exact = screen_points(compute_costs)
    assert np.isfinite(costs[~is_exact]).all()
    np.testing.assert_array_equal(np.sort(costs)[0], np.sort(compute_costs(POINTS))[0])


@pytest.mark.parametrize("cost", [0.0, 3.0])
def test_constant_function(cost):
    costs, is_exact = screen_points(lambda points: np.full(len(points), cost))
    assert (costs[is_exact] == cost).all() and (costs[~is_exact] > cost).all()


def test_costs_are_exact_past_the_point_limit(monkeypatch):
    monkeypatch.setattr(surrogate, "MAX_POINTS", 5)
    np.testing.assert_array_equal(screen_points(evaluate_sphere)[0], evaluate_sphere(POINTS))


def test_search_finds_a_narrow_valley_beside_a_plateau():
    """Wide kernels fit only the linear term."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    y = X[:, 0] + np.sin(4 * X[:, 1]) + 0.3 * rng.normal(size=150)
    exact = fastmeta.DBOLSSVM(resolution=0, generations=20, random_state=0).fit(X, y).search_result_.fun
    for seed in range(10):
        assert fastmeta.DBOLSSVM(random_state=seed).fit(X, y).search_result_.fun < 1.02 * exact
