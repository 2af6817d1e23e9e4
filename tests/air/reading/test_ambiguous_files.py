"""Files that could be misread are read correctly, or raise an error with the cause and the option."""

import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from fastmeta import air

DAY = "2024-05-20"


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("PM2.5 particulate matter (Hourly measured)", "pm25"),
        ("PM<sub>10</sub> particulate matter", "pm10"),
        ("pm10.0_cf_1", "pm10"),
        ("OutdoorPM25Reading", "pm25"),
        ("Roadside nitrogen dioxide", "no2"),
        ("Ozone daily max 8-hr running mean", "o3"),
        ("細懸浮微粒濃度(μg/m3)", "pm25"),
        ("초미세먼지(㎍/㎥)", "pm25"),
        ("미세먼지(PM2.5)", "pm25"),
        ("이산화질소농도", "no2"),
    ],
)
def test_a_pollutant_inside_a_longer_name_is_counted(write_csv, name, key):
    frame = air.read(write_csv(f"date,{name},SO2\n{DAY},90,5\n"))
    assert frame[key].item() == 90
    assert frame["aqi"].item() == air.aqi({key: 90}, "HJ633-2012")["aqi"].item()
    assert air.sub_indices({name: 90}).columns.tolist() == [key]


@pytest.mark.parametrize(
    "name", ["pm1.0_atm", "PM2.5/PM10", "Volatile PM2.5", "PT08.S5(O3)", "Acme Co", "CO 2", "Feinstaub"]
)
def test_another_column_is_not_counted_and_the_line_names_it(write_csv, name):
    frame = air.read(write_csv(f"date,{name},SO2\n{DAY},90,5\n"))
    assert frame["aqi"].item() == 5
    assert f"not recognised as pollutants: {name}" in air.account(frame).format_summary()


def test_an_exact_name_takes_precedence_and_two_partial_matches_raise(write_csv):
    assert air.read(write_csv(f"date,PM2.5 indoors,PM2.5\n{DAY},9,30\n"))["pm25"].item() == 30
    with pytest.raises(ValueError, match=r"look like pm25.*--columns"):
        air.read(write_csv(f"date,pm2.5_a,pm2.5_b\n{DAY},9,30\n"))


@pytest.mark.parametrize(
    "text",
    [f"date,pm25,pm10\n{DAY},130,55\n", f"date,pm25,co\n{DAY},130,9\n", "date, pm25\n2024/5/2, 130\n"],
)
def test_likely_subindices_are_refused_until_values_is_given(write_csv, text):
    path = write_csv(text)
    with pytest.raises(ValueError, match='--values "subindex"'):
        air.read(path)
    frame = air.read(path, values="subindex", standard="EPA-2024")
    assert (frame["aqi"].item(), frame["iaqi_pm25"].item()) == (130, 130) and "pm25" not in frame
    air.check_for_modelling(frame := air.read(path, values="concentration"))
    assert frame["pm25"].item() == 130


def test_subindices_are_detected_by_their_names_or_their_maximum(write_csv):
    assert air.read(write_csv(f"date,PM2.5 AQI,Ozone AQI\n{DAY},61,80\n"))["aqi"].item() == 80
    path = write_csv("""
        Date,Overall AQI Value,Site Name (of Overall AQI),Ozone,PM25
        2024-05-20,61,East,40,61
        2024-05-21,90,West,90,55
    """)
    frame = air.read(path, standard="HJ633-2026")
    assert frame["aqi"].tolist() == [61, 90] and frame["iaqi_o3"].tolist() == [40, 90]


def test_clean_days_led_by_pm10_are_not_subindices(write_csv):
    assert "pm10" in air.read(write_csv(f"date,aqi,pm25,pm10\n{DAY},44,20,44\n"))


def test_a_gas_with_no_unit_is_refused_where_ppb_is_likely_and_changes_the_level(write_csv):
    path = write_csv(f"date,pm25,O3\n{DAY},5,78\n")
    with pytest.raises(ValueError, match=r"no unit for o3.*O3=o3 \(ppb\)"):
        air.read(path, standard="EPA-2024")
    assert air.read(path, columns="O3=o3 (ppb)", standard="EPA-2024")["aqi"].item() == 126
    assert air.read(path, values="concentration", standard="EPA-2024")["o3"].item() == 78
    assert air.read(path)["o3"].item() == 78


def test_big5_needs_its_encoding_and_taiwan_reports_gases_in_ppb(write_csv):
    path = write_csv(f"測站,日期,測項,value\n板橋,{DAY},O3,78\n", "big5")
    with pytest.raises(ValueError, match="--encoding"):
        air.read(path)
    frame = air.read(path, encoding="big5", standard="EPA-2024")
    assert frame["aqi"].item() == 126 and "decoded as big5" in air.account(frame).format_summary()


def test_a_us_file_without_aqi_uses_the_epa_standard(write_csv):
    assert air.read(write_csv(f"Date,AQS Site ID,PM2.5\n{DAY},7,35.9\n"))["aqi"].item() == 102


@pytest.mark.parametrize("code", [-200, -99, -999.9, -9999, 9999, -32768])
def test_missing_value_codes_are_masked_in_every_column(write_csv, code):
    rows = [f"2024-05-2{day},{value},{value}" for day, value in enumerate([4, code, code, 6])]
    path = write_csv("\n".join(["date,CO (ppb),toluene", *rows]))
    assert air.read(path)[["co", "toluene"]].count().tolist() == [2, 2]
    assert air.read_table(path).mean().tolist() == [5, 5]
    assert air.read_table(path, missing_values=[]).count().tolist() == [4, 4]


def test_blank_first_rows_and_a_late_trailing_comma_are_accepted(write_csv):
    rows = [f"{day:%Y-%m-%d},Pier 9 North," for day in pd.date_range("2024", periods=200)]
    frame = air.read(write_csv("\n".join(["date,site,pm25", *rows, "2024-12-01,Pier 9 North,8,"])))
    assert (frame.attrs["site"], frame["pm25"].iloc[-1]) == ("Pier 9 North", 8)


def test_the_account_gives_the_date_of_the_last_blank_row(write_csv):
    account = air.account(air.read(write_csv(f"date,pm25\n{DAY},5\n2024-05-29,\n")))
    assert (account.last, account.last_row) == (DAY, "2024-05-29")


@pytest.mark.parametrize(
    "second", [f"date,no2,o3\n{DAY},7,8", "date,o3,no2\n2024-05-21,7,8", "date,so2,o3\n2024-05-21,7,8"]
)
def test_stacked_tables_are_refused(write_csv, second):
    with pytest.raises(ValueError, match="stacked tables"):
        air.read(write_csv(f"date,no2,o3\n{DAY},5,6\n{second}\n"))


def test_serial_dates_and_hour_24_are_parsed_in_the_1904_system(tmp_path):
    serial = (datetime.date(2024, 5, 20) - datetime.date(1904, 1, 1)).days
    with xlsxwriter.Workbook(path := tmp_path / "mac.xlsx", {"date_1904": True}) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        sheet.write_row(0, 0, ["date", "time", "pm10"])
        for hour in range(1, 25):
            sheet.write_row(hour, 0, [serial, "", hour])
            sheet.write(hour, 1, hour / 24, clock)
    assert air.read(path)["pm10"].to_dict() == {pd.Timestamp(DAY): 12.5}
    book = xlwt.Workbook()
    book.dates_1904, sheet = True, book.add_sheet("data")
    for index, cell in enumerate(["date", "pm10", serial, 5]):
        sheet.write(*divmod(index, 2), cell)
    book.save(path := tmp_path / "mac.xls")
    assert air.read(path).index[0] == pd.Timestamp(DAY)


def test_a_table_on_a_hidden_sheet_is_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("cover").write_row(0, 0, ["Report", 2024])
        (sheet := book.add_worksheet("data")).hide()
        sheet.write_row(0, 0, ["date", "pm10"])
        sheet.write_row(1, 0, [DAY, 40])
    for frame in (air.read(path), air.read_table(path)):
        assert frame["pm10"].item() == 40 and "hidden sheet data" in str(air.account(frame))


@pytest.mark.parametrize("stored", ["", 0, 30])
def test_formulas_need_a_stored_value(tmp_path, stored):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["date", "no2", "pm10"])
        for row in (1, 2):
            sheet.write_row(row, 0, [f"2024-05-2{row}", 15])
            sheet.write_formula(row, 2, f"=2*B{row + 1}", None, stored)
    if stored:
        np.testing.assert_array_equal(air.read(path)["pm10"], 30)
    else:
        with pytest.raises(ValueError, match="formulas with no stored value"):
            air.read(path)
