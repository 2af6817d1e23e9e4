"""A report in the terminal. Every string is wrapped in ``Text``, which Rich does not parse as markup."""

from rich import box
from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from fastmeta.report.model import Report, Table
from fastmeta.report.text import escape_control_characters, make_encodable
from fastmeta.report.writers.cells import format_table, group_columns

MAX_PARAGRAPH_WIDTH = 110


def _print_paragraph(console: Console, text: str, style: str = "") -> None:
    # Piped text stays on one line, where grep can find it.
    width = min(console.width, MAX_PARAGRAPH_WIDTH)
    console.print(
        Text(make_encodable(escape_control_characters(text), console.encoding), style),
        width=width,
        soft_wrap=not console.is_terminal,
    )


def _print_table(console: Console, table: Table, language: str) -> None:
    def create_cell(row: int, column: int) -> Text:
        text, style = content.rows[row][column], "bold" * ((row, column) in content.bold_cells)
        has_mark = text in table.colours and console.is_terminal
        mark = Text(make_encodable("■ ", console.encoding), table.colours[text]) if has_mark else Text()
        return Text.assemble(mark, make_encodable(text, console.encoding), style=style)

    content = format_table(table, table.terminal_rows, language)
    console.print()
    if table.title:
        _print_paragraph(console, table.title, "bold")
    for group_index, column_indices in enumerate(group_columns(content, console.width)):
        rendered_table = rich_table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for column in column_indices:
            rendered_table.add_column(
                Text(make_encodable(content.header[column], console.encoding)),
                justify="right" if content.is_numeric[column] else "left",
                overflow="fold",
            )
        for row in range(len(content.rows)):
            rendered_table.add_row(*(create_cell(row, column) for column in column_indices))
        if group_index:
            console.print()
        console.print(rendered_table)
    if content.note:
        _print_paragraph(console, content.note, "dim")


def print_report(report: Report) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 10_000
    _print_paragraph(console, report.title, "bold")
    for note in report.notes:
        _print_paragraph(console, note)
    for table in report.tables:
        if table.terminal_rows:
            _print_table(console, table, report.language)
