"""The inverse of A = UᵀU from its factor on panels: V = U⁻ᵀ in place, then A⁻¹ = VᵀV, one panel a call."""

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, broadcast_like, fma, load_panel, load_scalar, store_vector
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.cholesky import forward_substitute

# This many rows of a panel stay in the L1 cache while the earlier panels are multiplied by them.
_L1_BLOCK_ROWS = 2048 // PANEL_WIDTH


@kernel(allocates=False)
def invert_factor_panel(factor: Floats, size: int, p: int, scratch: Floats) -> None:
    """Replace panel ``p`` of U, from its diagonal block down, by that of V, with zero padding.

    Panels must be inverted in ascending order. ``scratch`` is one panel.
    """
    height, first_row = factor.shape[1], p * PANEL_WIDTH
    for i in range(first_row, height):
        store_vector(scratch, i * PANEL_WIDTH, broadcast_like(load_panel(factor, 0), 0.0))
    for lane in range(min(PANEL_WIDTH, size - first_row)):
        scratch[first_row + lane, lane] = 1.0
    forward_substitute(factor, scratch, first_row, height, 0, height)
    for i in range(first_row, height):
        store_vector(factor, (p * height + i) * PANEL_WIDTH, load_panel(scratch, i * PANEL_WIDTH))


@kernel(allocates=False)
def add_inverse_panel(inverse_factor: Floats, p: int, panel: Floats) -> None:
    """Add panel ``p`` of A⁻¹ to ``panel``, down to its diagonal block. It reads V's panels up to ``p``."""
    height, width, columns = inverse_factor.shape[1], PANEL_WIDTH, inverse_factor[p]
    for block_start in range(p * width, height, _L1_BLOCK_ROWS):
        end = min(block_start + _L1_BLOCK_ROWS, height) * width
        for i in range(0, (p + 1) * width, 4):
            column = i // width * height * width + i % width  # the offset of V[0, i]
            r0, r1 = load_panel(panel, i * width), load_panel(panel, (i + 1) * width)
            r2, r3 = load_panel(panel, (i + 2) * width), load_panel(panel, (i + 3) * width)
            offset = block_start * width
            while offset < end:
                x = load_panel(columns, offset)
                r0 = fma(x, load_scalar(inverse_factor, column + offset), r0)
                r1 = fma(x, load_scalar(inverse_factor, column + offset + 1), r1)
                r2 = fma(x, load_scalar(inverse_factor, column + offset + 2), r2)
                r3 = fma(x, load_scalar(inverse_factor, column + offset + 3), r3)
                offset += width
            store_vector(panel, i * width, r0)
            store_vector(panel, (i + 1) * width, r1)
            store_vector(panel, (i + 2) * width, r2)
            store_vector(panel, (i + 3) * width, r3)
