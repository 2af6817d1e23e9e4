import math

import numpy as np
import pytest

from fastmeta.models.tuning.search import SearchConfig, tune_parameters
from fastmeta.models.tuning.space import Categorical, Integer, Real, SearchSpace
from fastmeta.objectives.cost_cache import CostCache

LOG_SPACE = SearchSpace(dict.fromkeys("ab", Real(1e-3, 1e3, log=True, step=0.05)))
CONFIG = SearchConfig("dbo", population=20, generations=30, seed=0)


def evaluate_spheres(points):
    """Two outputs, with minima of 1 at (1, 1) and at (-1, -1)."""
    return 1 + np.column_stack([((points - center) ** 2).sum(axis=1) for center in (1, -1)])


def create_recording_cache(evaluated):
    return CostCache(lambda points: evaluated.extend(map(tuple, points)) or evaluate_spheres(points))


@pytest.mark.parametrize("method", ["dbo", "pso"])
def test_mixed_space_is_minimized_without_repeating_a_point(method):
    space = SearchSpace(
        {
            "C": Real(0.01, 1e3, log=True, step=0.1),
            "degree": Integer(1, 6),
            "kernel": Categorical(["rbf", "poly"]),
        }
    )
    evaluated = []

    def compute_cost(C, degree, kernel):
        evaluated.append((C, degree, kernel))
        return (math.log10(C) - 1) ** 2 + abs(degree - 4) + (kernel != "poly")

    cache = CostCache(
        lambda points: np.array([[compute_cost(**space.decode_point(point))] for point in points])
    )
    result = tune_parameters(space, cache, CONFIG._replace(method=method))
    assert space.decode_point(result.x) == {"C": pytest.approx(10), "degree": 4, "kernel": "poly"}
    assert len(evaluated) == len(set(evaluated)) < result.nfev


def test_surrogate_saves_evaluations_and_reports_an_exact_cost():
    with_surrogate, without_surrogate = [], []
    result = tune_parameters(LOG_SPACE, create_recording_cache(with_surrogate), CONFIG, use_surrogate=True)
    tune_parameters(LOG_SPACE, create_recording_cache(without_surrogate), CONFIG)
    assert result.fun == evaluate_spheres(result.x[None])[0, 0] == pytest.approx(1, abs=0.01)
    assert len(with_surrogate) < len(without_surrogate)


def test_result_is_independent_of_the_thread_count_and_of_earlier_searches():
    expected = tune_parameters(
        LOG_SPACE, CostCache(evaluate_spheres), CONFIG, outputs=[1], use_surrogate=True
    )
    cache = CostCache(evaluate_spheres)
    tune_parameters(LOG_SPACE, cache, CONFIG, outputs=[0], use_surrogate=True)
    result = tune_parameters(LOG_SPACE, cache, CONFIG, outputs=[1], use_surrogate=True, n_jobs=3)
    np.testing.assert_array_equal(result.history, expected.history)
    np.testing.assert_array_equal(result.x, expected.x)
    np.testing.assert_allclose(result.x, -1, atol=0.06)
