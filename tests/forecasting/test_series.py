"""SeriesForecaster on simulated series, whose best possible forecasts are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import signal
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta import BP, SeriesForecaster


def simulate_load(step_count=1200, seed=0):
    """Hourly: a daily cycle, a nonlinear effect of temperature, a lagged effect of rain and AR(1) noise."""
    rng, hours = np.random.default_rng(seed), np.arange(step_count)
    temperature, rain = (
        signal.lfilter([0.4], [1, -0.9], rng.normal(size=step_count)),
        rng.normal(size=step_count),
    )
    noise = signal.lfilter([1], [1, -0.5], rng.normal(size=step_count))
    load = 10 * np.sin(hours * np.pi / 12) + 6 * np.abs(temperature) + 3 * np.roll(rain, 1) + noise
    index = pd.date_range("2024-01-01", periods=step_count, freq="h")
    return pd.DataFrame({"load": load, "temperature": temperature, "rain": rain}, index)


def get_arguments(table, step_count=None):
    return {
        "series": table["load"][:step_count],
        "exogenous": table[["temperature"]],
        "past_inputs": table[["rain"]],
    }


def fit_and_predict(series, horizon, **settings):
    return SeriesForecaster(horizon, random_state=0, **settings).fit(series).predict(series)


@pytest.fixture(scope="module")
def table():
    return simulate_load()


@pytest.fixture(scope="module")
def fitted(table):
    return SeriesForecaster(6, random_state=0).fit(**get_arguments(table, 840))


@pytest.fixture(scope="module")
def backtest(table):
    return SeriesForecaster(6, random_state=0).backtest(**get_arguments(table), refit_every=None)


def test_forecast_has_the_next_timestamps(fitted, table):
    forecast = fitted.predict(**get_arguments(table, 900))
    assert list(forecast) == ["forecast", "lower", "upper"]
    assert forecast.index.equals(table.index[900:906])
    assert (fitted.step_, fitted.seasons_) == ("1 hour", [24])


def test_both_kinds_of_input_are_used(backtest):
    """The noise alone gives an MAE of 0.8 at lead 1. From lead 2 the rain is unknown too, which gives 2.6."""
    errors = backtest.summary["mae"].unstack()
    assert errors.loc[1, "Forecaster"] < 1.7
    assert 2.3 < errors.loc[6, "Forecaster"] < 3.1
    assert backtest.overall["mae"].idxmin() == "Forecaster"


def test_intervals_are_calibrated_by_horizon(backtest):
    own = backtest.summary.xs("Forecaster", level="model")
    assert own["coverage"].between(0.72, 0.88).all()
    assert own["width"][1] < 0.7 * own["width"][6]


def test_backtest_matches_predict_and_its_own_table(backtest, fitted, table):
    forecasts, load = backtest.forecasts, table["load"]
    for end in (840, 1100):
        rows = forecasts[forecasts["issued"] == table.index[end - 1]]
        expected = fitted.predict(**get_arguments(table, end))
        np.testing.assert_allclose(rows[list(expected)], expected, atol=1e-6)
    np.testing.assert_array_equal(forecasts["actual"], load[forecasts["date"]])
    np.testing.assert_array_equal(forecasts["naive"], load[forecasts["issued"]])
    np.testing.assert_array_equal(forecasts["seasonal_naive"], load.shift(24)[forecasts["date"]])
    errors = (forecasts["linear"] - forecasts["actual"]).abs().groupby(forecasts["horizon"]).mean()
    np.testing.assert_allclose(backtest.summary["mae"].xs("Linear", level="model"), errors)


@settings(max_examples=2)
@given(end=st.integers(280, 390))
def test_nothing_after_the_time_of_issue_moves_a_forecast(table, end):
    """The inputs known ahead change after the last target."""
    original, changed = table[:400], table[:400].copy()
    changed.iloc[end:, [0, 2]] = np.random.default_rng(end).normal(50, 99, (400 - end, 2))
    changed.iloc[end + 3 :, 1] = 40.0
    forecaster = SeriesForecaster(3, random_state=0)
    results = [
        forecaster.backtest(**get_arguments(data), refit_every=70).forecasts for data in (original, changed)
    ]
    is_earlier = results[0]["issued"] < table.index[end]
    assert_frame_equal(*(result[is_earlier].drop(columns="actual") for result in results), check_exact=True)
    forecasts = [
        forecaster.fit(**(given := get_arguments(data, end))).predict(**given) for data in (original, changed)
    ]
    assert_frame_equal(*forecasts, check_exact=True)


@pytest.mark.parametrize(
    ("frequency", "period", "count"),
    [
        ("10min", 144, 800),
        ("D", 7, 120),
        ("B", 5, 120),
        ("MS", 12, 72),
        ("ME", 12, 72),
        ("QS", 4, 40),
        (None, 17, 200),
    ],
)
def test_season_and_trend_are_continued(frequency, period, count):
    rng, steps = np.random.default_rng(1), np.arange(count + 8)
    truth = 4 * np.resize(rng.normal(size=period), len(steps)) - 30 * steps / count + 20
    index = (
        pd.date_range("2001-01-01", periods=len(steps), freq=frequency)
        if frequency
        else pd.RangeIndex(len(steps))
    )
    series = pd.Series(truth + rng.normal(0, 0.2, len(steps)), index)[:count]
    forecaster = SeriesForecaster(8, random_state=0).fit(series.drop(index[[9, 30, 31]]))
    forecast = forecaster.predict(series)
    assert forecaster.seasons_ == [period]
    assert forecast.index.equals(index[count:])
    assert np.abs(forecast["forecast"] - truth[count:]).mean() < 0.7


def test_annual_cycle_of_a_daily_series_is_continued():
    truth = 10 * np.sin(np.arange(1160) * 2 * np.pi / 365.25)
    series = pd.Series(
        truth + np.random.default_rng(0).normal(size=1160), pd.date_range("2020", periods=1160)
    )
    assert np.abs(fit_and_predict(series[:1100], 60)["forecast"] - truth[1100:]).max() < 0.6


def test_exponential_growth_is_continued():
    truth = 1.03 ** np.arange(106)
    forecast = fit_and_predict((truth * np.random.default_rng(0).lognormal(0, 0.01, 106))[:100], 6)
    np.testing.assert_allclose(forecast["forecast"], truth[100:], rtol=0.03)


def test_zeros_at_night_stay_zero():
    sunlight = np.maximum(-np.cos(np.arange(720) * np.pi / 12) - 0.1, 0)
    forecast = fit_and_predict(sunlight * np.random.default_rng(0).uniform(0.5, 1, 720), 24)
    assert forecast["lower"].min() == 0
    assert forecast["forecast"][sunlight[:24] == 0].max() < 0.03


@pytest.mark.parametrize("value", [0.0, -3.5, 1e12])
def test_constant_series_gives_a_constant_forecast(value):
    np.testing.assert_allclose(fit_and_predict(np.full(40, value), 3), value, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("end", ["2024-03-30 20:00", "2024-04-02", "2024-10-26 20:00", "2024-10-29"])
def test_clock_change_keeps_the_local_cycle(end):
    index = pd.date_range(
        end=pd.Timestamp(end, tz="Europe/Berlin") + pd.Timedelta(hours=24), periods=500, freq="h"
    )
    series = pd.Series(10.0 * (index.hour == 8), index)
    forecast = fit_and_predict(series[:-24], 24)
    assert forecast.index.equals(index[-24:])
    np.testing.assert_allclose(forecast["forecast"], series[-24:], atol=0.1)
    naive = fit_and_predict(series[:-24].tz_localize(None), 24)["forecast"]
    np.testing.assert_allclose(naive, 10.0 * (naive.index.hour == 8), atol=0.1)


def test_missing_last_values_widen_the_interval():
    walk = pd.Series(np.random.default_rng(0).normal(size=300).cumsum())
    forecaster = SeriesForecaster(2, random_state=0).fit(walk)
    complete, late = (forecaster.predict(series) for series in (walk, walk.mask(walk.index >= 292)))
    assert late.index.equals(complete.index) and late.attrs["last_observation"] == "291"
    assert ((late["upper"] - late["lower"]) > 1.7 * (complete["upper"] - complete["lower"])).all()


def test_result_is_independent_of_n_jobs_and_row_order(table):
    series = table["load"][:200]
    shuffled = series.sample(frac=1, random_state=0)
    assert_frame_equal(fit_and_predict(shuffled, 2, n_jobs=2), fit_and_predict(series, 2), check_exact=True)


def test_forecaster_survives_pickle_and_model_file(fitted, table, tmp_path):
    fastmeta.save(fitted, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(fitted)), fastmeta.load(tmp_path / "model")):
        forecasts = (forecaster.predict(**get_arguments(table, 1000)) for forecaster in (copy, fitted))
        assert_frame_equal(*forecasts, check_exact=True)


def test_any_regressor_can_stand_in(table, tmp_path):
    series, network = table["load"][:150], BP(2, trainer="scg", epochs=5, search="ga", generations=2)
    forecaster = SeriesForecaster(2, random_state=0, regressor=network).fit(series)
    fastmeta.save(forecaster, tmp_path / "model")
    assert_frame_equal(fastmeta.load(tmp_path / "model").predict(series), forecaster.predict(series))
    assert not forecaster.predict(series).equals(fit_and_predict(series, 2, regressor=Ridge()))


@pytest.mark.parametrize(
    ("corrupt_series", "message"),
    [
        (
            lambda series: series[:55],
            "too short: a forecast of 24 steps needs at least 56 values, and it has 55",
        ),
        (
            lambda series: series.set_axis(series.index[0] + pd.to_timedelta(np.arange(1200) ** 1.5, "min")),
            "irregular index",
        ),
        (
            lambda series: series.rename({series.index[9]: pd.Timestamp("2024-01-01 09:25")}),
            "irregular index.*09:25",
        ),
        (lambda series: series.rename({series.index[0]: pd.Timestamp("2004")}), "longest gap is from 2004"),
        (lambda series: pd.concat([series, series + 1]), "several rows for 2024-01-01 00:00"),
        (lambda series: series.set_axis(series.index.astype(str)), "indexed by dates or by integers"),
        (lambda series: series * np.nan, "no value in any"),
        (lambda series: series.map(lambda value: "high"), "must be numeric"),
        (lambda series: series.to_frame().assign(other=1), "one column"),
    ],
)
def test_invalid_series_raises(table, corrupt_series, message):
    with pytest.raises(ValueError, match=message):
        SeriesForecaster().fit(corrupt_series(table["load"]))


@pytest.mark.parametrize(
    ("build_arguments", "message"),
    [
        (lambda table: {"exogenous": None}, "exogenous is missing.*temperature"),
        (
            lambda table: {"exogenous": table[:904]},
            "missing future values: temperature has none for 2 of the 6",
        ),
        (lambda table: {"past_inputs": table[["load"]]}, "past_inputs lacks rain"),
        (lambda table: {"series": table["load"][:900:2]}, "step of 2 hours, but .* 1 hour"),
        (lambda table: {"series": table["load"][890:900]}, "too short.*24 steps"),
        (lambda table: {"series": table["load"][:900].to_numpy()}, "must have dates"),
    ],
)
def test_unsuitable_data_for_predict_raises(fitted, table, build_arguments, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(**get_arguments(table, 900) | build_arguments(table))


@pytest.mark.parametrize(
    "setting", [{"horizon": 0}, {"horizon": 1.5}, {"interval": 80}, {"regressor": Ridge}]
)
def test_invalid_parameter_raises(table, setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must"):
        SeriesForecaster(**setting).fit(table["load"])
