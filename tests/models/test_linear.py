import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import example, given
from hypothesis import strategies as st

from fastmeta import MLR

# NIST's certified values.
LONGLEY = [
    *(-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683),
    *(-1.03322686717359, -0.0511041056535807, 1829.15146461355),
]


def test_longley_matches_the_certified_values():
    data = sm.datasets.longley.load_pandas()
    model = MLR().fit(data.exog, data.endog)
    np.testing.assert_allclose([model.intercept_, *model.coef_], LONGLEY, rtol=1e-10)
    assert model.residual_std_ == pytest.approx(304.854073561965, rel=1e-10)
    assert model.r2_ == pytest.approx(0.995479004577296, rel=1e-10)


@given(st.integers(10, 800), st.integers(1, 7), st.sampled_from([0.9, 0.95]))
@example(20_001, 7, 0.95)  # several blocks of rows
def test_statistics_match_statsmodels(row_count, input_count, confidence):
    rng = np.random.default_rng(row_count)
    X = rng.normal(3, 2, (row_count, input_count))
    y = X.sum(axis=1) + rng.normal(0, 5, row_count)
    model, expected = MLR(confidence).fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    np.testing.assert_allclose(model.conf_int_, expected.conf_int(1 - confidence), rtol=1e-8)
    np.testing.assert_allclose(model.predict(X), expected.fittedvalues, rtol=1e-8)
    np.testing.assert_allclose(
        [model.r2_, model.f_statistic_, model.p_value_],
        [expected.rsquared, expected.fvalue, expected.f_pvalue],
        rtol=1e-8,
    )


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_dependent_column_has_a_zero_coefficient(offset):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    X_dependent = np.c_[X, X.sum(axis=1) + offset]
    model, full_rank_model = MLR().fit(X_dependent, y), MLR().fit(X, y)
    assert (model.rank_, np.count_nonzero(model.coef_)) == (3, 2)
    np.testing.assert_allclose(model.predict(X_dependent), full_rank_model.predict(X), atol=1e-6)
    assert model.f_statistic_ == pytest.approx(full_rank_model.f_statistic_, rel=1e-5)


def test_weighted_statistics_match_statsmodels():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(3, 2, (60, 3)), rng.lognormal(1, 1, 60)
    y = X.sum(axis=1) + rng.normal(0, 5, 60) / np.sqrt(weights)
    model, expected = MLR().fit(X, y, sample_weight=weights), sm.WLS(y, sm.add_constant(X), weights).fit()
    np.testing.assert_allclose(model.conf_int_, expected.conf_int(), rtol=1e-8)
    np.testing.assert_allclose(
        [model.r2_, model.f_statistic_, model.residual_std_**2],
        [expected.rsquared, expected.fvalue, expected.scale],
    )


@pytest.mark.parametrize("weights", [[1, 1, -1, 1], [1, 1, np.nan, 1], [1, 1, 1], [0, 0, 1, 1]])
def test_invalid_weights_raise_an_error_that_names_them(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        MLR().fit(np.eye(4), np.arange(4), sample_weight=weights)
