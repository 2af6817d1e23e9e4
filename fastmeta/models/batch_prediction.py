"""Prediction in blocks of rows, which bounds memory, allows Ctrl-C and uses threads."""

from collections.abc import Callable

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool

MAX_BLOCK_ROWS, MAX_BLOCK_VALUES, MAX_BLOCK_OPERATIONS = 2**14, 2**18, 10**8


def predict_in_blocks(
    predict: Callable[[Floats], Floats],
    X: Floats,
    output_count: int,
    operations_per_row: int,
    n_jobs: int | None,
) -> Floats:
    """Return ``predict(X)``, of shape (len(X), output_count). ``predict`` must be row-wise."""
    block_rows = max(
        64, min(MAX_BLOCK_ROWS, MAX_BLOCK_VALUES // X.shape[1], MAX_BLOCK_OPERATIONS // operations_per_row)
    )
    if len(X) <= block_rows:
        return predict(X)
    out = np.empty((len(X), output_count))

    def predict_block(start: int) -> None:
        out[start : start + block_rows] = predict(X[start : start + block_rows])

    with ThreadPool(n_jobs) as pool:
        pool.map(predict_block, range(0, len(X), block_rows))
    return out
