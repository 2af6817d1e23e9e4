"""The forward pass of a network with one hidden layer and linear outputs: W2 φ(W1 x + b1) + b2.

The weights are one flat vector: W1 (hidden, inputs), b1 (hidden,), W2 (outputs, hidden) and b2 (outputs,),
each in row-major order.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    STRIP_WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_scalar,
    load_strip,
    round_up,
    store_vector,
    sum_lanes,
)
from fastmeta._numba.tiles import WEIGHT_TILE_ROWS, compute_preactivations
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import RELU, SIGMOID_RATE, TANSIG, relu, sigmoid
from fastmeta.kernels.network.losses import ABSOLUTE, SQUARED, Loss, add_strip_loss
from fastmeta.kernels.table import allocate_table, fill_columns, to_float64_matrix

# Networks are evaluated in groups whose hidden units fill whole tiles and whose weights fit in the cache.
MAX_GROUP_SIZE, MAX_GROUP_WEIGHTS = 12, 2**14
# The preactivations of CHUNK_UNITS units and the outputs of BLOCK_STRIPS strips fit in the L1 cache.
CHUNK_UNITS, BLOCK_STRIPS = 60, 4
MAX_WEIGHTS = 2.0**48


class Net(NamedTuple):
    """The layer sizes of a network, and its hidden activation: TANSIG, LOGSIG or RELU."""

    inputs: int
    hidden: int
    outputs: int
    activation: int


@kernel(forceinline=True, allocates=False)
def weight_count(net: Net) -> int:
    """Return the length of the weight vector: hidden * (inputs + 1) + outputs * (hidden + 1)."""
    # In floating point, since the integer product could overflow.
    if abs(net.hidden * (net.inputs + 1.0)) + abs(net.outputs * (net.hidden + 1.0)) > MAX_WEIGHTS:
        raise ValueError("weight_count(net) must be at most 2**48.")
    return net.hidden * (net.inputs + 1) + net.outputs * (net.hidden + 1)


@kernel(allocates=False)
def check_net(net: Net, weight_length: int, column_count: int, strip_bytes: int) -> None:
    """Raise if a weight vector or table does not match ``net``. The kernels do not check array bounds."""
    if net.inputs < 1 or net.hidden < 1 or net.outputs < 1:
        raise ValueError("net.inputs, net.hidden and net.outputs must each be at least 1.")
    if not TANSIG <= net.activation <= RELU:
        raise ValueError("net.activation must be TANSIG, LOGSIG or RELU.")
    if weight_length != weight_count(net):
        raise ValueError("The length of weights must equal weight_count(net).")
    if column_count != net.inputs + net.outputs + 1 or strip_bytes != 8 * STRIP_WIDTH:
        raise ValueError(
            "X must have net.inputs columns, and a table must be pack(X, Y) with net.outputs in Y."
        )


@kernel(forceinline=True, allocates=False)
def get_activation_gain(net: Net) -> float:
    """Return g such that a unit's output is g * s - (g - 1), with s = relu or logsig of g * preactivation."""
    return 2.0 if net.activation == TANSIG else 1.0


@kernel(forceinline=True, allocates=False)
def get_layer_offsets(net: Net, network_count: int) -> tuple[int, int, int]:
    """Return the offsets of b1 and of the second layer in ``pack_weights``'s output, and its length."""
    unit_count = round_up(network_count * net.hidden, WEIGHT_TILE_ROWS)
    layer2_offset = unit_count * (net.inputs + 1)
    return (
        unit_count * net.inputs,
        layer2_offset,
        layer2_offset + network_count * net.outputs * (net.hidden + 1),
    )


@kernel(allocates=False)
def pack_weights(weights: Floats, net: Net, first_network: int, network_count: int, layers: Floats) -> None:
    """Write ``network_count`` of the concatenated weight vectors to ``layers``, for ``propagate_strips``.

    The layout is every W1, then every b1, both padded to whole tiles, then each output's weights and bias.
    The activation's constant factors are multiplied into the weights.
    """
    hidden, w1_size, gain = net.hidden, net.hidden * net.inputs, get_activation_gain(net)
    rate = 1.0 if net.activation == RELU else gain * SIGMOID_RATE
    b1, layer2_offset, _ = get_layer_offsets(net, network_count)
    for i in range(network_count * w1_size, layer2_offset):
        layers[np.uintp(i)] = 0.0
    for n in range(network_count):
        offset = (first_network + n) * weight_count(net)
        for i in range(w1_size):
            layers[np.uintp(n * w1_size + i)] = rate * load_scalar(weights, offset + i)
        for j in range(hidden):
            layers[np.uintp(b1 + n * hidden + j)] = rate * load_scalar(weights, offset + w1_size + j)
        offset += w1_size + hidden
        for o in range(net.outputs):
            destination, total = layer2_offset + (n * net.outputs + o) * (hidden + 1), 0.0
            for j in range(hidden):
                total += load_scalar(weights, offset + o * hidden + j)
                layers[np.uintp(destination + j)] = gain * load_scalar(weights, offset + o * hidden + j)
            layers[destination + hidden] = (
                load_scalar(weights, offset + net.outputs * hidden + o) - (gain - 1.0) * total
            )


@kernel(allocates=False)
def propagate_strips(
    layers: Floats,
    net: Net,
    network_count: int,
    table: Floats,
    outputs: Floats,
    stride: int,
    units: Floats,
    stores_units: bool,
) -> None:
    """Evaluate packed networks on ``table``, writing output o of network n to row n * net.outputs + o.

    The rows of ``outputs`` are ``stride`` apart. ``units`` is scratch space for CHUNK_UNITS strips. With
    ``stores_units`` it instead receives each unit's s (see ``get_activation_gain``), in whole tiles of rows
    that are ``stride`` apart.
    """
    hidden, lanes, unit_count = net.hidden, table.shape[2], network_count * net.hidden
    b1, layer2_offset, _ = get_layer_offsets(net, network_count)
    biases, unit_stride = layers[b1:], stride if stores_units else lanes
    fuses_activation = net.activation != RELU and net.outputs == 1 and not stores_units
    for strip in range(len(table)):
        input_offset, row_offset, n = strip * table.shape[1] * lanes, strip * lanes, 0
        for chunk_start in range(0, unit_count, CHUNK_UNITS):
            chunk_stop = min(chunk_start + CHUNK_UNITS, unit_count)
            origin = row_offset if stores_units else -chunk_start * lanes
            for unit in range(chunk_start, chunk_stop, WEIGHT_TILE_ROWS):
                compute_preactivations(
                    layers,
                    biases,
                    unit,
                    net.inputs,
                    table,
                    input_offset,
                    units,
                    origin + unit * unit_stride,
                    unit_stride,
                )
            for unit in range(chunk_start, chunk_start if fuses_activation else chunk_stop):
                s = load_strip(units, origin + unit * unit_stride)
                store_vector(
                    units, origin + unit * unit_stride, relu(s) if net.activation == RELU else sigmoid(s)
                )
            start = chunk_start
            while start < chunk_stop:
                first_unit = n * hidden
                stop = min(chunk_stop, first_unit + hidden)
                for o in range(n * net.outputs, (n + 1) * net.outputs):
                    w2, offset = layer2_offset + o * (hidden + 1) - first_unit, o * stride + row_offset
                    y = load_strip(outputs, offset)
                    if start == first_unit:
                        y = broadcast_like(y, load_scalar(layers, w2 + first_unit + hidden))
                    for unit in range(start, stop):
                        s = load_strip(units, origin + unit * unit_stride)
                        y = fma(sigmoid(s) if fuses_activation else s, load_scalar(layers, w2 + unit), y)
                    store_vector(outputs, offset, y)
                start, n = stop, n + (stop == first_unit + hidden)


@kernel(forceinline=True, allocates=False)
def _get_group_size(net: Net) -> int:
    return max(1, min(MAX_GROUP_SIZE, MAX_GROUP_WEIGHTS // weight_count(net)))


@kernel
def compute_population_loss(population: Floats, net: Net, table: Floats, loss: Loss, costs: Floats) -> None:
    """Write each candidate's total ``loss``, computed at the table's precision, to ``costs``."""
    check_net(net, population.shape[1], table.shape[1], table.shape[2] * table.itemsize)
    if len(costs) != len(population):
        raise ValueError("len(costs) must equal len(population).")
    weights = to_float64_matrix(population).reshape(population.size)
    group_size, lanes = _get_group_size(net), table.shape[2]
    stride = BLOCK_STRIPS * lanes
    buffer_strips = CHUNK_UNITS + group_size * net.outputs * BLOCK_STRIPS
    memory = allocate_aligned(buffer_strips * STRIP_WIDTH + get_layer_offsets(net, group_size)[2])
    units = memory.view(table.dtype)
    outputs, layers = units[CHUNK_UNITS * lanes :], units[buffer_strips * lanes :]
    for first_network in range(0, len(costs), group_size):
        network_count = min(group_size, len(costs) - first_network)
        pack_weights(weights, net, first_network, network_count, layers)
        for n in range(network_count):
            costs[first_network + n] = 0.0
        for start in range(0, len(table), BLOCK_STRIPS):
            block = table[start : start + BLOCK_STRIPS]
            propagate_strips(layers, net, network_count, block, outputs, stride, units, False)
            for n in range(network_count):
                total = broadcast_like(load_strip(outputs, 0), 0.0)
                for strip in range(len(block)):
                    offset = n * net.outputs * stride + strip * lanes
                    total = add_strip_loss(total, loss, block, strip, net.outputs, outputs, offset, stride)
                costs[first_network + n] += sum_lanes(total)


@kernel
def population_error(population: Floats, net: Net, table: Floats, squared: bool, costs: Floats) -> None:
    """Write costs[k] = Σ |forward(population[k], net, X) - Y|, or the sum of squares if ``squared``.

    ``population`` is (n_candidates, weight_count(net)), ``table`` is ``pack(X, Y)``, and ``costs`` is
    (n_candidates,).
    """
    compute_population_loss(population, net, table, Loss(SQUARED if squared else ABSOLUTE, 0.0), costs)


@kernel
def predict_into(
    networks: Floats,
    net: Net,
    X: Floats,
    x_offset: Floats,
    x_scale: Floats,
    limits: Floats | None,
    out: Floats,
) -> bool:
    """Write each network's outputs for (X - x_offset) / x_scale to ``out`` (n_networks, n_rows, outputs).

    ``networks`` is (n_networks, weight_count(net)). Returns whether X is within ``limits`` (2, inputs).
    """
    check_net(net, networks.shape[1], X.shape[1] + net.outputs + 1, 8 * STRIP_WIDTH)
    if out.shape != (len(networks), len(X), net.outputs):
        raise ValueError("out must have the shape (len(networks), len(X), net.outputs).")
    if not len(x_offset) == len(x_scale) == net.inputs:
        raise ValueError("x_offset and x_scale must have the length net.inputs.")
    if limits is not None and limits.shape != (2, net.inputs):
        raise ValueError("limits must have the shape (2, net.inputs).")
    stride, is_within = STRIP_WIDTH * max(1, min(BLOCK_STRIPS, 64 // net.inputs)), True
    table, layers = allocate_table(stride, net.inputs), np.empty(get_layer_offsets(net, len(networks))[2])
    outputs = allocate_aligned(len(networks) * net.outputs * stride)
    units = allocate_aligned(CHUNK_UNITS * STRIP_WIDTH)
    pack_weights(networks.reshape(networks.size), net, 0, len(networks), layers)
    for start in range(0, len(X), stride):
        row_count = min(stride, len(X) - start)
        block = table[: (row_count - 1) // STRIP_WIDTH + 1]
        is_within &= fill_columns(block, 0, X[start : start + row_count], x_offset, x_scale, limits)
        propagate_strips(layers, net, len(networks), block, outputs, stride, units, False)
        for network in range(len(networks)):
            for o in range(net.outputs):
                offset = (network * net.outputs + o) * stride
                for row in range(row_count):
                    out[network, np.uintp(start + row), o] = load_scalar(outputs, offset + row)
    return is_within


@kernel
def forward(weights: Floats, net: Net, X: Floats) -> Floats:
    """Return φ(X W1ᵀ + b1) W2ᵀ + b2, of shape (n_rows, net.outputs), where φ is the activation.

    ``X`` is (n_rows, net.inputs). ``weights`` is (weight_count(net),): W1 (hidden, inputs), b1,
    W2 (outputs, hidden) and b2, each in row-major order.
    """
    check_net(net, weights.size, X.shape[1] + net.outputs + 1, 8 * STRIP_WIDTH)
    out = np.empty((1, len(X), net.outputs))
    networks = to_float64_matrix(np.ascontiguousarray(weights).reshape((1, weights.size)))
    predict_into(networks, net, to_float64_matrix(X), np.zeros(X.shape[1]), np.ones(X.shape[1]), None, out)
    return out[0]
