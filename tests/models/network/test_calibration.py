"""The default networks on skewed targets, few rows, many inputs and several outputs."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

import fastmeta
from fastmeta import BP, GAACOBP, SCGBP
from tests.reference import network as reference

pytestmark = pytest.mark.filterwarnings("ignore::fastmeta.models.input_range.OutOfRangeWarning")
SKEWED_TARGETS = {
    "count": lambda rng, X: rng.poisson(np.exp(-1.5 + 0.6 * X[:, 0])),
    "binary": lambda rng, X: X[:, 0] + rng.normal(size=len(X)) > 1.45,
    "lognormal": lambda rng, X: rng.lognormal(0.5 * X[:, 0]),
    "zero_inflated": lambda rng, X: (rng.random(len(X)) < 0.25) * rng.exponential(np.exp(0.5 * X[:, 1])),
}


def draw_linear_table(row_count, input_count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count + 500, input_count))
    y = 2 * X[:, 0] + X[:, 1] - X[:, 2] + rng.normal(0, 0.3, len(X))
    return (X[:row_count], y[:row_count]), (X[row_count:], y[row_count:])


@pytest.mark.parametrize("estimator_class", [BP, GAACOBP, SCGBP])
@pytest.mark.parametrize("target", SKEWED_TARGETS)
def test_the_default_fit_has_the_mean_of_a_skewed_target(estimator_class, target):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(3000, 4))
    y = SKEWED_TARGETS[target](rng, X).astype(float)
    train, test = (X[:600], y[:600]), (X[600:], y[600:])
    model = estimator_class(random_state=0).fit(*train)
    assert model.predict(X[:600]).mean() == pytest.approx(y[:600].mean())
    assert model.score(*test) > RidgeCV().fit(*train).score(*test) - 0.05


@pytest.mark.parametrize("loss", [None, "squared", "huber"])
@pytest.mark.parametrize("shape", [(10, 3), (20, 5), (30, 20), (60, 120)], ids=str)
def test_few_rows_and_many_inputs_stay_near_ridge_regression(shape, loss):
    score_deficits = []
    for seed in range(5):
        train, test = draw_linear_table(*shape, seed)
        model = BP(loss=loss, random_state=seed).fit(*train)
        assert model.trainer_ == "br"
        score_deficits.append(RidgeCV().fit(*train).score(*test) - model.score(*test))
    assert np.mean(score_deficits) < 0.05
    assert max(score_deficits) < 0.15


@pytest.mark.parametrize("seed", range(3))
def test_a_target_with_no_linear_trend_does_not_shrink_the_weights_to_zero(seed):
    X = np.random.default_rng(seed).normal(size=(600, 4))
    y = X[:, 0] * X[:, 1]
    assert BP(random_state=seed).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9


def test_relu_does_not_stall_on_the_energy_table():
    if not (path := Path(os.environ.get("FASTMETA_DATA", ""), "tables", "energy.txt")).exists():
        pytest.skip("FASTMETA_DATA does not hold tables/energy.txt")
    table = np.random.default_rng(0).permutation(np.loadtxt(path))
    model = BP(30, "relu", random_state=0).fit(table[:614, :-1], table[:614, -1])
    assert np.sqrt(np.mean((model.predict(table[614:, :-1]) - table[614:, -1]) ** 2)) < 0.6


@pytest.mark.parametrize("estimator_class", [BP, SCGBP])
def test_a_noisy_output_does_not_change_the_others(estimator_class):
    (X, y), (X_test, _) = draw_linear_table(150, 3, 0)
    Y = np.c_[np.random.default_rng(1).normal(size=150), np.sin(X[:, 0]), y]
    joint_predictions = estimator_class(4, n_networks=2, random_state=0).fit(X, Y).predict(X_test)
    for output in range(3):
        single_predictions = (
            estimator_class(4, n_networks=2, random_state=0).fit(X, Y[:, output]).predict(X_test)
        )
        np.testing.assert_allclose(joint_predictions[:, output], single_predictions, atol=1e-4)


def test_an_isolated_target_is_not_interpolated_but_counts_in_the_mean():
    X = np.random.default_rng(0).normal(size=(150, 1))
    y = X[:, 0] + np.random.default_rng(1).normal(0, 0.5, 150)
    y[X[:, 0].argsort()[4]] = 60
    model, grid = BP(random_state=0).fit(X, y), np.linspace(-2.3, 2, 200)
    np.testing.assert_allclose(model.predict(grid[:, None]), grid, atol=1.5)
    assert model.predict(X).mean() == pytest.approx(y.mean())


def test_duplicate_rows_count_once():
    (X, y), (X_test, _) = draw_linear_table(40, 3, 0)
    duplicated_model = BP(random_state=0).fit(np.tile(X, (4, 1)), np.tile(y, 4))
    np.testing.assert_allclose(
        duplicated_model.predict(X_test), BP(random_state=0).fit(X, y).predict(X_test), atol=1e-9
    )


def test_the_frequencies_of_discrete_rows_count():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (2000, 2)).astype(float)
    probability = 0.1 + 0.2 * X[:, 0]
    model = BP(random_state=0).fit(X, rng.random(2000) < probability)
    np.testing.assert_allclose(model.predict(X), probability, atol=0.08)
    parity = (X % 2).sum(axis=1) % 2
    assert BP(random_state=0).fit(X % 2, parity).score(X % 2, parity) > 0.99


def test_a_shared_hidden_layer_keeps_its_size():
    (X, y), _ = draw_linear_table(50, 3, 0)
    assert BP(4, multioutput="shared").fit(X, np.c_[y, -y]).net_ == (3, 4, 2, 0)
    assert BP(4).fit(X, np.c_[y, -y]).net_ == (3, 8, 2, 0)


def test_the_fitted_attributes_reproduce_the_predictions_and_round_trip(tmp_path):
    (X, y), _ = draw_linear_table(30, 60, 0)
    model = BP(random_state=0).fit(X, np.c_[y, X[:, 5]])
    scaled = reference.compute_outputs(model.weights_[0], model.net_, model.x_scaling_.transform(X))
    expected = model.y_scaling_.inverse_transform(scaled + X @ model.linear_coef_.T + model.linear_intercept_)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-12)
    fastmeta.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(fastmeta.load(tmp_path / "model.npz").predict(X), model.predict(X))
