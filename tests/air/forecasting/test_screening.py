"""Invalid values in a history, which is simulated throughout."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

from fastmeta import air, report
from fastmeta.air.forecasting import recency
from fastmeta.air.forecasting.screening import Fault, find_revision_rows, screen_history
from fastmeta.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*(treated as missing|no value of|has no AQI)")
STANDARD = "HJ633-2026"
ENDS = st.integers(402, 460)


def compute_log_width(forecast):
    return np.log((forecast["upper"] + 5) / (forecast["lower"] + 5))


def recompute_aqi(history, standard=STANDARD):
    """The largest sub-index of whichever pollutants a row has."""
    history = history.assign(aqi=air.sub_indices(history, standard).max(axis=1))
    history.attrs = {"standard": standard}
    return history


def scale_last_rows(history, factors, row_count=1):
    history = history.copy()
    for name, factor in factors.items():
        history.loc[history.index[-row_count:], name] *= factor
    return history


def get_last_faults(history):
    faults = screen_history(history, history.attrs["standard"]).faults.iloc[-1]
    return faults[faults != Fault.NONE].to_dict()


def forecast_with_ridge(history):
    return air.Forecaster(2, random_state=0, regressor=Ridge()).fit(history).predict(history)


@pytest.fixture(scope="module")
def particle_site():
    """PM2.5 sets the AQI on every day, far above NO2."""
    rng = np.random.default_rng(0)
    columns = {"pm25": 70 * rng.lognormal(0, 0.15, 200), "no2": 22 * rng.lognormal(0, 0.15, 200)}
    return recompute_aqi(pd.DataFrame(columns, pd.date_range("2024-01-01", periods=200)).round(), "EPA-2024")


@settings(max_examples=25, derandomize=True)
@given(
    end=ENDS,
    name=st.sampled_from(["aqi", *air.POLLUTANTS]),
    corruption=st.sampled_from([(10, 1), (10, 2), (0.1, 1), ("stuck", 9)]),
    is_aqi_derived=st.booleans(),
)
def test_a_corrupt_value_gives_the_forecast_of_a_missing_one(
    fitted, city, end, name, corruption, is_aqi_derived
):
    factor, row_count = corruption
    missing = scale_last_rows(city[:end], {name: np.nan}, row_count)
    corrupt = missing.ffill() if factor == "stuck" else scale_last_rows(city[:end], {name: factor}, row_count)
    if is_aqi_derived and name != "aqi":
        missing, corrupt = recompute_aqi(missing), recompute_aqi(corrupt)
    assert np.allclose(fitted.predict(corrupt)["aqi"], fitted.predict(missing)["aqi"], rtol=0.15)


@pytest.mark.parametrize(
    ("end", "name", "factor", "row_count"),
    [(421, "no2", 10, 2), (428, "o3", 0.1, 1), (437, "o3", 10, 1), (437, "co", 0.1, 1)],
)
def test_error_that_the_other_pollutants_partly_mask_is_rejected(city, end, name, factor, row_count):
    faults = screen_history(scale_last_rows(city[:end], {name: factor}, row_count), STANDARD).faults
    assert faults[name].tail(row_count).all()


def test_rejection_ends_with_the_fault(city):
    history = scale_last_rows(city[:421], {"no2": 10}, 2).combine_first(city[:424])
    assert screen_history(history, STANDARD).faults["no2"].tail(5).astype(bool).tolist() == [1, 1, 0, 0, 0]


@settings(max_examples=10, derandomize=True)
@given(end=ENDS, row_count=st.integers(1, 3))
def test_index_without_particles_gives_the_forecast_of_a_missing_one(fitted, city, end, row_count):
    partial = recompute_aqi(scale_last_rows(city[:end], {"pm25": np.nan, "pm10": np.nan}, row_count))
    assume((partial["aqi"] < city["aqi"][:end] / 1.5).tail(row_count).all())
    forecast = fitted.predict(partial)
    expected = fitted.predict(scale_last_rows(partial, {"aqi": np.nan}, row_count))
    assert np.allclose(forecast["aqi"], expected["aqi"], rtol=0.15)


@settings(max_examples=15, derandomize=True)
@given(end=ENDS, factor=st.floats(2, 10), row_count=st.integers(1, 3))
def test_jump_in_all_pollutants_is_accepted(fitted, city, end, factor, row_count):
    history = recompute_aqi(scale_last_rows(city[:end], dict.fromkeys(air.POLLUTANTS, factor), row_count))
    forecast = fitted.predict(history)
    assert "warning" not in forecast
    assert forecast["aqi"].iloc[0] > 1.2 * fitted.predict(city[:end])["aqi"].iloc[0]


@pytest.mark.parametrize("end", [200, 330, 430])
@pytest.mark.parametrize(
    ("columns", "factors"),
    [
        (air.POLLUTANTS, {"pm10": 12, "pm25": 3, "no2": 0.5, "co": 0.6}),
        (air.POLLUTANTS, {"pm25": 15, "pm10": 9, "co": 3}),
        (("pm25", "no2", "o3"), {"pm25": 20}),
        (("pm25",), {"pm25": 20}),
    ],
    ids=["dust", "smoke", "smoke_without_pm10", "smoke_pm25_only"],
)
def test_dust_and_smoke_are_accepted(city, end, columns, factors):
    history = scale_last_rows(city[list(columns)][:end], factors)
    for standard in (STANDARD, "EPA-2024"):
        assert get_last_faults(recompute_aqi(history, standard)) == {}


def test_aqi_that_includes_a_blank_pollutant_is_accepted(fitted, city):
    history = scale_last_rows(city[:430], {"aqi": 3, "pm25": np.nan, "pm10": np.nan})
    assert get_last_faults(history) == {}
    assert fitted.predict(history)["warning"].iloc[0].startswith("There is no value of PM2.5, PM10 on")


def test_clean_histories_have_almost_no_faults(city):
    assert screen_history(city, STANDARD).faults.any(axis=1).mean() < 0.005


@pytest.mark.parametrize("day_count", [10, 430])
@pytest.mark.parametrize("name", ["aqi", "pm25", "pm10", "no2"])
def test_typo_is_named_and_widens_the_interval(fitted, city, name, day_count):
    history = scale_last_rows(city[430 - day_count : 430], {name: 10})
    with pytest.warns(UserWarning, match=f"{history[name].iloc[-1]:g} on 2022-03-06 is treated as missing"):
        forecast = fitted.predict(history)
    assert get_last_faults(history) == {name: Fault.CONTRADICTORY}
    assert (
        compute_log_width(forecast) > compute_log_width(fitted.predict(city[430 - day_count : 430]))
    ).all()


def test_forward_filled_tail_is_missing_from_its_first_repeat(fitted, city):
    blank = city[:426].reindex(city.index[:430])
    forecast = fitted.predict(blank.ffill())
    assert forecast["aqi"].tolist() == fitted.predict(blank)["aqi"].tolist()
    assert "PM2.5 on 4 days from 2022-03-03 is treated as missing: it repeats" in forecast["warning"].iloc[0]


def test_repeats_of_a_coarsely_rounded_column_are_accepted(city):
    history = city.assign(co=city["co"].round())
    assert not screen_history(history, STANDARD).faults["co"].eq(Fault.STUCK).any()


@pytest.mark.parametrize("as_sub_indices", [False, True])
def test_outage_of_the_main_pollutant_does_not_lower_the_forecast(particle_site, as_sub_indices):
    outage = recompute_aqi(scale_last_rows(particle_site, {"pm25": np.nan}), "EPA-2024")
    if as_sub_indices:
        outage = air.aqi(outage, "EPA-2024")
    forecast, control = forecast_with_ridge(outage), forecast_with_ridge(particle_site)
    assert np.allclose(forecast["aqi"], control["aqi"], rtol=0.05)
    assert (compute_log_width(forecast) > compute_log_width(control)).all()
    assert "no value of PM2.5 on 2024-07-18" in forecast["warning"].iloc[0]


def test_long_outage_of_the_main_pollutant_is_rejected(particle_site):
    outage = recompute_aqi(scale_last_rows(particle_site, {"pm25": np.nan}, 45), "EPA-2024")
    with pytest.raises(ValueError, match=r'last 45 days.*\(PM2.5\).*--end "2024-06-03".*--columns'):
        forecast_with_ridge(outage)


def test_pollutant_sampled_every_third_day_is_not_an_outage(particle_site):
    history = recompute_aqi(particle_site.assign(pm25=particle_site["pm25"][::3]), "EPA-2024")
    assert not screen_history(history, "EPA-2024").faults[7:].any(axis=None)


def test_seasonal_ozone_monitor_is_not_a_long_outage(city):
    history = recompute_aqi(city.assign(o3=city["o3"].where(city.index.month.isin(range(4, 11)))))
    assert not screen_history(history, STANDARD).faults["2021-11-15":].any(axis=None)


def test_long_blank_tail_is_rejected(fitted, city):
    with pytest.raises(ValueError, match=r'no valid AQI in its last 45 days.*--end "2021-10-27"'):
        fitted.predict(city[:300].reindex(city.index[:345]))


def test_blank_rows_at_the_end_of_a_file_count_up_to_today(fitted, city, tmp_path, monkeypatch):
    city[:300].reindex(city.index[:345]).to_csv(path := tmp_path / "blank.csv")
    with pytest.raises(ValueError, match="no valid AQI in its last 45 days"):
        fitted.predict(air.read(path))
    expected = fitted.predict(air.read(path, end="2021-10-27"))
    assert len(fitted.predict(air.read(path)[:290])) == 3
    monkeypatch.setattr(recency, "get_today", lambda: city.index[301])
    forecast = fitted.predict(air.read(path))
    assert_frame_equal(forecast, expected)
    assert "ends with 2 days without enough values" in forecast.attrs["notes"][0]


@pytest.mark.parametrize(("age_days", "note_count"), [(7, 0), (8, 1)])
def test_old_history_gets_a_note(fitted, city, monkeypatch, age_days, note_count):
    monkeypatch.setattr(recency, "get_today", lambda: city.index[-1] + pd.Timedelta(days=age_days))
    notes = fitted.predict(city).attrs["notes"]
    assert ["2022-04-05, is more than 7 days old" in note for note in notes] == [True] * note_count


def test_two_editions_are_trained_on_as_one(city):
    mixed = city[:200].copy()
    mixed.loc[:"2021-03-31", "aqi"] = air.aqi(mixed, "HJ633-2012")["aqi"]
    assert (mixed["aqi"] - city["aqi"]).abs().max() > 10
    forecast, expected = forecast_with_ridge(mixed), forecast_with_ridge(city[:200])
    assert np.allclose(forecast[["aqi", "lower", "upper"]], expected[["aqi", "lower", "upper"]], atol=1)


@settings(max_examples=10, derandomize=True)
@given(seed=st.integers(0, 1000), end=st.integers(5, 199))
def test_later_rows_change_a_screening_only_through_revision_rows(city, seed, end):
    rng = np.random.default_rng(seed)
    history = city[:200] * rng.choice([1, 10, 0.1, np.nan], (200, 7), p=[0.9, 0.02, 0.02, 0.06])
    history.iloc[100:110, 1] = 55.0
    stop = min([*(row for row in find_revision_rows(history) if row >= end), 200])
    assert_frame_equal(
        screen_history(history[:stop], STANDARD).faults[:end], screen_history(history[:end], STANDARD).faults
    )


def test_backtest_screens_each_day_as_predict_would_have(city):
    history = scale_last_rows(city[:203], {"pm25": 10}).combine_first(city[:220])
    history.loc[history.index[206:214], "pm10"] = 90.0
    history.attrs = city.attrs
    options = {"days": 1, "regressor": Ridge(), "random_state": 0}
    result = air.backtest(history, test_start=history.index[200], **options)
    forecaster = air.Forecaster(**options).fit(history[:200])
    expected = pd.concat(forecaster.predict(history[:end]) for end in range(200, 220))
    columns = ["aqi", "lower", "upper", "p_polluted"]
    assert np.allclose(result.forecasts[columns], expected[columns])
    assert result.forecasts["uncertain_input"].iloc[[2, 3, 8, 14]].tolist() == [False, True, False, True]
    assert "treated as missing" in report.of(result).to_html()


def test_every_output_has_the_warning(particle_site, tmp_path, capsys):
    scale_last_rows(particle_site, {"pm25": np.nan}).drop(columns="aqi").to_csv(path := tmp_path / "site.csv")
    options = ["--standard", "EPA-2024", "--days", "1", "--out", str(tmp_path / "out")]
    assert main(["forecast", str(path), *options, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert "is treated as missing" in printed["forecast"][0]["warning"]
    assert any("days old" in note for note in printed["notes"])
    for name in ("report.html", "tables/forecast.csv"):
        assert "is treated as missing" in (tmp_path / "out" / name).read_text(encoding="utf-8")


def test_figure_marks_a_rejected_aqi(fitted, city):
    history = scale_last_rows(city, {"aqi": 10})
    ax = report.plots.fan(fitted.predict(history), history)
    assert [line.get_ydata().tolist() for line in ax.lines if line.get_marker() == "x"] == [
        [history["aqi"].iloc[-1]]
    ]
    assert "treated as missing" in ax.texts[-1].get_text()
