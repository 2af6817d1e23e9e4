"""A fitted forecaster rejects a history of another kind."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta import air
from tests.models.version_1 import HISTORY

FORMAT_1_FILE = Path(__file__).parents[2] / "models" / "version_1_files" / "Forecaster.npz"


def declare_standard(history, standard):
    history = history.copy()
    history.attrs = {"standard": standard}
    return history


def drop_attrs(history):
    history = history.copy()
    history.attrs = {}
    return history


@pytest.fixture(params=["fitted", "format_1"])
def case(request, city):
    """A forecaster, and a history that it accepts."""
    if request.param == "format_1":
        return fastmeta.load(FORMAT_1_FILE), HISTORY
    return request.getfixturevalue("fitted"), city


@pytest.mark.parametrize("standard", ["EPA-2024", None])
def test_different_standard_is_rejected(case, standard):
    forecaster, history = case
    message = f'is by {standard or "no known standard"}.*--standard "{history.attrs["standard"]}"'
    with pytest.raises(ValueError, match=message):
        forecaster.predict(declare_standard(history, standard))


def test_undeclared_standard_is_detected_from_the_values(fitted, city):
    for aqi in (air.aqi(city, "EPA-2024")["aqi"], air.aqi(city, "HJ633-2012")["aqi"], 1.4 * city["aqi"]):
        with pytest.raises(ValueError, match="fitted to an AQI by HJ633-2026"):
            fitted.predict(drop_attrs(city.assign(aqi=aqi)))
    for history in (city, city[190:200]):
        assert fitted.predict(drop_attrs(history)).equals(fitted.predict(history))


def test_forecaster_of_unknown_standard_rejects_computed_aqi(city):
    forecaster = air.Forecaster(1, regressor=Ridge()).fit(declare_standard(city[:100], None))
    with pytest.raises(ValueError, match="its own column of that index"):
        forecaster.predict(drop_attrs(city.drop(columns="aqi")))


def test_missing_main_pollutant_is_rejected(case):
    forecaster, history = case
    for incomplete in (history.drop(columns="pm25"), history.assign(pm25=np.nan)):
        with pytest.raises(ValueError, match=r'lacks 1 of the \d pollutants.*: PM2.5.*--columns "OLD=pm25"'):
            forecaster.predict(incomplete)


def test_missing_minor_pollutant_is_imputed(fitted, city):
    with pytest.warns(UserWarning, match="no value of SO2"):
        forecast = fitted.predict(city.drop(columns="so2"))
    assert np.allclose(forecast["aqi"], fitted.predict(city)["aqi"], rtol=0.1)


@pytest.mark.parametrize("factor", [0.15, 5])
def test_out_of_range_levels_are_rejected(case, factor):
    forecaster, history = case
    with pytest.raises(ValueError, match=r"AQI has a median of \d+ .* fitted to levels of \d+ to \d+"):
        forecaster.predict(history * factor)


def test_pollutant_in_another_unit_is_rejected(fitted, city):
    history = city.assign(no2=city["no2"] / 1000)
    with pytest.raises(ValueError, match=r"NO2 sub-index has a median.*Check the units"):
        fitted.predict(history)
