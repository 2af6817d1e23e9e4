import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmeta import air
from tests.reference import aqi as reference

EDITIONS = ["HJ633-2012", "HJ633-2026"]
CLEAN = {"pm25": 10, "pm10": 20, "so2": 5, "no2": 10, "co": 0.4, "o3": 30}


def compute_sub_index(pollutant, values, standard, **options):
    return air.sub_indices({pollutant: values}, standard, **options)[pollutant].tolist()


def compute_aqi_row(standard="HJ633-2026", hourly=False, **values):
    return air.aqi(CLEAN | values, standard, hourly=hourly).iloc[0]


@pytest.mark.parametrize("hourly", [False, True])
@pytest.mark.parametrize("standard", EDITIONS)
@pytest.mark.parametrize("pollutant", air.POLLUTANTS)
def test_china_is_exact_at_and_between_all_breakpoints(pollutant, standard, hourly):
    breakpoints = [float(end) for end in reference.get_china_breakpoints(pollutant, standard, hourly)]
    steps = np.arange(breakpoints[-1] * 10 + 1) / 10 if pollutant == "co" else np.arange(breakpoints[-1] + 1)
    neighbors = [
        round(end + offset, 2)
        for end in breakpoints[1:-1]
        for offset in (-0.5, -0.05, -0.01, 0.01, 0.05, 0.5)
    ]
    values = [*steps[:400], *steps[400::7], *breakpoints, *neighbors]
    expected = [reference.compute_china_sub_index(pollutant, value, standard, hourly) for value in values]
    assert compute_sub_index(pollutant, values, standard, hourly=hourly) == expected


@pytest.mark.parametrize("pollutant", air.POLLUTANTS)
def test_epa_is_exact_at_every_step(pollutant):
    bands = reference.get_epa_bands(pollutant)
    step = bands[1][0] - bands[0][1]
    count = int(bands[-1][1] / step) + (1 if pollutant == "o3" else 50)
    values = [
        float(step * tenth / 10)
        for step_count in range(count)
        for tenth in (10 * step_count, 10 * step_count + 9)[: 1 + (step_count < 200)]
    ]
    expected = [reference.compute_epa_sub_index(pollutant, value) for value in values]
    assert compute_sub_index(pollutant, values, "EPA-2024", units=reference.EPA_UNITS) == expected


@pytest.mark.parametrize(
    ("column", "value", "index"),
    [("o3", 0.07853333, 126), ("pm25", 35.9, 102), ("co", 8.4, 90)],
)
def test_epa_matches_its_published_examples(column, value, index):
    assert air.aqi({column: value}, "EPA-2024", units=reference.EPA_UNITS)["aqi"].item() == index


def test_epa_one_hour_ozone_follows_its_table():
    """EPA's guide prints 148 for 0.162, but its equation gives 147.49, and its data files round only once."""
    ppm = [0.124, 0.125, 0.162, 0.165, 0.204, 0.205, 0.404, 0.405, 0.604]
    index = air.aqi({"o3_1h": ppm}, "EPA-2024", units={"o3": "ppm"})["aqi"]
    assert index.fillna(0).tolist() == [0, 101, 147, 151, 200, 201, 300, 301, 500]


@pytest.mark.parametrize("hourly", [False, True])
@pytest.mark.parametrize("standard", air.STANDARDS)
@pytest.mark.parametrize("pollutant", air.POLLUTANTS)
def test_the_index_never_falls_as_a_concentration_rises(pollutant, standard, hourly):
    rising = np.linspace(0, 200 if pollutant == "co" else 5000, 40_001)
    frame = pd.DataFrame(CLEAN | {pollutant: rising})
    assert (np.diff(air.aqi(frame, standard, hourly=hourly)["aqi"]) >= 0).all()


@given(
    st.lists(st.floats(0, 3000), min_size=8, max_size=8),
    st.integers(0, 7),
    st.floats(0, 1000),
    st.sampled_from(list(air.STANDARDS)),
    st.booleans(),
)
def test_the_index_is_monotonic_with_extra_averaging_times(values, column, rise, standard, hourly):
    frame = pd.DataFrame([values] * 2, columns=[*air.POLLUTANTS, "o3_8h" if hourly else "o3_1h", "so2_24h"])
    frame.iloc[1, column] += rise
    assert air.aqi(frame, standard, hourly=hourly)["aqi"].is_monotonic_increasing


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", object])
def test_rounding_up_tolerates_floating_point_error(dtype):
    assert air.aqi(pd.DataFrame({"co": [2.2]}, dtype=dtype), "HJ633-2012")["aqi"].item() == 55


def test_levels_and_primary_pollutants_follow_the_index():
    assert compute_aqi_row(pm25=35)[["aqi", "level", "colour"]].tolist() == [50, "优", "green"]
    assert pd.isna(compute_aqi_row(pm25=35)["primary"])
    assert compute_aqi_row(pm25=61)[["aqi", "level", "colour", "primary"]].tolist() == [
        101,
        "轻度污染",
        "orange",
        "PM2.5",
    ]
    assert compute_aqi_row(pm25=60, o3=160)["primary"] == "PM2.5, O3"
    assert compute_aqi_row("EPA-2024", pm25=8)[["level", "primary"]].tolist() == ["Good", "PM2.5"]
    colours = air.levels([0, 50, 50.5, 100, 150, 200, 300, 301, np.nan])["colour"]
    assert colours[:-1].tolist() == [
        "green",
        "green",
        "yellow",
        "yellow",
        "orange",
        "red",
        "purple",
        "maroon",
    ]
    assert pd.isna(colours.iloc[-1])


def test_the_editions_apply_their_own_rules():
    def compute_both_editions(**values):
        return [compute_aqi_row(edition, **values)["aqi"] for edition in EDITIONS]

    assert compute_both_editions(hourly=True, so2=900, so2_24h=1600) == [300, 200]
    assert compute_both_editions(o3=900, o3_1h=1000) == [400, 300]
    assert compute_both_editions(o3=100, o3_1h=200) == [100, 50]
    assert compute_both_editions(pm25=35.4) == [51, 50]
    assert compute_both_editions(pm25=900) == [500, 500]
    assert compute_both_editions(**dict.fromkeys(CLEAN, 0)) == [0, 1]
    assert compute_both_editions(pm25=115, o3=np.nan) == [150, 150]
    old, new = compute_both_editions(pm25=35, o3=np.nan)
    assert old == 50 and np.isnan(new)


def test_epa_so2_above_304_needs_the_24_hour_mean():
    index = air.aqi({"so2": [400, 700], "so2_24h": [100, 604]}, "EPA-2024", units={"so2": "ppb"})
    assert index["aqi"].tolist() == [200, 300]


def test_values_that_are_no_concentration_give_no_index():
    assert (
        air.aqi({"pm25": [-1, np.inf, np.nan]}, "HJ633-2012")[["aqi", "level", "primary"]]
        .isna()
        .all(axis=None)
    )
    assert air.aqi({"pm25": [-1, -999]}, "EPA-2024")["aqi"].fillna(-1).tolist() == [0, -1]
    assert air.aqi(pd.DataFrame({"pm25": []})).empty


def test_columns_may_have_the_names_and_units_of_a_file():
    frame = pd.DataFrame({"PM2.5": [60], "co": [2.2], "O3_8h (ppm)": [0.1]})
    assert air.sub_indices(frame).iloc[0].to_dict() == {"pm25": 100, "co": 55, "o3": 133}
    assert list(frame) == ["PM2.5", "co", "O3_8h (ppm)"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((CLEAN, "GB3095"), {}, "choose from HJ633-2026"),
        (({"height": 1},), {}, "at least one of the columns"),
        (({"pm25": ["high"]},), {}, "must hold numbers"),
        (({"CO": [900]},), {}, "too large for mg/m³"),
        ((CLEAN,), {"units": {"pm25": "ppm"}}, "cannot be given in"),
        ((CLEAN,), {"units": {"nox": "ppm"}}, "the pollutants are"),
        ((np.ones((2, 6)),), {}, "must be a DataFrame"),
    ],
)
def test_bad_arguments_are_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        air.aqi(*arguments, **options)


@pytest.mark.parametrize("standard", air.STANDARDS)
def test_an_empty_so2_24h_column_equals_an_absent_one(standard):
    expected = air.aqi({"so2": 1900}, standard, hourly=True)["aqi"].item()
    assert air.aqi({"so2": 1900, "so2_24h": np.nan}, standard, hourly=True)["aqi"].item() == expected


def test_the_2012_hourly_report_lists_8_hour_ozone_without_counting_it():
    assert compute_aqi_row("HJ633-2012", hourly=True, o3=160, o3_8h=160)[["aqi", "iaqi_o3_8h"]].tolist() == [
        50,
        100,
    ]
