"""Building one site's frame and account from records."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fastmeta.air.index import Columns, combine_sub_indices, compute_sub_indices, list_covered_pollutants
from fastmeta.air.reading.aggregation import aggregate_days
from fastmeta.air.reading.cleaning import (
    mask_out_of_range,
    merge_duplicate_times,
    resolve_zeros,
    select_averaging_times,
)
from fastmeta.air.reading.concentrations import check_concentrations
from fastmeta.air.reading.names import WEATHER, is_quantity
from fastmeta.air.reading.quantities import decompose_wind
from fastmeta.air.reading.records import Records, check_not_monthly
from fastmeta.air.reading.standard_detection import StandardMatch, detect_standard
from fastmeta.air.reading.unfinished_day import build_hour_attributes
from fastmeta.air.standards import GASES, POLLUTANTS, STANDARDS, get_edition_in_force
from fastmeta.io.account import Account
from fastmeta.io.parsing.dates import SECONDS_PER_DAY, format_day, sort_unique
from fastmeta.io.period import Period
from fastmeta.io.text import format_count, format_list, format_option

AIR_KEYS = ("aqi", *POLLUTANTS)
_MAIN_KEYS = (*AIR_KEYS, *WEATHER)
_MIN_DETECTION_ROWS = 60


def build_site_frame(
    all_sites: Records, site_index: int, period: Period, standard: str | None, keep_hours: bool, verify: bool
) -> tuple[pd.DataFrame, Account]:
    """Build one site's frame by ``standard``. With ``verify``, check that it holds concentrations."""
    has_sites = len(all_sites.sites.names) > 1
    full = all_sites.take_rows(
        np.flatnonzero(all_sites.sites.codes == site_index) if has_sites else slice(None)
    )
    check_not_monthly(full.days, full.source)
    site, is_hourly = full.sites.names[site_index] or None, full.is_hourly
    source = full.source + (f" ({site})" if site else "")
    if keep_hours and not is_hourly:
        raise ValueError(
            f"{source} holds days, not hours, so --hourly (in Python, hourly=True) cannot apply."
        )
    if not is_hourly:
        full.seconds, full.is_hour_ending = full.days * SECONDS_PER_DAY, False
    select_averaging_times(full, is_hourly)
    records = full.take_rows(slice(None) if period == Period() else period.select_rows(full.days, source))
    account = Account(records.sources, len(records.seconds), site, "hourly" if is_hourly else "daily")
    mask_out_of_range(records)
    if not any(map(is_quantity, records.values)):
        raise ValueError(f"{source} has no values.")

    # A short period cannot identify the edition or a wrong header, but the full file can.
    if is_short := "aqi" in records.values and account.rows < min(_MIN_DETECTION_ROWS, len(full.seconds)):
        mask_out_of_range(full)
    match = detect_standard(full if is_short else records, is_hourly)
    is_us = records.country == "US" or "instrument" in records.values
    account.standard = standard or match.standard
    if match.is_computable and not match.description and not standard:
        account.standard = "EPA-2024" if is_us else get_edition_in_force(records.days.max())
    # The file's AQI is kept unless it follows another standard, two editions, or one pollutant per file.
    recompute = (
        account.standard != match.standard or match.has_mixed_editions or records.has_aqi_per_pollutant
    )
    recompute &= match.is_computable and account.standard is not None
    may_be_ppb = account.standard == "EPA-2024" or any("from pp" in text for text in records.conversions)
    may_be_ppb &= records.country != "CN"
    if recompute and verify and match.standard is None:
        check_concentrations(records, source, may_be_ppb)
    is_us |= match.standard == "EPA-2024" if match.description else may_be_ppb
    resolve_zeros(records, is_hourly, zeros_are_valid=is_us)
    decompose_wind(records.values)
    index_keys = [key for key in records.values if key.startswith("iaqi_") and is_quantity(key)]
    checked = [key for key in (*_MAIN_KEYS, *index_keys) if key != "aqi" or not records.has_aqi_per_pollutant]
    records = merge_duplicate_times(records, checked, is_hourly)
    if index_keys and "aqi" not in records.values and not recompute:
        records.values["aqi"] = np.fmax.reduce([records.values[key] for key in index_keys])
        match = match._replace(description="the largest of the sub-indices")
    times, values, account.index = _resolve_aqi(records, match, account, recompute, keep_hours)
    frame = _assemble_frame(records, times, values, is_aggregated=is_hourly and not keep_hours)
    if is_hourly and not keep_hours:
        frame.attrs = build_hour_attributes(records, frame.index[-1])

    row_days = (times - (keep_hours and records.is_hour_ending)) // SECONDS_PER_DAY
    _complete_account(account, records, row_days, values, len(frame))
    account.agreement = match.agreement
    if match.problem and (match.description or verify):
        account.problem = (
            f"{source} cannot be modelled: {match.problem}. If the header is shifted or out of order, name "
            f"each column in order with {format_option('columns', 'date,aqi,...')}. If the pollutants are "
            f"sub-indices, give {format_option('values', 'subindex')}."
        )
    return frame, account


def order_columns(keys: Collection[str]) -> list[str]:
    return [key for key in _MAIN_KEYS if key in keys] + [key for key in keys if key not in _MAIN_KEYS]


def _resolve_aqi(
    records: Records, match: StandardMatch, account: Account, recompute: bool, keep_hours: bool
) -> tuple[np.ndarray, Columns, str]:
    """Return the frame's times, its columns with the file's AQI or a computed one, and a text on which."""
    times, values, name = records.seconds, records.values, account.standard
    has_aqi, standard, text = "aqi" in values, STANDARDS.get(name or ""), "AQI as given"
    if has_aqi and recompute:
        records.rename_column("aqi", "aqi_given")
    if account.step == "hourly" and not keep_hours:
        days, values = aggregate_days(records, standard)
        times, recompute = days * SECONDS_PER_DAY, match.is_computable
        text = "AQI is the mean of the hourly values given"
    if (
        not standard
        or not recompute
        or not (sub_indices := compute_sub_indices(values, standard, keep_hours))
    ):
        basis = match.description if name == match.standard else f"taken to be by {name}"
        return times, values, f"{text}, {basis}" if has_aqi else ""
    covered = list_covered_pollutants(sub_indices)
    values["aqi"] = combine_sub_indices(sub_indices, standard, covered)
    text = f"AQI computed by {name}"
    if len(covered) < len(POLLUTANTS):
        text += f" from {', '.join(covered)}{' only' if len(covered) == len(sub_indices) else ''}"
    if len(sub_indices) < len(POLLUTANTS) and (unrecognized := dict.fromkeys(records.unrecognized)):
        text += f" (not recognised as pollutants: {format_list(unrecognized, 6)}; name any with --columns)"
    if not standard.is_chinese and (unitless := [gas for gas in GASES if gas in records.unitless_keys]):
        text += f" ({', '.join(unitless)} taken as mass per m³, not ppb or ppm)"
    return times, values, f"{text} (the file's own is {match.description})" if has_aqi else text


def _assemble_frame(
    records: Records, times: np.ndarray, values: Columns, is_aggregated: bool
) -> pd.DataFrame:
    """Assemble the frame up to its last row with a value. Later rows are placeholders for future days."""
    keys = order_columns(values)
    matrix = np.array([values[key] for key in keys])
    air_count = sum(key in AIR_KEYS for key in keys) if is_aggregated else 0
    leading_count = air_count or sum(key in _MAIN_KEYS for key in keys) or len(keys)
    filled_rows = np.flatnonzero(~np.isnan(matrix[:leading_count]).all(axis=0))
    if not len(filled_rows) and is_aggregated:
        raise ValueError(
            f"{records.source}: no day has the 20 hourly values that a daily mean needs. The hours "
            "themselves can be read with --hourly in fastmeta aqi and inspect (in Python, hourly=True)."
        )
    if not len(filled_rows):
        raise ValueError(f"{records.source} has no values other than zeros and blanks.")
    if (end := filled_rows[-1] + 1) < len(times):
        reason = "too few hours" if is_aggregated else "no values"
        records.notes.append(f"Left out {format_count(len(times) - end, 'row')} at the end with {reason}.")
    index = pd.DatetimeIndex(times[:end].astype("datetime64[s]"), name="date")
    return pd.DataFrame(matrix[:, :end].T, index=index, columns=keys, copy=False)


def _complete_account(
    account: Account, records: Records, row_days: np.ndarray, values: Columns, row_count: int
) -> None:
    """Describe the frame, which holds the first ``row_count`` rows of ``row_days`` and ``values``."""
    days, account.last_row = sort_unique(row_days[:row_count]), format_day(row_days[-1])
    account.first, account.last, account.days = format_day(days[0]), format_day(days[-1]), len(days)
    account.absent_days = int(days[-1] - days[0] + 1 - len(days))
    account.duplicates, account.notes = account.rows - len(records.seconds), records.notes
    account.columns = {key: records.original_names[key] for key in order_columns(records.original_names)}
    account.missing = {
        key: int(np.isnan(values[key][:row_count]).sum()) for key in _MAIN_KEYS if key in values
    }
    for name in ("unused", "conversions", "encodings"):
        setattr(account, name, list(dict.fromkeys(filter(None, getattr(records, name)))))
