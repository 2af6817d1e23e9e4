"""Detecting the column names and the first data row among a file's leading rows."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from fastmeta.io.parsing.date_patterns import is_date_text
from fastmeta.io.parsing.numbers import is_blank, is_number
from fastmeta.io.parsing.units import find_unit
from fastmeta.io.text import clean_text

HEADER_SEARCH_ROWS = 100
_SAMPLE_COLUMNS, _SAMPLE_ROWS, _MIN_TEXT_ROWS = 48, 8, 4
_DURATIONS = ("year", "month", "day", "hour", "minute")  # as likely to be units as names

type _Row = Sequence[object]
type _CellType = Literal["value", "text", "blank"]  # a value is a number or a date


class Header(NamedTuple):
    names: list[str]  # empty if the table has no header
    annotations: list[str]  # each column's group or unit, from the other header rows
    data_start: int  # the index of the first data row


def find_header(rows: Sequence[_Row], get_key: Callable[[str], str]) -> Header | None:
    """Return the header, or None if ``rows`` hold no table of values. ``get_key`` recognizes names."""
    sample = _sample_data_rows(rows)
    sample_types = dict(enumerate(zip(*map(_classify_row, sample), strict=True)))
    value_columns = [i for i, types in sample_types.items() if types.count("value") > types.count("text")]
    used_columns = [i for i, types in sample_types.items() if set(types) != {"blank"}]
    if not value_columns:
        return None
    unitless_columns = {i for i in value_columns if not any(_has_unit(row, i) for row in sample)}
    date_columns = [i for i in value_columns if i < len(sample[-1]) and is_date_text(sample[-1][i])]

    header_rows: list[int] = []
    data_start = None
    for row_index, row in enumerate(rows):
        types = _classify_row(row)
        is_full = 2 * sum(types[i] != "blank" for i in used_columns) > len(used_columns)
        has_header = any(_is_filled(rows[above], used_columns, 0.5) for above in header_rows)
        values, texts = ([i for i in value_columns if types[i] == type_] for type_ in ("value", "text"))
        if unitless_columns and unitless_columns <= set(values):  # "direct" in a column that holds "2way"
            texts = []
        # As in "date, 1, 2, 3" or "400nm, 410nm".
        has_numeric_names = (
            any(not re.search(r"\d", clean_text(row[i])) for i in texts)
            or 2 * sum(_has_unit(row, i) for i in unitless_columns) > len(value_columns)
            or (_is_number_sequence(row) and not _is_number_sequence(sample[-1]))
        )
        if (texts and len(texts) >= len(values)) or (has_numeric_names and is_full and not has_header):
            header_rows.append(row_index)
            data_start = None
        elif values:
            data_start = row_index if data_start is None else data_start
            if is_full and 2 * len(values) > len(value_columns):
                # A small metadata table may come first, with numbers where the data has dates.
                precedes_blank = row_index + 1 < len(rows) and not any(map(clean_text, rows[row_index + 1]))
                if not (precedes_blank and any(i in values and is_number(row[i]) for i in date_columns)):
                    break
                header_rows, data_start = [], None
    if not any(_is_filled(rows[index], used_columns, 0.3) for index in header_rows):
        return Header([], [], data_start or 0)
    main = max(header_rows, key=lambda index: (_score_name_row(rows[index], get_key), -index))
    end = header_rows[-1] + 1
    has_groups = main - 1 in header_rows and sum(map(bool, map(clean_text, rows[main - 1]))) > 1
    above = [rows[main - 1]] if has_groups else []
    return Header(*_merge_header_rows(rows[main], above, rows[main + 1 : end], get_key), end)


def find_text_header(rows: Sequence[_Row]) -> Header | None:
    """Return the header of a table of categories only, or None if ``rows`` are not such a table.

    The first row is the header if none of its cells recurs in its column.
    """
    table = [cells for row in rows if any(cells := [clean_text(cell) for cell in row])]
    if len(table) < _MIN_TEXT_ROWS or any(len(cells) != len(table[0]) for cells in table):
        return None
    first_index = next(index for index, row in enumerate(rows) if any(map(clean_text, row)))
    columns = list(zip(*table[1:], strict=True))
    if all(len(set(column)) == len(column) for column in columns):  # prose, or a list of names
        return None
    if any(name and name in column for name, column in zip(table[0], columns, strict=True)):
        return Header([], [], first_index)
    return Header(table[0], [""] * len(columns), first_index + 1)


def _sample_data_rows(rows: Sequence[_Row]) -> list[_Row]:
    """Return some rows of the table itself. Its preamble and footer have fewer cells in total."""
    value_rows = [row for row in rows if "value" in map(_classify_cell, row[:_SAMPLE_COLUMNS][::-1])]
    widths = [len(row) - row.count("") for row in value_rows]
    table_width = max(widths, key=lambda width: (width * widths.count(width), -width), default=0)
    wide_rows = [row for row, width in zip(value_rows, widths, strict=True) if 2 * width > table_width]
    return wide_rows[len(wide_rows) // 2 :][:_SAMPLE_ROWS]


def _has_unit(row: _Row, index: int) -> bool:
    cell = row[index] if index < len(row) else None
    return isinstance(cell, str) and cell[-1:].isalpha() and is_number(cell)


def _is_number_sequence(row: _Row) -> bool:
    """Whether ``row`` is 0, 1, 2, like pandas' default names, or evenly spaced, like wavelengths."""
    cells = [clean_text(cell) for cell in row[row[:1] == [""] : _SAMPLE_COLUMNS]]
    if len(row) < 3 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return (steps == {1} and cells[0] == "0") or (len(steps) == 1 and steps != {0} and len(cells) > 5)


def _classify_row(row: _Row) -> list[str]:
    return [*map(_classify_cell, row[:_SAMPLE_COLUMNS]), *["blank"] * (_SAMPLE_COLUMNS - len(row))]


@lru_cache(maxsize=4096, typed=True)
def _classify_cell(cell: object) -> _CellType:
    if isinstance(cell, float) or str(cell).removeprefix("-").replace(".", "", 1).isdigit():
        return "value"
    if is_blank(cell):
        return "blank"
    return "value" if not isinstance(cell, str) or is_number(cell) or is_date_text(cell) else "text"


def _is_filled(row: _Row, columns: list[int], min_fraction: float) -> bool:
    count = sum(index < len(row) and clean_text(row[index]) != "" for index in columns)
    return count > min_fraction * len(columns) and (count > 1 or len(columns) == 1 or not clean_text(row[0]))


def _score_name_row(row: _Row, get_key: Callable[[str], str]) -> int:
    """Score ``row`` as the row of names. Rows of groups or units have duplicates, and titles few cells."""
    names = {clean_text(cell) for cell in row[:_SAMPLE_COLUMNS] if not is_blank(cell)}
    is_comment = any(name.startswith("#") or name.endswith((":", "：")) for name in names)
    known_count = sum(get_key(name) not in ("", *_DURATIONS) for name in names if len(name) > 1)
    return len(names) + known_count - is_comment - (_classify_row(row).count("value") == 1)


def _merge_header_rows(
    main: _Row, above: Sequence[_Row], below: Sequence[_Row], get_key: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    """Return each column's name and annotation. A merged cell is blank after its first column."""
    width = max(map(len, (main, *above, *below)))
    middles, uppers, lowers = (
        [" ".join(clean_text(row[i]) for row in rows if i < len(row)).strip() for i in range(width + 1)]
        for rows in ([main], above, below)
    )
    is_known = [len(lower) > 1 and get_key(lower) not in ("", "value", "skip") for lower in lowers]
    # A row of units may include a known name, such as "day", but not a majority of them.
    has_names_below = 2 * sum(is_known) > sum(map(bool, lowers))
    names, annotations, group, parent = [], [], "", ""
    for index, (middle, upper, lower) in enumerate(zip(middles[:-1], uppers, lowers, strict=False)):
        group, parent = upper or group, middle or parent
        is_merged = (not middle or (not middles[index + 1] and lowers[index + 1])) and not is_blank(lower)
        is_group = not middle or ((is_merged or has_names_below) and get_key(middle) in ("", "value"))
        if (is_known[index] and is_group) or (
            is_merged and not get_key(parent) and lowers.count(lower) == 1 and not find_unit(lower)
        ):
            names.append(lower)
            annotations.append(parent)
        else:
            names.append(middle or (upper if is_blank(lower) else f"{parent} {lower}"))
            annotations.append(f"{lower} {group if middle else ''}".strip())
    return names, annotations
