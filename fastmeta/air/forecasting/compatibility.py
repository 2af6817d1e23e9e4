"""Checks that a history is of the kind that a forecaster was fitted to.

They use only the FeatureSchema and the FeatureScaler, which model files of every format store.
"""

import numpy as np
import pandas as pd

from fastmeta.air.forecasting.features import FeatureBuilder, FeatureSchema, compute_log_sub_indices, from_log
from fastmeta.air.forecasting.history import resolve_standard
from fastmeta.air.forecasting.prediction import MAIN_POLLUTANTS
from fastmeta.air.inputs import format_labels
from fastmeta.air.standards import LABELS, POLLUTANTS
from fastmeta.forecasting.scaling import CURRENT_KIND, FeatureScaler
from fastmeta.io.text import format_count, format_option

# The median of this many days is not moved by an episode of dust or smoke.
LEVEL_WINDOW = 90
MIN_LEVEL_DAYS = 14
MAX_LEVEL_FACTOR = 1.5
# For a pollutant, which may fall for years without moving the AQI, and for a history as short as an episode.
MAX_WIDE_LEVEL_FACTOR = 2.5
REFIT_ADVICE = "fit a forecaster to this history with `fastmeta forecast` (in Python, Forecaster.fit)"


def check_pollutants(days: pd.DataFrame, schema: FeatureSchema, scaler: FeatureScaler) -> None:
    """Raise ValueError if ``days`` lacks half of the fitted pollutants, or one that can set the AQI."""
    absent = [name for name in schema.pollutants if name not in days or days[name].isna().all()]
    if not absent:
        return
    highest = max(schema.pollutants, key=lambda name: scaler.mean[scaler.names.index((CURRENT_KIND, name))])
    if 2 * len(absent) >= len(schema.pollutants) or {highest, *MAIN_POLLUTANTS} & set(absent):
        raise ValueError(
            f"The history lacks {len(absent)} of the {format_count(len(schema.pollutants), 'pollutant')} "
            f"that the forecaster was fitted to: {format_labels(absent)}. If a column has another name, "
            f"map it with {format_option('columns', f'OLD={absent[0]}')}. Otherwise {REFIT_ADVICE}."
        )


def check_standard(days: pd.DataFrame, schema: FeatureSchema) -> None:
    """Raise ValueError if the AQI of ``days`` is by another standard than the fitted one."""
    expected, actual = schema.standard, resolve_standard(days)
    if expected == actual or (
        "standard" not in days.attrs and _is_standard_plausible(days, expected, actual)
    ):
        return
    if expected:
        advice = f"Compute or declare its AQI by that standard with {format_option('standard', expected)}, or"
    else:
        advice = "Give a history with its own column of that index, without --standard, or"
    raise ValueError(
        f"The forecaster was fitted to an AQI by {expected or 'no known standard'}, but this history's is by "
        f"{actual or 'no known standard'}. {advice} {REFIT_ADVICE}."
    )


def check_levels(builder: FeatureBuilder, scaler: FeatureScaler) -> None:
    """Raise ValueError if the recent median of the AQI or a sub-index is far outside the fitted range."""
    for name, logs in zip(builder.series_names, builder.log_indices[-LEVEL_WINDOW:].T, strict=True):
        values = logs[~np.isnan(logs)]
        if not values.size:
            continue
        is_long = values.size >= MIN_LEVEL_DAYS
        # The range of the AQI's running mean is narrower than that of its single days.
        kind = "usual" if name == "aqi" and is_long else CURRENT_KIND
        index, median = scaler.names.index((kind, name)), np.median(values)
        low, high = scaler.lower_limits[index], scaler.upper_limits[index]
        margin = np.log(MAX_LEVEL_FACTOR if kind == "usual" else MAX_WIDE_LEVEL_FACTOR)
        if (is_long or name == "aqi") and not low - margin <= median <= high + margin:
            median, low, high = np.maximum(from_log(np.array([median, low, high])), 0)
            raise ValueError(
                f"The history's {LABELS[name]}{' sub-index' * (name != 'aqi')} has a median of {median:.0f} "
                f"over its last {format_count(values.size, 'value')}, but the forecaster was fitted to "
                f"levels of {low:.0f} to {high:.0f}. Check the units and --site, or {REFIT_ADVICE}."
            )


def _is_standard_plausible(days: pd.DataFrame, expected: str | None, detected: str | None) -> bool:
    """Whether the values of a frame that declares no standard leave ``expected`` possible."""
    if expected is None:
        return False
    if detected is None:
        return not set(days.dropna(axis=1, how="all")) >= MAIN_POLLUTANTS
    # Standards agree on many days, so a short history can match several.
    formula, other = (
        from_log(np.fmax.reduce(compute_log_sub_indices(days, POLLUTANTS, name), axis=1))
        for name in (expected, detected)
    )
    aqi = days["aqi"].to_numpy()
    return bool(np.sum(np.abs(other - aqi) < 1) - np.sum(np.abs(formula - aqi) < 1) <= 0.05 * len(aqi))
