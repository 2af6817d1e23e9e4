"""Tables as LaTeX that fits the page and compiles with pdfLaTeX, XeLaTeX and LuaLaTeX."""

import itertools
import unicodedata
from collections.abc import Sequence

from fastmeta._utils.file_ownership import LATEX_HEADER
from fastmeta.report.model import Table
from fastmeta.report.text import escape_control_characters
from fastmeta.report.writers.cells import FormattedTable, format_table, group_columns

MAX_ROWS = 200
ROWS_PER_PAGE = 32  # leaves room for a long caption in a 12 pt article
MAX_LINE_WIDTH = 150  # in characters; a wider table would be scaled until it is unreadable
MAX_PENDING_FLOATS = 12

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_MATH = {
    **{chr(0x3B1 + index): rf"\{name}" for index, name in enumerate(_GREEK.split()) if name != "-"},
    **dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", (rf"\mathrm{{{letter}}}" for letter in "oABEZHIKMNOPTYX"), strict=True)),
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "Θ": r"\Theta", "Λ": r"\Lambda", "Ξ": r"\Xi", "Π": r"\Pi"},
    **{"Σ": r"\Sigma", "Φ": r"\Phi", "Ψ": r"\Psi", "Ω": r"\Omega", "∆": r"\Delta", "µ": r"\mu"},
    **{"±": r"\pm", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "×": r"\times", "÷": r"\div"},
    **{"·": r"\cdot", "⋅": r"\cdot", "−": "-", "∞": r"\infty", "√": r"\surd", "∑": r"\sum", "∂": r"\partial"},
    **{"→": r"\to", "←": r"\gets", "↑": r"\uparrow", "↓": r"\downarrow", "°": r"^\circ", "′": "'", "⁄": "/"},
}
_ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ these would be read as its argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
    | {character: f"${command}$" for character, command in _MATH.items()}
    # LaTeX's default font encoding lacks these.
    | {character: rf"\UseTextSymbol{{T1}}{{{character}}}" for character in "ÐðÞþ«»‹›„‚ĐđŊŋĄąĘęĮįŲųǪǫ˛"}
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    normalized = unicodedata.normalize("NFKC", character)  # ℃ is °C, and ㎍ is μg
    if normalized == character:
        return character
    if command := _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{command}{{{escape_latex(normalized)}}}"
    return escape_latex(normalized)


def escape_latex(text: str) -> str:
    return "".join(map(_escape_character, unicodedata.normalize("NFC", escape_control_characters(text))))


def _declare_fallbacks(source: str) -> list[str]:
    """Make pdfLaTeX print the code point of a character that no package defines, instead of failing."""
    lines = []
    for character in sorted(set(source)):
        if not character.isascii():
            name = rf"\csname u8:\detokenize{{{character}}}\endcsname"
            line = rf"\expandafter\providecommand{name}{{{{[}}U+{ord(character):04X}{{]}}}}"
            is_wide = unicodedata.east_asian_width(character) == "W" and ord(character) <= 0xFFFF
            lines.append(rf"\ifdefined\CJKfamily\else{line}\fi" if is_wide else line)
    return lines


def _format_float(
    content: FormattedTable, rows: Sequence[int], columns: list[int], caption: str, rows_per_group: int
) -> list[str]:
    def format_body_cell(row: int, column: int) -> str:
        text = escape_latex(content.rows[row][column])
        return rf"\textbf{{{text}}}" if (row, column) in content.bold_cells else text

    header = " & ".join(escape_latex(content.header[column]) for column in columns) + r" \\"
    body = [" & ".join(format_body_cell(row, column) for column in columns) + r" \\" for row in rows]
    if rows_per_group > 1:
        for index in range(rows_per_group, len(body), rows_per_group):
            body[index] = rf"\addlinespace {body[index]}"
    alignment = "".join("r" if content.is_numeric[column] else "l" for column in columns)
    lines = [
        r"\centering\small",
        caption,
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrinks only if too wide
        rf"\begin{{tabular}}{{{alignment}}}",
        *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}}",
    ]
    return [r"\begin{table}", *_declare_fallbacks("".join(lines)), *lines, r"\end{table}"]


def to_latex(table: Table, language: str = "en") -> str:
    """``table`` environments for booktabs: one for each part that fits a page, all under one number."""
    content = format_table(table, MAX_ROWS, language)
    caption = ". ".join(filter(None, [table.title.rstrip("."), content.note])) or table.name
    title = escape_latex(table.title or table.name)
    captions = itertools.chain(
        [rf"\caption{{{escape_latex(caption)}}}"],
        itertools.repeat(rf"\addtocounter{{table}}{{-1}}\caption[]{{{title} (continued)}}"),
    )
    page_length = ROWS_PER_PAGE // table.rows_per_group * table.rows_per_group or ROWS_PER_PAGE
    pages = list(itertools.batched(range(len(content.rows)), page_length, strict=False)) or [()]
    lines = [LATEX_HEADER]
    parts = itertools.product(group_columns(content, MAX_LINE_WIDTH), pages)
    for part_count, (columns, rows) in enumerate(parts, start=1):
        lines += _format_float(content, rows, columns, next(captions), table.rows_per_group)
        if part_count % MAX_PENDING_FLOATS == 0:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"
