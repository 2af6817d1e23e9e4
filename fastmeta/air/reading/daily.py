"""Reading air-quality and weather files as daily frames."""

from typing import Any

import numpy as np
import pandas as pd

from fastmeta._utils.validation import check_choice
from fastmeta.air.reading.columns import get_column_key
from fastmeta.air.reading.layouts import read_records
from fastmeta.air.reading.records import check_not_monthly
from fastmeta.air.reading.site_frame import AIR_KEYS, build_site_frame
from fastmeta.air.reading.weather import WeatherReader
from fastmeta.air.standards import get_standard
from fastmeta.io.account import account as get_account
from fastmeta.io.files import Paths
from fastmeta.io.grid import ColumnNames, MissingValues, ReadOptions
from fastmeta.io.period import parse_period
from fastmeta.io.sites import find_site_index, select_site


def read(
    path: Paths,
    site: str | None = None,
    columns: ColumnNames = None,
    *,
    weather: Paths | None = None,
    weather_columns: ColumnNames = None,
    standard: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    start: Any = None,
    end: Any = None,
    hourly: bool = False,
    encoding: str | None = None,
    missing_values: MissingValues = None,
    values: str | None = None,
    hour_ending: bool | None = None,
) -> pd.DataFrame:
    """Read air-quality files as one row a day.

    Parameters
    ----------
    path, site
        A CSV, TSV, xlsx or xls file, or a list of them, and the city or station if they hold several.
    columns
        Names for a file with no header or an unusual one: one for each column in order, with "-" for those to
        leave out, or ``{"old": "new"}`` for some. Either may be a string: "date,-,aqi" or "old=new".
    weather, weather_columns
        Files whose weather is joined by date, and names for their columns. Their other columns are ignored.
    standard
        The standard that ``aqi`` is to follow. By default it is the one that the files' AQI agrees with, or
        else the one in force. Under any other, ``aqi`` is computed and theirs becomes ``aqi_given``.
    date_order, sheet
        "dmy", "mdy" or "ymd", for dates such as 01/02/2024; a workbook's sheet, by default its largest table.
    start, end
        The first and last day to keep.
    hourly, hour_ending
        Return an hourly file's hours, not its days; whether each time ends its hour, by default detected.
    encoding
        That of text files, such as "big5". By default UTF-8, UTF-16, GBK or Windows-1252 is detected.
    missing_values
        Missing-value codes to add to the detected ones, such as ``[-1, "ND"]``. ``[]`` disables detection.
    values
        "subindex" or "concentration": what the pollutants' columns hold, if the file is ambiguous.

    Returns
    -------
    DataFrame
        Floats on a sorted DatetimeIndex: those of ``aqi pm25 pm10 so2 no2 co o3`` that the files have, in
        µg/m³ and CO in mg/m³, then weather, then other numeric columns. ``attrs["standard"]`` names the
        AQI's standard, or is None for another country's index. `account` reports what was done.
    """
    if hourly and weather is not None:
        raise ValueError("Weather is joined by day, so it cannot be combined with hourly=True.")
    options = ReadOptions(columns, date_order, sheet, encoding, missing_values)
    reader = _AirReader(
        path, site, options, weather, weather_columns, standard, start, end, values, hour_ending
    )
    return reader.build_frame(select_site(reader.records.sites.names, site, reader.records.source), hourly)


def read_sites(
    path: Paths, columns: ColumnNames = None, **keywords: Any
) -> dict[str, pd.DataFrame | ValueError]:
    """Read every site in one pass, giving for each what `read` would return or raise with these ``keywords``.

    A file without sites is listed under its file name.
    """
    option_names = ("date_order", "sheet", "encoding", "missing_values")
    options = ReadOptions(columns, *(keywords.pop(name, None) for name in option_names))
    reader = _AirReader(path, None, options, **keywords)
    frames: dict[str, pd.DataFrame | ValueError] = {}
    for index, name in enumerate(reader.records.sites.names):
        try:
            frames[name or reader.records.source] = reader.build_frame(index, hourly=False)
        except ValueError as error:
            frames[name or reader.records.source] = error
    return frames


def read_weather(
    path: Paths, site: str | None = None, columns: ColumnNames = None, **keywords: Any
) -> pd.DataFrame:
    """Read the weather of a file, for all its days. ``keywords`` are `read`'s date_order and encoding."""
    frame, account = WeatherReader(path, ReadOptions(columns, **keywords)).get_frame(site)
    return account.attach_to(frame)


def check_for_modelling(frame: pd.DataFrame) -> None:
    """Raise ValueError if the columns of ``frame`` contradict its AQI, or its dates are months apart."""
    if "account" in frame.attrs and (problem := get_account(frame).problem):
        raise ValueError(problem)
    if isinstance(frame.index, pd.DatetimeIndex):
        days = frame.index.dropna().tz_localize(None).to_numpy().astype("datetime64[D]")
        check_not_monthly(days.astype(np.int64), "The table")


class _AirReader:
    """Parses air-quality files once, and builds each site's frame on demand. The parameters are `read`'s."""

    def __init__(
        self,
        path: Paths,
        site: str | None,
        options: ReadOptions,
        weather: Paths | None = None,
        weather_columns: ColumnNames = None,
        standard: str | None = None,
        start: Any = None,
        end: Any = None,
        values: str | None = None,
        hour_ending: bool | None = None,
    ) -> None:
        self._verify = check_choice("values", values, ("subindex", "concentration", None)) is None
        self._standard = None if standard is None else get_standard(standard).name
        self._site, self._period = site, parse_period(start, end)
        options.get_key, options.preferred_keys = get_column_key, AIR_KEYS
        self.records = read_records(path, options, site, values, hour_ending)
        weather_options = ReadOptions(weather_columns, options.date_order, encoding=options.encoding)
        self._weather = None if weather is None else WeatherReader(weather, weather_options)

    def build_frame(self, site_index: int, hourly: bool) -> pd.DataFrame:
        frame, account = build_site_frame(
            self.records, site_index, self._period, self._standard, hourly, self._verify
        )
        hour_attributes = frame.attrs
        if self._weather is not None:
            name, *others = self._weather.site_names
            if not others and find_site_index(self.records.sites.names, name) not in (None, site_index):
                account.notes.append(f"The weather is that of {name}, so it was not joined.")
            else:
                frame = self._weather.join_to(frame, account, account.site or self._site)
        account.attach_to(frame).attrs |= hour_attributes
        return frame
