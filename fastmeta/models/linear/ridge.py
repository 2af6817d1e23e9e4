"""Ridge regression whose penalty is chosen by the evidence."""

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.ridge import RidgePath, compute_ridge_path

# Multiples of the mean eigenvalue of the Gram matrix.
PENALTIES = 10.0 ** np.arange(-6.0, 2.1, 0.5)


def fit_ridge_path(X: Floats, targets: Floats) -> RidgePath:
    """Return the path for centred inputs (n_rows, n_inputs) and centred targets (n_targets, n_rows)."""
    return compute_ridge_path(np.ascontiguousarray(X), np.ascontiguousarray(targets), PENALTIES)


def fit_ridge(X: Floats, y: Floats) -> Floats:
    """Return the coefficients (n_inputs,) with the highest evidence, for centred ``X`` and ``y``."""
    path = fit_ridge_path(X, y[None])
    scores = path.residual_products[:, 0, 0] * np.exp(path.log_determinants / (len(X) - 1))
    return path.coefficients[scores.argmin(), 0]
