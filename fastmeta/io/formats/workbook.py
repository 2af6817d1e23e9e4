"""Reading the tables of an xlsx or xls workbook."""

import io
import re
import zipfile
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fastmeta.io.grid import Grid, ReadOptions, build_empty_table_error, check_file_size
from fastmeta.io.header import HEADER_SEARCH_ROWS, Header, find_header, find_text_header
from fastmeta.io.parsing.dates import SERIAL_EPOCH_1900, SERIAL_EPOCH_1904
from fastmeta.io.parsing.numbers import detect_decimal_mark
from fastmeta.io.text import clean_text, format_list, format_option, normalize_key

# The 1904 date system, as an xlsx attribute and as an xls record followed by the next one.
_DATE_1904 = re.compile(rb"""date1904=["'](1|true)|\x22\0\x02\0\x01\0\x0e\0\x02\0""")
_FORMULA = re.compile(rb'<c r="([A-Z]+)\d+"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def read_workbook(file_name: str, data: bytes, options: ReadOptions) -> list[Grid]:
    """Read ``options.sheet``, or else the largest table and every sheet with the same columns."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        sizes = {member.filename: member.file_size for member in archive.infolist()} if archive else {}
        check_file_size(file_name, sum(sizes.values()))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        metadata = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        is_visible = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in metadata}
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in is_visible
            if options.sheet is None or normalize_key(name) == normalize_key(options.sheet)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{file_name} cannot be opened as a workbook ({error}). It may be damaged, protected by a "
            "password or a zip archive: unpack it or save it again."
        ) from None
    if not sheets:
        raise ValueError(
            f"{file_name} has no sheet {options.sheet!r}. Its sheets are {format_list(is_visible)}."
        )
    headers, keys, scores = _find_headers(sheets, options), {}, {}
    for name, header in headers.items():
        keys[name] = {options.get_key(text) or normalize_key(text) for text in header.names if text}
        is_preferred, cell_count = (
            not keys[name].isdisjoint(options.preferred_keys),
            sum(map(len, sheets[name])),
        )
        scores[name] = is_preferred, is_visible[name] and bool(header.names), cell_count
    best = max(scores, key=scores.__getitem__, default="")
    selected = [n for n in keys if n == best or (keys[n] and keys[n] == keys[best] and is_visible[n])]

    def read_member_prefix(member: str) -> bytes:
        return archive.open(member).read(200_000) if archive and member in sizes else b""

    settings = read_member_prefix("xl/workbook.xml") or data
    for name in selected or sheets:
        sheet_xml = read_member_prefix(f"xl/worksheets/sheet{list(is_visible).index(name) + 1}.xml")
        if _has_uncomputed_formulas(sheet_xml, settings):
            raise ValueError(
                f"{file_name}, sheet {clean_text(name)!r} holds formulas with no stored value. Open the "
                "workbook in a spreadsheet and save it, which stores them."
            )
    if not selected:
        raise build_empty_table_error(file_name)
    grids, serial_epoch = [], SERIAL_EPOCH_1904 if _DATE_1904.search(settings) else SERIAL_EPOCH_1900
    for name in selected:
        rows = sheets.pop(name)[headers[name].data_start :]
        decimal_mark = detect_decimal_mark(cell for row in rows[:40] for cell in row)
        source = file_name if len(selected) == 1 else f"{file_name} [{clean_text(name)}]"
        columns = list(map(_build_column, zip(*rows, strict=True)))
        grids.append(Grid(source, headers[name], columns, options, decimal_mark, serial_epoch=serial_epoch))
    if sheets:
        grids[0].add_note(
            f"read {'' if is_visible[best] else 'hidden '}sheet {format_list(selected)}, not "
            f"{format_list(sheets)}; choose another with {format_option('sheet', 'NAME')}"
        )
    return grids


def _find_headers(sheets: dict[str, Any], options: ReadOptions) -> dict[str, Header]:
    """A sheet of text only may be notes, so it is a table only if no sheet has values."""
    samples = {name: rows[:HEADER_SEARCH_ROWS] for name, rows in sheets.items()}
    headers = {
        name: header for name, rows in samples.items() if (header := find_header(rows, options.get_key))
    }
    return headers or {name: header for name, rows in samples.items() if (header := find_text_header(rows))}


def _has_uncomputed_formulas(sheet_xml: bytes, settings: bytes) -> bool:
    """A library that writes formulas stores no value, or stores 0 and requests a recalculation."""
    counts = Counter(_FORMULA.findall(sheet_xml))  # by column and stored value
    if not counts or 2 * max(counts.values()) < sheet_xml.count(b"<row "):
        return False
    return {value for _, value in counts} <= ({b"", b"0"} if b"fullCalcOnLoad" in settings else {b""})


def _build_column(cells: tuple[object, ...]) -> np.ndarray:
    column = np.array(cells, dtype=object)
    column[column == ""] = np.nan
    is_numeric = pd.api.types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float", "empty")
    return column.astype(float) if is_numeric else column
