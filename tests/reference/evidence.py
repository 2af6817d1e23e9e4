"""The LSSVM as a Gaussian process with a free bias, from dense solves."""

import numpy as np
from scipy.linalg import null_space

from tests.reference.lssvm import compute_kernel_matrix


def compute_evidence_cost(X, Y, similarity, noise):
    """From the likelihood of orthonormal contrasts, which do not depend on the bias."""
    contrasts, count = null_space(np.ones((1, len(Y)))), len(Y) - 1
    covariance = contrasts.T @ (compute_kernel_matrix(X, X, *similarity) + np.diag(noise)) @ contrasts
    projected = contrasts.T @ Y
    scales = np.sum(projected * np.linalg.solve(covariance, projected), axis=0) / count
    return 0.5 * (count * np.log(scales).mean() + np.linalg.slogdet(covariance)[1] + np.log(len(Y)))


def predict_moments(X, Y, similarity, noise, queries):
    """(mean, variance without noise), from the bordered system of ordinary kriging."""
    ones = np.ones((len(Y), 1))
    matrix = compute_kernel_matrix(X, X, *similarity) + np.diag(noise)
    cross = np.vstack([compute_kernel_matrix(X, queries, *similarity), np.ones(len(queries))])
    weights = np.linalg.solve(np.block([[matrix, ones], [ones.T, 0.0]]), cross)
    prior_variances = np.diag(compute_kernel_matrix(queries, queries, *similarity))
    return weights[:-1].T @ Y, prior_variances - np.sum(weights * cross, axis=0)
