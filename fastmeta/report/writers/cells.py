"""A table as one string for each cell, shared by the terminal, HTML and LaTeX writers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rich.cells import cell_len

from fastmeta.report.formatting import (
    MISSING_TEXT,
    choose_date_format,
    choose_number_format,
    flatten_frame,
    format_cell,
)
from fastmeta.report.language import Translator
from fastmeta.report.model import Table
from fastmeta.report.text import escape_control_characters

ELLIPSIS = "..."
COLUMN_SPACING = 2
MAX_CELL_WIDTH = 60


@dataclass
class FormattedTable:
    header: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    note: str
    bold_cells: set[tuple[int, int]]
    """Indices into ``rows``."""


def _choose_column_format(column: pd.Series) -> str | None:
    if column.dtype.kind == "M":
        return choose_date_format(column).removesuffix(":%S")
    return choose_number_format(column.to_numpy(float, na_value=np.nan)) if column.dtype.kind == "f" else None


def _is_numeric(texts: list[str]) -> bool:
    return all(text == MISSING_TEXT or text.lstrip("+-<>= ")[:1].isdigit() for text in texts)


def format_table(table: Table, max_rows: int, language: str = "en") -> FormattedTable:
    """Format each cell. Past ``max_rows``, only the first and last rows are kept, and the note says so."""
    frame = table.frame if table.shown is None else table.shown
    row_count, head_count, note = len(frame), max_rows // 2, table.note
    positions = list(range(min(row_count, max_rows)))
    if row_count > max_rows:
        positions[head_count:] = range(row_count - max_rows + head_count, row_count)
        frame = frame.iloc[positions]
        truncation_note = f"{max_rows} of {row_count:,} rows are shown; JSON, CSV and xlsx have all."
        note = f"{note} {Translator(language).translate(truncation_note)}".strip()
    frame = flatten_frame(frame)
    columns, is_numeric = [], []
    for heading, column in frame.items():
        spec = table.formats.get(heading) or _choose_column_format(column)
        columns.append([format_cell(value, spec) for value in column])
        is_numeric.append(
            column.dtype.kind in "iuf" or (column.dtype.kind != "M" and _is_numeric(columns[-1]))
        )
    rows = [list(row) for row in zip(*columns, strict=True)]
    if row_count > max_rows:
        rows.insert(head_count, [ELLIPSIS] * len(columns))
        positions.insert(head_count, -1)
    requested_cells = set(table.bold_cells)
    bold_cells = {
        (row, column)
        for row, position in enumerate(positions if requested_cells else ())
        for column, heading in enumerate(frame.columns)
        if (position, heading) in requested_cells
    }
    return FormattedTable(
        [escape_control_characters(heading) for heading in frame.columns],
        rows,
        is_numeric,
        escape_control_characters(note),
        bold_cells,
    )


def group_columns(content: FormattedTable, width: int) -> list[list[int]]:
    """Split the column indices into groups that fit ``width`` characters. Each starts with column 0."""
    widths = [
        min(max(map(cell_len, column)), MAX_CELL_WIDTH) + COLUMN_SPACING
        for column in zip(content.header, *content.rows, strict=True)
    ]
    groups = [[0]] if widths else []
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[index] for index in [*groups[-1], column]) > width:
            groups.append([0])
        groups[-1].append(column)
    return groups
