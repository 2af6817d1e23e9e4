"""The distribution of the forecast error, estimated from out-of-fold errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastmeta.forecasting.ridge import fit_ridge, predict_ridge

SCALE_PENALTY = 150.0
# In mean absolute errors. Larger errors are clipped before the scale is regressed on them.
MAX_ERROR_FACTOR = 4


@dataclass
class Calibration:
    """Models an error as scale(covariates) times a draw from one empirical distribution.

    Intervals and probabilities come from the same distribution function, whose median is zero, so they are
    consistent with each other and with the point forecast.
    """

    scale_coefficients: np.ndarray
    min_scale: float
    sorted_errors: np.ndarray
    """Strictly increasing, in multiples of the scale."""

    @classmethod
    def fit(cls, covariates: np.ndarray, errors: np.ndarray, redundancy: float = 1.0) -> Self:
        """Fit to ``covariates`` (n_rows, n_covariates) and ``errors``. ``redundancy`` rows count as one."""
        errors = errors - np.median(errors)
        mean_error = float(np.abs(errors).mean()) + 1e-9
        magnitudes = np.minimum(np.abs(errors), MAX_ERROR_FACTOR * mean_error)
        coefficients = fit_ridge(covariates, magnitudes[:, None], SCALE_PENALTY * redundancy)[:, 0]
        calibration = cls(coefficients, mean_error / 2, errors)
        ordered = np.sort(errors / calibration.predict_scale(covariates))
        # A new error can lie outside the observed range, so the extremes must not have probability 0 or 1.
        ordered = np.concatenate([[ordered[0] - 1], ordered, [ordered[-1] + 1]])
        ordered += np.linspace(0, 1e-9, len(ordered))  # with ties, the distribution function has no inverse
        calibration.sorted_errors = ordered - np.median(ordered)
        return calibration

    def predict_scale(self, covariates: np.ndarray) -> np.ndarray:
        return np.maximum(predict_ridge(self.scale_coefficients, covariates), self.min_scale)

    def compute_quantile(self, probability: float) -> float:
        """The quantile of the error, in multiples of the scale."""
        return float(np.interp(probability, np.linspace(0, 1, len(self.sorted_errors)), self.sorted_errors))

    def compute_exceedance(self, thresholds: np.ndarray) -> np.ndarray:
        """P(error > threshold) for ``thresholds`` in multiples of the scale."""
        return 1 - np.interp(thresholds, self.sorted_errors, np.linspace(0, 1, len(self.sorted_errors)))
