"""The index standards for one value, in exact fractions, with independently written tables."""

from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

CHINA = {
    "pm25": "35 75 115 150 250 350 500",
    "pm10": "50 150 250 350 420 500 600",
    "so2": "50 150 475 800 1600 2100 2620",
    "no2": "40 80 180 280 565 750 940",
    "co": "2 4 14 24 36 48 60",
    "o3": "100 160 215 265 800",
}
CHINA_HOURLY = {
    "so2": "150 500 650 800",
    "no2": "100 200 700 1200 2340 3090 3840",
    "co": "5 10 35 60 90 120 150",
    "o3": "160 200 300 400 800 1000 1200",
}
CHINA_2026 = {"pm25": "35 60 115 150 250 350 500", "pm10": "50 120 250 350 420 500 600"}
EPA = {
    "pm25": "0.0-9.0 9.1-35.4 35.5-55.4 55.5-125.4 125.5-225.4 225.5-325.4",
    "pm10": "0-54 55-154 155-254 255-354 355-424 425-604",
    "so2": "0-35 36-75 76-185 186-304 305-604 605-1004",
    "no2": "0-53 54-100 101-360 361-649 650-1249 1250-2049",
    "co": "0.0-4.4 4.5-9.4 9.5-12.4 12.5-15.4 15.5-30.4 30.5-50.4",
    "o3": "0.000-0.054 0.055-0.070 0.071-0.085 0.086-0.105 0.106-0.200",
}
EPA_BANDS = [(0, 50), (51, 100), (101, 150), (151, 200), (201, 300), (301, 500)]
EPA_UNITS = {"so2": "ppb", "no2": "ppb", "co": "ppm", "o3": "ppm"}


def get_china_breakpoints(pollutant, standard, hourly):
    table = CHINA | (CHINA_HOURLY if hourly else {}) | (CHINA_2026 if standard == "HJ633-2026" else {})
    return [0, *map(Fraction, table[pollutant].split())]


def compute_china_sub_index(pollutant, value, standard, hourly=False):
    """The sub-index of a value within the table."""
    value = Fraction(str(value))
    if standard == "HJ633-2026":
        value = round(value, 1 if pollutant == "co" else 0)
    breakpoints = get_china_breakpoints(pollutant, standard, hourly)
    index_bands = pairwise([0, 50, 100, 150, 200, 300, 400, 500])
    for (low, high), (bottom, top) in zip(pairwise(breakpoints), index_bands, strict=False):
        if value <= high:
            return ceil(bottom + (top - bottom) * (value - low) / (high - low))
    raise ValueError("beyond the table")


def get_epa_bands(pollutant):
    return [tuple(map(Fraction, band.split("-"))) for band in EPA[pollutant].split()]


def compute_epa_sub_index(pollutant, value):
    """The sub-index of a value in EPA's own units."""
    bands = get_epa_bands(pollutant)
    step = bands[1][0] - bands[0][1]
    value = floor(Fraction(str(value)) / step) * step
    band = next((band for band, (_, high) in enumerate(bands) if value <= high), len(bands) - 1)
    (low, high), (bottom, top) = bands[band], EPA_BANDS[band]
    return floor(bottom + (top - bottom) * (value - low) / (high - low) + Fraction(1, 2))
