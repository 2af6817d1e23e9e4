"""The LSSVM's evidence and its exact gradient, from one inverse. The symbols are those of ``exact``.

With scale = yᵀalpha / (n - 1), the cost ½ (n - 1) log scale + ½ log(det A · 1ᵀh) is the negative restricted
log likelihood, less a constant. Its differential is ½ tr(W dA), with
W = A⁻¹ - hhᵀ / 1ᵀh - alpha alphaᵀ / scale. The costs of several outputs are averaged, without constant ones.

The kernel must have a width of 1, so the caller divides X by the widths, and applies any chain rule.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import get_python_function, kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    absolute,
    allocate_aligned,
    broadcast_like,
    define_elementwise,
    fma,
    load_panel,
    load_scalar,
    round_up,
    store_vector,
    subtract_product,
    sum_lanes,
)
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.linalg.cholesky import allocate_panel, allocate_panel_matrix, factorize_cholesky
from fastmeta.kernels.linalg.cholesky_inverse import add_inverse_panel, invert_factor_panel
from fastmeta.kernels.lssvm.exact import ExactSolution, add_noise, build_solution
from fastmeta.kernels.lssvm.kernel_functions import (
    LAPLACE,
    PLUS_LAPLACE,
    Similarity,
    compute_panel_with_slopes,
    transpose_rows,
)

# A longer evaluation is interpreted, a panel at a time, so that it responds to Ctrl-C.
MAX_COMPILED_OPERATIONS = 2**31
# The inputs and gradients of this many rows stay in the L1 cache.
_L1_BLOCK_ROWS = 64

_copy_sign = define_elementwise(lambda magnitude, x: magnitude.call_intrinsic("copysign", x))


class EvidenceGradient(NamedTuple):
    """The cost, which is NaN if A is singular, and its derivatives."""

    cost: float
    log_scales: Floats  # (column_count,), by the logarithm of a factor on each column of X
    inputs: Floats  # (input_term_count, row_count, term_column_count), by X itself
    log_amplitude: float  # of the second term
    log_noise: Floats  # (row_count,)
    targets: Floats  # (row_count, output_count)


class EvidenceWorkspace:
    """The matrices of one system size, reused between evaluations. It serves one thread at a time."""

    def __init__(self, row_count: int, term_count: int) -> None:
        self._factor = allocate_panel_matrix(row_count)
        # The slopes of each term, as packed upper triangles, so that no distance is computed twice.
        slope_rows = _get_slope_start(len(self._factor))
        self._slopes = allocate_aligned(term_count * slope_rows * PANEL_WIDTH).reshape(
            term_count, -1, PANEL_WIDTH
        )
        self._row_count = row_count

    def differentiate_evidence(
        self, X: Floats, Y: Floats, similarity: Similarity, noise: Floats, input_term_count: int = 0
    ) -> EvidenceGradient:
        """The leading ``input_term_count`` terms get the derivatives ``inputs``; the others ``log_scales``.

        ``Y`` must have a first row of zeros, so that a constant output has a scale of exactly zero.
        """
        row_count, term_count = self._row_count, 1 + (similarity.kind >= PLUS_LAPLACE)
        if not (
            len(X) == len(Y) == len(noise) == row_count >= 2
            and input_term_count <= term_count == len(self._slopes)
        ):
            raise ValueError(
                f"Expected {row_count} rows, at least two, and {len(self._slopes)} terms; got X of shape "
                f"{X.shape}, Y {Y.shape}, noise {noise.shape} and {similarity}."
            )
        is_long = row_count**2 * (row_count + 8 * X.shape[1]) > MAX_COMPILED_OPERATIONS
        differentiate = get_python_function(_differentiate) if is_long else _differentiate
        gradient = differentiate(X, Y, similarity, noise, input_term_count, self._factor, self._slopes)
        return gradient._replace(inputs=gradient.inputs[:, :row_count, : X.shape[1] // term_count])


@kernel
def compute_evidence_cost(solution: ExactSolution, Y: Floats) -> tuple[float, Floats]:
    """(the cost, 1 / (scale · the number of outputs that vary) or else 0 for each output)."""
    degrees_of_freedom, output_weights, log_scale_sum, varying_count = (
        len(Y) - 1,
        np.zeros(Y.shape[1]),
        0.0,
        0,
    )
    for output in range(Y.shape[1]):
        scale = 0.0
        for i in range(len(Y)):
            scale += solution.alpha[i, output] * (Y[i, output] - solution.bias[output]) / degrees_of_freedom
        if scale != 0.0:
            output_weights[output] = 1.0 / scale
            log_scale_sum, varying_count = log_scale_sum + np.log(scale), varying_count + 1
    if not varying_count:
        return 0.0, output_weights
    for output in range(Y.shape[1]):
        output_weights[output] /= varying_count
    return 0.5 * (degrees_of_freedom * log_scale_sum / varying_count + solution.log_volume), output_weights


@kernel(forceinline=True)
def _get_slope_start(p: int) -> int:
    return p * (p + 1) // 2 * PANEL_WIDTH


@kernel
def _differentiate(
    X: Floats,
    Y: Floats,
    similarity: Similarity,
    noise: Floats,
    input_term_count: int,
    factor: Floats,
    slopes: Floats,
) -> EvidenceGradient:
    (row_count, column_count), term_count, is_definite = X.shape, len(slopes), True
    transposed, panel = allocate_panel(column_count), allocate_panel(factor.shape[1])
    for p in range(len(factor)):
        raise_if_cancelled()
        start, point_count = _get_slope_start(p), min(row_count, (p + 1) * PANEL_WIDTH)
        transpose_rows(X, p, transposed)
        compute_panel_with_slopes(
            X,
            point_count,
            transposed,
            similarity,
            factor[p],
            slopes[0][start:],
            slopes[term_count - 1][start:],
        )
        add_noise(factor[p], p, noise)
        is_definite = is_definite and factorize_cholesky(factor, row_count, 0.0, p, p + 1, 0)
    solution = build_solution(factor, is_definite, np.empty(0), Y)
    cost, output_weights = compute_evidence_cost(solution, Y)
    low_rank, by_targets = _build_low_rank(solution, output_weights, factor.shape[1])
    packed, by_inputs = _pack_terms(X, term_count, input_term_count, factor.shape[1])
    by_log_scales, by_log_noise, by_log_amplitude = np.zeros(column_count), np.zeros(row_count), 0.0
    term_width = column_count // term_count
    for p in range(len(factor) if np.isfinite(cost) and cost != 0.0 else 0):
        raise_if_cancelled()
        point_count = min(row_count, (p + 1) * PANEL_WIDTH)
        invert_factor_panel(factor, row_count, p, panel)
        _compute_weight_panel(factor, low_rank, noise, p, panel, by_log_noise)
        transpose_rows(X, p, transposed)
        for term in range(term_count):
            term_slopes, amplitude = (
                slopes[term][_get_slope_start(p) :],
                similarity.parameter if term else 1.0,
            )
            total = _weigh_slopes(term_slopes, panel, point_count, amplitude)
            is_laplace = term == 1 or similarity.kind % PLUS_LAPLACE == LAPLACE
            if term < input_term_count:
                _accumulate_input_gradient(
                    packed[term], point_count, p, term_slopes, is_laplace, by_inputs[term]
                )
            else:
                columns = term * term_width, (term + 1) * term_width
                _accumulate_scale_gradient(
                    X, point_count, transposed, columns, term_slopes, is_laplace, by_log_scales
                )
            if term:
                by_log_amplitude += total
                for i in range(p * PANEL_WIDTH, point_count):  # the term is 1 on the diagonal
                    by_log_amplitude += amplitude * by_log_noise[i] / noise[i]
    return EvidenceGradient(cost, by_log_scales, by_inputs, by_log_amplitude, by_log_noise, by_targets)


@kernel
def _build_low_rank(solution: ExactSolution, output_weights: Floats, height: int) -> tuple[Floats, Floats]:
    """(L with W = A⁻¹ - LᵀL, padded to ``height`` columns; the derivatives by the targets)."""
    h, alpha, h_sum = solution.ones_solution, solution.alpha, 0.0
    low_rank, by_targets = np.zeros((1 + alpha.shape[1], height)), np.empty(alpha.shape)
    for value in h:
        h_sum += value
    for i in range(len(h)):
        low_rank[0, i] = h[i] / np.sqrt(h_sum)
        for output in range(alpha.shape[1]):
            low_rank[1 + output, i] = alpha[i, output] * np.sqrt(output_weights[output])
            by_targets[i, output] = alpha[i, output] * output_weights[output]
    return low_rank, by_targets


@kernel
def _pack_terms(X: Floats, term_count: int, packed_count: int, height: int) -> tuple[Floats, Floats]:
    """(the columns of the leading terms, padded with zeros to whole panels; zeros of the same shape)."""
    term_width = X.shape[1] // term_count
    shape = packed_count, height, round_up(term_width, PANEL_WIDTH)
    packed, zeros = np.zeros(shape), np.zeros(shape)
    for term in range(packed_count):
        for i in range(len(X)):
            for j in range(term_width):
                packed[term, i, j] = X[i, term * term_width + j]
    return packed, zeros


@kernel(allocates=False)
def _compute_weight_panel(
    inverse_factor: Floats, low_rank: Floats, noise: Floats, p: int, panel: Floats, by_log_noise: Floats
) -> None:
    """Write panel ``p`` of W's strict upper triangle, and the derivatives that its diagonal gives."""
    first_row = p * PANEL_WIDTH
    for i in range(first_row + PANEL_WIDTH):
        row = broadcast_like(load_panel(panel, 0), 0.0)
        for offset in range(0, low_rank.size, low_rank.shape[1]):
            row = subtract_product(
                row, load_panel(low_rank, offset + first_row), load_scalar(low_rank, offset + i)
            )
        store_vector(panel, i * PANEL_WIDTH, row)
    add_inverse_panel(inverse_factor, p, panel)
    for i in range(first_row, min(len(noise), first_row + PANEL_WIDTH)):
        by_log_noise[i] = 0.5 * noise[i] * panel[i, i - first_row]
        for lane in range(i - first_row + 1):
            panel[i, lane] = 0.0


@kernel(allocates=False)
def _weigh_slopes(slopes: Floats, weights: Floats, point_count: int, amplitude: float) -> float:
    """Multiply the panel ``slopes`` by ``amplitude`` and the panel ``weights``, and return its sum."""
    total = broadcast_like(load_panel(slopes, 0), 0.0)
    for offset in range(0, point_count * PANEL_WIDTH, PANEL_WIDTH):
        product = load_panel(slopes, offset) * load_panel(weights, offset) * amplitude
        store_vector(slopes, offset, product)
        total = total + product
    return sum_lanes(total)


@kernel(allocates=False)
def _accumulate_scale_gradient(
    X: Floats,
    point_count: int,
    transposed: Floats,
    columns: tuple[int, int],
    slopes: Floats,
    is_laplace: bool,
    gradient: Floats,
) -> None:
    """Subtract Σ slopes · Δ², or Σ slopes · |Δ|, for each of the range ``columns``."""
    (start, stop), stride = columns, X.shape[1]
    # Three columns at a time hide the latency of a multiply-add. Past the end, the last is repeated.
    for j0 in range(start, stop, 3):
        j1, j2 = min(j0 + 1, stop - 1), min(j0 + 2, stop - 1)
        s0 = s1 = s2 = broadcast_like(load_panel(slopes, 0), 0.0)
        x0, x1 = load_panel(transposed, j0 * PANEL_WIDTH), load_panel(transposed, j1 * PANEL_WIDTH)
        x2 = load_panel(transposed, j2 * PANEL_WIDTH)
        for i in range(point_count):
            d0, d1 = x0 - load_scalar(X, i * stride + j0), x1 - load_scalar(X, i * stride + j1)
            d2, slope = x2 - load_scalar(X, i * stride + j2), load_panel(slopes, i * PANEL_WIDTH)
            if is_laplace:
                s0, s1, s2 = (
                    fma(absolute(d0), slope, s0),
                    fma(absolute(d1), slope, s1),
                    fma(absolute(d2), slope, s2),
                )
            else:
                s0, s1, s2 = fma(d0 * d0, slope, s0), fma(d1 * d1, slope, s1), fma(d2 * d2, slope, s2)
        gradient[j0] -= sum_lanes(s0)
        if j1 > j0:
            gradient[j1] -= sum_lanes(s1)
        if j2 > j1:
            gradient[j2] -= sum_lanes(s2)


@kernel(allocates=False)
def _accumulate_input_gradient(
    packed: Floats, point_count: int, p: int, slopes: Floats, is_laplace: bool, gradient: Floats
) -> None:
    """Add the derivatives by both rows of each pair.

    Vectors run along the inputs, so that neither row needs a sum over lanes. Tied inputs under LAPLACE get
    opposite subgradients, which cancel in any chain rule that keeps them tied.
    """
    stride = packed.shape[1]
    for block_start in range(0, point_count, _L1_BLOCK_ROWS):
        for j in range(0, stride, PANEL_WIDTH):
            for lane in range(0, PANEL_WIDTH, 2):
                column = (p * PANEL_WIDTH + lane) * stride + j
                x0, x1 = load_panel(packed, column), load_panel(packed, column + stride)
                s0 = s1 = broadcast_like(x0, 0.0)
                for i in range(block_start, min(block_start + _L1_BLOCK_ROWS, point_count)):
                    offset = i * stride + j
                    row = load_panel(packed, offset)
                    d0, d1 = x0 - row, x1 - row
                    if is_laplace:
                        d0, d1 = _copy_sign(1.0, d0), _copy_sign(1.0, d1)
                    g0 = load_scalar(slopes, i * PANEL_WIDTH + lane)
                    g1 = load_scalar(slopes, i * PANEL_WIDTH + lane + 1)
                    s0, s1 = subtract_product(s0, d0, g0), subtract_product(s1, d1, g1)
                    store_vector(gradient, offset, fma(d1, g1, fma(d0, g0, load_panel(gradient, offset))))
                store_vector(gradient, column, load_panel(gradient, column) + s0)
                store_vector(gradient, column + stride, load_panel(gradient, column + stride) + s1)
