"""A least-squares correction of a trained network: gain * network(x) + coefficients · x + intercept.

A robust loss keeps a network from overfitting outliers, but biases it toward the median, and on a few rows a
network can be worse than a linear model. A gain of 1 with no coefficients is the network, and a gain of 0 is
ridge regression. The evidence chooses between them, on estimates of the network's out-of-sample predictions.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.packing import to_float64_array
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.kernels.trainers.driver import TrainingResult
from fastmeta.models.linear.ridge import fit_ridge_path
from fastmeta.models.scaling import fit_scaler

# In units of -2 log evidence: the minimum improvement for a linear term, which slows prediction.
MIN_EVIDENCE_GAIN = 2.0
MAX_GAIN = 3.0
MAX_ROWS, MAX_SYSTEM_SIZE = 2**14, 2**11
SMALL_SAMPLE_CASES, REWEIGHTING_STEPS = 25, 6


class Corrections(NamedTuple):
    """For each output: gain * network(x) + offset, plus the linear term coefficients · x + intercept."""

    gains: Floats
    coefficients: Floats
    offsets: Floats
    intercepts: Floats


def compute_linear_term(X: Floats, coefficients: Floats, intercepts: Floats) -> Floats:
    # Not BLAS, whose rounding varies with the thread count and the number of rows.
    return np.einsum("ij,oj->io", to_float64_array(X), coefficients) + intercepts


def estimate_error_ratio(training: TrainingResult, weight_count: int, case_count: int) -> float:
    """Estimate the size of the errors on new rows relative to those on the training rows.

    It is the ratio of the losses, not its root, because both estimates are optimistic: the validation error
    is the least of many, and the leverage ignores that the hidden units adapt to the rows.
    """
    if len(validation := training.curves["validation"]):
        epoch = np.nanargmin(validation)
        ratio = float(validation[epoch] / max(training.curves["train"][epoch], 1e-100))
        return min(max(1.0, ratio), 1e12) * (1.0 + SMALL_SAMPLE_CASES / case_count)
    # As in generalised cross-validation, every row is given the mean leverage.
    leverage = (training.effective_weight_count or min(weight_count, 0.9 * case_count)) / case_count
    return 1.0 / max(1.0 - leverage, 1e-12) ** 2


def fit_corrections(
    X: Floats,
    Y: Floats,
    fitted: Floats,
    estimates: Floats,
    error_ratios: Floats,
    weights: Floats | None = None,
) -> Corrections:
    """Fit corrections after which the outputs have the means of ``Y``.

    ``fitted`` and ``estimates`` are the in-sample and estimated out-of-sample predictions, shaped like ``Y``
    (n_rows, n_outputs). ``error_ratios`` is ``estimate_error_ratio`` for each output. ``weights`` (n_rows,)
    have a mean of 1.
    """
    scaler = fit_scaler(X, "standard")
    rows = subsample_row_indices(len(X), MAX_ROWS if X.shape[1] <= MAX_SYSTEM_SIZE else MAX_SYSTEM_SIZE)
    sample_weights = None if weights is None else weights[rows]

    def center_rows(values: Floats) -> Floats:
        values = values - np.average(values, axis=0, weights=sample_weights)
        return values if sample_weights is None else values * np.sqrt(sample_weights)[:, None]

    inputs = center_rows(scaler.transform(X[rows]))
    centered_targets, centered_estimates = center_rows(Y[rows]), center_rows(estimates[rows])
    gains, coefficients = np.empty(Y.shape[1]), np.empty((Y.shape[1], X.shape[1]))
    for output, ratio in enumerate(error_ratios):
        gains[output], coefficients[output] = _fit_output(
            inputs, centered_targets[:, output], centered_estimates[:, output], float(ratio)
        )
    coefficients /= scaler.scale
    offsets = np.average(Y - gains * fitted, axis=0, weights=weights)
    input_means = scaler.offset if weights is None else np.einsum("r,ri", weights / weights.sum(), X)
    return Corrections(gains, coefficients, offsets, -np.einsum("oi,i", coefficients, input_means))


def _fit_output(X: Floats, y: Floats, estimates: Floats, error_ratio: float) -> tuple[float, Floats]:
    """Return the gain and the coefficients, for standardised ``X`` and centred ``y`` and ``estimates``."""
    targets = np.array([estimates, y])
    path = fit_ridge_path(X, targets)
    # The first candidate has no linear term.
    products = np.concatenate([np.einsum("sr,tr->st", targets, targets)[None], path.residual_products])
    network_squares, cross_products, target_squares = products[:, 0, 0], products[:, 0, 1], products[:, 1, 1]
    # A flexible network's estimates retain some of each row's own target, which a gain would amplify.
    max_gain = min(MAX_GAIN, max(1.0, 0.25 / max(error_ratio - 1.0, 1e-9)))
    gains = (cross_products / np.maximum(network_squares, 1e-100)).clip(0.0, max_gain)
    errors = np.maximum(
        target_squares - gains * (2.0 * cross_products - gains * network_squares),
        1e-14 * target_squares[0] + 1e-100,
    )
    scores = (len(X) - 1) * np.log(errors) + np.r_[0.0, path.log_determinants]
    if gains[0] >= 0.5 and scores[0] < scores.min() + MIN_EVIDENCE_GAIN:
        return gains[0], np.zeros(X.shape[1])
    # On a few rows, the average over the posterior is safer than its mode.
    posterior = np.exp((scores.min() - scores[1:]) / 2.0) + 1e-300
    posterior /= posterior.sum()
    coefficients = path.coefficients[:, 1] - gains[1:, None] * path.coefficients[:, 0]
    return (posterior * gains[1:]).sum(), np.einsum("k,ki", posterior, coefficients)


def fit_robust_corrections(
    X: Floats,
    Y: Floats,
    fitted: Floats,
    estimates: Floats,
    error_ratios: Floats,
    weights: Floats | None,
    loss_scale: float,
) -> Corrections:
    """As ``fit_corrections``, but toward the minimum of a pseudo-Huber loss, by reweighting the residuals."""
    corrected = fitted
    for _ in range(REWEIGHTING_STEPS):
        factors = 1.0 / np.hypot(Y - corrected, max(loss_scale, 1e-100))
        targets = corrected + (Y - corrected) * factors / np.average(factors, axis=0, weights=weights)
        result = fit_corrections(X, targets, fitted, estimates, error_ratios, weights)
        linear_term = compute_linear_term(X, result.coefficients, result.intercepts)
        corrected = result.gains * fitted + result.offsets + linear_term
    return result
