"""Classes, categories, gaps, weights and several targets, through compare, fit and predict."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fastmeta
from fastmeta import air
from fastmeta.cli import main

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.uniform(20, 60, 90).round(2), "member": RNG.choice(["no", "yes"], 90)})
TABLE["cost"] = (TABLE["age"] + 500 * (TABLE["member"] == "yes") + RNG.normal(0, 1, 90)).round(2)
TABLE["risk"] = np.array(["低", "mid", "=high"])[np.digitize(TABLE["age"] + RNG.normal(0, 2, 90), [33, 47])]


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)

    def run_command_line(line, status=0):
        actual_status, captured = main([*line.split(), "--json"]), capsys.readouterr()
        assert actual_status == status, captured.err
        return captured.err if status else json.loads(captured.out)

    return run_command_line


def get_scores(result, metric):
    return {row["model"]: row[metric] for row in result["summary"]}


def test_text_target_is_classified_beside_its_baselines(run_command):
    result = run_command("compare t.csv --target risk --models BP,PSO-BP,KELM --set generations=2 --folds 3")
    accuracies = get_scores(result, "accuracy")
    assert result["settings"]["task"] == "classification" and result["settings"]["runs"] == 3
    assert (
        min(accuracies[name] for name in ("BP", "PSO-BP", "KELM", "Logistic"))
        > 0.7
        > accuracies["Majority class"]
    )
    assert any(name.startswith("BP best of") for name in accuracies)


def test_numeric_target_is_a_class_only_on_request(run_command):
    TABLE.assign(risk=pd.factorize(TABLE["risk"])[0]).to_csv("codes.csv", index=False)
    line = "compare codes.csv --target risk --models ELM --runs 1"
    regression = run_command(line)
    assert "mae" in regression["summary"][0] and "--task classification" in " ".join(regression["notes"])
    assert run_command(f"{line} --task classification")["settings"]["classes"] == [0, 1, 2]


def test_grade_is_classified_beside_persistence(run_command):
    result = run_command("compare --task classification --models ELM --runs 1 --end 2021-06-30")
    levels = air.levels(air.simulated_city()["aqi"][:"2021-06-30"])["level"]
    expected = (levels == levels.shift())[-result["settings"]["test_rows"] :].mean()
    assert get_scores(result, "accuracy")["Persistence"] == pytest.approx(expected)
    study = run_command("study scg-bp --task classification --runs 1 --end 2021-12-31")
    accuracies = get_scores(study, "accuracy")
    assert accuracies["SCG-BP"] > accuracies["Majority class"] and study["settings"]["split"] == "interleaved"


def test_saved_classifier_gives_the_library_probabilities(run_command):
    run_command("fit t.csv --target risk --inputs age,member --model LSSVM --save m.npz")
    rows = pd.DataFrame(run_command("predict m.npz t.csv")["predictions"])
    model = fastmeta.LSSVMClassifier(random_state=0).fit(TABLE[["age", "member"]], TABLE["risk"])
    columns = [f"probability_{label}" for label in model.classes_]
    np.testing.assert_allclose(rows[columns], model.predict_proba(TABLE[["age", "member"]]))
    assert list(rows["predicted"]) == list(model.predict(TABLE[["age", "member"]]))
    assert "probabilities show" in run_command("predict m.npz t.csv --interval", status=1)


def test_categories_and_gaps_are_used_by_models_and_baselines(run_command):
    TABLE.assign(age=TABLE["age"].mask(TABLE.index < 4)).drop(columns="risk").to_csv("gaps.csv", index=False)
    result = run_command("compare gaps.csv --target cost --models BP,GWO-SVR --set max_evals=6 --runs 1")
    errors = get_scores(result, "mae")
    assert max(errors["BP"], errors["Linear"]) < 4 and errors["GWO-SVR"] < 60
    assert result["settings"]["train_rows"] + result["settings"]["test_rows"] == 90


@pytest.mark.filterwarnings("ignore:X has categories or missing")
def test_prediction_marks_an_unseen_category_and_gives_intervals(run_command):
    run_command("fit t.csv --target cost --inputs age,member --model LSSVM --save m.npz")
    new = pd.DataFrame({"age": [30, None, 30], "member": ["yes", "no", "maybe"]})
    new.assign(lot=[4, 9, 7]).to_csv("new.csv", index=False)
    result = run_command("predict m.npz new.csv --interval --confidence 0.95")
    rows = pd.DataFrame(result["predictions"])
    assert (
        list(rows["out_of_range"].fillna("")) == ["", "age", "member"] and "filled in" in result["notes"][1]
    )
    expected = fastmeta.load("m.npz").predict_interval(new[:2], 0.95)
    np.testing.assert_allclose(rows[["lower", "upper"]][:2], expected)
    assert rows["lower"][0] < 530 < rows["upper"][0]


def test_several_targets_keep_their_names(run_command):
    result = run_command("compare t.csv --target cost,age --models ELM,SVR --runs 1")
    assert {row["output"] for row in result["outputs"]} == {"cost", "age"}
    run_command("fit t.csv --target cost --target age --model LSSVM --save m.npz")
    assert {"predicted_cost", "upper_age"} <= run_command("predict m.npz t.csv --interval")["predictions"][
        0
    ].keys()


def test_weight_column_is_not_an_input_and_removes_wrong_rows(run_command):
    is_wrong = TABLE.index % 5 == 0
    TABLE.assign(cost=TABLE["cost"] + 900 * is_wrong, w=1 - is_wrong).to_csv("w.csv", index=False)
    assert (
        "w"
        not in run_command("fit w.csv --target cost --weights w --model BP --save m.npz")["settings"][
            "inputs"
        ]
    )
    predicted = pd.DataFrame(run_command("predict m.npz t.csv")["predictions"])["predicted"]
    assert (predicted - TABLE["cost"]).abs().mean() < 3


@pytest.mark.parametrize("target", ["risk", "cost"])
def test_chinese_report_has_no_english_sentence(capsys, run_command, target):
    line = f"compare t.csv --target {target} --models GA-BP --set generations=1 --runs 2 --importance"
    assert main([*line.split(), "--language", "zh"]) == 0
    text = capsys.readouterr().out
    assert "测试集" in text and not re.findall(r"[A-Za-z]+ [a-z]{2,}\b", re.sub(r"--\w+ \w+", "", text))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare t.csv --target risk --task regression", "must hold numbers"),
        ("compare t.csv --target risk,member", "one target"),
        ("compare t.csv --target age --task classification", "identifier or a measurement"),
        ("compare t.csv --target cost --max-time 5", "needs the model auto"),
        ("compare t.csv --target cost --weights member", "must hold numbers"),
        ("fit t.csv --target cost --model GWO-SVR --save m.npz", "model file cannot hold"),
        ("predict m.npz t.csv --confidence 80", "between 0 and 1"),
        ("study ga-bp --task classification", "needs the study scg-bp"),
    ],
)
def test_invalid_argument_names_its_cause(run_command, line, message):
    assert message in run_command(line, status=1)


@pytest.mark.parametrize("target", ["risk", "cost"])
def test_auto_reports_its_members_and_inputs(run_command, target):
    result = run_command(
        f"fit t.csv --target {target} --inputs age,member --model auto --max-time 60 --save m.npz"
    )
    assert result["settings"]["max_time"] == 60 and any(row["weight"] > 0 for row in result["members"])
    assert result["importance"][0]["input"] == {"risk": "age", "cost": "member"}[target]
