"""Recognizing units of measurement in column names and cells."""

import re

from fastmeta.io.text import normalize_text

# A Windows-1252 file can also be valid GBK, in which µg, °C and °F decode as 礸, 癈 and 癋.
_UNITS = {
    "µg/m³": r"(?:[μu]g|礸)[/ _·.]*(?:m\^?-?3|立方米)|微克[/每]立方米|micrograms/cubic meter",
    "mg/m³": r"mg[/ _·.]*(?:m\^?-?3|立方米)|毫克[/每]立方米",
    "ppm": "ppm|parts per million",
    "ppb": "ppb|parts per billion",
    "0.1": r"0\.1 ?(?:°c|mm|m/s|hpa|h)",
    "°C": "°c|癈|deg ?c|celsius|摄氏度|c",
    "°F": "°f|癋|deg ?f|fahrenheit|f",
    "K": "kelvin|k",
    "hPa": "hpa|mbar|mb|百帕",
    "kPa": "kpa|千帕",
    "mmHg": "mm ?hg",
    "inHg": "in ?hg",
    "Pa": "pa|帕",
    "m/s": "m[/_]s|mps|米[/每]秒",
    "km/h": "km[/_]?h|kph|公里[/每]小时",
    "mph": "mph",
    "knots": "knots?|kts?|kn",
    "mm": "mm|毫米",
    "cm": "cm",
    "inches": "inch(?:es)?|in$",
    "km": "km|公里|千米",
    "m": "m|米",
    "s": "s|seconds",
    "%": "%|percent|pct",
}
UNIT = re.compile(f"(?<![a-z0-9])(?:{'|'.join(f'({pattern})' for pattern in _UNITS.values())})(?![a-z0-9])")


def find_unit(text: str) -> str:
    """Return the canonical name of the first known unit in ``text``, or ""."""
    match = UNIT.search(normalize_text(text))
    return list(_UNITS)[match.lastindex - 1] if match and match.lastindex else ""
