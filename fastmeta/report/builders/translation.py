"""A report in another language. The column names of JSON, CSV and xlsx stay English, for programs."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fastmeta._utils.validation import check_choice
from fastmeta.report.formatting import flatten_frame
from fastmeta.report.language import LANGUAGES, Translator, use_translator
from fastmeta.report.model import Figure, Report, Table

# The cells of a column with more distinct texts are data, and are matched by exact key only.
MAX_TEMPLATED_CELLS = 200


def _translate_cells(column: pd.Series, translator: Translator) -> pd.Series:
    if column.dtype.kind == "b":
        return column.map({True: translator.translate_term("yes"), False: translator.translate_term("no")})
    if column.dtype.kind != "O":
        return column
    texts = {cell for cell in column if isinstance(cell, str)}
    translate = translator.translate if len(texts) <= MAX_TEMPLATED_CELLS else translator.translate_term
    translations = {text: translate(text) for text in texts}
    return column.astype(object).map(lambda cell: translations[cell] if isinstance(cell, str) else cell)


def _translate_table(table: Table, translator: Translator) -> Table:
    shown, translate = (
        flatten_frame(table.frame if table.shown is None else table.shown),
        translator.translate,
    )
    for index, heading in enumerate(shown.columns):
        if heading not in translator.verbatim:
            shown.isetitem(index, _translate_cells(shown.iloc[:, index], translator))
    return replace(
        table,
        title=translate(table.title),
        note=translate(table.note),
        shown=shown.rename(columns=translate),
        formats={translate(heading): spec for heading, spec in table.formats.items()},
        bold_cells=[(row, translate(heading)) for row, heading in table.bold_cells],
        colours={**table.colours, **{translate(text): colour for text, colour in table.colours.items()}},
    )


def _translate_figure(figure: Figure, translator: Translator) -> Figure:
    def draw_translated(ax: Any) -> None:
        with use_translator(translator):
            figure.draw(ax)

    return replace(figure, draw=draw_translated, caption=translator.translate(figure.caption))


def translate_report(report: Report, language: str) -> Report:
    """``report``, which is in English, with its notes, headings, captions and labels in ``language``."""
    if check_choice("language", language, LANGUAGES) == report.language:
        return report
    translator = Translator(language, frozenset(map(str, report.verbatim)))
    return replace(
        report,
        title=translator.translate(report.title),
        notes=[translator.translate(note) for note in report.notes],
        tables=[_translate_table(table, translator) for table in report.tables],
        figures=[_translate_figure(figure, translator) for figure in report.figures],
        language=language,
    )
