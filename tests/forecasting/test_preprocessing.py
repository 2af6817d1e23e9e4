"""The parts of a series' model, against plain implementations on simulated series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from fastmeta.forecasting.preprocessing.seasons import find_seasons
from fastmeta.forecasting.preprocessing.smoother import Smoother
from fastmeta.forecasting.preprocessing.timeline import Timeline
from fastmeta.forecasting.preprocessing.transform import ValueTransform
from fastmeta.forecasting.ridge import cross_fit_ridges


@given(gains=st.tuples(*[st.floats(0.15, 0.9)] * 3), damping=st.floats(0.5, 1))
def test_smoother_follows_the_holt_winters_recursion(gains, damping):
    (alpha, beta, gamma), values = gains, np.random.default_rng(0).normal(size=60).cumsum()
    smoother = Smoother(np.array([4]), np.array([alpha, beta, damping, 0, 1, gamma]))
    states = smoother.smooth(values, error_limit=0)
    level, trend, seasons = states[39, 0], states[39, 1], list(states[:40, -1])
    for value in values[40:]:
        error = value - level - trend - seasons[-4]
        level, trend = level + trend + alpha * error, damping * (trend + alpha * beta * error)
        seasons.append(seasons[-4] + gamma * (1 - alpha) * error)
    expected = level + trend * np.cumsum(damping ** np.arange(6)) + np.resize(seasons[-4:], 6)
    np.testing.assert_allclose(
        smoother.extrapolate(states, np.array([59]), np.arange(1, 7))[0], expected, atol=1e-6
    )


def test_cross_fitted_ridges_match_separate_fits():
    rng = np.random.default_rng(0)
    X, Y, folds = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), np.arange(40) % 4
    _, predictions = cross_fit_ridges(X, Y, folds, [np.array([1, np.inf, 2]), np.full(3, np.inf)])
    train, test = X[folds != 1][:, [0, 2]], X[folds == 1][:, [0, 2]]
    expected = test @ np.linalg.solve(train.T @ train + np.diag([1, 2]), train.T @ Y[folds != 1])
    np.testing.assert_allclose(predictions[0, folds == 1], expected)
    assert not predictions[1].any()


@given(value=st.floats(-1e3, 1e3))
def test_logarithm_is_invertible_below_the_training_values(value):
    transform = ValueTransform.fit(np.exp(np.random.default_rng(0).normal(0, 0.2, 300).cumsum()), [1])
    assert transform.log_floor is not None
    assert transform.invert(transform.apply(np.array(value))) == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize("coefficient", [0, 0.9, 1])
def test_noise_has_no_season(coefficient):
    samples = signal.lfilter([1], [1, -coefficient], np.random.default_rng(0).normal(size=(10, 400)))
    assert [find_seasons(values, Timeline("row", 1)) for values in samples] == [[]] * 10


def test_two_seasons_are_found_without_dates():
    steps = np.arange(1500)
    values = np.sin(steps * np.pi / 12) + (steps % 168 >= 120) + np.random.default_rng(0).normal(0, 0.2, 1500)
    assert find_seasons(values, Timeline("row", 1)) == [24, 168]


@pytest.mark.parametrize(
    ("frequency", "step"), [("15s", "15 seconds"), ("W", "1 week"), ("28D", "4 weeks"), ("YE", "12 months")]
)
def test_step_is_inferred(frequency, step):
    assert str(Timeline.infer(pd.Series(1.0, pd.date_range("2000", periods=30, freq=frequency)))) == step


def test_jittered_timestamps_are_rounded():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-5, 6, 50), "s")
    series = pd.Series(np.arange(50.0), pd.date_range("2024", periods=50, freq="10min") + jitter)
    first_tick, values = Timeline.infer(series).align(series.to_frame(), "series")
    assert first_tick == pd.Timestamp("2024").timestamp()
    np.testing.assert_array_equal(values[:, 0], series)
