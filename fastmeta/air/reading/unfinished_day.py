"""The hours of the day on which an hourly file ends, which are too few for a daily row.

They travel in ``frame.attrs``, not in columns, where any model of the next day would see its target.
"""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta.air.reading.aggregation import build_hour_tables
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import POLLUTANTS

LAST_HOURS = 3  # the last reading may be this old


class FirstHours(NamedTuple):
    """The mean and the last reading of each pollutant, or of the AQI, in every day's first hours."""

    hour_count: int
    means: pd.DataFrame
    lasts: pd.DataFrame
    """Both end on the unfinished day."""


def build_hour_attributes(records: Records, last_full_day: pd.Timestamp) -> dict[str, str]:
    """The ``attrs`` "last_hour" and, if that is after ``last_full_day``, "first_hours"."""
    keys = [key for key in POLLUTANTS if key in records.values] or ["aqi"] * ("aqi" in records.values)
    rows = np.flatnonzero(np.any([~np.isnan(records.values[key]) for key in keys], axis=0))
    if not len(rows):
        return {}
    attributes = {"last_hour": f"{pd.Timestamp(int(records.seconds[rows[-1]]), unit='s'):%Y-%m-%d %H:%M}"}
    last_time = pd.Timestamp(int(records.seconds[rows[-1]] - records.is_hour_ending), unit="s")
    if last_time.normalize() > last_full_day:
        days, tables = build_hour_tables(records.take_rows(slice(rows[-1] + 1)))
        columns = {
            key: summarize_first_hours(tables[key], last_time.hour + 1).round(3).tolist() for key in keys
        }
        content = {"hour_count": last_time.hour + 1, "days": days.tolist(), "columns": columns}
        attributes["first_hours"] = json.dumps(content, separators=(",", ":"))
    return attributes


def summarize_first_hours(table: np.ndarray, hour_count: int) -> np.ndarray:
    """(2, n_days): the mean and the last reading of the first ``hour_count`` rows of an hour table."""
    hours = pd.DataFrame(table[:hour_count])
    return np.array(
        [hours.mean().where(2 * hours.count() >= hour_count), hours.tail(LAST_HOURS).ffill().iloc[-1]]
    )


def get_first_hours(history: pd.DataFrame | pd.Series) -> FirstHours | None:
    """What `build_hour_attributes` stored for ``history``, or for the frame of which it is a slice."""
    if "first_hours" not in history.attrs:
        return None
    content = json.loads(history.attrs["first_hours"])
    dates = pd.DatetimeIndex(np.array(content["days"], "datetime64[D]")).as_unit("s")
    means, lasts = (
        pd.DataFrame({key: pair[index] for key, pair in content["columns"].items()}, dates)
        for index in (0, 1)
    )
    return FirstHours(content["hour_count"], means, lasts)
