import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import fastmeta
from fastmeta import air

NUMERIC_COLUMNS = ["aqi", "lower", "upper", "p_polluted"]


def fit_and_predict(history, days=1, weather=None, **settings):
    return air.Forecaster(days, random_state=0, **settings).fit(history, weather).predict(history, weather)


def compute_log_width(forecast):
    return np.log((forecast["upper"] + 5) / (forecast["lower"] + 5))


def test_forecast_covers_the_days_after_the_history(fitted, city):
    forecast = fitted.predict(city[:430])
    assert list(forecast.index) == list(city.index[430:433])
    index_columns = ["aqi", "lower", "upper", "level", "primary", "p_polluted", "level_en", "colour"]
    assert list(forecast) == [*index_columns, *air.POLLUTANTS, "advice"]
    assert (forecast.attrs["standard"], forecast.attrs["interval"]) == (city.attrs["standard"], 0.8)


@pytest.mark.filterwarnings("ignore:.*treated as missing")
@given(end=st.integers(30, 460), interval=st.floats(0.05, 0.99), factor=st.floats(0.2, 6))
def test_forecast_columns_are_consistent(fitted, city, end, interval, factor):
    history = city[:end].copy()
    history.iloc[-5:] *= factor
    forecast = fitted.predict(history, interval=interval)
    aqi, lower, upper, probability = forecast[NUMERIC_COLUMNS].to_numpy().T
    assert ((lower >= 1) & (lower <= aqi) & (aqi <= upper) & (upper <= 500) & (aqi % 1 == 0)).all()
    assert ((aqi > 100) == (probability > 0.5)).all()
    assert ((lower > 100) == (probability > (1 + interval) / 2)).all()
    assert ((upper > 100) == (probability > (1 - interval) / 2)).all()
    bands = np.searchsorted([50, 100, 150, 200, 300], aqi)
    colours = np.array(["green", "yellow", "orange", "red", "purple", "maroon"])
    names = np.array(["优", "良", "轻度污染", "中度污染", "重度污染", "严重污染"])
    assert list(forecast["colour"]) == list(colours[bands])
    assert list(forecast["level"]) == list(names[bands])
    assert (forecast["primary"].notna() == (aqi > 50)).all()


def test_wider_interval_contains_narrower_interval(fitted, city):
    narrow, wide = (fitted.predict(city, interval=interval) for interval in (0.5, 0.95))
    assert ((wide["lower"] < narrow["lower"]) & (narrow["upper"] < wide["upper"])).all()
    assert_frame_equal(narrow[["aqi", "p_polluted"]], wide[["aqi", "p_polluted"]])


def test_weather_after_the_target_day_is_ignored(fitted, city, weather):
    before = fitted.predict(city[:430], weather)
    for horizon in (1, 2, 3):
        changed = weather.copy()
        changed.iloc[430 + horizon :] *= 3
        after = fitted.predict(city[:430], changed)
        assert_frame_equal(after[:horizon], before[:horizon], check_exact=True)
        assert horizon == 3 or not after.equals(before)


def test_data_after_the_day_of_issue_does_not_leak(city_with_weather):
    """The weather table here also holds the future's pollutants and a rank that leaks the AQI."""

    def predict_from(table):
        return fit_and_predict(table[:200], weather=table.assign(rank=table["aqi"].rank()))

    changed = city_with_weather.copy()
    changed.loc[changed.index[200] :, ["aqi", *air.POLLUTANTS]] = 400.0
    changed.iloc[201:] *= 2
    assert_frame_equal(predict_from(changed), predict_from(city_with_weather), check_exact=True)


def test_predict_has_no_side_effects(fitted, city):
    history, state = city[:410].copy(), pickle.dumps(fitted)
    first = fitted.predict(history)
    assert not fitted.predict(city[:450] * 1.2)[NUMERIC_COLUMNS].equals(first[NUMERIC_COLUMNS])
    assert_frame_equal(fitted.predict(history), first, check_exact=True)
    assert_frame_equal(history, city[:410])
    assert pickle.dumps(fitted) == state


def test_lags_follow_dates(fitted, city):
    history = city[:430]
    blank = history.copy()
    blank.iloc[-3:-1] = np.nan
    absent = blank.dropna().sample(frac=1, random_state=0)
    assert_frame_equal(fitted.predict(absent), fitted.predict(blank), check_exact=True)
    contiguous = blank.dropna().set_axis(history.index[2:])
    assert not fitted.predict(contiguous).equals(fitted.predict(blank))


def test_missing_last_day_extends_the_lead(fitted, city):
    history = city[:430].copy()
    history.iloc[-1] = np.nan
    with pytest.warns(UserWarning, match="The last day has no AQI"):
        forecast = fitted.predict(history).drop(columns="warning")
    assert_frame_equal(forecast[:2], fitted.predict(city[:429])[1:], check_exact=True)
    assert forecast[NUMERIC_COLUMNS].notna().all(axis=None)
    assert (compute_log_width(forecast) > 0.9 * compute_log_width(fitted.predict(city[:430]))).all()


@pytest.mark.filterwarnings("ignore:.*interval is wider")
@pytest.mark.parametrize("name", ["aqi", "pm25", "o3"])
def test_missing_value_on_the_last_day_has_a_small_effect(fitted, city, name):
    history = city[:430].copy()
    history.loc[history.index[-1], name] = np.nan
    assert np.allclose(fitted.predict(history)["aqi"], fitted.predict(city[:430])["aqi"], rtol=0.15)


def test_history_may_have_only_aqi(city):
    forecast = fit_and_predict(city[["aqi"]], days=7)
    assert len(forecast) == 7
    assert forecast[[*NUMERIC_COLUMNS, "level"]].notna().all(axis=None)
    assert forecast["primary"].isna().all()
    assert_frame_equal(fit_and_predict(city["aqi"]), forecast[:1])


def test_minor_pollutant_is_not_reported_as_primary(city):
    history = city[:200].assign(aqi=city["aqi"] + 60, pm10=2 * city["aqi"] + 70)
    assert fit_and_predict(history[["aqi", "co"]])["primary"].isna().all()
    assert fit_and_predict(history[["aqi", "co", "pm10"]])["primary"].item() == "PM10"


def test_history_may_have_only_pollutants(city):
    assert_frame_equal(fit_and_predict(city[:150].drop(columns="aqi")), fit_and_predict(city[:150]))


def test_unknown_standard_has_no_levels_or_upper_limit(city):
    history = city[:200].assign(aqi=city["aqi"] * 20)
    history.attrs = {"standard": None}
    forecast = fit_and_predict(history)
    assert forecast[["level", "level_en", "colour", "primary"]].isna().all(axis=None)
    assert forecast["aqi"].item() > 500
    history.attrs = {}
    assert_frame_equal(fit_and_predict(history), forecast)


def test_constant_history_gives_a_constant_forecast(city):
    forecast = fit_and_predict(city[:100] * 0 + 70)
    assert forecast[NUMERIC_COLUMNS].iloc[0].tolist() == [70, 70, 70, 0]


def test_days_without_weather_use_the_plain_ensemble(fitted, city, weather):
    with pytest.warns(UserWarning, match=f"{city.index[432]:%Y-%m-%d} is made without weather"):
        forecast = fitted.predict(city[:430], weather[:432])
    assert list(forecast["with_weather"]) == [True, True, False]
    assert_frame_equal(forecast[NUMERIC_COLUMNS][2:], fitted.predict(city[:430])[NUMERIC_COLUMNS][2:])


def test_fit_selects_the_columns_of_the_weather_forecast(city_with_weather):
    history, future = city_with_weather[:200], city_with_weather[200:201][["temp", "wind_speed"]]
    forecaster = air.Forecaster(1, random_state=0).fit(history, future)
    assert forecaster.layout_.future_weather == ["temp", "wind_speed"]
    assert forecaster.predict(history, future)["with_weather"].all()


def test_weather_is_required_at_fit_time(city, weather):
    with pytest.raises(ValueError, match="must also cover the history"):
        air.Forecaster(1).fit(city[:200], weather[200:])
    with pytest.raises(ValueError, match="fitted without weather"):
        air.Forecaster(1, regressor=Ridge()).fit(city[:200]).predict(city[:200], weather)


def test_custom_regressor_is_cloned_and_seeded(city):
    regressor = make_pipeline(StandardScaler(), ExtraTreeRegressor(min_samples_leaf=20))
    first, repeated = (fit_and_predict(city, regressor=regressor) for _ in range(2))
    assert_frame_equal(first, repeated, check_exact=True)
    assert not first.equals(fit_and_predict(city, regressor=Ridge()))
    assert not hasattr(regressor[-1], "tree_")


def test_result_is_independent_of_n_jobs(city):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_frame_equal(fit_and_predict(city, n_jobs=2), fit_and_predict(city), check_exact=True)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_forecaster_survives_pickle_and_model_file(fitted, city, weather, tmp_path):
    fastmeta.save(fitted, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(fitted)), fastmeta.load(tmp_path / "model")):
        for weather_argument in (None, weather):
            expected = fitted.predict(city[:430], weather_argument)
            assert_frame_equal(copy.predict(city[:430], weather_argument), expected, check_exact=True)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(city)


def test_index_may_have_times_and_a_time_zone(fitted, city):
    assert (
        fitted.predict(city.set_axis(city.index.date))["aqi"].tolist() == fitted.predict(city)["aqi"].tolist()
    )
    noon = city.set_axis((city.index + pd.Timedelta(hours=12)).tz_localize("Asia/Shanghai"))
    assert (
        fitted.predict(noon)[NUMERIC_COLUMNS].to_numpy().tolist()
        == fitted.predict(city)[NUMERIC_COLUMNS].to_numpy().tolist()
    )


def test_minimum_history_length_is_accepted(city):
    with pytest.raises(ValueError, match=r"at least 63 days .* has 62"):
        air.Forecaster().fit(city[:62])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(fit_and_predict(city[:63], days=3)) == 3


@pytest.mark.parametrize(
    ("corrupt_history", "message"),
    [
        (lambda city: city.to_numpy(), "must be a DataFrame"),
        (lambda city: city.reset_index(drop=True), "a date for every row"),
        (lambda city: city[:0], "no rows"),
        (lambda city: pd.concat([city, city[-1:]]), "several rows for 2022-04-05"),
        (lambda city: city.add_prefix("x"), "needs a column aqi"),
        (lambda city: city.assign(pm25="high"), "pm25 of history must be numeric"),
        (lambda city: city[::2], "1 day apart"),
        (lambda city: city.rename({city.index[0]: pd.Timestamp("1721-01-01")}), "limit of 200 years"),
    ],
)
def test_invalid_history_raises(city, corrupt_history, message):
    with pytest.raises(ValueError, match=message):
        air.Forecaster().fit(corrupt_history(city))


@pytest.mark.parametrize(
    "setting",
    [{"days": 0}, {"days": 8}, {"days": 2.5}, {"interval": 80}, {"regressor": Ridge}, {"n_jobs": 0}],
)
def test_invalid_parameter_raises(city, setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must"):
        air.Forecaster(**setting).fit(city)


def test_failed_site_does_not_stop_other_sites(city):
    sites = {"long": city[:150], "short": city[:20], "unread": ValueError("no dates")}
    results = air.forecast_sites(sites, forecaster=air.Forecaster(1, random_state=0))
    assert_frame_equal(results["long"], fit_and_predict(city[:150]), check_exact=True)
    assert "at least 61 days" in str(results["short"])
    assert str(results["unread"]) == "no dates"
