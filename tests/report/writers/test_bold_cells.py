import pandas as pd

from fastmeta.report import Report, Table
from fastmeta.report.writers.cells import format_table
from fastmeta.report.writers.latex import to_latex

FRAME = pd.DataFrame({"name": [f"<{row}>" for row in range(40)], "cost": range(40)})


def test_bold_cells_follow_their_rows_in_every_format():
    table = Table("costs", FRAME, bold_cells=[(0, "cost"), (20, "cost"), (39, "name")])
    assert format_table(table, 4).bold_cells == {(0, 1), (4, 0)}
    assert to_latex(table).count(r"\textbf") == 3 and r"\textbf{20}" in to_latex(table)
    assert "<b>&lt;39&gt;</b>" in Report("", tables=[table]).to_html()


def test_latex_pages_break_between_groups():
    first_page = to_latex(Table("costs", FRAME, rows_per_group=5)).partition(r"\end{table}")[0]
    assert "& 29 " in first_page and "& 30 " not in first_page
