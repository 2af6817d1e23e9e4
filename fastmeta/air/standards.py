"""The tables of the air quality index standards, and the units they are written in."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

POLLUTANTS = ("pm25", "pm10", "so2", "no2", "co", "o3")
GASES = POLLUTANTS[2:]
LABELS = {"aqi": "AQI", "pm25": "PM2.5", "pm10": "PM10", "so2": "SO2", "no2": "NO2", "co": "CO", "o3": "O3"}
CURRENT_EDITION, PREVIOUS_EDITION = "HJ633-2026", "HJ633-2012"
_FIRST_DAY_IN_FORCE = (date(2026, 3, 1) - date(1970, 1, 1)).days
# An instrument's noise can give a reading slightly below zero.
MIN_READING = -10

_GRAMS_PER_MOLE = {"so2": 64.066, "no2": 46.0055, "co": 28.010, "o3": 47.997}
_LITRES_PER_MOLE = 24.45  # at 25 °C and one atmosphere, the reference state in both countries


class Level(NamedTuple):
    """A band of the index, up to and including ``upper``."""

    upper: float
    name: str
    english: str
    colour: str
    rgb: str


@dataclass(frozen=True)
class Standard:
    """A standard's levels, and its concentration breakpoints by pollutant and averaging time."""

    name: str
    title: str
    levels: tuple[Level, ...]
    breakpoints: dict[str, tuple[float, ...]]

    @property
    def is_chinese(self) -> bool:
        return self.name.startswith("HJ")


def _build_levels(names: tuple[str, ...], english: tuple[str, ...], purple: str) -> tuple[Level, ...]:
    upper_bounds = (50, 100, 150, 200, 300, float("inf"))
    colours = ("green", "yellow", "orange", "red", "purple", "maroon")
    rgbs = ("#00e400", "#ffff00", "#ff7e00", "#ff0000", purple, "#7e0023")
    return tuple(map(Level, upper_bounds, names, english, colours, rgbs, strict=True))


_CHINA_LEVELS = _build_levels(
    ("优", "良", "轻度污染", "中度污染", "重度污染", "严重污染"),
    ("Excellent", "Good", "Lightly polluted", "Moderately polluted", "Heavily polluted", "Severely polluted"),
    "#99004c",
)
_EPA_NAMES = (
    "Good",
    "Moderate",
    "Unhealthy for sensitive groups",
    "Unhealthy",
    "Very unhealthy",
    "Hazardous",
)

# µg/m³; CO in mg/m³.
CHINA_INDEX = (0, 50, 100, 150, 200, 300, 400, 500)
_CHINA_2012: dict[str, tuple[float, ...]] = {
    "pm25": (0, 35, 75, 115, 150, 250, 350, 500),
    "pm10": (0, 50, 150, 250, 350, 420, 500, 600),
    "so2": (0, 50, 150, 475, 800, 1600, 2100, 2620),
    "so2_1h": (0, 150, 500, 650, 800),
    "no2": (0, 40, 80, 180, 280, 565, 750, 940),
    "no2_1h": (0, 100, 200, 700, 1200, 2340, 3090, 3840),
    "co": (0, 2, 4, 14, 24, 36, 48, 60),
    "co_1h": (0, 5, 10, 35, 60, 90, 120, 150),
    "o3": (0, 100, 160, 215, 265, 800),
    "o3_1h": (0, 160, 200, 300, 400, 800, 1000, 1200),
}
_CHINA_2026 = _CHINA_2012 | {
    "pm25": (0, 35, 60, 115, 150, 250, 350, 500),
    "pm10": (0, 50, 120, 250, 350, 420, 500, 600),
}

# In whole truncation steps. Each band starts one step above the end of the one before, so the first is -1.
EPA_INDEX = (-1, 50, 100, 150, 200, 300, 500)
EPA_STEPS = {
    "pm25": (0.1, "µg/m³"),
    "pm10": (1, "µg/m³"),
    "so2": (1, "ppb"),
    "no2": (1, "ppb"),
    "co": (0.1, "ppm"),
    "o3": (1, "ppb"),
}
_EPA_2024: dict[str, tuple[float, ...]] = {
    "pm25": (-1, 90, 354, 554, 1254, 2254, 3254),
    "pm10": (-1, 54, 154, 254, 354, 424, 604),
    "so2": (-1, 35, 75, 185, 304, 604, 1004),
    "no2": (-1, 53, 100, 360, 649, 1249, 2049),
    "co": (-1, 44, 94, 124, 154, 304, 504),
    "o3": (-1, 54, 70, 85, 105, 200),
    "o3_1h": (124, 164, 204, 404, 604),  # from the band that starts at 101
}

STANDARDS = {
    standard.name: standard
    for standard in (
        Standard("HJ633-2026", "HJ 633-2026 (China)", _CHINA_LEVELS, _CHINA_2026),
        Standard("HJ633-2012", "HJ 633-2012 (China)", _CHINA_LEVELS, _CHINA_2012),
        Standard("EPA-2024", "US EPA, May 2024", _build_levels(_EPA_NAMES, _EPA_NAMES, "#8f3f97"), _EPA_2024),
    )
}


def get_standard(name: str) -> Standard:
    """Return the standard ``name``, ignoring case, spaces and hyphens."""
    key = "".join(filter(str.isalnum, str(name))).upper()
    for standard in STANDARDS.values():
        if standard.name.replace("-", "") == key:
            return standard
    raise ValueError(f"Unknown standard {name!r}: choose from {', '.join(STANDARDS)}.")


def get_edition_in_force(day: int) -> str:
    """Return the edition of HJ 633 that applies on the epoch day ``day``."""
    return CURRENT_EDITION if day >= _FIRST_DAY_IN_FORCE else PREVIOUS_EDITION


def get_default_unit(pollutant: str) -> str:
    return "mg/m³" if pollutant == "co" else "µg/m³"


def get_unit_factor(pollutant: str, unit: str) -> float:
    """Return the factor that converts ``pollutant`` from ``unit`` to its default unit."""
    micrograms = {"µg/m³": 1.0, "mg/m³": 1000.0}
    if pollutant in _GRAMS_PER_MOLE:
        per_ppb = _GRAMS_PER_MOLE[pollutant] / _LITRES_PER_MOLE
        micrograms |= {"ppb": per_ppb, "ppm": 1000 * per_ppb}
    canonical_unit = {"ug/m3": "µg/m³", "mg/m3": "mg/m³"}.get(unit, unit)
    if canonical_unit not in micrograms:
        raise ValueError(f"{LABELS[pollutant]} cannot be given in {unit!r}: use {' or '.join(micrograms)}.")
    return micrograms[canonical_unit] / micrograms[get_default_unit(pollutant)]
