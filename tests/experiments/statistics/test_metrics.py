import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from fastmeta import postreg, scores


def draw_sample(seed, shape=(40,)):
    rng = np.random.default_rng(seed)
    actual = rng.normal(5, 20, shape)
    return actual, actual + rng.normal(1, 8, shape)


@given(st.integers(0, 1000), st.sampled_from([(3,), (40,), (25, 3)]))
def test_scores_match_scikit_learn(seed, shape):
    y, p = draw_sample(seed, shape)
    result = scores(y, p)
    expected = {
        "mae": metrics.mean_absolute_error(y, p),
        "mse": metrics.mean_squared_error(y, p),
        "rmse": metrics.mean_squared_error(y, p) ** 0.5,
        "mape": metrics.mean_absolute_percentage_error(y, p),
        "accuracy": 1 - metrics.mean_absolute_percentage_error(y, p),
        "ec": 1 - np.linalg.norm(y - p) / (np.linalg.norm(y) + np.linalg.norm(p)),
        "r2": metrics.r2_score(y, p),
        "r": np.mean(stats.pearsonr(y, p, axis=0).statistic),
        "mape_left_out": 0,
    }
    assert result == pytest.approx(expected, rel=1e-11)


def test_mape_excludes_and_counts_zeros():
    result = scores([0, 10, 0, 20], [1, 11, 5, 26])
    assert (result["mape"], result["mape_left_out"]) == (pytest.approx(0.2), 2)
    assert np.isnan(scores([0, 0], [1, 2])["mape"])


def test_constant_target_gives_nan_r2_and_r():
    result = scores([0.1] * 7, np.arange(7))
    assert np.isnan(result["r2"]) and np.isnan(result["r"])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scores_are_scale_invariant(unit):
    y, p = draw_sample(0)
    plain, scaled = scores(y, p), scores(y * unit, p * unit)
    assert scaled["rmse"] / unit == pytest.approx(plain["rmse"])
    assert [scaled[k] for k in ("ec", "r2", "r")] == pytest.approx([plain[k] for k in ("ec", "r2", "r")])


def test_column_is_not_broadcast_against_a_vector():
    y, p = draw_sample(0)
    assert scores(y, p[:, None]) == scores(y, p)


@pytest.mark.parametrize(
    ("actual", "predicted", "message"),
    [([1, 2], [1], "same shape"), ([], [], "one row"), ([1, 2], [1, np.nan], "predicted has 1 NaN")],
)
def test_invalid_values_raise(actual, predicted, message):
    with pytest.raises(ValueError, match=message):
        scores(actual, predicted)


def test_postreg_matches_scipy():
    y, p = draw_sample(3)
    line = stats.linregress(y, p)
    assert postreg(y, p) == pytest.approx((line.slope, line.intercept, line.rvalue))
