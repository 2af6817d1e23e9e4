"""SearchCV against Optuna's TPE at 60 evaluations, and its own share of the time.

FASTMETA_BENCH_SEEDS sets the number of seeds (default 10). Optuna's results are kept in pytest's cache.
"""

import os
import time

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from bench.tables import REGRESSION_TABLES, load_table
from fastmeta import SearchCV

SEED_COUNT, MAX_EVALS, MAX_ROWS = int(os.environ.get("FASTMETA_BENCH_SEEDS", "10")), 60, 300
WIDTH = (1e-4, 10.0, "log")
TASKS = {
    "SVR_concrete": (
        "concrete",
        SVR(max_iter=5000),
        {"C": (0.1, 1e3, "log"), "gamma": WIDTH, "epsilon": (1e-3, 1.0, "log")},
    ),
    "SVC_sonar": (
        "sonar",
        SVC(),
        {"C": (0.1, 1e3, "log"), "gamma": WIDTH, "degree": (2, 5), "kernel": ["rbf", "poly", "sigmoid"]},
    ),
    "ridge_energy": (
        "energy",
        KernelRidge(),
        {"alpha": (1e-8, 10.0, "log"), "gamma": WIDTH, "kernel": ["rbf", "laplacian"]},
    ),
    "tree_wine": (
        "wine_red",
        DecisionTreeRegressor(random_state=0),
        {
            "max_depth": (1, 20),
            "min_samples_leaf": (1, 60),
            "max_features": (0.1, 1.0),
            "ccp_alpha": (1e-5, 0.1, "log"),
            "splitter": ["best", "random"],
        },
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def read_task_data(data_dir, table, max_rows):
    X, y = load_table(data_dir, table)
    rows = np.random.RandomState(0).permutation(len(X))[:max_rows]
    return scale(X[rows]), scale(y[rows]) if table in REGRESSION_TABLES else y[rows]


def run_optuna(estimator, ranges, X, y, folds, seed):
    import optuna

    def suggest_value(trial, name, limits):
        if isinstance(limits, list):
            return trial.suggest_categorical(name, limits)
        suggest = trial.suggest_int if isinstance(limits[0], int) else trial.suggest_float
        return suggest(name, *limits[:2], log=len(limits) == 3)

    def score_trial(trial):
        model = clone(estimator).set_params(**{k: suggest_value(trial, k, v) for k, v in ranges.items()})
        return np.mean([model.fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(score_trial, n_trials=MAX_EVALS)
    return study.best_value


@pytest.mark.parametrize("task", TASKS)
def test_error_at_60_evaluations(task, data_dir, record_metric, cache):
    table, estimator, ranges = TASKS[task]
    X, y = read_task_data(data_dir, table, MAX_ROWS)
    errors = []
    for seed in range(SEED_COUNT):
        folds = list(KFold(3, shuffle=True, random_state=seed).split(X))
        if (peer_score := cache.get(key := f"optuna/{task}/{seed}", None)) is None:
            cache.set(key, peer_score := run_optuna(estimator, ranges, X, y, folds, seed))
        search = SearchCV(estimator, ranges, max_evals=MAX_EVALS, cv=folds, random_state=seed).fit(X, y)
        errors.append((1 - search.best_score_, 1 - peer_score))
    ours, peer = np.transpose(errors)
    note = f"{ours.mean():.4g} against {peer.mean():.4g}; {sum(ours < peer)} wins, {sum(ours > peer)} losses"
    record_metric("(1 - score) over Optuna's", ours.mean() / peer.mean(), 1.0, at_most=True, note=note)


@pytest.mark.parametrize("method", ["bayes", "dbo"])
@pytest.mark.parametrize("row_count", [300, 1030])
def test_overhead(method, row_count, data_dir, record_metric, monkeypatch):
    table, estimator, ranges = TASKS["SVR_concrete"]
    X, y = read_task_data(data_dir, table, row_count)
    SearchCV(estimator, ranges, method, max_evals=12, cv=2).fit(X[:30], y[:30])
    monkeypatch.setattr(time, "perf_counter", time.process_time)
    start = time.process_time()
    search = SearchCV(estimator, ranges, method, random_state=0).fit(X, y)
    total, results = time.process_time() - start, search.cv_results_
    own = (
        results["mean_fit_time"] + results["mean_score_time"]
    ).sum() * search.n_splits_ + search.refit_time_
    record_metric("% over fit and score", 100 * (total / own - 1), 5, at_most=True, note=f"of {own:.2f} s")
