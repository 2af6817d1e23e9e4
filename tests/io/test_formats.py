"""`read_table` and `air.read` give the same values for one table in many formats and layouts."""

import csv
import datetime
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastmeta import air
from fastmeta.io.formats import delimited

DAYS = pd.date_range("2024-01-09", periods=8, name="date", unit="s")
EXPECTED = pd.DataFrame(
    {
        "pm25": [12.0, 48, 130, 75, 33, 9, 61, 20],
        "co": [0.5, 1.25, 2, 1.1, 0.7, 0.4, 0.9, 0.6],
        "temp": [-3.5, 2, 0, -11.2, 4.1, 6, -0.5, 1],
        "pressure": [1021.5, 1018, 1009.2, 998.7, 1003, 1030.1, 1025, 1011.9],
    },
    index=DAYS,
)
ROWS = [["date", *EXPECTED]] + [
    [f"{day:%Y-%m-%d}", *(f"{value:g}" for value in row)] for day, row in EXPECTED.iterrows()
]


def format_csv(rows=ROWS, delimiter=",", lineterminator="\n", **dialect):
    csv.writer(out := io.StringIO(), delimiter=delimiter, lineterminator=lineterminator, **dialect).writerows(
        rows
    )
    return out.getvalue()


def map_numbers(format_cell):
    return [ROWS[0], *([row[0], *map(format_cell, row[1:])] for row in ROWS[1:])]


def map_dates(format_cell):
    return [ROWS[0], *([format_cell(day), *row[1:]] for day, row in zip(DAYS, ROWS[1:], strict=True))]


def format_european(cell, group="."):
    return f"{float(cell):,g}".translate({ord(","): group, ord("."): ","})


LAYOUTS = {
    "plain": ROWS,
    "titles": [["Air quality, January"], [], ["Exported", "2024-03-04"], ["Rows", "8"], *ROWS],
    "comments": [["# Station: 12"], ["# Source: office"], *ROWS],
    "long preamble": [*[[f"Note {n}"] for n in range(40)], *ROWS],
    "units row": [ROWS[0], ["", "µg/m³", "mg/m³", "°C", "hPa"], *ROWS[1:]],
    "group row": [["When", "Pollution", "", "Weather", ""], *ROWS],
    "merged header": [["date", "Pollution", "", "Weather", ""], ["", *EXPECTED], *ROWS[1:]],
    "empty rows": [*ROWS[:3], [], [""] * 5, *ROWS[3:], [""] * 5, []],
    "repeated header": [*ROWS[:5], *ROWS[:1], *ROWS[5:]],
    "total": [*ROWS, ["Total", *EXPECTED.sum().astype(str)]],
    "mean and note": [*ROWS, ["月均值", *EXPECTED.mean().astype(str)], [], ["注：数据未经审核"]],
    "offset": [[], *(["", *row] for row in ROWS)],
    "trailing separators": [[*row, "", ""] for row in ROWS],
    "newest first": [ROWS[0], *ROWS[:0:-1]],
    "columns reversed": [row[::-1] for row in ROWS],
    "row numbers": [["", *ROWS[0]], *([str(n), *row] for n, row in enumerate(ROWS[1:]))],
    "minus sign": map_numbers(lambda cell: cell.replace("-", "−")),
    "brackets": map_numbers(lambda cell: re.sub("-(.*)", r"(\1)", cell)),
    "trailing minus": map_numbers(lambda cell: re.sub("-(.*)", r"\1-", cell)),
    "exponents": map_numbers(lambda cell: f"{float(cell):E}"),
    "thousands": map_numbers(lambda cell: f"{float(cell):,g}"),
    "decimal comma": map_numbers(lambda cell: cell.replace(".", ",")),
    "thousands points": map_numbers(format_european),
    "thousands spaces": map_numbers(lambda cell: format_european(cell, "\u00a0")),
    "full width": map_numbers(lambda cell: "".join(chr(ord(letter) + 0xFEE0) for letter in cell)),
    "units in cells": [
        ROWS[0],
        *([d, f"{a} µg/m3", f"{b}mg/m³", f"{c}℃", f"{p} hPa"] for d, a, b, c, p in ROWS[1:]),
    ],
}
DATE_FORMATS = [
    *(
        "%Y%m%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m-%d-%y",
        "%d/%m/%y",
    ),
    *(
        "%y-%m-%d",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %b %Y",
        "%Y-%m-%d 星期二",
        "%Y-%m-%dT00:00:00+08:00",
    ),
    *("%Y-%m-%d 00:00:00.000", "%m/%d/%Y 12:00:00 AM", " %Y-%m-%d ", "%Y-%m-%dT00:00Z"),
]
TEXTS = {
    **{name: format_csv(rows) for name, rows in LAYOUTS.items()},
    **{
        variant: format_csv(map_dates(lambda day, variant=variant: day.strftime(variant)))
        for variant in DATE_FORMATS
    },
    **{f"separator {separator!r}": format_csv(delimiter=separator) for separator in "\t;|， "},
    **{f"line end {end!r}": format_csv(lineterminator=end) for end in ("\r\n", "\r")},
    "unpadded": format_csv(map_dates(lambda day: f"{day.year}-{day.month}-{day.day}")),
    "serial": format_csv(map_dates(lambda day: (day - pd.Timestamp("1899-12-30")).days)),
    "unix": format_csv(map_dates(lambda day: int(day.timestamp()))),
    "semicolons and decimal commas": format_csv(map_numbers(format_european), ";"),
    "tabs and decimal commas": format_csv(map_numbers(format_european), "\t"),
    "quoted": format_csv(quoting=csv.QUOTE_ALL),
    "spaced": format_csv(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "aligned": "\n".join("".join(cell.rjust(12) for cell in row) for row in ROWS),
    "sep line": "sep=;\n" + format_csv(delimiter=";"),
    "fenced": f"```csv\n{format_csv()}```\n",
    "wordy footer": format_csv() + "Source: a, b, c, d, e, f, g, h\n",
    "R row names": format_csv([ROWS[0], *([n, *row] for n, row in enumerate(ROWS[1:], 1))]),
    "BOM on two lines": "\ufeff" + format_csv().replace("\n", "\n\ufeff", 1),
    "end-of-file mark": format_csv() + "\x1a",
}


def assert_expected_values(path):
    for frame in (air.read(path), air.read_table(path)):
        pd.testing.assert_frame_equal(frame[EXPECTED.columns], EXPECTED, check_freq=False, check_exact=True)
        assert set(frame) <= {"aqi", *EXPECTED}


@pytest.mark.parametrize("variant", TEXTS)
def test_text_variants_give_the_same_values(tmp_path, variant):
    (path := tmp_path / "air.CSV").write_bytes(TEXTS[variant].encode())
    assert_expected_values(path)


def convert_cell(cell):
    if re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
        return datetime.date.fromisoformat(cell)
    return float(cell) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell) else cell


@pytest.mark.parametrize("variant", LAYOUTS)
def test_workbook_layouts_give_the_same_values(write_workbook, variant):
    rows = LAYOUTS[variant]
    if "thousands " not in variant:
        rows = [list(map(convert_cell, row)) for row in rows]
    assert_expected_values(write_workbook(notes=[["Made", 2024], ["By", "the office"]], data=rows, empty=[]))


@pytest.mark.parametrize(
    "variant", [variant for variant in LAYOUTS if variant not in ("newest first", "columns reversed")]
)
def test_undated_layouts_give_the_same_values(write_csv, variant):
    rows = [
        [re.sub(r"^2024-01-(\d\d)$", r"sample \1", cell).replace("date", "id") for cell in row]
        for row in LAYOUTS[variant]
    ]
    frame = air.read_table(write_csv(format_csv(rows)))
    pd.testing.assert_frame_equal(frame.drop(columns="id"), EXPECTED.reset_index(drop=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("rows", [3, 400])
@pytest.mark.parametrize("cell", ["16℃", "16"])
def test_encoding_is_detected(write_csv, encoding, rows, cell):
    lines = [f"{day:%Y-%m-%d},阿坝,优,{cell}" for day in pd.date_range("2020", periods=rows)]
    frame = air.read(write_csv("\n".join(["日期,城市,质量等级,最高气温", *lines]), encoding))
    assert frame.attrs["site"] == "阿坝" and frame["temp_max"].tolist() == [16] * rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_encoding_is_detected_from_the_end_of_a_long_file(write_csv, encoding):
    frame = air.read_table(write_csv("x,city\n" + "1,Lhasa\n" * 50_000 + "2,拉萨\n" * 60_000, encoding))
    assert frame["city"].value_counts().to_dict() == {"Lhasa": 50_000, "拉萨": 60_000}


def test_windows_1252_keeps_its_units(write_csv):
    frame = air.read(write_csv("date,CO (µg/m3),temp (°F)\n2024-01-20,90,50\n", "cp1252"))
    assert frame.iloc[0][["co", "temp"]].tolist() == pytest.approx([0.09, 10])


@pytest.mark.parametrize(
    "cell", ["", "NA", "n/a", "-", "—", "--", "999999", "-999", "#DIV/0!", "inf", "缺测", "about 9"]
)
def test_missing_value_markers_become_nan(write_csv, cell):
    path = write_csv(format_csv([*ROWS[:1], [ROWS[1][0], cell, *ROWS[1][2:]], *ROWS[2:]]))
    for frame in (air.read(path), air.read_table(path)):
        np.testing.assert_array_equal(frame["pm25"], [np.nan, *EXPECTED["pm25"][1:]])
        assert air.account(frame).missing["pm25"] == 1
        assert ("about 9" in str(air.account(frame))) == (cell == "about 9")


@pytest.mark.parametrize(
    "variant",
    ["plain", "empty rows", "mean and note", "semicolons and decimal commas", "aligned", "quoted", "%Y%m%d"],
)
@pytest.mark.parametrize("size", [1, 50])
def test_a_large_file_is_read_in_chunks(write_csv, monkeypatch, variant, size):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", size)
    assert_expected_values(write_csv("\n" + TEXTS[variant]))


@pytest.mark.parametrize("size", [1, 25, 10**6])
def test_chunks_preserve_quoted_newlines_and_row_numbers(write_csv, monkeypatch, size):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", size)
    assert air.read_table(write_csv("x,note\n" + '1,"a\n2,b"\n' * 9))["note"].tolist() == ["a 2,b"] * 9
    with pytest.raises(ValueError, match="row 122 has more cells"):
        air.read_table(write_csv("x,y\n" + "1,2\n" * 120 + "1,2,5\n" + "1,2\n" * 9))


REUSE_TMP_PATH = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)


@REUSE_TMP_PATH
@given(
    values=st.lists(
        st.tuples(st.integers(1, 90_000), st.none() | st.integers(-400, 400)), min_size=2, max_size=30
    ),
    first=st.dates(datetime.date(1995, 1, 1), datetime.date(2040, 1, 1)),
    dates=st.sampled_from([variant for variant in DATE_FORMATS if "%y" not in variant]),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"]),
    title=st.sampled_from(["", "空气质量日报\n", "Report; 2024, draft\n\n"]),
    shuffle=st.randoms(use_true_random=False),
)
def test_a_table_round_trips_unless_its_dates_are_ambiguous(
    tmp_path, values, first, dates, separator, decimal, encoding, title, shuffle
):
    index = pd.date_range(first, periods=len(values), name="date", unit="s")
    expected = pd.DataFrame(values, index, ["pm10", "temp"], dtype=float) / [100, 10]
    expected.iloc[0] = [50, 0.5]
    shuffled = expected.iloc[shuffle.sample(range(len(expected)), len(expected))]
    body = shuffled.to_csv(sep=separator, decimal=decimal, date_format=dates)
    (path := tmp_path / "air.csv").write_bytes((title + body).encode(encoding))
    try:
        frame = air.read(path)
    except ValueError as error:
        assert "ambiguous" in str(error) and index.day.max() <= 12
        frame = air.read(path, date_order="dmy" if dates.startswith("%d") else "mdy")
    pd.testing.assert_frame_equal(frame[expected.columns], expected, check_freq=False)


@REUSE_TMP_PATH
@given(
    st.lists(
        st.tuples(st.integers(0, 330), st.integers(0, 40), st.text(',;"\n\r\t\0 .:-/019e年', max_size=6)),
        max_size=5,
    )
)
def test_a_corrupted_file_is_read_or_raises_with_its_name(tmp_path, edits):
    damaged = format_csv()
    for index, length, insert in edits:
        damaged = damaged[:index] + insert + damaged[index + length :]
    (path := tmp_path / "air.csv").write_bytes(damaged.encode())
    for read in (air.read, air.read_table):
        try:
            assert len(read(path))
        except ValueError as error:
            assert "air.csv" in str(error)
