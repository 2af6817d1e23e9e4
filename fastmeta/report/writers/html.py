"""A report as self-contained HTML."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2

from fastmeta.report.language import Translator
from fastmeta.report.model import Report
from fastmeta.report.plots.canvas import render_figure
from fastmeta.report.text import escape_control_characters
from fastmeta.report.writers.cells import format_table
from fastmeta.report.writers.figures import draw_figure
from fastmeta.report.writers.json_record import collect_provenance

MAX_ROWS = 400
PIXELS_PER_INCH = 120


def _iter_setting_rows(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A (name, value) row for each setting, and for each entry of a group of settings."""
    for name, value in values.items():
        if isinstance(value, dict) and any(isinstance(entry, dict) for entry in value.values()):
            yield from _iter_setting_rows(value)
        elif isinstance(value, dict):
            yield (
                escape_control_characters(name),
                escape_control_characters(", ".join(f"{key}={entry}" for key, entry in value.items())),
            )
        elif value is not None:
            yield (
                escape_control_characters(name),
                escape_control_characters(", ".join(map(str, value)) if isinstance(value, list) else value),
            )


def to_html(report: Report, images: Sequence[bytes] | None = None, whole_page: bool = True) -> str:
    """``images`` are the figures as PNG, if they have been drawn already."""
    if images is None:
        images = [render_figure(draw_figure(figure), "png") for figure in report.figures]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastmeta.report.writers", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["escape_control_characters"] = escape_control_characters
    environment.filters["translate"] = Translator(report.language).translate
    record = collect_provenance(report)
    return environment.get_template("page.html").render(
        report=report,
        whole_page=whole_page,
        tables=[(table, format_table(table, MAX_ROWS, report.language)) for table in report.tables],
        figures=[
            (figure, base64.b64encode(image).decode(), round(figure.size[0] * PIXELS_PER_INCH))
            for figure, image in zip(report.figures, images, strict=True)
        ],
        record=record,
        settings=list(_iter_setting_rows(record["settings"])),
    )
