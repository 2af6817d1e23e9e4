import json

import numpy as np
import pandas as pd
import pytest

from fastmeta import air
from fastmeta.cli import main
from fastmeta.models.registry import PUBLISHED_MODELS

QUICK_OPTIONS = ["--runs", "2", "--models", "bp", "--set", "epochs=10"]


@pytest.fixture
def run_compare(capsys):
    def run_command(*arguments):
        status = main(["compare", "--json", *map(str, arguments)])
        captured = capsys.readouterr()
        assert status == 0, captured.err
        result = json.loads(captured.out)
        return result | {"mae": {row["model"]: row["mae"] for row in result["summary"]}}

    return run_command


def test_default_compares_published_models_on_simulated_city(capsys, tmp_path):
    arguments = ["--runs", "2", "--end", "2021-05-01", "--importance", "--out", str(tmp_path)]
    assert main(["compare", *arguments]) == 0
    stdout = capsys.readouterr().out
    assert all(f"\n{name} " in stdout for name in (*PUBLISHED_MODELS, "Linear", "Persistence", "BP best of"))
    assert "simulated" in stdout
    figures = {
        "errors",
        "predictions",
        "scatter",
        *(f"search_{name}" for name in ("GA-BP", "ACO-BP", "DBO-LSSVM")),
        "taylor",
        "dependence",
        "training",
        "importance",
    }
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == figures
    assert json.loads((tmp_path / "settings.json").read_text())["command"].startswith(
        "fastmeta compare --runs 2"
    )


def test_persistence_baseline_uses_previous_day(run_compare):
    result = run_compare(*QUICK_OPTIONS)
    changes = air.simulated_city()["aqi"].diff().abs()
    assert result["mae"]["Persistence"] == pytest.approx(changes[-result["settings"]["test_rows"] :].mean())


def test_same_day_task_includes_formula_baseline(run_compare):
    result = run_compare(*QUICK_OPTIONS, "--task", "same-day")
    assert result["mae"]["Formula"] == 0 < result["mae"]["BP"] < result["mae"]["Linear"]
    assert any("forecasts nothing" in note for note in result["notes"])


def test_result_depends_on_seed_but_not_thread_count(run_compare):
    single_threaded, multithreaded, reseeded = (
        run_compare(*QUICK_OPTIONS, *options)["mae"]
        for options in (["--jobs", 1], ["--jobs", 2], ["--seed", 1])
    )
    assert single_threaded == multithreaded != reseeded


def test_column_names_with_markup_are_escaped(run_compare, tmp_path):
    x = np.linspace(-2, 2, 80)
    table = pd.DataFrame({"<script>": x, "=1+1": x**2, "备注": "text"})
    table.to_csv(tmp_path / "t.csv", index=False)
    result = run_compare(tmp_path / "t.csv", *QUICK_OPTIONS, "--target", "=1+1", "--out", tmp_path)
    assert result["settings"]["inputs"] == ["<script>"] and result["settings"]["split"] == "random"
    assert result["mae"]["BP"] < result["mae"]["Linear"] / 3
    assert "<script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_undated_aqi_table_uses_regression_task(run_compare, tmp_path):
    air.simulated_city(60).to_csv(tmp_path / "t.csv", index=False)
    result = run_compare(tmp_path / "t.csv", *QUICK_OPTIONS, "--target", "AQI", "--inputs", "PM2.5，PM10")
    assert result["settings"]["inputs"] == ["pm25", "pm10"] and "forecasts nothing" in result["notes"][1]


@pytest.mark.parametrize("task", ["next-day", "same-day"])
@pytest.mark.parametrize("name", ["chengdu_official_2014_2022.csv", "xian_official_2013_2017.csv"])
def test_network_error_is_near_linear_on_real_files(run_compare, data_dir, name, task):
    errors = run_compare(data_dir / name, *QUICK_OPTIONS, "--task", task)["mae"]
    assert errors["BP"] < 1.2 * errors["Linear"]


def test_formula_is_exact_on_dbo_lssvm_study_dates(run_compare, data_dir):
    days = ["--start", "2021-03-01", "--end", "2022-03-31", "--task", "same-day", "--split", "random"]
    result = run_compare(data_dir / "chengdu_official_2014_2022.csv", *QUICK_OPTIONS, *days)
    assert result["settings"]["train_rows"] + result["settings"]["test_rows"] == 386
    assert result["mae"]["Formula"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["--models", "cnn"], "Unknown model 'cnn'"),
        (["--set", "hiden=3"], "setting 'hiden'"),
        (["--set", "hidden=-3"], "hidden"),
        (["--set", "hidden=many"], "hidden"),
        (["--target", "colour"], "colour"),
        (["--test-size", "1.5"], "test_size"),
        (["--jobs", "0"], "n_jobs"),
        (["--end", "2021-01-05"], "Too few rows"),
    ],
)
def test_invalid_argument_prints_one_error(capsys, arguments, message):
    assert main(["compare", *arguments]) == 1
    captured = capsys.readouterr()
    assert captured.out == "" and message in captured.err.partition("Error: ")[2]
