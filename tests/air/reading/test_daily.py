"""What `read` checks, joins, reports and rejects."""

import copy
import gzip
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fastmeta import air
from fastmeta.io.grid import MAX_BYTES

CITY = air.simulated_city(200)
AIR = CITY[["aqi", *air.POLLUTANTS]]
WEATHER = CITY.drop(columns=AIR.columns)


def recompute_aqi(standard, frame=AIR):
    return frame.assign(aqi=air.aqi(frame, standard)["aqi"])


@pytest.mark.parametrize("standard", air.STANDARDS)
def test_the_standard_is_found_from_the_values(write_csv, standard):
    frame = air.read(write_csv(recompute_aqi(standard).to_csv()))
    assert frame.attrs["standard"] == standard
    assert air.account(frame).agreement[standard] == {"rows": 200, "exact": 1, "difference": 0}
    assert standard in air.account(frame).format_summary()


def test_a_short_period_uses_the_standard_of_the_full_file(write_csv):
    clean_day = AIR["aqi"].idxmin()
    frame = air.read(write_csv(recompute_aqi("HJ633-2012").to_csv()), start=clean_day, end=clean_day)
    assert (len(frame), frame.attrs["standard"]) == (1, "HJ633-2012")


def test_a_change_of_edition_is_found_and_dates_alone_decide_nothing(write_csv):
    days = AIR.set_axis(pd.date_range("2026-01-01", periods=200, name="date"))
    old = recompute_aqi("HJ633-2012", days)
    assert air.read(write_csv(old.to_csv())).attrs["standard"] == "HJ633-2012"
    path = write_csv(pd.concat([old[:59], days[59:]]).to_csv())
    frame = air.read(path)
    assert re.search(
        "earlier edition until 2026-03-.. and HJ633-2026 since", air.account(frame).format_summary()
    )
    assert frame["aqi"].tolist() == days["aqi"].tolist() and list(frame["aqi_given"][:59]) == list(
        old["aqi"][:59]
    )


def test_a_change_of_edition_on_another_day_gives_one_scale_too(write_csv):
    days = AIR.set_axis(pd.date_range("2026-01-01", periods=200, name="date"))
    frame = air.read(write_csv(pd.concat([recompute_aqi("HJ633-2012", days)[:120], days[120:]]).to_csv()))
    assert frame["aqi"].tolist() == days["aqi"].tolist()


@pytest.mark.parametrize(("end", "standard"), [("2026-02-28", "HJ633-2012"), ("2026-03-01", "HJ633-2026")])
def test_a_missing_aqi_is_computed_by_the_edition_in_force_on_the_last_day(write_csv, end, standard):
    days = AIR.set_axis(pd.date_range(end=end, periods=200, name="date"))
    frame = air.read(write_csv(days.drop(columns="aqi").to_csv()))
    assert frame["aqi"].tolist() == recompute_aqi(standard)["aqi"].tolist()
    assert f"computed by {standard}" in air.account(frame).format_summary()


def test_a_sparse_pollutant_does_not_mask_the_clean_days(write_csv):
    frame = air.read(
        write_csv(AIR.drop(columns="aqi").assign(co=[0.5] * 20 + [0] * 180).to_csv()), standard="HJ633-2026"
    )
    assert (
        frame["aqi"].notna().all() and "from pm25, pm10, so2, no2, o3" in air.account(frame).format_summary()
    )


def test_dates_half_swapped_by_a_spreadsheet_are_refused(write_workbook):
    dates = [
        day.replace(month=day.day, day=day.month) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in AIR.index
    ]
    with pytest.raises(ValueError, match="swapped day and month"):
        air.read(write_workbook(data=[["date", "aqi"], *zip(dates, AIR["aqi"], strict=True)]))


def test_another_standard_computes_the_aqi_and_keeps_the_files(write_csv):
    given = AIR.copy()
    given.iloc[0, 1] = 0
    frame = air.read(write_csv(given.to_csv()), standard="epa 2024")
    assert frame["aqi"][1:].tolist() == recompute_aqi("EPA-2024")["aqi"][1:].tolist()
    assert frame["aqi_given"].tolist() == AIR["aqi"].tolist() and np.isnan(frame["pm25"].iloc[0])


@pytest.mark.parametrize("scale", [1.6, 1 / 40])
def test_another_countrys_index_is_kept_with_no_standard(write_csv, scale):
    foreign = AIR.assign(aqi=np.ceil(AIR["aqi"] * scale))
    frame = air.read(write_csv(foreign.to_csv()))
    air.check_for_modelling(frame)
    assert frame.attrs["standard"] is None and frame["aqi"].tolist() == foreign["aqi"].tolist()


def test_an_aqi_near_the_formula_passes(write_csv):
    frame = air.read(
        write_csv(AIR.assign(aqi=AIR["aqi"] + np.random.default_rng(0).normal(0, 7, 200)).to_csv())
    )
    air.check_for_modelling(frame)
    assert frame.attrs["standard"] == "HJ633-2026"


@pytest.mark.parametrize("date", ["date", "日期"])
@pytest.mark.parametrize(
    "order", ["aqi pm10 pm25 so2 no2 co o3", "aqi pm25 pm10 so2 co no2 o3", "pm25 aqi o3 pm10 so2 no2 co"]
)
def test_columns_in_the_wrong_order_are_refused_for_modelling(write_csv, date, order):
    frame = air.read(write_csv(AIR.set_axis(order.split(), axis=1).to_csv(index_label=date)))
    with pytest.raises(ValueError, match=r"contradict.*--columns"):
        air.check_for_modelling(frame[50:].dropna())


def test_weather_is_joined_by_date_without_its_pollutants(write_csv):
    weather = write_csv(WEATHER.assign(PM25=999, NH3=5)[190:9:-1].to_csv())
    frame = air.read(write_csv(AIR.to_csv()), weather=weather)
    expected = AIR.join(WEATHER[10:191])
    pd.testing.assert_frame_equal(frame, expected, check_freq=False)
    assert "covers 181 days of 200" in str(air.account(frame))


def test_weather_is_joined_by_site(write_csv):
    main = write_csv("city,date,aqi\nA,2024-01-20,50\nB,2024-01-20,60\n")
    both = air.read_sites(main, weather=write_csv("city,date,temp\nB,2024-01-20,2\nA,2024-01-20,1\n"))
    assert [frame["temp"].item() for frame in both.values()] == [1, 2]
    one = air.read_sites(main, weather=write_csv("city,date,temp\nB,2024-01-20,2\n"))
    assert ["temp" in frame for frame in one.values()] == [False, True]


@pytest.mark.parametrize(
    ("weather", "message"),
    [
        ("date,temp\n1999-01-20,3\n", "shares no day"),
        ("date,pm25\n2021-01-20,3\n", "no weather was recognised"),
        ("2021-01-20,3\n2021-01-21,4\n", '--weather-columns "date,\\?"'),
    ],
)
def test_unusable_weather_raises(write_csv, weather, message):
    with pytest.raises(ValueError, match=message):
        air.read(write_csv(AIR.to_csv()), weather=write_csv(weather))


@pytest.mark.parametrize(
    ("start", "end", "days"),
    [
        ("2021-02", "2021-02", 28),
        ("2021/1/30", 20210201, 3),
        (None, "2021", 200),
        (pd.Timestamp("2021-07-19"), None, 1),
    ],
)
def test_start_and_end_are_included(write_csv, start, end, days):
    assert len(air.read(write_csv(AIR.to_csv()), start=start, end=end)) == days


def test_the_account_survives_frame_operations(write_csv):
    frame = air.read(
        write_csv("日期,PM2.5,CO,天气\n2024-01-20,0,900,晴\n2024-01-23,35,800,晴\n2024-01-23,35,800,晴\n")
    )
    account = air.account(frame)
    assert (account.rows, account.days, account.absent_days, account.duplicates) == (3, 2, 2, 1)
    assert (account.columns, account.unused, account.missing["pm25"]) == (
        {"pm25": "PM2.5", "co": "CO"},
        ["天气"],
        1,
    )
    assert "co converted from µg/m³ to mg/m³" in account.conversions[0] and "1 of pm25" in account.notes[0]
    for derived in (pickle.loads(pickle.dumps(frame)), pd.concat([frame, frame]), frame[1:] * 2):
        assert air.account(derived) == account
    assert copy.deepcopy(frame.attrs)["account"] is frame.attrs["account"]
    assert json.loads(json.dumps(frame.attrs)) == frame.attrs
    frame.iloc[0, 0] = 1  # and it is an ordinary, writable frame


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows of data"),
        ("date,aqi\n", {}, "no rows of data"),
        ("<html><table><tr><td>1", {}, "web page"),
        ("date,aqi\n01/02/2024,5\n02/02/2024,6\n", {}, "ambiguous.*01/02/2024.*--date-order.*date_order="),
        ("date,aqi\n13/02/2024,5\n02/14/2024,6\n15/02/2024,6\n", {}, "row 3: '02/14/2024' is not a date"),
        ("date,aqi\n2023-02-28,5\n2023-02-30,6\n", {}, "row 3: '2023-02-30' is not a date"),
        (
            "date,aqi\n2024-01-20,5\n2024-01-21,6\n2024-01-20,7\n",
            {},
            "2024-01-20, aqi is 5 in row 2 but 7 in row 4. Delete",
        ),
        ("date,aqi\n2024-01,5\n2024-02,6\n", {}, "monthly"),
        ("date,aqi\n202401,5\n202402,6\n", {}, "monthly"),
        ("month,aqi\nJan-24,5\nFeb-24,6\n", {}, "monthly"),
        ("year,month,aqi\n2024,1,5\n2024,2,6\n", {}, "monthly"),
        ("date,aqi\n2024-01-31,5\n2024-02-29,6\n2024-03-31,6\n", {}, "monthly"),
        ("city,date,aqi\nA,2024-01,5\nB,2024-01,6\n", {"site": "A"}, "monthly"),
        ("日期,aqi\n1月20日,5\n", {}, "'1月20日', which is not a complete date"),
        ("item,2024-01-20,2024-01-21,2024-01-22\naqi,5,6,7\n", {}, "Transpose"),
        ("date,A,B\n2024-01-20,5,6\n", {"site": "B"}, '--columns "B=aqi"'),
        ("a,aqi\n1,5\n", {}, "no column of dates"),
        ("date,height\n2024-01-20,5\n", {}, "no column of AQI"),
        ("date,pm25\n2024-01-20,0\n", {}, "no values"),
        ("date,pm25,PM2.5\n2024-01-20,5,6\n", {}, "both 'pm25' and 'PM2.5'"),
        ("date,co,pm25\n2024-01-20,1,5,35\n2024-01-21,1,30\n", {}, "row 2 has more cells"),
        ('date,pm25\n2024-01-20,5\n"2024-01-21,6\n2024-01-22,6\n', {}, "row 3 has an unclosed quote"),
        ("date\tco\n2024-01-20\t1,234\n", {}, "'1,234' could be 1234 or 1.234"),
        ("date,temp\n2024-01-20,5°C\n2024-01-21,41°F\n", {}, "mixes the units"),
        ("2024-01-20,5,6\n", {"columns": "date,aqi"}, "2 column names were given, but .* has 3"),
        ("2024-01-20,5,6\n", {"columns": "date,?,?"}, "Replace each"),
        ("date,aqi\n2024-01-20,5\n", {"columns": {"x": "pm25"}}, "no column 'x'"),
        ("date,aqi\n2024-01-20,5\n", {"start": "2025"}, "dates run from 2024-01-20"),
        ("date,aqi\n2024-01-20,5\n", {"start": "soon"}, "must be a date"),
        ("date,aqi\n2024-01-20,5\n", {"start": "2025", "end": "2024"}, "after the end"),
        ("date,aqi\n2024-01-20,5\n", {"date_order": "iso"}, "must be dmy"),
        ("date,aqi\n2024-01-20,5\n", {"values": "index"}, "values must be one of"),
        ("date,aqi\n2024-01-20,5\n", {"encoding": "klingon"}, "encoding must be"),
        ("0.5,0.25,3\n0.75,0.5,4\n", {}, "--target column3"),
        ("date,aqi\n2024-01-20,5\n", {"hourly": True}, "days, not hours"),
    ],
)
def test_errors_name_the_cause(write_csv, text, options, message):
    with pytest.raises(ValueError, match=message):
        air.read(write_csv(text), **options)


def test_files_that_are_not_tables_raise(tmp_path):
    path = tmp_path / "air.xlsx"
    for data, message in (
        (gzip.compress(b"a"), "gzip"),
        (b"PK\x03\x04 cut short", "cannot be opened"),
        (b"\x81\x20\xff", "not text"),
    ):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            air.read(path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit of 500 MB"):
        air.read(path)
    for missing in (tmp_path, tmp_path / "none.csv"):
        with pytest.raises(OSError):
            air.read(missing)
    with pytest.raises(ValueError, match="path of a file"):
        air.read([])


def test_reading_needs_neither_numba_nor_scikit_learn(write_csv):
    code = (
        "import sys; from fastmeta.cli import main\n"
        "assert main(['inspect', sys.argv[1]]) == main(['aqi', sys.argv[1]]) == 0\n"
        "assert not {'numba', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write_csv(AIR.to_csv())], check=True, capture_output=True)
