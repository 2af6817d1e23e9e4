import importlib

import pytest

SCRIPT = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV

import fastmeta

X = np.random.default_rng(0).normal(size=(60, 3))
y = np.sin(X).sum(axis=1)
NETWORK = fastmeta.GAACOBP(4, epochs=10, generations=3, n_restarts=2, random_state=0, n_jobs=2)


def run_experiments(_=None):
    models = {"net": NETWORK, "lssvm": fastmeta.DBOLSSVM(generations=2, n_jobs=2)}
    errors = fastmeta.compare(models, X, y, runs=2, random_state=0, n_jobs=2).runs["mae"]
    benchmark = fastmeta.benchmark(["ga"], ["F1"], dim=3, runs=4, max_evals=200, random_state=0, n_jobs=2)
    return errors.tolist(), benchmark.summary.to_json(double_precision=15)


if __name__ == "__main__":
    import numba

    expected = run_experiments()
    results = {}
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results["fork"] = pool.map_async(run_experiments, range(2)).get(120)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        results["spawn"] = pool.map_async(run_experiments, range(1)).get(120)
    results["joblib"] = joblib.Parallel(2)(joblib.delayed(run_experiments)() for _ in range(2))
    with ThreadPoolExecutor(8) as pool:
        concurrent_results = pool.map(run_experiments, range(8))
        results["threads"] = [run_experiments(), *concurrent_results]
    for context, context_results in results.items():
        assert all(result == expected for result in context_results), context
    grids = (GridSearchCV(NETWORK, {"hidden": [2, 3]}, cv=2, n_jobs=n) for n in (1, 2))
    serial, parallel = (grid.fit(X, y).cv_results_ for grid in grids)
    assert serial["mean_test_score"].tolist() == parallel["mean_test_score"].tolist()
    print(numba.threading_layer())
"""


@pytest.mark.parametrize("layer", ["omp", "workqueue"])
def test_results_are_identical_after_fork_or_spawn_and_from_eight_threads(start_script, layer):
    if layer == "omp":
        try:
            importlib.import_module("numba.np.ufunc.omppool")
        except ImportError:
            pytest.skip("needs an OpenMP runtime, which this machine lacks")
    assert start_script(SCRIPT, NUMBA_THREADING_LAYER=layer)() == layer
