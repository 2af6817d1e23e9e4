import numpy as np
import pandas as pd
import pytest

from fastmeta.studies import ga_aco_bp, ga_bp
from fastmeta.studies.sample import Sample


def create_days(first, last, site=None):
    frame = pd.DataFrame({"aqi": 60.0, "pm25": 40.0, "co": np.nan}, pd.date_range(first, last))
    frame.attrs["site"] = site
    return frame


@pytest.mark.parametrize(
    ("first", "last", "dates", "day_count", "has_own_dates"),
    [
        ("2013-01-01", "2016-12-31", "auto", 215, True),
        ("2013-01-01", "2016-12-31", "all", 1461, False),
        ("2015-01-01", "2015-12-31", "auto", 365, False),
        ("2015-01-01", "2015-12-31", "published", 117, False),
        ("2020-01-01", "2020-01-31", "auto", 31, False),
    ],
)
def test_date_mode_selects_expected_days(first, last, dates, day_count, has_own_dates):
    sample = Sample(ga_bp.PAPER, create_days(first, last, "西安"), dates)
    assert (len(sample.days), sample.own_dates, sample.assess_comparability()[0]) == (
        day_count,
        has_own_dates,
        has_own_dates,
    )


@pytest.mark.parametrize(
    ("site", "comparable"),
    [
        ("西安市", True),
        ("Xi’an", True),
        ("XIAN", True),
        (None, None),
        ("Xianyang", False),
        ("simulated city", False),
    ],
)
def test_comparability_requires_same_city(site, comparable):
    assert (
        Sample(ga_aco_bp.PAPER, create_days("2021-01-01", "2022-05-31", site), "all").assess_comparability()[
            0
        ]
        is comparable
    )


def test_missing_input_is_noted_and_prevents_comparability():
    sample = Sample(ga_aco_bp.PAPER, create_days("2021-01-01", "2022-05-31", "西安"), "auto")
    assert sample.select_inputs(["pm25", "co", "rain"]) == ["pm25"]
    assert "CO, rain" in sample.notes[-1]
    assert sample.assess_comparability()[0] is False
    with pytest.raises(ValueError, match="lacks on most days: CO"):
        sample.select_inputs(["co"])


def test_index_order_time_and_zone_are_ignored():
    frame = create_days("2014-01-01", "2015-12-31")
    unordered_frame = frame.shift(9, freq="h").tz_localize("Asia/Shanghai")[::-1]
    assert list(Sample(ga_bp.PAPER, unordered_frame, "auto").days.index) == list(
        Sample(ga_bp.PAPER, frame, "auto").days.index
    )


YEAR = create_days("2020-01-01", "2020-12-31")


@pytest.mark.parametrize(
    ("frame", "dates", "message"),
    [
        (YEAR, "published", "no AQI on the study's own dates"),
        (YEAR, "own", "dates must be"),
        ("city.csv", "auto", "air.read"),
        (YEAR.reset_index(), "auto", "a date for every row"),
        (YEAR.drop(columns="aqi"), "auto", "a column called aqi"),
        (pd.concat([YEAR, YEAR[:1]]), "auto", "2020-01-01 has several"),
    ],
)
def test_invalid_days_are_rejected(frame, dates, message):
    with pytest.raises(ValueError, match=message):
        Sample(ga_bp.PAPER, frame, dates)
