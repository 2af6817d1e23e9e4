"""BPClassifier, and what ELMClassifier has in common with it."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmeta
from fastmeta import BPClassifier, ELMClassifier
from fastmeta.optimizers import METHODS
from tests.reference import network as reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
LOGITS = 4 * np.c_[X[:, 0] * X[:, 1], -X[:, 0] * X[:, 1], X[:, 2] - 0.5]
LABELS = np.array(["放电", "normal", "overheating"])[(LOGITS + RNG.gumbel(size=(400, 3))).argmax(axis=1)]
SHAPES = [(20, 2), (30, 20), (60, 120), (100, 5), (100, 40), (300, 10), (600, 3), (1000, 50)]
MODELS = [BPClassifier(8, epochs=10), ELMClassifier(30)]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param).set_params(random_state=0)


@parametrize_with_checks(MODELS)
def test_the_classifier_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator_class", [BPClassifier, ELMClassifier])
def test_the_log_loss_stays_near_that_of_the_best_logistic_regression(estimator_class):
    excesses = []
    for seed in range(100, 116):
        rng, (row_count, input_count) = np.random.default_rng(seed), SHAPES[seed % len(SHAPES)]
        inputs, class_count = rng.normal(size=(row_count + 1000, input_count)), rng.choice([2, 3, 5])
        slopes = rng.normal(size=(input_count, class_count)) * rng.choice([0, 1, 4]) / input_count**0.5
        logits = inputs @ slopes + rng.normal(0, 0.7, class_count)
        labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        labels[:class_count] = range(class_count)
        loss, *baselines = (
            log_loss(
                labels[row_count:],
                candidate.fit(inputs[:row_count], labels[:row_count]).predict_proba(inputs[row_count:]),
                labels=range(class_count),
            )
            for candidate in (
                estimator_class(random_state=0),
                *(LogisticRegression(C=c) for c in (0.01, 0.1, 1)),
            )
        )
        excesses.append(loss - min(baselines))
    assert max(excesses) < 0.25, excesses
    assert np.mean(excesses) < 0.05, excesses


def test_probabilities_match_the_oracle():
    model = BPClassifier(5, n_networks=2, random_state=0).fit(X, LABELS)
    logits = [reference.compute_outputs(w, model.net_, model.x_scaling_.transform(X)) for w in model.weights_]
    expected = softmax(
        model.calibration_.slope * np.mean(logits, axis=0) + model.calibration_.intercepts, axis=1
    )
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)


def test_the_training_curve_is_the_log_loss_of_scikit_learns_network_with_the_same_weights():
    model = BPClassifier(5, calibrate=False, scaling=None, random_state=0).fit(X, LABELS)
    peer = MLPClassifier((5,), activation="tanh").partial_fit(X, LABELS, classes=model.classes_)
    W1, b1, W2, b2 = reference.unpack_weights(model.weights_[0], model.net_)
    peer.coefs_, peer.intercepts_ = [W1.T, W2.T], [b1, b2]
    assert model.training_curve_["train"][-1] == pytest.approx(log_loss(LABELS, peer.predict_proba(X)))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_searches(model, method):
    model.set_params(search=method, generations=2).fit(X[:300], LABELS[:300])
    assert model.n_evaluations_ == model.search_result_.nfev > 0
    assert model.score(X[300:], LABELS[300:]) > 0.65


def test_another_trainer_is_calibrated_on_text_validation_labels():
    pair = X[300:], LABELS[300:]
    model = BPClassifier(trainer="scg", max_fail=20, random_state=0).fit(X[:300], LABELS[:300], pair, pair)
    assert log_loss(pair[1], model.predict_proba(pair[0])) < model.training_curve_["validation"].min() + 0.01
    assert model.calibration_.slope != 1
    assert model.score(*pair) > 0.7


def test_a_class_weight_raises_the_recall_of_its_class(model):
    rows = X[LABELS == "overheating"]
    plain, weighted = (
        np.mean(model.set_params(class_weight=weight).fit(X, LABELS).predict(rows) == "overheating")
        for weight in (None, {"overheating": 10})
    )
    assert weighted > plain


def test_n_jobs_and_a_model_file_change_no_bit(model, tmp_path):
    expected = model.set_params(search="dbo", generations=2).fit(X, LABELS).predict_proba(X)
    fastmeta.save(model.set_params(n_jobs=3).fit(X, LABELS), tmp_path / "model.npz")
    loaded = fastmeta.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X), expected)
    assert loaded.classes_.tolist() == sorted(set(LABELS))


def test_a_class_of_one_row_gets_a_small_probability(model):
    probabilities = model.fit(X, np.r_[["a rare one"], LABELS[1:]]).predict_proba(X)
    assert 0 < probabilities[:, 0].mean() < 0.03
