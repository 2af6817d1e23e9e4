"""A user's tables as floats with one row for each calendar day, so that a shift by rows is a lag by date."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta.air.reading.records import Records
from fastmeta.air.reading.standard_detection import detect_standard
from fastmeta.air.standards import CURRENT_EDITION, POLLUTANTS, get_standard
from fastmeta.io.sites import Sites

DAY = pd.Timedelta(days=1)
EDITIONS = {"HJ633-2012", "HJ633-2026"}
SUB_INDEX_COLUMNS = tuple(f"iaqi_{name}" for name in POLLUTANTS)
MAX_SPAN_YEARS = 200
HOURLY_WEATHER = ("wind_speed", "wind_u", "wind_v", "pressure", "temp", "humidity")
# Columns that air.read adds when it aggregates hours: the last reading, and the evening's mean.
LAST_HOUR_COLUMNS = (
    *(f"{name}_last" for name in (*POLLUTANTS, *HOURLY_WEATHER)),
    "pm25_late",
    "no2_late",
    "o3_late",
)


def prepare_history(history: Any, standard: str | None = None) -> pd.DataFrame:
    """The columns of ``history`` that a forecast can use, with a row for each calendar day.

    A missing AQI column is computed by the history's standard, else ``standard``, else the current edition.
    """
    if isinstance(history, pd.Series):
        history = history.to_frame("aqi")
    frame = _normalize_dates(history, "history")
    air.check_for_modelling(history)
    names = ("aqi", *POLLUTANTS, "o3_1h", *SUB_INDEX_COLUMNS, *air.WEATHER, *LAST_HOUR_COLUMNS)
    days = _select_daily_columns(frame, names, "history")
    if "aqi" not in days and not days.columns.isin(POLLUTANTS).any():
        raise ValueError(
            f"history needs a column aqi or one of {', '.join(POLLUTANTS)}; got "
            f"{', '.join(map(str, frame.columns[:12])) or 'no columns'}. air.read gives columns those names."
        )
    declared = history.attrs.get("standard")
    days.attrs = {"standard": declared and get_standard(declared).name} if "standard" in history.attrs else {}
    if "aqi" not in days:
        computed = air.aqi(days, declared or standard or CURRENT_EDITION)
        days.insert(0, "aqi", computed["aqi"])
        days.attrs = computed.attrs
    days["aqi"] = days["aqi"].where(days["aqi"] >= 0)
    return days


def unify_editions(days: pd.DataFrame, standard: str | None) -> pd.DataFrame:
    """Recompute by ``standard`` each AQI that was computed by the other edition of HJ 633."""
    if standard not in EDITIONS or not days.columns.isin(POLLUTANTS).any():
        return days
    (other_edition,) = EDITIONS - {standard}
    expected, other = (air.sub_indices(days, name).max(axis=1) for name in (standard, other_edition))
    is_expected, is_other = ((days["aqi"] - formula).abs() <= 1 for formula in (expected, other))
    is_different = ((expected - other).abs() > 2) & days["aqi"].notna()
    # A mean of hourly indices matches a formula only by chance. The mean is expanding, so as not to leak.
    is_by_formula = (is_expected | is_other).astype(float).where(is_different).expanding().mean() >= 0.6
    return days.assign(aqi=days["aqi"].mask(is_different & is_other & is_by_formula, expected))


def resolve_standard(days: pd.DataFrame) -> str | None:
    """The standard that ``days`` declares, or else the one that its AQI matches; None if it is unknown."""
    if "standard" in days.attrs:
        return days.attrs["standard"]
    zeros = np.zeros(len(days), dtype=np.intp)
    values = {name: column.to_numpy() for name, column in days.items()}
    records = Records([], days.index.to_numpy().astype(np.int64), Sites(zeros, [""]), zeros, values)
    return detect_standard(records, hourly=False).standard


def prepare_weather(weather: Any, days: pd.DataFrame, max_horizon: int) -> pd.DataFrame:
    """``weather`` from the first of ``days`` to ``max_horizon`` days after the last.

    Its missing values are filled from the weather columns of ``days``.
    """
    frame = _normalize_dates(weather, "weather")
    # In a table that also has pollutants, an unknown column such as a rank may leak the target.
    has_pollutants = frame.columns.isin(("aqi", *POLLUTANTS)).any()
    numeric_columns = frame.select_dtypes(["number", "bool"]).columns
    names = air.WEATHER if has_pollutants else numeric_columns.union(air.WEATHER, sort=False)
    selected = _select_daily_columns(frame, names, "weather").rename(columns=str)
    if selected.columns.empty:
        raise ValueError(
            f"The weather table has no weather columns, such as {', '.join(air.WEATHER[:5])}; got "
            f"{', '.join(map(str, frame.columns[:12])) or 'no columns'}. Use air.read_weather to read them."
        )
    dates = pd.date_range(days.index[0], days.index[-1] + max_horizon * DAY, unit="s")
    return selected.reindex(dates).fillna(days[days.columns.intersection(air.WEATHER)])


def _normalize_dates(frame: Any, parameter: str) -> pd.DataFrame:
    """``frame`` indexed by distinct naive dates. ``parameter`` is its name in error messages."""
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"{parameter} must be a DataFrame, as from air.read; got {type(frame).__name__}.")
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if not len(index):
        raise ValueError(f"{parameter} has no rows.")
    if index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        actual = "an index with NaT" if isinstance(index, pd.DatetimeIndex) else f"an index of {index.dtype}"
        raise ValueError(
            f"{parameter} needs a date for every row as its index; got {actual}. Use air.read or set_index."
        )
    dates = index.tz_localize(None).normalize().as_unit("s")
    if dates.has_duplicates:
        raise ValueError(
            f"{parameter} has several rows for {dates[dates.duplicated()][0]:%Y-%m-%d}, but must have one a "
            "day. air.read aggregates hours into days, and its site= selects one site."
        )
    if (dates.max() - dates.min()).days > MAX_SPAN_YEARS * 366:
        raise ValueError(
            f"{parameter} spans {dates.min().date()} to {dates.max().date()}, which exceeds the limit of "
            f"{MAX_SPAN_YEARS} years. Check for a mistyped date."
        )
    return frame.set_axis(dates)


def _select_daily_columns(frame: pd.DataFrame, names: Iterable[Any], parameter: str) -> pd.DataFrame:
    """Those of ``names`` that ``frame`` has, as floats, with NaN for infinities and absent days."""
    columns = {}
    for name in names:
        if name not in frame:
            continue
        if frame[name].ndim > 1:
            raise ValueError(f"{parameter} has {frame[name].shape[1]} columns named {name}: keep one.")
        try:
            values = frame[name].to_numpy(dtype="float64", na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name} of {parameter} must be numeric: {error}.") from None
        columns[name] = np.where(np.isfinite(values), values, np.nan)
    dates = pd.date_range(frame.index.min(), frame.index.max(), name="date", unit="s")
    return pd.DataFrame(columns, index=frame.index).reindex(dates)
