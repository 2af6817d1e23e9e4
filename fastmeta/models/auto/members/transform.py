"""The inputs of the linear, discriminant and network members."""

from dataclasses import dataclass

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.input_range import SAMPLE_ROWS
from fastmeta.models.scaling import ColumnStatistics, fit_scaler

# As fractions of a column's range. The first makes asinh linear, and the last makes it a logarithm.
LINEAR_WIDTHS = np.r_[1e3, 10.0 ** np.arange(0.0, -7.1, -0.5)]
SKEWNESS_TOLERANCE = 0.2


@dataclass(frozen=True)
class InputTransform:
    """``scaler`` applied to X or, with a ``skew_scaler``, to asinh of X scaled by that."""

    skew_scaler: AffineScaler | None
    scaler: AffineScaler

    def transform(self, X: Floats) -> Floats:
        if self.skew_scaler is not None:
            X = np.arcsinh(self.skew_scaler.transform(X))
        return self.scaler.transform(X)

    def has_column_count(self, count: int) -> bool:
        return self.scaler.has_column_count(count) and (self.skew_scaler or self.scaler).has_column_count(
            count
        )


def fit_transform(X: Floats, removes_skew: bool, scaling: str = "standard") -> InputTransform:
    """With ``removes_skew``, each column is compressed as little as makes it about symmetric.

    The logarithms of concentrations make their ratios linear, which a rank transform does not.
    """
    if not removes_skew:
        return InputTransform(None, fit_scaler(X, scaling))
    statistics, sample = ColumnStatistics(X), X[subsample_row_indices(len(X), SAMPLE_ROWS)]
    unit = statistics.create_scaler("unit")
    origin = np.where(
        _compute_skewness(unit.transform(sample)) >= 0, statistics.limits[0], statistics.limits[1]
    )
    offsets = (sample - origin) / unit.scale
    skewness = np.abs([_compute_skewness(np.arcsinh(offsets / width)) for width in LINEAR_WIDTHS])
    widths = LINEAR_WIDTHS[np.argmax(skewness <= skewness.min(axis=0) + SKEWNESS_TOLERANCE, axis=0)]
    skew_scaler = AffineScaler(origin, unit.scale * widths)
    return InputTransform(skew_scaler, fit_scaler(np.arcsinh(skew_scaler.transform(X)), scaling))


def _compute_skewness(values: Floats) -> Floats:
    scaled = fit_scaler(values, "standard").transform(values)
    return (scaled * scaled * scaled).mean(axis=0)
