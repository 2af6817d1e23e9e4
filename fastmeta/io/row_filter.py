"""Finding and dropping the rows that are not data: empty rows, notes, totals and repeated headers."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from fastmeta.io.grid import Grid
from fastmeta.io.parsing.numbers import ParsedColumn, is_blank, is_number
from fastmeta.io.text import (
    clean_text,
    format_count,
    format_list,
    format_option,
    normalize_key,
    normalize_text,
)

_MAX_FOOTER_ROWS = 8
_SUMMARY_LABEL = re.compile(
    r"(\w+ )?((sub)?totals?|sum|mean|average|avg|median|max(imum)?|min(imum)?|count|std|sd)\W*"
    r"|.{0,9}(合计|总计|小计|总和|平均|均值|最大|最小|最高|最低|标准|有效|超标).{0,4}"
)


def split_undated_rows(
    grid: Grid, days: np.ndarray, date_indices: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Split the rows where ``days`` is NaN into non-data rows and data rows whose date cell is blank.

    Raises ValueError for a data row whose date cannot be parsed.
    """
    undated, data_rows = np.flatnonzero(np.isnan(days)), []
    columns = [column for index, column in enumerate(grid.columns) if index not in date_indices]
    for row in undated[np.any([pd.notna(column[undated]) for column in columns], axis=0)].ravel().tolist():
        is_summary = any(_is_summary_label(column[row]) for column in grid.columns)
        if is_summary or not any(is_number(column[row]) for column in columns) or _is_header_row(grid, row):
            continue
        if not is_blank(grid.columns[date_indices[0]][row]):
            text = " ".join(clean_text(grid.columns[index][row]) for index in sorted(date_indices))
            raise ValueError(
                f"{grid.source}, row {grid.row_numbers[row]}: {text[:60]!r} is not a date and time like the "
                "others. Correct or delete the row, or if day and month are in another order give "
                f"{format_option('date_order', 'dmy')} or mdy."
            )
        data_rows.append(row)
    return np.setdiff1d(undated, data_rows), np.array(data_rows, dtype=int)


def find_non_data_rows(grid: Grid, numeric: Mapping[int, ParsedColumn]) -> np.ndarray:
    """Return the indices of the non-data rows of a table without dates, given its ``numeric`` columns."""
    numeric_columns = numeric.values()
    text_columns = [column for index, column in enumerate(grid.columns) if index not in numeric]
    is_data = np.zeros(len(grid.row_numbers), dtype=bool)
    for parsed in numeric_columns:
        is_data |= ~np.isnan(parsed.values)
    for row in {row for parsed in numeric_columns for row in parsed.invalid_rows[:1000]}:
        is_data[row] &= not _is_header_row(grid, row)
    rows = np.flatnonzero(is_data)
    for row in rows[::-1][: min(_MAX_FOOTER_ROWS, len(rows) // 2)]:
        is_data[row] = False
        # "Average" may be a category, but then it also occurs in other rows.
        labels = next(column for column in grid.columns if not is_blank(column[row]))
        has_label = _is_summary_label(labels[row]) and not (labels[is_data] == labels[row]).any()
        nonzero = [parsed.values for parsed in numeric_columns if abs(parsed.values[row]) > 0]
        is_sum = (np.isclose(values[row], np.nansum(values[is_data]), rtol=1e-4) for values in nonzero)
        if not has_label and not (np.count_nonzero(is_data) > 4 and len(nonzero) > 1 and all(is_sum)):
            is_data[row] = True
            break
    if text_columns and len(rows := np.flatnonzero(~is_data)):
        is_data[rows] = _mask_category_rows(grid, text_columns, numeric_columns, rows, is_data)
    return np.flatnonzero(~is_data)


def _mask_category_rows(
    grid: Grid,
    text_columns: list[np.ndarray],
    numeric_columns: Collection[ParsedColumn],
    rows: np.ndarray,
    is_data: np.ndarray,
) -> np.ndarray:
    """Mark those of ``rows`` that have no number, but hold the table's categories."""
    if not is_data.any():
        is_filled = np.any([pd.notna(column) for column in text_columns], axis=0)
        is_name = [column == name for column, name in zip(grid.columns, grid.header.names, strict=False)]
        return is_filled & (2 * np.sum(is_name, axis=0) <= len(grid.columns))
    known_counts = np.sum(
        [pd.Index(cells[rows]).isin(pd.Index(cells[is_data]).dropna()) for cells in text_columns], axis=0
    )
    first, last = np.flatnonzero(is_data)[[0, -1]]
    # Titles and footers are outside the data, so an inner row may have a category of its own.
    is_inner = (
        (first < rows) & (rows < last) & np.all([pd.notna(cells[rows]) for cells in text_columns], axis=0)
    )
    is_category_row = is_inner | (2 * known_counts >= len(text_columns))
    for parsed in numeric_columns:
        is_category_row &= np.isnan(parsed.values[rows]) & ~np.isin(rows, parsed.invalid_rows)
    return is_category_row


def drop_rows(grid: Grid, rows: np.ndarray, description: str) -> np.ndarray:
    """Drop ``rows`` from ``grid``, with a note for the non-empty ones. Return the mask of the rows kept."""
    is_kept = np.ones(len(grid.row_numbers), dtype=bool)
    if not len(rows):
        return is_kept
    is_kept[rows] = False
    if len(non_empty := rows[np.any([pd.notna(column[rows]) for column in grid.columns], axis=0)]):
        for row in non_empty[non_empty < np.flatnonzero(is_kept).max(initial=0)][:1000]:
            _check_inner_header(grid, row)
        row_numbers = format_list(grid.row_numbers[non_empty], 5)
        grid.add_note(f"left out {format_count(len(non_empty), 'row')} {description} (row {row_numbers})")
    grid.keep_rows(is_kept)
    return is_kept


def _is_summary_label(cell: object) -> bool:
    return isinstance(cell, str) and _SUMMARY_LABEL.fullmatch(normalize_text(cell)) is not None


def _is_header_row(grid: Grid, row: int) -> bool:
    return 2 * sum(clean_text(cells[row]) in grid.header.names for cells in grid.columns) > len(grid.columns)


def _check_inner_header(grid: Grid, row: int) -> None:
    """Raise if ``row``, which has data after it, is the header of a table with other columns."""
    cells = [normalize_key(column[row]) for column in grid.columns if not is_blank(column[row])]
    names = [normalize_key(name) for name in grid.header.names if name]
    if len(cells) < 2 or 2 * len(cells) <= len(grid.columns) or set(cells).isdisjoint(names):
        return
    grid.has_repeated_header, remaining_names = True, iter(names)
    if not any(grid.header.annotations) and not all(cell in remaining_names for cell in cells):
        raise ValueError(
            f"{grid.source} holds stacked tables: row {grid.row_numbers[row]} starts one with other columns. "
            "Save each table as its own file or sheet."
        )
