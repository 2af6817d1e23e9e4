"""The base class of the classifiers: labels, class weights, and predictions from probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_real
from fastmeta.models.base import Estimator
from fastmeta.models.tables.columns import format_cell

# With more classes than this, and fewer than two rows for each, y is an identifier or a measurement.
MAX_SPARSE_CLASSES = 30


class Classifier(ClassifierMixin, Estimator):
    """The handling of class labels. A subclass stores ``class_weight`` and has ``_compute_probabilities``.

    ``class_weight_`` is None, or a factor for each of ``classes_``. Multiplying the probabilities by it
    minimizes the class-weighted log loss, so training need not weight the classes.
    """

    def predict_proba(self, X: Any) -> Floats:
        """Return (n_rows, n_classes) probabilities, in the order of ``classes_``."""
        self._check_fitted("classes_")
        probabilities = self._compute_probabilities(X)
        if self.class_weight_ is None:
            return probabilities
        # The floor keeps a row's sum positive if its only probable class has the weight 0.
        weighted = np.maximum(probabilities, 1e-100) * (self.class_weight_ / self.class_weight_.max())
        return weighted / weighted.sum(axis=1, keepdims=True)

    @np.errstate(divide="ignore")
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of ``predict_proba``."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        """Return each row's most probable label."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _compute_probabilities(self, X: Any) -> Floats:
        """Return (n_rows, n_classes) probabilities for a user's X, before the class weights."""
        raise NotImplementedError

    def _prepare_weighted_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Floats, Floats, Floats | None]:
        _check_labels(y)
        return super()._prepare_weighted_data(X, y, sample_weight)

    def _fit_targets(self, y: Any, weights: Floats | None) -> Floats:
        """Set ``classes_`` and ``class_weight_``, and return the one-hot (n_rows, n_classes) targets."""
        if y.dtype.kind == "O" and not isinstance(y[0], str):
            y = np.array(y.tolist())
        if y.dtype.kind == "f" and (y % 1).any():
            raise ValueError(
                f"Unknown label type: {type_of_target(y)}. y has the fractional value {y[y % 1 != 0][0]:g}, "
                "so it is not a class. Use a regressor."
            )
        self.classes_, class_indices = np.unique(y, return_inverse=True)
        class_count = len(self.classes_)
        if class_count == 1:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()[0]!r}; a classifier needs at least two."
            )
        if class_count > max(MAX_SPARSE_CLASSES, len(y) / 2):
            raise ValueError(
                f"y has {class_count:,} distinct labels in {len(y):,} rows, so it is an identifier or a "
                "measurement, not a class."
            )
        self.class_weight_ = self._resolve_class_weight(np.bincount(class_indices, weights))
        return np.eye(class_count)[class_indices]

    def _resolve_class_weight(self, class_totals: Any) -> Floats | None:
        class_weight, labels = self.class_weight, self.classes_.tolist()
        if class_weight is None:
            return None
        if isinstance(class_weight, str) and class_weight == "balanced":
            return class_totals.mean() / class_totals
        if not isinstance(class_weight, Mapping):
            raise ValueError(
                f'class_weight must be None, "balanced" or a dict from label to weight; got {class_weight!r}.'
            )
        # A training fold may lack a rare class, so an unknown key is an error only if a class has no key.
        unknown = [label for label in class_weight if label not in labels]
        if unknown and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight has the label {unknown[0]!r}, but the classes are {labels}.")
        factors = [check_real(f"class_weight[{label!r}]", class_weight.get(label, 1), 0) for label in labels]
        if not any(factors):
            raise ValueError(f"class_weight must be positive for at least one class; got {class_weight!r}.")
        return np.array(factors)

    def _encode_labels(self, y: Any) -> Floats:
        """Return the one-hot rows of labels that must all be in ``classes_``."""
        indices = {label: index for index, label in enumerate(self.classes_.tolist())}
        labels = column_or_1d(y).tolist()
        if unseen := [label for label in labels if label not in indices]:
            raise ValueError(f"The label {unseen[0]!r} is not among the training classes, {list(indices)}.")
        return np.eye(len(indices))[[indices[label] for label in labels]]

    def _has_valid_class_shapes(self, class_count: int) -> bool:
        calibration = vars(self).get("calibration_")
        return (
            np.shape(self.classes_) == (class_count,)
            and (self.class_weight_ is None or np.shape(self.class_weight_) == (class_count,))
            and (calibration is None or np.shape(calibration.intercepts) == (class_count,))
        )


def _check_labels(y: Any) -> None:
    """Refuse missing labels and a mixture of text and numbers, which NumPy would convert or fail to sort."""
    if y is None or hasattr(y, "toarray") or np.asarray(y).dtype.kind not in "OU":
        return
    labels = np.asarray(y, dtype=object).ravel().tolist()
    distinct = set(labels)
    if any(format_cell(label) == "" for label in distinct):
        rows = [row for row, label in enumerate(labels) if format_cell(label) == ""]
        raise ValueError(
            f"Input y contains NaN or a blank label in {len(rows):,} rows, first at index {rows[0]}. "
            "Drop those rows."
        )
    examples = {isinstance(label, str): label for label in distinct}
    if len(examples) == 2:
        raise ValueError(
            f"y mixes text and numbers, such as {examples[True]!r} and {examples[False]!r}. "
            "Convert it with y.astype(str)."
        )
