"""``fastmeta inspect`` and ``fastmeta aqi``."""

import json
from pathlib import Path

import pandas as pd
import pytest

from fastmeta import air
from fastmeta.cli import main

CITY = air.simulated_city(60)[["aqi", *air.POLLUTANTS]]


@pytest.fixture(autouse=True)
def create_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shifted = CITY.set_axis(["aqi", "pm10", "so2", "no2", "co", "o3", "pm25"], axis=1)
    CITY.to_csv("city.csv")
    shifted.to_csv("shifted.csv")
    CITY.assign(aqi=CITY["aqi"] * 1.7).to_csv("foreign.csv")
    CITY.to_csv("undated.csv", index=False)
    CITY.resample("MS").mean().to_csv("monthly.csv")
    pd.concat([CITY.assign(city="<b>[red]A"), shifted.assign(city="B")]).to_csv("two.csv")
    pd.DataFrame({"o3": 200}, pd.date_range("2024-01-20", periods=24, freq="h")).to_csv("hours.csv")


@pytest.fixture
def run_json(capsys):
    def run_command(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def test_inspect_reports_account(run_json, capsys):
    result = run_json("inspect", "city.csv", "--end", "2021-01")
    assert (result["account"]["days"], result["account"]["standard"]) == (31, "HJ633-2026")
    assert result["columns"][1]["most"] == CITY["pm25"][:31].max()
    assert main(["inspect", "shifted.csv"]) == 0
    assert "cannot be modelled" in capsys.readouterr().out


def test_inspect_lists_sites(run_json, capsys):
    sites = run_json("inspect", "two.csv")["sites"]
    assert [(site["site"], bool(site["problem"])) for site in sites] == [("<b>[red]A", False), ("B", True)]
    assert main(["inspect", "two.csv"]) == 0
    assert "<b>[red]A" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"), [("undated.csv", "no column of dates"), ("monthly.csv", "monthly")]
)
def test_inspect_explains_fallback_to_general_table(run_json, name, message):
    result = run_json("inspect", name)
    assert result["account"]["step"] is None and message in result["notes"][1]


@pytest.mark.parametrize("standard", air.STANDARDS)
def test_aqi_is_computed_by_each_standard(run_json, standard):
    result = run_json("aqi", "city.csv", "--standard", standard)
    assert result["standard"] == standard
    assert [row["aqi"] for row in result["aqi"]] == air.aqi(CITY, standard)["aqi"].tolist()
    assert [row["aqi_in_file"] for row in result["aqi"]] == CITY["aqi"].tolist()
    assert sum(level["rows"] for level in result["levels"]) == 60


def test_aqi_accepts_hourly_undated_and_simulated_data(run_json):
    assert [row["aqi"] for row in run_json("aqi", "hours.csv", "--hourly")["aqi"]] == [100] * 24
    assert [row["aqi"] for row in run_json("aqi", "hours.csv")["aqi"]] == [137]
    assert [row["aqi"] for row in run_json("aqi", "undated.csv")["aqi"]] == CITY["aqi"].tolist()
    assert "simulated" in run_json("aqi", "--end", "2021-01-05")["title"]


def test_unknown_standard_has_no_levels(run_json):
    result = run_json("aqi", "foreign.csv")
    assert result["standard"] is None and set(result["aqi"][0]) == {"date", "aqi"}


@pytest.mark.parametrize("command", ["aqi", "inspect"])
def test_out_option_writes_report(command):
    assert main([command, "city.csv", "--out", "report"]) == 0
    assert {".html", ".png", ".csv", ".xlsx"} <= {path.suffix for path in Path("report").rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("aqi shifted.csv", "contradict"),
        ("aqi monthly.csv", "monthly"),
        ("aqi two.csv", "--site"),
        ("aqi --site A", "needs a FILE"),
        ("inspect absent.csv", "absent.csv"),
        ("inspect city.csv --weather-columns a", "needs --weather"),
    ],
)
def test_invalid_input_prints_one_error(capsys, arguments, message):
    assert main(arguments.split()) == 1
    out, error = capsys.readouterr()
    assert not out and message in error and error.count("\n") == 1


def test_aqi_matches_reader_for_seasonal_pollutant(run_json):
    CITY[["pm25"]].assign(o3=CITY["o3"][-9:]).to_csv("seasonal.csv")
    expected = air.read("seasonal.csv", standard="HJ633-2026")["aqi"].tolist()
    assert [
        row["aqi"] for row in run_json("aqi", "seasonal.csv", "--standard", "HJ633-2026")["aqi"]
    ] == expected


def test_read_options_are_passed_to_reader(run_json):
    Path("big5.csv").write_bytes("日期,細懸浮微粒,臭氧\n2024-01-20,70,777\n".encode("big5"))
    options = ["--encoding", "big5", "--values", "subindex", "--missing-values", "777", "--hour-ending"]
    assert run_json("aqi", "big5.csv", *options)["aqi"][0]["aqi"] == 70
