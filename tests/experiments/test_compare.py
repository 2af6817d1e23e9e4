import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import ExtraTreeRegressor

import fastmeta
from fastmeta import compare
from fastmeta.experiments.baselines import LinearBaseline

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 3)), pd.date_range("2020-01-01", periods=120), ["a", "b", "noise"])
Y = 10 + 3 * X["a"] + X["b"] + RNG.normal(0, 0.3, 120)
MODELS = {"ridge": Ridge(), "tree": make_pipeline(StandardScaler(), ExtraTreeRegressor())}


class MemorizingRegressor(RegressorMixin, BaseEstimator):
    """Predicts 1 for a row that it was trained on, and 0 for any other."""

    def fit(self, X, y):
        self.seen_ = np.asarray(X)[:, 0]
        return self

    def predict(self, X):
        return np.isin(np.asarray(X)[:, 0], self.seen_).astype(float)


def test_run_matches_a_fit_with_its_seed():
    result = compare(MODELS, X, Y, runs=3, random_state=0)
    assert result.runs["model"].tolist() == ["ridge"] * 3 + ["tree"] * 3
    for run in result.runs.query("model == 'tree'").itertuples():
        model = make_pipeline(StandardScaler(), ExtraTreeRegressor(random_state=run.seed)).fit(X[:84], Y[:84])
        assert run.mae == pytest.approx(mean_absolute_error(Y[84:], model.predict(X[84:])))
    by_model = result.runs.groupby("model")["mae"]
    assert result.summary["mae"].to_dict() == pytest.approx(by_model.mean().to_dict())
    assert result.summary["mae_std"].tolist() == [0, pytest.approx(by_model.std()["tree"])]
    assert not hasattr(MODELS["ridge"], "coef_") and MODELS["tree"][-1].random_state is None


@pytest.mark.parametrize("split", ["chronological", "random", "interleaved", (range(50), range(70, 90))])
def test_test_rows_are_excluded_from_training(split):
    result = compare({"memory": MemorizingRegressor()}, X, Y, runs=3, split=split)
    assert not any(result.predicted("memory", run).any() for run in range(3))


def test_result_is_independent_of_n_jobs_and_preserves_global_state():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    one, three = (compare(MODELS, X, Y, split="random", random_state=4, n_jobs=n).runs for n in (1, 3))
    pd.testing.assert_frame_equal(
        one.drop(columns="seconds"), three.drop(columns="seconds"), check_exact=True
    )
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_descending_dates_are_tested_on_the_latest_days():
    result = compare({"ridge": Ridge()}, X[::-1], Y[::-1], runs=1, baselines={"truth": Y[::-1]})
    assert result.actual().index.equals(X.index[84:])
    assert result.summary.loc["truth", "mae"] == 0


def test_linear_baseline_is_displayed_by_default():
    error = mean_absolute_error(Y[84:], LinearRegression().fit(X[:84], Y[:84]).predict(X[84:]))
    assert f"linear regression has a test MAE of {error:.4g}" in repr(compare(MODELS, X, Y, runs=1))


def test_default_baseline_is_excluded_from_the_tables():
    result = compare({"ridge": Ridge()}, X, Y, runs=2)
    assert list(result.summary.index) == list(result.runs["model"].unique()) == ["ridge"]
    assert "Linear (baseline)" in repr(result) and "Linear (baseline)" in result._repr_html_()
    summary, _, tests, *_ = fastmeta.report.of(result).tables
    assert list(summary.frame.index) == ["ridge", "Linear (baseline)"]
    assert list(tests.frame["against"]) == ["Linear (baseline)"]


def test_baselines_and_bare_estimators_use_categories_and_incomplete_rows():
    kind = np.where(np.arange(120) % 3, "plain", "member")
    table = X.assign(noise=X["noise"].mask(X["noise"] > 1), kind=kind)
    models = {"ridge": Ridge(), "imputed": make_pipeline(SimpleImputer(), Ridge())}
    y = Y + 20 * (kind == "member")
    result = compare({"ridge": Ridge(1e-3)}, table, y, runs=1, boosting=True, importance=True)
    errors = result.with_baseline().summary["mae"]
    assert list(errors.index) == ["ridge", "Gradient boosting", "Linear (baseline)"]
    assert errors["ridge"] < 0.3 > errors["Linear (baseline)"] and errors["Gradient boosting"] < 2
    effects = result.partial_dependence("ridge")
    assert effects["kind"]["y"].diff().loc["member"] == pytest.approx(20, abs=0.3)
    assert np.polyfit(effects["a"].index, effects["a"]["y"], 1)[0] == pytest.approx(3, abs=0.1)
    own = compare(models, table.drop(columns="kind"), Y, runs=1).predicted("imputed")
    inputs = table.drop(columns="kind")
    np.testing.assert_allclose(own, models["imputed"].fit(inputs[:84], Y[:84]).predict(inputs[84:]))


def test_mean_baseline_is_used_with_date_inputs():
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    summary = compare({"ridge": model}, X.assign(day=X.index), Y, runs=1).with_baseline().summary
    assert summary.loc["Mean (baseline)", "mae"] == pytest.approx((Y[84:] - Y[:84].mean()).abs().mean())


def test_training_scores_match_a_direct_fit():
    summary = compare({"ridge": Ridge()}, X, Y, runs=1).summary
    assert summary.loc["ridge", "train_r2"] == pytest.approx(
        Ridge().fit(X[:84], Y[:84]).score(X[:84], Y[:84])
    )


def test_weights_reach_every_model_and_baseline():
    weights = np.arange(120) % 4
    models = {"scaled": make_pipeline(StandardScaler(), LinearRegression())}
    result = compare(models, X, Y**2, runs=1, sample_weight=weights).with_baseline()
    expected = LinearRegression().fit(X[:84], Y[:84] ** 2, weights[:84]).predict(X[84:])
    for name in result.outcomes:
        np.testing.assert_allclose(result.predicted(name), expected)


def test_linear_baseline_accepts_any_units_and_redundant_columns():
    redundant = np.column_stack([X * [1e12, 1e-12, 1], np.full(120, 0.1), X["a"]])
    assert LinearBaseline().fit(redundant, Y).predict(redundant) == pytest.approx(
        LinearRegression().fit(X, Y).predict(X)
    )


def test_pipeline_receives_named_and_text_columns():
    table = X.assign(kind=np.where(X["a"] > 0, "up", "down"))
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), LinearRegression())
    assert compare({"m": model}, table, 5.0 * (X["a"] > 0), runs=1).summary.loc["m", "mae"] < 1e-9


def test_multiple_outputs_are_compared():
    result = compare({"a": Ridge(), "b": DummyRegressor()}, X, np.column_stack([Y, -Y]), runs=2)
    assert result.predicted("a").shape == (36, 2)
    assert result.test("a", "b")["p_value"] < 0.01


@pytest.mark.parametrize("split", ["chronological", "random"])
def test_real_difference_is_significant(split):
    result = compare(
        {"ridge": Ridge()}, X, Y, split=split, baselines={"mean": DummyRegressor()}, random_state=0
    )
    (row,) = result.tests.itertuples()
    assert row.difference == pytest.approx(-result.summary["mae"].diff().iloc[1])
    assert row.lower < row.difference < row.upper < 0 and row.p_holm < 0.01


def test_repeated_deterministic_runs_do_not_change_the_p_value():
    models = {"a": Ridge(), "b": Ridge(1.1)}
    few, many = (compare(models, X, Y, runs=runs).test("a", "b") for runs in (1, 12))
    assert many["p_value"] == pytest.approx(few["p_value"]) and np.isnan(many["p_runs"])


def test_importance_ranks_the_informative_inputs():
    rise = compare({"m": Ridge()}, X, Y, runs=2, importance=True, random_state=0).importance.loc["m", "rise"]
    assert rise["a"] > rise["b"] > 10 * abs(rise["noise"])


def test_zeros_excluded_from_mape_are_reported():
    result = compare({"m": Ridge()}, X, Y.mask(np.arange(120) >= 116, 0), runs=1)
    assert "zero: 4 a run" in result.notes[-1]


def test_html_repr_escapes_names():
    page = compare({"<script>": Ridge()}, X, Y, runs=1)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": [Ridge()]}, "map names"),
        ({"models": {"m": Ridge}}, "m must be a scikit-learn regressor"),
        ({"models": {"mine": Ridge(-1)}}, "mine: .*alpha"),
        ({"y": Y.to_numpy()[1:]}, "120 rows"),
        ({"y": Y[::-1]}, "different indexes"),
        ({"y": Y.mask(Y > 14)}, "NaN"),
        ({"X": X.mask(X > 2, np.inf)}, "infinity"),
        ({"y": np.where(Y > 10, "high", "low")}, "ridge must be a classifier.*y holds text"),
        ({"sample_weight": -np.ones(120)}, "sample_weight must"),
        ({"models": {"m": MemorizingRegressor()}, "sample_weight": np.ones(120)}, "m cannot use the weights"),
        ({"X": X["a"]}, "n_rows, n_inputs"),
        ({"X": X[:2], "y": Y[:2]}, "Too few rows"),
        ({"runs": 0}, "runs"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"baselines": {"ridge": Y}}, "must have different names"),
    ],
)
def test_invalid_argument_raises(changes, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"models": MODELS, "X": X, "y": Y} | changes)
