"""Cleaning one site's records: masking invalid values and merging duplicate times."""

import numpy as np

from fastmeta.air.reading.names import get_pollutant, list_average_keys
from fastmeta.air.reading.quantities import get_properties
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import POLLUTANTS
from fastmeta.io.parsing.dates import format_day
from fastmeta.io.text import format_count, format_option


def select_averaging_times(records: Records, hourly: bool) -> None:
    """Store the average that the index needs, such as ``o3_8h``, under each pollutant's plain key."""
    for name in POLLUTANTS:
        key = next((key for key in list_average_keys(name, hourly) if key in records.values), name)
        if key == name:
            continue
        # If the two never overlap, they come from files that name one quantity differently.
        if name in records.values and np.isnan(records.values[key] + records.values[name]).all():
            records.values[key] = np.fmax(records.values[key], records.values[name])
        records.rename_column(key, name)


def mask_out_of_range(records: Records) -> None:
    """Set the values outside a quantity's valid range to NaN, and drop the columns that are then empty."""
    masks = {
        key: (values < get_properties(key).low) | (values > get_properties(key).high)
        for key, values in records.values.items()
    }
    _apply_masks(records, masks, "impossible")
    for key in [key for key, values in records.values.items() if np.isnan(values).all()]:
        records.drop_column(key, " (empty)")


def resolve_zeros(records: Records, hourly: bool, zeros_are_valid: bool) -> None:
    """Mask non-positive readings, or clip them to 0 if ``zeros_are_valid``, as they are for US monitors."""
    keys = [key for key in records.values if key == "aqi" or get_pollutant(key)]
    masks = {key: mask for key in keys if (mask := records.values[key] <= 0).any()}
    if zeros_are_valid:
        if negative_count := sum(int((records.values[key] < 0).sum()) for key in masks):
            records.notes.append(f"{format_count(negative_count, 'reading')} just below zero taken as 0.")
        records.values |= {key: np.maximum(records.values[key], 0) for key in masks}
        return
    if hourly:
        is_outage = np.sum(list(masks.values()), axis=0) >= 3
        for key, mask in masks.items():
            values = records.values[key]
            # An hourly value of zero is valid if the quantity is often near zero.
            is_near_zero = (values > 0) & (values <= (0.2 if key.startswith("co") else 2))
            if key != "aqi" and mask.sum() <= 3 * is_near_zero.sum():
                masks[key] = mask & (is_outage | (values < 0))
    _apply_masks(records, masks, "zero or negative, which cannot be real")


def _apply_masks(records: Records, masks: dict[str, np.ndarray], reason: str) -> None:
    masks = {key: mask for key, mask in masks.items() if mask.any()}
    records.values |= {key: np.where(mask, np.nan, records.values[key]) for key, mask in masks.items()}
    if counts := ", ".join(f"{mask.sum():,} of {key}" for key, mask in masks.items()):
        records.notes.append(f"Values taken as missing because they are {reason}: {counts}.")


def merge_duplicate_times(records: Records, checked_keys: list[str], hourly: bool) -> Records:
    """Sort by time and merge the rows of equal time, which must agree on ``checked_keys``."""
    instruments = records.values.pop("instrument", None)
    records.original_names.pop("instrument", None)
    if (np.diff(records.seconds) > 0).all():
        return records
    sort_keys = (records.seconds,) if instruments is None else (instruments, records.seconds)
    records = records.take_rows(np.lexsort(sort_keys))
    starts = np.flatnonzero(np.diff(records.seconds, prepend=records.seconds[0] - 1))
    if len(starts) == (row_count := len(records.seconds)):
        return records
    merged, has_conflict = records.take_rows(starts), np.zeros(len(starts), dtype=bool)
    for key, values in records.values.items():
        is_valid = ~np.isnan(values)
        first_valid_rows = np.minimum.reduceat(np.where(is_valid, np.arange(row_count), row_count), starts)
        merged.values[key] = np.append(values, np.nan)[first_valid_rows]
        if instruments is not None or key not in checked_keys:
            continue
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        has_conflict |= (differs := high - low > 1e-9 * np.abs(high))
        # Daylight saving time repeats an hour or two a year. More indicates another site or an error.
        if has_conflict.sum() > (2 + len(starts) // 100 if hourly else 0):
            extent = format_count(has_conflict.sum(), "time" if hourly else "day")
            raise _build_conflict_error(records, key, first_valid_rows[differs][0], extent)
        if differs.any():
            sums = np.add.reduceat(np.nan_to_num(values), starts)
            merged.values[key][differs] = sums[differs] / np.add.reduceat(is_valid, starts)[differs]
    if instruments is not None:
        merged.notes.append("Of several instruments at one time, the one with the lowest number is used.")
    elif has_conflict.any():
        merged.notes.append(
            f"{format_count(has_conflict.sum(), 'hour')} given twice with different values, first on "
            f"{format_day(merged.days[has_conflict][0])}: the mean is used."
        )
    return merged


def _build_conflict_error(records: Records, key: str, row: int, extent: str) -> ValueError:
    values, origins = records.values[key], records.origins
    rows = [row, row + np.flatnonzero(np.abs(values[row:] - values[row]) > 0)[0]]
    files = [f" of {source}" if len(records.sources) > 1 else "" for source in records.sources]
    cells = (f"{values[i]:g} in row {origins[i] % 2**32}{files[origins[i] >> 32]}" for i in rows)
    hint = (
        "It holds stacked tables, each under its own header. Save and read each as its own file."
        if records.has_repeated_header
        else "Delete the wrong rows. If they are different sites or hours, read one file or sheet at a time, "
        f"or name the column that distinguishes them with {format_option('columns', 'NAME=site')} or "
        "NAME=hour."
    )
    return ValueError(
        f"{records.source} has conflicting duplicates for {extent}: on {format_day(records.days[row])}, "
        f"{key} is {' but '.join(cells)}. {hint}"
    )
