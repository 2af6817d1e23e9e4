"""The features of an AQI forecast. A row uses only what is known on its day, and any weather forecast.

Model files refer to features by (kind, name), so those strings and their meanings must never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta.air.forecasting.history import DAY, HOURLY_WEATHER, LAST_HOUR_COLUMNS, resolve_standard
from fastmeta.air.standards import CURRENT_EDITION, POLLUTANTS
from fastmeta.forecasting.scaling import CURRENT_KIND, Features

# Added before the logarithm, so that a change from 2 to 4 does not count as a doubling.
LOG_SHIFT = 5.0
RATIO_PAIRS = (("pm25", "pm10"), ("pm25", "no2"), ("no2", "o3"))
OXIDANTS = ("o3", "no2")
# Skewed weather columns, and what is added before their logarithm.
WEATHER_LOG_SHIFTS = {
    "rain": 1.0,
    "wind_speed": 0.5,
    "wind_max": 0.5,
    "wind_gust": 0.5,
    "wind_speed_last": 0.5,
}
# A key is dropped if its value is in use: near-duplicates would multiply that quantity's weight.
REDUNDANT_WEATHER = {"pressure_max": "pressure", "pressure_min": "pressure", "wind_gust": "wind_max"}
# The weight of each kind of feature after standardization. Other kinds have the weight 1.
KIND_WEIGHTS = {
    CURRENT_KIND: 0.8,
    "half_year": 0.6,
    "weekday": 0.6,
    "unrest": 0.6,
    "ahead": 1.5,
    "ahead_unusual": 1.3,
}
# The kinds that predict the scale of the error.
COVARIATE_KINDS = ("year", "half_year", "unrest", "usual")


@dataclass
class FeatureSchema:
    """The index standard and the columns that a forecaster was fitted to."""

    standard: str | None
    pollutants: list[str]
    last_hours: list[str]
    past_weather: list[str]
    """Weather in the history, which is known on the day of issue."""
    future_weather: list[str]
    """Weather that the user supplies for the target days."""
    seasonal: bool


def select_schema(days: pd.DataFrame, weather: pd.DataFrame | None) -> FeatureSchema:
    """Select the columns that vary, and have values on 50% of all days or on 80% of the last 365."""
    dates = days.index[days["aqi"].notna()]

    def select_columns(frame: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
        table = frame.loc[dates, frame.columns.intersection(names, sort=False)]
        is_covered = (table.notna().mean() >= 0.5) | (table.tail(365).notna().mean() >= 0.8)
        selected = table.columns[is_covered & (table.max() > table.min())].tolist()
        return [name for name in selected if REDUNDANT_WEATHER.get(name) not in selected]

    future_weather: list[str] = []
    if weather is not None:
        # A column that the user's weather forecast lacks could not be used to predict.
        forecast = weather.loc[days.index[-1] + DAY :].dropna(axis=1, how="all")
        future_weather = select_columns(
            weather, tuple((weather if forecast.columns.empty else forecast).columns)
        )
        if not future_weather:
            raise ValueError(
                "weather must also cover the history, to fit its effect, but has varying values on fewer "
                f"than half of the days from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."
            )
    return FeatureSchema(
        resolve_standard(days),
        select_columns(days, POLLUTANTS),
        select_columns(days, LAST_HOUR_COLUMNS),
        select_columns(days, air.WEATHER),
        future_weather,
        seasonal=dates.month.nunique() >= 11,  # with fewer months, the harmonics would extrapolate
    )


def to_log(values: np.ndarray) -> np.ndarray:
    return np.log(values + LOG_SHIFT)


def from_log(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs) - LOG_SHIFT


def compute_log_sub_indices(
    days: pd.DataFrame, pollutants: Sequence[str], standard: str | None, suffix: str = ""
) -> np.ndarray:
    """One column for each of ``pollutants``, from the column of ``days`` with that name and ``suffix``."""
    names = list(pollutants)
    if not names:
        return np.empty((len(days), 0))
    concentrations = days.reindex(columns=[name + suffix for name in names]).set_axis(names, axis=1)
    if "o3_1h" in days and "o3" in names and not suffix:
        concentrations["o3_1h"] = days["o3_1h"]
    # For an unknown standard, the Chinese breakpoints only put the pollutants on a common scale.
    return to_log(air.sub_indices(concentrations, standard or CURRENT_EDITION)[names].to_numpy())


class FeatureBuilder:
    """Builds the features and targets for every day of a history. Missing values stay NaN.

    In all methods, ``lead`` is the number of days from a feature row to its target.
    """

    def __init__(self, days: pd.DataFrame, weather: pd.DataFrame | None, schema: FeatureSchema) -> None:
        self.schema, self.dates = schema, days.index
        self.series_names = ["aqi", *schema.pollutants]
        self.log_indices = np.column_stack([to_log(days["aqi"].to_numpy()), self._compute_sub_indices(days)])
        """(n_days, n_series): the logarithms of the AQI and of each sub-index."""
        self._shared_features = (
            self._build_index_features()
            | self._build_oxidant_features(days)
            | self._build_last_hour_features(days)
        )
        self._past_weather = _transform_weather(days, schema.past_weather)
        self._future_weather = None if weather is None else _transform_weather(weather, schema.future_weather)

    def build_features(self, lead: int, with_weather: bool) -> Features:
        """All features. ``with_weather`` replaces past weather by the forecast of the same columns."""
        features = (
            self._shared_features | self._build_weekday_features(lead) | self._build_season_features(lead)
        )
        forecast_names = self.schema.future_weather if with_weather else []
        for name, values in self._past_weather.items():
            if name not in forecast_names:
                features["weather", name] = values
                features["weather_change", name] = values - _shift_rows(values, 1)
        return features | self._build_future_weather_features(lead) if with_weather else features

    def build_targets(self, lead: int) -> np.ndarray:
        return _shift_rows(self.log_indices, -lead)

    def find_training_rows(self, lead: int, with_weather: bool) -> np.ndarray:
        """The indices of the days with an AQI, a target and, if ``with_weather``, the target's weather."""
        is_usable = ~np.isnan(self.log_indices[:, 0] + self.build_targets(lead)[:, 0])
        return np.flatnonzero(is_usable & self.has_weather(lead) if with_weather else is_usable)

    def find_observed_days(self) -> np.ndarray:
        """The mask of the days with the AQI or with most of the pollutants."""
        is_present = ~np.isnan(self.log_indices)
        return is_present[:, 0] | (is_present.mean(axis=1) > 0.5)

    def has_weather(self, lead: int) -> np.ndarray:
        """The mask of the days whose target day has most of the weather columns."""
        if self._future_weather is None:
            return np.zeros(len(self.dates), dtype=bool)
        is_present = np.mean([~np.isnan(values) for values in self._future_weather.values()], axis=0) > 0.5
        return is_present[lead : lead + len(self.dates)]

    def _compute_sub_indices(self, days: pd.DataFrame, suffix: str = "") -> np.ndarray:
        return compute_log_sub_indices(days, self.schema.pollutants, self.schema.standard, suffix)

    def _build_index_features(self) -> Features:
        """Levels, daily changes and anomalies. "usual" is the long-term mean, and "unrest" the volatility."""
        logs, long_term_mean = self.log_indices, _compute_ewma(self.log_indices, 15)
        change = logs - _shift_rows(logs, 1)
        tables = {CURRENT_KIND: logs, "change": change, "unusual": logs - long_term_mean}
        features = {
            (kind, name): column
            for kind, table in tables.items()
            for name, column in zip(self.series_names, table.T, strict=True)
        }
        for first, second in RATIO_PAIRS:
            if first in self.series_names and second in self.series_names:
                log_ratio = features[CURRENT_KIND, first] - features[CURRENT_KIND, second]
                features["ratio", f"{first}/{second}"] = log_ratio
        features["usual", "aqi"] = long_term_mean[:, 0]
        features["recent", "aqi"] = _compute_ewma(logs[:, 0], 2)
        features["unrest", "aqi"] = _compute_ewma(np.abs(change[:, 0]), 7)
        return features

    def _build_oxidant_features(self, days: pd.DataFrame) -> Features:
        """O3 and NO2 convert into each other within minutes, so their sum is more stable than either."""
        if not set(OXIDANTS) <= set(self.schema.pollutants):
            return {}
        concentrations = days.reindex(columns=OXIDANTS).to_numpy()
        # Their molar masses are nearly equal, so the mass concentrations can be added.
        logs = to_log(np.where(concentrations >= 0, concentrations, np.nan).sum(axis=1))
        return {
            ("change", "oxidant"): logs - _shift_rows(logs, 1),
            ("above_recent", "oxidant"): logs - _compute_ewma(logs, 3),
        }

    def _build_last_hour_features(self, days: pd.DataFrame) -> Features:
        """The last hour relative to the day and the evening, for a history aggregated from hours."""
        columns = self.schema.last_hours
        if not columns:
            return {}
        features = {}
        last, evening = self._compute_sub_indices(days, "_last"), self._compute_sub_indices(days, "_late")
        for index, name in enumerate(self.schema.pollutants):
            if f"{name}_last" in columns:
                features["last_hour", name] = last[:, index] - self.log_indices[:, 1 + index]
            if f"{name}_late" in columns:
                features["evening_rise", name] = last[:, index] - evening[:, index]
        for name in HOURLY_WEATHER:
            if f"{name}_last" in columns:
                last_value, daily_mean = _transform_weather(days, [f"{name}_last", name]).values()
                features["last_hour", name] = (
                    last_value if name.startswith("wind") else last_value - daily_mean
                )
        return features

    def _build_weekday_features(self, lead: int) -> Features:
        weekday = (self.dates.day_of_week.to_numpy() + lead) % 7
        return {("weekday", "weekend"): 1.0 * (weekday >= 5), ("weekday", "monday"): 1.0 * (weekday == 0)}

    def _build_season_features(self, lead: int) -> Features:
        if not self.schema.seasonal:
            return {}
        angle = (self.dates.day_of_year.to_numpy() + lead) * (2 * np.pi / 365.25)
        return {
            (kind, function.__name__): function(harmonic * angle)
            for kind, harmonic in (("year", 1), ("half_year", 2))
            for function in (np.sin, np.cos)
        }

    def _build_future_weather_features(self, lead: int) -> Features:
        assert self._future_weather is not None
        features, day_count = {}, len(self.dates)
        target_days, previous_days = slice(lead, lead + day_count), slice(lead - 1, lead - 1 + day_count)
        for name, values in self._future_weather.items():
            recent_mean = _compute_ewma(values[:day_count], 7)
            features["ahead", name] = values[target_days]
            features["ahead_change", name] = values[target_days] - values[previous_days]
            features["ahead_unusual", name] = values[target_days] - recent_mean
            if lead > 1:
                intermediate_mean = pd.Series(values).rolling(lead - 1, min_periods=1).mean().to_numpy()
                features["until_then", name] = intermediate_mean[previous_days] - recent_mean
        if {"temp_max", "temp_min"} <= self._future_weather.keys():
            features["range", "temp"] = features["ahead", "temp_max"] - features["ahead", "temp_min"]
        return features


def _transform_weather(frame: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    """The columns ``names`` of ``frame``, with the skewed ones as logarithms."""
    columns = dict(zip(names, frame.reindex(columns=names).to_numpy(dtype="float64").T, strict=True))
    for name in WEATHER_LOG_SHIFTS.keys() & columns.keys():
        columns[name] = np.log(np.maximum(columns[name], 0) + WEATHER_LOG_SHIFTS[name])
    return columns


def _shift_rows(values: np.ndarray, lag: int) -> np.ndarray:
    """Row t of the result is row t - ``lag`` of ``values``, or NaN."""
    return pd.DataFrame(values).shift(lag).to_numpy().reshape(values.shape)


def _compute_ewma(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of the rows up to each row, with ``half_life`` in rows."""
    return pd.DataFrame(values).ewm(halflife=half_life).mean().to_numpy().reshape(values.shape)
