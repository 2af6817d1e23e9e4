import numpy as np
import pandas as pd
import pytest

from fastmeta import air


def test_a_seed_fixes_the_city_and_a_longer_history_extends_it():
    pd.testing.assert_frame_equal(air.simulated_city(100), air.simulated_city(400)[:100])
    assert not air.simulated_city(100).equals(air.simulated_city(100, random_state=1))


def test_the_simulation_has_seasons_weather_effects_and_episodes():
    city = air.simulated_city(1461)
    month = city.index.month
    assert city["pm25"][month == 1].mean() > 2 * city["pm25"][month == 7].mean()
    assert city["o3"][month == 7].mean() > 2 * city["o3"][month == 1].mean()
    assert np.log(city["pm25"]).diff().corr(city["wind_speed"].diff()) < -0.3
    assert (city["aqi"].rolling(3).min() > 100).sum() > 20
    assert (city[["aqi", *air.POLLUTANTS]] > 0).all(axis=None)
    assert city["aqi"].equals(air.aqi(city, city.attrs["standard"])["aqi"])


def test_the_simulation_round_trips_through_read(tmp_path):
    city = air.simulated_city(200)
    city.to_csv(tmp_path / "city.csv")
    pd.testing.assert_frame_equal(air.read(tmp_path / "city.csv"), city, check_freq=False)


@pytest.mark.parametrize("days", [0, 2.5, 10**9])
def test_invalid_day_counts_raise(days):
    with pytest.raises(ValueError, match="days must be"):
        air.simulated_city(days)
