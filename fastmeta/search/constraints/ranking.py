"""Violations, and the one cost by which every method ranks a point under the rules of Deb (2000)."""

import math

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.optimizers.base import MIN_INFEASIBLE_COST

# A product, unlike an offset, keeps the relative precision of the violation.
_VIOLATION_FACTOR, _MAX_INFEASIBLE_COST = 2.0**700, 2.0**1000
_MAX_EXACT_COST = 0.5 * MIN_INFEASIBLE_COST


@kernel(allocates=False, forceinline=True)
def measure_violations(values: Floats, equality_count: int, tolerance: float) -> tuple[float, float]:
    """(the sum, the maximum) of one point's violations. An equality within ``tolerance`` has none."""
    total = maximum = 0.0
    for k in range(len(values)):
        violation = abs(values[k]) if k < equality_count else values[k]
        if violation > (tolerance if k < equality_count else 0.0):
            total, maximum = total + violation, max(maximum, violation)
    return total, maximum


@kernel(allocates=False, forceinline=True)
def compute_ranking_cost(raw_cost: float, violation: float) -> float:
    """``raw_cost`` for a feasible point. Otherwise a higher value, which increases with ``violation``."""
    if violation > 0.0:
        return clip_scalar(violation * _VIOLATION_FACTOR, MIN_INFEASIBLE_COST, _MAX_INFEASIBLE_COST)
    if _MAX_EXACT_COST < raw_cost < np.inf:  # compressed, in order, to stay below the infeasible costs
        return _MAX_EXACT_COST * (1.0 + math.log(raw_cost / _MAX_EXACT_COST) / 512.0)
    return raw_cost
