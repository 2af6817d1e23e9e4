"""The selection weights of GA and the ant colonies, with or without constraints."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import argmin
from fastmeta.kernels.operators.genetic import fitness
from fastmeta.optimizers.base import MIN_INFEASIBLE_COST, OptimizerState


@kernel(allocates=False, forceinline=True)
def compute_fitness(state: OptimizerState, costs: Floats, out: Floats) -> None:
    """``fitness``, except that beside a feasible point an infeasible one has a weight of 0.

    Its cost would otherwise set the scale for negative costs, and give all feasible points equal weights.
    """
    has_feasible = state.constraint_values.size > 0 and costs[argmin(costs)] < MIN_INFEASIBLE_COST
    for i in range(len(costs)):
        out[i] = np.inf if has_feasible and costs[i] >= MIN_INFEASIBLE_COST else costs[i]
    fitness(out, out)
