import numpy as np
import pandas as pd
import pytest

from fastmeta.experiments.tasks.builders import build_next_day_task, build_table_task, declare_classes


def test_numeric_only_task_notes_the_other_columns_and_rows():
    table = pd.DataFrame({"kind": ["a"] * 12, "x": [np.nan, *range(11)], "y": range(12)})
    task = build_table_task(table, "y", numeric_only=True)
    assert list(task.X) == ["x"] and task.y.tolist() == list(range(1, 12))
    assert "kind" in task.notes[1] and "11 of 12" in task.notes[2]


@pytest.mark.parametrize(
    ("name", "derive_column", "reason"),
    [
        ("sample", lambda y: y.rank(), "number the rows"),
        ("PlotID", lambda y: 1000 + 7 * y.rank(), "number the rows"),
        ("试样编号", lambda y: 1000 + 7 * y.rank(), "number the rows"),
        ("psi", lambda y: (145.04 * y).round(), "on another scale"),
        ("log", lambda y: np.log(y).round(4), "on another scale"),
    ],
)
def test_a_leaking_column_is_used_only_if_named(name, derive_column, reason):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"acid": rng.permutation(900)[:40], "year": range(1980, 2020), "constant": 1})
    table["y"] = 20 + table["acid"] / 30 + rng.normal(0, 0.3, 40)
    table[name] = derive_column(table["y"])
    task = build_table_task(table, "y")
    assert list(task.X) == ["acid", "year", "constant"]
    assert f"{reason}: {name}." in task.notes[-1]
    assert list(build_table_task(table, "y", [name]).X) == [name]
    assert "for want of other inputs" in build_table_task(table[[name, "y"]], "y").notes[-1]


def test_next_day_defaults_to_the_numeric_columns_that_do_not_leak():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    table = pd.DataFrame({"id": range(30), "x": x, "y": y, "kind": "a"}, pd.date_range("2024", periods=30))
    task = build_next_day_task(table, "y", labels={"y": "Sales"})
    np.testing.assert_array_equal(task.X, np.column_stack([x, y])[:-1])
    np.testing.assert_array_equal(task.y, y[1:])
    assert task.notes[0] == "Next day: Sales from the day before's x, Sales."


def create_mixed_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 60, 80), "member": rng.choice(["no", "yes"], 80)})
    table["cost"] = table["age"] + 500 * (table["member"] == "yes") + rng.normal(0, 2, 80)
    table.loc[:4, "age"] = np.nan
    return table


def test_categories_and_incomplete_rows_are_kept():
    table = create_mixed_table().assign(weight=np.r_[np.nan, np.ones(79)])
    task = build_table_task(table, "cost", weights="weight")
    assert list(task.X) == ["age", "member"] and task.X["age"].isna().sum() == 4
    assert len(task.y) == len(task.sample_weight) == 79


@pytest.mark.parametrize(
    ("name", "derive_column", "reason"),
    [
        ("name", lambda y: [f"person {index}" for index in y.index], "identifiers"),
        ("patient_id", lambda y: [f"P{index // 4}" for index in y.index], "identifiers"),
        ("band", lambda y: pd.cut(y, [0, 40, 540, 900], labels=list("abc")).astype(str), "on another scale"),
    ],
)
def test_identifiers_and_bins_of_the_target_are_not_categories(name, derive_column, reason):
    table = create_mixed_table()
    task = build_table_task(table.assign(**{name: derive_column(table["cost"])}), "cost")
    assert list(task.X) == ["age", "member"] and f"{reason}: {name}." in task.notes[-1]


def test_class_code_is_not_an_input_for_its_label():
    table = create_mixed_table()
    table["code"] = 7 + (table["member"] == "yes")
    task = build_table_task(declare_classes(table, "member"), "member")
    assert list(task.X) == ["age", "cost"] and list(task.baselines) == ["Logistic", "Majority class"]


def test_persistence_predicts_only_classes_of_the_kept_rows():
    table = pd.DataFrame(
        {"sky": ["fog", "hail", *["sun", "rain", "rain"] * 6]}, pd.date_range("2024", periods=20)
    )
    task = build_next_day_task(declare_classes(table, "sky"), "sky")
    assert set(task.baselines["Persistence"]) == set(task.y) == {"sun", "rain"} and len(task.y) == 17
