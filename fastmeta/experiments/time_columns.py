"""The times of a table's rows, and the inputs that only count rows or time."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Floats
from fastmeta.io.roles import ID_NAME

MIN_ROWS = 10
_TIME_NAME = re.compile(
    r"(?i:(.*[\W_])?(date|datetime|timestamp|time|epoch|ds|dt)([\W_].*)?|.*(日期|时间|時間|时刻).*)"
)
_CALENDAR_FIELDS = {
    "year": (re.compile(r"(?i)year|yr|yyyy|年份?"), 1800, 2200),
    "month": (re.compile(r"(?i)month|mnth|mon|mo|月份?"), 1, 12),
    "day": (re.compile(r"(?i)day|dd|day.?of.?month|日"), 1, 31),
    "hour": (re.compile(r"(?i)hour|hr|hh|小?时"), 0, 24),
}
# yyyymmdd to yyyymmddhhmmss, and Unix time from 2001 in seconds to nanoseconds.
_NUMERIC_TIMESTAMP = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}|[12]\d{9}(\d{3}){0,3}")
_TEXT_DATE = re.compile(r"\s*(\d{4}[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4})")


def _get_finite_values(column: pd.Series) -> Floats:
    """The column's finite values; none unless it is numeric."""
    values = column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "iuf" else np.empty(0)
    return values[np.isfinite(values)]


def _are_integers_within(values: Floats, low: float, high: float) -> bool:
    return bool(len(values) and low <= values.min() and values.max() <= high and (values % 1 == 0).all())


def _get_calendar_field(name: Any, column: pd.Series) -> str | None:
    for field, (pattern, low, high) in _CALENDAR_FIELDS.items():
        if pattern.fullmatch(str(name).strip()) and _are_integers_within(
            _get_finite_values(column), low, high
        ):
            return field
    return None


def _parse_timestamps(name: Any, column: pd.Series) -> pd.Index | None:
    """Values that sort as the column's times do, or None if it holds no timestamps."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return pd.Index(column)
    if column.dtype.kind in "iuf":
        values = _get_finite_values(column) if _TIME_NAME.fullmatch(str(name)) else np.empty(0)
        if len(values) and all(
            _NUMERIC_TIMESTAMP.fullmatch(f"{v:.0f}") for v in (values.min(), values.max())
        ):
            return pd.Index(column)
    elif column.dtype.kind == "O" and len(present := column.dropna()):
        first = present.iloc[0]
        if not isinstance(first, str | datetime.date) or not _TEXT_DATE.match(str(first)):
            return None
        if not str(first).strip()[:4].isdigit():
            return pd.RangeIndex(len(column))  # day and month are ambiguous, so the rows keep their order
        times = pd.to_datetime(column.astype(str), errors="coerce", format="mixed", utc=True)
        if times.count() == len(present):
            return pd.DatetimeIndex(times).tz_localize(None)
    return None


def find_row_times(frame: pd.DataFrame) -> pd.Index | None:
    """Each row's time: from the index, a column of timestamps, or columns of year, month, day and hour."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        return frame.index
    levels = [(name, frame.index.get_level_values(level)) for level, name in enumerate(frame.index.names)]
    for name, column in (*levels, *frame.items()):
        if (times := _parse_timestamps(name, pd.Series(column))) is not None and not times.hasnans:
            return times
    fields = {field: column for name, column in frame.items() if (field := _get_calendar_field(name, column))}
    if not {"year", "month"} <= fields.keys():
        return None
    days = pd.to_datetime(pd.DataFrame({"day": 1} | fields).reset_index(drop=True), errors="coerce")
    return None if days.hasnans else pd.DatetimeIndex(days)


def _is_row_number(name: Any, values: Floats) -> bool:
    if len(values) < MIN_ROWS or (values % 1 != 0).any():
        return False
    ordered = np.sort(values)
    if ID_NAME.fullmatch(str(name)):
        return bool(np.diff(ordered).all())
    if ordered[0] in (0, 1):
        return bool((np.diff(ordered) == 1).all())
    is_year = _are_integers_within(values, *_CALENDAR_FIELDS["year"][1:]) and len(values) < 200
    return not is_year and any((np.diff(values) == step).all() for step in (1, -1))


def find_row_numbers(frame: pd.DataFrame) -> list[int]:
    """The indices of the columns that number the rows or hold timestamps, in any order of the rows."""
    return [
        index
        for index, (name, column) in enumerate(frame.items())
        if _is_row_number(name, _get_finite_values(column)) or _parse_timestamps(name, column) is not None
    ]


def _is_counter(name: Any, values: Floats) -> bool:
    """Whether values in time order are monotonic and, by their name or steps, a clock or a count."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    if not len(steps) or steps.min() < 0 < steps.max():
        return False
    if _TIME_NAME.fullmatch(str(name)) or ID_NAME.fullmatch(str(name)):
        return True
    if _are_integers_within(values, *_CALENDAR_FIELDS["year"][1:]) and (np.abs(steps) == 1).all():
        return True
    if len(steps) + 1 < MIN_ROWS:
        return False
    if all(_NUMERIC_TIMESTAMP.fullmatch(f"{value:.0f}") for value in values[[0, -1]]):
        return True
    # A measurement by which the table is sorted has uneven steps, and is a real input.
    is_even = np.isclose(steps, np.median(steps), rtol=0.1, atol=0).mean() >= 0.5
    return bool(is_even and abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.99)


def _is_calendar_cycle(values: Floats) -> bool:
    """Whether values in time order count up to the end of a year or month, and start again at 1."""
    if not _are_integers_within(values, 1, 366):
        return False
    changed = np.flatnonzero(np.diff(values))
    before, after = values[changed], values[changed + 1]
    restarts = (after == 1) & np.isin(before, (12, 28, 29, 30, 31, 52, 53, 365, 366))
    return bool(restarts.any() and (restarts | (after == before + 1)).mean() >= 0.9)


def _is_derived_from_dates(column: pd.Series, times: pd.DatetimeIndex) -> bool:
    """Whether the column is a calendar field of ``times``, or ``times`` in another unit."""
    values = column.to_numpy(float, na_value=np.nan)
    if not np.isfinite(values).all() or not np.ptp(values) or times[0] == times[-1]:
        return False
    if any(
        np.array_equal(values, getattr(times, field)) for field in ("year", "month", "day", "day_of_year")
    ):
        return True
    return (
        len(values) >= MIN_ROWS
        and abs(np.corrcoef(values, (times - times[0]).total_seconds())[0, 1]) > 0.99999
    )


def find_time_counters(frame: pd.DataFrame, times: pd.Index | None = None) -> list[int]:
    """The indices of the columns that only count time, for rows in time order.

    Later rows lie outside the range of such a column, or are separated by it from the earlier ones. The hour
    and the weekday recur often enough to be learnt, and are not among them.
    """
    return [
        index
        for index, (name, column) in enumerate(frame.items())
        if len(values := _get_finite_values(column))
        and (
            _get_calendar_field(name, column) in ("year", "month", "day")
            or _is_counter(name, values)
            or _is_calendar_cycle(values)
            or (isinstance(times, pd.DatetimeIndex) and _is_derived_from_dates(column, times))
        )
    ]
