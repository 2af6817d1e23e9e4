"""The estimators' table encoding as a pipeline step, for another library's estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from fastmeta._utils.array_types import Floats
from fastmeta.models.base import Estimator


class TableTransformer(TransformerMixin, Estimator):
    """Encodes category columns and imputes missing cells, as every fastmeta estimator does.

    ``y`` holds numbers or class labels. As with scikit-learn's ``TargetEncoder``, ``fit_transform``
    cross-fits target means, and so differs from ``transform`` on a column with many levels.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Floats:
        with self._rollback_on_error():
            X, y, categories = self._validate_training_data(X, y, multi_output=True)
            if y.dtype.kind not in "fiub":
                labels = y.astype(str).ravel()
                y = labels[:, None] == np.unique(labels)
            return self._fit_inputs(X, y.astype(np.float64).reshape(len(X), -1), categories)

    def transform(self, X: Any) -> Floats:
        self._check_fitted("valid_range_")
        return self._prepare_inputs(X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.get_encoded_feature_names()

    def _skips_range_checks(self) -> bool:
        return True
