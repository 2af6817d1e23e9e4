"""The output layer of an extreme learning machine: weighted ridge regression on a fixed hidden layer.

A hidden layer is the first hidden * (inputs + 1) weights of a ``Net``: W1, then b1. A feature matrix has one
column for each table row, scaled by the root of the row's weight. Its rows are 1, the units and the targets.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    STRIP_WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_panel,
    load_scalar,
    load_strip,
    round_up,
    sqrt,
    store_vector,
    subtract_product,
    sum_lanes,
)
from fastmeta._numba.tiles import LEFT_TILE_ROWS, WEIGHT_TILE_ROWS, compute_preactivations
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.cholesky import (
    allocate_panel,
    allocate_panel_matrix,
    factorize_cholesky,
    forward_substitute,
    solve_cholesky,
)
from fastmeta.kernels.linalg.products import accumulate_dot_products
from fastmeta.kernels.network.activations import RELU, SIGMOID_RATE, relu, sigmoid
from fastmeta.kernels.network.forward import Net, get_activation_gain
from fastmeta.kernels.network.losses import load_row_weights


@kernel
def allocate_features(net: Net, strip_count: int) -> Floats:
    """Return an uninitialized feature matrix, with spare rows for a partial tile of units."""
    shape = (1 + net.hidden + net.outputs + WEIGHT_TILE_ROWS, strip_count * STRIP_WIDTH + 8)
    return allocate_aligned(shape[0] * shape[1]).reshape(shape)


@kernel
def fill_features(layer: Floats, net: Net, table: Floats, features: Floats) -> None:
    """Evaluate the hidden ``layer`` on a float64 ``table``, into ``allocate_features(net, len(table))``."""
    inputs, hidden, stride, gain = net.inputs, net.hidden, features.shape[1], get_activation_gain(net)
    unit_count, rate = (
        round_up(hidden, WEIGHT_TILE_ROWS),
        1.0 if net.activation == RELU else gain * SIGMOID_RATE,
    )
    weights, biases = np.zeros(unit_count * inputs), np.zeros(unit_count)
    for i in range(hidden * inputs):
        weights[i] = rate * layer[i]
    for j in range(hidden):
        biases[j] = rate * layer[hidden * inputs + j]
    for strip in range(len(table)):
        offset, source = strip * STRIP_WIDTH, strip * table.shape[1] * STRIP_WIDTH
        for j in range(0, hidden, WEIGHT_TILE_ROWS):
            destination = (1 + j) * stride + offset
            compute_preactivations(weights, biases, j, inputs, table, source, features, destination, stride)
        root_weights = sqrt(load_row_weights(table, strip))
        store_vector(features, offset, root_weights)
        for j in range(1, 1 + hidden):
            z = load_strip(features, j * stride + offset)
            unit = relu(z) if net.activation == RELU else fma(sigmoid(z), gain, 1.0 - gain)
            store_vector(features, j * stride + offset, unit * root_weights)
        for o in range(net.outputs):
            target = load_strip(table, source + (inputs + o) * STRIP_WIDTH)
            store_vector(features, (1 + hidden + o) * stride + offset, target * root_weights)


@kernel(allocates=False)
def accumulate_feature_gram(net: Net, features: Floats, strip_count: int, gram: Floats) -> None:
    """Add the products of the feature rows to the lower triangle of the flat square matrix ``gram``."""
    size = 1 + net.hidden + net.outputs
    for i in range(0, size, LEFT_TILE_ROWS):
        count = min(LEFT_TILE_ROWS, size - i)
        accumulate_dot_products(
            features, strip_count * STRIP_WIDTH, i, count, 0, i + count, gram[i * size :], size
        )


@kernel
def solve_output_layer(net: Net, gram: Floats, penalty: float) -> tuple[Floats, Floats, float]:
    """Return the Cholesky factor, the coefficients, and the log determinant of the penalised system.

    Row o of the coefficients is output o's unpenalised bias, then its weights, then padding. The determinant
    is relative to the prior's, up to a constant, and infinite if the system is singular.
    """
    size, stride = 1 + net.hidden, 1 + net.hidden + net.outputs
    factor, coefficients = allocate_panel_matrix(size), np.zeros((net.outputs, round_up(size, PANEL_WIDTH)))
    for j in range(size):
        panel, lane = factor[j // PANEL_WIDTH], j % PANEL_WIDTH
        for i in range(j - lane + PANEL_WIDTH):
            panel[i, lane] = gram[j * stride + i] if i <= j else 0.0
        panel[j, lane] += penalty if j else 0.0
    if not factorize_cholesky(factor, size, 0.0, 0, len(factor), 0):
        return factor, coefficients, np.inf
    log_determinant = 0.0
    for i in range(1, size):
        log_determinant -= np.log(penalty * factor[i // PANEL_WIDTH, i, i % PANEL_WIDTH] ** 2)
    for o in range(net.outputs):
        for i in range(size):
            coefficients[o, i] = gram[(size + o) * stride + i]
        solve_cholesky(factor, coefficients[o])
    return factor, coefficients, log_determinant


@kernel
def compute_leave_one_out(
    net: Net, features: Floats, strip_count: int, factor: Floats, coefficients: Floats, residuals: Floats
) -> float:
    """Write the leave-one-out residuals, scaled as the features are, and return their sum of squares.

    ``residuals`` is (net.outputs, strip_count * STRIP_WIDTH).
    """
    size, stride = 1 + net.hidden, features.shape[1]
    panel, zero = allocate_panel(size), broadcast_like(load_panel(features, 0), 0.0)
    total = zero
    for offset in range(0, strip_count * STRIP_WIDTH, PANEL_WIDTH):
        for i in range(len(panel)):
            store_vector(
                panel, i * PANEL_WIDTH, load_panel(features, i * stride + offset) if i < size else zero
            )
        for o in range(net.outputs):
            residual = load_panel(features, (size + o) * stride + offset)
            for i in range(size):
                coefficient = load_scalar(coefficients, o * coefficients.shape[1] + i)
                residual = subtract_product(residual, load_panel(panel, i * PANEL_WIDTH), coefficient)
            store_vector(residuals, o * residuals.shape[1] + offset, residual)
        forward_substitute(factor, panel, 0, len(panel), 0, len(panel))
        complement = zero + 1.0  # 1 - leverage
        for i in range(size):
            row = load_panel(panel, i * PANEL_WIDTH)
            complement = subtract_product(complement, row, row)
        # Rounding may leave a leverage of 1 on either side of it.
        reciprocal = 1.0 / (relu(complement) + 1e-14)
        for o in range(net.outputs):
            residual = load_panel(residuals, o * residuals.shape[1] + offset) * reciprocal
            store_vector(residuals, o * residuals.shape[1] + offset, residual)
            total = fma(residual, residual, total)
    return sum_lanes(total)
