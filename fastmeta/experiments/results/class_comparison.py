"""What ``compare`` returns for a class target."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.metrics import roc_curve

from fastmeta.experiments.baselines import MAJORITY_NAME
from fastmeta.experiments.results.comparison import Comparison, Runs
from fastmeta.experiments.statistics.classification import (
    compute_class_aucs,
    compute_class_scores,
    count_confusions,
)


class ClassComparison(Comparison):
    """A comparison of classifiers. ``actual`` and ``predicted`` give labels."""

    @property
    def classes(self) -> pd.Index:
        return pd.Index(self.data.target.classes)

    @property
    def informed_models(self) -> list[str]:
        """The names in the summary, less any baseline that ignores the inputs, as the majority class does."""
        settings = self.settings["models"]
        is_constant = {
            name: settings.get(name, {}).get("class") == "DummyClassifier" for name in self.baselines
        }
        return [name for name in self.outcomes if not is_constant.get(name) and name != MAJORITY_NAME]

    def _build_overview(self) -> pd.DataFrame:
        columns = [
            "accuracy",
            "accuracy_std",
            "macro_f1",
            "kappa",
            "log_loss",
            "auc",
            "seconds",
            "evaluations",
        ]
        return self.with_baseline().summary[columns].dropna(axis="columns", how="all")

    def probabilities(self, model: str, run: Runs = 0) -> pd.DataFrame:
        """A model's probability of each class, on the rows of `actual`."""
        rows, predictions = self._pool_predictions(model, run)
        if "probabilities" not in predictions:
            raise ValueError(f"{model} has no probabilities, since it has no predict_proba.")
        return pd.DataFrame(predictions["probabilities"], self.data.index[rows], self.classes)

    def confusion_matrix(self, model: str, run: Runs = 0) -> pd.DataFrame:
        """The test rows of one run, or of several, counted by actual class (rows) and predicted class."""
        rows, predictions = self._pool_predictions(model, run)
        counts = count_confusions(self.data.y[rows], predictions["predicted"], len(self.classes))
        return pd.DataFrame(counts, self.classes.rename("actual"), self.classes.rename("predicted"))

    def roc_curves(self, model: str, run: Runs = 0) -> dict[Any, pd.DataFrame]:
        """Each tested class's curve against the rest; none if the model gives only labels."""
        rows, predictions = self._pool_predictions(model, run)
        if (class_scores := predictions.get("probabilities", predictions.get("decision_values"))) is None:
            return {}
        columns, curves = ["false_positive_rate", "true_positive_rate"], {}
        for index, label in enumerate(self.classes):
            if (is_positive := self.data.y[rows] == index).any() and not is_positive.all():
                rates = roc_curve(is_positive, class_scores[:, index])[:2]
                curves[label] = pd.DataFrame(np.column_stack(rates), columns=columns)
        return curves

    def _score_each_class(self, model: str, runs: range) -> pd.DataFrame:
        rows, predictions = self._pool_predictions(model, runs)
        confusion = count_confusions(self.data.y[rows], predictions["predicted"], len(self.classes))
        class_scores = predictions.get("probabilities", predictions.get("decision_values"))
        aucs = np.nan if class_scores is None else compute_class_aucs(self.data.y[rows], class_scores)
        table = pd.DataFrame(
            {**compute_class_scores(confusion), "auc": aucs, "support": confusion.sum(axis=1)}
        )
        table.loc[table["support"] == 0, ["precision", "recall", "f1"]] = np.nan
        return table

    @cached_property
    def class_scores(self) -> pd.DataFrame:
        """Precision, recall, F1, AUC and test rows by model and class: mean and std over the repeats."""
        tables = {}
        for model in self.outcomes:
            by_class = pd.concat(self._score_each_class(model, runs) for runs in self.repeats).groupby(
                level=0
            )
            stds = by_class.std().drop(columns="support").add_suffix("_std")
            tables[model] = by_class.mean().join(stds).set_axis(self.classes)
        return pd.concat(tables, names=["model", "class"])
