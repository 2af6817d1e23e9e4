"""Validation of the data that an objective is built from."""

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.packing import to_float64_array


def check_training_data(X: ArrayLike, y: ArrayLike, min_rows: int) -> tuple[Floats, Floats]:
    """X and y as finite float64 matrices with the same number of rows."""
    inputs, targets = to_float64_array(X), to_float64_array(y)
    if inputs.ndim != 2 or targets.ndim not in (1, 2) or 0 in (*inputs.shape[1:], *targets.shape[1:]):
        raise ValueError(
            "X must have the shape (row_count, input_count), and y (row_count,) or "
            f"(row_count, output_count); got {inputs.shape} and {targets.shape}."
        )
    if len(inputs) != len(targets):
        raise ValueError(f"X has {len(inputs)} rows but y has {len(targets)}.")
    if len(inputs) < min_rows:
        raise ValueError(f"X must have at least {min_rows} rows for this objective; got {len(inputs)}.")
    for name, values in (("X", inputs), ("y", targets)):
        if not np.isfinite(values).all():
            raise ValueError(
                f"{name} has NaN or an infinite value in row {np.argwhere(~np.isfinite(values))[0, 0]}."
            )
    return inputs, targets.reshape(len(targets), -1)
