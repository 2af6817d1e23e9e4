import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fastmeta import compare, report, sweep
from fastmeta.experiments.statistics.classification import score_classes
from fastmeta.report.builders.models.classification import _average_roc_curves

RNG = np.random.default_rng(0)
INDICES = np.repeat([0, 1, 2], [60, 30, 10])
X = pd.DataFrame(RNG.normal(size=(100, 2)) + 1.5 * INDICES[:, None], columns=["a", "b"])
Y = pd.Series(np.array(["normal", "arc", "=heat"])[INDICES], name="fault")
BAYES = {"bayes": GaussianNB()}


@pytest.fixture(scope="module")
def result():
    return compare(BAYES | {"svc": SVC()}, X, Y, runs=4, random_state=0, importance=True)


@given(st.integers(0, 999), st.integers(3, 5))
def test_scores_match_scikit_learn(seed, class_count):
    rng = np.random.default_rng(seed)
    actual, predicted = (
        np.r_[:class_count, rng.integers(class_count, size=20)],
        rng.integers(2, size=20 + class_count),
    )
    counts = rng.integers(0, 3, (len(actual), class_count)) + np.eye(class_count)[0]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    macro = metrics.precision_recall_fscore_support(actual, predicted, average="macro", zero_division=0)
    assert score_classes(actual, predicted, class_count, probabilities) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(actual, predicted),
            "error_rate": metrics.zero_one_loss(actual, predicted),
            **dict(zip(("macro_precision", "macro_recall", "macro_f1"), macro[:3], strict=True)),
            "kappa": metrics.cohen_kappa_score(actual, predicted),
            "log_loss": metrics.log_loss(actual, probabilities),
            "auc": metrics.roc_auc_score(actual, probabilities, multi_class="ovr"),
        }
    )


def test_run_matches_a_direct_fit(result):
    actual = result.actual(1)
    model = GaussianNB().fit(X.drop(actual.index), Y.drop(actual.index))
    assert actual.value_counts().to_dict() == {"normal": 18, "arc": 9, "=heat": 3}
    predicted = model.predict(X.loc[actual.index])
    assert list(result.predicted("bayes", 1)) == list(predicted)
    np.testing.assert_allclose(result.probabilities("bayes", 1), model.predict_proba(X.loc[actual.index]))
    np.testing.assert_array_equal(
        result.confusion_matrix("bayes", 1), metrics.confusion_matrix(actual, predicted)
    )
    f1_scores = [
        metrics.f1_score(result.actual(run), result.predicted("bayes", run), average=None) for run in range(4)
    ]
    np.testing.assert_allclose(result.class_scores.loc["bayes", "f1"], np.mean(f1_scores, axis=0))


def test_model_without_probabilities_has_auc_but_no_log_loss(result):
    assert np.isnan(result.summary.loc["svc", "log_loss"]) and result.summary.loc["svc", "auc"] > 0.8
    with pytest.raises(ValueError, match="no predict_proba"):
        result.probabilities("svc")


def test_average_roc_curve_has_the_macro_auc(result):
    false_rates, true_rates = _average_roc_curves(result.roc_curves("bayes")).T
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(result.runs["auc"][0])


def test_majority_class_and_logistic_regression_are_displayed(result):
    shown = result.with_baseline()
    assert shown.summary.loc["Majority class (baseline)", "accuracy"] == 0.6
    assert shown.summary.loc["Logistic (baseline)", "accuracy"] > 0.7 and "Logistic (baseline)" in repr(
        result
    )
    test = shown.test("bayes", "Majority class (baseline)")
    assert test["difference"] == pytest.approx(0.6 - result.summary.loc["bayes", "accuracy"])


def test_report_has_the_class_tables_and_figures(result):
    built = report.of(result, model="svc")
    assert {"confusion", "confusion bayes", "roc", "roc classes", "dependence"} <= {
        f.name for f in built.figures
    }
    content = json.loads(built.to_json())
    assert [row["test_rows"] for row in content["classes"]] == [3, 9, 18]
    assert sum(row["arc"] for row in content["confusion"]) == (result.predicted("svc") == "arc").sum()


def test_equal_error_counts_in_two_runs_are_not_significant():
    is_second = np.arange(40) % 2 == 1
    wrong_once = np.where(np.arange(40) % 20 == 0, True, is_second)
    splits = [(np.arange(20), np.arange(20, 40)), (np.arange(20, 40), np.arange(20))]
    result = compare(
        BAYES,
        is_second[:, None] + X[:40].to_numpy() / 99,
        is_second,
        split=splits,
        baselines={"b": wrong_once},
    )
    assert result.test("bayes", "b")["difference"] == -0.05 and result.test("bayes", "b")["p_value"] > 0.3


@pytest.mark.parametrize(
    "labels",
    [
        INDICES * 10.0,
        INDICES / 2,
        INDICES > 0,
        pd.Categorical(Y, ["normal", "arc", "=heat", "unused"]),
        np.array([1, "b", 3], object)[INDICES],
    ],
)
def test_any_label_type_is_classified_and_resumed(labels, tmp_path):
    first, second = (compare(BAYES, X, labels, runs=1, resume=tmp_path) for _ in range(2))
    assert first.summary.equals(second.summary) and first.summary.loc["bayes", "accuracy"] > 0.55
    assert len(first.classes) == len(set(labels)) and first.predicted("bayes").equals(
        second.predicted("bayes")
    )


@pytest.mark.parametrize("folds", [None, 3])
def test_class_of_one_row_is_trained_on_and_noted(folds):
    result = compare(BAYES, X, Y.mask(Y.index == 0, "rare"), runs=2, folds=folds, random_state=0)
    assert "no test row, and so no score: rare." in " ".join(result.notes)
    assert (
        np.isnan(result.class_scores.loc[("bayes", "rare"), "recall"])
        and result.summary["log_loss"].max() < 2
    )


def test_class_unseen_in_training_counts_as_errors():
    result = compare(BAYES, X, Y, runs=1, split="chronological")
    assert "not its training rows: =heat." in " ".join(result.notes)
    assert (
        result.class_scores.loc[("bayes", "=heat"), "recall"]
        == 0
        == result.probabilities("bayes")["=heat"].max()
    )


def test_sweep_chooses_by_validation_error_rate():
    result = sweep(DecisionTreeClassifier(), {"min_samples_leaf": [50, 5]}, X, Y, runs=3, random_state=0)
    assert result.best() == result.best("macro_f1") == {"min_samples_leaf": 5}
    assert "Validation accuracy %" in report.of(result).tables[0].shown and "macro_f1" in repr(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": ["same"] * 100}, "only one: same"),
        ({"y": [f"unit {index}" for index in range(100)]}, "identifier or a measurement"),
        ({"y": X["a"]}, "identifier or a measurement"),
        ({"y": Y.mask(Y.index < 2)}, "no class on 2 rows"),
        ({"y": pd.concat([Y, Y], axis="columns")}, "one target"),
        ({"split": "chronological", "test_size": 0.5}, "only one class of fault: normal"),
        (
            {"y": INDICES, "models": {"c": DummyClassifier(), "r": Ridge()}},
            "r must be a classifier.*c is one",
        ),
        ({"y": INDICES, "task": "regression"}, "bayes must be a regressor"),
        ({"task": "clustering"}, "task must be"),
        ({"baselines": {"guess": ["fire"] * 100}}, "guess has 'fire'"),
    ],
)
def test_invalid_argument_raises(changes, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"models": BAYES, "X": X, "y": Y, "runs": 1} | changes)
