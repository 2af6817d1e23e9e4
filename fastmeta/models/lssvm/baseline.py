"""The comparison of an untuned LSSVM with ridge regression, which decides whether it needs a search."""

import math

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.lssvm.kernel_functions import KernelFamily
from fastmeta.models.lssvm.hyperparameters import Hyperparameters
from fastmeta.models.lssvm.sampling import Sample

# Multiples of the largest eigenvalue of the Gram matrix.
RIDGE_PENALTIES = np.logspace(-6, 2, 17)


def are_defaults_adequate(sample: Sample, family: KernelFamily) -> bool:
    """Whether the default hyperparameters beat ridge regression's leave-one-out MSE by a standard error."""
    defaults = Hyperparameters().fill_defaults(sample.X.shape[1])
    similarity = family.create_similarity(defaults.get_kernel_parameter(family))
    errors = np.mean(sample.compute_loo_residuals(similarity, defaults.gamma) ** 2, axis=1)
    gains = compute_ridge_errors(sample.X, sample.select_targets(), sample.weights) - errors
    return not gains.mean() < gains.std() / math.sqrt(len(gains))


def compute_ridge_errors(X: Floats, Y: Floats, weights: Floats) -> Floats:
    """Each row's weighted squared leave-one-out error at the best penalty. RidgeCV has more overhead."""
    shares, roots = weights[:, None] / weights.sum(), np.sqrt(weights)[:, None]
    X, Y = ((values - (shares * values).sum(axis=0)) * roots for values in (X, Y))
    if X.shape[1] < len(X):
        variances, directions = np.linalg.eigh(X.T @ X)
        scores = X @ directions
    else:
        variances, directions = np.linalg.eigh(X @ X.T)
        scores = directions * np.sqrt(np.maximum(variances, 0.0))
    if not variances[-1] > 0:
        return np.mean(Y**2, axis=1)
    shrinkage = 1 / (variances[:, None] + variances[-1] * RIDGE_PENALTIES)
    leverages = shares + scores**2 @ shrinkage
    errors = [
        ((y[:, None] - scores @ (shrinkage * (y @ scores)[:, None])) / (1 - leverages)) ** 2 for y in Y.T
    ]
    row_errors = np.mean(errors, axis=0)
    return row_errors[:, row_errors.mean(axis=0).argmin()]
