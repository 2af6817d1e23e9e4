import textwrap
from itertools import count

import pytest
import xlsxwriter


@pytest.fixture
def write_csv(tmp_path):
    """write_csv(text, encoding="utf-8") writes a CSV file and returns its path."""
    file_numbers = count(1)

    def write_file(text, encoding="utf-8"):
        path = tmp_path / f"file{next(file_numbers)}.csv"
        path.write_bytes(textwrap.dedent(text).removeprefix("\n").encode(encoding))
        return path

    return write_file


@pytest.fixture
def write_workbook(tmp_path):
    """write_workbook(name=rows, ...) writes a workbook of those sheets and returns its path."""

    def write_file(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for row_index, row in enumerate(rows):
                    sheet.write_row(row_index, 0, row)
        return path

    return write_file
