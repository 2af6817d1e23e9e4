"""Chaotic and space-filling initializers. All have the signature of ``initialization.sample_uniform``."""

import math

import numpy as np
lazy from scipy.stats import qmc

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.random import RngState, draw_integer, uniform

TENT, LOGISTIC, CIRCLE = range(3)
SOBOL_BITS = 30


@kernel(allocates=False)
def sample_chaotic_map(
    state: RngState, lower: Floats, upper: Floats, parameters: Floats, out: Floats
) -> None:
    """One orbit from a random start, row by row. ``parameters`` are the kind of map, then its constants."""
    kind, a, b = parameters[0], parameters[1], parameters[-1]
    z = uniform(state)
    for i in range(len(out)):
        for j in range(len(lower)):
            previous = z
            if kind == TENT:
                z = z / a if z < a else (1.0 - z) / (1.0 - a)
            elif kind == LOGISTIC:
                z = a * z * (1.0 - z)
            else:
                z = (z + b - a / math.tau * math.sin(math.tau * z)) % 1.0
            if z == previous or not 0.0 < z < 1.0:  # rounding can end an orbit at a fixed point
                z = uniform(state)
            out[i, j] = lower[j] + z * (upper[j] - lower[j])


@kernel(allocates=False)
def sample_good_points(
    state: RngState, lower: Floats, upper: Floats, parameters: Floats, out: Floats
) -> None:
    """Row i, from 1, is at the fractions ``i * parameters mod 1`` of the ranges (Hua and Wang, 1981)."""
    for i in range(len(out)):
        for j in range(len(lower)):
            out[i, j] = lower[j] + (i + 1) * parameters[j] % 1.0 * (upper[j] - lower[j])


def compute_good_point(population: int, dim: int) -> Floats:
    """``2 cos(2 π j / p)`` for j from 1 to ``dim``, where p is the least prime of at least ``2 dim + 3``."""
    prime = 2 * dim + 3
    while any(prime % divisor == 0 for divisor in range(3, math.isqrt(prime) + 1, 2)):
        prime += 2
    return 2 * np.cos(math.tau * np.arange(1, dim + 1) / prime)


@kernel(allocates=False)
def sample_sobol(state: RngState, lower: Floats, upper: Floats, parameters: Floats, out: Floats) -> None:
    """The points of ``compute_sobol_integers``, with a random digital shift of each variable.

    Unshifted, the second point is the center of the box, where most classic functions have their minimum.
    """
    for j in range(len(lower)):
        shift = draw_integer(state, 1 << SOBOL_BITS)
        for i in range(len(out)):
            fraction = (int(parameters[i * len(lower) + j]) ^ shift) / (1 << SOBOL_BITS)
            out[i, j] = lower[j] + fraction * (upper[j] - lower[j])


def compute_sobol_integers(population: int, dim: int) -> Floats:
    """The first points of the Sobol sequence, times ``2 ** SOBOL_BITS``."""
    sequence = qmc.Sobol(dim, scramble=False, bits=SOBOL_BITS)
    return sequence.random_base2((population - 1).bit_length())[:population] * 2**SOBOL_BITS


@kernel(allocates=False)
def sample_latin_hypercube(
    state: RngState, lower: Floats, upper: Floats, parameters: Floats, out: Floats
) -> None:
    """One uniform value in each of ``len(out)`` equal intervals of each range, in a random order."""
    for j in range(len(lower)):
        for i in range(len(out)):
            row = draw_integer(state, i + 1)
            out[i, j] = out[row, j]
            out[row, j] = lower[j] + (i + uniform(state)) / len(out) * (upper[j] - lower[j])
