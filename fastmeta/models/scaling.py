"""The column scalings that estimators learn in ``fit``."""

from collections.abc import Callable

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler, create_identity_scaler
from fastmeta.kernels.packing import BLOCK_ROWS, to_float64_array
from fastmeta.kernels.table import accumulate_column_moments, update_column_limits

SCALINGS = ("centred", "range", "unit", "standard", None)


class ColumnStatistics:
    """The ``limits`` (2, n_columns) and moments of a matrix's columns, computed in blocks of rows."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self.limits = np.array([values[0], values[0]], dtype=np.float64)
        self._reduce_blocks(update_column_limits, self.limits)
        # Halves, and the moments of range-scaled values, cannot overflow whatever the units.
        low, high = self.limits / 2
        is_constant = high - low <= 4 * np.finfo(np.float64).eps * np.abs(low + high)
        self._range_scaler = AffineScaler(low + high, np.where(is_constant, np.inf, high - low))

    def create_scaler(self, kind: str | None, is_target: bool = False) -> AffineScaler:
        """Return the scaler of one of SCALINGS, where None is the identity.

        "range" maps onto [-1, 1], "unit" onto [0, 1], and "standard" to mean 0 and standard deviation 1.
        "centred" subtracts the mean and scales the range to a width of 4, or 2 if ``is_target``.
        """
        range_scaler = self._range_scaler
        if kind is None:
            return create_identity_scaler(self._values.shape[1])
        if kind in ("range", "unit"):
            return range_scaler if kind == "range" else AffineScaler(self.limits[0], 2 * range_scaler.scale)
        moments, row_count = np.zeros_like(self.limits), len(self._values)
        self._reduce_blocks(accumulate_column_moments, range_scaler.offset, range_scaler.scale, moments)
        mean = moments[0] / row_count
        offset = range_scaler.offset + mean * range_scaler.get_inverse_factor()
        if kind == "centred":
            return AffineScaler(offset, range_scaler.scale / (1 if is_target else 2))
        deviation = np.sqrt((moments[1] - row_count * mean**2) / (row_count - 1))
        return AffineScaler(offset, range_scaler.scale * np.where(deviation > 0, deviation, 1.0))

    def _reduce_blocks(self, update: Callable[..., None], *arguments: Floats) -> None:
        for start in range(0, len(self._values), BLOCK_ROWS):
            raise_if_cancelled()
            update(to_float64_array(self._values[start : start + BLOCK_ROWS]), *arguments)


def fit_scaler(values: Floats, kind: str | None) -> AffineScaler:
    return ColumnStatistics(values).create_scaler(kind)
