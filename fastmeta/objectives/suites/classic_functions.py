"""The thirteen classic test functions of Yao, Liu and Lin (1999), each of one vector."""

import math

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.elementary import sinpi
from fastmeta.kernels.random import COUNTER_STEP, draw_uniform_at, mix_bits


@kernel(forceinline=True, allocates=False)
def _compute_square(x: float) -> float:
    return x * x


@kernel(forceinline=True, allocates=False)
def _compute_penalty(x: float, limit: float) -> float:
    """The penalty of F12 and F13."""
    return 100.0 * _compute_square(_compute_square(abs(x) - limit if abs(x) > limit else 0.0))


@kernel(reassociate=True, allocates=False)
def evaluate_sphere(x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * x[j]
    return total


@kernel(reassociate=True, allocates=False)
def evaluate_schwefel_2_22(x: Floats) -> float:
    total, product = 0.0, 1.0
    for j in range(len(x)):
        total += abs(x[j])
        product *= abs(x[j])
    # An overflow in one SIMD lane times an underflow in another is NaN.
    return total + (product if product == product else 0.0)


@kernel(allocates=False)
def evaluate_schwefel_1_2(x: Floats) -> float:
    total = prefix_sum = 0.0
    for j in range(len(x)):
        prefix_sum += x[j]
        total += prefix_sum * prefix_sum
    return total


@kernel(allocates=False)
def evaluate_schwefel_2_21(x: Floats) -> float:
    maximum = 0.0
    for j in range(len(x)):
        maximum = abs(x[j]) if abs(x[j]) > maximum or x[j] != x[j] else maximum
    return maximum


@kernel(reassociate=True, allocates=False)
def evaluate_rosenbrock(x: Floats) -> float:
    total = 0.0
    for j in range(len(x) - 1):
        total += 100.0 * _compute_square(x[j + 1] - x[j] * x[j]) + _compute_square(x[j] - 1.0)
    return total


@kernel(reassociate=True, allocates=False)
def evaluate_step(x: Floats) -> float:
    """Without the original's rounding, as in the swarm intelligence literature."""
    total = 0.0
    for j in range(len(x)):
        total += _compute_square(x[j] + 0.5)
    return total


@kernel(reassociate=True, allocates=False)
def evaluate_quartic(x: Floats) -> float:
    """Its noise is a hash of the point, so that results repeat and threads need no generator."""
    total, bits = 0.0, COUNTER_STEP
    for j in range(len(x)):
        total += (j + 1) * _compute_square(x[j] * x[j])
        bits += mix_bits(np.float64(x[j]).view(np.uint64) + np.uint64(j) * COUNTER_STEP)
    return total + draw_uniform_at(bits)


@kernel(reassociate=True, allocates=False)
def evaluate_schwefel(x: Floats) -> float:
    """Beyond ±500, which a shift can reach, the original goes below its minimum; this one increases."""
    total = 0.0
    for j in range(len(x)):
        magnitude = abs(x[j]) if abs(x[j]) < 500.0 else 500.0
        total += (
            abs(x[j])
            - magnitude
            - math.copysign(magnitude, x[j]) * sinpi(math.sqrt(magnitude) * (1.0 / math.pi))
        )
    return total


@kernel(reassociate=True, allocates=False)
def evaluate_rastrigin(x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * x[j] + 20.0 * _compute_square(sinpi(x[j]))
    return total


@kernel(reassociate=True, allocates=False)
def evaluate_ackley(x: Floats) -> float:
    square_sum = sine_square_sum = 0.0
    for j in range(len(x)):
        square_sum += x[j] * x[j]
        sine_square_sum += _compute_square(sinpi(x[j]))
    return -20.0 * math.expm1(-0.2 * math.sqrt(square_sum / len(x))) - math.e * math.expm1(
        -2.0 * sine_square_sum / len(x)
    )


@kernel(reassociate=True, allocates=False)
def evaluate_griewank(x: Floats) -> float:
    total, product = 0.0, 1.0
    for j in range(len(x)):
        total += x[j] * x[j]
        product *= 1.0 - 2.0 * _compute_square(sinpi(x[j] * (0.5 / math.pi) / math.sqrt(np.int32(j + 1))))
    return total / 4000.0 + max(1.0 - product, 0.0)


@kernel(reassociate=True, allocates=False)
def evaluate_penalized_1(x: Floats) -> float:
    n = len(x)
    total = 10.0 * _compute_square(sinpi(0.25 * (x[0] + 1.0))) + _compute_square(0.25 * (x[n - 1] + 1.0))
    penalty = _compute_penalty(x[n - 1], 10.0)
    for j in range(n - 1):
        total += _compute_square(0.25 * (x[j] + 1.0)) * (
            1.0 + 10.0 * _compute_square(sinpi(0.25 * (x[j + 1] + 1.0)))
        )
        penalty += _compute_penalty(x[j], 10.0)
    return math.pi / n * total + penalty


@kernel(reassociate=True, allocates=False)
def evaluate_penalized_2(x: Floats) -> float:
    n = len(x)
    total = _compute_square(sinpi(3.0 * x[0])) + _compute_square(x[n - 1] - 1.0) * (
        1.0 + _compute_square(sinpi(2.0 * x[n - 1]))
    )
    penalty = _compute_penalty(x[n - 1], 5.0)
    for j in range(n - 1):
        total += _compute_square(x[j] - 1.0) * (1.0 + _compute_square(sinpi(3.0 * x[j + 1])))
        penalty += _compute_penalty(x[j], 5.0)
    return 0.1 * total + penalty
