"""Converting files in any layout to records."""

import re

import numpy as np
import pandas as pd

from fastmeta.air.reading.concentrations import convert_small_gas_values, detect_sub_indices
from fastmeta.air.reading.long_layout import is_long_layout, pivot_long_layout
from fastmeta.air.reading.names import classify_columns, is_quantity
from fastmeta.air.reading.records import NotDailyError, Records, check_not_monthly, concatenate_records
from fastmeta.air.reading.wide_layout import add_wide_columns
from fastmeta.io.files import Paths, read_grids
from fastmeta.io.grid import Grid, ReadOptions
from fastmeta.io.parsing.date_patterns import is_date_text
from fastmeta.io.parsing.dates import SECONDS_PER_DAY, SECONDS_PER_HOUR
from fastmeta.io.renaming import format_naming_hint
from fastmeta.io.roles import get_role
from fastmeta.io.row_filter import drop_rows, split_undated_rows
from fastmeta.io.sites import find_sites
from fastmeta.io.text import clean_text, format_option, normalize_text
from fastmeta.io.timestamps import find_timestamps

_COUNTRY_PATTERNS = {
    "TW": re.compile("(?<!監)測[站項]"),
    "CN": re.compile("[\u4e00-\u9fff]"),
    "US": re.compile(r"(?<![a-z])(poc|aqs|aqsid|cbsa|fips|county code|overall aqi)(?![a-z])"),
}
# The column orders of two widely copied web sites, by the index of the level column and the column count.
_KNOWN_ORDERS = {
    (4, 12): ("aqistudy.cn", "site,date,aqi,-,level,pm25,pm10,so2,co,no2,o3,rank"),
    (2, 11): ("tianqihoubao.com", "-,date,level,aqi,rank,pm25,pm10,so2,no2,co,o3"),
    (1, 10): ("tianqihoubao.com", "date,level,aqi,rank,pm25,pm10,so2,no2,co,o3"),
}


def read_records(
    paths: Paths, options: ReadOptions, site: object, values: str | None, hour_ending: bool | None
) -> Records:
    """Read files with the arguments of `read`. ``site`` only allows the other sites to be skipped."""
    parts = [_build_records(grid, site, values, hour_ending) for grid in read_grids(paths, options)]
    return parts[0] if len(parts) == 1 else concatenate_records(parts)


def _build_records(grid: Grid, site: object, values: str | None, hour_ending: bool | None) -> Records:
    if grid.options.columns is None and not grid.header.names:
        raise _build_header_error(grid)
    records, date_indices = _build_dated_rows(grid)
    records.has_sub_indices = values == "subindex"
    types = {
        index: type_ for index, type_ in enumerate(classify_columns(grid.names)) if index not in date_indices
    }
    role_indices = {type_.role: index for index, type_ in reversed(types.items())}
    levels = grid.columns[role_indices["level"]][:9] if "level" in role_indices else ()
    text = normalize_text(" ".join(map(str, (*grid.names, *records.sites.names, *levels))))
    records.country = next((code for code, pattern in _COUNTRY_PATTERNS.items() if pattern.search(text)), "")
    if is_long_layout(grid, role_indices):
        unclassified = [index for index, type_ in types.items() if not type_.role and grid.names[index]]
        records = pivot_long_layout(grid, records, role_indices, unclassified, site)
    else:
        add_wide_columns(grid, records, types, role_indices.get("unit"))
    if not any(map(is_quantity, records.values)):
        raise _build_missing_column_error(grid, "AQI, pollutants or weather", f"{site or 'NAME'}=aqi")
    if values != "concentration":
        detect_sub_indices(records, grid)
    convert_small_gas_values(records)
    if hour_ending is None:  # detected from hour 24, days that run from 01:00 to 00:00, or the column's name
        first, last = records.seconds.min() % SECONDS_PER_DAY, records.seconds.max() % SECONDS_PER_DAY
        is_named = any("ending" in normalize_text(grid.names[index]) for index in date_indices)
        hour_ending = records.is_hour_ending or (0 < first <= SECONDS_PER_HOUR and last == 0) or is_named
    records.is_hour_ending, records.notes = bool(hour_ending and records.is_hourly), list(grid.notes)
    if records.is_hour_ending:
        records.notes.append("Each time is taken as the end of its hour.")
    return records


def _build_dated_rows(grid: Grid) -> tuple[Records, list[int]]:
    """Drop the undated rows. Return records of only times and sites, and the date columns' indices."""
    if (result := find_timestamps(grid)) is None:
        for index in (index for index, name in enumerate(grid.names) if get_role(name) == "date"):
            raise NotDailyError(
                f"{grid.format_location(index)} holds {clean_text(grid.columns[index][0])[:40]!r}, which is "
                "not a complete date. Write the dates with year, month and day, as in 2021-03-01."
            )
        raise _build_missing_column_error(grid, "dates", "NAME=date")
    (days, seconds, is_monthly), date_indices = result
    if is_monthly:
        check_not_monthly(days[~np.isnan(days)], grid.source, is_monthly=True)
    undated_rows = split_undated_rows(grid, days, date_indices)[1]
    # One merged date cell may span the rows of all sites.
    if 3 * len(undated_rows) > len(days) and len(find_sites(grid).names) > 1:
        for part in (days, seconds):
            part[undated_rows] = pd.Series(part).ffill().to_numpy()[undated_rows]
    is_kept = drop_rows(grid, np.flatnonzero(np.isnan(days)), "with no date, such as notes and totals")
    days, seconds = days[is_kept], seconds[is_kept]
    times = (days * SECONDS_PER_DAY + seconds).astype(np.int64)
    records = Records([grid.source], times, find_sites(grid), grid.row_numbers, encodings=[grid.encoding])
    records.is_hour_ending = bool(seconds.max() == SECONDS_PER_DAY and seconds.min() > 0)
    records.has_repeated_header = grid.has_repeated_header
    return records, date_indices


def _build_header_error(grid: Grid) -> ValueError:
    row = [clean_text(column[0]) for column in grid.columns]
    if (date_count := sum(map(is_date_text, row[:9]))) > 2:
        return ValueError(f"{grid.source} has its dates across a row. Transpose it, to a row for each day.")
    if not date_count:
        return NotDailyError(
            f"{grid.source} has no header and no column of dates. To model it as a general table, give the "
            f"column to predict, such as --target column{len(row)}. {format_naming_hint(grid)}"
        )
    level_index = next((index for index, cell in enumerate(row) if re.fullmatch("优|良|..污染", cell)), -1)
    known_order = _KNOWN_ORDERS.get((level_index, len(row)))
    return ValueError(
        f"{grid.source} has no header. {format_naming_hint(grid)} Names include aqi, pm25, pm10, so2, no2, "
        "co, o3, site, hour, temp, humidity, pressure, wind_speed and rain."
        + (' Files from {} usually need "{}".'.format(*known_order) if known_order else "")
    )


def _build_missing_column_error(grid: Grid, content: str, example: str) -> ValueError:
    return NotDailyError(
        f"{grid.source}: no column of {content} was recognised. Name one with "
        f"{format_option(grid.options.columns_parameter, example)}. {format_naming_hint(grid)}"
    )
