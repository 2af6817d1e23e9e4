"""Reading any table, with or without dates, under its own column names."""

from typing import Any

import numpy as np
import pandas as pd

from fastmeta.io.account import Account
from fastmeta.io.files import Paths, read_grids
from fastmeta.io.grid import ColumnNames, Grid, MissingValues, ReadOptions, build_empty_table_error
from fastmeta.io.header import HEADER_SEARCH_ROWS
from fastmeta.io.parsing.dates import SECONDS_PER_DAY, format_day
from fastmeta.io.parsing.numbers import ParsedColumn, select_missing_texts
from fastmeta.io.period import Period, parse_period
from fastmeta.io.roles import get_role, has_text_ids
from fastmeta.io.row_filter import drop_rows, find_non_data_rows, split_undated_rows
from fastmeta.io.sites import find_sites, select_site
from fastmeta.io.text import clean_text, factorize_cells, format_count, format_list, normalize_text
from fastmeta.io.timestamps import find_timestamps


def read_table(
    path: Paths,
    columns: ColumnNames = None,
    *,
    site: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    start: Any = None,
    end: Any = None,
    encoding: str | None = None,
    missing_values: MissingValues = None,
) -> pd.DataFrame:
    """Read any table from CSV, TSV, xlsx, xls or .mat files. The parameters are those of `fastmeta.air.read`.

    For a .mat file, ``sheet`` names the variables, such as "X,y" or "data:columns".

    Columns keep their names, or are named column1, column2 and so on if the file has no header. Numbers
    become floats in the units written, and text stays text. If every row has a date, the rows are sorted on a
    DatetimeIndex, in which dates may repeat. `account` reports what was done.
    """
    period, frames, account = parse_period(start, end), [], Account([], 0, site=site)
    for grid in read_grids(path, ReadOptions(columns, date_order, sheet, encoding, missing_values)):
        frames.append(_build_frame(grid, site, account))
        account.encodings = sorted({*account.encodings, grid.encoding} - {""})
        account.sources.append(grid.source)
        account.notes += grid.notes
        names = {normalize_text(name): name for name in frames[0]}
        # Two columns of one file may differ only in case.
        renamed = {
            name: names.get(normalize_text(name), name) for name in frames[-1] if name not in frames[0]
        }
        frames[-1] = frames[-1].rename(columns=renamed)
        if set(frames[-1]) != set(frames[0]) or type(frames[-1].index) is not type(frames[0].index):
            raise ValueError(
                f"{grid.source} cannot continue {account.sources[0]}: it has the columns "
                f"{format_list(frames[-1])}, not {format_list(frames[0])}, or only one of them has dates."
            )
    has_dates, source = isinstance(frames[0].index, pd.DatetimeIndex), format_list(account.sources, 3)
    frame = pd.concat(frames, ignore_index=not has_dates) if len(frames) > 1 else frames[0]
    if has_dates:
        frame = frame if frame.index.is_monotonic_increasing else frame.sort_index(kind="stable")
        days = frame.index.to_numpy().astype(np.int64) // SECONDS_PER_DAY
        if period != Period():
            rows = period.select_rows(days, source)
            frame, days = frame.iloc[rows], days[rows]
        account.first, account.last = format_day(days[0]), format_day(days[-1])
    elif period != Period():
        raise ValueError(f"{source} has undated rows, so start and end cannot apply.")
    account.rows, account.columns = len(frame), {name: name for name in frame}
    account.missing = {name: int(cells.isna().sum()) for name, cells in frame.items() if cells.dtype == float}
    return account.attach_to(frame)


def _build_frame(grid: Grid, site: str | None, account: Account) -> pd.DataFrame:
    dates, date_indices = _build_date_index(grid)
    numeric = _parse_numeric_columns(grid, date_indices)
    if dates is None and len(non_data_rows := find_non_data_rows(grid, numeric)):
        drop_rows(grid, non_data_rows, "of notes or totals")
        numeric = _parse_numeric_columns(grid, date_indices)
    if not len(grid.row_numbers):
        raise build_empty_table_error(grid.source)

    data: dict[str, np.ndarray] = {}
    for index, name in enumerate(grid.names):
        if index in date_indices:  # a month or hour column is kept, as it may be a model input
            if len(date_indices) == 1 or get_role(name) not in ("year", "month", "day", "hour"):
                continue
            numeric[index] = grid.parse_column(index)
            if not numeric[index].is_numeric:
                continue
        is_numeric = index in numeric and not has_text_ids(name, grid.columns[index][:HEADER_SEARCH_ROWS])
        values = numeric[index].values if is_numeric else _clean_text_column(grid.columns[index])
        if is_numeric and index not in date_indices:
            values = grid.mask_missing_codes(index, numeric[index])
        if not name or name.startswith("Unnamed: "):
            may_be_row_numbers = index == 0 and is_numeric and grid.header.names
            if may_be_row_numbers and (values % 1 == 0).all() and pd.Index(values).is_unique:
                account.unused.append("the row numbers")
                continue
            if pd.isna(values).all():
                continue
        name = name or f"column{index + 1}"
        data[name if name not in data else f"{name} ({index + 1})"] = values
    frame = pd.DataFrame(data, index=dates, copy=False)
    if site is not None:
        if (sites := find_sites(grid)).names == [""]:
            raise ValueError(f"{grid.source} has no column of sites in which to find {site!r}.")
        frame = frame[sites.codes == select_site(sites.names, site, grid.source)]
    return frame if dates is not None else frame.reset_index(drop=True)


def _build_date_index(grid: Grid) -> tuple[pd.DatetimeIndex | None, list[int]]:
    """If every data row has a date, drop the other rows and return the dates and their columns' indices."""
    if (result := find_timestamps(grid)) is None:
        return None, []
    (days, seconds, _), date_indices = result
    non_data_rows, undated_rows = split_undated_rows(grid, days, date_indices)
    if count := len(undated_rows):
        grid.add_note(f"{format_count(count, 'row')} with no date, so the rows keep the file's order")
        return None, []
    seconds = (days * SECONDS_PER_DAY + seconds)[drop_rows(grid, non_data_rows, "of notes or totals")]
    return pd.DatetimeIndex(seconds.astype("int64").view("datetime64[s]"), name="date"), date_indices


def _parse_numeric_columns(grid: Grid, excluded: list[int]) -> dict[int, ParsedColumn]:
    indices = [i for i in range(len(grid.columns)) if i not in excluded and grid.may_be_numeric(i)]
    return {index: parsed for index in indices if (parsed := grid.parse_column(index)).is_numeric}


def _clean_text_column(cells: np.ndarray) -> np.ndarray:
    codes, uniques = factorize_cells(cells)
    texts = list(map(clean_text, uniques))
    missing_texts = set(select_missing_texts(texts))
    return np.array([*(np.nan if text in missing_texts else text for text in texts), np.nan], dtype=object)[
        codes
    ]
