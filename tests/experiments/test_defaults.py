"""No leak and no misleading figure under default settings."""

import json
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import fastmeta
from fastmeta import air, compare, report, sweep
from fastmeta.cli import main
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.execution.runner import run_tasks
from fastmeta.experiments.results.benchmark import Benchmark

RNG = np.random.default_rng(0)
DATES = pd.date_range("2019-11-20", periods=200)
X = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["a", "b"])
Y = (2 * X["a"] + X["b"] + RNG.normal(0, 0.1, 200)).rename("y")
RIDGE = {"ridge": Ridge()}
COUNTERS = {
    "row number": np.arange(200),
    "offset counter": 5000 + np.arange(200),
    "counter with gaps": np.sort(RNG.choice(240, 200, replace=False)),
    "countdown": 900 - 3 * np.arange(200),
    "batch": np.arange(200) // 8,
    "decimal year": 2019 + np.arange(200) / 365,
    "unix time": 1.6e9 + np.sort(RNG.uniform(0, 1e7, 200)),
    "yyyymmdd": DATES.strftime("%Y%m%d").astype(int),
    "year": DATES.year,
    "month": DATES.month,
    "day": DATES.day,
    "day of year": DATES.day_of_year,
}
REAL_INPUTS = {
    "sorted measurement": np.sort(RNG.normal(size=200)),
    "sorted factor": np.arange(200) // 50,
    "step": np.arange(200) > 60,
    "hour": np.arange(200) % 24,
    "weekday": DATES.day_of_week,
    "random walk": RNG.normal(size=200).cumsum(),
    "category": RNG.integers(1, 13, 200),
}


@pytest.mark.parametrize("name", [*COUNTERS, *REAL_INPUTS])
def test_chronological_split_drops_only_time_counters(name):
    values = np.column_stack([X, (COUNTERS | REAL_INPUTS)[name]])
    assert Dataset(values, Y, "chronological", 0.3, 0).inputs == ["x0", "x1", *["x2"] * (name in REAL_INPUTS)]


@pytest.mark.parametrize(
    "columns",
    [
        {"when": DATES},
        {"when": DATES.strftime("%Y/%m/%d")},
        {"timestamp": DATES.as_unit("s").asi8},
        {"year": DATES.year, "month": DATES.month, "day": DATES.day},
        {"年": DATES.year, "月": DATES.month, "日": DATES.day},
    ],
)
def test_date_columns_order_the_split_and_are_not_inputs(columns):
    table = X.assign(**columns).sample(frac=1, random_state=0)
    result = compare(RIDGE, table, Y[table.index], runs=1)
    assert list(result.actual().index) == list(range(140, 200))
    expected = mean_absolute_error(Y[140:], Ridge().fit(X[:140], Y[:140]).predict(X[140:]))
    assert result.summary.loc["ridge", "mae"] == pytest.approx(expected)
    assert f"only count rows or time: {', '.join(columns)}." in result.notes[1]
    settings = sweep(Ridge(), {"alpha": [1]}, table, Y[table.index], runs=1).settings
    assert (settings["inputs"], settings["split"]) == (["a", "b"], "chronological")


def test_requested_counter_is_used():
    table = X.assign(row=range(200))
    selector = make_pipeline(make_column_transformer(("passthrough", ["row", "a"])), Ridge())
    task = air.tasks.regression(table.assign(y=Y), "y", ["a", "b", "row"])
    for result in (
        compare(RIDGE, table, Y, runs=1, all_inputs=True),
        compare({"selector": selector}, table, Y, runs=1),
        compare(RIDGE, task.X, task.y, runs=1),
    ):
        assert result.settings["inputs"] == ["a", "b", "row"]


def test_tasks_drop_time_columns_and_keep_the_dates():
    table = X.assign(y=Y, year=DATES.year, month=DATES.month, day=DATES.day)
    task = air.tasks.regression(table, "y")
    assert list(task.X) == ["a", "b"] and list(task.X.index) == list(DATES)
    assert list(air.tasks.next_day(table.set_axis(DATES), "y").X) == ["a", "b", "y"]


@pytest.mark.parametrize("has_dates", [False, True])
def test_command_and_function_use_the_same_split(tmp_path, capsys, has_dates):
    dates = {"year": DATES.year, "month": DATES.month, "day": DATES.day} if has_dates else {}
    table = X.assign(No=range(1, 201), **dates)
    table.assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    options = ["--target", "y", "--models", "lssvm", "--runs", "2", "--json"]
    assert main(["compare", str(tmp_path / "t.csv"), *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    result = compare({"LSSVM": fastmeta.LSSVM()}, table, Y, runs=2, random_state=0)
    assert (
        printed["settings"]["split"]
        == result.settings["split"]
        == ("chronological" if has_dates else "random")
    )
    assert printed["summary"][0]["mae"] == pytest.approx(result.summary.loc["LSSVM", "mae"])


@pytest.mark.parametrize("has_row_numbers", [False, True])
def test_duplicate_rows_do_not_leak(has_row_numbers):
    rows = RNG.permutation(np.repeat(np.arange(200), 4))
    inputs = X.iloc[rows].assign(**{"id": range(800)} if has_row_numbers else {})
    noise = np.random.default_rng(1).normal(size=200)[rows]
    result = compare({"nearest": KNeighborsRegressor(1)}, inputs, noise, runs=3, random_state=0)
    assert result.summary.loc["nearest", "r2"] < 0 and result.settings["test_rows"] == 240


@given(st.integers(0, 999), st.sampled_from(["random", "interleaved"]), st.integers(30, 200))
def test_duplicates_stay_in_one_subset(seed, split, distinct_count):
    rows = np.random.default_rng(seed).integers(distinct_count, size=300)
    partition = Dataset(X.to_numpy()[rows], Y.to_numpy()[rows], split, 0.3, seed, 0.25).partition_rows(
        seed + 1
    )
    assert sorted(np.concatenate(partition)) == list(range(300))
    assert sum(len(set(rows[part])) for part in partition) == len(set(rows))
    assert abs(len(partition.test) - 90) <= (10 if split == "random" else 40)


def test_equal_rows_of_a_discrete_table_are_independent_observations():
    values = np.random.default_rng(0).integers(2, size=(200, 3))
    data = Dataset(values[:, :2], values[:, 2], "random", 0.3, 0)
    assert len(np.unique(values[data.partition_rows(0).train], axis=0)) == 8


def test_accuracy_on_class_codes_matches_scikit_learn():
    codes = 10.0 * np.digitize(Y, [-1, 1]) + 10
    result = compare(RIDGE, X, codes, runs=1, random_state=0)
    nearest = (result.predicted("ridge") / 10).round().clip(1, 3) * 10
    assert result.summary.loc["ridge", "accuracy"] == accuracy_score(result.actual(), nearest)
    assert "Accuracy %" in report.of(result).tables[0].shown
    assert "Accuracy %" not in report.of(compare(RIDGE, X, Y, runs=1)).tables[0].shown


def test_test_scores_do_not_select_the_plotted_model():
    result = compare({"worse": DummyRegressor(), "better": Ridge()}, X, Y, runs=1, importance=True)
    for options, expected in (({}, "worse"), ({"model": "better"}, "better")):
        captions = {figure.name: figure.caption for figure in report.of(result, **options).figures}
        assert expected in captions["scatter"] and expected in captions["importance"]


def test_outputs_keep_their_names():
    targets = pd.DataFrame({"heating": Y, "cooling": 100 * X["b"]})
    result = compare(RIDGE, X, targets, runs=1)
    assert list(result.actual()) == list(result.predicted("ridge")) == ["heating", "cooling"]
    expected = mean_absolute_error(result.actual(), result.predicted("ridge"), multioutput="raw_values")
    assert list(result.output_scores.loc["ridge", "mae"]) == pytest.approx(expected)
    built_report = report.of(result)
    assert "ridge cooling" in json.loads(built_report.to_json())["predictions"][0]
    assert "scatter heating" in [figure.name for figure in built_report.figures]
    assert compare(RIDGE, X, targets[["cooling"]], runs=1).actual().name == "cooling"


def build_benchmark(costs):
    offsets = np.linspace(0, 1e-11, 10)
    outcomes = {
        ("f", "plain", name): {"fun": cost + offsets, "nfev": np.ones(10), "constr_violation": np.zeros(10)}
        for name, cost in costs.items()
    }
    settings = {"tolerance": 1e-8, "runs": 10, "max_evals": 1}
    return Benchmark(outcomes, list(costs), {("f", "plain"): None}, list(range(10)), settings)


def test_tolerance_applies_without_a_known_minimum():
    result = build_benchmark({"a": 5.0, "b": 5 + 1e-9, "c": 5 + 1e-6})
    assert list(result.summary["rank"]) == [1.5, 1.5, 3]
    assert list(result.tests["verdict"]) == ["level", "better"]


@pytest.mark.parametrize("costs", [(263.8959, 264.05), (263.895843, 263.895844), (-1e9, -1e9 + 3)])
def test_costs_that_rank_differently_print_differently(costs):
    shown = report.of(build_benchmark(dict(zip("ab", costs, strict=True)))).tables[0].shown
    for column in ("plain: mean", "median", "best"):
        printed = [float(text.split()[0]) for text in shown[column]]
        assert printed == pytest.approx(costs, rel=0, abs=(costs[1] - costs[0]) / 10)


@pytest.mark.parametrize(
    "config", [{"n_jobs": 1}, {"backend": "sequential"}, {"backend": "loky", "n_jobs": 1}]
)
def test_sequential_joblib_config_runs_tasks_on_the_calling_thread(config):
    with joblib.parallel_config(**config):
        assert set(run_tasks(lambda task: threading.get_ident(), range(8))) == {threading.get_ident()}


@pytest.mark.filterwarnings("error")
def test_out_of_range_inputs_are_named_in_one_note():
    table = X.assign(b=X["b"].mask(X.index >= 197, 1000))
    result = compare({"LSSVM": fastmeta.LSSVM()}, table, Y, runs=2, split="chronological", importance=True)
    assert "training range, at most in a run: b (3)." in result.notes[1]
