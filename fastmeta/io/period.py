"""The date range that ``start`` and ``end`` select."""

import re
from typing import Any, NamedTuple

import numpy as np

from fastmeta.io.parsing.dates import format_day, parse_dates
from fastmeta.io.text import normalize_text


class Period(NamedTuple):
    """An inclusive range of epoch days."""

    first_day: float = -np.inf
    last_day: float = np.inf

    def select_rows(self, days: np.ndarray, source: str) -> np.ndarray:
        rows = np.flatnonzero((days >= self.first_day) & (days <= self.last_day))
        if not len(rows):
            raise ValueError(
                f"{source} has no rows between the start and end given: its dates run from "
                f"{format_day(days.min())} to {format_day(days.max())}."
            )
        return rows


def parse_period(start: Any, end: Any) -> Period:
    """Parse a date range. A bound such as "2021" or "2021-03" includes that whole year or month."""
    first_day = -np.inf if start is None else _parse_bound("start", start).first_day
    last_day = np.inf if end is None else _parse_bound("end", end).last_day
    if first_day > last_day:
        raise ValueError(f"The start, {start}, is after the end, {end}.")
    return Period(first_day, last_day)


def _parse_bound(name: str, value: Any) -> Period:
    """Return the year, month or day that ``value`` names."""
    text, is_year = re.subn(r"^(\d{4})年?$", r"\1-1", normalize_text(value))
    (day,), _, is_month = parse_dates(np.array([text], dtype=object), "ymd", name)
    if np.isnan(day) or not re.match(r"\d{4}", text):
        raise ValueError(f"{name} must be a date such as 2021-03-01; got {value!r}.")
    unit = "Y" if is_year else "M" if is_month else "D"
    edges = np.datetime64(int(day), "D").astype(f"datetime64[{unit}]") + np.array([0, 1], f"m8[{unit}]")
    first_day, next_day = edges.astype("datetime64[D]").astype(np.int64).tolist()
    return Period(first_day, next_day - 1)
