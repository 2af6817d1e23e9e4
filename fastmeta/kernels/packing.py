"""Conversion of users' arrays to packed tables, a block of rows at a time, with no intermediate copy."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastmeta._numba.arrays import view_any_layout
from fastmeta._numba.simd import STRIP_WIDTH, allocate_aligned
from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.table import fill_columns

BLOCK_ROWS = 2**14


def to_float64_array(values: Any) -> Floats:
    """``values`` as a writable, C-contiguous float64 array: the one type that the kernels compile for."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray:
        return values
    return np.array(values, dtype=np.float64, order="C")


def pack_rows(
    X: Floats,
    Y: Floats,
    x_scaler: AffineScaler,
    y_scaler: AffineScaler,
    row_indices: Ints | None = None,
    row_weights: Floats | None = None,
) -> Floats:
    """The float64 table of the scaled X and Y, at ``row_indices`` or in all rows.

    ``row_weights`` (len(X),) must be positive.
    """
    row_count, column_count = len(X if row_indices is None else row_indices), X.shape[1] + Y.shape[1] + 1
    strip_count = -(-row_count // STRIP_WIDTH)
    table = allocate_aligned(strip_count * column_count * STRIP_WIDTH).reshape(-1, column_count, STRIP_WIDTH)
    for start in range(0, row_count, BLOCK_ROWS):
        raise_if_cancelled()
        stop = start + BLOCK_ROWS
        block = slice(start, stop) if row_indices is None else row_indices[start:stop]
        strips = table[start // STRIP_WIDTH : stop // STRIP_WIDTH]
        fill_columns(strips, 0, view_any_layout(X[block]), x_scaler.offset, x_scaler.scale, None)
        fill_columns(strips, X.shape[1], view_any_layout(Y[block]), y_scaler.offset, y_scaler.scale, None)
    if row_weights is not None:
        padded = np.zeros(strip_count * STRIP_WIDTH)
        padded[:row_count] = row_weights if row_indices is None else row_weights[row_indices]
        table[:, -1] = padded.reshape(strip_count, STRIP_WIDTH)
    return table


def copy_with_header(table: Floats, dtype: DTypeLike, header_size: int) -> Floats:
    """A flat float64 array: ``header_size`` uninitialized values, then ``table``'s bytes as ``dtype``."""
    ratio = 8 // np.dtype(dtype).itemsize  # float64 strips in one strip of ``dtype``
    strip_count, column_count = -(-len(table) // ratio), table.shape[1]
    data = allocate_aligned(header_size + strip_count * column_count * STRIP_WIDTH)
    converted = data[header_size:].view(dtype).reshape(strip_count, column_count, ratio, STRIP_WIDTH)
    converted[-1] = 0
    for i in range(ratio):
        converted[: len(table[i::ratio]), :, i] = table[i::ratio]
    return data
