"""A simulated northern city, for examples and tests. None of its numbers is a measurement."""

import numpy as np
import pandas as pd

from fastmeta._utils.validation import check_integer
from fastmeta.air.index import aqi
from fastmeta.air.standards import CURRENT_EDITION

MAX_DAYS = 36_525


def simulated_city(days: int = 730, random_state: int | np.random.Generator | None = 0) -> pd.DataFrame:
    """Simulate daily air quality and weather from 1 January 2021, laid out as `read` gives them.

    Particles build up in calm, damp, cold air and are cleared by wind and rain, so winter has episodes of
    several days. Spring has dust storms, and hot sunny days have ozone. ``aqi`` follows HJ 633-2026. With the
    same seed, a longer history starts with the shorter one.
    """
    days = check_integer("days", days, 1, MAX_DAYS)
    dates = pd.date_range("2021-01-01", periods=days, name="date", unit="s")
    noise = iter(np.random.default_rng(random_state).standard_normal((days, 20)).T)

    def draw_ar1_noise(coefficient: float) -> np.ndarray:
        """Return AR(1) noise with unit variance."""
        return _apply_ar1_filter(np.sqrt(1 - coefficient**2) * next(noise), coefficient)

    phase = 2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365.25
    winter, spring = np.cos(phase), np.maximum(np.sin(phase), 0) ** 2
    stagnation, moisture, warmth = draw_ar1_noise(0.55), draw_ar1_noise(0.5), draw_ar1_noise(0.75)
    wind = 2.1 * np.exp(0.15 * spring - 0.3 * stagnation + 0.15 * next(noise))
    rain = 7 * np.maximum(moisture - 0.35 * winter + 0.5 * next(noise) - 0.8, 0) ** 1.5
    humidity = np.clip(62 - 5 * winter + 12 * moisture + 4 * stagnation + 3 * next(noise), 12, 99)
    sunshine = np.clip(6 - 1.8 * winter - 2.8 * moisture + next(noise), 0, 13.5)
    temp = 14.5 - 13.5 * winter + 2.6 * warmth + 0.8 * stagnation
    half_range = 2.5 + 0.4 * sunshine
    pressure = 1013 + 10 * winter - 2.5 * warmth - 1.5 * stagnation + 1.5 * next(noise)

    accumulation = -0.6 * np.log(wind / 2.1) - 0.2 * np.log1p(rain)
    haze = _apply_ar1_filter(
        (1 + 0.3 * winter) * (accumulation + 0.005 * (humidity - 62)) + 0.16 * next(noise), 0.55
    )
    dust = _apply_ar1_filter(160 * spring * np.maximum(next(noise) - 0.6 * stagnation - 1.5, 0), 0.4)
    is_weekday = dates.day_of_week.to_numpy() < 5
    fine_particles = 38 * np.exp(0.45 * winter + haze)
    columns = {
        "pm25": fine_particles + 0.15 * dust,
        "pm10": fine_particles
        + 34 * np.exp(0.25 * winter + 0.6 * haze - 0.15 * moisture + 0.2 * next(noise))
        + dust,
        "so2": 10 * np.exp(0.45 * winter + 0.5 * haze + 0.15 * next(noise)),
        "no2": 33
        * np.exp(0.25 * winter + 0.4 * haze + 0.3 * accumulation + 0.1 * is_weekday + 0.12 * next(noise)),
        "co": 0.85 * np.exp(0.3 * winter + 0.55 * haze + 0.1 * next(noise)),
        "o3": 82 * np.exp(0.03 * (temp - 14.5) + 0.055 * (sunshine - 6) + 0.14 * draw_ar1_noise(0.5)),
    }
    frame = pd.DataFrame(columns, index=dates).round(dict.fromkeys(columns, 0) | {"co": 1})
    frame.insert(0, "aqi", aqi(frame)["aqi"])
    weather = {
        "temp": temp,
        "temp_max": temp + half_range * np.exp(0.15 * next(noise)),
        "temp_min": temp - half_range * np.exp(0.15 * next(noise)),
        "humidity": humidity,
        "pressure": pressure,
        "wind_speed": wind,
        "rain": rain,
        "sunshine": sunshine,
    }
    frame = frame.assign(**{name: values.round(1) for name, values in weather.items()})
    frame.attrs = {"standard": CURRENT_EDITION, "site": "simulated city"}
    return frame


def _apply_ar1_filter(shocks: np.ndarray, coefficient: float) -> np.ndarray:
    """Return x with x[t] = shocks[t] + coefficient * x[t - 1], truncated to 64 lags."""
    return np.convolve(shocks, coefficient ** np.arange(64))[: len(shocks)]
