"""The operators of a real-coded genetic algorithm."""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.random import RngState, draw_integer, uniform

# Up to this length, a branch-free linear search is faster than a binary search.
MAX_LINEAR_SEARCH_LENGTH = 64


@kernel(allocates=False)
def fitness(costs: Floats, out: Floats) -> None:
    """``out[i] = min(costs) / costs[i]``: 1 for the best, and 0 for a non-finite cost (1 if all are).

    If a cost is zero or negative, all are first shifted so that the minimum equals their mean excess over it.

    Shapes: ``costs`` and ``out`` (n,).
    """
    if len(out) != len(costs):
        raise ValueError("costs and out must have the same length.")
    min_cost, mean_cost, finite_count = np.inf, 0.0, 0
    for i in range(len(costs)):
        if abs(costs[i]) < np.inf:
            min_cost = costs[i] if costs[i] < min_cost else min_cost
            mean_cost += costs[i] / len(costs)
            finite_count += 1
    scale = min_cost if min_cost > 0.0 else mean_cost / finite_count * len(costs) - min_cost
    if not 0.0 < scale < np.inf:
        scale = 1.0
    for i in range(len(costs)):
        out[i] = 1.0 / (1.0 + (costs[i] - min_cost) / scale) if abs(costs[i]) < np.inf else finite_count == 0


@kernel(allocates=False)
def roulette(state: RngState, weights: Floats, chosen: Ints) -> None:
    """Fill ``chosen`` with indices, each equal to i with probability ``weights[i] / sum(weights)``.

    Shapes: ``weights`` (n,), overwritten by its cumulative sum; ``chosen`` (draws,), int64.
    """
    if len(weights) == 0:
        raise ValueError("weights must have at least one value.")
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
        weights[i] = total
    for i in range(len(chosen)):
        threshold, start, length = uniform(state) * total, 0, len(weights)
        while length > MAX_LINEAR_SEARCH_LENGTH:
            half = length >> 1
            start += half * (weights[start + half - 1] <= threshold)
            length -= half
        offset = 0
        for k in range(length - 1):
            offset += weights[np.uintp(start + k)] <= threshold
        chosen[i] = start + offset


@kernel(allocates=False)
def arithmetic_crossover(state: RngState, first: Floats, second: Floats) -> None:
    """At one random index, replace the values (a, b) by ``(a + u (b - a), b + u (a - b))``, u uniform.

    Shapes: ``first`` and ``second`` (dim,), both modified in place.
    """
    if len(first) != len(second) or len(first) == 0:
        raise ValueError("first and second must have the same nonzero length.")
    index = draw_integer(state, len(first))
    u, a, b = uniform(state), first[index], second[index]
    first[index] = a + u * (b - a)
    second[index] = b + u * (a - b)


@kernel(allocates=False)
def nonuniform_mutation(
    state: RngState, genes: Floats, lower: Floats, upper: Floats, progress: float
) -> None:
    """Add ``(bound - gene) u (1 - progress)²`` to one random gene, with u uniform and either bound.

    Shapes: ``genes`` (dim,), modified in place; ``lower`` and ``upper`` (dim,). ``progress`` is from 0 to 1.
    """
    if len(lower) != len(genes) or len(upper) != len(genes) or len(genes) == 0:
        raise ValueError("genes, lower and upper must have the same nonzero length.")
    index = draw_integer(state, len(genes))
    bound = upper[index] if uniform(state) < 0.5 else lower[index]
    genes[index] += (bound - genes[index]) * uniform(state) * (1.0 - progress) * (1.0 - progress)
