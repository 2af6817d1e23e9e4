"""Counter-based random numbers (SplitMix64) whose whole state is a ``uint64`` array.

Each value is a hash of a counter and uses one step of it, so filling an array vectorizes and gives the
same numbers as drawing them one by one.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

RngState = NDArray[np.uint64]

COUNTER_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER, _SECOND_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_BITS_OF_ONE = np.uint64(0x3FF0000000000000)
_HIGH_MANTISSA_MASK = np.uint64((2**21 - 1) << 31)
_TAIL_START, _LAYER_AREA = 3.6541528853610088, 0.00492867323399


def _build_ziggurat() -> tuple[Floats, Floats]:
    """Widths and heights of 256 layers of equal area under the normal curve (Marsaglia and Tsang, 2000)."""
    widths = [_LAYER_AREA / math.exp(-0.5 * _TAIL_START**2), _TAIL_START]
    while len(widths) < 256:
        widths.append(math.sqrt(-2 * math.log(_LAYER_AREA / widths[-1] + math.exp(-0.5 * widths[-1] ** 2))))
    edges = np.array([*widths, 0.0])
    return edges, np.exp(-0.5 * edges**2)


_LAYER_WIDTHS, _LAYER_HEIGHTS = _build_ziggurat()


@kernel(forceinline=True, allocates=False)
def mix_bits(counter: np.uint64) -> np.uint64:
    """64 random bits for one value of the counter."""
    z = (counter ^ (counter >> 30)) * _FIRST_MULTIPLIER
    z = (z ^ (z >> 27)) * _SECOND_MULTIPLIER
    return z ^ (z >> 31)


@kernel(forceinline=True, allocates=False)
def draw_uniform_at(counter: np.uint64) -> float:
    """The draw from [0, 1) at one value of the counter."""
    # Setting mantissa bits vectorizes on every CPU; converting a 64-bit integer does not.
    return np.uint64((mix_bits(counter) >> 12) | _BITS_OF_ONE).view(np.float64) - 1.0


@kernel(forceinline=True, allocates=False)
def draw_pair_at(counter: np.uint64) -> tuple[float, float]:
    """Two 32-bit draws from [0, 1) out of one hash, for loops whose cost is dominated by the generator."""
    bits = mix_bits(counter)
    high = np.uint64(((bits >> 32) << 20) | _BITS_OF_ONE).view(np.float64)
    low = np.uint64(((bits << 32) >> 12) | _BITS_OF_ONE).view(np.float64)
    return high - 1.0, low - 1.0


@kernel(forceinline=True, allocates=False)
def draw_triple_at(counter: np.uint64) -> tuple[float, float, float]:
    """Three 21-bit draws from [0, 1) out of one hash."""
    bits = mix_bits(counter)
    first = np.uint64(((bits >> 12) & _HIGH_MANTISSA_MASK) | _BITS_OF_ONE).view(np.float64)
    second = np.uint64(((bits << 9) & _HIGH_MANTISSA_MASK) | _BITS_OF_ONE).view(np.float64)
    third = np.uint64(((bits << 30) & _HIGH_MANTISSA_MASK) | _BITS_OF_ONE).view(np.float64)
    return first - 1.0, second - 1.0, third - 1.0


@kernel
def new_state(seed: int, stream: int) -> RngState:
    """A generator's state, a uint64 array of shape (1,). Each (seed, stream) starts its own sequence."""
    state = np.empty(1, np.uint64)
    state[0] = mix_bits(mix_bits(np.uint64(seed) + COUNTER_STEP) + np.uint64(stream) * COUNTER_STEP)
    return state


@kernel(forceinline=True, allocates=False)
def get_counter(state: RngState) -> np.uint64:
    """The counter, for a loop that increments it in a register and stores it back."""
    if len(state) != 1:
        raise ValueError("state must be a generator state of shape (1,), as new_state returns.")
    return state[0]


@kernel(forceinline=True, allocates=False)
def uniform(state: RngState) -> float:
    """One draw from U[0, 1), a multiple of 2⁻⁵². Advances ``state`` (1,) by one step."""
    state[0] = get_counter(state) + COUNTER_STEP
    return draw_uniform_at(state[0])


@kernel(forceinline=True, allocates=False)
def draw_integer(state: RngState, count: int) -> int:
    """One uniform integer from 0 to ``count - 1``."""
    return int(uniform(state) * count)


@kernel(forceinline=True, allocates=False)
def draw_normal_at(counter: np.uint64) -> float:
    """The standard normal draw at one value of the counter."""
    bits = mix_bits(counter)
    while True:
        layer = np.int64(bits) & 255
        x = (np.int64(bits) >> 11) * 2.0**-52 * _LAYER_WIDTHS[layer]
        if abs(x) < _LAYER_WIDTHS[layer + 1]:
            return x
        # The rare retries hash the bits again, so that every draw uses one step of the counter.
        bits = mix_bits(bits + COUNTER_STEP)
        if layer == 0:
            while True:
                u, v = draw_pair_at(bits)
                excess = -math.log(1.0 - u) / _TAIL_START
                if excess * excess < -2.0 * math.log(1.0 - v):
                    return math.copysign(_TAIL_START + excess, x)
                bits += COUNTER_STEP
        low, high = _LAYER_HEIGHTS[layer], _LAYER_HEIGHTS[layer + 1]
        if low + draw_uniform_at(bits) * (high - low) < math.exp(-0.5 * x * x):
            return x


@kernel(forceinline=True, allocates=False)
def normal(state: RngState) -> float:
    """One draw from N(0, 1), by the ziggurat method. Advances ``state`` (1,) by one step."""
    state[0] = get_counter(state) + COUNTER_STEP
    return draw_normal_at(state[0])


@kernel(allocates=False)
def fill_uniform(state: RngState, out: Floats) -> None:
    """``out[i] = uniform(state)`` for each i in order. ``state`` is (1,) and ``out`` (n,)."""
    counter = get_counter(state)
    for i in range(len(out)):
        counter += COUNTER_STEP
        out[i] = draw_uniform_at(counter)
    state[0] = counter


@kernel(allocates=False)
def fill_normal(state: RngState, out: Floats) -> None:
    """``out[i] = normal(state)`` for each i in order. ``state`` is (1,) and ``out`` (n,)."""
    counter = get_counter(state)
    for i in range(len(out)):
        counter += COUNTER_STEP
        out[i] = draw_normal_at(counter)
    state[0] = counter
