"""Public files as people saved them, against values checked in the files themselves."""

import numpy as np
import pandas as pd
import pytest

from fastmeta import air

AQISTUDY = {"columns": "site,date,aqi,-,level,pm25,pm10,so2,co,no2,o3,rank"}
TIANQI = {"columns": "-,date,level,aqi,rank,pm25,pm10,so2,no2,co,o3"}
OLD, NEW, EPA = "HJ633-2012", "HJ633-2026", "EPA-2024"
WEATHER = {"temp": -0.2, "humidity": 46, "wind_speed": 0.8, "pressure": 964}

# file: arguments, standard, days, a time, its values
FILES = {
    "chengdu_official_2014_2022.csv": ({}, OLD, 3073, "2021-03-20",
        {"aqi": 137, "pm25": np.nan, "pm10": np.nan}),
    "xian_tqhb_2013_2022.csv": (TIANQI, OLD, 3028, "2022-03-01",
        {"aqi": 142, "pm10": 235, "no2": 30, "co": 0.41}),
    "xian_aqistudy_2013_2017_nohdr.csv": (AQISTUDY, OLD, 1157, "2013-12-02",
        {"aqi": 158, "pm25": 201.3, "co": 3.21}),
    "mianyang_aqistudy_2013_2017_nohdr.csv": (AQISTUDY, OLD, 1128, "2014-01-01",
        {"aqi": 212, "pm25": 162.9}),
    "xian_weather_2014_2021.csv": ({}, OLD, 2677, "2014-01-01", WEATHER),
    "chengdu_weather_2014_2021.csv": ({}, OLD, 2677, "2014-01-01",
        {"temp": 3.5, "humidity": 89}),
    "chengdu_weather_2021_03.csv": ({}, None, 31, "2021-03-01",
        {"temp_max": 16, "temp_min": 8, "wind_level": 3}),
    "xian_official_2013_2017.csv": ({}, OLD, 1270, "2013-12-02",
        {"aqi": 251, "pm25": 201, "o3": 17}),
    "aba_tqhb_gbk.csv": (TIANQI, OLD, 2598, "2022-03-01",
        {"aqi": 30, "pm25": 12}),
    "beijing_textbook_2014_2019.xlsx": ({}, OLD, 2155, "2014-01-01",
        {"aqi": 81, "pm25": 45}),
    "contest_pollutants_2015_2023.xlsx": ({}, OLD, 3041, "2015-01-01",
        {"aqi": 85, "pm10": 119, "pm25": 46}),
    "contest_weather_2015_2023.xlsx": ({}, None, 3041, "2015-01-01",
        {"pressure": 1031.2, "wind_speed": 1.3, "temp": 1.8}),
    "cities10_daily_2022_2025.csv": ({"site": "西安"}, OLD, 1359, "2022-01-01",
        {"aqi": 113.458}),
    "prsa_dongsi.csv": ({"hourly": True}, OLD, 1461, "2013-03-01 00:00",
        {"pm25": 9, "co": 0.3}),
    "prsa_changping.csv": ({}, OLD, 1461, "2013-03-01",
        {"pm25": 122 / 24, "temp_max": 6}),
    "mianyang_hourly_stations.csv": ({"site": "富乐山", "hourly": True}, OLD, 7, "2020-04-02 08:00",
        {"aqi": 35, "pm25": 21}),
    "cnemc_wide_20251206.csv": ({"site": "西安", "hourly": True}, OLD, 1, "2025-12-06 00:00",
        {"aqi": 166}),
    "chengdu_usconsulate_2016.csv": ({"hourly": True}, OLD, 366, "2016-01-01 00:00",
        {"pm25": 240}),
    "india_city_day.csv": ({"site": "Visakhapatnam"}, None, 1462, "2020-07-01",
        {"aqi": 50, "no2": 26.85, "NO": 0.4}),
    "epa_ny_pm25_2022.csv": ({"site": "Albany County Health Dept"}, EPA, 353, "2022-01-05",
        {"pm25": 7.9, "aqi": 44}),
    "epa_nyc_co_2023.csv": ({}, EPA, 364, "2023-01-02",
        {"co": 0.4 * 28.01 / 24.45, "aqi": 5}),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_real_files_give_the_expected_values(data_dir, name):
    arguments, standard, days, time, values = FILES[name]
    frame = air.read(data_dir / name, **arguments)
    air.check_for_modelling(frame)
    assert (frame.attrs["standard"], air.account(frame).days) == (standard, days)
    assert frame.loc[pd.Timestamp(time), list(values)].to_dict() == pytest.approx(
        values, rel=1e-5, nan_ok=True
    )
    assert frame.index.is_monotonic_increasing and frame.index.is_unique
    assert not (frame > 99_000).any(axis=None)


def test_a_missing_header_raises_with_a_columns_template(data_dir):
    with pytest.raises(ValueError, match="no header") as error:
        air.read(data_dir / "xian_tqhb_2013_2022.csv")
    assert "2022-03-01" in str(error.value)
    assert '--columns "-,date,-,?,?,?,?,?,?,?,?"' in str(error.value)
    assert TIANQI["columns"] in str(error.value)


def test_monthly_data_is_refused(data_dir):
    with pytest.raises(ValueError, match="monthly"):
        air.read(data_dir / "xian_monthly_nohdr.csv", **AQISTUDY)


def test_a_shifted_header_is_refused_until_it_is_corrected(data_dir):
    path = data_dir / "cities31_shifted_2025_2026.csv"
    for frame in air.read_sites(path).values():
        with pytest.raises(ValueError, match="contradict its AQI"):
            air.check_for_modelling(frame)
    for frame in air.read_sites(path, "date,level,aqi,rank,pm25,pm10,no2,so2,co,site").values():
        air.check_for_modelling(frame)


def test_no_indian_city_gets_chinese_levels_or_is_refused(data_dir):
    sites = air.read_sites(data_dir / "india_city_day.csv")
    assert len(sites) == 25
    assert {(frame.attrs["standard"], air.account(frame).problem) for frame in sites.values()} == {
        (None, None)
    }


def test_gaps_and_duplicates_are_counted(data_dir):
    account = air.account(air.read(data_dir / "xian_tqhb_2013_2022.csv", **TIANQI))
    assert (account.rows, account.duplicates, account.absent_days) == (3032, 4, 49)


def test_a_weather_file_gives_only_its_weather(data_dir):
    path = data_dir / "xian_official_2013_2017.csv"
    alone, joined = air.read(path), air.read(path, weather=data_dir / "xian_weather_2014_2021.csv")
    pd.testing.assert_frame_equal(joined[alone.columns], alone)
    assert set(joined) - set(alone) <= set(air.WEATHER)
    assert joined.loc["2014-01-01", list(WEATHER)].to_dict() == pytest.approx(WEATHER)


def test_the_formula_matches_chengdus_386_days(data_dir):
    days = air.read(data_dir / "chengdu_official_2014_2022.csv", start="2021-03", end="2022-03")
    assert len(days) == 396
    days = days.dropna(subset=["aqi", *air.POLLUTANTS])
    old, new = (air.aqi(days, edition)["aqi"] for edition in (OLD, NEW))
    assert len(days) == 386 and old.equals(days["aqi"])
    assert ((old != new).sum(), (old > 100).sum(), (new > 100).sum()) == (150, 62, 95)


def test_the_formula_matches_mianyangs_352_hourly_rows(data_dir):
    rows = pd.read_csv(data_dir / "mianyang_hourly_stations.csv").drop(columns="PrimaryPollution").dropna()
    assert len(rows) == 352
    assert (air.aqi(rows, OLD, hourly=True)["aqi"] == rows["AQI"]).all()


def test_the_formula_matches_both_epa_files(data_dir):
    particles = pd.read_csv(data_dir / "epa_ny_pm25_2022.csv")
    assert (air.aqi(particles, EPA)["aqi"] == particles["Daily AQI Value"]).all()
    for frame in (
        air.read(data_dir / "epa_nyc_co_2023.csv"),
        *air.read_sites(data_dir / "epa_ny_pm25_2022.csv").values(),
    ):
        assert air.aqi(frame, EPA)["aqi"].equals(frame["aqi"])


def test_daily_aggregates_match_pandas(data_dir):
    hours = pd.read_csv(data_dir / "prsa_dongsi.csv")
    by_day = hours.groupby(pd.to_datetime(hours[["year", "month", "day"]]))
    days = air.read(data_dir / "prsa_dongsi.csv")
    np.testing.assert_allclose(days["pm25"], by_day["PM2.5"].mean().where(by_day["PM2.5"].count() >= 20))
    np.testing.assert_allclose(days["rain"], by_day["RAIN"].sum().where(by_day["RAIN"].count() >= 18))


def test_a_year_with_no_aqi_gets_the_edition_then_in_force(data_dir):
    path = data_dir / "chengdu_official_2014_2022.csv"
    published = air.read(path, start="2018", end="2018")["aqi"]
    computed = air.read(path, columns="aqi=-", start="2018", end="2018")["aqi"]
    assert (computed > 100).sum() == (published > 100).sum() == 87
