"""Column names, units, sites and layouts of the sources that people use."""

import datetime

import numpy as np
import pandas as pd
import pytest

from fastmeta import air
from fastmeta.air.reading.names import classify_column

NAMES = {
    "pm25": ["PM2.5", "pm2_5", "PM 2,5", "ＰＭ２．５", "PM₂.₅ (μg/m³)", "pm25_ugm3",
             "细颗粒物(PM2.5)", "颗粒物（PM2.5）", "PM2.5日均浓度"],
    "pm10": ["PM10浓度", "Daily Mean PM10 Concentration", "PM10 Total 0-10um STP", "PM10 [ug/m3]"],
    "o3_8h": ["O3_8h", "O3-8H", "O3(8h)", "臭氧日最大8小时滑动平均",
              "Daily Max 8-hour Ozone Concentration", "O3_8h(μg/m3)"],
    "no2": ["NO₂", "NO2(GT)", "Nitrogen dioxide (NO2)", "二氧化氮"],
    "aqi": ["AQI指数", "DAILY_AQI_VALUE", "空气质量指数(AQI)"],
    "temp": ["T", "平均气温(℃)", "temperature_2m_mean (°C)", "TAVG", "AT (degree C)"],
    "temp_max": ["tmax", "最高温", "Max Temp", "temperature_2m_max"],
    "humidity": ["RH", "relative_humidity_2m (%)", "平均相对湿度"],
    "wind_max": ["wind_speed_10m_max (km/h)", "最大风速"],
    "wind_dir": ["wind_direction_10m_dominant (°)", "WD (degree)"],
    "rain": ["precipitation_sum (mm)", "20-20时降水量"],
    "": ["NO", "NOx", "CO2", "PM1", "PM1.0", "PT08.S1(CO)", "PM2.5 IAQI", "PM2.5 AQI",
         "PM10分指数", "PM2.5 max", "cost", "water"],
}  # fmt: skip


@pytest.mark.parametrize("key", NAMES)
def test_column_names_are_classified(key):
    assert {name: classify_column(name).key for name in NAMES[key]} == dict.fromkeys(NAMES[key], key)


@pytest.mark.parametrize(
    ("column_name", "cell", "column", "value"),
    [
        ("CO", "1200", "co", 1.2),
        ("CO (μg/m³)", "80", "co", 0.08),
        ("CO (μg/m³)", "0.8", "co", 0.8),
        ("CO (ppm)", "1", "co", 1.1456),
        ("NO2_ppb", "10", "no2", 18.816),
        ("PM10 (mg/m3)", "0.15", "pm10", 150),
        ("temp", "283.15", "temp", 10),
        ("temp", "50°F", "temp", 10),
        ("平均气温(0.1℃)", "215", "temp", 21.5),
        ("temp", "77", "temp", 25),
        ("pressure", "96400", "pressure", 964),
        ("humidity", "0.55", "humidity", 55),
        ("wind speed (km/h)", "36", "wind_speed", 10),
        ("sunshine_duration (s)", "7200", "sunshine", 2),
        ("wind_speed_80m (km/h),wind (m/s)", "36,3", "wind_speed_80m", 10),
        ("wind_turbine_kw,wind (m/s)", "900,3", "wind_turbine_kw", 900),
        ("风力", "3-4级", "wind_level", 3.5),
        ("风力风向", "东北风 1-2级 /东北风 1-2级", "wind_level", 1.5),
        ("气温", "16℃/-2℃", "temp_min", -2),
    ],
)
def test_units_are_converted(write_csv, column_name, cell, column, value):
    frame = air.read(write_csv(f"date,{column_name}\n2024-01-20,{cell}\n"), encoding="utf-8")
    assert frame[column].item() == pytest.approx(value, rel=1e-4)


def test_sub_indices_next_to_concentrations_are_ignored(write_workbook):
    rows = [
        ["空气质量指数日报"],
        ["日期", "PM2.5", "", "PM10", "", "空气质量指数", "首要污染物"],
        ["", "浓度(μg/m³)", "分指数", "浓度(μg/m³)", "分指数", "", ""],
        *([datetime.date(2024, 1, day), 75, 100, 90, 70, 100, "PM2.5"] for day in (1, 2, 3)),
    ]
    assert air.read(write_workbook(report=rows)).iloc[0, :3].to_dict() == {"aqi": 100, "pm25": 75, "pm10": 90}


def test_a_group_of_sub_indices_is_ignored(write_csv):
    frame = air.read(write_csv("日期,浓度,,分指数,\n,PM2.5,PM10,PM2.5,PM10\n2024-01-20,75,90,100,70\n"))
    assert frame.iloc[0][["pm25", "pm10"]].tolist() == [75, 90]


def test_long_layout_converts_the_unit_of_each_row(write_csv):
    path = write_csv("""
        location,city,utc,local,parameter,value,unit
        A,X,2024-01-19T16:00:00Z,2024-01-20T00:00:00+08:00,pm25,40,µg/m³
        A,X,2024-01-19T16:00:00Z,2024-01-20T00:00:00+08:00,co,90,µg/m³
        A,X,2024-01-20T16:00:00Z,2024-01-21T00:00:00+08:00,co,2,ppm
        A,X,2024-01-20T16:00:00Z,2024-01-21T00:00:00+08:00,bc,2,µg/m³
        B,X,2024-01-19T16:00:00Z,2024-01-20T00:00:00+08:00,PM2.5,70,µg/m³
    """)
    frame = air.read(path, site="a")
    np.testing.assert_allclose(frame[["pm25", "co"]], [[40, 0.09], [np.nan, 2.2912]], rtol=1e-4)
    assert frame.index[0] == pd.Timestamp("2024-01-20") and air.account(frame).unused == ["bc"]


def test_one_file_per_day_with_a_column_per_site_is_read(write_csv):
    def write_day_file(date, stations):
        rows = [
            f"{date},{hour},{kind},{value},{2 * value}"
            for hour in range(24)
            for kind, value in (("PM2.5", 30), ("PM2.5_24h", 99), ("SO2", 7))
        ]
        return write_csv("\n".join([f"date,hour,type,{stations}", *rows]))

    paths = [write_day_file(20240121, "1002A,1001A"), write_day_file(20240120, "1001A,1002A")]
    assert air.read(paths, site="1001A")["pm25"].tolist() == [30, 60]
    assert air.read_sites(paths)["1002A"]["so2"].tolist() == [14, 7]
    with pytest.raises(ValueError, match=r"no site '1003A'\. Its sites are 1002A, 1001A"):
        air.read(paths, site="1003A")


@pytest.mark.parametrize("hours", [[f"{h:02}" for h in range(24)], [f"H{h:02}" for h in range(1, 25)]])
def test_one_column_per_hour_is_read(write_csv, hours):
    rows = [
        f"North,2024/01/{day},{item}," + ",".join([str(value)] * 24)
        for day in (20, 21)
        for item, value in (("PM2.5", day), ("NO2", 8))
    ]
    frame = air.read(write_csv("\n".join(["station,date,item," + ",".join(hours), *rows])))
    assert frame[["pm25", "no2"]].to_numpy().tolist() == [[20, 8], [21, 8]]


def test_the_uci_sensor_layout_is_read(write_csv):
    rows = [
        f"13/03/2004;{hour:02}.00.00;{'-200' if hour < 2 else '2,6'};1360;113;-1,5;;" for hour in range(24)
    ]
    frame = air.read(write_csv("\n".join(["Date;Time;CO(GT);PT08.S1(CO);NO2(GT);T;;", *rows, ";;;;;;;"])))
    assert frame.loc["2004-03-13", ["co", "no2", "temp"]].tolist() == pytest.approx([2.6, 113, -1.5])


def test_a_column_of_primary_pollutants_is_not_a_long_layout(write_csv):
    assert air.read(write_csv("日期,AQI,污染物\n2024-01-20,80,PM2.5\n"))["aqi"].item() == 80


def test_a_leading_metadata_table_is_skipped(write_csv):
    above = "latitude,longitude,elevation,timezone,abbreviation\n34.25,108.9,400.0,Asia/Shanghai,CST\n\n"
    rows = "".join(f"2024-01-{day},5.5,18\n" for day in range(20, 23))
    frame = air.read_weather(
        write_csv(f"{above}time,temperature_2m_max (°C),wind_speed_10m_max (km/h)\n{rows}")
    )
    assert frame.to_dict("list") == {"temp_max": [5.5] * 3, "wind_max": pytest.approx([5] * 3)}


def test_cells_copied_from_a_web_page_are_parsed(write_csv):
    rows = [
        f'"\r\n{" " * 50}2021-03-0{day} 周一\r\n ",{index},-8℃ / 3℃'
        for day, index in ((1, "45 优"), (2, "105 轻度"))
    ]
    frame = air.read(write_csv("\n".join(["日期,空气质量指数,最低气温/最高气温", *rows])))
    assert frame.to_dict("list") == {"aqi": [45, 105], "temp_max": [3, 3], "temp_min": [-8, -8]}


def test_a_long_file_keeps_the_aqi_beside_its_values(write_csv):
    header = "POC,Parameter Name,Date Local,Units of Measure,Arithmetic Mean,AQI"
    frame = air.read(
        write_csv(f"{header}\n1,PM2.5 - Local Conditions,2024-01-20,Micrograms/cubic meter (LC),35.9,102\n")
    )
    assert (frame.iloc[0].tolist(), frame.attrs["standard"]) == ([102, 35.9], "EPA-2024")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("PM10,NO2,CO\n2024-01-20,70,0.05,1", [70, 94.08, 1.1456]),
        ("PM10,NO2,CO\n2024-01-20,0.07,0.05,1", [70, 50, 1]),
        ("PM10,NO2,NO2 Units,CO\n2024-01-20,70,50,Parts per billion,1", [70, 94.08, 1]),
        ("PM10,NO2,CO\n2024-01-20,70,<3,1", [70, 1.5, 1]),
    ],
)
def test_gas_units_are_inferred(write_csv, text, values):
    frame = air.read(write_csv(f"date,{text}"))
    assert frame.iloc[0][["pm10", "no2", "co"]].tolist() == pytest.approx(values, rel=1e-4)
    assert air.account(frame).conversions or air.account(frame).notes


def test_merged_cells_are_forward_filled(write_workbook):
    rows = [
        ["城市", "年", "月", "日", "AQI"],
        ["西安", 2024, 1, 30, 50],
        ["", "", "", 31, 60],
        ["", "", 2, 1, 70],
    ]
    frame = air.read(
        write_workbook(data=[*rows, ["成都", 2024, 1, 30, 80], ["", "", "", 31, 90]]), site="西安市"
    )
    assert frame["aqi"].to_dict() == dict(
        zip(pd.date_range("2024-01-30", periods=3), [50, 60, 70], strict=True)
    )
    rows = [
        ["日期", "站点", "AQI"],
        ["2024-01-20", "A", 1],
        ["", "B", 2],
        ["2024-01-21", "A", 3],
        ["", "B", 4],
    ]
    assert air.read(write_workbook(data=rows), site="B")["aqi"].tolist() == [2, 4]


def test_sheets_with_equal_headers_are_concatenated(write_workbook):
    path = write_workbook(a=[["date", "aqi"], ["2023-12-31", 40]], b=[["Date", "AQI"], ["2024-01-01", 50]])
    assert air.read(path)["aqi"].tolist() == [40, 50]
    assert air.read(path, sheet="B")["aqi"].tolist() == [50]
    with pytest.raises(ValueError, match=r"no sheet 'c'\. Its sheets are a, b"):
        air.read(path, sheet="c")


def test_sites_are_disambiguated_and_merged(write_csv):
    path = write_csv("""
        city,station,date,aqi
        X,Centre,2024-01-20,10
        Y,Centre,2024-01-20,20
        Y,Park,2024-01-20,30
        Y,PARK.,2024-01-21,31
        Y,Park,2024-01-22,32
        Y,Broken,2024-01-20,40
        Y,Broken,2024-01-20,41
    """)
    with pytest.raises(ValueError, match=r"4 sites and none was chosen.*Centre \(Y\), Park.*--site.*site="):
        air.read(path)
    sites = air.read_sites(path)
    assert sites["Park"]["aqi"].tolist() == [30, 31, 32] and sites["Centre (Y)"]["aqi"].item() == 20
    assert "conflicting" in str(sites["Broken"])


@pytest.mark.parametrize(
    "columns",
    ["date,-,pm25", ["date", None, "PM2.5"], {"a": "date", "C": "pm25", "b": "-"}, "A=date,2=-,C=pm25"],
)
def test_coded_headers_are_renamed(write_csv, columns):
    frame = air.read(write_csv("A,B,C\n20240120,5,35\n20240121,6,60\n"), columns=columns)
    assert frame.to_dict("list") == {"aqi": [50, 82], "pm25": [35, 60]}


def test_a_headerless_file_loses_no_row(write_csv):
    path = write_csv("X,2024-01-20,缺测,\nX,2024-01-21,60,70\nX,2024-01-22,35,50\n")
    assert len(air.read(path, columns="site,date,pm25,pm10")) == 3


def test_files_with_other_columns_for_the_same_days_are_merged(write_csv):
    frame = air.read([write_csv("date,pm25\n2024-01-20,35\n"), write_csv("day,site,O3\n2024-01-20,A,160\n")])
    assert frame.iloc[0].to_dict() == {"aqi": 100, "pm25": 35, "o3": 160}


def test_epa_files_of_one_pollutant_each_give_one_index(write_csv):
    def write_epa_file(name, unit, value, index):
        return write_csv(
            f"Date,Site ID,POC,{name},Units,Daily AQI Value\n01/20/2024,0100,1,{value},{unit},{index}\n"
        )

    frame = air.read(
        [
            write_epa_file("Daily Mean PM2.5 Concentration", "ug/m3 LC", 35.9, 102),
            write_epa_file("Daily Max 8-hour Ozone Concentration", "ppm", 0.078, 126),
        ]
    )
    assert (frame["aqi"].item(), frame.attrs["standard"], frame.attrs["site"]) == (126, "EPA-2024", "0100")


def test_find_column_accepts_any_spelling():
    frame = pd.DataFrame(columns=["pm25", "o3", "Strength (MPa)", "a b", "a_b"])
    typed = ["PM2.5", "细颗粒物", "O3_8h", "strength", "a_b"]
    assert [air.find_column(frame, name) for name in typed] == ["pm25", "pm25", "o3", "Strength (MPa)", "a_b"]
    with pytest.raises(ValueError, match="could be any"):
        air.find_column(frame, "AB")
    with pytest.raises(ValueError, match="The columns are pm25, o3"):
        air.find_column(frame, "height")
