"""The leave-one-out error of an extreme learning machine as a function of its hidden layer."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.elm import (
    accumulate_feature_gram,
    allocate_features,
    compute_leave_one_out,
    fill_features,
    solve_output_layer,
)
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.packing import copy_with_header
from fastmeta.kernels.table import count_rows
from fastmeta.objectives.base import Objective

HEADER_LENGTH = 8  # one cache line: the fields of the Net, the penalty and the case count


@kernel
def _compute_elm_costs(candidates: Floats, costs: Floats, data: Floats) -> None:
    net = Net(int(data[0]), int(data[1]), int(data[2]), int(data[3]))
    column_count = net.inputs + net.outputs + 1
    strip_count = (len(data) - HEADER_LENGTH) // (column_count * STRIP_WIDTH)
    table = data[HEADER_LENGTH:].reshape((strip_count, column_count, STRIP_WIDTH))
    features, residuals = (
        allocate_features(net, strip_count),
        np.empty((net.outputs, strip_count * STRIP_WIDTH)),
    )
    for k in range(len(candidates)):
        gram = np.zeros((1 + net.hidden + net.outputs) ** 2)
        fill_features(candidates[k], net, table, features)
        accumulate_feature_gram(net, features, strip_count, gram)
        factor, coefficients, log_determinant = solve_output_layer(net, gram, data[4])
        costs[k] = np.inf
        if log_determinant < np.inf:
            costs[k] = (
                compute_leave_one_out(net, features, strip_count, factor, coefficients, residuals) / data[5]
            )


def create_elm_objective(net: Net, table: Floats, penalty: float, bound: float) -> Objective:
    """Return the objective whose cost is a hidden layer's leave-one-out MSE on ``table``."""
    data = copy_with_header(table, np.float64, HEADER_LENGTH)
    data[:HEADER_LENGTH] = (*net, penalty, count_rows(table) * net.outputs, 0, 0)
    objective = Objective(
        _compute_elm_costs, data, np.full((net.hidden * (net.inputs + 1), 2), (-bound, bound))
    )
    objective.preserves_candidates = True
    return objective
