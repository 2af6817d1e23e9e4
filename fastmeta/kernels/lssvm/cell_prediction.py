"""Predictions from the local solutions that ``cell_fit`` fits on the cells of a partition."""

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.lssvm.fit import Cells
from fastmeta.kernels.lssvm.kernel_functions import Similarity, lssvm_predict
from fastmeta.kernels.lssvm.partition import route_rows
from fastmeta.kernels.packing import to_float64_array

MAX_BLOCK_VALUES, MAX_TASK_ROWS = 2**21, 1024


def predict_with_cells(
    cells: Cells,
    landmarks: Floats,
    similarity: Similarity,
    X: Floats,
    x_scaler: AffineScaler,
    pool: ThreadPool,
) -> Floats:
    """Scaled predictions for the unscaled rows X, each from the cell that contains it."""
    predictions = np.empty((len(X), cells["bias"].shape[1]))
    hyperplanes = to_float64_array(cells["hyperplanes"])

    def predict_block(block: slice) -> None:
        scaled = x_scaler.transform(X[block])

        def predict_cell(task: tuple[int, Ints]) -> None:
            index, rows = task
            support = to_float64_array(np.concatenate([landmarks, cells["inputs"][cells["rows"][index]]]))
            alpha, bias = to_float64_array(cells["alpha"][index]), to_float64_array(cells["bias"][index])
            predictions[block][rows] = lssvm_predict(support, alpha, bias, similarity, scaled[rows])

        tasks = [
            (index, rows[start : start + MAX_TASK_ROWS])
            for index, rows in route_rows(scaled, hyperplanes)
            for start in range(0, len(rows), MAX_TASK_ROWS)
        ]
        pool.map(predict_cell, tasks)

    block_rows = max(1, MAX_BLOCK_VALUES // X.shape[1])
    for start in range(0, len(X), block_rows):
        predict_block(slice(start, start + block_rows))
    return predictions


def are_cells_consistent(cells: Cells, landmark_count: int, input_count: int, output_count: int) -> bool:
    """Whether ``predict_with_cells`` stays in bounds on cells read from a file."""
    rows, inputs, leaf_count = cells["rows"], cells["inputs"], len(cells["hyperplanes"]) + 1
    return (
        rows.ndim == 2
        and rows.size > 0
        and rows.dtype.kind == "i"
        and 0 <= rows.min() <= rows.max() < len(inputs)
        and inputs.shape[1:] == (input_count,)
        and cells["hyperplanes"].shape[1:] == (input_count + 1,)
        and cells["core_counts"].shape == (leaf_count,) == (len(rows),)
        and cells["core_counts"].dtype.kind == "i"
        and 1 <= cells["core_counts"].min() <= cells["core_counts"].max() <= rows.shape[1]
        and cells["alpha"].shape == (len(rows), landmark_count + rows.shape[1], output_count)
        and cells["bias"].shape == (len(rows), output_count)
    )
