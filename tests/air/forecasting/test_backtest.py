from unittest import mock

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import Ridge

from fastmeta import air, report
from fastmeta.forecasting.ensemble import Ensemble

FAST_OPTIONS = {"days": 2, "regressor": Ridge(), "random_state": 0, "refit_every": 70}


@pytest.fixture(scope="module")
def result(city):
    return air.backtest(city, days=2, refit_every=70, random_state=0)


@pytest.mark.parametrize("known_count", [322, 350, 392])  # at the first fit, between fits, and at a refit
def test_data_after_the_day_of_issue_does_not_leak(city_with_weather, known_count):
    rng = np.random.default_rng(known_count)
    changed = city_with_weather.copy()
    later = changed.iloc[known_count:]
    changed.iloc[known_count:] = (later * rng.uniform(0.2, 4, later.shape)).mask(
        rng.random(later.shape) < 0.2
    )
    before, after = (
        air.backtest(history, days=2, refit_every=70, random_state=0).forecasts.drop(columns="actual")
        for history in (city_with_weather, changed)
    )
    issued = before["issued"] < changed.index[known_count]
    assert issued.any()
    assert_frame_equal(after[issued], before[issued], check_exact=True)
    assert (after["aqi"] != before["aqi"])[~issued].mean() > 0.8


def test_weather_after_the_target_day_does_not_leak(city, weather):
    changed_city, changed_weather = city.copy(), weather.copy()
    changed_city.iloc[350:] *= 3
    changed_weather.iloc[351:] *= 2
    before, after = (
        air.backtest(*data, **FAST_OPTIONS) for data in ((city, weather), (changed_city, changed_weather))
    )
    kept = (before.forecasts["issued"] < city.index[350]) & (before.forecasts["date"] < city.index[351])
    assert_frame_equal(
        *(run.forecasts[kept].drop(columns="actual") for run in (before, after)), check_exact=True
    )
    assert before.observed_weather
    assert "Observed weather stood in" in repr(before)


def test_backtest_matches_forecaster(result, city):
    forecaster = air.Forecaster(2, random_state=0).fit(city[:392])
    for end in (392, 420):
        expected = forecaster.predict(city[:end])
        issued = result.forecasts[result.forecasts["issued"] == city.index[end - 1]].set_index("date")
        assert_frame_equal(issued[list(expected)], expected, check_index_type=False, check_freq=False)


@pytest.mark.filterwarnings("ignore:The forecast for")
@pytest.mark.parametrize(("gaps", "ensemble_count"), [([], 2), ([400], 4), ([430], 4)])
def test_ensembles_without_weather_are_fitted_only_if_needed(
    city, weather, monkeypatch, gaps, ensemble_count
):
    weather = weather.drop(weather.index[gaps])
    forecaster = air.Forecaster(2, random_state=0).fit(city[:400], weather[: city.index[399]])
    monkeypatch.setattr(Ensemble, "fit", fit := mock.Mock(wraps=Ensemble.fit))
    forecasts = air.backtest(
        city[:430], weather, days=2, test_start=city.index[400], random_state=0
    ).forecasts
    assert fit.call_count == ensemble_count
    expected = forecaster.predict(city[:400], weather)
    issued = forecasts[forecasts["issued"] == city.index[399]].set_index("date")
    assert_frame_equal(issued[list(expected)], expected, check_index_type=False, check_freq=False)


def test_every_test_day_is_forecast_once_at_each_horizon(result, city):
    for horizon, days in result.forecasts.groupby("horizon"):
        assert list(days["date"]) == list(city.index[321 + horizon :])
        assert list(days["actual"]) == list(city["aqi"][321 + horizon :])
        assert list(days["persistence"]) == list(city["aqi"][321:-horizon])
    assert not result.observed_weather


def test_climatology_is_the_seasonal_median_of_the_training_days(result, city):
    row = result.forecasts.set_index(["date", "horizon"]).loc["2022-03-10", 1]
    season = city.loc["2021-02-23":"2021-03-25", "aqi"]
    assert (row["climatology"], row["p_climatology"]) == (season.median(), (season > 100).mean())


def test_scores_match_scikit_learn(result):
    days, scores = result.forecasts.query("horizon == 2"), result.summary.loc[2, "Forecaster"]
    actual, polluted = days["actual"], days["actual"] > 100
    _, false_alarms, misses, hits = metrics.confusion_matrix(polluted, days["aqi"] > 100).ravel()
    mae = metrics.mean_absolute_error(actual, days["aqi"])
    bands = [np.searchsorted([50, 100, 150, 200, 300], days[name]) for name in ("actual", "aqi")]
    expected = {
        "days": len(days),
        "mae": mae,
        "rmse": metrics.root_mean_squared_error(actual, days["aqi"]),
        "skill": 1 - mae / metrics.mean_absolute_error(actual, days["persistence"]),
        "coverage": ((days["lower"] <= actual) & (actual <= days["upper"])).mean(),
        "level_hit_rate": metrics.accuracy_score(*bands),
        "hits": hits,
        "misses": misses,
        "false_alarms": false_alarms,
        "hit_rate": metrics.recall_score(polluted, days["aqi"] > 100),
        "false_alarm_ratio": 1 - metrics.precision_score(polluted, days["aqi"] > 100),
        "brier": metrics.brier_score_loss(polluted, days["p_polluted"]),
    }
    assert scores[list(expected)].to_dict() == pytest.approx(expected)


def test_forecasts_match_the_quantiles_of_a_known_process():
    """The logarithm is a Gaussian AR(1), so the true median, interval and probability are known."""
    rng, logs = np.random.default_rng(0), np.zeros(2000)
    for day in range(1, len(logs)):
        logs[day] = 0.6 * logs[day - 1] + 0.3 * rng.normal()
    history = pd.DataFrame(
        {"aqi": np.round(85 * np.exp(logs))}, pd.date_range("2015-01-01", periods=len(logs))
    )
    result = air.backtest(history, days=2, refit_every=None, random_state=0)
    for horizon, sigma in ((1, 0.3), (2, 0.3 * np.hypot(1, 0.6))):
        days = result.forecasts.query(f"horizon == {horizon}")
        truth = stats.lognorm(sigma, scale=85 * (days["persistence"] / 85) ** 0.6**horizon)
        for column, probability in (("lower", 0.1), ("aqi", 0.5), ("upper", 0.9)):
            assert np.abs(days[column] / truth.ppf(probability) - 1).mean() < 0.05
        assert np.abs(days["p_polluted"] - truth.sf(100.5)).mean() < 0.04
        assert result.summary.loc[(horizon, "Forecaster"), "p_value"] < 0.01


def test_forecaster_beats_persistence_and_gains_from_weather():
    city = air.simulated_city(days=1100)
    plain, with_weather = (
        air.backtest(city, w, days=1, refit_every=None, random_state=0) for w in (None, city)
    )
    skill = [run.summary.loc[(1, "Forecaster"), "skill"] for run in (plain, with_weather)]
    assert 0.03 < skill[0] < skill[1] - 0.1
    primary = air.aqi(city, city.attrs["standard"])["primary"].astype(object)
    named = with_weather.forecasts.set_index("date")["primary"].dropna()
    assert (named == primary[named.index])[primary.notna()].mean() > 0.7


def test_days_with_missing_aqi_are_not_scored(city):
    result = air.backtest(city.drop(city.index[400]), **FAST_OPTIONS)
    assert result.summary["days"].tolist() == [136] * 4 + [135] * 4
    assert result.forecasts["aqi"].notna().all()


def test_failed_sites_are_reported(city):
    sites = {"<a>": city, "short": city[:80], "b": city[:300], "unread": ValueError("no dates")}
    result = air.backtest(sites, **FAST_OPTIONS)
    assert_frame_equal(result.summary.loc["b"], air.backtest(city[:300], **FAST_OPTIONS, n_jobs=1).summary)
    assert list(result.forecasts["site"].unique()) == ["<a>", "b"]
    assert list(result.failed) == ["short", "unread"]
    assert "at least 89 days" in result.failed["short"]
    assert "<a>" not in report.of(result).to_html() + result._repr_html_()


def test_resume_reuses_only_fits_of_the_same_data(city, tmp_path):
    def run_backtest(history):
        done = []
        result = air.backtest(
            history, **FAST_OPTIONS, resume=tmp_path, progress=lambda count, _: done.append(count)
        )
        return result.forecasts, done[0]

    whole, _ = run_backtest(city)
    next(tmp_path.glob("*.npz")).unlink()
    resumed, reused_count = run_backtest(city)
    assert reused_count == 1
    assert_frame_equal(resumed, whole, check_exact=True)
    assert run_backtest(city * 1.1)[1] == 0


def test_dask_workers_give_identical_results(result, city):
    distributed = pytest.importorskip("distributed")
    import joblib

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        remote = air.backtest(city, days=2, refit_every=70, random_state=0)
    assert_frame_equal(remote.forecasts, result.forecasts, check_exact=True)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"test_size": 30}, "test_size must"),
        ({"refit_every": 0}, "refit_every must"),
        ({"days": 9}, "days must"),
        ({"test_start": "soon"}, "must be a date"),
        ({"test_start": "12/01/2021"}, "must be a date"),
        ({"test_start": "2030-01-01"}, "ends on 2022-04-05"),
        ({"test_start": "2021-02-01"}, "before the test days has 31"),
    ],
)
def test_invalid_parameter_raises(city, setting, message):
    with pytest.raises(ValueError, match=message):
        air.backtest(city, **setting)
