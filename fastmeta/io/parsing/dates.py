"""Parsing columns of dates and times of day. An *epoch day* counts days from 1970-01-01."""

import re
from math import isqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta.io.parsing.date_patterns import DATE_PATTERNS, TIME_PATTERNS, DateFields, extract_fields
from fastmeta.io.text import clean_text, factorize_cells, format_option

SECONDS_PER_DAY, SECONDS_PER_HOUR = 86_400, 3600
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# The serial number of 1970-01-01 in each of the two date systems of spreadsheets.
SERIAL_EPOCH_1900, SERIAL_EPOCH_1904 = 25_569, 24_107
_SPREADSHEET_HOUR_24 = re.compile(r"^(1 day, 0|(1900-01-01|1904-01-02)( 00)?)(:00:00)?$")
_MONTH_STARTS = np.arange("1700-01", "2250-02", dtype="datetime64[M]").astype("datetime64[D]").astype(float)


class Timestamps(NamedTuple):
    """Epoch days, and seconds into the day, which reach 86,400 at hour 24. NaN where there is no date."""

    days: np.ndarray
    seconds: np.ndarray
    is_monthly: bool = False  # the file has no day of the month, so each date is the first


def parse_dates(
    cells: np.ndarray, date_order: str | None, location: str, serial_epoch: int = SERIAL_EPOCH_1900
) -> Timestamps:
    """Parse dates with optional times, ignoring time zones. ``location`` names the column in errors."""
    codes, uniques = _factorize_if_repeated(cells)
    texts, epoch_seconds = _split_numeric_dates(uniques, serial_epoch)
    fields = extract_fields(texts, DATE_PATTERNS)
    if (lacks_day := np.isnan(fields["d"]) & ~np.isnan(fields["y"])).any():
        fields["d"][lacks_day] = fields["m"][lacks_day & np.isnan(fields["m"])] = 1
    days = compute_epoch_days(_expand_year(fields["y"]), fields["m"], fields["d"])
    if not (is_monthly := bool(2 * lacks_day.sum() > len(days))):
        days[lacks_day] = np.nan
    if (is_unordered := ~np.isnan(fields["a"])).any():
        parts = [fields[name][is_unordered] for name in "abc"]
        days[is_unordered] = _resolve_date_order(parts, texts[is_unordered], date_order, location)
        _check_not_partly_swapped(days, fields, location)
    seconds = np.fmax(_compute_seconds(fields), 0, dtype=float)
    days[seconds > SECONDS_PER_DAY] = np.nan
    if (is_numeric := ~np.isnan(epoch_seconds)).any():
        days[is_numeric], seconds[is_numeric] = np.divmod(epoch_seconds[is_numeric], SECONDS_PER_DAY)
    if codes is None:
        return Timestamps(days, seconds, is_monthly)
    return Timestamps(np.append(days, np.nan)[codes], np.append(seconds, np.nan)[codes], is_monthly)


def parse_times_of_day(cells: np.ndarray) -> np.ndarray:
    """Parse a column of hours or times of day into seconds."""
    if cells.dtype == object:
        codes, uniques = factorize_cells(cells)
        texts = np.array([_SPREADSHEET_HOUR_24.sub("24", clean_text(cell)) for cell in uniques], dtype=object)
        seconds = np.append(_compute_seconds(extract_fields(texts, TIME_PATTERNS)), np.nan)[codes]
    elif (maximum := np.fmax.reduce(cells, initial=0)) >= 100 and 2 * np.sum(cells >= 100) > len(cells):
        seconds = cells // 100 * SECONDS_PER_HOUR + cells % 100 * 60.0  # HHMM
    else:
        is_day_fraction = maximum <= 1 and (cells % 1 > 0).any()
        seconds = np.rint(cells * float(SECONDS_PER_DAY if is_day_fraction else SECONDS_PER_HOUR))
    return np.where((seconds >= 0) & (seconds <= SECONDS_PER_DAY), seconds, np.nan)


def compute_epoch_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return epoch days, or NaN where ``year``, ``month`` and ``day`` are not a valid date."""
    total = year + month + day
    is_valid = (total == np.floor(total)) & (year >= 1700) & (year < 2250)
    is_valid &= (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, (year - 1700) * 12 + month - 1, 0).astype(np.intp)
    days = _MONTH_STARTS[months] + day - 1
    return np.where(is_valid & (days < _MONTH_STARTS[months + 1]), days, np.nan)


def sort_unique(values: np.ndarray) -> np.ndarray:
    """Like numpy.unique, but fast for nearly sorted ``values``."""
    values = np.sort(values, kind="stable")
    return values[np.diff(values, prepend=values[:1] - 1) > 0]


def format_day(epoch_day: float) -> str:
    return str(np.datetime64(int(epoch_day), "D"))


def _expand_year(year: np.ndarray) -> np.ndarray:
    return year if not (year < 100).any() else year + np.where(year < 70, 2000, np.where(year < 100, 1900, 0))


def _factorize_if_repeated(cells: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Factorize ``cells``, unless they are text and a sample has no duplicates."""
    sample = np.random.default_rng(0).choice(cells, min(len(cells), 4 * isqrt(len(cells))), replace=False)
    if len(set(sample)) == len(sample) and pd.api.types.infer_dtype(cells, skipna=False) == "string":
        return None, cells
    return factorize_cells(cells)


def _split_numeric_dates(cells: np.ndarray, serial_epoch: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ``cells`` as text, and seconds since 1970 for those that are serial numbers or Unix times."""
    epoch_seconds = np.full(len(cells), np.nan)
    if cells.dtype != object or pd.api.types.infer_dtype(cells) != "string":
        cells = np.array([clean_text(c) if isinstance(c, float) else str(c) for c in cells.tolist()], object)
    if not any(re.fullmatch(r"\s*\d+([.,]\d+)?\s*", cell) for cell in cells[:: len(cells) // 64 + 1]):
        return cells, epoch_seconds
    numbers = pd.to_numeric([cell.replace(",", ".") for cell in cells], errors="coerce").astype(float)
    encodings = (1e4, 8e4, serial_epoch, SECONDS_PER_DAY), (3e8, 1.9e9, 0, 1), (3e11, 1.9e12, 0, 1e-3)
    for minimum, maximum, offset, scale in encodings:
        is_in_range = (numbers >= minimum) & (numbers < maximum)
        epoch_seconds = np.where(is_in_range, np.rint((numbers - offset) * scale), epoch_seconds)
    texts = cells.copy()
    for index in np.flatnonzero((numbers >= 190_001) & (numbers <= 210_012)):  # yyyymm
        texts[index] = f"{numbers[index] // 100:.0f}-{numbers[index] % 100:.0f}"
    for index in np.flatnonzero((numbers >= 1e7) & (numbers < 1e14) & (numbers == np.floor(numbers))):
        texts[index] = f"{numbers[index]:.0f}"
    return texts, epoch_seconds


def _compute_seconds(fields: DateFields) -> np.ndarray:
    minutes, seconds = np.fmax(fields["M"], 0), np.fmax(fields["S"], 0)
    return fields["H"] * SECONDS_PER_HOUR + minutes * 60 + seconds + (fields["f"] >= 5)


def _check_not_partly_swapped(days: np.ndarray, fields: DateFields, location: str) -> None:
    """A spreadsheet with the other date order swaps the dates up to the 12th, and leaves the rest as text."""
    is_converted = ~np.isnan(fields["d"])
    if not is_converted.any() or fields["d"][is_converted].max() > 12:
        return
    swapped = np.where(is_converted, compute_epoch_days(fields["y"], fields["d"], fields["m"]), days)
    if 2 * np.nansum(abs(np.diff(swapped))) < np.nansum(abs(np.diff(days))):
        raise ValueError(
            f"{location}: a spreadsheet seems to have swapped day and month in the dates up to the 12th, and "
            "left the others as text. Read the original file, or import it again with that column as text."
        )


def _resolve_date_order(
    parts: list[np.ndarray], texts: np.ndarray, date_order: str | None, location: str
) -> np.ndarray:
    """Return the epoch days of dates like 01/02/2024, in ``date_order`` or the only order that fits all."""
    days = {}
    for order in [date_order] if date_order else DATE_ORDERS:
        year, month, day = (parts[order.index(name)] for name in "ymd")
        days[order] = compute_epoch_days(_expand_year(year), month, day)
    invalid_counts = {order: np.isnan(values).sum() for order, values in days.items()}
    best = [order for order in days if invalid_counts[order] == min(invalid_counts.values())]
    if invalid_counts[best[0]] == len(texts):
        return days[best[0]]
    if "ymd" in best and len(best) > 1:  # with two-digit years, days parsed as years span decades
        spans = {order: np.nanmax(days[order]) - np.nanmin(days[order]) for order in best}
        other_span = min(spans[order] for order in best[:-1])
        best = best[:-1] if other_span < spans["ymd"] else best[-1:] if spans["ymd"] < other_span else best
    order, *alternatives = best
    for other in alternatives:
        if (mismatches := np.flatnonzero(np.nan_to_num(days[other]) != np.nan_to_num(days[order]))).size:
            raise ValueError(
                f"{location}: the order of day and month is ambiguous, as "
                f"{clean_text(texts[mismatches[0]])!r} could be {DATE_ORDERS[order]} or "
                f"{DATE_ORDERS[other]}. Give {format_option('date_order', order)} for {DATE_ORDERS[order]}, "
                f'or "{other}" for {DATE_ORDERS[other]}.'
            )
    return days[order]
