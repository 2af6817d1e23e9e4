"""Operators shared by the differential evolution methods."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.random import COUNTER_STEP, RngState, draw_integer, draw_uniform_at


@kernel(forceinline=True, allocates=False)
def draw_distinct_index(state: RngState, count: int, a: int, b: int, c: int) -> int:
    """A uniform index below ``count`` that differs from ``a``, ``b`` and ``c``."""
    while True:
        index = draw_integer(state, count)
        if index != a and index != b and index != c:
            return index


@kernel(forceinline=True, allocates=False)
def apply_binomial_crossover(state: RngState, parent: Floats, trial: Floats, rate: float) -> int:
    """Keep each value of ``trial`` with probability ``rate``, else copy it from ``parent``. Both are (dim,).

    The value at one random index is always kept. Returns the number of values kept.
    """
    forced_index = draw_integer(state, len(trial))
    forced_value, counter, kept_count = trial[forced_index], state[0], 0
    for j in range(len(trial)):
        counter += COUNTER_STEP
        mutant_value, parent_value, is_kept = trial[j], parent[j], draw_uniform_at(counter) < rate
        trial[j] = mutant_value if is_kept else parent_value
        kept_count += is_kept | (j == forced_index)
    trial[forced_index], state[0] = forced_value, counter
    return kept_count


@kernel(forceinline=True, allocates=False)
def repair_to_midpoint(mutant: float, parent: float, lower: float, upper: float) -> float:
    """``mutant`` or, if it violates a bound, the midpoint of that bound and ``parent``."""
    return 0.5 * (parent + lower) if mutant < lower else 0.5 * (parent + upper) if mutant > upper else mutant


@kernel(allocates=False)
def compute_lehmer_mean(values: Floats, weights: Floats) -> float:
    """``sum(w * v**2) / sum(w * v)`` over the positive, finite ``weights``; 0 if that is undefined."""
    total = square_total = 0.0
    for i in range(len(weights)):
        if 0.0 < weights[i] < np.inf:
            total += weights[i] * values[i]
            square_total += weights[i] * values[i] * values[i]
    return square_total / total if 0.0 < total < np.inf else 0.0
