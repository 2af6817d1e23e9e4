"""Errors of predictions, in the target's own units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats

METRICS = ("mae", "mse", "rmse", "mape", "accuracy", "ec", "r2", "r")
HIGHER_IS_BETTER = frozenset(
    {"accuracy", "ec", "r2", "r", "macro_precision", "macro_recall", "macro_f1", "kappa", "auc"}
)
MAX_CLASSES, MIN_ROWS_PER_CLASS = 20, 4


class Line(NamedTuple):
    """``predicted ≈ slope * actual + intercept``, and Pearson's correlation."""

    slope: float
    intercept: float
    r: float


def _normalize_pair(actual: ArrayLike, predicted: ArrayLike) -> tuple[Floats, Floats, float]:
    """Both as (n_rows, n_outputs), divided by a unit that prevents overflow and underflow; and that unit."""
    y, fitted = (np.asarray(values, dtype=np.float64) for values in (actual, predicted))
    y, fitted = (values[:, None] if values.ndim == 1 else values for values in (y, fitted))
    if y.shape != fitted.shape or y.ndim != 2 or not y.size:
        raise ValueError(
            "actual and predicted must have the same shape and at least one row; "
            f"got {np.shape(actual)} and {np.shape(predicted)}."
        )
    for name, values in (("actual", y), ("predicted", fitted)):
        if not np.isfinite(values).all():
            raise ValueError(f"{name} has {np.count_nonzero(~np.isfinite(values)):,} NaN or infinite values.")
    unit = float(np.ldexp(1.0, np.frexp(np.abs(y).max())[1] - 1))  # a power of two, so no bit changes
    return y / unit, fitted / unit, unit


def _center_columns(values: Floats) -> Floats:
    shifted = values - values[0]  # makes a constant column exactly zero
    return shifted - shifted.mean(axis=0)


def _divide_or_nan(numerator: Any, denominator: Any) -> Floats:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)


def _compute_correlation(y: Floats, fitted: Floats) -> float:
    norms = np.sqrt((y * y).sum(axis=0) * (fitted * fitted).sum(axis=0))
    return float(np.clip(_divide_or_nan((y * fitted).sum(axis=0), norms), -1, 1).mean())


def scores(actual: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """MAE, MSE, RMSE, MAPE (a fraction), accuracy (1 - MAPE), EC, R2 and R.

    MAPE leaves out zero targets and counts them in ``mape_left_out``. R2 and R are NaN where a constant
    leaves them undefined, and are averaged over several outputs.
    """
    y, fitted, unit = _normalize_pair(actual, predicted)
    errors = np.abs(y - fitted)
    squared_errors = (errors * errors).sum(axis=0)
    mean_square = float(squared_errors.sum()) / y.size
    nonzero = y != 0
    nonzero_count = int(np.count_nonzero(nonzero))
    mape = float((errors[nonzero] / np.abs(y[nonzero])).sum()) / nonzero_count if nonzero_count else np.nan
    norm_sum = float(np.sqrt((y * y).sum()) + np.sqrt((fitted * fitted).sum()))
    deviations = _center_columns(y)
    return {
        "mae": float(errors.mean()) * unit,
        "mse": mean_square * unit * unit,
        "rmse": mean_square**0.5 * unit,
        "mape": mape,
        "accuracy": 1 - mape,
        "ec": 1 - float(squared_errors.sum()) ** 0.5 / norm_sum if norm_sum else 1.0,
        "r2": 1 - float(_divide_or_nan(squared_errors, (deviations * deviations).sum(axis=0)).mean()),
        "r": _compute_correlation(deviations, _center_columns(fitted)),
        "mape_left_out": y.size - nonzero_count,
    }


def find_class_codes(target: Floats) -> Floats | None:
    """The sorted values of a target that takes a few integers, each on several rows; else None."""
    if (target % 1 != 0).any():
        return None
    codes = np.unique(target)
    return codes if 2 <= len(codes) <= min(MAX_CLASSES, len(target) / MIN_ROWS_PER_CLASS) else None


def postreg(actual: ArrayLike, predicted: ArrayLike) -> Line:
    """Regress predictions on actual values, as MATLAB's ``postreg`` does."""
    y, fitted, unit = _normalize_pair(actual, predicted)
    if y.shape[1] != 1:
        raise ValueError(f"actual and predicted must have one column each for postreg; got {y.shape[1]}.")
    centered_actual, centered_fitted = _center_columns(y), _center_columns(fitted)
    slope = float(
        _divide_or_nan((centered_actual * centered_fitted).sum(), (centered_actual * centered_actual).sum())
    )
    return Line(
        slope,
        float(fitted.mean() - slope * y.mean()) * unit,
        _compute_correlation(centered_actual, centered_fitted),
    )
