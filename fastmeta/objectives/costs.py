"""Validation of the costs that a user's code returns."""

import array
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats


def parse_costs(values: Any, row_count: int, message_prefix: str) -> Floats:
    """``values`` as one number for each of ``row_count`` candidates. Errors start with ``message_prefix``."""
    costs = np.asarray(values)
    if costs.dtype.kind not in "fiub":
        if costs.dtype.kind != "O":
            raise ValueError(f"{message_prefix} real numbers; got dtype {costs.dtype}.")
        costs = np.array([parse_cost(value) for value in costs.ravel()])
    if costs.size != row_count or costs.squeeze().ndim > 1:
        raise ValueError(
            f"{message_prefix} one cost for each of the {row_count} rows; got shape {costs.shape}."
        )
    return costs.ravel()


def parse_cost(value: Any) -> float:
    """``value`` as a float. Unlike ``float``, it rejects strings and complex NumPy scalars."""
    try:
        return array.array("d", [value.item() if isinstance(value, np.ndarray | np.generic) else value])[0]
    except TypeError, ValueError:
        raise ValueError(f"fun must return one real number for a candidate; got {value!r}.") from None
