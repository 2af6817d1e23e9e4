import json

import numpy as np
import pandas as pd
import pytest

import fastmeta
from fastmeta import air
from fastmeta.cli import main


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    air.simulated_city(120).to_csv("city.csv")

    def run_command_line(line, status=0):
        actual_status, captured = main(line.split()), capsys.readouterr()
        assert actual_status == status, captured.err
        if status:
            return captured.err
        return json.loads(captured.out) if "--json" in line else captured.out

    return run_command_line


def test_next_day_predictions_match_library(run_command):
    run_command("fit city.csv --save model.npz --model BP --set hidden=3 --inputs AQI,PM2.5 --seed 4")
    predictions = pd.DataFrame(run_command("predict model.npz city.csv --json")["predictions"])
    days = air.read("city.csv")
    model = fastmeta.BP(3, random_state=4).fit(days[["aqi", "pm25"]][:-1], days["aqi"][1:])
    np.testing.assert_allclose(predictions["predicted"], model.predict(days[["aqi", "pm25"]]), rtol=1e-12)
    assert list(pd.to_datetime(predictions["date"])) == list(days.index + pd.Timedelta(days=1))


def test_prediction_matches_columns_by_name_and_keeps_rows(run_command):
    table = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 9, (40, 2)).round(2), columns=["width", "height"]
    )
    table.assign(cost=3 * table["width"] - table["height"]).to_csv("parts.csv", index=False)
    pd.DataFrame({"part": ["a", "=b", "c"], "height": [2, None, 4], "width": [5, 5, 3]}).to_csv(
        "new.csv", index=False
    )
    run_command(
        "fit parts.csv --target cost --model LSSVM --set kernel=linear --set gamma=1e6 --save cost.npz"
    )
    assert "1 of 3 rows lack an input" in run_command("predict cost.npz new.csv --csv out.csv")
    written = pd.read_csv("out.csv")
    np.testing.assert_allclose(written["predicted"], [13, np.nan, 5], atol=1e-4)
    assert list(written["part"]) == ["a", "'=b", "c"]
    assert "width" in run_command("predict cost.npz city.csv", status=1)


def test_saved_forecaster_matches_forecast_command(run_command):
    run_command("fit city.csv --model forecaster --days 2 --save forecaster.npz")
    direct, saved = (
        run_command("forecast city.csv --days 2 --json"),
        run_command("predict forecaster.npz city.csv --json"),
    )
    table = next(
        name for name, value in direct.items() if isinstance(value, list) and name.startswith("forecast")
    )
    assert len(saved[table]) == 2
    assert [row | {"site": ""} for row in saved[table]] == [row | {"site": ""} for row in direct[table]]


def test_invalid_argument_prints_error_and_keeps_files(run_command, tmp_path):
    before = (tmp_path / "city.csv").read_bytes()
    run_command("fit city.csv --model LSSVM --save model.csv --standard HJ633-2012")
    assert "would be overwritten" in run_command("fit city.csv --save city.csv", status=1)
    assert "does not exist" in run_command("fit city.csv --save absent/model.npz", status=1)
    assert "would be overwritten" in run_command("predict model.csv city.csv --csv model.csv", status=1)
    assert "would be overwritten" in run_command("predict model.csv city.csv --csv city.csv", status=1)
    assert "not a fastmeta model file" in run_command("predict city.csv city.csv", status=1)
    assert "--standard HJ633-2012" in run_command("predict model.csv city.csv --standard EPA-2024", status=1)
    assert "Unknown part 'all'" in run_command("warmup --only all", status=1)
    assert (tmp_path / "city.csv").read_bytes() == before


def test_model_fitted_with_weather_requires_weather(run_command):
    city = air.simulated_city(125)
    city[["temp", "rain"]].to_csv("weather.csv")
    city[:120][["aqi", "pm25"]].to_csv("past.csv")
    city[120:][["aqi", "pm25"]][::-1].to_csv("new.csv")
    run_command("fit past.csv --weather weather.csv --model LSSVM --save model.npz")
    assert "--weather FILE" in run_command("predict model.npz new.csv", status=1)
    rows = run_command("predict model.npz new.csv --weather weather.csv --json")["predictions"]
    assert (rows[0]["from_date"], rows[0]["date"]) == ("2021-05-01", "2021-05-02")
    expected = fastmeta.load("model.npz").predict(city[120:][["aqi", "pm25", "temp", "rain"]].to_numpy())
    np.testing.assert_allclose([row["predicted"] for row in rows], expected, rtol=1e-9)


def test_prediction_inputs_use_fitted_units(run_command):
    days = air.read("city.csv")[["pm25", "co"]]
    other = pd.DataFrame({"PM2.5": days["pm25"], "CO (ug/m3)": 1000 * days["co"]})
    other.to_csv("undated.csv", index=False)
    run_command("fit city.csv --task same-day --inputs pm25,co --model LSSVM --save days.npz")
    dated, undated = (run_command(f"predict days.npz {name}.csv --json") for name in ("city", "undated"))
    assert [row["predicted"] for row in undated["predictions"]] == pytest.approx(
        [row["predicted"] for row in dated["predictions"]]
    )
    run_command("fit undated.csv --target PM2.5 --model LSSVM --save table.npz")
    assert "needs CO (ug/m3)" in run_command("predict table.npz city.csv", status=1)
    other.to_csv("dated.csv")
    dated, undated = (run_command(f"predict table.npz {name}.csv --json") for name in ("dated", "undated"))
    assert dated["predictions"][0]["predicted"] == undated["predictions"][0]["predicted"]


def test_unknown_standard_rejects_computed_aqi(run_command):
    days = air.read("city.csv")
    days[["aqi"]].to_csv("index.csv")
    days[["pm25"]].to_csv("pollutants.csv")
    run_command("fit index.csv --model LSSVM --save model.npz")
    assert "must give its own" in run_command("predict model.npz pollutants.csv", status=1)


@pytest.mark.parametrize(
    "line", ["fit --save city.csv", "forecast --csv city.csv", "backtest --csv city.csv"]
)
def test_data_file_is_not_overwritten_by_output_option(run_command, tmp_path, line):
    before = (tmp_path / "city.csv").read_bytes()
    assert "would be overwritten" in run_command(line, status=1)
    assert (tmp_path / "city.csv").read_bytes() == before


def test_misplaced_option_names_remedy(run_command):
    pd.DataFrame({"width": [1, 2], "cost": [3, 5]}).to_csv("parts.csv", index=False)
    assert "--target COLUMN" in run_command("fit parts.csv --save model.npz", status=1)
    assert "--model forecaster" in run_command("fit city.csv --days 5 --save model.npz", status=1)
    assert "must end in" in run_command("predict model.npz city.csv --csv out.txt", status=1)


def test_identifiers_are_preserved(run_command, tmp_path):
    run_command("fit city.csv --target rain --inputs humidity --model LSSVM --save model.npz")
    rows = ["id,lot_no,plot,humidity", "123456789012345671,007,12,50.5", "123456789012345672,010,3,80.5"]
    (tmp_path / "new.csv").write_text("\n".join(rows), encoding="utf-8")
    run_command("predict model.npz new.csv --csv out.csv")
    written = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [line.rpartition(",")[0] for line in written] == rows


def test_out_of_range_rows_name_their_columns(run_command):
    table = pd.DataFrame(np.random.default_rng(0).uniform(100, 500, (60, 2)), columns=["cement", "water"])
    table.assign(strength=table["cement"] / table["water"]).to_csv("mixes.csv", index=False)
    new = pd.DataFrame({"cement": [300, 300_000, None, 300_000], "water": [200, 200, 200, -5000]})
    new.to_csv("new.csv", index=False)
    run_command("fit mixes.csv --target strength --model LSSVM --save model.npz")
    assert "cement in 2 (such as 300000)" in run_command("predict model.npz new.csv --csv out.csv")
    assert list(pd.read_csv("out.csv")["out_of_range"].fillna("")) == ["", "cement", "", "cement; water"]
    assert "out_of_range" not in run_command("predict model.npz mixes.csv --csv out.csv")
