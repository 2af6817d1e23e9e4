"""``fastmeta inspect``."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import FILES_HELP, Hourly, SourceOptions
lazy from fastmeta.air.reading.records import NotDailyError
lazy from fastmeta.air.source import get_valid_frames
lazy from fastmeta.report.builders.reading import build_account_report, build_sites_report


@dataclass(frozen=True)
class RequiredSourceOptions(SourceOptions):
    files: Annotated[list[Path], Argument(metavar="FILE", help=FILES_HELP)] = field()


def run_inspect(
    source_options: RequiredSourceOptions,
    *,
    hourly: Hourly = False,
    table: Annotated[bool, Option("--table", help="Read it as a general table, as --target does.")] = False,
    output: OutputOptions,
) -> None:
    """Show how a file is read: its columns, units, gaps, duplicates and index standard."""
    source = source_options.create_source()
    try:
        if table or hourly:
            report = build_account_report(source.read_table() if table else source.read_frame(hourly=True))
        else:
            sites = source.read_sites()
            frames = get_valid_frames(sites)
            report = (
                build_sites_report(sites, source.label) if len(sites) > 1 else build_account_report(frames[0])
            )
    except NotDailyError as error:
        if source_options.weather or source_options.standard or hourly:
            raise
        report = build_account_report(source.read_table())
        report.notes.insert(1, f"Read as a general table, which only --target can use. {error}")
    report.inputs = source.input_paths
    output.emit_report(report)
