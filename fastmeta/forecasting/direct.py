"""Direct regression: one model with an output for each lead, which corrects the smoother's forecasts.

It is an extreme learning machine with linear terms. Its hidden layer is random and fixed, so one Gram matrix
serves every lead, fold and penalty.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from fastmeta.forecasting.ridge import cross_fit_ridges

INPUT_LIMIT = 5.0  # standard deviations
MAX_HIDDEN_COUNT = 768
ROWS_PER_HIDDEN_UNIT = 12
# Each hidden unit sees the phases and this many other inputs, on average.
FAN_IN = 12
RESIDUAL_LIMIT = 2.0  # mean absolute residuals
HUBER_ITERATIONS = 3
# Relative to the number of rows: for the linear terms, and for each 100 hidden units. The first is no model.
PENALTIES = (
    (np.inf, np.inf),
    (3.0, np.inf),
    (0.3, np.inf),
    (0.01, np.inf),
    (0.03, 0.15),
    (0.005, 0.01),
    (0.001, 0.002),
)
# The prior log-odds of no correction. Cross-validation on a short series rewards chance trends.
NULL_LOG_ODDS = 4.0
# With this many independent rows, the correction is halved.
HALF_SHRINKAGE_ROWS = 12


@dataclass
class DirectRegression:
    """A blend of the fits with each of PENALTIES, weighted for each lead by their out-of-fold errors."""

    mean: np.ndarray
    std: np.ndarray
    hidden_weights: np.ndarray
    """(1 + n_inputs, n_hidden), with the biases in the first row."""
    coefficients: np.ndarray
    """(1 + n_inputs + n_hidden, n_leads), with the intercepts in the first row."""

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        phase_count: int,
        targets: np.ndarray,
        folds: np.ndarray,
        independent_counts: np.ndarray,
        rng: np.random.Generator,
        max_hidden_count: int = MAX_HIDDEN_COUNT,
    ) -> tuple[Self, np.ndarray]:
        """Fit to ``targets`` (n_rows, n_leads), which may be NaN. Also returns out-of-fold predictions.

        The last ``phase_count`` of ``inputs`` are phases. ``independent_counts`` has the number of rows with
        independent errors at each lead: the more there are, the more the best of PENALTIES is trusted.
        """
        row_count, input_count = inputs.shape
        hidden_count = min(max_hidden_count, row_count // ROWS_PER_HIDDEN_UNIT)
        weights = _draw_hidden_weights(input_count, phase_count, hidden_count, rng)
        std = inputs.std(axis=0)
        model = cls(inputs.mean(axis=0), np.where(std > 1e-9, std, np.inf), weights, np.empty(0))
        design, is_present = model._build_design(inputs, np.float32), ~np.isnan(targets)
        is_linear = np.arange(design.shape[1]) <= input_count
        penalties = [
            row_count * np.where(is_linear, linear, hidden * hidden_count / 100)
            for linear, hidden in PENALTIES
        ]
        targets = np.nan_to_num(targets).astype(np.float32)
        robust_targets = _clip_residuals(design[:, : 1 + input_count], targets, is_present)
        coefficients, predictions = cross_fit_ridges(design, robust_targets, folds, penalties)
        errors = np.log(np.einsum("kij,ij->kj", np.abs(predictions - targets), is_present) + 1e-9)
        log_odds = -independent_counts * errors
        log_odds[0] += NULL_LOG_ODDS
        blend = special.softmax(log_odds, axis=0) / (1 + (HALF_SHRINKAGE_ROWS / independent_counts) ** 2)
        model.coefficients = np.einsum("kij,kj->ij", coefficients, blend)
        return model, np.einsum("kij,kj->ij", predictions, blend.astype(np.float32))

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self._build_design(inputs, np.float64) @ self.coefficients

    def _build_design(self, inputs: np.ndarray, dtype: type) -> np.ndarray:
        linear_count, hidden_count = self.hidden_weights.shape
        design: np.ndarray = np.ones((len(inputs), linear_count + hidden_count), dtype)
        design[:, 1:linear_count] = np.clip((inputs - self.mean) / self.std, -INPUT_LIMIT, INPUT_LIMIT)
        activations = design[:, :linear_count] @ self.hidden_weights.astype(dtype)
        np.maximum(activations, 0, out=design[:, linear_count:])
        return design

    def _has_consistent_shapes(self) -> bool:
        input_shape = (len(self.hidden_weights) - 1,)
        return self.mean.shape == self.std.shape == input_shape and len(self.coefficients) == sum(
            self.hidden_weights.shape
        )


def _draw_hidden_weights(
    input_count: int, phase_count: int, hidden_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sparse weights, since a series' interactions are mostly between a few lags and the phase."""
    lag_count = input_count - phase_count
    weights = rng.standard_normal((1 + input_count, hidden_count))
    fan_in = min(FAN_IN, lag_count / 2)
    weights[1 : 1 + lag_count] *= (rng.random((lag_count, hidden_count)) < fan_in / lag_count) / fan_in**0.5
    weights[1 + lag_count :] /= max(phase_count, 1) ** 0.5
    return weights


def _clip_residuals(design: np.ndarray, targets: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    """A linear Huber fit plus its clipped residuals, whose least-squares fit is near the median."""
    gram = (design.T @ design).astype(float) + np.diag(
        [1e-3] + [0.01 * len(design) + 30] * (design.shape[1] - 1)
    )
    projection = np.linalg.inv(gram).astype(design.dtype)
    fitted, counts = np.zeros_like(targets), np.maximum(is_present.sum(axis=0), 1).astype(design.dtype)
    for _ in range(HUBER_ITERATIONS + 1):
        residuals = (targets - fitted) * is_present
        limits = RESIDUAL_LIMIT * np.abs(residuals).sum(axis=0) / counts
        clipped = fitted + np.clip(residuals, -limits, limits)
        fitted = design @ (projection @ (design.T @ clipped))
    return clipped
