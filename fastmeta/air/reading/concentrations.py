"""Checking that pollutant columns hold mass concentrations, not sub-indices or mixing ratios."""

import re

import numpy as np

from fastmeta.air.index import Columns, combine_sub_indices, compute_sub_indices
from fastmeta.air.reading.names import get_pollutant
from fastmeta.air.reading.quantities import convert_to_default_unit
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import GASES, POLLUTANTS, STANDARDS
from fastmeta.io.grid import Grid
from fastmeta.io.text import format_list, format_option

# Outdoor air's 95th percentile seldom exceeds these in ppb, and often does in µg/m³.
_MAX_PPB = {"no2": 60, "o3": 100}


def detect_sub_indices(records: Records, grid: Grid) -> None:
    """Rename the pollutant columns to ``iaqi_pm25`` and so on if they hold sub-indices."""
    keys = [key for key in records.values if get_pollutant(key)]
    sample = records.sample_values(["aqi", *keys])
    if keys and "aqi" in sample and set(keys) <= set(records.unitless_keys):
        aqi, maximum = sample["aqi"], np.fmax.reduce([sample[key] for key in keys])
        # Up to 50, China's sub-index of PM10 equals its concentration.
        rows = (maximum + aqi > 0) & ~((maximum <= 50) & (maximum == sample.get("pm10", np.nan)))
        if 2 * rows.sum() >= np.sum(aqi > 0) > 0 and np.mean(maximum[rows] == aqi[rows]) >= 0.9:
            records.has_sub_indices = True
    has_aqicn_header = grid.has_padding and grid.names[0] == "date" and set(keys) <= set(grid.names)
    has_aqicn_date = re.fullmatch(r"\d{4}(/[1-9]\d?){2}", str(grid.columns[0][0]))
    if has_aqicn_header and has_aqicn_date and _are_integers(sample):
        records.subindex_evidence = "it is laid out like the downloads of aqicn.org, which hold sub-indices"
    for key in keys if records.has_sub_indices else ():
        records.rename_column(key, f"iaqi_{key}")
        grid.add_note(f"{key} is read as a sub-index, not a concentration")


def convert_small_gas_values(records: Records) -> None:
    """NO2 or ozone always below 1 is not in µg/m³. It is in mg/m³ if the particles are, and else in ppm."""
    gases = [key for key in records.values if get_pollutant(key) in GASES]
    small = [key for key in gases if 0 < np.fmax.reduce(records.values[key][:2000]) < 1 and key[:2] != "co"]
    if all(key.startswith("so2") for key in small):
        return
    converted = {conversion.partition(" ")[0] for conversion in records.conversions}
    unit = "mg/m³" if converted & {"pm25", "pm10"} else "ppm"
    for key in gases:
        if key not in converted and (key in small or key.startswith("co")):
            records.values[key], conversion = convert_to_default_unit(key, records.values[key], unit)
            if conversion:
                records.conversions.append(f"{conversion[:-1]}, judging by the gases' size.")
            records.unitless_keys = [other for other in records.unitless_keys if other != key]


def check_concentrations(records: Records, source: str, may_be_ppb: bool) -> None:
    """Raise if the pollutants may be sub-indices or, if ``may_be_ppb``, the gases' unit changes the level."""
    values = records.sample_values(["aqi", *POLLUTANTS])
    aqi, unitless = values.pop("aqi", None), set(map(get_pollutant, records.unitless_keys))
    evidence = records.subindex_evidence or describe_particle_conflict(values, min_rows=1)
    gases = [gas for gas in GASES if gas in unitless and gas in values and (values[gas] > 0).any()]
    if "co" in gases and (median := np.nanmedian(values["co"])) > (2 if _are_integers(values) else 20):
        evidence = f"CO of typically {median:g} is not credible in mg/m³"
    concentration_option = format_option("values", "concentration")
    if evidence:
        raise ValueError(
            f"{source} may not hold concentrations: {evidence}. If its pollutants are sub-indices, give "
            f"{format_option('values', 'subindex')}. If not, give {concentration_option}, with --columns for "
            "any wrong name or unit."
        )
    if not may_be_ppb or not gases:
        return
    if any(np.nanquantile(values[gas], 0.95) > _MAX_PPB.get(gas, np.inf) for gas in gases):
        return
    converted = values | {gas: convert_to_default_unit(gas, values[gas], "ppb")[0] for gas in gases}
    epa = STANDARDS["EPA-2024"]
    as_mass, as_ppb = (combine_sub_indices(compute_sub_indices(v, epa), epa) for v in (values, converted))
    fits_ppb = aqi is None or np.nansum(abs(as_ppb - aqi)) < 0.8 * np.nansum(abs(as_mass - aqi))
    if fits_ppb and np.mean(np.ceil(as_ppb / 50) > np.ceil(as_mass / 50)) > 0.1:
        rename_option = format_option("columns", f"{records.original_names[gases[-1]]}={gases[-1]} (ppb)")
        raise ValueError(
            f"{source} gives no unit for {format_list(gases)}, and the level depends on whether it is ppb. "
            f"Name the unit with {rename_option}, or for µg/m³ (CO in mg/m³) give {concentration_option}."
        )


def describe_particle_conflict(values: Columns, min_rows: int) -> str:
    """Return a message if PM2.5 usually exceeds PM10, or else ""."""
    ratio = values.get("pm25", np.nan) / values.get("pm10", np.full(1, np.nan))
    if len(ratio := ratio[~np.isnan(ratio)]) < min_rows or np.mean(ratio > 1.1) < 0.75:
        return ""
    return f"PM2.5, which is part of PM10, exceeds it on {np.mean(ratio > 1):.0%} of the rows"


def _are_integers(values: Columns) -> bool:
    return not any((column % 1 > 0).any() for column in values.values())
