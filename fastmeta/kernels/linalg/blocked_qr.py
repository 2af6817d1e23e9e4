"""The R factor of a tall matrix's QR decomposition, computed from one cache-sized block of rows at a time."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled

_BLOCK_ELEMENTS = 2**16


def compute_qr_triangle(get_rows: Callable[[slice], Floats], row_count: int, column_count: int) -> Floats:
    """R with RᵀR = AᵀA, where ``get_rows(slice)`` returns rows of A. A that is not tall is returned as is."""
    if row_count <= column_count:
        return get_rows(slice(row_count))
    triangle = np.zeros((column_count, column_count), order="F")
    block_rows = max(256, _BLOCK_ELEMENTS // column_count)
    lapack_block_size = min(column_count, 4 + column_count // 16)
    for start in range(0, row_count, block_rows):
        raise_if_cancelled()
        block = get_rows(slice(start, start + block_rows))
        triangle = lapack.dtpqrt(0, lapack_block_size, triangle, block, overwrite_a=True)[0]
    return triangle
