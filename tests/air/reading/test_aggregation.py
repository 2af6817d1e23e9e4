import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastmeta import air


def build_hourly_frame(periods=48, freq="h", **columns):
    return pd.DataFrame(columns, pd.date_range("2024-01-20", periods=periods, freq=freq, name="time"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.floats(0, 0.25))
def test_daily_values_match_a_naive_calculation(write_csv, seed, missing_fraction):
    rng = np.random.default_rng(seed)
    frame = build_hourly_frame(240, pm25=rng.uniform(1, 300, 240), o3=rng.uniform(1, 300, 240))
    frame[24:-24] = frame[24:-24].mask(rng.random((192, 2)) < missing_fraction)
    days = air.read(write_csv(frame.dropna(how="all").to_csv()))
    for day, values in frame.groupby(frame.index.normalize()):
        windows = [values["o3"].iloc[start : start + 8] for start in range(17)]
        means = [window.mean() for window in windows if window.count() >= 6]
        expected = {
            "pm25": values["pm25"].mean() if values["pm25"].count() >= 20 else np.nan,
            "o3": max(means) if len(means) >= 14 or max(means, default=0) > 160 else np.nan,
            "pm25_late": values["pm25"][18:].mean() if values["pm25"][18:].count() >= 3 else np.nan,
            "pm25_last": values["pm25"][21:].ffill().iloc[-1],
        }
        assert days.loc[day, list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
    assert days["aqi"].equals(air.aqi(days, "HJ633-2012")["aqi"])


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("date,hour", "2024-01-{d},{h}"),
        ("date,time", "2024-01-{d},{h}:00"),
        ("date,time", "202401{d},{h:02}00"),
        ("日期,时间", "2024年1月{d}日,{h}时"),
        ("时间", "2024年1月{d}日{h}时"),
        ("time", "2024-01-{d} {h:02}:00:00"),
        ("time", "202401{d}{h:02}"),
        ("year,month,day,hour", "2024,1,{d},{h}"),
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_hours_from_0_and_hours_to_24_both_make_their_own_day(write_csv, header, template, first):
    rows = [
        f"{template.format(d=day, h=hour)},{day}" for day in (20, 21) for hour in range(first, first + 24)
    ]
    path = write_csv("\n".join([f"{header},pm25", *rows]))
    assert air.read(path)["pm25"].to_dict() == {pd.Timestamp(2024, 1, day): day for day in (20, 21)}
    assert air.read(path, hourly=True).index[-1] == pd.Timestamp("2024-01-21 23:00") + pd.Timedelta(
        hours=first
    )


def test_workbook_times_of_day_are_parsed(write_workbook):
    rows = [
        [datetime.date(2024, 1, 20) if hour == 0 else "", datetime.time(hour), hour + 1] for hour in range(24)
    ]
    assert air.read(write_workbook(data=[["date", "time", "pm10"], *rows]))["pm10"].item() == 12.5


def test_a_total_below_hourly_rows_is_not_an_hour(write_csv):
    rows = [f"2024,1,20,{hour},10" for hour in range(24)]
    assert (
        air.read(write_csv("\n".join(["year,month,day,hour,pm25", *rows, "Total,24,480,276,240"])))[
            "pm25"
        ].item()
        == 10
    )


def test_a_row_whose_date_was_left_out_is_not_given_the_day_before(write_csv):
    rows = [
        f"{'' if (day, hour) == (21, 0) else f'2024-01-{day}'},{hour},{day}"
        for day in (20, 21)
        for hour in range(24)
    ]
    frame = air.read(write_csv("\n".join(["date,hour,pm25", *rows])))
    assert frame["pm25"].tolist() == [20, 21] and "row 26" in str(air.account(frame))


def test_hours_and_days_are_not_mixed(write_csv):
    with pytest.raises(ValueError, match=r"file1\.csv holds hours but file2\.csv holds days"):
        air.read(
            [
                write_csv(build_hourly_frame(pm25=10).to_csv()),
                write_csv(build_hourly_frame(5, "D", pm25=10).to_csv()),
            ]
        )


def test_weather_is_aggregated_by_day(write_csv):
    frame = build_hourly_frame(24, temp=np.arange(24), rain=0.5, wind_speed=2, wd=["NNW", "NNE"] * 12)
    day = air.read(write_csv(frame.to_csv())).iloc[0]
    expected = {
        "temp": 11.5,
        "temp_max": 23,
        "temp_min": 0,
        "rain": 12,
        "wind_u": 0,
        "wind_v": -1.8478,
        "temp_last": 23,
    }
    assert day[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)


def test_ten_minute_and_three_hour_readings_are_aggregated(write_csv):
    day = air.read(write_csv(build_hourly_frame(144, "10min", pm25=[10, 20] * 72, rain=0.25).to_csv())).iloc[
        0
    ]
    assert day[["pm25", "rain"]].tolist() == [15, 36]
    assert air.read_weather(write_csv(build_hourly_frame(16, "3h", temp=[0, 10] * 8).to_csv()))[
        "temp"
    ].tolist() == [5, 5]


def test_epa_takes_the_highest_hour_of_no2(write_csv):
    path = write_csv(build_hourly_frame(24, no2=np.arange(1, 25)).to_csv())
    assert [air.read(path, standard=name)["no2"].item() for name in ("HJ633-2012", "EPA-2024")] == [12.5, 24]


def test_an_unfinished_last_day_is_left_out_and_no_whole_day_is_an_error(write_csv):
    frame = air.read(write_csv(build_hourly_frame(30, pm25=10).to_csv()))
    assert len(frame) == 1 and "too few hours" in str(air.account(frame))
    with pytest.raises(ValueError, match=r"20 hourly values.*hourly=True"):
        air.read(write_csv(build_hourly_frame(19, pm25=10).to_csv()))


def test_an_hourly_zero_is_valid_only_near_small_values(write_csv):
    frame = air.read(write_csv(build_hourly_frame(24, so2=[0, 1, 2, 1] * 6, pm10=[0] + [80] * 23).to_csv()))
    assert frame[["so2", "pm10"]].iloc[0].tolist() == [1, 80]


def test_a_clock_change_is_averaged_but_two_sites_are_not(write_csv):
    text = build_hourly_frame(pm25=10).to_csv()
    assert air.read(write_csv(text + "2024-01-20 03:00:00,58\n"))["pm25"].tolist() == [11, 10]
    with pytest.raises(ValueError, match="conflicting duplicates"):
        air.read(write_csv(text + build_hourly_frame(pm25=20).to_csv(header=False)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 0.3))
def test_epa_ozone_windows_start_from_7_to_23(write_csv, seed, missing_fraction):
    rng = np.random.default_rng(seed)
    frame = build_hourly_frame(120, o3=rng.uniform(10, 230, 120))
    frame[24:-24] = frame[24:-24].mask(rng.random((72, 1)) < missing_fraction)
    days = air.read(write_csv(frame.to_csv()), standard="EPA-2024", values="concentration")
    for day in range(4):
        windows = [frame["o3"].iloc[24 * day + start :][:8] for start in range(7, 24)]
        means = [window.mean() for window in windows if window.count() >= 6]
        valid = len(means) >= 13 or max(means, default=0) > 70 * 47.997 / 24.45
        assert days["o3"].iloc[day] == pytest.approx(max(means) if valid else np.nan, nan_ok=True)


def test_an_ozone_peak_is_valid_with_few_windows_except_on_an_unfinished_day(write_csv):
    ozone = [np.nan] * 10 + [200] * 8 + [np.nan] * 6
    assert air.read(write_csv(build_hourly_frame(42, o3=ozone + ozone[:18]).to_csv()))["o3"].tolist() == [200]


@pytest.mark.parametrize(("reading_count", "expected"), [(2, 10), (3, 20)])
def test_an_hour_needs_45_minutes_of_readings(write_csv, reading_count, expected):
    first_hour = [250] * reading_count + [np.nan] * (4 - reading_count)
    assert (
        air.read(write_csv(build_hourly_frame(96, "15min", pm25=first_hour + [10] * 92).to_csv()))[
            "pm25"
        ].item()
        == expected
    )


def test_hourly_values_among_more_frequent_rows_are_whole_hours(write_csv):
    assert (
        air.read(write_csv(build_hourly_frame(48, "30min", pm25=[10, np.nan] * 24, temp=5).to_csv()))[
            "pm25"
        ].item()
        == 10
    )


def test_hour_ending_times_are_detected(write_csv):
    frame = build_hourly_frame(pm25=[10] * 24 + [34] * 24).shift(freq="h")
    assert air.read(write_csv(frame.to_csv()))["pm25"].tolist() == [10, 34]
    assert air.read(write_csv(frame.to_csv()), hour_ending=False)["pm25"].tolist() == [10, 33]
    assert air.read(write_csv(frame[2:].to_csv()), hour_ending=True)["pm25"].tolist() == [10, 34]
    assert air.read(write_csv(frame[2:].to_csv(index_label="Period ending")))["pm25"].tolist() == [10, 34]
    assert air.read(write_csv("date,pm25\n2024-01-20,5\n2024-01-21,6\n"), hour_ending=True).index[0].day == 20
