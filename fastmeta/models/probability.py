"""The calibration that turns a classifier's scores into probabilities."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.subsampling import subsample_row_indices

MAX_CALIBRATION_VALUES = 500_000
# The precision of the normal prior on each intercept, which a class of a few rows cannot determine.
INTERCEPT_PRECISION = 1.0


@dataclass(frozen=True)
class ProbabilityCalibration:
    """probabilities = softmax(slope * scores + intercepts), with one intercept for each class."""

    slope: float
    intercepts: Floats

    def compute_probabilities(self, scores: Floats) -> Floats:
        """Return (n_rows, n_classes) probabilities for scores of that shape."""
        logits = np.ascontiguousarray(scores) * self.slope + self.intercepts
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)


def fit_calibration(scores: Floats, Y: Floats, weights: Floats | None = None) -> ProbabilityCalibration:
    """Minimize the log loss of out-of-sample ``scores`` against the one-hot ``Y``, both (n_rows, n_classes).

    The labels are smoothed by the weight of one row, so that separable scores get a finite slope. The slope
    is not negative: leave-one-out scores of useless inputs are anticorrelated with the labels.
    """
    class_count = Y.shape[1]
    rows = subsample_row_indices(len(Y), MAX_CALIBRATION_VALUES // class_count)
    rows = rows[np.isfinite(scores[rows]).all(axis=1)]
    # Classes along the first axis make the reductions over them contiguous.
    inputs, targets = np.ascontiguousarray(scores[rows].T), np.ascontiguousarray(Y[rows].T)
    weights = np.ones(len(rows)) if weights is None else weights[rows] / min(1.0, float(weights.mean()))
    total_weight = weights.sum()
    smoothing = 1 / (total_weight + 2)
    targets = weights * (targets * (1 - smoothing) + (1 - targets) * smoothing / (class_count - 1))
    inputs = inputs - inputs.mean(axis=0)
    scale = float(np.sqrt(np.average(np.square(inputs).mean(axis=0), weights=weights))) or 1.0
    inputs /= scale

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        intercepts = parameters[1:]
        logits = parameters[0] * inputs + intercepts[:, None]
        logits -= logits.max(axis=0)
        exponentials = np.exp(logits)
        sums = exponentials.sum(axis=0)
        errors = exponentials * (weights / sums) - targets
        loss = (weights * np.log(sums)).sum() - (targets * logits).sum()
        loss += INTERCEPT_PRECISION * np.square(intercepts).sum() / 2
        gradient = np.r_[(errors * inputs).sum(), errors.sum(axis=1) + INTERCEPT_PRECISION * intercepts]
        return loss / total_weight, gradient / total_weight

    start, bounds = np.r_[1.0, np.zeros(class_count)], [(0, None)] + [(None, None)] * class_count
    options = {"ftol": 1e-14, "gtol": 1e-7}
    parameters = minimize(compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return ProbabilityCalibration(float(parameters[0]) / scale, parameters[1:])
