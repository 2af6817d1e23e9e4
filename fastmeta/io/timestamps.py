"""Finding the columns that give each row of a grid its timestamp."""

import re

import numpy as np
import pandas as pd

from fastmeta.io.grid import Grid
from fastmeta.io.parsing.date_patterns import is_date_text
from fastmeta.io.parsing.dates import Timestamps, compute_epoch_days, parse_dates, parse_times_of_day
from fastmeta.io.parsing.numbers import is_blank
from fastmeta.io.roles import get_role
from fastmeta.io.text import clean_text, normalize_text

_DATE_ROLES = ("date", "time", "day", "month", "utc", "")  # in order of preference


def find_timestamps(grid: Grid) -> tuple[Timestamps, list[int]] | None:
    """Return the timestamps and the indices of their columns, the day's first, or None without dates."""
    date_order, roles = grid.options.date_order, [get_role(name) for name in grid.names]
    candidates = (index for preferred in _DATE_ROLES for index, role in enumerate(roles) if role == preferred)
    date = next((index for index in candidates if _has_dates(grid.columns[index], roles[index])), None)
    result = _combine_calendar_columns(grid, roles, date)
    if result is None and date is not None:
        location = grid.format_location(date)
        result = parse_dates(grid.columns[date], date_order, location, grid.serial_epoch), [date]
    if result is None or np.isnan(result[0].days).all():
        return None
    timestamps, indices = result
    times = [i for i, role in enumerate(roles) if role in ("hour", "time") and i not in (*indices, date)]
    if not times or (timestamps.seconds > 0).any():
        return result
    time = min(times, key=roles.__getitem__)  # "hour" is preferred to "time"
    seconds = parse_times_of_day(cells := grid.columns[time])
    if 2 * np.isnan(seconds).sum() > len(seconds):
        if not _has_dates(cells, ""):
            return result
        return parse_dates(cells, date_order, grid.format_location(time)), [time, *indices]
    if "minute" in roles:
        seconds = seconds + 60 * np.nan_to_num(grid.parse_column(roles.index("minute")).values)
    days = np.where(np.isnan(seconds), np.nan, _fill_merged_cells(timestamps.days, grid.columns[indices[0]]))
    return Timestamps(days, seconds, timestamps.is_monthly), [*indices, time]


def _combine_calendar_columns(
    grid: Grid, roles: list[str], date_index: int | None
) -> tuple[Timestamps, list[int]] | None:
    """Use year, month and day columns, which are unambiguous, unless the date column holds more."""
    if "year" not in roles or "month" not in roles or ("day" not in roles and date_index is not None):
        return None
    indices = [roles.index(role) for role in ("day", "month", "year") if role in roles]
    month, year = (_fill_merged_cells(grid.parse_column(i).values, grid.columns[i]) for i in indices[-2:])
    finest = grid.parse_column(indices[0]).values
    day = finest if "day" in roles else np.where(np.isnan(finest), np.nan, 1)
    days = compute_epoch_days(year, month, day)
    if date_index is not None:
        has_time = "hour" not in roles and ":" in clean_text(grid.columns[date_index][0])
        if has_time or any(map(is_date_text, grid.columns[date_index][np.isnan(days)])):
            return None
    return Timestamps(days, np.zeros(len(days)), "day" not in roles), indices


def _fill_merged_cells(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Forward-fill ``values`` over the empty ``cells`` that merged cells leave."""
    if 3 * np.isnan(values).sum() <= len(values):  # a few empty cells are omissions
        return values
    return np.where(pd.isna(cells), pd.Series(values).ffill(), values)


def _has_dates(column: np.ndarray, role: str) -> bool:
    if column.dtype != object and not role:
        return False
    sample = [cell for cell in (*column[:4], *column[:: len(column) // 8 + 1]) if not is_blank(cell)]
    if 2 * sum(map(is_date_text, sample)) > len(sample):
        return True
    # A bare number is a date only if the column has a date role, and "time" may also be a duration.
    serial = r"[1-7]\d{4}" if role == "date" else r"(3[3-9]|4\d|5[0-4])\d{3}"
    pattern = rf"{serial}([.,]\d+)?|(19|20)\d\d[01]\d(\d\d){{0,4}}(\.0)?|1\d{{9}}(\d{{3}})?"
    return bool(role) and 2 * sum(bool(re.fullmatch(pattern, normalize_text(c))) for c in sample) > len(
        sample
    )
