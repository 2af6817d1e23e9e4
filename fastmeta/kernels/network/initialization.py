"""A network's initial weights (Nguyen and Widrow, 1990)."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import LOGSIG, TANSIG
from fastmeta.kernels.network.forward import Net, check_net
from fastmeta.kernels.random import RngState, uniform


@kernel(allocates=False)
def nguyen_widrow(weights: Floats, net: Net, low: Floats, high: Floats, state: RngState) -> None:
    """Fill ``weights`` (weight_count(net),) so that the units' active regions cover the input ranges.

    ``low`` and ``high`` are (net.inputs,), and ``state`` is from ``new_state``. With the d non-constant
    inputs mapped to [-1, 1], each row of W1 has a random direction and the norm m = 0.7 a hidden^(1/d),
    where a is 2 for TANSIG, 4 for LOGSIG and 1 for RELU. b1 is evenly spaced over [-m, m], times the sign of
    the row's first weight. W2 and b2 are uniform on [-1, 1].
    """
    check_net(net, len(weights), len(low) + net.outputs + 1, 8 * STRIP_WIDTH)
    if len(high) != len(low):
        raise ValueError("low and high must have the length net.inputs.")
    inputs, hidden = net.inputs, net.hidden
    varying_count = 0
    for i in range(inputs):
        varying_count += high[i] > low[i]
    active_range = 2.0 if net.activation == TANSIG else 4.0 if net.activation == LOGSIG else 1.0
    magnitude = active_range * 0.7 * hidden ** (1.0 / max(varying_count, 1))
    for j in range(hidden):
        unit = weights[j * inputs : (j + 1) * inputs]
        squared_norm, sign = 0.0, 0.0
        for i in range(inputs):
            unit[i] = 2.0 * uniform(state) - 1.0 if high[i] > low[i] else 0.0
            squared_norm += unit[i] * unit[i]
            if sign == 0.0 and unit[i] != 0.0:
                sign = 1.0 if unit[i] > 0.0 else -1.0
        bias = sign * magnitude * (2.0 * j / (hidden - 1) - 1.0) if hidden > 1 else 0.0
        for i in range(inputs):
            if unit[i] != 0.0:
                unit[i] *= magnitude / np.sqrt(squared_norm) * 2.0 / (high[i] - low[i])
                bias -= unit[i] * (high[i] + low[i]) / 2.0
        weights[hidden * inputs + j] = bias
    for i in range(hidden * (inputs + 1), len(weights)):
        weights[i] = 2.0 * uniform(state) - 1.0
