import pytest

from fastmeta import air


@pytest.fixture(scope="package")
def city_with_weather():
    return air.simulated_city(days=460, random_state=1)


@pytest.fixture(scope="package")
def weather(city_with_weather):
    return city_with_weather[city_with_weather.columns.intersection(air.WEATHER)]


@pytest.fixture(scope="package")
def city(city_with_weather):
    return city_with_weather[["aqi", *air.POLLUTANTS]]


@pytest.fixture(scope="package")
def fitted(city, weather):
    """Fitted on the first 400 days, with weather."""
    return air.Forecaster(random_state=0).fit(city[:400], weather[:400])
