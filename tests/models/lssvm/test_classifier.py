"""LSSVMClassifier and the kernel ELMs, against dense solves."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold

from fastmeta import KELM, KELMClassifier, LSSVMClassifier, load, save
from fastmeta.models.lssvm import solver

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(60, 3)), RNG.normal(size=(10, 3))
SIGNAL = X[:, 0] + X[:, 1] ** 2 + RNG.normal(0, 0.3, 60)
SETTINGS = {"gamma": 5.0, "sigma2": 2.0, "scaling": None}


def solve_lssvm(inputs, targets, queries):
    system = np.pad(rbf_kernel(inputs, gamma=0.25) + np.eye(len(inputs)) / 5, (1, 0), constant_values=1)
    system[0, 0] = 0
    solution = np.linalg.solve(system, np.pad(targets, ((1, 0), (0, 0))))
    return solution[0] + rbf_kernel(queries, inputs, gamma=0.25) @ solution[1:]


def solve_kelm(inputs, targets, queries, weights=None, mean=None):
    mean = np.average(targets, axis=0, weights=weights) if mean is None else mean
    ridge = KernelRidge(alpha=0.2, kernel="rbf", gamma=0.25).fit(inputs, targets - mean, weights)
    return mean + ridge.predict(queries)


@pytest.mark.parametrize("weights", [None, RNG.uniform(0.2, 3, 60)])
def test_kelm_matches_kernel_ridge_regression(weights):
    model = KELM(**SETTINGS).fit(X, SIGNAL, sample_weight=weights)
    np.testing.assert_allclose(model.predict(QUERIES), solve_kelm(X, SIGNAL, QUERIES, weights))
    rest, mean = None if weights is None else weights[1:], np.average(SIGNAL, weights=weights)
    assert model.loo_residuals_[0] == pytest.approx(
        SIGNAL[0] - solve_kelm(X[1:], SIGNAL[1:], X[:1], rest, mean)[0]
    )


def test_kelm_has_no_bias_for_outputs_with_their_own_gamma():
    model = KELM(**SETTINGS | {"gamma": [5.0, 50.0]}).fit(X, np.c_[SIGNAL, X[:, 2]])
    np.testing.assert_allclose(model.predict(QUERIES)[:, 0], solve_kelm(X, SIGNAL, QUERIES))


def test_kelm_intervals_have_their_coverage():
    rng = np.random.default_rng(1)
    inputs = rng.uniform(-2, 2, (1300, 2))
    target = np.sin(inputs).sum(axis=1) + rng.normal(0, 0.2, 1300)
    low, high = KELM().fit(inputs[:300], target[:300]).predict_interval(inputs[300:]).T
    assert np.mean((low < target[300:]) & (target[300:] < high)) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("edges", [[1], [0.3, 1.5]])
@pytest.mark.parametrize(("cls", "solve"), [(LSSVMClassifier, solve_lssvm), (KELMClassifier, solve_kelm)])
def test_probabilities_are_the_calibrated_scores_of_a_dense_solve(cls, solve, edges):
    labels = np.digitize(SIGNAL, edges)
    model = cls(**SETTINGS).fit(X, labels)
    expected = model.calibration_.compute_probabilities(solve(X, np.eye(len(edges) + 1)[labels], QUERIES))
    np.testing.assert_allclose(model.predict_proba(QUERIES), expected)


def draw_classes(row_count, seed=2):
    """Return X, labels, and the labels' true probabilities of being 1."""
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-2, 2, (row_count, 2))
    probabilities = 1 / (1 + np.exp(-2 * inputs[:, 0] * inputs[:, 1]))
    return inputs, rng.random(row_count) < probabilities, probabilities


@pytest.mark.parametrize("variant", ["plain", "copies", "sorted", "landmarks", "learnt"])
def test_the_log_loss_is_near_that_of_the_true_probabilities(variant, monkeypatch):
    monkeypatch.setattr(solver, "MAX_LEAVE_ONE_OUT_ROWS", 100)
    inputs, labels, _ = draw_classes(300)
    rows = {"copies": np.arange(900) % 300, "sorted": np.lexsort((inputs[:, 0], labels))}.get(
        variant, slice(None)
    )
    settings = {"landmarks": {"landmarks": 40}, "learnt": {"kernel": "matern"}}.get(
        variant, {"search": "dbo"}
    )
    model = LSSVMClassifier(**settings, generations=8, random_state=0).fit(inputs[rows], labels[rows])
    queries, expected, probabilities = draw_classes(2000, seed=3)
    assert log_loss(expected, model.predict_proba(queries)) < 1.1 * log_loss(expected, probabilities)


@pytest.mark.parametrize("flipped_fraction", [0, 0.1])
def test_a_table_of_few_distinct_rows_is_learnt(flipped_fraction):
    rng = np.random.default_rng(4)
    table = rng.choice(["a", "b"], (200, 2))
    expected = table[:, 0] == table[:, 1]
    model = LSSVMClassifier().fit(table, expected ^ (rng.random(200) < flipped_fraction))
    assert model.predict_proba(table)[expected, 1] == pytest.approx(1 - flipped_fraction, abs=0.1)


@pytest.mark.parametrize("edges", [[1], [0.3, 1.5]])
def test_a_stratified_splitter_equals_its_list_of_splits(edges):
    labels, splitter = np.digitize(SIGNAL, edges), StratifiedKFold(3)
    first, second = (
        LSSVMClassifier(cv=cv).fit(X, labels) for cv in (splitter, list(splitter.split(X, labels)))
    )
    np.testing.assert_allclose(first.predict_proba(QUERIES), second.predict_proba(QUERIES), atol=1e-6)


@pytest.mark.parametrize("cls", [KELM, KELMClassifier, LSSVMClassifier])
def test_a_searched_model_is_saved(cls, tmp_path):
    model = cls(search="gwo", generations=3, random_state=0).fit(X, SIGNAL > 1)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert type(loaded) is cls and loaded.n_evaluations_ == model.search_result_.nfev
    np.testing.assert_array_equal(loaded.predict(QUERIES), model.predict(QUERIES))
