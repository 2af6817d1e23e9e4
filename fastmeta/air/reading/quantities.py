"""Each quantity's default unit and valid range, and the parsing of weather that is given as text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta.air.reading.names import classify_column
from fastmeta.air.standards import MIN_READING, POLLUTANTS, get_default_unit, get_unit_factor
from fastmeta.io.text import factorize_cells, normalize_key, normalize_text


class Properties(NamedTuple):
    """A quantity's default unit, its valid range, and the factors from other units to the default."""

    unit: str = ""
    low: float = -np.inf
    high: float = np.inf
    factors: Mapping[str, float] = frozendict()


_HPA_PER_INHG = 33.86389
_PRESSURE_FACTORS = {"Pa": 0.01, "kPa": 10, "mmHg": _HPA_PER_INHG / 25.4, "inHg": _HPA_PER_INHG}
_WEATHER_PROPERTIES = {
    **dict.fromkeys(("temp", "dew"), Properties("°C", -90, 65, {"°F": 5 / 9, "K": 1})),
    "humidity": Properties("%", 0.5, 105, {"fractions": 100}),
    "pressure": Properties("hPa", 450, 1100, _PRESSURE_FACTORS),
    "wind": Properties("m/s", 0, 95, {"km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}),
    **dict.fromkeys(("wind_u", "wind_v"), Properties("m/s", -95, 95)),
    "wind_dir": Properties("degrees", 0, 360),
    "wind_level": Properties("", 0, 17),
    "rain": Properties("mm", 0, 990, {"cm": 10, "m": 1000, "inches": 25.4}),
    "sunshine": Properties("h", 0, 24, {"s": 1 / 3600}),
    "cloud": Properties("", 0, 100),
    "visibility": Properties("km", 0, 500, {"m": 0.001}),
}
_UNIT_OFFSETS = {"°F": 32, "K": 273.15}

_COMPASS_POINTS = (
    "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw "
    "北 北东北 东北 东东北 东 东东南 东南 南东南 南 南西南 西南 西西南 西 西西北 西北 北西北"
)
_BEARINGS = {point: index % 16 * 22.5 for index, point in enumerate(_COMPASS_POINTS.split())}
_TEMPERATURE_RANGE = re.compile(r"(-?\d+\.?\d*) ?(?:°c)? ?[/~] ?(-?\d+\.?\d*) ?(?:°c)?")


def convert_to_default_unit(key: str, values: np.ndarray, unit: str) -> tuple[np.ndarray, str]:
    """Convert ``values`` from ``unit``, or else the unit inferred from them. Also return a note, or ""."""
    default_unit, _, _, factors = get_properties(key)
    sample = values[:: len(values) // 500 + 1]
    sample, role = np.sort(sample[sample > 0]), key.partition("_")[0]
    # One "µg/m³" or "ppb" label often covers all pollutants, though CO's unit is 1,000 times as large.
    if role == "co" and unit in ("µg/m³", "ppb") and len(sample) and sample[len(sample) // 2] < 10:
        if unit == "µg/m³":
            return values, f"{key} is marked µg/m³, but its size shows mg/m³, so it was not converted."
        unit = "ppm"
    unit, reason = "inHg" if (role, unit) == ("pressure", "inches") else unit, ""
    if unit not in factors or unit == default_unit:
        unit, reason = _infer_unit(role, sample) if len(sample) else "", ", judging by its size"
    if unit not in factors or unit == default_unit:
        return values, ""
    # Division keeps 300 µg/m³ at exactly 0.3 mg/m³.
    converted = (values - _UNIT_OFFSETS.get(unit, 0)) / (1 / factors[unit])
    return converted, f"{key} converted from {'tenths' if unit == '0.1' else unit} to {default_unit}{reason}."


@lru_cache(maxsize=4096)
def get_properties(key: str) -> Properties:
    """Return the properties of the column ``key``. An unknown column has no unit and no limits."""
    key = key.removesuffix("_late").removesuffix("_last")
    role = classify_column(key).role if classify_column(key).key == key else ""
    if role in POLLUTANTS:
        units = ("µg/m³", "mg/m³") if role.startswith("pm") else ("µg/m³", "mg/m³", "ppm", "ppb")
        factors = {unit: get_unit_factor(role, unit) for unit in units}
        return Properties(get_default_unit(role), MIN_READING, 500 if role == "co" else 20_000, factors)
    if properties := _WEATHER_PROPERTIES.get(role) or _WEATHER_PROPERTIES.get(role.partition("_")[0]):
        return properties._replace(factors={**properties.factors, "0.1": 0.1})
    return Properties("", MIN_READING, 20_000) if key.startswith("iaqi_") or key == "aqi" else Properties()


def _infer_unit(role: str, sample: np.ndarray) -> str:
    """Return a unit only if the default is impossible for ``sample``, which is positive and sorted."""
    median, p90, maximum = sample[len(sample) // 2], sample[len(sample) * 9 // 10], sample[-1]
    if role in POLLUTANTS:
        is_milligrams = role.startswith("pm") and maximum < 1 and median < 0.3
        return "mg/m³" if is_milligrams else "µg/m³" if role == "co" and median > 100 else ""
    if role == "pressure":
        return "Pa" if median > 40_000 else "0.1" if median > 4000 else "kPa" if 45 < median < 110 else ""
    if role in ("temp", "dew"):
        if sample[len(sample) // 50] > 200 and p90 < 335:
            return "K"
        return "°F" if 50 < p90 < 125 else "0.1" if 125 <= p90 < 500 else ""
    if role == "humidity":
        return "fractions" if maximum <= 1 else ""
    return "m" if role == "visibility" and median > 200 else ""


def parse_weather_text(role: str, cells: np.ndarray) -> dict[str, np.ndarray]:
    """Parse ``cells`` such as "NNW", "东北风3-4级" or "16℃/8℃" into columns by key; others give {}."""
    if cells.dtype != object or role not in ("wind_dir", "wind_level", "temp"):
        return {}
    codes, uniques = factorize_cells(cells)
    texts = [normalize_text(cell) for cell in uniques]
    columns: dict[str, list[float]] = {}
    if role == "wind_dir":
        columns[role] = [_parse_bearing(text) for text in texts]
    elif role == "wind_level":
        ranges = [[float(force) for force in re.findall(r"\d+\.?\d*", text)] for text in texts]
        columns[role] = [sum(forces) / len(forces) if forces else np.nan for forces in ranges]
        if any("风" in text for text in texts):
            columns["wind_dir"] = [_parse_bearing(text) if "风" in text else np.nan for text in texts]
    elif 2 * sum(bool(_TEMPERATURE_RANGE.fullmatch(text)) for text in texts[:20]) > len(texts[:20]):
        matches = map(_TEMPERATURE_RANGE.fullmatch, texts)
        ranges = [sorted(map(float, match.groups())) if match else [np.nan] for match in matches]
        columns = {"temp_max": [ends[-1] for ends in ranges], "temp_min": [ends[0] for ends in ranges]}
    return {key: np.array([*values, np.nan])[codes] for key, values in columns.items()}


def _parse_bearing(text: str) -> float:
    if match := re.fullmatch(r"(\d+\.?\d*) ?°?", text):
        return float(match[1])
    point = re.sub(r"(?<=n)orth|(?<=s)outh|(?<=e)ast|(?<=w)est|风.*", "", normalize_key(text))
    return _BEARINGS.get(re.sub("(..)偏(.)", r"\2\1", point), np.nan)


def decompose_wind(values: dict[str, np.ndarray]) -> None:
    """Replace ``wind_dir`` in ``values`` by the eastward and northward components, which can be averaged."""
    speed = values.get("wind_speed")
    if speed is None and "wind_level" in values:
        speed = 0.836 * values["wind_level"] ** 1.5  # the Beaufort scale
    if "wind_dir" not in values or speed is None:
        return
    codes, bearings = pd.factorize(values.pop("wind_dir"))
    if len(bearings) > 8 and bearings.max() <= 17:  # the sixteen compass points by number, and 17 for calm
        bearings = (bearings - 1) * 22.5
    for key, project in (("wind_u", np.sin), ("wind_v", np.cos)):
        projection = np.append(-project(np.radians(bearings)).round(12), np.nan)[codes]
        values.setdefault(key, np.where(speed == 0, 0, speed * projection))
