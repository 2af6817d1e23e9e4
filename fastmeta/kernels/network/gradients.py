"""A network's gradient and Jacobian, in the order of its weights."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.derivatives import GRADIENT, accumulate_derivatives, extract_gradient
from fastmeta.kernels.network.forward import Net, check_net, forward
from fastmeta.kernels.network.losses import SQUARED_LOSS
from fastmeta.kernels.table import count_rows


@kernel
def backprop(weights: Floats, net: Net, table: Floats) -> tuple[float, Floats]:
    """Return E = mean((forward(weights, net, X) - Y)²) and its gradient ∂E/∂weights.

    ``table`` is ``pack(X, Y)``. ``weights`` and the gradient are (weight_count(net),).
    """
    weights = np.ascontiguousarray(weights)
    sums, gradient = np.empty(1 + len(weights)), np.empty(len(weights))
    accumulate_derivatives(weights, net, table, SQUARED_LOSS, GRADIENT, sums)
    scale = 1.0 / (count_rows(table) * net.outputs)
    extract_gradient(gradient, net, sums, scale, 0.0, weights)
    return sums[0] * scale, gradient


@kernel
def jacobian(weights: Floats, net: Net, X: Floats) -> Floats:
    """Return J[r, o, k] = ∂forward(weights, net, X)[r, o] / ∂weights[k].

    ``weights`` is (n_weights,), ``X`` is (n_rows, net.inputs), and J is (n_rows, net.outputs, n_weights).
    """
    check_net(net, len(weights), X.shape[1] + net.outputs + 1, 8 * STRIP_WIDTH)
    inputs, hidden = net.inputs, net.hidden
    b1, w2 = hidden * inputs, hidden * (inputs + 1)
    # The hidden units are the outputs of a network with the same W1 and b1, and W2 = I.
    identity = np.zeros(w2 + hidden * (hidden + 1))
    for i in range(w2):
        identity[i] = weights[i]
    for j in range(hidden):
        identity[w2 + j * hidden + j] = 1.0
    units = forward(identity, Net(inputs, hidden, hidden, net.activation), X)
    J = np.zeros((len(X), net.outputs, len(weights)))
    for row in range(len(X)):
        for o in range(net.outputs):
            J[row, o, w2 + net.outputs * hidden + o] = 1.0
            for j in range(hidden):
                unit = units[row, j]
                slopes = (1.0 - unit * unit, unit * (1.0 - unit), 1.0 if unit > 0.0 else 0.0)
                delta = weights[w2 + o * hidden + j] * slopes[net.activation]
                J[row, o, w2 + o * hidden + j], J[row, o, b1 + j] = unit, delta
                for i in range(inputs):
                    J[row, o, j * inputs + i] = delta * X[row, i]
    return J
