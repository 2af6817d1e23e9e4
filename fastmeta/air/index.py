"""The air quality index of concentrations, by HJ 633-2012, HJ 633-2026 and US EPA 2024."""

from collections.abc import Iterable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.air.reading.names import classify_columns, list_average_keys
from fastmeta.air.standards import (
    CHINA_INDEX,
    CURRENT_EDITION,
    EPA_INDEX,
    EPA_STEPS,
    LABELS,
    MIN_READING,
    POLLUTANTS,
    PREVIOUS_EDITION,
    Standard,
    get_standard,
    get_unit_factor,
)

Columns = dict[str, np.ndarray]

# Far above floating-point error and far below any instrument's last digit: CO 2.2 gives 55, not 56.
_TOLERANCE = 1e-9
_BLOCK_ROWS = 16_384  # rows at a time, so that the intermediate arrays stay in the cache
_EXTRA_AVERAGE_KEYS = ("o3_1h", "o3_8h", "so2_24h")
_PRIMARY_NAMES = [
    ", ".join(LABELS[name] for bit, name in enumerate(POLLUTANTS) if mask >> bit & 1)
    for mask in range(1, 1 << len(POLLUTANTS))
]


def aqi(
    frame: pd.DataFrame | Mapping[str, Any],
    standard: str = CURRENT_EDITION,
    *,
    hourly: bool = False,
    units: Mapping[str, str] | None = None,
    required: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Compute the air quality index of each row.

    Parameters
    ----------
    frame
        Any of the columns ``pm25 pm10 so2 no2 co o3``, in µg/m³ and CO in mg/m³. In daily rows ``o3`` is the
        largest 8-hour mean, and ``o3_1h`` may give the largest hour. A negative value counts as missing,
        except that EPA-2024 takes one down to -10 as zero.
    standard
        "HJ633-2026", "HJ633-2012" or "EPA-2024".
    hourly
        Whether the rows are hours, to which the standard's 1-hour tables apply.
    units
        Other units by pollutant, such as ``{"o3": "ppm", "no2": "ppb"}``.
    required
        The pollutants without which HJ633-2026 gives no index up to 100. By default, all that have a column.

    Returns
    -------
    DataFrame
        ``aqi``, ``level``, ``level_en``, ``colour``, ``primary``, then ``iaqi_pm25`` and the other
        sub-indices. ``attrs["standard"]`` names the standard.
    """
    spec = get_standard(standard)
    frame = _convert_to_frame(frame)
    values = _extract_concentrations(frame, spec, hourly, units)
    by_pollutant = compute_sub_indices(values, spec, hourly)
    index = combine_sub_indices(by_pollutant, spec, required)
    primary_mask = np.zeros(len(frame), dtype=np.int8)
    for name, sub_index in by_pollutant.items():
        primary_mask |= (sub_index == index).view(np.int8) << POLLUTANTS.index(name)
    if spec.is_chinese:
        primary_mask *= index > 50
    columns = {"aqi": index, **_build_level_columns(index, spec)}
    columns["primary"] = pd.Categorical.from_codes(
        primary_mask - 1, dtype=_get_categorical_dtype(tuple(_PRIMARY_NAMES), False)
    )
    columns |= {f"iaqi_{name}": sub_index for name, sub_index in by_pollutant.items()}
    if hourly and spec.name == PREVIOUS_EDITION and "o3_8h" in values:
        # The 2012 hourly report lists this sub-index, but the published hourly AQI does not count it.
        columns["iaqi_o3_8h"] = compute_sub_indices({"o3": values["o3_8h"]}, spec)["o3"]
    result = pd.DataFrame(columns, index=frame.index, copy=False)
    result.attrs["standard"] = spec.name
    return result


def sub_indices(
    frame: pd.DataFrame | Mapping[str, Any],
    standard: str = CURRENT_EDITION,
    *,
    hourly: bool = False,
    units: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Compute each pollutant's own index, under the pollutant's name. The arguments are those of `aqi`."""
    frame = _convert_to_frame(frame)
    spec = get_standard(standard)
    by_pollutant = compute_sub_indices(_extract_concentrations(frame, spec, hourly, units), spec, hourly)
    return pd.DataFrame(by_pollutant, index=frame.index, copy=False)


def levels(values: Any, standard: str = CURRENT_EDITION) -> pd.DataFrame:
    """Give the ``level``, ``level_en`` and ``colour`` of index values, which need not be integers."""
    series = pd.Series(values, dtype="float64")
    return pd.DataFrame(_build_level_columns(series.to_numpy(), get_standard(standard)), index=series.index)


def _find_columns(frame: pd.DataFrame, hourly: bool) -> dict[str, tuple[str, str]]:
    """Find each pollutant's column and unit, under its own name or any that files use, such as "PM2.5"."""
    names = [name for name in frame.columns[::-1] if isinstance(name, str)]
    known = {
        type_.key: (name, type_.unit)
        for name, type_ in zip(names, classify_columns(names), strict=True)
        if type_.unit != "subindex"
    }
    columns = {name: known[name] for name in _EXTRA_AVERAGE_KEYS if name in known}
    for name in POLLUTANTS:
        if keys := [key for key in list_average_keys(name, hourly) if key in known]:
            columns[name] = known[keys[0]]
    return columns | {name: (name, "") for name in (*POLLUTANTS, *_EXTRA_AVERAGE_KEYS) if name in frame}


def _extract_concentrations(
    frame: pd.DataFrame, spec: Standard, hourly: bool, units: Mapping[str, str] | None
) -> Columns:
    """Return the pollutant columns of ``frame`` as floats in their default units, NaN if missing."""
    units = units or {}
    if unknown := set(units) - set(POLLUTANTS):
        raise ValueError(f"units names {sorted(unknown)}, but the pollutants are {', '.join(POLLUTANTS)}.")
    concentrations = {}
    for name, (column_name, named_unit) in _find_columns(frame, hourly).items():
        column, pollutant = frame[column_name], name.partition("_")[0]
        unit = units.get(pollutant) or named_unit
        if column.ndim > 1:
            raise ValueError(f"Several columns are named {name}: keep one.")
        try:
            values = column.to_numpy(dtype="float64", na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name} must hold numbers: {error}.") from None
        if column.dtype == np.float32:  # whose 2.2 is 2.20000005, which would round up a point
            values = values.round(6 if unit == "ppm" else 4)
        if unit:
            values = values * get_unit_factor(pollutant, unit)
        elif name == "co" and column_name != name and 2 * np.sum(values > 100) > len(values):
            raise ValueError(
                f"Column {column_name} is too large for mg/m³. Give units={{'co': 'µg/m³'}} or its unit."
            )
        if (is_invalid := (values < 0) | (values == np.inf)).any():
            is_near_zero = (values >= MIN_READING) & (values < 0) & (not spec.is_chinese)
            values = np.where(is_near_zero, 0, np.where(is_invalid, np.nan, values))
        concentrations[name] = values
    if not concentrations.keys() & {*POLLUTANTS, "o3_1h"}:
        raise ValueError(
            f"The index needs at least one of the columns {', '.join(POLLUTANTS)}, but the table has "
            f"{', '.join(map(str, frame.columns[:12])) or 'no columns'}."
        )
    return concentrations


def compute_sub_indices(values: Columns, spec: Standard, hourly: bool = False) -> Columns:
    """Return the sub-index of each pollutant in ``values``, which holds concentrations."""
    values = dict(values)
    if hourly and "o3_1h" in values:
        values.setdefault("o3", values["o3_1h"])
    elif "o3_1h" in values:
        values.setdefault("o3", np.full_like(values["o3_1h"], np.nan))
    compute = _compute_china_sub_index if spec.is_chinese else _compute_epa_sub_index
    by_pollutant = {name: np.empty(values[name].shape) for name in POLLUTANTS if name in values}
    for start in range(0, len(next(iter(values.values()))), _BLOCK_ROWS):
        block = {name: column[start : start + _BLOCK_ROWS] for name, column in values.items()}
        for name in by_pollutant:
            by_pollutant[name][start : start + _BLOCK_ROWS] = compute(name, block, spec, hourly)
    return by_pollutant


def list_covered_pollutants(by_pollutant: Mapping[str, Any]) -> list[str]:
    """List the pollutants known on at least half the rows. Requiring more would mask most clean days."""
    return [
        name for name, sub_index in by_pollutant.items() if 2 * np.isnan(sub_index).sum() <= len(sub_index)
    ] or list(by_pollutant)


def combine_sub_indices(
    by_pollutant: Columns, spec: Standard, required: Iterable[str] | None = None
) -> np.ndarray:
    """Return the index from its sub-indices. HJ 633-2026 needs those ``required``, by default all."""
    index = np.full_like(next(iter(by_pollutant.values())), np.nan)
    for sub_index in by_pollutant.values():
        np.fmax(index, sub_index, out=index)
    if spec.name == "HJ633-2026":
        index[
            reduce(np.logical_or, (np.isnan(by_pollutant[name]) for name in required or by_pollutant))
            & (index <= 100)
        ] = np.nan
        np.maximum(index, 1, out=index)
    return index


def _compute_china_sub_index(name: str, values: Columns, spec: Standard, hourly: bool) -> np.ndarray:
    is_2012 = spec.name == PREVIOUS_EDITION

    def interpolate_index(table_key: str, concentration: np.ndarray) -> np.ndarray:
        if not is_2012:
            # Rounding twice keeps a computed 35.49999999999999 a tie, which goes to the even number.
            scale = 10 if name == "co" else 1
            concentration = np.rint(np.rint(concentration * (scale * 1e9)) / 1e9) / scale
        breakpoints = spec.breakpoints[table_key]
        return (
            np.ceil(np.interp(concentration, breakpoints, CHINA_INDEX[: len(breakpoints)]) - _TOLERANCE) + 0.0
        )  # never -0

    value = values[name]
    sub_index = interpolate_index(
        f"{name}_1h" if hourly and f"{name}_1h" in spec.breakpoints else name, value
    )
    # Where a row of the 2012 table ends, the other averaging time applies.
    if is_2012 and hourly and name == "so2" and (exceeds_table := value > 800).any():
        sub_index[exceeds_table] = np.fmax(
            200, interpolate_index("so2", _get_daily_so2(values)[exceeds_table])
        )
    if is_2012 and not hourly and name == "o3":
        if (exceeds_table := value > 800).any():
            sub_index[exceeds_table] = interpolate_index(
                "o3_1h", value[exceeds_table]
            )  # the largest hour is at least the 8-hour mean
        if "o3_1h" in values:
            sub_index = np.fmax(sub_index, interpolate_index("o3_1h", values["o3_1h"]))
    return sub_index


def _compute_epa_sub_index(name: str, values: Columns, spec: Standard, hourly: bool) -> np.ndarray:
    step, unit = EPA_STEPS[name]

    def truncate_to_steps(concentration: np.ndarray) -> np.ndarray:
        return np.floor(concentration / (step * get_unit_factor(name, unit)) + _TOLERANCE)

    def interpolate_index(table_key: str, steps: np.ndarray) -> np.ndarray:
        breakpoints = np.array(spec.breakpoints[table_key], dtype=float)
        index_bounds = np.array(
            EPA_INDEX[2:] if table_key == "o3_1h" else EPA_INDEX[: len(breakpoints)], dtype=float
        )
        band = np.searchsorted(breakpoints[1:-1], steps)
        slopes = (np.diff(index_bounds) - 1) / (np.diff(breakpoints) - 1)
        sub_index = np.floor(
            index_bounds[band] + 1.5 + _TOLERANCE + slopes[band] * (steps - breakpoints[band] - 1)
        )
        return np.where(steps > breakpoints[0], sub_index, np.nan)

    steps = truncate_to_steps(values[name])
    if name == "o3":
        missing = np.full_like(steps, np.nan)
        steps_8h = truncate_to_steps(values.get("o3_8h", missing)) if hourly else steps
        steps_1h = steps if hourly else truncate_to_steps(values.get("o3_1h", missing))
        steps_1h = np.where(steps_8h > 200, np.fmax(steps_1h, steps_8h), steps_1h)
        return np.fmax(
            interpolate_index("o3", np.minimum(steps_8h, 200)), interpolate_index("o3_1h", steps_1h)
        )
    if name == "so2" and "so2_24h" in values:
        steps = np.where(steps > 304, np.fmax(304, truncate_to_steps(_get_daily_so2(values))), steps)
    return interpolate_index(name, steps)


def _get_daily_so2(values: Columns) -> np.ndarray:
    """Return the 24-hour mean of SO2. Where its column or cell is missing, ``so2`` is used."""
    daily = values.get("so2_24h", values["so2"])
    return np.where(np.isnan(daily), values["so2"], daily)


def _convert_to_frame(frame: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    if isinstance(frame, pd.Series) and frame.name in POLLUTANTS:
        return frame.to_frame()
    if isinstance(frame, Mapping | pd.Series):
        return pd.DataFrame({name: np.atleast_1d(column) for name, column in frame.items()})
    raise ValueError(f"frame must be a DataFrame or a dict of concentrations; got {type(frame).__name__}.")


@cache
def _get_categorical_dtype(names: tuple[str, ...], ordered: bool = True) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(names), ordered=ordered)


def _build_level_columns(index: np.ndarray, spec: Standard) -> dict[str, Any]:
    upper_bounds, names, english, colours, _ = zip(*spec.levels, strict=True)
    codes = -np.isnan(index).view(np.int8)
    for upper in upper_bounds[:-1]:
        codes += index > upper
    return {
        column: pd.Categorical.from_codes(codes.copy(), dtype=_get_categorical_dtype(categories))
        for column, categories in (("level", names), ("level_en", english), ("colour", colours))
    }


def invert_sub_indices(values: np.ndarray, pollutant: str, standard: str) -> np.ndarray:
    """Return the highest daily concentrations, in the default unit, whose sub-indices are ``values``."""
    definition = get_standard(standard)
    breakpoints = definition.breakpoints[pollutant]
    if definition.is_chinese:
        return np.interp(values, CHINA_INDEX[: len(breakpoints)], breakpoints)
    step, unit = EPA_STEPS[pollutant]
    step_counts = np.interp(values, (0, *EPA_INDEX[1 : len(breakpoints)]), (0, *breakpoints[1:]))
    return step_counts * step * get_unit_factor(pollutant, unit)
