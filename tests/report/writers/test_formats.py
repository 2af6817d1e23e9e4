import io
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fastmeta.report import Report, Table, write_table
from fastmeta.report.writers.latex import escape_latex, to_latex

HEADINGS = ["NO₂ (µg/m³)", "T ℃", "Δθ ≤ 5", "西安", "Москва", "größe", "😀", "㎍", "x⁻¹", "[a]_b"]


def test_scripts_and_symbols_become_latex_commands():
    assert escape_latex("NO₂ ℃ Ω") == r"NO\textsubscript{2} $^\circ$C $\Omega$"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile_and_fit_page(tmp_path):
    frames = {
        "long": pd.DataFrame({"row": range(200), "value": np.linspace(0, 1, 200)}),
        "wide": pd.DataFrame(np.arange(3 * 900).reshape(3, 900)),
        "unicode": pd.DataFrame([HEADINGS], columns=HEADINGS),
    }
    tables = (Table(name, frame, f"{name} 西 NO₂", "A long note. " * 20) for name, frame in frames.items())
    preamble = r"\documentclass[12pt]{article}\usepackage{booktabs,graphicx}\begin{document}"
    source = "\n".join([preamble, *map(to_latex, tables), r"\typeout{tables: \thetable}\end{document}"])
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    log = process.stdout.decode(errors="replace")
    assert process.returncode == 0, log[-2000:]
    assert "Float too large" not in log and "Overfull" not in log and "tables: 3" in log
    assert all(f"\n{row} & " in source for row in range(200))


def test_xlsx_preserves_extra_columns_and_long_integers(tmp_path):
    values = 10**17 + np.arange(16_390)
    write_table(pd.DataFrame([values]), tmp_path / "t.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "t.xlsx", read_only=True)
    assert [int(value) for sheet in workbook for value in list(sheet.values)[1]] == list(values)


def test_xlsx_rejects_overlong_text(tmp_path):
    with pytest.raises(ValueError, match="40,000 characters"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("encoding", "city"), [("cp936", "西安"), ("cp1252", r"\u897f"), ("ascii", r"\u897f")]
)
def test_show_supports_legacy_encodings(monkeypatch, encoding, city):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    frame = pd.DataFrame({"NO₂ µg/m³": [*HEADINGS, None, "1 ± 2"]})
    Report("R² 😀", HEADINGS, [Table("t", frame, colours={"西安": "#ff0000"})]).show()
    stream.flush()
    output = stream.buffer.getvalue().decode(encoding)
    assert "NO2" in output and city in output
