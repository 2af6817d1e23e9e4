from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastmeta
from fastmeta import LSSVM
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.models.lssvm.intervals import compute_conformal_quantile
from tests.reference.evidence import predict_moments


def simulate_table(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (row_count, 3))
    return X, np.sin(2 * X[:, 0]) * X[:, 1] + 0.1 * rng.standard_t(4, row_count)


QUERIES, EXPECTED = simulate_table(3000, seed=1)


def measure_coverage(limits):
    return np.mean((limits[:, 0] <= EXPECTED) & (limits[:, 1] >= EXPECTED))


def test_the_quantile_is_the_conformal_order_statistic_and_grows_past_the_sample():
    scores = np.arange(1.0, 20.0)[:, None]
    assert compute_conformal_quantile(scores, 0.79) == 16
    assert 19 < compute_conformal_quantile(scores, 0.97) < compute_conformal_quantile(scores, 0.999)
    assert compute_conformal_quantile(scores, 0.79, np.where(scores[:, 0] < 10, 1.0, 1e-9)) == 8


def test_exact_half_widths_match_refits():
    X, y = simulate_table(30)
    model, weights = LSSVM(gamma=5, sigma2=1.5, scaling=None), np.linspace(1, 2, 30)
    similarity, noise, mean_noise = (0, 1.5, 1), 1 / (5 * weights), 1 / 7.5
    scores = []
    for row in range(30):
        kept = np.arange(30) != row
        mean, variance = predict_moments(X[kept], y[kept], similarity, noise[kept], X[[row]])
        scores.append(np.abs(y[row] - mean) / np.sqrt(variance + mean_noise))
    mean, variance = predict_moments(X, y, similarity, noise, QUERIES[:9])
    half_widths = compute_conformal_quantile(np.array(scores), 0.8, weights) * np.sqrt(variance + mean_noise)
    assert_allclose(
        model.fit(X, y, weights).predict_interval(QUERIES[:9]), np.c_[mean - half_widths, mean + half_widths]
    )


def test_landmarks_of_full_rank_have_the_exact_variances():
    (X, y), weights = simulate_table(200), np.linspace(1, 9, 200)
    exact, low_rank = (LSSVM("poly", gamma=2, landmarks=count).fit(X, y, weights) for count in (None, 40))
    variances = [
        model._get_machine().compute_variances(QUERIES, ThreadPool(1)) for model in (exact, low_rank)
    ]
    assert_allclose(*variances, rtol=1e-3)
    assert_allclose(low_rank.predict_interval(QUERIES), exact.predict_interval(QUERIES), atol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear"},
        {"landmarks": 60, "leave_one_out": False},
        {"kernel": "matern", "ard": True, "search_rows": 200},
    ],
)
def test_intervals_cover_new_rows(settings):
    models = [LSSVM(**settings).fit(*simulate_table(600, seed)) for seed in (0, 2, 3, 4)]
    for confidence in (0.8, 0.95):
        coverages = [measure_coverage(model.predict_interval(QUERIES, confidence)) for model in models]
        assert np.mean(coverages) == pytest.approx(confidence, abs=0.03)


def test_copied_rows_do_not_narrow_the_intervals():
    X, y = simulate_table(400)
    model = LSSVM(gamma=30, sigma2=0.3).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert measure_coverage(model.predict_interval(QUERIES)) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("tune_each_output", [True, False])
def test_several_outputs_have_limits_of_their_own(tune_each_output):
    X, y = simulate_table(100)
    model = LSSVM(search="dbo", generations=2, random_state=0, tune_each_output=tune_each_output)
    limits = model.fit(X, np.c_[y, X[:, 2], np.ones(100)]).predict_interval(QUERIES[:7])
    assert limits.shape == (7, 3, 2)
    assert_allclose(limits.mean(axis=2), model.predict(QUERIES[:7]))
    assert (np.diff(limits[:, 0]) > np.diff(limits[:, 1])).all()
    assert (limits[:, 2] == 1).all()


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("name", ["LSSVM", "DBOLSSVM", "GWOLSSVM"])
def test_files_of_format_1_give_intervals(name):
    model = fastmeta.load(Path(__file__).parents[1] / "version_1_files" / f"{name}.npz")
    rows = model.x_scaling_.inverse_transform(model.support_)
    vars(model).pop("feature_names_in_", None)
    narrow, wide = (model.predict_interval(rows, confidence) for confidence in (0.5, 0.9))
    assert_allclose(narrow.mean(axis=-1), model.predict(rows))
    assert (np.diff(wide) > np.diff(narrow)).all()


@pytest.mark.parametrize("confidence", [0, 1, 80, "0.8"])
def test_an_invalid_confidence_is_named(confidence):
    with pytest.raises(ValueError, match="confidence must be a finite number above 0 and below 1"):
        LSSVM(gamma=1).fit(*simulate_table(9)).predict_interval(QUERIES, confidence)
