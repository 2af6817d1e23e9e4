"""Multiple linear regression with MATLAB regress's statistics."""

from typing import Any, Self

import numpy as np
from scipy import special

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_real
from fastmeta.kernels.packing import to_float64_array
from fastmeta.models.base import Regressor
from fastmeta.models.linear.least_squares import LeastSquaresFit, fit_least_squares


class MLR(Regressor):
    """Ordinary least squares with an intercept, by pivoted QR on standardised columns.

    Attributes
    ----------
    coef_, intercept_, rank_
        A constant or dependent column gets 0. The rank counts the intercept. ``coef_`` is in the order of
        ``get_encoded_feature_names()``, which has the user's columns unless some are categories or have gaps.
    conf_int_, standard_errors_
        The intercept first, then each input; ``conf_int_`` has (low, high) at the ``confidence`` level.
    r2_, f_statistic_, p_value_, residual_std_
        NaN where the statistic is undefined for the data.
    """

    _supports_multioutput = False
    # Each level keeps a coefficient of its own for as long as that is affordable.
    _max_one_hot_levels = 100

    def __init__(self, confidence: float = 0.95) -> None:
        self.confidence = confidence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """With ``sample_weight``, the statistics take a row's error variance as inverse to its weight."""
        confidence = check_real("confidence", self.confidence, 0, below=1)
        with self._rollback_on_error():
            X, Y, weights = self._prepare_weighted_data(X, y, sample_weight)
            mean_weight = 1.0 if weights is None else float(weights.mean())
            solution = fit_least_squares(X, Y, weights=None if weights is None else weights / mean_weight)
            self.coef_, self.rank_ = solution.coefficients[0], solution.rank + 1
            self.intercept_ = float(solution.y_scaler.offset[0] - solution.x_scaler.offset @ self.coef_)
            self._store_statistics(solution, len(X), confidence)
            self.residual_std_ *= mean_weight**0.5
        return self

    def _store_statistics(self, solution: LeastSquaresFit, row_count: int, confidence: float) -> None:
        degrees_of_freedom, x_scaler = row_count - self.rank_, solution.x_scaler
        explained, residual = solution.explained_squares[0], solution.residual_squares[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = residual / degrees_of_freedom if degrees_of_freedom else np.nan
            self.r2_ = float(explained / (explained + residual))
            self.f_statistic_ = float(explained / (solution.rank * variance))
        self.p_value_ = float(special.fdtrc(solution.rank, degrees_of_freedom, self.f_statistic_))
        self.residual_std_ = float(np.sqrt(variance) * solution.y_scaler.get_inverse_factor()[0])
        origin = (x_scaler.offset / x_scaler.scale) @ solution.inverse_factor
        intercept_error = np.sqrt(1 / row_count + np.square(origin).sum())
        coefficient_errors = np.linalg.norm(solution.inverse_factor, axis=1) / x_scaler.scale
        self.standard_errors_ = self.residual_std_ * np.r_[intercept_error, coefficient_errors]
        margin = special.stdtrit(degrees_of_freedom, (1 + confidence) / 2) * self.standard_errors_
        self.conf_int_ = np.r_[self.intercept_, self.coef_][:, None] + np.outer(margin, (-1, 1))

    def predict(self, X: Any) -> Floats:
        self._check_fitted("coef_")
        X = to_float64_array(self._prepare_inputs(X))
        return self._restore_target_shape((np.einsum("ij,j", X, self.coef_) + self.intercept_)[:, None])

    def _has_consistent_shapes(self) -> bool:
        return (
            self._has_valid_range_shapes()
            and self.coef_.shape == (self._count_encoded_inputs(),)
            and np.shape(self.intercept_) == ()
        )
