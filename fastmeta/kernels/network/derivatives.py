"""A network's loss, gradient and Gauss-Newton matrix, summed over blocks of rows.

The Jacobian is never formed. Its column for the weight from input a to unit j is v_j φ'_j x_a, so JᵀJ
needs only the sums of (φ'_j φ'_k)(x_a x_b). These are symmetric in both pairs, which saves up to half of
the arithmetic, and are the same for every output.
"""

import numpy as np

from fastmeta._numba.arrays import view_flat
from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    STRIP_WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_scalar,
    load_strip,
    sqrt,
    store_vector,
    subtract_product,
    sum_lanes,
)
from fastmeta._numba.tiles import WEIGHT_TILE_ROWS
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.linalg.products import (
    PAIR_SCRATCH_ROWS,
    accumulate_dot_products,
    accumulate_pair_dot_products,
)
from fastmeta.kernels.network.activations import RELU, relu_derivative
from fastmeta.kernels.network.forward import (
    Net,
    check_net,
    get_activation_gain,
    get_layer_offsets,
    pack_weights,
    propagate_strips,
    weight_count,
)
from fastmeta.kernels.network.losses import Loss, add_strip_loss, differentiate_strip_loss

# The derivative orders. ROW_FACTORS is the gradient, followed by the factors of each row's Jacobian.
VALUE, GRADIENT, CURVATURE, ROW_FACTORS = range(4)
BLOCK_ROWS = 384


@kernel(forceinline=True, allocates=False)
def _count_triangle_entries(count: int) -> int:
    return count * (count + 1) // 2


@kernel(forceinline=True, allocates=False)
def _get_moment_offsets(net: Net) -> tuple[int, int, int, int]:
    """Return the offsets in ``sums`` of the first-layer, mixed and second-layer moments, and the length."""
    layer1_offset = 1 + weight_count(net)
    mixed_offset = layer1_offset + _count_triangle_entries(net.hidden) * _count_triangle_entries(
        net.inputs + 1
    )
    layer2_offset = mixed_offset + net.hidden * (net.inputs + 1) * (net.hidden + 1)
    return layer1_offset, mixed_offset, layer2_offset, layer2_offset + (net.hidden + 1) ** 2


@kernel(allocates=False)
def count_sums(net: Net, order: int) -> int:
    """Return the length of ``sums``: the loss, then Jᵀe from GRADIENT on, then the moments for CURVATURE."""
    if order == VALUE:
        return 1
    return _get_moment_offsets(net)[3] if order == CURVATURE else 1 + weight_count(net)


@kernel(forceinline=True, allocates=False)
def count_row_factors(net: Net) -> int:
    """Return the number of values that ROW_FACTORS stores after the gradient for each table row."""
    return net.inputs + 2 * net.hidden + 3


@inline_in_kernels
def _get_factor_matrix(net: Net, sums: Floats) -> Floats:
    factors = sums[1 + weight_count(net) :]
    return factors.reshape((count_row_factors(net), len(factors) // count_row_factors(net)))


@inline_in_kernels
def get_row_factors(net: Net, sums: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return views of the inputs, hidden outputs, activation slopes and errors of a single-output net.

    Each has one column per table row, and the first two end with a bias row. All but the inputs are scaled
    by the square root of the row's curvature weight.
    """
    factors, unit_row = _get_factor_matrix(net, sums), net.inputs + 1
    slope_row = unit_row + net.hidden + 1
    return factors[:unit_row], factors[unit_row:slope_row], factors[slope_row:-1], factors[-1]


@kernel
def _list_row_pairs(first_start: int, first_count: int, second_start: int, second_count: int) -> Ints:
    """Return all index pairs from two ranges or, if they are the same range, each unordered pair once."""
    pairs = np.empty((first_count * second_count, 2), np.int64)
    pair_count = 0
    for i in range(first_count):
        for j in range(i + 1 if first_start == second_start else second_count):
            pairs[pair_count, 0], pairs[pair_count, 1] = first_start + i, second_start + j
            pair_count += 1
    return pairs[:pair_count]


@kernel
def accumulate_derivatives(
    weights: Floats, net: Net, table: Floats, loss: Loss, order: int, sums: Floats
) -> None:
    """Fill ``sums`` (see ``count_sums``) with ``loss`` and its derivatives up to ``order``, over ``table``.

    Jᵀe is half of the loss's gradient, and rows are reweighted so that JᵀJ approximates half of its Hessian.
    """
    check_net(net, len(weights), table.shape[1], table.shape[2] * table.itemsize)
    inputs, hidden, outputs, column_count = net.inputs, net.hidden, net.outputs, table.shape[1]
    # The rows of the workspace. A row of ones follows the inputs and the units, for the biases.
    unit_row = inputs + 1
    slope_row = unit_row + hidden + WEIGHT_TILE_ROWS
    delta_row = slope_row + hidden
    error_row = delta_row + hidden
    workspace_rows = error_row + outputs + (PAIR_SCRATCH_ROWS if order == CURVATURE else 0)
    block_strips = min(BLOCK_ROWS // STRIP_WIDTH, max(1, len(table)))
    stride = block_strips * STRIP_WIDTH + 8  # an odd number of cache lines avoids conflict misses
    memory = allocate_aligned(workspace_rows * stride + get_layer_offsets(net, 1)[2])
    rows = memory[: workspace_rows * stride].reshape((workspace_rows, stride))
    layers = memory[workspace_rows * stride :]
    units, errors = memory[unit_row * stride :], memory[error_row * stride :]
    pack_weights(weights, net, 0, 1, layers)
    w2, gain = hidden * (inputs + 1), get_activation_gain(net)
    layer1_offset, mixed_offset, layer2_offset, _ = _get_moment_offsets(net)
    for i in range(count_sums(net, order)):
        sums[i] = 0.0

    for start in range(0, len(table), block_strips):
        stop = min(start + block_strips, len(table))
        length = (stop - start) * STRIP_WIDTH
        propagate_strips(layers, net, 1, table[start:stop], errors, stride, units, order != VALUE)
        zero = broadcast_like(load_strip(table, 0), 0.0)
        total = zero
        for strip in range(start, stop):
            offset, source = (strip - start) * STRIP_WIDTH, strip * column_count * STRIP_WIDTH
            total = add_strip_loss(total, loss, table, strip, outputs, errors, offset, stride)
            if order == VALUE:
                continue
            curvature = differentiate_strip_loss(loss, table, strip, outputs, errors, offset, stride)
            # Errors are divided by row_factor and the other factors multiplied by it: Jᵀe is unchanged.
            row_factor = zero + 1.0 if order == GRADIENT else sqrt(curvature)
            for i in range(inputs):
                store_vector(rows, i * stride + offset, load_strip(table, source + i * STRIP_WIDTH))
            store_vector(rows, inputs * stride + offset, zero + 1.0)
            store_vector(rows, (unit_row + hidden) * stride + offset, row_factor)
            for j in range(hidden):
                s = load_strip(units, j * stride + offset)
                slope = (
                    relu_derivative(s)
                    if net.activation == RELU
                    else subtract_product(s, s, s) * (gain * gain)
                )
                delta = zero
                for o in range(outputs):
                    delta = fma(
                        load_strip(errors, o * stride + offset),
                        load_scalar(weights, w2 + o * hidden + j),
                        delta,
                    )
                store_vector(rows, (delta_row + j) * stride + offset, delta * slope)
                store_vector(rows, (slope_row + j) * stride + offset, slope * row_factor)
                store_vector(units, j * stride + offset, fma(s, gain, 1.0 - gain) * row_factor)
            for o in range(0 if order == GRADIENT else outputs):
                # The constant turns the padding's 0 / 0 into 0.
                error = load_strip(errors, o * stride + offset) / (row_factor + 1e-300)
                store_vector(errors, o * stride + offset, error)
        sums[0] += sum_lanes(total)
        if order >= GRADIENT:
            accumulate_dot_products(rows, length, delta_row, hidden, 0, inputs + 1, sums[1:], inputs + 1)
            accumulate_dot_products(
                rows, length, error_row, outputs, unit_row, hidden + 1, sums[1 + w2 :], hidden + 1
            )
        if order == ROW_FACTORS:
            factors = _get_factor_matrix(net, sums)
            for i in range(len(factors)):
                row = i if i <= unit_row + hidden else i + WEIGHT_TILE_ROWS - 1
                row = error_row if i == len(factors) - 1 else row
                for offset in range(0, length, STRIP_WIDTH):
                    destination = i * factors.shape[1] + start * STRIP_WIDTH + offset
                    store_vector(factors, destination, load_strip(rows, row * stride + offset))
        if order == CURVATURE:
            slope_pairs = _list_row_pairs(slope_row, hidden, slope_row, hidden)
            input_pairs = _list_row_pairs(0, unit_row, 0, unit_row)
            accumulate_pair_dot_products(rows, length, slope_pairs, input_pairs, sums[layer1_offset:])
            slope_input_pairs = _list_row_pairs(slope_row, hidden, 0, unit_row)
            unit_pairs = _list_row_pairs(unit_row, hidden + 1, inputs, 1)
            accumulate_pair_dot_products(rows, length, slope_input_pairs, unit_pairs, sums[mixed_offset:])
            accumulate_dot_products(
                rows, length, unit_row, hidden + 1, unit_row, hidden + 1, sums[layer2_offset:], hidden + 1
            )


@kernel(forceinline=True, allocates=False)
def get_weight_index(net: Net, sum_index: int) -> int:
    """Map an index of Jᵀe, where each bias directly follows its unit's weights, to a weight index."""
    layer_start, unit_count, fan_in = 0, net.hidden, net.inputs
    if sum_index >= unit_count * (fan_in + 1):
        layer_start, unit_count, fan_in = unit_count * (fan_in + 1), net.outputs, net.hidden
    unit, source = divmod(sum_index - layer_start, fan_in + 1)
    return layer_start + (unit * fan_in + source if source < fan_in else unit_count * fan_in + unit)


@kernel(allocates=False)
def extract_gradient(
    out: Floats, net: Net, sums: Floats, scale: float, weight_decay: float, weights: Floats
) -> None:
    """Write the gradient of scale * loss + weight_decay * ‖weights‖² to ``out``, in the weights' order."""
    for sum_index in range(len(out)):
        i = get_weight_index(net, sum_index)
        out[i] = 2.0 * (scale * sums[1 + sum_index] + weight_decay * weights[i])


@kernel(forceinline=True, allocates=False)
def _get_column_offset(matrix: Floats, column: int) -> int:
    lane = column & (PANEL_WIDTH - 1)
    return (column - lane) * matrix.shape[1] + lane


@kernel(allocates=False)
def build_gauss_newton_matrix(weights: Floats, net: Net, sums: Floats, matrix: Floats) -> None:
    """Write the upper triangle of JᵀJ to the panel matrix ``matrix``, indexed in the order of Jᵀe."""
    hidden, fan_in = net.hidden, net.inputs + 1
    layer1_offset, mixed_offset, layer2_offset, _ = _get_moment_offsets(net)
    w2, entries = hidden * fan_in, view_flat(matrix)
    for k in range(hidden):
        for j in range(k + 1):
            coupling = 0.0
            for o in range(net.outputs):
                w2_row = w2 + o * hidden
                coupling += load_scalar(weights, w2_row + j) * load_scalar(weights, w2_row + k)
            source = layer1_offset + (_count_triangle_entries(k) + j) * _count_triangle_entries(fan_in)
            for b in range(fan_in):
                column = _get_column_offset(matrix, k * fan_in + b) + j * fan_in * PANEL_WIDTH
                for a in range(b + 1):
                    value = coupling * load_scalar(sums, source + a)
                    entries[np.uintp(column + a * PANEL_WIDTH)] = value
                    if j < k:
                        mirrored = _get_column_offset(matrix, k * fan_in + a)
                        entries[np.uintp(mirrored + (j * fan_in + b) * PANEL_WIDTH)] = value
                source += b + 1
    for o in range(net.outputs):
        first_row = w2 + o * (hidden + 1)
        for k in range(hidden + 1):
            column = _get_column_offset(matrix, first_row + k)
            for j in range(hidden):
                weight = load_scalar(weights, w2 + o * hidden + j)
                for i in range(j * fan_in, (j + 1) * fan_in):
                    moment = load_scalar(sums, mixed_offset + i * (hidden + 1) + k)
                    entries[np.uintp(column + i * PANEL_WIDTH)] = weight * moment
            for i in range(w2, first_row + k + 1):
                value = (
                    load_scalar(sums, layer2_offset + (i - first_row) * (hidden + 1) + k)
                    if i >= first_row
                    else 0.0
                )
                entries[np.uintp(column + i * PANEL_WIDTH)] = value
