"""Combining the members' forecasts. The constants suit errors of about 0.25, as of logarithms."""

import numpy as np
from scipy import optimize, special

# The expected maximum of uncertain components is above the maximum of their expectations.
MAX_TEMPERATURE = 0.1
OFFSET_SHRINKAGE = 0.7
# The penalty on the squared distance of the weights from their prior.
PRIOR_PENALTY = 1.0
# The weight of the least-squares row that makes the weights sum to one.
SUM_CONSTRAINT_WEIGHT = 1e3
IRLS_ITERATIONS = 6
IRLS_SMOOTHING = 0.05


def compute_smooth_max(components: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """T * log(sum_j exp((components[:, j] + offsets[1 + j]) / T)) + offsets[0], for T = MAX_TEMPERATURE."""
    return (
        MAX_TEMPERATURE * special.logsumexp((components + offsets[1:]) / MAX_TEMPERATURE, axis=1) + offsets[0]
    )


def fit_max_offsets(components: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Offsets for `compute_smooth_max`, since a series may be only roughly the maximum of its components."""
    offset_count = components.shape[1] + 1

    def compute_residuals(offsets: np.ndarray) -> np.ndarray:
        return np.concatenate([compute_smooth_max(components, offsets) - actual, OFFSET_SHRINKAGE * offsets])

    def compute_jacobian(offsets: np.ndarray) -> np.ndarray:
        softmax = special.softmax((components + offsets[1:]) / MAX_TEMPERATURE, axis=1)
        data_rows = np.column_stack([np.ones(len(actual)), softmax])
        return np.vstack([data_rows, OFFSET_SHRINKAGE * np.eye(offset_count)])

    return optimize.least_squares(
        compute_residuals, np.zeros(offset_count), compute_jacobian, loss="soft_l1", f_scale=0.2, ftol=1e-5
    ).x


def fit_blend_weights(
    forecasts: np.ndarray, actual: np.ndarray, prior: np.ndarray, slopes: np.ndarray | None = None
) -> np.ndarray:
    """Non-negative weights with sum one for the columns of ``forecasts`` (n_rows, n_members).

    They minimize the absolute error in the series' own units, by iteratively reweighted least squares.
    ``slopes`` converts each row's error to those units; by default the forecasts are logarithms.
    """
    weights, reference = prior, forecasts @ prior
    slopes = np.exp(reference) if slopes is None else slopes
    penalty_rows = np.vstack(
        [np.sqrt(PRIOR_PENALTY) * np.eye(len(prior)), np.full(len(prior), SUM_CONSTRAINT_WEIGHT)]
    )
    for _ in range(IRLS_ITERATIONS):
        row_weights = slopes / np.hypot(actual - forecasts @ weights, IRLS_SMOOTHING)
        row_scales = np.sqrt(row_weights / row_weights.mean())
        design = np.vstack([(forecasts - reference[:, None]) * row_scales[:, None], penalty_rows])
        target = np.concatenate([(actual - reference) * row_scales, penalty_rows @ prior])
        weights = optimize.nnls(design, target)[0]
    return weights / weights.sum()
