"""Aggregating hours into days by the standards' validity rules. An *hour table* has shape (24, days)."""

from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastmeta.air.index import Columns, combine_sub_indices, compute_sub_indices
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import POLLUTANTS, Standard, get_unit_factor
from fastmeta.io.parsing.dates import SECONDS_PER_DAY, SECONDS_PER_HOUR

_EVENING_KEYS = ("aqi", *POLLUTANTS, "temp", "humidity", "pressure", "wind_speed", "wind_u", "wind_v")
_LATE_HOURS, _LAST_HOURS = 6, 3  # the windows of the columns <key>_late and <key>_last
_MIN_SECONDS = 45 * 60  # that the readings of a valid hour cover
# Every other key takes the mean.
_STATISTICS = dict.fromkeys(("temp_max", "pressure_max", "wind_max", "wind_gust"), "max")
_STATISTICS |= dict.fromkeys(("temp_min", "pressure_min", "humidity_min"), "min")
_STATISTICS |= dict.fromkeys(("rain", "sunshine"), "sum")
_EXTREMA = {"temp_max": "temp", "temp_min": "temp", "humidity_min": "humidity", "wind_max": "wind_speed"}


def aggregate_days(records: Records, standard: Standard | None) -> tuple[np.ndarray, Columns]:
    """Return the epoch days of sorted hourly ``records``, and each quantity's daily values."""
    days, tables = build_hour_tables(records)
    is_chinese = standard is None or standard.is_chinese
    min_hours = 20 if is_chinese else 18
    # Weather stations often report every three or six hours.
    steps = np.diff(records.seconds[:5000])
    interval = max(float(np.median(steps)), SECONDS_PER_HOUR) if len(steps) else SECONDS_PER_HOUR
    min_weather_hours = max(0.75 * SECONDS_PER_DAY / interval, 3)
    # Ozone above the limit is valid even with too few hours, unless the day has not ended.
    limit_8h, limit_1h = (160, 200) if is_chinese else np.array([70, 124]) * get_unit_factor("o3", "ppb")
    if (records.seconds[-1] - records.is_hour_ending) // SECONDS_PER_HOUR % 24 < 23:
        limit_8h, limit_1h = (np.where(days < days[-1], limit, np.inf) for limit in (limit_8h, limit_1h))
    daily = {}
    for key, table in tables.items():
        if key == "o3" and is_chinese:
            daily[key] = _reduce_hours("max", _compute_8h_means(table), 14, limit_8h)
        elif key == "o3":  # from 07:00-15:00 to 23:00-07:00; without the next morning, 9 of the 12 that fit
            mornings = np.where(np.diff(days, append=0) == 1, np.roll(table[:7], -1, axis=1), np.nan)
            means = _compute_8h_means(np.vstack([table[7:], mornings]))
            min_windows = np.where(np.isnan(mornings).all(axis=0), 9, 13)
            daily[key] = _reduce_hours("max", means, min_windows, limit_8h)
        elif key == "co" and not is_chinese:
            daily[key] = _reduce_hours("max", _compute_8h_means(table), 13)
        elif key in ("so2", "no2") and not is_chinese:
            daily[key] = _reduce_hours("max", table, min_hours)
        elif key in ("aqi", *POLLUTANTS):
            daily[key] = _reduce_hours("mean", table, min_hours)
        elif key.endswith("_24h"):
            if key[:-4] not in tables and key != "o3_24h":
                daily[key[:-4]] = table[-1]
        elif key != "o3_8h":
            daily[key] = _reduce_hours(_STATISTICS.get(key, "mean"), table, min_weather_hours)
    if "o3" in tables:
        daily["o3_1h"] = _reduce_hours("max", tables["o3"], min_hours, limit_1h)
    elif "o3_8h" in tables:
        daily["o3"] = _reduce_hours("max", tables["o3_8h"][7:], 14, limit_8h)
    if "so2" in tables and not is_chinese:
        daily["so2_24h"] = _reduce_hours("mean", tables["so2"], min_hours)
    for key, source_key in _EXTREMA.items():
        if source_key in tables and key not in tables:
            daily[key] = _reduce_hours(_STATISTICS[key], tables[source_key], min_weather_hours)
    return days, daily | _summarize_evenings(tables, standard, min(_LATE_HOURS / 2, min_weather_hours / 3))


def build_hour_tables(records: Records) -> tuple[np.ndarray, Columns]:
    """Return the epoch days of sorted hourly ``records``, and each quantity's hour table."""
    hours = (records.seconds - records.is_hour_ending) // SECONDS_PER_HOUR
    row_days = hours // 24
    is_day_start = np.diff(row_days, prepend=row_days[0] - 1) > 0
    days = row_days[is_day_start]
    slots = (np.cumsum(is_day_start) - 1) * 24 + (hours - row_days * 24)  # 24 * day index + hour
    starts = np.flatnonzero(np.diff(slots, prepend=-1))
    tables = {key: _build_hour_table(key, v, slots, starts, len(days)) for key, v in records.values.items()}
    for key in tables.keys() & set(POLLUTANTS) if len(starts) < len(slots) else ():
        is_valid = ~np.isnan(records.values[key])
        tables[key][_find_incomplete_hours(records.seconds[is_valid], slots[is_valid], len(days))] = np.nan
    return days, tables


def _summarize_evenings(tables: Columns, standard: Standard | None, min_hours: float) -> Columns:
    """Return each quantity's evening mean as ``<key>_late``, and its last reading as ``<key>_last``."""
    evenings, summary = {key: tables[key][-_LATE_HOURS:] for key in _EVENING_KEYS if key in tables}, {}
    if standard and "aqi" not in evenings and evenings.keys() & set(POLLUTANTS):
        sub_indices = compute_sub_indices(evenings, standard, hourly=True)
        evenings = {"aqi": combine_sub_indices(sub_indices, standard), **evenings}
    for key, table in evenings.items():
        summary[f"{key}_late"] = _reduce_hours("mean", table, min_hours)
        summary[f"{key}_last"] = reduce(lambda a, b: np.where(np.isnan(b), a, b), table[-_LAST_HOURS:])
    return summary


def _build_hour_table(
    key: str, values: np.ndarray, slots: np.ndarray, starts: np.ndarray, day_count: int
) -> np.ndarray:
    """Return ``values`` as an hour table. ``starts`` holds the first row of each distinct slot."""
    if len(starts) < len(slots):
        if (statistic := _STATISTICS.get(key, "mean")) in ("max", "min"):
            values = (np.fmax if statistic == "max" else np.fmin).reduceat(values, starts)
        else:
            counts = np.add.reduceat(~np.isnan(values), starts)
            divisors = np.where(counts > 0, counts if statistic == "mean" else 1, np.nan)
            values = np.add.reduceat(np.nan_to_num(values), starts) / divisors
        slots = slots[starts]
    if len(slots) < 24 * day_count:
        values, sparse_values = np.full(24 * day_count, np.nan), values
        values[slots] = sparse_values
    return np.ascontiguousarray(values.reshape(day_count, 24).T)


def _find_incomplete_hours(seconds: np.ndarray, slots: np.ndarray, day_count: int) -> np.ndarray:
    """Return a mask of the hours whose readings cover under 45 minutes at their day's median interval."""
    medians = pd.Series(np.diff(seconds)).groupby(slots[1:] // 24).median()
    intervals = medians.reindex(range(day_count), fill_value=SECONDS_PER_HOUR).to_numpy()
    counts = np.bincount(slots, minlength=24 * day_count).reshape(day_count, 24).T
    return counts < np.minimum(np.ceil(_MIN_SECONDS / intervals), SECONDS_PER_HOUR // intervals)


def _reduce_hours(
    statistic: str, table: np.ndarray, min_count: ArrayLike, limit: ArrayLike = np.inf
) -> np.ndarray:
    """Reduce each column. One with under ``min_count`` values gives NaN, unless it exceeds ``limit``."""
    is_valid = table == table
    counts = is_valid.sum(axis=0, dtype=np.int8)
    if statistic in ("max", "min"):
        result = (np.fmax if statistic == "max" else np.fmin).reduce(table, axis=0)
    else:
        divisors = np.maximum(counts, 1) if statistic == "mean" else 1
        result = np.where(is_valid, table, 0).sum(axis=0) / divisors
    return np.where((counts >= min_count) | (result > limit), result, np.nan)


def _compute_8h_means(table: np.ndarray) -> np.ndarray:
    """Return the 17 moving 8-hour means of an hour table, each from at least six values."""
    is_valid = table == table
    sums, counts = np.where(is_valid, table, 0), is_valid.astype(np.int8)
    for width in (1, 2, 4):
        sums, counts = sums[width:] + sums[:-width], counts[width:] + counts[:-width]
    return sums / np.where(counts >= 6, counts, np.nan)
