"""Reading delimited text in any encoding and with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta.io.grid import Grid, ReadOptions, build_empty_table_error
from fastmeta.io.header import HEADER_SEARCH_ROWS, Header, find_header, find_text_header
from fastmeta.io.parsing.date_patterns import is_date_text
from fastmeta.io.parsing.numbers import detect_decimal_mark, is_number, select_missing_texts
from fastmeta.io.roles import get_role, has_text_ids
from fastmeta.io.text import format_option

_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
# The defaults expect prose: they reject tables in GBK, and rank encodings by letter frequencies.
_THRESHOLDS: dict[str, Any] = {"threshold": 1.0, "language_threshold": 1.0}
_MARKUP = re.compile(r'\s*(<(!doctype|html|table|\?xml|meta)|\[?\s*\{\s*")', re.IGNORECASE)
_HEADER_SEARCH_BYTES = 300_000
_CHUNK_BYTES = 4_000_000
_MAX_THREADS = 6


class _SplitResult(NamedTuple):
    separator: str
    rows: list[list[str]]
    end_lines: list[int]  # the one-based line on which each row ends
    score: int  # the largest number of rows that have one width


def read_delimited(file_name: str, data: bytes, options: ReadOptions) -> list[Grid]:
    match = None if options.encoding else from_bytes(data, cp_isolation=_ENCODINGS, **_THRESHOLDS).best()
    encoding = (match.encoding if match else options.encoding or "utf-8").replace("_", "-")
    try:
        utf8 = data if encoding in ("ascii", "utf-8") else data.decode(encoding).encode()
        return [_build_grid(file_name, utf8, options, encoding)]
    except UnicodeError:
        raise ValueError(
            f"{file_name} is not text in {encoding!r}. Save it as CSV UTF-8, or give its encoding, such as "
            f"{format_option('encoding', 'big5')}."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{file_name} cannot be split into cells: {error}.") from None


def _build_grid(file_name: str, data: bytes, options: ReadOptions, encoding: str) -> Grid:
    matches = enumerate(islice(re.finditer(rb"[^\r\n]+(\r\n?|\n)?|\r\n?|\n", data), HEADER_SEARCH_ROWS))
    raw_lines = [match[0] for index, match in matches if index < 8 or match.end() < _HEADER_SEARCH_BYTES]
    lines = [line.decode().lstrip("\ufeff").replace("\0", "") for line in raw_lines]
    if _MARKUP.match("".join(lines[:3])):
        raise ValueError(f"{file_name} is a web page, XML or JSON. Save its table as CSV or xlsx.")
    if not lines:
        raise build_empty_table_error(file_name)
    separator, rows, end_lines, _ = _detect_separator(lines)
    header = find_header(rows, options.get_key) or find_text_header(rows)
    if header is None or not (body := rows[header.data_start :]):
        raise build_empty_table_error(file_name)
    header_line_count = end_lines[header.data_start - 1] if header.data_start else 0
    # R omits its first column, the row numbers, from the header.
    if header.names and all(
        row[:1] == [str(number)] and len(row) == len(header.names) + 1 and row[-1]
        for number, row in enumerate(body[:5], 1)
    ):
        header = Header(["", *header.names], ["", *header.annotations], header.data_start)
    cells = {cell for row in body[:40] for cell in row[:48]}
    mark = detect_decimal_mark(cells) if separator != "," or any("," in cell for cell in cells) else None

    offset = sum(map(len, raw_lines[:header_line_count]))
    if separator == "，":
        data, separator = data[:offset] + data[offset:].replace(separator.encode(), b","), ","
    text_dtypes = {
        index: object
        for index, name in enumerate(header.names)
        if get_role(name) in ("site", "site_id")
        or has_text_ids(name, (row[index] for row in body if index < len(row)))
    }
    has_padding = any(f"{separator} " in line for line in lines[header_line_count:])
    dialect = {"sep": r"\s+" if separator == " " else separator, "decimal": mark or ".", "dtype": text_dtypes}
    dialect["na_values"] = select_missing_texts(cells)
    width = max(len(header.names), *map(len, body))
    # skipinitialspace is slower, so it is set only when needed.
    columns = _parse_columns(file_name, data, offset, width, skipinitialspace=has_padding, **dialect)
    # If the cells do not determine the decimal mark, the separator does.
    mark = mark or {",": ".", ";": ","}.get(separator)
    grid = Grid(file_name, header, columns, options, mark, encoding, has_padding)
    # A number past the table's last column means that an unquoted separator has shifted the row's cells.
    for extra_column in grid.columns[len(header.names) or width :]:
        for row in np.flatnonzero(pd.notna(extra_column))[:20]:
            if is_number(extra_column[row]) and sum(is_number(column[row]) for column in grid.columns) > 1:
                raise _build_extra_cells_error(file_name, grid.row_numbers[row])
    return grid


def _split_lines(lines: list[str], separator: str) -> _SplitResult:
    source = [" ".join(line.split()) for line in lines] if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows, end_lines = map(list, zip(*((row, reader.line_num) for row in reader), strict=True))
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    return _SplitResult(separator, rows, end_lines, max(width_counts.values(), default=0))


def _detect_separator(lines: list[str]) -> _SplitResult:
    """Split ``lines`` by the separator that gives the most rows of one width. Whitespace is the fallback."""
    text = "".join(lines)
    separators = [separator for separator in "\t;|，," if separator in text or separator == ","]
    best = max((_split_lines(lines, separator) for separator in separators), key=lambda split: split.score)
    line_count = sum(bool(line.strip()) for line in lines)
    cells = (cell for row in best.rows[::-1] for cell in row)
    has_values = any(is_number(cell) or (is_date_text(cell) and "  " not in cell) for cell in cells)
    is_unsplit = best.score < min(4, line_count / 4) or not (has_values or len(best.rows[-1]) > 2)
    return spaced if is_unsplit and (spaced := _split_lines(lines, " ")).score > line_count / 2 else best


def _parse_columns(file_name: str, data: bytes, offset: int, width: int, **dialect: Any) -> list[np.ndarray]:
    """Parse ``data[offset:]`` in chunks, which run on several threads and let Ctrl-C through."""

    def parse_chunk(chunk: slice, width: int = width) -> list[np.ndarray]:
        # pandas accepts extra cells in a first row without an error, so later chunks start with an empty row.
        prefix_rows = int(chunk.start > offset)
        try:
            frame = pd.read_csv(
                io.BytesIO(b"\n" * prefix_rows + memoryview(data)[chunk]),
                names=range(width),
                index_col=False,
                keep_default_na=False,
                skip_blank_lines=False,  # so that messages can give row numbers
                low_memory=False,
                **dialect,
            )
        except pd.errors.ParserError as error:
            if "Calling read" in str(error):  # how pandas reports Ctrl-C during a read of its buffer
                raise KeyboardInterrupt from None
            first_row = data.count(b"\n", 0, chunk.start) - prefix_rows
            if match := re.search(r"fields in line (\d+), saw (\d+)", str(error)):
                if int(match[2]) > max_width:
                    raise _build_extra_cells_error(file_name, first_row + int(match[1])) from None
                return parse_chunk(chunk, int(match[2]))  # a trailing separator, or a footer
            if match := re.search(r"string starting at row (\d+)", str(error)):
                raise csv.Error(f"row {first_row + int(match[1]) + 1} has an unclosed quote") from None
            raise csv.Error(str(error).strip()) from None
        return [np.asarray(column.array)[prefix_rows:] for _, column in frame.items()]

    chunks, max_width = list(_iter_chunks(data, offset, _CHUNK_BYTES * (1 + width // 500))), width + 32
    with ThreadPool(min(len(chunks), resolve_thread_count(-1), _MAX_THREADS)) as pool:
        parts = pool.map(parse_chunk, chunks)
        width = max(map(len, parts))
        parts = [part + [np.full(len(part[0]), np.nan) for _ in range(width - len(part))] for part in parts]
        return parts[0] if len(parts) == 1 else pool.map(np.concatenate, zip(*parts, strict=True))


def _iter_chunks(data: bytes, start: int, chunk_bytes: int) -> Iterator[slice]:
    """Split ``data[start:]`` at line ends that are outside quotes."""
    end, quote_count = start, 0
    while end < len(data):
        previous, end = end, data.find(b"\n", end + chunk_bytes) + 1 or len(data)
        end = len(data) if len(data) - end < chunk_bytes // 4 else end
        if data.find(b'"', previous, end) >= 0 and end < len(data):
            quote_count += data.count(b'"', previous, end)
        if quote_count % 2 == 0 or end == len(data):
            yield slice(start, end)
            start = end


def _build_extra_cells_error(file_name: str, row_number: int) -> ValueError:
    return ValueError(
        f"{file_name}, row {row_number} has more cells than the table has columns. Quote the values that "
        "contain the separator, or name the extra column in the header."
    )
