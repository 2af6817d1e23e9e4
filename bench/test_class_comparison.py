"""The size of compare's significance test for classes, and the report of a fault-diagnosis table."""

import os

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from fastmeta import compare
from fastmeta.cli import main

TABLE_COUNT = int(os.environ.get("FASTMETA_NULL_TABLES", "1000"))


class NearestMean(ClassifierMixin, BaseEstimator):
    """The nearer of two class means, on one column."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.means_ = np.array([X[y == label, self.column].mean() for label in (0, 1)])
        return self

    def predict(self, X):
        return np.abs(X[:, [self.column]] - self.means_).argmin(axis=1)


@pytest.mark.parametrize(
    "options", [{"runs": 10}, {"folds": 5}, {"split": "chronological", "runs": 1}], ids=str
)
def test_equal_classifiers_differ_in_about_five_percent_of_simulated_tables(options):
    rng, p_values = np.random.default_rng(0), []
    for seed in range(TABLE_COUNT):
        y = rng.integers(2, size=200)
        X = y[:, None] + rng.normal(size=(200, 2))
        models, baselines = {"first": NearestMean(0)}, {"second": NearestMean(1)}
        result = compare(models, X, y, baselines=baselines, random_state=seed, n_jobs=1, **options)
        p_values.append(result.test("first", "second")["p_value"])
    rejection_rate = np.mean(np.less(p_values, 0.05))
    print(f"{options}: {rejection_rate:.1%} of {TABLE_COUNT} tables")
    assert rejection_rate < 0.05 + 3 * np.sqrt(0.05 * 0.95 / TABLE_COUNT)


def test_fault_diagnosis_report_has_its_tables_and_figures(data_dir, tmp_path):
    table = data_dir / "tables" / "dga_china.xlsx"
    assert main(["compare", str(table), "--target", "故障类型", "--out", str(tmp_path)]) == 0
    assert {"summary", "tests", "training", "class_scores", "confusion"} <= {
        path.stem for path in tmp_path.glob("tables/*.tex")
    }
    assert {"confusion", "roc", "roc_classes", "predictions"} <= {
        path.stem for path in tmp_path.glob("figures/*.pdf")
    }
