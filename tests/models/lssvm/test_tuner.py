from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import RidgeCV

import fastmeta
from fastmeta import DBOLSSVM, LSSVM
from fastmeta.models.lssvm.row_dependence import detect_series

SEARCH = {"population": 15, "generations": 15, "random_state": 0}
RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(2, 150, 3))
Y = np.c_[np.sin(X[:, 0]) + X[:, 1], X[:, 2] + RNG.normal(0, 3, 150)]


def compute_rmse(model, inputs, expected):
    return np.sqrt(np.mean((model.predict(inputs) - expected) ** 2))


def simulate_autoregression(rng, shape):
    return lfilter([0.25], [1, -0.97], rng.normal(size=shape), axis=0)


@pytest.mark.parametrize("settings", [{}, {"ard": True}, {"kernel": "poly"}, {"cv": 3}, {"landmarks": 30}])
def test_each_output_matches_its_single_output_fit(settings, tmp_path):
    model = DBOLSSVM(**SEARCH, **settings).fit(X, Y)
    singles = [DBOLSSVM(**SEARCH, **settings).fit(X, y) for y in Y.T]
    expected = np.column_stack([single.predict(QUERIES) for single in singles])
    np.testing.assert_allclose(model.predict(QUERIES), expected, atol=1e-6)
    np.testing.assert_allclose(
        model.loo_residuals_.T, [single.loo_residuals_ for single in singles], atol=1e-6
    )
    fixed = {"gamma": model.gamma_, "sigma2": model.sigma2_, "coef0": model.coef0_}
    refitted = LSSVM(model.kernel, landmarks=model.landmarks, **fixed).fit(X, Y)
    fastmeta.save(model, path := tmp_path / "model.npz")
    for other in (refitted, fastmeta.load(path)):
        np.testing.assert_array_equal(other.predict(QUERIES), model.predict(QUERIES))


def test_outputs_can_share_one_search():
    model = DBOLSSVM(tune_each_output=False, **SEARCH).fit(X, Y)
    assert model.estimators_ is None
    assert np.ndim(model.gamma_) == 0


@pytest.mark.parametrize(
    ("settings", "name", "value"),
    [({}, "gamma", 3.3), ({}, "sigma2", 0.7), ({}, "sigma2", [1, 2, 3]), ({"kernel": "poly"}, "coef0", 0)],
)
def test_a_given_value_is_kept_and_the_other_is_tuned(settings, name, value):
    model = DBOLSSVM(cv="loo", **settings, **{name: value}, **SEARCH).fit(X, Y[:, 0])
    untuned = LSSVM(**settings, **{name: value}).fit(X, Y[:, 0])
    np.testing.assert_array_equal(getattr(model, f"{name}_"), value)
    assert np.mean(model.loo_residuals_**2) < np.mean(untuned.loo_residuals_**2)


def test_a_search_with_nothing_to_tune_warns():
    with pytest.warns(UserWarning, match="nothing to tune"):
        model = DBOLSSVM(gamma=3.3, sigma2=0.7, **SEARCH).fit(X, Y)
    np.testing.assert_array_equal(
        model.predict(QUERIES), LSSVM(gamma=3.3, sigma2=0.7).fit(X, Y).predict(QUERIES)
    )


@pytest.mark.parametrize("kind", ["LSSVM", "DBOLSSVM", "GWOLSSVM"])
def test_a_searched_model_of_format_1_still_searches_in_a_refit(kind):
    model = fastmeta.load(Path(__file__).parents[1] / "version_1_files" / f"{kind}.npz")
    assert (model.gamma, model.sigma2, model.coef0) == (None, None, None)


@pytest.mark.parametrize("jitter", [0.0, 0.01])
@pytest.mark.parametrize("model", [LSSVM(), DBOLSSVM(**SEARCH)], ids=["untuned", "tuned"])
def test_repeated_rows_are_not_memorized(model, jitter):
    rng = np.random.default_rng(1)
    table = np.tile(np.c_[X, X[:, 0] + rng.normal(size=150)], (3, 1)) + jitter * rng.normal(size=(450, 4))
    assert compute_rmse(model.fit(table[:, :3], table[:, 3]), QUERIES, QUERIES[:, 0]) < 0.25


def test_tuning_beats_leave_one_out_and_the_untuned_model_on_series():
    """One series has too few independent segments to rank the models, so their errors are pooled."""
    models, errors = (DBOLSSVM(**SEARCH), DBOLSSVM(cv="loo", **SEARCH), LSSVM(gamma=10)), []
    for rng in map(np.random.default_rng, range(100, 108)):
        inputs = simulate_autoregression(rng, (1300, 6))
        y = inputs[:, 0] + 0.5 * simulate_autoregression(rng, 1300)
        errors.append(
            [compute_rmse(model.fit(inputs[:300], y[:300]), inputs[300:], y[300:]) for model in models]
        )
    default, leave_one_out, untuned = np.mean(errors, axis=0)
    assert default < min(untuned, 0.95 * leave_one_out)


def test_ordered_tables_are_not_series():
    rng, line = np.random.default_rng(0), np.linspace(-2, 2, 400)[:, None]
    grid = np.stack(np.meshgrid(line[::20], line[::20]), axis=-1).reshape(-1, 2)
    for inputs in (line, grid):
        assert detect_series(inputs, np.sin(3 * inputs).sum(axis=1, keepdims=True)) == [False]
    drifting = simulate_autoregression(rng, (400, 4))
    targets = np.c_[rng.normal(size=400), simulate_autoregression(rng, 400), line]
    assert detect_series(drifting, targets) == [False, True, False]


def test_detail_that_search_rows_cannot_resolve_is_found():
    inputs = np.random.default_rng(0).uniform(-1, 1, (2600, 2))
    y = np.sin(18 * inputs).prod(axis=1)
    model = DBOLSSVM(search_rows=100, leave_one_out=False, **SEARCH).fit(inputs[:2100], y[:2100])
    assert compute_rmse(model, inputs[2100:], y[2100:]) < 0.2 * y.std()


def test_kernel_narrows_when_the_row_count_exceeds_search_rows():
    inputs = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    y = (
        inputs[:, 0]
        + 0.1 * np.sign(np.sin(5 * inputs).prod(axis=1))
        + np.random.default_rng(1).normal(0, 0.1, 1500)
    )
    model = DBOLSSVM(search_rows=60, **SEARCH).fit(inputs[:900], y[:900])
    gamma, sigma2 = 10**model.search_result_.x
    searched = LSSVM(gamma=gamma, sigma2=sigma2).fit(inputs[:900], y[:900])
    assert compute_rmse(model, inputs[900:], y[900:]) <= compute_rmse(searched, inputs[900:], y[900:])
    assert model.sigma2_ < sigma2


def test_defaults_are_kept_only_if_they_outperform_ridge():
    clean, noisy = (LSSVM().fit(X, y) for y in Y.T)
    assert (clean.gamma_, clean.sigma2_, clean.search_result_) == (10, 3, None)
    ridge_error = compute_rmse(RidgeCV().fit(X, Y[:, 1]), QUERIES, QUERIES[:, 2])
    assert compute_rmse(noisy, QUERIES, QUERIES[:, 2]) < ridge_error + 0.1
    assert compute_rmse(LSSVM(gamma=10).fit(X, Y[:, 1]), QUERIES, QUERIES[:, 2]) > ridge_error + 0.5
