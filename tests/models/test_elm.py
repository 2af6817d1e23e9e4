import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmeta
from fastmeta import ELM
from tests.models.test_baselines import SHAPES, measure_error_ratio
from tests.reference import network as reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(5000, 3))
y = X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(0, 0.1, 5000)


def compute_units(model, inputs):
    return reference.compute_hidden_outputs(model.weights_[0], model.net_, model.x_scaling_.transform(inputs))


@parametrize_with_checks([ELM(30)])
def test_the_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("activation", ["tansig", "logsig", "relu"])
@pytest.mark.parametrize(("row_count", "hidden"), [(9, 40), (70, 1), (131, 17), (5000, 30)])
def test_the_output_layer_is_a_weighted_ridge_regression(activation, row_count, hidden):
    inputs, targets, weights = X[:row_count], y[:row_count], 1.0 + np.arange(row_count) % 5
    model = ELM(hidden, activation, random_state=0).fit(inputs, targets, weights)
    ridge = Ridge(model.penalty_[0]).fit(compute_units(model, inputs), targets, weights / weights.mean())
    np.testing.assert_allclose(model.predict(inputs), ridge.predict(compute_units(model, inputs)), atol=1e-6)


def test_a_search_lowers_the_exact_leave_one_out_error():
    model = ELM(7, search="dbo", generations=10, penalty=0.01, random_state=0).fit(X[:45], y[:45])
    units, result = compute_units(model, X[:45]), model.search_result_
    estimates = cross_val_predict(Ridge(model.penalty_[0]), units, y[:45], cv=LeaveOneOut())
    assert result.fun == pytest.approx(np.mean((estimates - y[:45]) ** 2) / y[:45].var(ddof=1))
    assert result.fun < result.history[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("settings", [{}, {"search": "dbo", "generations": 10}], ids=["random", "searched"])
def test_the_error_stays_near_ridge_regression(settings):
    seeds = range(len(SHAPES) - 1) if settings else range(2 * len(SHAPES) - 1)
    ratios = [
        measure_error_ratio(lambda random_state: ELM(random_state=random_state, **settings), seed)
        for seed in seeds
    ]
    assert max(ratios) < 1.5, ratios
    assert np.mean(ratios) < 1.1, ratios


def test_a_search_finds_a_curve_that_a_random_layer_misses():
    inputs = np.random.default_rng(1).uniform(-1, 1, (600, 8))
    targets = np.exp(3 * inputs[:, 0])
    random, searched = (
        ELM(10, search=search, random_state=0)
        .fit(inputs[:300], targets[:300])
        .score(inputs[300:], targets[300:])
        for search in (None, "pso")
    )
    assert 1 - searched < (1 - random) / 2


def test_a_noisy_output_does_not_affect_another():
    noise = np.random.default_rng(1).normal(size=200)
    both = ELM(30, random_state=0).fit(X[:200], np.c_[y[:200], noise])
    np.testing.assert_allclose(
        both.predict(X)[:, 0], ELM(30, random_state=0).fit(X[:200], y[:200]).predict(X), atol=1e-8
    )


def test_n_jobs_and_a_model_file_change_no_bit(tmp_path):
    one_thread, three_threads = (
        ELM(20, search="pso", generations=2, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3)
    )
    fastmeta.save(three_threads, tmp_path / "model.npz")
    np.testing.assert_array_equal(fastmeta.load(tmp_path / "model.npz").predict(X), one_thread.predict(X))


def test_constant_data_gives_the_mean():
    np.testing.assert_array_equal(ELM().fit(X[:50], np.full(50, 0.1)).predict(X[:5]), 0.1)
    np.testing.assert_allclose(
        ELM().fit(np.ones((50, 3)), y[:50]).predict(np.ones((1, 3))), y[:50].mean(), atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("hidden", 0), ("hidden", 10**6), ("penalty", 0), ("bound", -1), ("activation", "sine")],
)
def test_an_invalid_parameter_raises_an_error_that_names_it(name, value):
    with pytest.raises(ValueError, match=name):
        ELM(**{name: value}).fit(X[:50], y[:50])
