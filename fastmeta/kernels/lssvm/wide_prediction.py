"""Predictions for many inputs, with ‖x - z‖² = ‖x‖² + ‖z‖² - 2 xᵀz as a matrix product on centered rows.

That needs half of the arithmetic of differences. Its rounding error is proportional to the squared norms, so
it is used only where they are small beside the kernel's squared width.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    STRIP_WIDTH,
    allocate_aligned,
    broadcast_like,
    define_elementwise,
    fma,
    load_strip,
    store_vector,
)
from fastmeta._numba.tiles import WEIGHT_TILE_ROWS, compute_preactivations
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.lssvm.kernel_functions import (
    MATERN_32,
    MATERN_52,
    RBF,
    Similarity,
    compute_kernel_panel,
)

MIN_INPUTS, MAX_SQUARED_NORM_RATIO = 32, 64.0

# The first keeps the products finite, and the second removes negative rounding errors.
_clip_input = define_elementwise(lambda x: x.clip(-1e150, 1e150))
_clip_negative = define_elementwise(lambda x: x.replace_where("<", 0.0, 0.0))


class CenteredSupport(NamedTuple):
    """``factors`` is -2 (support - center). It and ``squared_norms`` are padded with zeros to whole tiles."""

    center: Floats
    factors: Floats
    squared_norms: Floats


def center_support(support: Floats, similarity: Similarity) -> CenteredSupport | None:
    """None if ``lssvm_predict`` is as fast or more accurate."""
    row_count, input_count = support.shape
    if input_count < MIN_INPUTS or similarity.kind not in (RBF, MATERN_32, MATERN_52):
        return None
    center, factors = support.mean(axis=0), np.zeros((row_count + -row_count % WEIGHT_TILE_ROWS, input_count))
    np.subtract(support, center, out=factors[:row_count])
    squared_norms = np.einsum("ij,ij->i", factors, factors)
    if not squared_norms.max() <= MAX_SQUARED_NORM_RATIO * similarity.parameter:
        return None
    factors *= -2.0
    return CenteredSupport(center, factors, squared_norms)


@kernel
def predict_from_products(
    support: CenteredSupport, alpha: Floats, bias: Floats, similarity: Similarity, X: Floats
) -> Floats:
    """As ``lssvm_predict``, whose checks of the shapes it omits."""
    center, factors, squared_norms = support
    input_count, panel_rows = len(center), len(factors) * STRIP_WIDTH // PANEL_WIDTH
    strip, lanes = allocate_aligned(input_count * STRIP_WIDTH), np.empty(STRIP_WIDTH)
    values = allocate_aligned(len(factors) * STRIP_WIDTH).reshape((1, panel_rows, PANEL_WIDTH))
    predictions = np.empty((len(X), len(bias)))
    for start in range(0, len(X), STRIP_WIDTH):
        for lane in range(STRIP_WIDTH):
            row = min(start + lane, len(X) - 1)
            for i in range(input_count):
                strip[i * STRIP_WIDTH + lane] = X[row, i] - center[i]
        norms = broadcast_like(load_strip(strip, 0), 0.0)
        for offset in range(0, len(strip), STRIP_WIDTH):
            x = _clip_input(load_strip(strip, offset))
            store_vector(strip, offset, x)
            norms = fma(x, x, norms)
        for j in range(0, len(factors), WEIGHT_TILE_ROWS):
            compute_preactivations(
                factors, squared_norms, j, input_count, strip, 0, values, j * STRIP_WIDTH, STRIP_WIDTH
            )
            for offset in range(j * STRIP_WIDTH, (j + WEIGHT_TILE_ROWS) * STRIP_WIDTH, STRIP_WIDTH):
                store_vector(values, offset, _clip_negative(load_strip(values, offset) + norms))
        # Given the statistics, this applies the profile to each element, whatever their layout.
        compute_kernel_panel(X, panel_rows, X, 0, similarity, values, values[0])
        for output in range(len(bias)):
            total = broadcast_like(norms, bias[output])
            for j in range(len(alpha)):
                total = fma(load_strip(values, j * STRIP_WIDTH), alpha[j, output], total)
            store_vector(lanes, 0, total)
            for lane in range(min(STRIP_WIDTH, len(X) - start)):
                predictions[start + lane, output] = lanes[lane]
    return predictions
