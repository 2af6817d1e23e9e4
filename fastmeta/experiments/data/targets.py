"""The target of an experiment, numbers or classes: what a model is fitted to, and how it is scored."""

from typing import Any

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.experiments.statistics.classification import CLASS_METRICS, score_classes
from fastmeta.experiments.statistics.metrics import METRICS, find_class_codes, scores
from fastmeta.io.text import format_list
from fastmeta.models.splits import Indices

MAX_CLASSES = 500
# Ranks last, and is finite, as roc_curve requires.
ABSENT_DECISION_VALUE = -1e38

type Predictions = dict[str, Any]
"""``predicted``; for classes also ``probabilities`` or ``decision_values``, if the model gives them."""


def to_finite_floats(values: Any) -> Floats | None:
    """``values`` as float64, or None if any of them is not a finite number."""
    try:
        floats = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        return None
    return floats if np.isfinite(floats).all() else None


def has_text(values: Any) -> bool:
    """Whether any of ``values`` is text that is not a number."""
    if to_finite_floats(values) is not None:
        return False
    texts = pd.Series([cell for cell in pd.unique(np.ravel(values)) if isinstance(cell, str)], dtype=object)
    return bool(pd.to_numeric(texts, errors="coerce").isna().any())


def _get_column_name(y: Any) -> str:
    columns = list(getattr(y, "columns", ()))
    name = columns[0] if len(columns) == 1 else y.name if isinstance(y, pd.Series) else None
    return "y" if name is None else str(name)


def convert_to_classes(labels: Any, name: str) -> pd.Categorical:
    """``labels``, of which none is missing, with sorted classes or in the order of their own categories.

    Whole numbers become integers, and any other mixture of types becomes text, as scikit-learn requires.
    """
    classes = pd.Categorical(labels).remove_unused_categories()
    values = classes.categories
    if values.dtype.kind == "f" and ((values.to_numpy() % 1 == 0) & (np.abs(values) < 2**53)).all():
        classes = classes.rename_categories(values.astype("int64"))
    elif values.inferred_type not in ("string", "integer", "boolean"):
        texts = np.array([str(value) for value in values], dtype=object)
        classes = pd.Categorical(texts[classes.codes], pd.unique(texts))
    class_count, examples = len(classes.categories), format_list(classes.categories, 3)
    if class_count < 2:
        raise ValueError(f"Classification needs at least two classes, but {name} has only one: {examples}.")
    if class_count > min(MAX_CLASSES, max(2, len(classes) / 2)):
        raise ValueError(
            f"{name} has {class_count:,} distinct values in {len(classes):,} rows ({examples}), so it is an "
            f"identifier or a measurement, not a class. The limit is half the rows, and {MAX_CLASSES}."
        )
    return classes


class NumericTarget:
    """``values`` are floats. ``outputs`` are the names of its columns, if it was given as a table."""

    task, loss, loss_label = "regression", "mae", "MAE"
    metrics: tuple[str, ...] = METRICS
    classes = None

    def __init__(self, y: Any) -> None:
        self.name, self.values = _get_column_name(y), self.encode_values(y, "y")
        self.outputs: list[Any] = list(
            getattr(y, "columns", range(self.values.shape[1] if self.values.ndim > 1 else 0))
        )
        self.class_codes = find_class_codes(self.values)

    def encode_values(self, values: Any, name: str) -> Floats:
        if (floats := to_finite_floats(values)) is None:
            raise ValueError(f"{name} must be numeric, with no NaN or infinity.")
        return floats[:, 0] if floats.shape[1:] == (1,) else floats

    def decode_values(self, values: Floats) -> Floats:
        return values

    def predict_values(self, model: Any, X: Any) -> Floats:
        predicted = np.asarray(model.predict(X), dtype=np.float64)
        if predicted.size != len(X) * self.values[0].size:
            raise ValueError(f"predict returned the shape {predicted.shape} for {len(X)} rows of y.")
        return predicted.reshape(len(X), *self.values.shape[1:])

    def collect_predictions(self, model: Any, X: Any) -> Predictions:
        return {"predicted": self.predict_values(model, X)}

    def compute_row_losses(self, actual: np.ndarray, predicted: np.ndarray) -> Floats:
        return np.abs(predicted - actual).reshape(len(actual), -1).mean(axis=1)

    def score_predictions(self, rows: Indices, predictions: Predictions) -> dict[str, float]:
        """`scores` on ``rows``. For class codes, ``accuracy`` is that of the nearest code."""
        actual, predicted = self.values[rows], predictions["predicted"]
        metrics = scores(actual, predicted)
        if self.class_codes is not None:
            boundaries = (self.class_codes[1:] + self.class_codes[:-1]) / 2
            nearest = self.class_codes[np.searchsorted(boundaries, predicted)]
            metrics["accuracy"] = float((nearest == actual).mean())
        return metrics

    def get_settings(self) -> dict[str, Any]:
        return {} if self.class_codes is None else {"class_codes": self.class_codes.tolist()}

    def list_notes(self) -> list[str]:
        if self.class_codes is None:
            return []
        return [
            f"The target takes {len(self.class_codes)} whole values, so accuracy is the share of test rows "
            "whose prediction is nearest to the right one. If they are classes, use --task classification "
            "(in Python, classifiers)."
        ]


class ClassTarget:
    """``values`` are indices into ``classes``. Models are fitted to the labels themselves."""

    task, loss, loss_label = "classification", "error_rate", "error rate"
    metrics: tuple[str, ...] = CLASS_METRICS
    class_codes = None

    def __init__(self, y: Any) -> None:
        self.name, self.outputs = _get_column_name(y), list[Any]()
        labels = convert_to_classes(self._check_labels(y, "y"), self.name)
        self.classes, self.values = np.array(labels.categories.tolist()), labels.codes.astype(np.intp)

    @staticmethod
    def _check_labels(values: Any, name: str) -> pd.Series:
        table = pd.DataFrame(values)
        if table.shape[1] != 1:
            raise ValueError(f"Classification takes one target, but {name} has {table.shape[1]} columns.")
        if missing_count := int(table.isna().sum(axis=None)):
            raise ValueError(f"{name} has no class on {missing_count:,} rows. Drop those rows.")
        return table.iloc[:, 0]

    def encode_values(self, values: Any, name: str) -> Ints:
        labels = np.ravel(values)
        if len(labels) != len(values):
            raise ValueError(f"{name} must have one class for each row; got the shape {np.shape(values)}.")
        indices = pd.Index(self.classes).get_indexer(labels.astype(str) if self._has_texts() else labels)
        if (indices < 0).any():
            raise ValueError(
                f"{name} has {labels[indices < 0].tolist()[0]!r}, which is not a class of {self.name}: "
                f"{format_list(self.classes)}."
            )
        return indices

    def _has_texts(self) -> bool:
        return self.classes.dtype.kind == "U"

    def decode_values(self, values: Ints) -> np.ndarray:
        return self.classes[values]

    def predict_values(self, model: Any, X: Any) -> Ints:
        return self.encode_values(model.predict(X), "The prediction")

    def collect_predictions(self, model: Any, X: Any) -> Predictions:
        """A class that the model's training rows lack gets the probability 0."""
        predictions: Predictions = {"predicted": self.predict_values(model, X)}
        if not hasattr(model, "classes_"):
            return predictions
        columns = self.encode_values(model.classes_, "classes_")
        if hasattr(model, "predict_proba"):
            key, values, default = "probabilities", model.predict_proba(X), 0.0
        elif hasattr(model, "decision_function") and getattr(model, "decision_function_shape", "") != "ovo":
            key, values, default = "decision_values", model.decision_function(X), ABSENT_DECISION_VALUE
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
        else:
            return predictions
        predictions[key] = np.full((len(X), len(self.classes)), default, dtype=np.float64)
        predictions[key][:, columns] = values
        return predictions

    def compute_row_losses(self, actual: np.ndarray, predicted: np.ndarray) -> Floats:
        return (actual != predicted).astype(np.float64)

    def score_predictions(self, rows: Indices, predictions: Predictions) -> dict[str, float]:
        class_scores = predictions.get("probabilities"), predictions.get("decision_values")
        return score_classes(self.values[rows], predictions["predicted"], len(self.classes), *class_scores)

    def get_settings(self) -> dict[str, Any]:
        return {"classes": self.classes.tolist()}

    def list_notes(self) -> list[str]:
        counts = np.bincount(self.values)
        notes = [f"{len(counts)} classes, of {counts.min():,} to {counts.max():,} rows."]
        is_variant = pd.Index(self.classes.astype(str)).str.strip().str.casefold().duplicated(keep=False)
        if is_variant.any():
            notes.append(
                "Separate classes, though they differ only in case or spaces: "
                f"{format_list(self.classes[is_variant])}."
            )
        return notes


type Target = NumericTarget | ClassTarget
