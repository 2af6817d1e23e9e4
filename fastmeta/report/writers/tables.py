"""Tables as CSV, xlsx and LaTeX, in which text is never a formula or a command."""

import datetime
import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import xlsxwriter

from fastmeta._utils.atomic_write import PathLike, atomic_write
from fastmeta._utils.file_ownership import check_output_path, record_ownership
from fastmeta.report.formatting import flatten_frame
from fastmeta.report.model import Table
from fastmeta.report.text import escape_formula
from fastmeta.report.writers.latex import to_latex

MAX_SHEET_ROWS = 1_048_575  # Excel's limit, less the header
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
MAX_EXACT_INTEGER = 10**15  # Excel keeps 15 digits


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame = flatten_frame(frame)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(index, frame.iloc[:, index].map(escape_formula))
    # The byte order mark makes Excel decode UTF-8. With CRLF, a cell with either character is quoted.
    header = [escape_formula(heading) for heading in frame.columns]
    frame.to_csv(path, index=False, header=header, encoding="utf-8-sig", lineterminator="\r\n")


def _write_cell(sheet: Any, row: int, column: int, value: Any, date_styles: list[Any]) -> None:
    # XlsxWriter's own write() would interpret some strings as formulas or links.
    if value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        return
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value))
    elif isinstance(value, int | np.integer) and abs(int(value)) >= MAX_EXACT_INTEGER:
        sheet.write_string(row, column, str(value))
    elif isinstance(value, int | float | np.number) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif isinstance(value, datetime.datetime):
        sheet.write_datetime(row, column, value, date_styles[value.time() != datetime.time()])
    elif len(text := str(value)) > MAX_CELL_LENGTH:
        raise ValueError(
            f"Row {row}, column {column + 1} has {len(text):,} characters, and an xlsx cell holds at most "
            f"{MAX_CELL_LENGTH:,}. Write the table as CSV."
        )
    else:
        sheet.write_string(row, column, text)


def _write_sheet(sheet: Any, frame: pd.DataFrame, header_style: Any, date_styles: list[Any]) -> None:
    sheet.freeze_panes(1, 0)
    for column, (heading, dtype) in enumerate(frame.dtypes.items()):
        sheet.set_column(column, column, min(255, max(18 if dtype.kind in "OM" else 11, len(heading) + 2)))
        sheet.write_string(0, column, heading, header_style)
    for row, values in enumerate(frame.itertuples(index=False, name=None), start=1):
        for column, value in enumerate(values):
            _write_cell(sheet, row, column, value, date_styles)


def write_xlsx(frames: Mapping[str, pd.DataFrame], path: Path) -> None:
    """One sheet for each frame, and more where it is too long or too wide for one."""
    options = {"constant_memory": True, "remove_timezone": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as workbook:
        header_style = workbook.add_format({"bold": True, "bottom": 1})
        date_styles = [
            workbook.add_format({"num_format": style}) for style in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm")
        ]
        for name, full_frame in frames.items():
            frame = flatten_frame(full_frame)
            block_origins = itertools.product(
                range(0, max(len(frame), 1), MAX_SHEET_ROWS),
                range(0, max(frame.shape[1], 1), MAX_SHEET_COLUMNS),
            )
            for part_index, (first_row, first_column) in enumerate(block_origins):
                sheet = workbook.add_worksheet(f"{name} ({part_index + 1})" if part_index else name)
                block = frame.iloc[
                    first_row : first_row + MAX_SHEET_ROWS, first_column : first_column + MAX_SHEET_COLUMNS
                ]
                _write_sheet(sheet, block, header_style, date_styles)


def write_table(
    frame: pd.DataFrame, path: PathLike, inputs: Iterable[PathLike] = (), *, force: bool = False
) -> None:
    """Write one table as .csv, .xlsx or .tex: atomically, and never over one of ``inputs``.

    Replacing a file that fastmeta did not write needs ``force``.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx", ".tex"):
        raise ValueError(f"path must end in .csv, .xlsx or .tex; got {path}.")
    check_output_path(Path(path), inputs, force)
    with atomic_write(path) as temporary_path:
        if suffix == ".csv":
            write_csv(frame, temporary_path)
        elif suffix == ".xlsx":
            write_xlsx({"table": frame}, temporary_path)
        else:
            temporary_path.write_text(to_latex(Table(Path(path).stem, frame)), encoding="utf-8")
    record_ownership(Path(path))
