"""Rows packed for the SIMD kernels.

A table has the shape (strips, columns, lanes). A strip holds one vector of consecutive rows for each
column: the inputs, then the targets, then the row weights, which are positive in real rows and 0 in the
padding. They should have a mean of 1, since the trainers divide sums by the number of rows.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    REGISTER_WIDTH,
    STRIP_WIDTH,
    absolute,
    allocate_aligned,
    broadcast_like,
    define_elementwise,
    load_column,
    load_scalar,
    store_vector,
    sum_lanes,
)
from fastmeta._utils.array_types import Floats

_subtract_clipped = define_elementwise(lambda value, low, high: value - value.clip(low, high))


@kernel(allocates=False)
def is_within_limits(values: Floats, limits: Floats) -> bool:
    """Whether ``limits[0] <= values <= limits[1]`` everywhere. ``limits`` is (2, columns) and finite."""
    column_count = values.shape[1]
    if limits.shape != (2, column_count):
        raise ValueError("limits must have the shape (2, values.shape[1]).")
    if values.size == 0:
        return True
    excess = broadcast_like(load_column(values, 0, 0), 0.0)
    for row in range(0, len(values), REGISTER_WIDTH):
        for column in range(column_count):
            raw = load_column(values, column, row)
            low, high = load_scalar(limits, column), load_scalar(limits, column_count + column)
            excess = excess + absolute(_subtract_clipped(raw, low, high))
    return sum_lanes(excess) == 0.0


@kernel(allocates=False)
def fill_columns(
    table: Floats, first_column: int, values: Floats, offset: Floats, scale: Floats, limits: Floats | None
) -> bool:
    """Write (values - offset) / scale into ``table`` from ``first_column`` on, and set the row weights to 1.

    The padding repeats the last row. Returns ``is_within_limits(values, limits)``, which costs no extra pass
    here, or True if ``limits`` is None.
    """
    if values.size == 0:
        return True
    excess, column_count = broadcast_like(load_column(values, 0, 0), 0.0), values.shape[1]
    for strip in range(len(table)):
        for lane in range(STRIP_WIDTH):
            table[strip, table.shape[1] - 1, lane] = 1.0 if strip * STRIP_WIDTH + lane < len(values) else 0.0
        for lane in range(0, STRIP_WIDTH, REGISTER_WIDTH):
            start = (strip * table.shape[1] + first_column) * STRIP_WIDTH + lane
            for column in range(column_count):
                raw = load_column(values, column, strip * STRIP_WIDTH + lane)
                if limits is not None:
                    low, high = load_scalar(limits, column), load_scalar(limits, column_count + column)
                    excess = excess + absolute(_subtract_clipped(raw, low, high))
                scaled = (raw - load_scalar(offset, column)) / load_scalar(scale, column)
                store_vector(table, start + column * STRIP_WIDTH, scaled)
    return sum_lanes(excess) == 0.0


@kernel
def allocate_table(row_count: int, column_count: int) -> Floats:
    """An uninitialized float64 table for ``column_count`` inputs and targets."""
    strip_count = (row_count + STRIP_WIDTH - 1) // STRIP_WIDTH
    shape = (strip_count, column_count + 1, STRIP_WIDTH)
    return allocate_aligned(strip_count * (column_count + 1) * STRIP_WIDTH).reshape(shape)


@kernel
def to_float64_matrix(values: Floats) -> Floats:
    """A matrix of any dtype and layout as a C-contiguous float64 one, copied only if necessary."""
    return np.ascontiguousarray(np.asarray(values, np.float64))


@kernel
def pack(X: Floats, Y: Floats) -> Floats:
    """Pack inputs ``X`` (rows, inputs) and targets ``Y`` (rows, outputs) for the network kernels.

    Returns a float64 table of shape (⌈rows / lanes⌉, inputs + outputs + 1, lanes), where ``lanes`` depends on
    the CPU: table[s, :, k] = (*X[r], *Y[r], 1) for r = s * lanes + k. The padding has 0 in the last column.
    """
    if len(X) != len(Y):
        raise ValueError("X and Y must have the same number of rows.")
    column_count = X.shape[1] + Y.shape[1]
    table, offset, scale = allocate_table(len(X), column_count), np.zeros(column_count), np.ones(column_count)
    fill_columns(table, 0, to_float64_matrix(X), offset, scale, None)
    fill_columns(table, X.shape[1], to_float64_matrix(Y), offset, scale, None)
    return table


@kernel(allocates=False)
def count_rows(table: Floats) -> int:
    """The number of rows in ``table``, without the padding."""
    row_count = max(0, len(table) - 1) * table.shape[2]
    for lane in range(table.shape[2] if len(table) else 0):
        row_count += table[len(table) - 1, table.shape[1] - 1, lane] > 0
    return row_count


@kernel(allocates=False)
def update_column_limits(values: Floats, limits: Floats) -> None:
    """Update the running minimum ``limits[0]`` and maximum ``limits[1]`` of each column of ``values``."""
    for row in range(len(values)):
        for i in range(values.shape[1]):
            value = values[row, i]
            limits[0, i] = value if value < limits[0, i] else limits[0, i]
            limits[1, i] = value if value > limits[1, i] else limits[1, i]


@kernel(allocates=False)
def accumulate_column_moments(values: Floats, offset: Floats, scale: Floats, moments: Floats) -> None:
    """Add each column's Σz to ``moments[0]`` and Σz² to ``moments[1]``, for z = (values - offset) / scale."""
    for row in range(len(values)):
        for i in range(values.shape[1]):
            scaled = (values[row, i] - offset[i]) / scale[i]
            moments[0, i] += scaled
            moments[1, i] += scaled * scaled
