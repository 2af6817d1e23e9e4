"""Options for the format and destination of a command's report."""

import shlex
import sys
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from fastmeta.cli.console import current_arguments, print_note
from fastmeta.cli.options.common import check_writable_directory
lazy from fastmeta.report.builders.translation import translate_report
lazy from fastmeta.report.model import Report
lazy from fastmeta.report.writers.manifest import find_report_files


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"


@dataclass(frozen=True)
class OutputOptions:
    as_json: Annotated[
        bool, Option("--json", help="Print the result as JSON, and nothing else on stdout.")
    ] = False
    output_directory: Annotated[
        Path | None,
        Option(
            "--out",
            metavar="DIR",
            callback=check_writable_directory,
            help="Write an HTML report, figures (PNG, PDF), tables (xlsx, CSV, LaTeX) and the settings here.",
        ),
    ] = None
    force: Annotated[
        bool,
        Option("--force", help="Also replace files that fastmeta did not write, or that were edited since."),
    ] = False
    language: Annotated[
        Language, Option("--language", help="The language of notes, headings and figure labels.")
    ] = Language.ENGLISH

    def __post_init__(self) -> None:
        if self.output_directory is not None:
            find_report_files(self.output_directory, force=self.force)  # raises before the command runs

    def emit_report(self, report: Report) -> Report:
        """Print ``report`` in ``language``, write it to any ``output_directory``, and return it."""
        report = translate_report(report, self.language.value)
        report = replace(report, command=shlex.join(["fastmeta", *current_arguments.get()]))
        # A failure of either destination, such as a closed pipe, must not prevent the other.
        try:
            if self.as_json:
                print(report.to_json(), flush=True)
            else:
                report.show()
        finally:
            if self.output_directory is not None and not isinstance(sys.exception(), KeyboardInterrupt):
                page_path = report.write(self.output_directory, force=self.force)
                print_note(f"Wrote {page_path}, with its tables and figures.")
        return report
