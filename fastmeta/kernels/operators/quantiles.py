"""Draws from symmetric distributions by a table of quantiles, in place of a power or tangent a value.

A table is a piecewise linear map from a tail probability, of 31 bits, to the magnitude that is exceeded with
that probability. It has 32 pieces an octave, so a probability's exponent and first mantissa bits are its
index, and it is accurate to about 0.1%.
"""

import functools
import math
import statistics

import numpy as np
lazy from scipy.special import erfc

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.random import COUNTER_STEP, mix_bits

_OCTAVE_COUNT, _INDEX_BITS = 31, 5
_FRACTION_BITS, _FIRST_INDEX = 52 - _INDEX_BITS, 1023 << _INDEX_BITS
_INDICES = np.arange((_OCTAVE_COUNT << _INDEX_BITS) + 1, dtype=np.int64)
_KNOTS = ((_FIRST_INDEX + _INDICES) << _FRACTION_BITS).view(np.float64)  # from 1 to 2³¹
_PROBABILITIES = _KNOTS[:-1] / _KNOTS[-1]


def _build_table(magnitudes: Floats) -> Floats:
    """The (intercept, slope) of each piece, from the ``magnitudes`` at _PROBABILITIES."""
    slopes = np.diff(magnitudes, append=0.0) / np.diff(_KNOTS)
    return np.column_stack([magnitudes - slopes * _KNOTS[:-1], slopes]).ravel()


NORMAL_TABLE = _build_table(-np.vectorize(statistics.NormalDist().inv_cdf)(0.5 * _PROBABILITIES))
CAUCHY_TABLE = _build_table(1 / np.tan(0.5 * math.pi * _PROBABILITIES))
ARCSINE_TABLE = _build_table(
    np.cos(0.5 * math.pi * _PROBABILITIES)
)  # the sine, or cosine, of a uniform angle


@functools.lru_cache(maxsize=64)
def compute_levy_table(beta: float) -> Floats:
    """The table of Mantegna's (1994) step ``sigma u / |v| ** (1 / beta)``, with u and v standard normal."""
    numerator = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    sigma = (numerator / (math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2))) ** (1 / beta)
    # P(|step| > sigma s) is the mean over v of erfc(s |v| ** (1 / beta) / √2), integrated here over log |v|.
    log_v, log_s = np.arange(-40, 2.5, 0.15), np.linspace(-10, 24 / beta, 1000)
    weights = np.exp(log_v - 0.5 * np.exp(2 * log_v))
    tails = (erfc(np.exp(log_s[:, None] + log_v / beta) / math.sqrt(2)) * weights).sum(axis=1) / weights.sum()
    log_quantiles = np.interp(np.log(1 / _PROBABILITIES - 1), np.log(1 / tails - 1), log_s)
    return _build_table(sigma * np.exp(log_quantiles))


@kernel(forceinline=True, allocates=False)
def draw_word_pair(counter: np.uint64) -> tuple[np.uint64, int, int]:
    """(the next counter, two words of 32 random bits)."""
    bits = mix_bits(counter + COUNTER_STEP)
    return counter + COUNTER_STEP, np.int64(bits >> 32), np.int64(bits) & 0xFFFFFFFF  # type: ignore[return-value]


@kernel(forceinline=True, allocates=False)
def look_up_quantile(table: Floats, word: int) -> float:
    """The draw for a 32-bit ``word``: its lowest bit is the sign, and the others are the tail probability."""
    knot = np.float64(word >> 1 | 1)
    index = np.uintp(2 * ((knot.view(np.int64) >> _FRACTION_BITS) - _FIRST_INDEX))
    magnitude = np.float64(table[index] + knot * table[index + np.uintp(1)])
    return np.int64(magnitude.view(np.int64) ^ (word << 63)).view(np.float64)
