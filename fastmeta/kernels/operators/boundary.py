"""Boundary handling for a method with unbounded samples, to which clipping would present plateaus."""

import numpy as np

from fastmeta._numba.decorator import kernel


@kernel(forceinline=True, allocates=False)
def reflect_into_bounds(x: float, lower: float, upper: float, margin: float) -> float:
    """Map x into [lower, upper]: the identity inside, quadratic within ``margin`` of a bound.

    Beyond ``margin`` the mapping is reflected periodically.
    """
    span = upper - lower + 2 * margin
    # Measuring from the nearer bound keeps full precision there, however large the range.
    is_near_lower = x - lower < upper - x
    distance = x - (lower - margin) if is_near_lower else (upper + margin) - x
    offset = abs(distance - 2 * span * np.rint(distance * (0.5 / span)))
    edge_distance = min(offset, span - offset)
    if edge_distance < 2 * margin:
        bound_distance = edge_distance * (edge_distance * (0.25 / margin))
    else:
        bound_distance = edge_distance - margin
    reflected = lower + bound_distance if is_near_lower == (offset <= 0.5 * span) else upper - bound_distance
    return x if (lower + margin <= x) & (x <= upper - margin) else reflected
