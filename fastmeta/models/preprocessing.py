"""MATLAB's mapminmax, prestd and prepca as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_real
from fastmeta.kernels.linalg.blocked_qr import compute_qr_triangle
from fastmeta.models.scaling import fit_scaler


class MapMinMax(MinMaxScaler):
    """Map each column onto ``feature_range``, unclipped. A constant column passes through unchanged."""

    def __init__(self, feature_range: tuple[float, float] = (-1, 1)) -> None:
        super().__init__(feature_range)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        super().partial_fit(X, y)
        is_constant = self.data_range_ == 0
        self.scale_[is_constant], self.min_[is_constant] = 1.0, 0.0
        return self

    def _has_consistent_shapes(self) -> bool:
        return self.scale_.shape == self.min_.shape == (self.n_features_in_,)


class PreStd(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Give each column mean 0 and standard deviation 1 (divisor n - 1). A constant column is unchanged."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        scaler = fit_scaler(X, "standard")
        is_constant = np.isinf(scaler.scale)
        self.mean_ = np.where(is_constant, 0.0, scaler.offset)
        self.scale_ = np.where(is_constant, 1.0, scaler.scale)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        centred = validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        return np.divide(centred, self.scale_, out=centred)

    def inverse_transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(X, dtype=np.float64) * self.scale_ + self.mean_

    def _has_consistent_shapes(self) -> bool:
        return self.scale_.shape == self.mean_.shape == (self.n_features_in_,)


class PrePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Keep the components whose explained variance ratio exceeds ``min_fraction``, and at least one.

    Like MATLAB's prepca, it neither centres nor whitens: standardise first.
    """

    def __init__(self, min_fraction: float = 0.01) -> None:
        self.min_fraction = min_fraction

    def fit(self, X: Any, y: Any = None) -> Self:
        threshold = check_real("min_fraction", self.min_fraction, 0, below=1)
        X = validate_data(self, X, dtype=np.float64)
        left_vectors, singular_values, components = np.linalg.svd(
            compute_qr_triangle(X.__getitem__, *X.shape), full_matrices=False
        )
        variance_ratios = (
            (singular_values / np.linalg.norm(singular_values)) ** 2
            if singular_values[0] > 0
            else singular_values
        )
        self.n_components_ = max(1, int((variance_ratios > threshold).sum()))
        self.components_ = svd_flip(left_vectors, components, u_based_decision=False)[1][: self.n_components_]
        self.explained_variance_ratio_ = variance_ratios[: self.n_components_]
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        # Not BLAS, whose rounding varies with the thread count and the number of rows.
        return np.einsum(
            "ij,kj->ik", validate_data(self, X, dtype=np.float64, order="C", reset=False), self.components_
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _has_consistent_shapes(self) -> bool:
        return self.components_.shape == (self.n_components_, self.n_features_in_)
