"""Prediction intervals: a conformal quantile of the leave-one-out residuals over their standard deviations.

A query's half-width is that quantile times its own predictive standard deviation (normalized conformal
prediction), so the coverage does not rely on Gaussian errors or on the kernel.
"""

import dataclasses
import statistics

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta._utils.validation import check_real
from fastmeta.kernels.affine_scaler import create_identity_scaler
from fastmeta.kernels.lssvm.fit import CALIBRATION_ROWS, LeaveOneOut
from fastmeta.kernels.lssvm.kernel_functions import PLUS_LAPLACE
from fastmeta.kernels.packing import to_float64_array
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.machine import KernelMachine
from fastmeta.models.lssvm.row_dependence import MIN_DISTINCT_ROWS, has_replicates, index_copies

# Tuning makes the residuals too small. The width grows by this much for each tuned parameter and row.
OPTIMISM_PER_PARAMETER = 0.5

# Plain arrays, for model files: the "scores" (m, output_count), and the "weights" (m,) of their rows.
type Scores = dict[str, Floats]


def compute_conformal_quantile(scores: Floats, confidence: float, weights: Floats | None = None) -> Floats:
    """For each column of ``scores`` (m, output_count), the value that covers a new score with ``confidence``.

    If m is too small for that confidence, the largest score is extended as a normal distribution's would be.
    """
    confidence = check_real("confidence", confidence, above=0, below=1)
    shares = np.ones(len(scores)) if weights is None else weights / weights.max()
    effective_count = shares.sum() ** 2 / np.sum(shares**2)
    level = confidence * (1 + 1 / effective_count)
    quantile = np.quantile(scores, min(level, 1.0), axis=0, weights=shares, method="inverted_cdf")
    if level <= 1:
        return quantile
    invert_cdf = statistics.NormalDist().inv_cdf
    return quantile * invert_cdf((1 - confidence) / 2) / invert_cdf(0.5 / (effective_count + 1))


def collect_scores(leave_one_out: LeaveOneOut, gamma: float, weights: Floats) -> Scores:
    """The scores of an approximate fit, which cannot be computed again without its targets."""
    kept = subsample_row_indices(len(leave_one_out.rows), 2 * CALIBRATION_ROWS)
    rows, residuals, variances = leave_one_out.select_rows(leave_one_out.rows[kept])
    deviations = np.sqrt(variances + 1 / (gamma * weights.mean()))
    return {"scores": np.abs(residuals) / deviations[:, None], "weights": weights[rows]}


def compute_half_widths(
    machine: KernelMachine,
    scores: Scores | None,
    X: Floats,
    confidence: float,
    parameter_count: int,
    n_jobs: int | None,
) -> Floats:
    """(len(X), output_count) in scaled units, at the mean weight. An exact system needs no ``scores``."""
    noise = 1 / (machine.gamma * float(machine.get_weights(1).mean()))
    with ThreadPool(n_jobs) as pool:
        if scores is None:
            scores, variances, row_count = _score_exact_system(machine, X, noise, pool)
        else:
            variances, row_count = machine.compute_variances(X, pool), len(scores["scores"])
    quantile = compute_conformal_quantile(scores["scores"], confidence, scores["weights"])
    optimism = 1 + OPTIMISM_PER_PARAMETER * parameter_count / row_count
    return np.sqrt(variances + noise)[:, None] * (optimism * quantile)


def _score_exact_system(
    machine: KernelMachine, X: Floats, noise: float, pool: ThreadPool
) -> tuple[Scores, Floats, int]:
    """(the scores, the variances at X, the number of independent rows), from one factorization.

    The copies of a row are left out together, since each would otherwise predict the others.
    """
    support = to_float64_array(machine.support)
    weights = machine.get_weights(len(support))
    errors = machine.alpha / (machine.gamma * weights[:, None])  # of the fit on all the rows
    targets = (
        dataclasses.replace(machine, x_scaler=create_identity_scaler(support.shape[1])).predict(support, 1)
        + errors
    )
    input_count = support.shape[1] // (2 if machine.similarity[0] >= PLUS_LAPLACE else 1)
    first_rows, groups = index_copies(support[:, :input_count], targets)
    if len(first_rows) < MIN_DISTINCT_ROWS or has_replicates(groups, targets - targets[first_rows][groups]):
        first_rows = groups = np.arange(len(support))
    group_weights, group_alpha = np.bincount(groups, weights), np.zeros((len(first_rows), errors.shape[1]))
    np.add.at(group_alpha, groups, machine.alpha)
    system = machine.factorize_rows(support[first_rows], group_weights, pool)
    precisions = system.compute_precisions(np.arange(len(first_rows)))
    variances = np.maximum(1 / precisions - 1 / (machine.gamma * group_weights), 0.0)[groups, None]
    # Leaving a group out moves the prediction at its inputs by the variance times its alpha.
    residuals = errors + variances * group_alpha[groups]
    scores = {"scores": np.abs(residuals) / np.sqrt(variances + noise), "weights": weights}
    return scores, system.compute_variances(machine.x_scaler.transform(X)), len(first_rows)
