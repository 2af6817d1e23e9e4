import numpy as np
import pytest
from scipy.linalg import null_space
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit

from fastmeta import DBOLSSVM, LSSVM, air
from tests.reference import lssvm as reference


def simulate_table(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(5, 2, (row_count, 3))
    return X, 100 + 20 * np.sin(X[:, 0]) + rng.normal(0, 1, row_count)


def standardize_columns(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


X, y = simulate_table(80)


@pytest.mark.parametrize(
    ("settings", "widths", "similarity"),
    [
        ({"sigma2": 2.0}, 1, (0, 2.0, 1)),
        ({"sigma2": [1, 4, 9]}, [1, 2, 3], (0, 1.0, 1)),
        ({"kernel": "linear"}, 1, (1, 0.0, 1)),
        ({"kernel": "poly", "coef0": 2, "degree": 2}, 1, (2, 2.0, 2)),
    ],
)
def test_predictions_and_residuals_match_the_oracle_in_the_targets_units(settings, widths, similarity):
    model, scaled, Y = LSSVM(gamma=5, **settings).fit(X, y), standardize_columns(X) / widths, y[:, None]
    np.testing.assert_allclose(model.predict(X), reference.predict(scaled, Y, similarity, 5, scaled)[:, 0])
    np.testing.assert_allclose(
        model.loo_residuals_, reference.compute_loo_residuals(scaled, Y, similarity, 5)[:, 0], atol=1e-8
    )


@pytest.mark.parametrize(
    ("cv", "folds"),
    [
        ("loo", KFold(80).split(X)),
        (5, KFold(5).split(X)),
        ("forward", [(np.arange(60), np.arange(60, 80))]),
        (TimeSeriesSplit(3), TimeSeriesSplit(3).split(X)),
    ],
)
def test_the_search_reports_the_refitted_error_of_the_hyperparameters_it_uses(cv, folds):
    model = DBOLSSVM(cv=cv, generations=5, random_state=0).fit(X, y)
    similarity, Y = (0, model.sigma2_, 1), standardize_columns(y)[:, None]
    residuals = reference.compute_held_out_residuals(
        standardize_columns(X), Y, similarity, model.gamma_, folds
    )
    assert model.search_result_.fun == pytest.approx(np.mean(residuals**2), rel=1e-6)
    np.testing.assert_allclose(10**model.search_result_.x, [model.gamma_, model.sigma2_])


def test_the_evidence_is_the_likelihood_of_the_targets_contrasts():
    model = DBOLSSVM(cv="evidence", generations=5, random_state=0).fit(X, y)
    contrasts, scaled = null_space(np.ones((1, 80))), standardize_columns(X)
    covariance = (
        contrasts.T
        @ (reference.compute_kernel_matrix(scaled, scaled, 0, model.sigma2_, 1) + np.eye(80) / model.gamma_)
        @ contrasts
    )
    target = contrasts.T @ standardize_columns(y)
    variance = target @ np.linalg.solve(covariance, target) / 79
    volume = np.exp((np.linalg.slogdet(covariance)[1] + np.log(80)) / 79)
    assert model.search_result_.fun == pytest.approx(variance * volume, rel=1e-6)


def simulate_narrow_valley():
    task = air.tasks.same_day(air.simulated_city(277))
    return task.X.to_numpy(), task.y.to_numpy()


@pytest.mark.parametrize("data", [simulate_table(200), simulate_narrow_valley()])
def test_approximate_search_is_as_accurate_as_the_exact_search(data):
    approximate, exact = (
        DBOLSSVM(cv="loo", resolution=resolution, random_state=0).fit(*data)
        for resolution in (DBOLSSVM().resolution, 0)
    )
    assert np.mean(approximate.loo_residuals_**2) < 1.01 * np.mean(exact.loo_residuals_**2)
    assert approximate.search_result_.fun == pytest.approx(
        np.mean(approximate.loo_residuals_**2) / data[1].var(ddof=1), rel=5e-3
    )


def test_ard_identifies_the_relevant_input():
    queries, expected = simulate_table(300, seed=1)
    separate, shared = (DBOLSSVM(ard=ard, random_state=0).fit(X, y) for ard in (True, False))
    assert separate.sigma2_[0] * 100 < separate.sigma2_[1:].min()
    assert (
        np.abs(separate.predict(queries) - expected).mean()
        < 0.7 * np.abs(shared.predict(queries) - expected).mean()
    )


def test_widths_stay_equal_where_separate_ones_would_only_fit_noise():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(100, 8))
    model = DBOLSSVM(ard=True, random_state=0).fit(inputs, inputs.sum(axis=1) + rng.normal(0, 3, 100))
    np.testing.assert_array_equal(model.sigma2_, np.full(8, model.sigma2_[0]))


def test_landmarks_are_ridge_regression_on_scikit_learns_nystroem_features():
    data, target = simulate_table(700)
    model = LSSVM(gamma=20, sigma2=1.0, landmarks=45).fit(data, target)
    features = Nystroem(gamma=0.5, n_components=45).fit(model.support_).transform(standardize_columns(data))
    assert model.n_landmarks_ == 45
    np.testing.assert_allclose(
        model.predict(data), Ridge(1 / 20).fit(features, target).predict(features), atol=1e-4
    )
    loo_residual = target[0] - Ridge(1 / 20).fit(features[1:], target[1:]).predict(features[:1])[0]
    assert model.loo_residuals_[0] == pytest.approx(loo_residual, abs=1e-4)


def test_tall_table_uses_landmarks_and_is_independent_of_the_thread_count():
    data, target = simulate_table(12_001)
    serial, threaded = (
        DBOLSSVM(generations=2, search_rows=200, random_state=0, n_jobs=n_jobs).fit(data, target)
        for n_jobs in (1, 2)
    )
    queries, expected = simulate_table(300, seed=1)
    np.testing.assert_array_equal(serial.predict(queries), threaded.predict(queries))
    assert serial.n_landmarks_ <= 512
    assert np.abs(serial.predict(queries) - expected).mean() < 1


def test_an_exact_system_too_large_for_memory_is_refused_before_it_starts():
    with pytest.raises(ValueError, match="GiB of memory"):
        LSSVM(landmarks=None).fit(np.zeros((2_000_000, 1)), np.zeros(2_000_000))


@pytest.mark.parametrize("landmarks", [None, 20])
def test_skipping_leave_one_out_changes_nothing_else(landmarks):
    X = np.random.default_rng(0).normal(size=(60, 3))
    with_residuals, without_residuals = (
        LSSVM(landmarks=landmarks, leave_one_out=flag).fit(X, X[:, 0]) for flag in (True, False)
    )
    assert without_residuals.loo_residuals_ is None
    assert with_residuals.loo_residuals_.shape == (60,)
    np.testing.assert_array_equal(without_residuals.predict(X), with_residuals.predict(X))


@pytest.mark.parametrize("degree", [1, 2])
def test_dot_product_kernels_extrapolate(degree):
    X = np.arange(4.0)[:, None]
    model = LSSVM("linear" if degree == 1 else "poly", gamma=1e9, degree=degree).fit(X, 2 * X[:, 0] ** degree)
    with pytest.warns(UserWarning, match="used unchanged"):
        assert model.predict([[10.0]]) == pytest.approx(2 * 10**degree)
