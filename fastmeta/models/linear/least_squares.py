"""Ordinary least squares with an intercept, by pivoted QR on scaled columns."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.linalg.blocked_qr import compute_qr_triangle
from fastmeta.models.scaling import fit_scaler


class LeastSquaresFit(NamedTuple):
    """The solution for one or more targets.

    ``coefficients`` is (n_targets, n_inputs), in the units of X and Y. ``rank`` excludes the intercept.
    ``inverse_factor`` is the (n_inputs, rank) matrix S for which S Sᵀ is the covariance of the scaled
    coefficients, divided by the error variance. The sums of squares are (n_targets,), for scaled targets.
    """

    coefficients: Floats
    rank: int
    inverse_factor: Floats
    explained_squares: Floats
    residual_squares: Floats
    x_scaler: AffineScaler
    y_scaler: AffineScaler

    def predict(self, X: Floats) -> Floats:
        """Return the (n_rows, n_targets) predictions for ``X`` of shape (n_rows, n_inputs)."""
        return np.einsum("ij,oj->io", X - self.x_scaler.offset, self.coefficients) + self.y_scaler.offset


def _reweight_scaler(scaler: AffineScaler, values: Floats, weights: Floats) -> AffineScaler:
    """Return the scaler that standardizes ``values`` by their weighted mean and variance."""
    scaled = scaler.transform(values)
    mean = np.average(scaled, axis=0, weights=weights)
    deviation = np.sqrt(np.average(np.square(scaled - mean), axis=0, weights=weights))
    return AffineScaler(scaler.inverse_transform(mean), scaler.scale * np.where(deviation > 0, deviation, 1))


def fit_least_squares(
    X: Floats,
    Y: Floats,
    *,
    scaling: str = "standard",
    minimum_norm: bool = False,
    weights: Floats | None = None,
) -> LeastSquaresFit:
    """Minimise ‖Y - intercepts - X coefficientsᵀ‖² for finite X (n_rows, n_inputs) and Y (n_rows, n_targets).

    ``scaling`` is "standard" or "centred". If columns are linearly dependent, the redundant ones get a
    coefficient of 0 or, with ``minimum_norm``, the scaled coefficients have the least Euclidean norm.
    ``weights`` multiply the rows' squared errors. They are positive, with a mean of 1.
    """
    x_scaler, y_scaler = fit_scaler(X, scaling), fit_scaler(Y, scaling)
    row_count, input_count = X.shape
    if weights is not None:
        x_scaler, y_scaler = _reweight_scaler(x_scaler, X, weights), _reweight_scaler(y_scaler, Y, weights)

    def get_rows(rows: slice) -> Floats:
        block = np.hstack([x_scaler.transform(X[rows]), y_scaler.transform(Y[rows])])
        return block if weights is None else block * np.sqrt(weights[rows, None])

    triangle = compute_qr_triangle(get_rows, row_count, input_count + Y.shape[1])
    # Standardized columns have equal norms. The first wins a tie, so that rounding does not choose the pivot.
    preferences = 1 - 1e-10 * np.arange(input_count)
    q, r, pivots = linalg.qr(triangle[:, :input_count] * preferences, mode="economic", pivoting=True)
    r /= preferences[pivots]
    # Centring a column with a large offset amplifies its rounding error, which must not count towards rank.
    amplification = np.maximum.accumulate(np.abs(x_scaler.offset / x_scaler.scale)[pivots[: len(r)]])
    tolerance = 16 * np.finfo(np.float64).eps * np.sqrt(row_count) * (max(X.shape) + amplification)
    rank = min(row_count - 1, int(np.cumprod(np.abs(np.diag(r)) > tolerance).sum()))

    inverse_factor = np.zeros((input_count, rank))
    if minimum_norm and 0 < rank < input_count:
        inverse_factor[pivots] = linalg.pinv(r[:rank], rtol=0.0)
    elif rank > 0:
        inverse_factor[pivots[:rank]] = linalg.inv(r[:rank, :rank])
    coefficients, squares = np.empty((Y.shape[1], input_count)), np.empty((2, Y.shape[1]))
    for index, target_scale in enumerate(y_scaler.get_inverse_factor()):
        target = triangle[:, input_count + index]
        projection = q[:, :rank].T @ target
        coefficients[index] = inverse_factor @ projection * (target_scale / x_scaler.scale)
        squares[:, index] = projection @ projection, np.square(target - q[:, :rank] @ projection).sum()
    return LeastSquaresFit(coefficients, rank, inverse_factor, squares[0], squares[1], x_scaler, y_scaler)
