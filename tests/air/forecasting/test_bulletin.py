"""What a daily bulletin needs: today's hours, concentrations, advice, times and Chinese. All simulated."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import signal
from sklearn.linear_model import Ridge

from fastmeta import air
from fastmeta.air.advice import get_advice
from fastmeta.air.index import invert_sub_indices
from fastmeta.cli import main
from fastmeta.report.language import Translator


@pytest.fixture(scope="module")
def hours():
    """150 days and 14 hours."""
    rng, count = np.random.default_rng(0), 150 * 24 + 14
    haze = signal.lfilter([0.1], [1, -0.98], rng.normal(size=count))[:, None] + rng.normal(
        0, 0.05, (count, 3)
    )
    index = pd.date_range("2024-01-01", periods=count, freq="h", name="time")
    return pd.DataFrame([50, 80, 30] * np.exp(haze), index, ["pm25", "pm10", "no2"]).round(1)


def read_hours(hours, path, factor=1.0):
    """The days of ``hours``, with the last 14 hours multiplied by ``factor``."""
    hours.mul(np.where(np.arange(len(hours)) < 150 * 24, 1, factor), axis=0).to_csv(path)
    return air.read(path)


def test_hours_of_the_unfinished_day_update_the_forecast(hours, tmp_path):
    complete = read_hours(hours[:-14], tmp_path / "complete.csv")
    forecaster = air.Forecaster(2, random_state=0, regressor=Ridge()).fit(complete)
    without_hours, widths = forecaster.predict(complete), []
    for factor in (0.7, 1.5):
        history = read_hours(hours, tmp_path / "hours.csv", factor)
        forecast = forecaster.predict(history)
        assert forecast.index.equals(without_hours.index)
        assert forecast["pm25"].iloc[0] == pytest.approx(factor * hours["pm25"][-14:].mean(), rel=0.25)
        assert forecast.attrs["last_observation"] == "2024-05-30 13:00"
        assert "The first 14 hours of 2024-05-30 were used." in forecast.attrs["notes"]
        widths.append(np.log(forecast["upper"] / forecast["lower"]).iloc[0])
    assert max(widths) < 0.6 * np.log(without_hours["upper"] / without_hours["lower"]).iloc[0]
    # An earlier slice has the same attrs, but its forecast must not see later hours.
    assert_frame_equal(forecaster.predict(history[:-1]), forecaster.predict(complete[:-1]), check_exact=True)
    assert forecaster.predict(history[:-1]).attrs["last_observation"] == "2024-05-28"


@given(
    sub_index=st.integers(5, 290),
    name=st.sampled_from(air.POLLUTANTS),
    standard=st.sampled_from(list(air.STANDARDS)),
)
def test_concentration_has_the_sub_index_that_it_came_from(sub_index, name, standard):
    frame = pd.DataFrame({name: invert_sub_indices(np.array([sub_index]), name, standard)})
    assert air.sub_indices(frame.assign(so2_24h=frame[name]), standard)[name].item() == pytest.approx(
        sub_index, abs=2
    )


def test_concentrations_beat_persistence_and_agree_with_the_aqi(city):
    forecasts = air.backtest(city, days=1, refit_every=None, random_state=0).forecasts.set_index("date")
    pollutants = list(air.POLLUTANTS)
    actual = city.loc[forecasts.index, pollutants]
    errors, persistence_errors = (
        (table[pollutants] - actual).abs().mean() for table in (forecasts, city.shift())
    )
    assert (errors < persistence_errors).all()
    assert (air.sub_indices(forecasts, city.attrs["standard"]).max(axis=1) <= forecasts["aqi"]).all()


@pytest.mark.parametrize("standard", ["HJ633-2026", "EPA-2024"])
def test_each_level_has_its_own_advice_in_both_languages(standard):
    advice = get_advice([50, 51, 101, 151, 201, 301], standard)
    assert advice == get_advice([0, 100, 150, 200, 300, 500], standard) and len(set(advice)) == 6
    assert not any(re.search("[a-z]", Translator("zh").translate(text)) for text in advice)


def test_every_output_has_both_times(hours, tmp_path, capsys):
    hours.to_csv(path := tmp_path / "hours.csv")
    options = ["--days", "1", "--csv", str(tmp_path / "f.csv"), "--plot", str(tmp_path / "f.svg")]
    assert main(["forecast", str(path), *options, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    for row in (printed["forecast"][0], pd.read_csv(tmp_path / "f.csv").iloc[0]):
        assert abs(pd.Timestamp(row["issued_at"]) - pd.Timestamp.now()) < pd.Timedelta(hours=1)
        assert row["last_observation"] == "2024-05-30 13:00" and row["advice"] and row["pm25"] > 0
    for text in (printed["notes"][0], (tmp_path / "f.svg").read_text(encoding="utf-8")):
        assert re.search("Issued at .* Last observation: 2024-05-30 13:00", text)
    assert main(["forecast", str(path), "--days", "1", "--language", "zh"]) == 0
    output = capsys.readouterr().out
    assert "最后观测：2024-05-30 13:00" in output and "健康建议" in output
    assert set(re.findall("[a-z]{4,}", output)) <= {"hours"}
