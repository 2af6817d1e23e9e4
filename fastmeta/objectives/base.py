"""The base class of the built-in objectives."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats


class Objective:
    """A cost function with its ``bounds``, of shape (dim, 2).

    ``evaluate(candidates, costs, data)`` writes one cost for each row of ``candidates``. All three are
    C-contiguous float64 arrays. ``candidates`` is a copy, and ``data`` is flat and read-only, so threads can
    share it. A row's cost must not depend on the other rows. If ``evaluate`` is a kernel, a whole search runs
    without the interpreter.
    """

    # Whether a search passes each batch unsplit, and so checks the clock only between batches.
    requires_full_batches = False
    # Whether ``evaluate`` leaves the candidates unmodified, so that a direct call need not copy them.
    preserves_candidates = False
    # Whether ``evaluate`` can raise an exception in a search, which rules out running it in a ``prange``.
    may_raise = True

    def __init__(self, evaluate: Callable[[Floats, Floats, Floats], None], data: Floats, bounds: Floats):
        self.evaluate = evaluate
        self.data = data
        self.bounds = bounds

    def __call__(self, candidates: ArrayLike) -> Floats:
        """One cost for each row, or a single cost for a single vector."""
        points = np.asarray(candidates, dtype=np.float64)
        if points.ndim not in (1, 2) or points.shape[-1] != len(self.bounds):
            raise ValueError(
                f"This objective takes candidates of {len(self.bounds)} values, one a row; "
                f"got shape {points.shape}."
            )
        rows = np.require(points, None, ("C", "A", "W")) if self.preserves_candidates else points.copy()
        rows = np.atleast_2d(rows)
        costs = np.empty(len(rows))
        if len(rows):
            self.evaluate(rows, costs, self.data)
        return costs if points.ndim == 2 else costs[0]
