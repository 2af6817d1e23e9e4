"""The default baselines of an experiment."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
lazy from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.multioutput import MultiOutputRegressor

from fastmeta._utils.array_types import Floats
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.targets import Target
from fastmeta.experiments.model_spec import can_encode_inputs
from fastmeta.models.linear.least_squares import fit_least_squares
from fastmeta.models.tables.transformer import TableTransformer

LINEAR_NAME, MEAN_NAME = "Linear (baseline)", "Mean (baseline)"
LOGISTIC_NAME, MAJORITY_NAME = "Logistic (baseline)", "Majority class (baseline)"
BOOSTING_NAME = "Gradient boosting"
_DESCRIPTIONS = {
    LINEAR_NAME: "linear regression",
    MEAN_NAME: "the training rows' mean",
    LOGISTIC_NAME: "logistic regression",
    MAJORITY_NAME: "the majority class",
}
# scikit-learn's default of 20 rows a leaf underfits a table of a few hundred rows.
BOOSTING_LEAF_ROWS = 5


class LinearBaseline(RegressorMixin, BaseEstimator):
    """Least squares. Columns may have any units, be constant or repeated, and have categories or gaps."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = np.asarray(y, dtype=np.float64)
        self.output_shape_, self.encoder_ = y.shape[1:], TableTransformer()
        X, Y, weights = self.encoder_.fit_transform(X, y), y.reshape(len(y), -1), None
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=np.float64)
            X, Y, weights = X[weights > 0], Y[weights > 0], weights[weights > 0] / weights[weights > 0].mean()
        self.solution_ = fit_least_squares(X, Y, scaling="centred", minimum_norm=True, weights=weights)
        return self

    def predict(self, X: Any) -> Floats:
        return self.solution_.predict(self.encoder_.transform(X)).reshape(len(X), *self.output_shape_)


def create_class_baselines() -> dict[str, Any]:
    """Logistic regression on standardised inputs, and the training rows' class frequencies."""
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return {"Logistic": logistic, "Majority class": DummyClassifier(strategy="prior")}


def create_boosting_baseline(target: Target) -> Any:
    if target.classes is not None:
        return HistGradientBoostingClassifier(min_samples_leaf=BOOSTING_LEAF_ROWS, early_stopping=False)
    model = HistGradientBoostingRegressor(min_samples_leaf=BOOSTING_LEAF_ROWS, early_stopping=False)
    return model if target.values.ndim == 1 else MultiOutputRegressor(model)


def create_default_baselines(data: Dataset) -> dict[str, Any]:
    """Linear or logistic regression, unless the inputs hold dates or objects; and the majority class."""
    has_usable_inputs = data.X is not None or can_encode_inputs(data)
    if data.target.classes is None:
        return {LINEAR_NAME: LinearBaseline()} if has_usable_inputs else {MEAN_NAME: DummyRegressor()}
    logistic, majority = create_class_baselines().values()
    return ({LOGISTIC_NAME: logistic} if has_usable_inputs else {}) | {MAJORITY_NAME: majority}


def describe_default_baselines(outcomes: Mapping[str, list[dict[str, Any]]], target: Target) -> list[str]:
    return [
        f"For scale, {_DESCRIPTIONS[name]} has a test {target.loss_label} of "
        f"{np.mean([run[target.loss] for run in runs]):.4g} on the same rows."
        for name, runs in outcomes.items()
    ]
