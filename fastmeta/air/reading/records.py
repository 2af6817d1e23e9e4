"""Measurements independent of file layout: one row for each site and time, one column for each quantity."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from fastmeta.air.reading.names import get_pollutant
from fastmeta.air.reading.quantities import convert_to_default_unit
from fastmeta.air.standards import GASES, POLLUTANTS
from fastmeta.io.parsing.dates import SECONDS_PER_DAY, format_day, sort_unique
from fastmeta.io.parsing.units import find_unit
from fastmeta.io.sites import Sites, merge_site_names
from fastmeta.io.text import factorize_cells, format_list, format_option

# Across files, concatenate_records takes the maximum of the first group and chains the second.
_SCALAR_FIELDS = ("is_hour_ending", "country", "has_repeated_header", "subindex_evidence")
_LIST_FIELDS = ("sources", "encodings", "unitless_keys", "unrecognized", "unused", "conversions", "notes")


class NotDailyError(ValueError):
    """The file is a table, but not of daily or hourly air quality."""


@dataclass
class Records:
    """Rows in file order. ``seconds`` counts from 1970, and ``values`` holds the columns by key."""

    sources: list[str]
    seconds: np.ndarray
    sites: Sites
    origins: np.ndarray  # source index << 32 | row number
    values: dict[str, np.ndarray] = field(default_factory=dict)
    original_names: dict[str, str] = field(default_factory=dict)  # by key
    is_hour_ending: bool = False  # each time is the end of its hour, so midnight belongs to the previous day
    country: str = ""  # "CN", "TW" or "US", if the file's text identifies it
    has_sub_indices: bool = False  # the pollutant columns hold sub-indices
    has_repeated_header: bool = False
    subindex_evidence: str = ""  # why the pollutant columns may hold sub-indices
    has_aqi_per_pollutant: bool = False  # each file's AQI covers only its own pollutant
    encodings: list[str] = field(default_factory=list)
    unitless_keys: list[str] = field(default_factory=list)  # the pollutants whose unit is assumed
    unrecognized: list[str] = field(default_factory=list)  # the names of unclassified numeric columns
    unused: list[str] = field(default_factory=list)
    conversions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        return format_list(self.sources, 3)

    @property
    def days(self) -> np.ndarray:
        return (self.seconds - self.is_hour_ending) // SECONDS_PER_DAY

    @property
    def is_hourly(self) -> bool:
        """Whether most time steps are at most half a day, or the only time is not midnight."""
        times = sort_unique(self.seconds)
        if len(times) == 1:
            return bool(times[0] % SECONDS_PER_DAY > 0)
        return bool(2 * np.sum(np.diff(times) <= SECONDS_PER_DAY // 2) >= len(times) - 1)

    def take_rows(self, rows: np.ndarray | slice) -> Records:
        return replace(
            self,
            seconds=self.seconds[rows],
            sites=Sites(self.sites.codes[rows], self.sites.names),
            origins=self.origins[rows],
            values={key: values[rows] for key, values in self.values.items()},
            original_names=dict(self.original_names),
            notes=list(self.notes),
        )

    def sample_rows(self, column: np.ndarray) -> np.ndarray:
        """Return at most 4,000 evenly spaced rows of ``column``, including the last."""
        return column[:: -1 - len(self.seconds) // 4000]

    def sample_values(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """Return `sample_rows` of those ``keys`` that exist, with NaN for non-positive values."""
        sample = {key: self.sample_rows(self.values[key]) for key in keys if key in self.values}
        return {key: np.where(values > 0, values, np.nan) for key, values in sample.items()}

    def add_column(self, key: str, name: str, values: np.ndarray) -> None:
        if key not in self.values:
            self.values[key], self.original_names[key] = values, name
        elif (key == "aqi" or get_pollutant(key)) and not np.array_equal(values, self.values[key], True):
            raise ValueError(
                f"{self.source}: both {self.original_names[key]!r} and {name!r} look like {key}. Drop one by "
                f"its name or position with {format_option('columns', f'{name}=-')}."
            )
        else:
            self.unused.append(name)

    def rename_column(self, key: str, new_key: str) -> None:
        self.values[new_key] = self.values.pop(key)
        self.original_names[new_key] = self.original_names.pop(key)

    def drop_column(self, key: str, suffix: str = "") -> None:
        del self.values[key]
        self.unused = [*self.unused, self.original_names.pop(key, key) + suffix]

    def convert_units(self, key: str, values: np.ndarray, units: str | np.ndarray) -> np.ndarray:
        """Return ``values`` in the default unit of ``key``. ``units`` is one unit, or one cell per row."""
        if not isinstance(units, str):
            (codes, uniques), values = factorize_cells(units), values.copy()
            for code, text in enumerate(["", *uniques], -1):
                if (rows := codes == code).any():
                    values[rows] = self.convert_units(key, values[rows], find_unit(text))
            return values
        pollutant = get_pollutant(key)
        self.has_sub_indices |= units == "subindex"
        if self.has_sub_indices and pollutant:
            return values
        if not units and self.country == "TW" and pollutant in GASES:  # the units of Taiwan's network
            units = "ppm" if pollutant == "co" else "ppb"
        values, conversion = convert_to_default_unit(key, values, units)
        if conversion:
            self.conversions.append(conversion)
        elif pollutant in POLLUTANTS and not units:
            self.unitless_keys.append(key)
        return values


def check_not_monthly(days: np.ndarray, source: str, is_monthly: bool = False) -> None:
    """Raise if ``is_monthly``, or if all ``days`` are at least a month apart."""
    days = sort_unique(days)
    is_sparse = len(days) > 1 and np.diff(days).min() >= 28
    if is_monthly or (is_sparse and (len(days) > 2 or format_day(days[0]).endswith("01"))):
        raise NotDailyError(
            f"{source} holds monthly or yearly data, dated {format_list(map(format_day, days), 2)}. The "
            "index and forecasts need days or hours. To model it as a general table, give --target (in "
            "Python, air.read_table)."
        )


def concatenate_records(parts: list[Records]) -> Records:
    """Concatenate the records of several files. If one site is named, files without sites belong to it."""
    sources = {part.is_hourly: part.source for part in parts if np.ptp(part.seconds) > 0}
    if len(sources) > 1:
        raise ValueError(
            f"{sources[True]} holds hours but {sources[False]} holds days. Read them separately, or if one "
            f"is weather join it with {format_option('weather', 'FILE')}."
        )
    names = [name for part in parts for name in part.sites.names]
    unique_names = merge_site_names(np.arange(len(names)), names).names
    if len(unique_names) == 2 and "" in unique_names:
        names = [name or "".join(unique_names) for name in names]
    offsets = np.cumsum([0, *(len(part.sites.names) for part in parts[:-1])])
    codes = np.concatenate([part.sites.codes + offset for part, offset in zip(parts, offsets, strict=True)])
    aqi_inputs = {frozenset(map(get_pollutant, part.values)) - {""} for part in parts if "aqi" in part.values}
    return Records(
        seconds=np.concatenate([part.seconds for part in parts]),
        sites=merge_site_names(codes, names),
        origins=np.concatenate([part.origins + (index << 32) for index, part in enumerate(parts)]),
        values={
            key: np.concatenate([part.values.get(key, np.full(len(part.seconds), np.nan)) for part in parts])
            for key in dict.fromkeys(key for part in parts for key in part.values)
        },
        original_names={key: name for part in reversed(parts) for key, name in part.original_names.items()},
        has_aqi_per_pollutant=len(aqi_inputs) > 1 and all(len(inputs) == 1 for inputs in aqi_inputs),
        **{name: max(getattr(part, name) for part in parts) for name in _SCALAR_FIELDS},
        **{name: [item for part in parts for item in getattr(part, name)] for name in _LIST_FIELDS},  # type: ignore[arg-type]
    )
