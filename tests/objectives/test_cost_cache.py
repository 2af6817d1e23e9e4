import numpy as np

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.objectives import cost_cache

POINTS = np.array([[1.0, 3.0], [5.0, 9.0], [1.0, 3.0]])


def create_identity_cache(evaluated):
    return cost_cache.CostCache(lambda points: evaluated.extend(points.tolist()) or points)


def test_outputs_share_one_evaluation_of_each_point():
    cache = create_identity_cache(evaluated := [])
    assert cache.get_mean_costs(POINTS, [1]) == [3, 9, 3]
    assert cache.get_mean_costs(POINTS, [0, 1]) == [2, 7, 2]
    assert evaluated == POINTS[:2].tolist()


def test_idle_threads_prefetch_the_first_new_proposals():
    cache = create_identity_cache(evaluated := [])
    with ThreadPool(3) as pool:
        costs = cache.get_mean_costs(POINTS, [0], pool, lambda: np.array([[5.0, 9], [6, 6], [7, 7]]))
    assert costs == [1, 5, 1]
    assert sorted(evaluated) == [[1, 3], [5, 9], [6, 6]]


def test_full_cache_is_evicted_without_changing_the_costs(monkeypatch):
    monkeypatch.setattr(cost_cache, "MAX_CACHED_COSTS", 3)
    cache = create_identity_cache(evaluated := [])
    assert cache.get_mean_costs(POINTS, [0]) == cache.get_mean_costs(POINTS, [0]) == [1, 5, 1]
    assert len(evaluated) == 4
