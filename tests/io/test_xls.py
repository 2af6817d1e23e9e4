import io

import pytest
import xlwt

from fastmeta import air


@pytest.fixture
def xls_path(tmp_path):
    book, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy/m/d")
    sheet = book.add_sheet("数据")
    sheet.write_merge(0, 0, 0, 2, "Made-up values")
    for row, cells in enumerate([("日期", "PM2.5", "CO"), (45311, 35.5, 0.9), (45313, "—", 1.4)], start=1):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, date_style if column == 0 else xlwt.Style.default_style)
    book.save(data := io.BytesIO())
    (path := tmp_path / "book.xls").write_bytes(data.getvalue())
    return path


def test_xls_dates_numbers_and_missing_values_are_read(xls_path):
    days = air.read(xls_path)
    assert list(days.index.strftime("%Y-%m-%d")) == ["2024-01-20", "2024-01-22"]
    assert days[["pm25", "co"]].fillna(-1).to_numpy().tolist() == [[35.5, 0.9], [-1, 1.4]]
    assert list(air.read_table(xls_path, sheet="数据")) == ["PM2.5", "CO"]


@pytest.mark.parametrize("byte_count", [8, 600, 2000, 5000])
def test_a_truncated_xls_workbook_raises(xls_path, byte_count):
    xls_path.write_bytes(xls_path.read_bytes()[:byte_count])
    with pytest.raises(ValueError, match="damaged"):
        air.read(xls_path)
