"""Calling a vectorized objective in its own layout: one candidate a row or, as in SciPy, one a column."""

import contextlib
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.objectives.costs import parse_costs

type Layout = Literal["rows", "columns"] | None  # None until detected
_MESSAGE_PREFIX = "With vectorized=True, fun must return"


def evaluate_batch(
    fun: Callable[..., Any], args: tuple[Any, ...], layout: Layout, points: Floats
) -> tuple[Floats, Layout]:
    """(one cost for each row of ``points``, the layout of ``fun`` as far as it is now known)."""
    row_count, dim = points.shape
    if layout is not None or points.size == 1:
        batch = points.T if layout == "columns" else points
        return parse_costs(fun(batch.copy(), *args), row_count, _MESSAGE_PREFIX), layout
    if row_count != dim:
        return _detect_layout(fun, args, points)
    # Both layouts return the right number of costs for a square batch, so it is evaluated in two parts.
    leading_costs, layout = evaluate_batch(fun, args, None, points[:-1])
    last_cost, layout = evaluate_batch(fun, args, layout, points[-1:])
    return np.concatenate([leading_costs, last_cost]), layout


def _detect_layout(fun: Callable[..., Any], args: tuple[Any, ...], points: Floats) -> tuple[Floats, Layout]:
    """``evaluate_batch`` for a non-square batch, where only one layout gives the right number of costs."""

    def compute_costs(batch: Floats) -> Floats:
        values = fun(batch.copy(), *args)
        # A function that is not vectorized would return the expected count for a single candidate.
        if np.ndim(values) == 0:
            raise ValueError(
                f"{_MESSAGE_PREFIX} one cost for each of the {len(points)} rows; got {values!r}."
            )
        return parse_costs(values, len(points), _MESSAGE_PREFIX)

    try:
        return compute_costs(points), "rows" if len(points) > 1 else None
    except ValueError, IndexError, TypeError, AssertionError:  # what code raises for an unexpected shape
        with contextlib.suppress(Exception):
            return compute_costs(points.T), "columns"
        raise
