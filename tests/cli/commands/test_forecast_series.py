"""``forecast`` and ``backtest`` with --target, on a simulated river."""

import json

import numpy as np
import pandas as pd
import pytest

from fastmeta import SeriesForecaster, save
from fastmeta.cli import main


@pytest.fixture
def river(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": range(1, 201), "rain": rng.gamma(1, 3, 200)}, pd.date_range("2020", periods=200)
    )
    table = table.assign(flow=20 + table["rain"].ewm(2).mean() + rng.normal(0, 0.1, 200)).round(2)
    monkeypatch.chdir(tmp_path)
    table.to_csv("river.csv", index_label="date")
    table.assign(flow=table["flow"][:193]).to_csv("planned.csv", index_label="date")
    table[["flow"]].to_csv("undated.csv", index=False)
    return table


def run_json(capsys, *arguments):
    assert main([*arguments, "--target", "FLOW", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("path", "count", "kind"), [("river.csv", 200, "past_inputs"), ("planned.csv", 193, "exogenous")]
)
def test_forecast_matches_the_library(river, capsys, path, count, kind):
    printed = run_json(capsys, "forecast", path)
    arguments = {"series": river["flow"][:count], kind: river[["rain"]]}
    expected = SeriesForecaster(7, random_state=0).fit(**arguments).predict(**arguments)
    np.testing.assert_allclose(pd.DataFrame(printed["forecast"])[list(expected)], expected)
    assert printed["last_observation"] == f"{river.index[count - 1]:%Y-%m-%d}"
    assert "AQI" not in json.dumps(printed)


def test_saved_forecaster_predicts_from_a_file(river, capsys):
    forecaster = SeriesForecaster(2, random_state=0).fit(river["flow"][:150], past_inputs=river[["rain"]])
    save(forecaster, "model.npz")
    assert main(["predict", "model.npz", "river.csv", "--json"]) == 0
    expected = forecaster.predict(river["flow"], past_inputs=river)
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["forecast"])
    np.testing.assert_allclose(printed[list(expected)], expected)


def test_series_without_dates_is_forecast_by_row(river, capsys):
    printed = run_json(capsys, "forecast", "undated.csv", "--horizon", "2", "--plot", "f.svg")
    assert [row["row"] for row in printed["forecast"]] == [200, 201]


def test_backtest_reports_baselines_in_both_languages(river, capsys):
    arguments = ["backtest", "river.csv", "--target", "flow", "--known-ahead", "rain", "--refit-every", "0"]
    assert main([*arguments, "--plot", "f.svg"]) == 0
    output = capsys.readouterr().out
    assert all(text in output for text in ("Naive", "Seasonal naive", "Linear", "Coverage", "rain stood in"))
    assert main([*arguments, "--language", "zh"]) == 0
    output = capsys.readouterr().out
    assert "覆盖率" in output and "the" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--horizon", "3"], "--horizon needs --target"),
        (["--target", "depth"], "no column 'depth'"),
        (["--target", "flow", "--known-ahead", "rain"], "missing future values: rain"),
        (["--target", "flow", "--known-ahead", "flow"], "cannot include the target"),
        (["--target", "flow", "--horizon", "100"], "too short"),
    ],
)
def test_invalid_argument_names_its_cause(river, capsys, arguments, message):
    assert main(["forecast", "river.csv", *arguments]) == 1
    assert message in capsys.readouterr().err
