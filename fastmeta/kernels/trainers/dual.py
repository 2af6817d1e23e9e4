"""Gauss-Newton steps by a rows x rows system, for a network with one output and fewer rows than weights.

Row r of the Jacobian is (v_j φ'_rj x_ra, h_rk), so JJᵀ = (XXᵀ) ∘ (DDᵀ) + HHᵀ with D_rj = v_j φ'_rj. XXᵀ is
the same in every epoch, and the rest costs rows² x hidden, whatever the number of inputs.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, broadcast_like, fma, load_panel, load_scalar, store_vector
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.derivatives import get_row_factors, get_weight_index
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.trainers.state import compute_dot


@kernel(allocates=False)
def _add_outer_products(factors: Floats, scales: Floats, matrix: Floats, size: int) -> None:
    """Add Σ scales[k] factors[k] factors[k]ᵀ to the upper triangle of a matrix of panels."""
    stride = factors.shape[1]
    for p in range(len(matrix)):
        panel = matrix[p]
        for i in range(0, min(size, (p + 1) * PANEL_WIDTH), 2):
            even, odd = load_panel(panel, i * PANEL_WIDTH), load_panel(panel, (i + 1) * PANEL_WIDTH)
            for k in range(len(factors)):
                values = load_panel(factors, k * stride + p * PANEL_WIDTH)
                if len(scales):
                    values = values * load_scalar(scales, k)
                even = fma(values, load_scalar(factors, k * stride + i), even)
                odd = fma(values, load_scalar(factors, k * stride + i + 1), odd)
            store_vector(panel, i * PANEL_WIDTH, even)
            store_vector(panel, (i + 1) * PANEL_WIDTH, odd)


@kernel(allocates=False)
def _clear_matrix(matrix: Floats) -> None:
    zero = broadcast_like(load_panel(matrix, 0), 0.0)
    for offset in range(0, matrix.size, PANEL_WIDTH):
        store_vector(matrix, offset, zero)


@kernel
def build_row_gram(
    weights: Floats, net: Net, sums: Floats, matrices: Floats, size: int, is_first_epoch: bool
) -> None:
    """Write the upper triangle of JJᵀ to ``matrices[0]``. ``matrices[2]`` caches XXᵀ between epochs."""
    inputs, units, slopes, _ = get_row_factors(net, sums)
    matrix, input_gram, scales = matrices[0], matrices[2], np.empty(net.hidden)
    if is_first_epoch:
        _clear_matrix(input_gram)
        _add_outer_products(inputs, scales[:0], input_gram, size)
    for j in range(net.hidden):
        scales[j] = weights[net.hidden * (net.inputs + 1) + j] ** 2
    _clear_matrix(matrix)
    _add_outer_products(slopes, scales, matrix, size)
    for offset in range(0, matrix.size, PANEL_WIDTH):
        store_vector(matrix, offset, load_panel(matrix, offset) * load_panel(input_gram, offset))
    _add_outer_products(units, scales[:0], matrix, size)


@kernel(allocates=False)
def compute_right_side(weights: Floats, net: Net, sums: Floats, shrinkage: float, out: Floats) -> None:
    """out = e - shrinkage J w, which is 0 in the padding."""
    inputs, units, slopes, errors = get_row_factors(net, sums)
    w2 = net.hidden * len(inputs)
    for r in range(len(out)):
        out[r] = errors[r]
    for j in range(len(units)):
        output_weight, unit = shrinkage * weights[w2 + j], units[j]
        for r in range(len(out)):
            out[r] -= output_weight * unit[r]
        for a in range(len(inputs) if j < net.hidden else 0):
            factor = output_weight * weights[get_weight_index(net, j * len(inputs) + a)]
            slope, values = slopes[j], inputs[a]
            for r in range(len(out)):
                out[r] -= factor * slope[r] * values[r]


@kernel
def apply_dual_step(
    weights: Floats, net: Net, sums: Floats, shrinkage: float, solution: Floats, out: Floats
) -> None:
    """out = (1 - shrinkage) w - Jᵀ solution."""
    inputs, units, slopes, _ = get_row_factors(net, sums)
    w2, deltas = net.hidden * len(inputs), np.empty(len(solution))
    for j in range(len(units)):
        out[w2 + j] = (1.0 - shrinkage) * weights[w2 + j] - compute_dot(solution, units[j])
    for j in range(net.hidden):
        slope = slopes[j]
        for r in range(len(solution)):
            deltas[r] = solution[r] * slope[r]
        for a in range(len(inputs)):
            i = get_weight_index(net, j * len(inputs) + a)
            out[i] = (1.0 - shrinkage) * weights[i] - weights[w2 + j] * compute_dot(deltas, inputs[a])
