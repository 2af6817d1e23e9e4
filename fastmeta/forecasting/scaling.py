"""Preprocessing of features: clipping, standardization, imputation and weighting."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

type Features = dict[tuple[str, str], np.ndarray]
"""Columns by (kind, name), with one row for each time of issue. Missing values are NaN."""

CURRENT_KIND = "now"
"""The kind of the features that hold each target series at the time of issue."""
CLIPPED_QUANTILE = 0.005
# Some features are differences of others, so the unpenalized imputation system would be singular.
IMPUTATION_PENALTY = 0.05


class ScaledFeatures(NamedTuple):
    inputs: np.ndarray
    """(n_rows, n_features): standardized, imputed and weighted."""
    current: np.ndarray
    """(n_rows, n_series): the features of CURRENT_KIND in their own units, imputed but not clipped."""
    covariates: np.ndarray
    """(n_rows, n_covariates): the standardized features that predict the scale of the error."""


@dataclass
class FeatureScaler:
    """Clips each feature to quantiles of its training values, standardizes it and imputes missing values.

    Features are looked up by ``names``, so a saved model ignores features that were added later.
    """

    names: list[tuple[str, str]]
    lower_limits: np.ndarray
    upper_limits: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    feature_weights: np.ndarray
    is_covariate: np.ndarray
    correlation: np.ndarray

    @classmethod
    def fit(
        cls,
        features: Features,
        rows: np.ndarray,
        kind_weights: Mapping[str, float],
        covariate_kinds: Collection[str],
    ) -> Self:
        """Fit to ``rows``. A kind that is not in ``kind_weights`` has the weight 1."""
        table = np.column_stack([column[rows] for column in features.values()])
        table[:, np.isnan(table).all(axis=0)] = 0
        lower, upper = np.nanquantile(table, [CLIPPED_QUANTILE, 1 - CLIPPED_QUANTILE], axis=0)
        clipped = np.clip(table, lower, upper)
        mean = np.nanmean(clipped, axis=0)
        is_varying = upper - lower > 1e-9 * np.maximum(np.abs(upper), 1)
        std = np.where(is_varying, np.nanstd(clipped, axis=0), 1)
        scaled = np.nan_to_num((clipped - mean) / std)
        return cls(
            names=list(features),
            lower_limits=lower,
            upper_limits=upper,
            mean=mean,
            std=std,
            feature_weights=np.array([kind_weights.get(kind, 1.0) for kind, _ in features]),
            is_covariate=np.array([kind in covariate_kinds for kind, _ in features]),
            correlation=scaled.T @ scaled / len(rows),
        )

    def transform(self, features: Features, rows: np.ndarray) -> ScaledFeatures:
        table = np.column_stack([features[name][rows] for name in self.names])
        scaled = (np.clip(table, self.lower_limits, self.upper_limits) - self.mean) / self.std
        self._impute_missing(scaled)
        imputed = np.where(np.isnan(table), scaled * self.std + self.mean, table)
        current = imputed[:, [kind == CURRENT_KIND for kind, _ in self.names]]
        return ScaledFeatures(scaled * self.feature_weights, current, scaled[:, self.is_covariate])

    def _impute_missing(self, scaled: np.ndarray) -> None:
        """Replace each NaN, in place, by its ridge estimate from the other features of its row."""
        is_nan = np.isnan(scaled)
        rows_by_pattern: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(is_nan.any(axis=1)).tolist():
            rows_by_pattern.setdefault(is_nan[row].tobytes(), []).append(row)
        for rows in rows_by_pattern.values():
            is_missing = is_nan[rows[0]]
            correlation = self.correlation[~is_missing]
            gram = correlation[:, ~is_missing] + IMPUTATION_PENALTY * np.eye(len(correlation))
            slopes = np.linalg.solve(gram, correlation[:, is_missing])
            scaled[np.ix_(rows, is_missing)] = scaled[np.ix_(rows, ~is_missing)] @ slopes

    def _has_consistent_shapes(self) -> bool:
        count = len(self.names)
        limits = (self.lower_limits, self.upper_limits)
        vectors = (*limits, self.mean, self.std, self.feature_weights, self.is_covariate)
        return {vector.shape for vector in vectors} == {(count,)} and self.correlation.shape == (count, count)
