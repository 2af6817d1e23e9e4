import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline

import fastmeta


class HiddenSizeRegressor(RegressorMixin, BaseEstimator):
    """Predicts its hidden size, so the best size is the target's value."""

    def __init__(self, hidden=1):
        self.hidden = hidden

    def fit(self, X, y):
        self.shape_ = np.shape(y)[1:]
        return self

    def predict(self, X):
        return np.full((len(X), *self.shape_), float(self.hidden))


X = np.random.default_rng(0).normal(size=(40, 6))
# 21 rows train, 7 validate and 12 test.
y = np.repeat([5.0, 7.0, 11.0], [21, 7, 12])


def test_the_rule_gives_the_published_ranges():
    assert list(fastmeta.hidden_sizes(6)) == list(range(4, 13))
    assert list(fastmeta.hidden_sizes(8)) == list(range(4, 14))


@given(st.integers(1, 5000), st.integers(1, 50))
def test_sizes_are_the_integers_within_the_rule(inputs, outputs):
    root = math.sqrt(inputs + outputs)
    assert list(fastmeta.hidden_sizes(inputs, outputs)) == [h for h in range(100) if 1 <= h - root <= 10]


def test_only_validation_rows_select_the_size():
    choice = fastmeta.choose_hidden(HiddenSizeRegressor(), X, y, runs=1, split="chronological")
    assert list(choice.summary.index) == list(range(4, 13))
    assert (choice.hidden, choice.best(), choice.summary["mae"].idxmin()) == (7, {"hidden": 7}, 11)
    assert "7 hidden units" in fastmeta.report.of(choice).notes[-1]


def test_metric_selects_the_size():
    skewed = np.r_[y[:21], 4, 4, 4, 4, 4, 4, 25, y[28:]]
    chosen = {
        m: fastmeta.choose_hidden(
            HiddenSizeRegressor(), X, skewed, metric=m, runs=1, split="chronological"
        ).hidden
        for m in ("mae", "r2")
    }
    assert chosen == {"mae": 4, "r2": 7}


def test_pipelines_explicit_sizes_and_multiple_outputs_are_accepted():
    pipeline = make_pipeline(fastmeta.PreStd(), HiddenSizeRegressor())
    assert fastmeta.choose_hidden(pipeline, X, y, sizes=[2, 8], runs=1).best() == {
        "hiddensizeregressor__hidden": 8
    }
    assert fastmeta.choose_hidden(HiddenSizeRegressor(), X, np.c_[y, y, y, y], runs=1).summary.index[0] == 5


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fastmeta.LSSVM(), {}, "one parameter named hidden"),
        (HiddenSizeRegressor, {}, "one parameter named hidden"),
        (HiddenSizeRegressor(), {"metric": "best"}, "metric must be one of"),
        (HiddenSizeRegressor(), {"validation_size": 0}, "validation rows"),
        (HiddenSizeRegressor(), {"sizes": []}, "at least one value"),
    ],
)
def test_invalid_argument_raises(model, options, message):
    with pytest.raises(ValueError, match=message):
        fastmeta.choose_hidden(model, X, y, **options)
