"""Conformal prediction intervals for a stack, whose width follows its LSSVMs' predictive variances."""

from dataclasses import dataclass

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.auto.base import FittedTarget
from fastmeta.models.auto.stack import Stack, count_parameters, sum_weighted
from fastmeta.models.lssvm.intervals import OPTIMISM_PER_PARAMETER, compute_conformal_quantile

MAX_SCORES, MIN_REPEAT_SCORES = 20_000, 40
# A series' folds understate its future errors by about this over its number of independent rows.
SERIES_OPTIMISM_ROWS = 3.0


@dataclass(frozen=True)
class IntervalCalibration:
    """``scores`` are absolute held-out errors over the root of their variances.

    A row's variance is ``base_variance`` plus each component's predictive variance times its weight.
    ``repeat_scores`` are the absolute errors of rows whose inputs occurred again in training, if enough did.
    """

    scores: Floats
    score_weights: Floats
    variance_weights: Floats
    base_variance: float
    repeat_scores: Floats | None

    def compute_half_widths(self, stack: Stack, X: Floats, confidence: float, n_jobs: int) -> Floats:
        quantile = compute_conformal_quantile(self.scores[:, None], confidence, self.score_weights)[0]
        variances = np.full(len(X), self.base_variance)
        for weight, component in zip(self.variance_weights, stack.components, strict=True):
            if weight > 0:
                variances += weight * component.model.predict_variance(X, n_jobs)[:, 0]  # type: ignore[attr-defined]
        half_widths = quantile * np.sqrt(variances)
        if self.repeat_scores is not None and stack.repeats is not None:
            rows, _ = stack.repeats.match_rows(X)
            half_widths[rows] = compute_conformal_quantile(self.repeat_scores[:, None], confidence)[0]
        return half_widths

    def _has_consistent_shapes(self) -> bool:
        return self.scores.ndim == 1 and self.scores.shape == self.score_weights.shape


def calibrate_intervals(
    target: FittedTarget, weights: list[Floats], predictions: Floats, noise_ratio: float
) -> IntervalCalibration:
    """``weights`` has each candidate's variants' weights, and ``predictions`` (n_scored,) is held out."""
    plan, counts = target.plan, target.targets.counts
    candidates = list(plan.get_candidates().values())
    used = [
        (candidate, part.sum()) for candidate, part in zip(candidates, weights, strict=True) if part.any()
    ]
    variance_weights = np.array([weight * (candidate.variances is not None) for candidate, weight in used])
    variances = np.array(
        [np.zeros(len(plan.rows)) if c.variances is None else c.variances[:, 0] for c, _ in used]
    )
    # The members' variances are of group means. The members without one count with the stack's mean square.
    within = target.targets.within_squares / max(1.0, target.targets.repeat_count)
    mean_square = np.square(plan.sample.Y[:, 0] - predictions).mean()
    base_variance = within * (1 - 1 / counts).mean() + max(1 - variance_weights.sum(), 1e-6) * mean_square
    deviations = np.sqrt(sum_weighted(variance_weights, variances) + base_variance)

    positions = np.full(len(counts), -1)
    positions[plan.rows] = np.arange(len(plan.rows))
    rows = np.flatnonzero(positions[target.groups.indices] >= 0)
    rows = rows[subsample_row_indices(len(rows), MAX_SCORES)]
    groups = target.groups.indices[rows]
    errors, other_counts = target.Y[rows, 0] - predictions[positions[groups]], counts[groups] - 1
    inflation = 1 + OPTIMISM_PER_PARAMETER * (
        np.concatenate(weights) * count_parameters(candidates)
    ).sum() / len(plan.rows)
    if plan.problem.is_ordered:
        inflation += SERIES_OPTIMISM_ROWS / _count_independent_rows(plan.sample.Y[:, 0] - predictions)
    scores = inflation * np.abs(errors) / np.maximum(deviations[positions[groups]], 1e-300)

    # Each repeated row is predicted from the mean of the others in its group.
    group_errors = target.targets.means[groups, 0] - predictions[positions[groups]]
    other_sums = group_errors * counts[groups] - errors
    is_repeated = np.bincount(target.groups.indices)[groups] > 1
    repeat_scores = np.abs(errors - other_sums / (other_counts + noise_ratio))[is_repeated]
    return IntervalCalibration(
        scores,
        1 / counts[groups],
        variance_weights,
        float(base_variance),
        repeat_scores if len(repeat_scores) >= MIN_REPEAT_SCORES else None,
    )


def _count_independent_rows(errors: Floats) -> float:
    """Return the effective sample size of an AR(1) process with the lag-1 autocorrelation of ``errors``."""
    correlation = max(0.0, float((errors[1:] * errors[:-1]).sum() / (np.square(errors).sum() or 1.0)))
    return max(SERIES_OPTIMISM_ROWS, len(errors) * (1 - correlation) / (1 + correlation))
