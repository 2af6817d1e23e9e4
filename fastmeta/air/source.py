"""A source of data: air-quality files, general tables, or the simulated city."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fastmeta import air
from fastmeta.air.reading.columns import standardize_columns
from fastmeta.air.reading.names import classify_column, classify_columns
from fastmeta.air.reading.records import NotDailyError
from fastmeta.air.standards import CURRENT_EDITION, get_standard
from fastmeta.io.parsing.dates import SECONDS_PER_DAY
from fastmeta.io.period import parse_period
from fastmeta.io.sites import find_site_index

# The keyword arguments of `air.read` that also apply to a general table, and to the simulated city.
TABLE_OPTIONS = ("columns", "site", "date_order", "sheet", "start", "end", "encoding", "missing_values")
SIMULATION_OPTIONS = ("start", "end", "standard")

type SiteResults = dict[str, pd.DataFrame | ValueError]


def get_valid_frames(sites: SiteResults) -> list[pd.DataFrame]:
    """The frames among ``sites``. If there are only errors, raise the first."""
    frames = [frame for frame in sites.values() if not isinstance(frame, ValueError)]
    if not frames:
        raise next(iter(sites.values()))
    return frames


@dataclass(frozen=True)
class DataSource:
    """``files`` with the ``options`` of `air.read`; without files, ``simulated_days`` of the simulated city.

    The ``read_*`` methods only read. The ``load_*`` methods also check that the data can be modelled, and
    pass a one-line summary to ``notify``.
    """

    files: Sequence[Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    simulated_days: int = 730
    notify: Callable[[str], None] = lambda summary: None

    @property
    def site(self) -> str | None:
        return self.options.get("site")

    @property
    def weather_path(self) -> Path | None:
        return self.options.get("weather")

    @property
    def input_paths(self) -> list[Path]:
        """Every file that is read, and therefore must not be overwritten."""
        return [*self.files, *([self.weather_path] if self.weather_path else ())]

    @property
    def label(self) -> str:
        if not self.files:
            return "the simulated city"
        suffix = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        return f"{self.site + ', ' if self.site else ''}{self.files[0].name}{suffix}"

    def read_frame(self, hourly: bool = False) -> pd.DataFrame:
        """One site, as `air.read` returns it."""
        if self.files:
            return air.read(self.files, hourly=hourly, **self.options)
        if hourly:
            raise ValueError("--hourly needs a FILE of hourly data: the simulated city is daily.")
        return self._simulate_city()

    def read_sites(self) -> SiteResults:
        """Every site, or only ``site`` if that is set."""
        if self.files and self.site is None:
            return air.read_sites(self.files, **self.options)
        frame = self.read_frame()
        return {frame.attrs["site"] or self.label: frame}

    def read_table(self) -> pd.DataFrame:
        """The files as a general table, as `air.read_table` returns it."""
        for name in ("weather", "standard", "values", "hour_ending"):
            if (value := self.options.get(name)) and (name, value) != ("values", "concentration"):
                raise ValueError(
                    f"--{name.replace('_', '-')} needs daily or hourly air-quality data, but {self.label} "
                    "is read as a general table."
                )
        return air.read_table(self.files, **self._select_options(*TABLE_OPTIONS))

    def read_weather(self) -> pd.DataFrame | None:
        """All days of the weather file, including those after the air-quality data."""
        if self.weather_path is None:
            return None
        options = self._select_options("site", "date_order", "encoding")
        return air.read_weather(self.weather_path, columns=self.options.get("weather_columns"), **options)

    def read_weather_by_site(self, site_names: Sequence[str]) -> dict[str, Any] | None:
        """`read_weather` for each site, paired as `air.read` pairs them. Another site's weather is None."""
        if self.weather_path is None:
            return None
        names = list(site_names)
        if len(names) == 1 and self.site:
            return dict.fromkeys(names, self.read_weather())
        try:
            weather = self.read_weather()
        except ValueError:  # the file has several sites; `load_sites` has already raised any other error
            options = self._select_options("date_order")
            frames = air.read_sites(self.weather_path, self.options.get("weather_columns"), **options)
            by_index = {find_site_index(names, name): frame for name, frame in frames.items()}
            return {name: by_index[index] for index, name in enumerate(names) if index in by_index}
        site_index = None if weather is None else find_site_index(names, weather.attrs["site"] or "")
        return {name: weather if site_index in (None, index) else None for index, name in enumerate(names)}

    def load_days(self) -> pd.DataFrame:
        """One site, with one row a day."""
        frame = self.read_frame()
        air.check_for_modelling(frame)
        return self._emit_summary(frame)

    def load_sites(self) -> SiteResults:
        """Each site's days, or the error that prevents modelling it. Raises if every site has an error."""
        sites = self.read_sites()
        for name, frame in sites.items():
            try:
                if not isinstance(frame, ValueError):
                    air.check_for_modelling(frame)
            except ValueError as error:
                sites[name] = error
        frames = get_valid_frames(sites)
        if len(sites) == 1:
            self._emit_summary(frames[0])
        else:
            standards = sorted({frame.attrs["standard"] or "no known standard" for frame in frames})
            self.notify(
                f"{self.label}: {len(frames)} of {len(sites)} sites can be used; "
                f"AQI by {' or '.join(standards)}."
            )
        return sites

    def load_table(self) -> pd.DataFrame:
        """The files as a general table, with their own column names and units."""
        return self._emit_summary(self.read_table())

    def load_for_target(self, *targets: str) -> pd.DataFrame:
        """`load_days` if ``targets`` are the AQI or pollutants of a dated file, else `load_table`."""
        if not self.files or self.weather_path:
            return self.load_days()
        if all(classify_column(target).role in ("aqi", *air.POLLUTANTS) for target in targets):
            try:
                return self.load_days()
            except NotDailyError as error:
                if not targets:
                    hint = "\nFor a table of another kind, give --target COLUMN."
                    raise ValueError(f"{error}{'' if '--target' in str(error) else hint}") from None
        return self.load_table()

    def load_standardized(self) -> pd.DataFrame:
        """`load_days`, or the rows of a table without dates, with the standard column names and units."""
        try:
            return self.load_days()
        except NotDailyError:
            return self._emit_summary(standardize_columns(self.read_table()))

    def load_for_index(self, hourly: bool = False) -> tuple[pd.DataFrame, str | None]:
        """The rows whose AQI is to be computed, dated or not, and the name of the standard to use."""
        try:
            frame = self.read_frame(hourly)
            air.check_for_modelling(frame)
            standard = frame.attrs["standard"]
            if "aqi" not in frame:
                raise ValueError(
                    f"{self.label} has no pollutants and no AQI; its columns are {', '.join(frame.columns)}. "
                    'Name a pollutant with --columns "NAME=pm25".'
                )
        except NotDailyError:
            # The index needs no dates, but it is undefined for monthly means.
            frame = replace(self, options={**self.options, "standard": None}).read_table()
            standard = get_standard(self.options.get("standard") or CURRENT_EDITION).name
            roles = {column.role for column in classify_columns(list(frame))}
            if air.account(frame).first or roles.isdisjoint(air.POLLUTANTS):
                raise
        return self._emit_summary(frame), standard

    def format_summary(self, frame: pd.DataFrame) -> str | None:
        """One line on how ``frame`` was read, or None for the simulated city."""
        return air.account(frame).format_summary() if self.files else None

    def _emit_summary(self, frame: pd.DataFrame) -> pd.DataFrame:
        self.notify(
            self.format_summary(frame)
            or f"No file given: using {len(frame):,} days of a simulated city; AQI by "
            f"{frame.attrs['standard']}."
        )
        return frame

    def _select_options(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def _simulate_city(self) -> pd.DataFrame:
        start, end, standard = map(self.options.get, SIMULATION_OPTIONS)
        frame = air.simulated_city(self.simulated_days)
        if standard is not None:
            index = air.aqi(frame, standard)
            frame["aqi"], frame.attrs["standard"] = index["aqi"], index.attrs["standard"]
        day_numbers = frame.index.to_numpy().astype("int64") // SECONDS_PER_DAY
        return frame.iloc[parse_period(start, end).select_rows(day_numbers, "The simulated city")]
