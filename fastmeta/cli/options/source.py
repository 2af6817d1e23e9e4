"""Options that select the data and configure its reader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fastmeta.cli.console import print_note
lazy from fastmeta.air.source import SIMULATION_OPTIONS, DataSource

FILES_HELP = "CSV, TSV, xlsx, xls or .mat files."

Hourly = Annotated[bool, Option("--hourly", help="Keep an hourly file's hours, and use the 1-hour tables.")]


@dataclass(frozen=True)
class SourceOptions:
    """Every field but ``files`` is a keyword argument of `air.read`, and is None unless it was given."""

    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=FILES_HELP, show_default=False)] = None
    site: Annotated[
        str | None, Option(metavar="NAME", help="The city or station, if the file holds several.")
    ] = None
    columns: Annotated[
        str | None,
        Option(
            metavar="NAMES", help='Name every column ("date,-,aqi"; - leaves one out) or some ("OLD=pm25").'
        ),
    ] = None
    weather: Annotated[
        Path | None, Option(metavar="FILE", help="A file whose weather is joined by date.")
    ] = None
    weather_columns: Annotated[str | None, Option(metavar="NAMES", help="As --columns, for --weather.")] = (
        None
    )
    start: Annotated[str | None, Option(metavar="DATE", help="The first day to use, such as 2021-03-01.")] = (
        None
    )
    end: Annotated[str | None, Option(metavar="DATE", help="The last day to use.")] = None
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="How to read dates like 01/02/2024.")
    ] = None
    sheet: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The workbook's sheet (default: its largest table), or a .mat file's variables: X,y.",
        ),
    ] = None
    standard: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Give the AQI by HJ633-2026, HJ633-2012 or EPA-2024. "
            "Default: the file's own, else the one in force.",
        ),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as big5 or cp949. Default: detected.")
    ] = None
    missing_values: Annotated[
        str | None,
        Option(metavar="CODES", help='More codes for a missing value ("-1,ND"); "" turns detection off.'),
    ] = None
    values: Annotated[
        str | None,
        Option(metavar="subindex|concentration", help="What the pollutant columns contain, if ambiguous."),
    ] = None
    hour_ending: Annotated[
        bool | None,
        Option(
            "--hour-ending/--hour-starting",
            help="Whether each time is the end of its hour. Default: detected.",
            show_default=False,
        ),
    ] = None

    def get_read_options(self) -> dict[str, Any]:
        """The options that were given, as keyword arguments of `air.read`."""
        return {name: value for name, value in vars(self).items() if name != "files" and value is not None}

    def create_source(self, **arguments: Any) -> DataSource:
        """Check the combination of options, and pass them and ``arguments`` to `DataSource`."""
        options = self.get_read_options()
        for name in options:
            if not self.files and name not in SIMULATION_OPTIONS:
                raise ValueError(f"--{name.replace('_', '-')} needs a FILE of air-quality data; got none.")
        if self.weather_columns and not self.weather:
            raise ValueError(f"--weather-columns {self.weather_columns!r} needs --weather FILE.")
        return DataSource(self.files or (), options, notify=print_note, **arguments)
