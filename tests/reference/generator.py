"""The package's random sequence in plain Python, so that oracles can run on the same numbers."""

import numpy as np

from fastmeta.kernels.random import draw_normal_at

COUNTER_STEP, MODULUS = 0x9E3779B97F4A7C15, 2**64


def hash_splitmix64(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
    z = (z ^ z >> 27) * 0x94D049BB133111EB % MODULUS
    return z ^ z >> 31


class ReferenceGenerator:
    def __init__(self, seed, stream=0):
        self.counter = hash_splitmix64(
            (hash_splitmix64((seed + COUNTER_STEP) % MODULUS) + stream * COUNTER_STEP) % MODULUS
        )

    def _advance_counter(self):
        self.counter = (self.counter + COUNTER_STEP) % MODULUS
        return self.counter

    def _draw_array(self, draw, shape):
        return np.reshape([draw() for _ in range(int(np.prod(shape)))], shape) if shape else draw()

    def draw_uniform(self, *shape):
        return self._draw_array(lambda: (hash_splitmix64(self._advance_counter()) >> 12) / 2**52, shape)

    def draw_normal(self, *shape):
        """The ziggurat itself is tested against the normal distribution."""
        return self._draw_array(lambda: draw_normal_at(np.uint64(self._advance_counter())), shape)

    def draw_integer(self, count, excluding=()):
        while (value := int(self.draw_uniform() * count)) in excluding:
            pass
        return value

    def draw_split_uniform(self, part_count, count):
        """``part_count`` vectors of ``count`` draws, each column from one 64-bit word."""
        width = 64 // part_count
        words = [hash_splitmix64(self._advance_counter()) for _ in range(count)]
        return np.array(
            [[(w >> 64 - width * (k + 1)) % 2**width / 2**width for w in words] for k in range(part_count)]
        )

    def draw_population(self, count, lower, upper):
        return lower + self.draw_uniform(count, len(lower)) * (upper - lower)
