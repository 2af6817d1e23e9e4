"""The per-column affine transform between users' units and the units that the kernels work in."""

from dataclasses import dataclass

import numpy as np

from fastmeta._utils.array_types import Floats


@dataclass(frozen=True)
class AffineScaler:
    """scaled = (value - offset) / scale. Both have the shape (columns,).

    A constant column has an infinite ``scale``, so it is always transformed to 0.
    """

    offset: Floats
    scale: Floats

    def transform(self, values: Floats) -> Floats:
        return np.ascontiguousarray((values - self.offset) / self.scale)

    def inverse_transform(self, scaled: Floats) -> Floats:
        return scaled * self.get_inverse_factor() + self.offset

    def get_inverse_factor(self) -> Floats:
        """One scaled unit in the original units: ``scale``, or 0 for a constant column."""
        return np.where(np.isinf(self.scale), 0.0, self.scale)

    def has_column_count(self, column_count: int) -> bool:
        return self.offset.shape == self.scale.shape == (column_count,)


def create_identity_scaler(column_count: int) -> AffineScaler:
    return AffineScaler(np.zeros(column_count), np.ones(column_count))
