"""Survivor selection."""

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats


@kernel(allocates=False)
def select_greedy(
    trials: Floats, trial_costs: Floats, members: Floats, member_costs: Floats, replace_all: bool
) -> None:
    """Replace member i by trial i if that has a strictly lower cost, or if ``replace_all``.

    Shapes: ``members`` (n, dim), ``member_costs`` (n,). The trial arrays have at least n rows.
    """
    for i in range(len(members)):
        if replace_all or trial_costs[i] < member_costs[i]:
            member_costs[i] = trial_costs[i]
            copy_array(trials[i], members[i])
