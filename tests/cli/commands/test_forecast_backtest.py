import json

import pandas as pd
import pytest

from fastmeta import air
from fastmeta.cli import main

AIR = ["aqi", *air.POLLUTANTS]
WEATHER = ["temp", "humidity", "wind_speed", "rain"]


@pytest.fixture(scope="module")
def city():
    return air.simulated_city(days=153)


@pytest.fixture
def working_directory(city, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    city[:150][AIR].to_csv("air.csv")
    city[WEATHER].to_csv("weather.csv")
    sites = {"=1+1": city[:150], "<script>": city[3:150], "new": city[130:150]}
    pd.concat(sites, names=["city"])[AIR].to_csv("sites.csv")
    return tmp_path


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_default_forecasts_simulated_city(capsys):
    assert main(["forecast", "--days", "1"]) == 0
    output = capsys.readouterr()
    assert "simulated" in output.err
    assert all(text in output.out for text in ("2023-01-01", "80% interval", "Colour", "P(AQI > 100)"))


def test_json_and_csv_match_library_forecast(working_directory, capsys):
    arguments = ["air.csv", "--weather", "weather.csv", "--level", "90", "--csv", "f.csv", "--plot", "f.png"]
    output = pd.DataFrame(run_json(capsys, "forecast", *arguments)["forecast"])
    history, weather = air.read("air.csv", weather="weather.csv"), air.read_weather("weather.csv")
    expected = air.Forecaster(random_state=0, interval=0.9).fit(history, weather).predict(history, weather)
    for table in (output, pd.read_csv("f.csv")):
        assert list(table["date"]) == ["2021-05-31", "2021-06-01", "2021-06-02"]
        assert table["with_weather"].all()
        for column in ("aqi", "lower", "upper", "level", "colour", "p_polluted"):
            assert list(table[column]) == pytest.approx(list(expected[column]))
    assert (working_directory / "f.png").read_bytes().startswith(b"\x89PNG")


def test_weather_file_may_cover_only_future_days(working_directory, city, capsys):
    city[:150].to_csv("both.csv")
    city[150:][WEATHER].to_csv("ahead.csv")
    days = run_json(capsys, "forecast", "both.csv", "--weather", "ahead.csv")["forecast"]
    assert [day["with_weather"] for day in days] == [True] * 3
    assert main(["forecast", "air.csv", "--weather", "ahead.csv"]) == 1
    assert "must also cover the history" in capsys.readouterr().err


def test_all_sites_are_forecast_and_failures_reported(working_directory, capsys):
    result = run_json(capsys, "forecast", "sites.csv", "--days", "1", "--out", "out")
    assert [day["site"] for day in result["forecast"]] == ["=1+1", "<script>"]
    assert "at least 61 days" in result["failed"]["new"]
    assert "<script>" not in (working_directory / "out/report.html").read_text(encoding="utf-8")
    assert "\n=1+1" not in (working_directory / "out/tables/forecast.csv").read_text(encoding="utf-8")


def test_weather_is_matched_by_site(working_directory, city, capsys):
    pd.concat({"<script>": city[:151], "=1+1": city[:150]}, names=["city"])[WEATHER].to_csv(
        "weather_by_site.csv"
    )
    pd.concat({"=1+1": city}, names=["city"])[WEATHER].to_csv("weather_of_one_site.csv")
    for name, expected in (
        ("weather_by_site.csv", [False, True]),
        ("weather_of_one_site.csv", [True, False]),
    ):
        days = run_json(capsys, "forecast", "sites.csv", "--days", "1", "--weather", name)["forecast"]
        assert [day["with_weather"] for day in days] == expected


def test_backtest_matches_library_scores(working_directory, capsys):
    result = run_json(capsys, "backtest", "air.csv", "--days", "2", "--csv", "all.csv", "--out", "out")
    expected = air.backtest(air.read("air.csv"), days=2, random_state=0)
    assert [row["mae"] for row in result["summary"]] == pytest.approx(list(expected.summary["mae"]))
    assert list(pd.read_csv("all.csv")["aqi"]) == list(expected.forecasts["aqi"])
    assert result["observed_weather"] is False
    assert (working_directory / "out/figures/reliability.pdf").exists()


@pytest.mark.parametrize("arguments", [["sites.csv", "--weather", "weather.csv"], ["--observed-weather"]])
def test_backtest_notes_observed_weather(working_directory, capsys, arguments):
    assert main(["backtest", *arguments, "--days", "1", "--end", "2021-05-01"]) == 0
    output = capsys.readouterr().out
    assert "Observed weather stood in" in output
    assert all(text in output for text in ("Skill", "Coverage", "False alarms", "Brier", "Climatology"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["forecast", "air.csv", "--csv", "air.csv"], "is an input"),
        (["forecast", "air.csv", "--plot", "f.bmp"], ".png"),
        (["forecast", "sites.csv", "--plot", "f.png"], "--site"),
        (["forecast", "sites.csv", "--site", "new"], "at least 63 days"),
        (["forecast", "--days", "8"], "--days"),
        (["forecast", "--interval", "100"], "--interval"),
        (["backtest", "sites.csv", "--site", "new"], "at least 90 days"),
        (["backtest", "air.csv", "--observed-weather"], "no weather columns"),
    ],
)
def test_invalid_argument_prints_one_error(working_directory, capsys, arguments, message):
    before = (working_directory / "air.csv").read_bytes()
    assert main(arguments) != 0
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out
    assert (working_directory / "air.csv").read_bytes() == before


def test_identical_site_failures_are_grouped(working_directory, city, capsys):
    pd.concat({f"city {i}": city[:5] for i in range(30)}, names=["city"])[AIR].to_csv("short.csv")
    assert main(["forecast", "short.csv"]) == 1
    stderr = capsys.readouterr().err
    assert stderr.count("needs at least") == 1 and "and 18 more failed" in stderr
