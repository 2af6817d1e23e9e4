"""Applying the ``columns`` argument to a grid."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fastmeta.io.grid import Grid
from fastmeta.io.parsing.date_patterns import is_date_text
from fastmeta.io.parsing.numbers import is_number
from fastmeta.io.text import clean_text, format_list, format_option, normalize_key, normalize_text


def rename_columns(grid: Grid) -> None:
    """Apply one name for each column in order, or pairs of old and new names. "-" drops a column."""
    if (columns := grid.options.columns) is None:
        return
    if isinstance(columns, str):
        columns = columns.replace("，", ",").split(",")
        if all("=" in pair for pair in columns):
            columns = dict(pair.rsplit("=", 1) for pair in columns)
    names = _map_names(grid, columns) if isinstance(columns, Mapping) else _align_names(grid, columns)
    if extra_names := names[len(grid.columns) :]:
        grid.add_note(f"no values for the last names given, {format_list(extra_names)}")
    if not (kept := [index for index, name in enumerate(names[: len(grid.columns)]) if normalize_key(name)]):
        raise ValueError(f"The column names given, {format_list(names)}, drop every column of {grid.source}.")
    grid.header = grid.header._replace(annotations=[grid.get_annotation(index) for index in kept])
    grid.names, grid.columns = [names[index] for index in kept], [grid.columns[index] for index in kept]


def _map_names(grid: Grid, mapping: Mapping[str, str]) -> list[str]:
    """Return the new names. A key of ``mapping`` is a column's name or one-based position."""
    names, normalized = list(grid.names), [normalize_text(name) for name in grid.names]
    for old, new in mapping.items():
        if normalize_text(old) in normalized:
            index = normalized.index(normalize_text(old))
        elif str(old).strip().isdigit() and 1 <= int(old) <= len(names):
            index = int(old) - 1
        else:
            raise ValueError(f"{grid.source} has no column {old!r} to rename. {format_naming_hint(grid)}")
        names[index] = clean_text(new or "-")
    return names


def _align_names(grid: Grid, columns: Sequence[str | None]) -> list[str]:
    """Return the new names, dropping leading blank columns of ``grid`` that ``columns`` does not cover."""
    names = [clean_text(name or "-") for name in columns]
    while len(names) < len(grid.names) and not grid.names[0] and pd.isna(grid.columns[0]).all():
        grid.names, grid.columns = grid.names[1:], grid.columns[1:]
    if len(names) < len(grid.names) or (len(names) > len(grid.names) and grid.header.names):
        cause = f"{len(names)} column names were given, but {grid.source} has {len(grid.names)} columns"
        raise ValueError(f"{cause}. {format_naming_hint(grid)}")
    if "?" in names:
        raise ValueError(f"Replace each ? among the column names. {format_naming_hint(grid)}")
    return names


def format_naming_hint(grid: Grid) -> str:
    """Show the header or first row, a template for ``columns``, and the encoding if it may be wrong."""
    row = [clean_text(column[0]) for column in grid.columns if len(column)]
    template = ",".join("date" if is_date_text(c) else "?" if is_number(c) or not c else "-" for c in row)
    label, cells = ("header", grid.names) if any(grid.names) else ("first row", row)
    option = format_option(grid.options.columns_parameter, template)
    hint = f"Its {label} is {format_list(cells, 60)}. Name each ? in {option}; - leaves a column out."
    if grid.encoding not in ("", "ascii"):
        option = format_option("encoding", "big5")
        hint += f" It was decoded as {grid.encoding}; for another encoding give {option}."
    return hint
