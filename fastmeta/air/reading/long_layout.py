"""Long layouts: one column names the quantity, and the values are in one column, or one per site or hour."""

import re

import numpy as np
import pandas as pd

from fastmeta.air.reading.names import QUANTITIES, WEATHER, classify_column, classify_columns
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import POLLUTANTS
from fastmeta.io.grid import Grid
from fastmeta.io.parsing.dates import SECONDS_PER_HOUR
from fastmeta.io.sites import find_site_index, merge_site_names
from fastmeta.io.text import clean_text, factorize_cells, format_option, normalize_key

_HOUR_NAME = re.compile(r"(?:h|hr|hour)?(\d\d?)(?:00|0000)?[时点h]?")


def is_long_layout(grid: Grid, role_indices: dict[str, int]) -> bool:
    """``role_indices`` maps each role to its column. A primary-pollutant column is not a parameter."""
    wide_roles = POLLUTANTS if "value" in role_indices else ("aqi", *POLLUTANTS)
    if "parameter" not in role_indices or role_indices.keys() & wide_roles:
        return False
    cells = grid.columns[role_indices["parameter"]]
    names = [clean_text(cell) for cell in {*cells[:50], *cells[:: len(cells) // 97 + 1]}]
    return any(type_.role in QUANTITIES for type_ in classify_columns(names))


def pivot_long_layout(
    grid: Grid, rows: Records, role_indices: dict[str, int], unclassified: list[int], site: object
) -> Records:
    """Return records with one column for each quantity. ``rows`` has the time and site of each grid row."""
    has_sites = len(rows.sites.names) > 1
    if site is not None and has_sites and (code := find_site_index(rows.sites.names, site)) is not None:
        grid.keep_rows(site_rows := np.flatnonzero(rows.sites.codes == code))
        rows = rows.take_rows(site_rows)
    indices = [role_indices["value"]] if "value" in role_indices else unclassified  # of the value columns
    hours = {
        i: int(match[1]) for i in indices if (match := _HOUR_NAME.fullmatch(normalize_key(grid.names[i])))
    }
    is_by_hour = len(hours) > 1
    is_by_site = "value" not in role_indices and not is_by_hour and not has_sites
    if is_by_hour:
        indices = list(hours)
    elif is_by_site and site is not None:
        selected = find_site_index([grid.names[index] for index in indices], site)
        indices = indices if selected is None else [indices[selected]]
    if not indices or (len(indices) > 1 and not is_by_hour and not is_by_site):
        raise ValueError(
            f"{grid.source} names its quantities in {grid.names[role_indices['parameter']]!r}, but its value "
            f"column is ambiguous. Name it with {format_option('columns', 'NAME=value')}."
        )
    matrix = _parse_valid_values(grid, indices, role_indices.get("flag"))
    codes, uniques = factorize_cells(grid.columns[role_indices["parameter"]])
    names = [clean_text(cell) for cell in uniques]
    types = classify_columns(names)
    keys = [type_.key or name for name, type_ in zip(names, types, strict=True)]
    key_codes = np.array([*map(keys.index, keys), -1])[codes]
    instruments = (
        grid.parse_column(role_indices["instrument"]).values if "instrument" in role_indices else None
    )
    record_codes, first_rows = _group_rows(rows, key_codes, instruments)

    records = rows.take_rows(np.tile(first_rows, len(indices)))
    unused = {*unclassified, *(index for role, index in role_indices.items() if role in WEATHER)} - {*indices}
    records.unused = [grid.names[index] for index in sorted(unused)]
    if (aqi_index := role_indices.get("aqi")) is not None:  # each row's AQI is that of its own pollutant
        aqi = np.full(len(first_rows), np.nan)
        np.fmax.at(aqi, record_codes, _parse_valid_values(grid, [aqi_index])[0])
        records.add_column("aqi", grid.names[aqi_index], aqi)
    column_codes = np.repeat(np.arange(len(indices)), len(first_rows))
    if is_by_site:
        records.sites = merge_site_names(column_codes, [grid.names[index] for index in indices])
    if is_by_hour:
        records.seconds = records.seconds + np.array([*hours.values()])[column_codes] * SECONDS_PER_HOUR
        records.is_hour_ending = max(hours.values()) == 24 and min(hours.values()) > 0
    if instruments is not None:
        records.values["instrument"] = np.tile(instruments[first_rows], len(indices))
    for key_code in dict.fromkeys(map(keys.index, keys)):
        name, type_ = names[key_code], types[key_code]
        if type_.role not in QUANTITIES:
            records.unused.append(name)
            records.unrecognized.append(name)
            continue
        key_rows = np.flatnonzero(key_codes == key_code)
        units: str | np.ndarray = type_.unit or classify_column(grid.names[indices[0]]).unit
        if "unit" in role_indices:
            units = np.tile(grid.columns[role_indices["unit"]][key_rows], len(indices))
        values = records.convert_units(type_.key, matrix[:, key_rows].ravel(), units)
        column = np.full((len(indices), len(first_rows)), np.nan)
        column[:, record_codes[key_rows]] = values.reshape(len(indices), -1)
        records.add_column(type_.key, name, column.ravel())
    return records


def _parse_valid_values(grid: Grid, indices: list[int], flag_index: int | None = None) -> np.ndarray:
    """Return the columns ``indices`` as the rows of a matrix, with NaN where the flag says invalid."""
    matrix = np.array([grid.mask_missing_codes(i, grid.parse_column(i), is_bounded=True) for i in indices])
    if flag_index is not None:
        codes, flags = factorize_cells(grid.columns[flag_index])
        is_invalid = np.array([*(normalize_key(flag) in ("invalid", "missing") for flag in flags), False])
        if (rows := is_invalid[codes]).any():
            grid.add_note(f"{rows.sum():,} values flagged as invalid or missing were not used")
            matrix[:, rows] = np.nan
    return matrix


def _group_rows(
    rows: Records, key_codes: np.ndarray, instruments: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Group ``rows`` by time, site and instrument. Return each row's group, and each group's first row."""
    groups = pd.factorize(rows.seconds * len(rows.sites.names) + rows.sites.codes)[0]
    if instruments is not None:
        groups = pd.factorize(groups * len(groups) + pd.factorize(instruments, use_na_sentinel=False)[0])[0]
    # A quantity that repeats within a group starts a new one, so that the duplicate is detected later.
    cells = groups * (key_codes.max() + 2) + key_codes + 1
    if np.bincount(cells).max() > 1:
        groups = pd.factorize(groups + len(groups) * pd.Series(cells).groupby(cells).cumcount().to_numpy())[0]
    first_rows = np.empty(groups.max() + 1, dtype=np.intp)
    first_rows[groups[::-1]] = np.arange(len(groups))[::-1]
    return groups, first_rows
