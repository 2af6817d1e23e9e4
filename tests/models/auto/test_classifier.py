import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmeta import AutoClassifier, load, save
from fastmeta.models.auto import scheduler

RNG = np.random.default_rng(0)
X_ALL = RNG.normal(size=(3200, 3))
LOGITS = 3 * np.c_[X_ALL[:, 0] * X_ALL[:, 1], X_ALL[:, 0] ** 2 - 1, np.zeros(3200)]
LABELS = np.array(["arc", "normal", "过热"])[(LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)]
X, y, X_TEST, Y_TEST = X_ALL[:200], LABELS[:200], X_ALL[1200:], LABELS[1200:]
BAYES_LOSS = log_loss(Y_TEST, softmax(LOGITS[1200:], axis=1))


def fit_model(X, y, **parameters):
    return AutoClassifier(**{"random_state": 0} | parameters).fit(X, y)


def compute_loss(model):
    return log_loss(Y_TEST, model.predict_proba(X_TEST))


@pytest.fixture(scope="module")
def model():
    return fit_model(X, y, n_jobs=1)


@pytest.mark.usefixtures("shorten_tuning")
@parametrize_with_checks([AutoClassifier(search=None, n_jobs=1)])
def test_the_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_probabilities_are_calibrated_and_near_the_best_possible(model):
    assert compute_loss(model) < 1.15 * BAYES_LOSS < compute_loss(LogisticRegression().fit(X, y))
    assert model.predict_proba(X_TEST).max(axis=1).mean() == pytest.approx(
        model.score(X_TEST, Y_TEST), abs=0.05
    )
    assert model.feature_importances_[2] < 0.05 and "log loss" in model.describe()


def test_a_seed_gives_the_same_bits_for_any_n_jobs_and_after_loading(model, tmp_path):
    save(fit_model(X, y, n_jobs=3), tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X_TEST), model.predict_proba(X_TEST))
    np.testing.assert_array_equal(loaded.predict_proba(X_TEST[-1:]), model.predict_proba(X_TEST)[-1:])
    np.testing.assert_array_equal(loaded.predict(X_TEST), model.predict(X_TEST))


@pytest.mark.parametrize(("row_count", "input_count"), [(20, 2), (40, 60), (120, 10)])
def test_the_log_loss_stays_near_logistic_regression(row_count, input_count):
    rng = np.random.default_rng(row_count)
    X = rng.normal(size=(row_count + 1000, input_count))
    y = X[:, :4].sum(axis=1) + rng.logistic(size=len(X)) > 0
    loss, baseline = (
        log_loss(y[row_count:], model.fit(X[:row_count], y[:row_count]).predict_proba(X[row_count:]))
        for model in (AutoClassifier(random_state=0), LogisticRegression(alpha=3))
    )
    assert loss < 1.2 * baseline


def test_rows_sorted_by_class_are_not_a_series(shorten_tuning):
    labels = np.repeat(np.arange(5), 20)
    model = fit_model(3 * labels[:, None] + X[:100] / 2, labels)
    assert not model.time_ordered_ and model.score(3 * labels[:, None] + X[100:] / 2, labels) > 0.95


@pytest.mark.parametrize("labels", [np.r_[np.arange(59) % 2, 2], np.r_[np.zeros(59), 1]])
def test_a_class_of_one_row_gets_a_small_probability(labels, shorten_tuning):
    probabilities = fit_model(X[:60], labels).predict_proba(X_TEST)
    assert 0 < probabilities[:, -1].mean() < 0.1


def test_replicates_give_their_frequencies():
    rng = np.random.default_rng(1)
    levels, frequencies = rng.integers(4, size=4000), np.array([0.1, 0.8, 0.3, 0.95])
    model = fit_model(levels[:, None], rng.random(4000) < frequencies[levels])
    np.testing.assert_allclose(model.predict_proba(np.arange(4)[:, None])[:, 1], frequencies, atol=0.04)


def test_a_class_weight_raises_the_recall_of_its_class(model):
    weighted, rows = fit_model(X, y, class_weight={"arc": 10}), X_TEST[Y_TEST == "arc"]
    assert np.mean(weighted.predict(rows) == "arc") > np.mean(model.predict(rows) == "arc") + 0.1


def test_an_expired_time_limit_leaves_a_linear_model():
    model = fit_model(X, y, max_time=1e-9)
    assert model.timed_out_ and compute_loss(model) < 1.05 * compute_loss(LogisticRegression().fit(X, y))


def test_a_tall_table_refits_on_all_its_rows(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_SCORED_ROWS", 150)
    model = fit_model(X_ALL[:400], LABELS[:400])
    assert max(model.members_, key=lambda member: member["weight"])["rows"] == 400
    assert compute_loss(model) < 1.15 * BAYES_LOSS
