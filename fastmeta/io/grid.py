"""A table as stored in a file, before its cells are parsed, and the options for reading one."""

import encodings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastmeta.io.header import Header
from fastmeta.io.parsing.dates import DATE_ORDERS, SERIAL_EPOCH_1900
from fastmeta.io.parsing.numbers import ParsedColumn, find_missing_codes, is_blank, is_number, parse_numbers
from fastmeta.io.roles import get_role
from fastmeta.io.text import (
    clean_text,
    format_count,
    format_list,
    format_option,
    normalize_key,
    normalize_text,
)

MAX_BYTES = 500_000_000

type ColumnNames = str | Sequence[str | None] | Mapping[str, str] | None
type MissingValues = str | float | Sequence[str | float] | None


@dataclass
class ReadOptions:
    """The user's arguments, and the hooks through which a domain's reader supplies its column names."""

    columns: ColumnNames = None
    date_order: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing_values: MissingValues = None
    columns_parameter: str = "columns"  # the name of `columns` in messages
    get_key: Callable[[str], str] = get_role  # column name -> canonical key, or "" if it is unknown
    preferred_keys: Collection[str] = ()  # a workbook's sheet with one of these is preferred

    def __post_init__(self) -> None:
        if self.encoding is not None and not encodings.search_function(str(self.encoding).lower()):
            raise ValueError(f"encoding must be a codec name such as big5 or cp949; got {self.encoding!r}.")
        if (order := self.date_order) is not None:
            aliases = {normalize_key(description): name for name, description in DATE_ORDERS.items()}
            self.date_order = aliases.get(normalize_key(order), normalize_text(order))
            if self.date_order not in DATE_ORDERS:
                raise ValueError(f"date_order must be dmy (day first), mdy or ymd; got {order!r}.")
        items = [] if self.missing_values is None else np.ravel(self.missing_values).tolist()
        codes = [code for item in items for code in map(clean_text, str(item).split(",")) if code]
        self.detect_codes = self.missing_values is None or bool(codes)
        self.missing_texts = [code for code in codes if not is_number(code)]
        self.missing_numbers = pd.to_numeric(codes, errors="coerce").tolist() if codes else []


@dataclass
class Grid:
    """Cells by column: a numeric array if every cell is a plain number, else objects with NaN for blanks."""

    source: str
    header: Header
    columns: list[np.ndarray]
    options: ReadOptions
    decimal_mark: str | None = None
    encoding: str = ""  # of a text file
    has_padding: bool = False  # a space follows the separator
    serial_epoch: int = SERIAL_EPOCH_1900
    has_repeated_header: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = self.header.names + [""] * (len(self.columns) - len(self.header.names))
        while names and not names[-1] and pd.isna(self.columns[len(names) - 1]).all():
            names.pop()
        self.names, self.columns = names[: len(self.columns)], self.columns[: len(names)]
        first_row_number = self.header.data_start + 1  # one-based, as in a spreadsheet
        self.row_numbers = np.arange(len(self.columns[0]) if self.columns else 0) + first_row_number
        if self.header.data_start > bool(self.header.names):
            self.add_note(f"the data starts on row {first_row_number}")
        if texts := self.options.missing_texts:
            self.columns = [np.where(pd.Index(cells).isin(texts), np.nan, cells) for cells in self.columns]

    def add_note(self, text: str) -> None:
        self.notes.append(f"{self.source}: {text}.")

    def format_location(self, index: int) -> str:
        return f"{self.source}, column {self.names[index] or index + 1!r}"

    def get_annotation(self, index: int) -> str:
        return self.header.annotations[index] if index < len(self.header.annotations) else ""

    def parse_column(self, index: int) -> ParsedColumn:
        return parse_numbers(self.columns[index], self.decimal_mark, self.format_location(index))

    def may_be_numeric(self, index: int) -> bool:
        """Whether an evenly spaced sample of column ``index`` has enough numbers to justify parsing it."""
        column = self.columns[index]
        if column.dtype != object:
            return True
        sample = [cell for cell in column[:: len(column) // 16 + 1] if not is_blank(cell)]
        return 4 * sum(map(is_number, sample)) >= len(sample)

    def mask_missing_codes(self, index: int, parsed: ParsedColumn, is_bounded: bool = False) -> np.ndarray:
        """Return the values of column ``index`` with NaN for missing-value codes, and note invalid cells."""
        name, (values, unit, invalid_rows) = self.names[index], parsed
        if unit and not is_bounded:
            self.add_note(f"{name!r} is in {unit!r}, as its cells say")
        for row in invalid_rows[:1]:
            self.add_note(
                f"{format_count(len(invalid_rows), 'cell')} of {name!r} with no number taken as missing, "
                f"such as {clean_text(self.columns[index][row])[:40]!r} on row {self.row_numbers[row]}"
            )
        if codes := self.options.missing_numbers:
            values = np.where(np.isin(values, codes), np.nan, values)
        if self.options.detect_codes and (codes := find_missing_codes(values, is_bounded)):
            values = np.where(is_code := np.isin(values, codes), np.nan, values)
            self.add_note(
                f"{format_count(int(is_code.sum()), 'cell')} of {name!r} holding {format_list(codes)} "
                f"taken as missing; to keep such values, give {format_option('missing_values', '')}"
            )
        return values

    def keep_rows(self, rows: np.ndarray) -> None:
        self.columns, self.row_numbers = [column[rows] for column in self.columns], self.row_numbers[rows]


def check_file_size(file_name: str, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ValueError(
            f"{file_name} holds {byte_count / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f} MB a "
            "file. Split it by site or by year."
        )


def build_empty_table_error(file_name: str) -> ValueError:
    return ValueError(f"{file_name} has no rows of data: it is empty, or holds only a header or text.")
