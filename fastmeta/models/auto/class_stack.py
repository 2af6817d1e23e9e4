"""The weights of a sum of members' logits that minimize the out-of-sample log loss."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.models.auto.problem import Problem
from fastmeta.models.auto.stack import LINKS, solve_sparse
from fastmeta.models.probability import fit_calibration

# Both in nats: the penalty on the squared weights, and on the weight of each tuned parameter.
SHRINKAGE, OPTIMISM = 10.0, 0.1


def get_link(gives_logits: bool) -> str:
    return "logits" if gives_logits else "estimates"


def compute_log_loss(logits: Floats, problem: Problem) -> float:
    return -float(np.average((problem.Y * log_softmax(logits, axis=1)).sum(axis=1), weights=problem.weights))


def calibrate_scores(scores: Floats, gives_logits: bool, problem: Problem) -> tuple[float, Floats]:
    """Return the slope that calibrates one variant's linked ``scores``, and its calibrated logits."""
    logits = LINKS[get_link(gives_logits)](scores)
    calibration = fit_calibration(logits, problem.Y, problem.weights)
    return calibration.slope, calibration.slope * logits + calibration.intercepts


def solve_logit_weights(logits: Floats, problem: Problem, parameter_counts: Floats) -> Floats:
    """Return the a ≥ 0 that minimizes, for calibrated ``logits`` L of shape (n_variants, n_rows, n_classes),

    the summed log loss of softmax(aᵀL) + SHRINKAGE |a|² + OPTIMISM parameter_counts · a.
    """
    # Rows along the last axis make every reduction contiguous. The scaling counts the effective rows.
    targets, weights = problem.Y.T, problem.weights * problem.weights.sum() / np.square(problem.weights).sum()
    total_weight = weights.sum()
    targets = np.ascontiguousarray((targets * total_weight + 1 / len(targets)) / (total_weight + 1) * weights)

    def solve_subset(indices: Ints) -> Floats:
        inputs = np.ascontiguousarray(logits[indices].transpose(0, 2, 1))
        # Only the differences matter, so the penalty does not drive all the weights to 0.
        penalties = OPTIMISM * (parameter_counts[indices] - parameter_counts[indices].min())

        def compute_loss(a: Floats) -> tuple[float, Floats]:
            log_probabilities = log_softmax(np.einsum("m,mki->ki", a, inputs), axis=0)
            errors = np.exp(log_probabilities) * weights - targets
            loss = (a * (SHRINKAGE * a + penalties)).sum() - (targets * log_probabilities).sum()
            gradient = np.einsum("mki,ki->m", inputs, errors) + 2 * SHRINKAGE * a + penalties
            return loss / total_weight, gradient / total_weight

        start, bounds = np.full(len(indices), 1 / len(indices)), [(0, None)] * len(indices)
        return minimize(compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x

    solution = solve_sparse(solve_subset, np.ones(len(logits), bool))
    return solution / solution.sum() if solution.any() else np.eye(len(logits))[0]
