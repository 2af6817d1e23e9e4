"""``fastmeta aqi``."""

from dataclasses import dataclass
from pathlib import Path

from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import Hourly, SourceOptions
lazy from fastmeta.report.builders.index import build_index_report


@dataclass(frozen=True)
class IndexSourceOptions(SourceOptions):
    """Hides the weather options, which the index does not use."""

    weather: Path | None = None
    weather_columns: str | None = None


def run_aqi(source_options: IndexSourceOptions, *, hourly: Hourly = False, output: OutputOptions) -> None:
    """Compute each day's official index, with its level, colour, primary pollutant and sub-indices."""
    source = source_options.create_source()
    frame, standard = source.load_for_index(hourly)
    report = build_index_report(frame, standard, hourly, source.label)
    report.inputs = source.input_paths
    output.emit_report(report)
