import csv
import json
from html.parser import HTMLParser

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmeta.report import Figure, Report, Table, plots, write_figure, write_table
from fastmeta.report.formatting import choose_number_format
from fastmeta.report.writers import tables
from fastmeta.report.writers.cells import format_table

UNSAFE_TEXTS = [
    *("<script>alert(1)</script>", "=1+1", "{=1+1}", "@SUM(A1)", "-2+3", "https://example.invalid"),
    *(r"\input{x} 100% a_b &", "[bold red]x[/]", r"$\nothing$", "_hidden", "西安"),
]


class PageParser(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def build_unsafe_report():
    frame = pd.DataFrame(dict.fromkeys(UNSAFE_TEXTS[:3], UNSAFE_TEXTS) | {"value": -1.5})
    figure = Figure(
        "../up",
        lambda ax: plots.boxes(dict.fromkeys(UNSAFE_TEXTS[:-1], (1, 2)), ax=ax),
        UNSAFE_TEXTS[0],
        (4, 2),
    )
    table = Table("../t", frame, UNSAFE_TEXTS[0], UNSAFE_TEXTS[0])
    return Report(
        UNSAFE_TEXTS[0], UNSAFE_TEXTS, [table], [figure], {"seed": 7, UNSAFE_TEXTS[0]: UNSAFE_TEXTS[0]}
    )


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return build_unsafe_report().write(tmp_path_factory.mktemp("report") / "new" / "out").parent


def read_files(output_directory):
    return {
        path.relative_to(output_directory).as_posix(): path.read_bytes()
        for path in output_directory.rglob("*")
        if path.is_file()
    }


def test_output_directory_contains_exactly_the_report_files(output_directory):
    written = read_files(output_directory.parent)
    assert {name.removeprefix("out/") for name in written} == {
        *("report.html", "settings.json", "figures/up.png", "figures/up.pdf"),
        *("tables/t.csv", "tables/t.tex", "tables/tables.xlsx"),
    }
    assert written["out/figures/up.pdf"].startswith(b"%PDF")
    record = json.loads(written["out/settings.json"])
    assert record["settings"]["seed"] == 7 and record["versions"]["numpy"] == np.__version__


def test_html_is_escaped_and_self_contained(output_directory):
    page = PageParser((output_directory / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and set(UNSAFE_TEXTS) <= set(page.texts)
    assert [link[:14] for link in page.links] == ["data:image/png"]


def test_xlsx_has_no_formula_or_link(output_directory):
    sheet = openpyxl.load_workbook(output_directory / "tables/tables.xlsx").active
    assert [cell.value for cell in sheet["B"]] == ["=1+1", *UNSAFE_TEXTS]
    assert all(cell.data_type == "s" and not cell.hyperlink for cell in sheet["B"])
    assert sheet["D2"].value == -1.5


def test_csv_escapes_formulas_but_not_negative_numbers(output_directory):
    with (output_directory / "tables/t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert not any(cell[0] in "=+-@" for row in rows for cell in row[:3])
    assert [row[0].removeprefix("'") for row in rows[1:]] == UNSAFE_TEXTS and rows[1][3] == "-1.5"


def test_latex_escapes_commands(output_directory):
    text = (output_directory / "tables/t.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{x\} 100\% a\_b \&" in text and r"\textless{}script" in text
    assert r"\input" not in text and "\n[" not in text


def test_terminal_escapes_markup_and_control_codes(capsys):
    report = build_unsafe_report()
    report.tables[0].frame.iloc[0, 0] = report.title = "\x1b[2Jgone"
    report.show()
    output = capsys.readouterr().out
    assert "\x1b" not in output and output.count(r"\x1b[2Jgone") == 2
    assert all(output.count(text) >= 3 for text in UNSAFE_TEXTS)


def test_narrow_terminal_truncates_no_number(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "40")
    frame = pd.DataFrame([np.arange(12) + 123456], index=["model"])
    Report("t", tables=[Table("t", frame)]).show()
    output = capsys.readouterr().out
    assert all(str(value) in output for value in frame.iloc[0]) and output.count("model") > 1


def test_json_is_strict_and_preserves_precision():
    frame = pd.DataFrame(
        {"x": [0.1 + 0.2, np.inf], "n": pd.array([1, None], "Int64"), "level": pd.Categorical(["优", None])},
        index=pd.date_range("2020-01-01", periods=2),
    )
    text = Report("t", tables=[Table("days", frame)], values={"p": np.float32("nan")}).to_json()
    content = json.loads(text, parse_constant=pytest.fail)
    assert content["p"] is None
    assert content["days"] == [
        {"date": "2020-01-01", "x": 0.1 + 0.2, "n": 1, "level": "优"},
        {"date": "2020-01-02", "x": None, "n": None, "level": None},
    ]


def test_input_file_is_never_overwritten(tmp_path):
    source = tmp_path / "tables" / "t.csv"
    source.parent.mkdir()
    source.write_text("mine")
    table = Table("t", pd.DataFrame({"a": [1]}))
    with pytest.raises(ValueError, match="is an input"):
        Report("t", tables=[table], inputs=[source]).write(tmp_path)
    with pytest.raises(ValueError, match="is an input"):
        write_table(table.frame, tmp_path / "tables" / ".." / "tables" / "t.csv", [source])
    assert read_files(tmp_path) == {"tables/t.csv": b"mine"}


def test_interrupted_write_keeps_previous_report(tmp_path):
    def raise_interrupt(ax):
        raise KeyboardInterrupt

    Report("old", tables=[Table("t", pd.DataFrame({"a": [1]}))]).write(tmp_path)
    before = read_files(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        Report("new", [], [Table("t", pd.DataFrame({"a": [2]}))], [Figure("f", raise_interrupt)]).write(
            tmp_path
        )
    assert read_files(tmp_path) == before


def test_file_names_are_unique_ignoring_case(tmp_path):
    Report("t", tables=[Table(name, pd.DataFrame({"a": [1]})) for name in ("a", "A", "a?")]).write(tmp_path)
    assert len({path.name.lower() for path in tmp_path.glob("tables/*.csv")}) == 3


def test_long_table_spans_several_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SHEET_ROWS", 4)
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=10), "a": [*range(9), np.nan]})
    write_table(frame, tmp_path / "t.xlsx")
    sheets = pd.read_excel(tmp_path / "t.xlsx", sheet_name=None, engine="openpyxl").values()
    pd.testing.assert_frame_equal(pd.concat(sheets, ignore_index=True), frame, check_dtype=False)


def test_truncated_table_keeps_first_and_last_rows():
    content = format_table(Table("t", pd.DataFrame({"a": range(1000)})), 4)
    assert content.rows == [["0"], ["1"], ["..."], ["998"], ["999"]] and "4 of 1,000" in content.note


@given(st.lists(st.floats(1e-30, 1e30), min_size=1, max_size=5))
def test_nonzero_number_is_not_formatted_as_zero(values):
    assert all(float(format(value, choose_number_format(values))) > 0 for value in values)


def test_unknown_suffix_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        write_table(pd.DataFrame(), tmp_path / "t.doc")
    with pytest.raises(ValueError, match="must end in"):
        write_figure(Figure("f", print), tmp_path / "f.doc")
