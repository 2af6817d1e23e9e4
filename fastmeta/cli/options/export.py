"""Options that write one table or one figure of a report to a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from fastmeta._utils.file_ownership import check_output_path
from fastmeta.cli.console import print_note
lazy from fastmeta.report.model import Report, get_by_name
lazy from fastmeta.report.writers.figures import write_figure
lazy from fastmeta.report.writers.tables import write_table


@dataclass(frozen=True)
class ExportOptions:
    csv: Annotated[
        Path | None, Option("--csv", metavar="FILE", help="Also write the result to this .csv or .xlsx file.")
    ] = None
    plot: Annotated[
        Path | None,
        Option("--plot", metavar="FILE", help="Also draw the forecasts in this .png, .pdf or .svg file."),
    ] = None

    def check_paths(self, input_paths: Sequence[Path], force: bool, site_count: int = 1) -> None:
        """Fail before the command runs if a file could not be written afterwards."""
        if self.plot and site_count > 1:
            raise ValueError(
                f"--plot draws one site; got {site_count}. Select one with --site, or use --out DIR for all."
            )
        for option, path, suffixes in (
            ("--csv", self.csv, (".csv", ".xlsx")),
            ("--plot", self.plot, (".png", ".pdf", ".svg")),
        ):
            if path is None:
                continue
            if path.suffix.lower() not in suffixes:
                raise ValueError(f"{option} must end in {' or '.join(suffixes)}; got {path}.")
            check_output_path(path, input_paths, force)

    def write_files(self, report: Report, table_name: str, force: bool) -> None:
        """Write the table called ``table_name`` to ``csv``, and the first figure to ``plot``."""
        if self.csv:
            table = get_by_name(report.tables, table_name)
            write_table(table.frame, self.csv, report.inputs, force=force)
            print_note(f"Wrote {self.csv}.")
        if self.plot:
            write_figure(report.figures[0], self.plot, report.inputs, force=force)
            print_note(f"Wrote {self.plot}.")
