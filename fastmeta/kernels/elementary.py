"""Sine as a polynomial, because a call to the C library prevents a loop from being vectorized."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.vector_math import SINPI_COEFFICIENTS


@kernel(fastmath={"contract"}, forceinline=True, allocates=False)
def sinpi(x: float) -> float:
    """sin(πx), exactly zero at integers."""
    nearest_integer = np.rint(x)
    r = x - nearest_integer
    series = 0.0
    for coefficient in SINPI_COEFFICIENTS:
        series = series * (r * r) + coefficient
    is_even = np.floor(0.5 * nearest_integer) == 0.5 * nearest_integer
    return r * series if is_even else -r * series
