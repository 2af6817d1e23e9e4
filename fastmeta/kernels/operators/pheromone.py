"""Ant colony operators over candidate sets. ``values`` and ``pheromone`` have one row for each variable."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    STRIP_WIDTH,
    broadcast_like,
    define_elementwise,
    load_strip,
    round_up,
    store_vector,
)
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.random import COUNTER_STEP, RngState, draw_uniform_at, get_counter, uniform

# Without a floor, unpicked values decay to subnormal numbers, which are slow on many CPUs.
MIN_PHEROMONE = 1e-300

_is_nonnegative = define_elementwise(lambda x: x.replace_where(">=", 0.0, 1.0).replace_where("<", 0.0, 0.0))


@kernel(allocates=False)
def candidate_sets(state: RngState, lower: Floats, upper: Floats, values: Floats) -> None:
    """``values[j, k] = lower[j] + u (upper[j] - lower[j])``, with u uniform on [0, 1).

    Shapes: ``lower`` and ``upper`` (dim,); ``values`` (dim, set_size).
    """
    if len(lower) != len(values) or len(upper) != len(values):
        raise ValueError("lower and upper must have one value for each row of values.")
    for j in range(len(values)):
        for k in range(values.shape[1]):
            values[j, k] = lower[j] + uniform(state) * (upper[j] - lower[j])


@kernel
def pick_values(state: RngState, values: Floats, pheromone: Floats, picks: Ints, ants: Floats) -> None:
    """Set ``picks[j, i] = k`` and ``ants[i, j] = values[j, k]``, drawing k in proportion to ``pheromone[j]``.

    Shapes: ``values`` and ``pheromone`` (dim, set_size); ``picks`` (dim, n), int64; ``ants`` (n, dim).
    """
    dim, set_size = values.shape
    if pheromone.shape != (dim, set_size) or picks.shape != (dim, len(ants)) or ants.shape[1] != dim:
        raise ValueError(
            "values and pheromone must have shape (dim, set_size), picks (dim, n), ants (n, dim)."
        )
    if set_size == 0:
        raise ValueError("values must have at least one column.")
    counter, draws = get_counter(state), np.zeros(round_up(len(ants), STRIP_WIDTH))
    for j in range(dim):
        total = 0.0
        for k in range(set_size):
            total += pheromone[j, k]
        for i in range(len(ants)):
            counter += COUNTER_STEP
            draws[i] = draw_uniform_at(counter) * total
        # Vectorized roulette: each draw is replaced by the number of cumulative sums that it reaches.
        for start in range(0, len(ants), STRIP_WIDTH):
            thresholds = load_strip(draws, start)
            indices, cumulative_sum = broadcast_like(thresholds, 0.0), 0.0
            for k in range(set_size - 1):
                cumulative_sum += pheromone[j, k]
                indices = indices + _is_nonnegative(thresholds - cumulative_sum)
            store_vector(draws, start, indices)
        for i in range(len(ants)):
            picks[j, i] = pick = int(draws[i]) if 0.0 <= draws[i] < set_size else 0
            ants[i, j] = values[j, pick]
    state[0] = counter


@kernel(allocates=False)
def update_pheromone(pheromone: Floats, picks: Ints, deposits: Floats, evaporation: float) -> None:
    """``pheromone *= 1 - evaporation``, then ``pheromone[j, picks[j, i]] += deposits[i]``.

    Shapes: ``pheromone`` (dim, set_size); ``picks`` (dim, n), int64, skipped if negative; ``deposits`` (n,).
    """
    dim, set_size = pheromone.shape
    if picks.shape[0] != dim or picks.shape[1] != len(deposits):
        raise ValueError("picks must have shape (len(pheromone), len(deposits)).")
    for j in range(dim):
        for k in range(set_size):
            pheromone[j, k] = max(pheromone[j, k] * (1.0 - evaporation), MIN_PHEROMONE)
        for i in range(len(deposits)):
            if picks[j, i] >= set_size:
                raise ValueError("picks must be less than the number of columns of pheromone.")
            if picks[j, i] >= 0:
                pheromone[j, picks[j, i]] += deposits[i]
