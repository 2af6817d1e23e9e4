"""Cholesky routines for a matrix larger than the CPU's cache, split into cancellable tasks for threads.

One panel at a time would read the whole factor from memory for each. Here a band of its rows stays cached
while it is applied to many panels. No sum is regrouped, so the bits do not depend on the thread count.
"""

import functools

import numpy as np

from fastmeta._numba.simd import PANEL_WIDTH, allocate_aligned, round_up
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled
from fastmeta.kernels.linalg.cholesky import allocate_panel, factorize_cholesky, forward_substitute

BAND_ROWS = 128
BAND_PANEL_COUNT = BAND_ROWS // PANEL_WIDTH
_PANEL_ROWS_PER_TASK = 200_000  # bounds the time between cancellation checks


def factorize_cholesky_blocked(matrix: Floats, size: int, shift: float, pool: ThreadPool) -> bool:
    """As ``factorize_cholesky``, for all the panels."""
    height = -(-size // 4) * 4

    def solve_band(band_start: int, panel_indices: range) -> None:
        band_stop = band_start + BAND_ROWS
        for p in panel_indices:
            forward_substitute(matrix, matrix[p], band_start, band_stop, band_start, band_stop)

    def update_trailing_rows(band_start: int, panel_indices: range) -> None:
        band_stop = band_start + BAND_ROWS
        for p in panel_indices:
            update_stop = min(height, (p + 1) * PANEL_WIDTH)
            forward_substitute(matrix, matrix[p], band_start, band_stop, band_stop, update_stop)

    for panel_start in range(0, len(matrix), BAND_PANEL_COUNT):
        band_start, panel_stop = panel_start * PANEL_WIDTH, min(panel_start + BAND_PANEL_COUNT, len(matrix))
        if not factorize_cholesky(matrix, size, shift, panel_start, panel_stop, band_start):
            return False
        trailing = range(panel_stop, len(matrix))
        task_count = min(len(trailing), max(pool.thread_count, len(trailing) * size // _PANEL_ROWS_PER_TASK))
        tasks = [trailing[i::task_count] for i in range(task_count)]
        for phase in (solve_band, update_trailing_rows):
            pool.map(functools.partial(phase, band_start), tasks)
    return True


def forward_substitute_blocked(factor: Floats, columns: Floats, start: int) -> Floats:
    """U⁻ᵀ columns, for the diagonal block of U that begins at row ``start``, a multiple of four."""
    (row_count, column_count), stop = columns.shape, start + len(columns)
    height, panel_count = round_up(stop, 4), -(-column_count // PANEL_WIDTH)
    panels = allocate_aligned(panel_count * height * PANEL_WIDTH).reshape(panel_count, height, PANEL_WIDTH)
    panels[:, stop:] = panels[-1, start:] = 0.0
    for index, panel in enumerate(panels):
        block = columns[:, index * PANEL_WIDTH : (index + 1) * PANEL_WIDTH]
        panel[start:stop, : block.shape[1]] = block
    for band_start in range(start, height, BAND_ROWS):
        raise_if_cancelled()
        for panel in panels:
            forward_substitute(
                factor, panel, band_start, min(height, band_start + BAND_ROWS), band_start, height
            )
    return panels[:, start:stop].transpose(1, 0, 2).reshape(row_count, -1)[:, :column_count]


def compute_inverse_diagonal_blocked(factor: Floats, size: int, pool: ThreadPool) -> Floats:
    """The diagonal of A⁻¹, padded to whole panels."""

    def compute_band_diagonal(first_column: int) -> Floats:
        first_rows = range(first_column, min(size, first_column + BAND_ROWS), PANEL_WIDTH)
        panels = {first_row: allocate_panel(size) for first_row in first_rows}
        for first_row, panel in panels.items():
            panel[first_row:] = np.eye(len(panel) - first_row, PANEL_WIDTH)
        for band_start in range(first_column, size, BAND_ROWS):
            raise_if_cancelled()
            for first_row, panel in panels.items():
                start, stop = max(band_start, first_row), min(len(panel), band_start + BAND_ROWS)
                forward_substitute(factor, panel, start, stop, start, len(panel))
        solved_panels = [panel[first_row:] for first_row, panel in panels.items()]
        return np.concatenate([np.einsum("ij,ij->j", panel, panel) for panel in solved_panels])

    return np.concatenate(pool.map(compute_band_diagonal, range(0, size, BAND_ROWS)))
