"""F14 to F23 of Yao, Liu and Lin (1999), each of one vector with a fixed number of variables."""

import math

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

_KOWALIK_A = np.array([1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246]) / 10_000
_KOWALIK_B = 1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16])
_HARTMANN_C = np.array([1, 1.2, 3, 3.2])
_HARTMANN_3_A = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
_HARTMANN_3_P = np.array(
    [[0.3689, 0.117, 0.2673], [0.4699, 0.4387, 0.747], [0.1091, 0.8732, 0.5547], [0.03815, 0.5743, 0.8828]]
)
_HARTMANN_6_A = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
# 0.1415 is what the swarm papers' code has. The Hartmann function of other test sets has 0.1451.
_HARTMANN_6_P = np.array(
    [
        [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
        [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
        [0.2348, 0.1415, 0.3522, 0.2883, 0.3047, 0.6650],
        [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
    ]
)
_SHEKEL_A = np.array(
    [
        [4, 4, 4, 4],
        [1, 1, 1, 1],
        [8, 8, 8, 8],
        [6, 6, 6, 6],
        [3, 7, 3, 7],
        [2, 9, 2, 9],
        [5, 5, 3, 3],
        [8, 1, 8, 1],
        [6, 2, 6, 2],
        [7, 3.6, 7, 3.6],
    ]
)
_SHEKEL_C = np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5])

_inner_kernel = kernel(allocates=False, no_cpython_wrapper=True)


@_inner_kernel
def _evaluate_foxholes(x: Floats) -> float:
    total = 1.0 / 500.0
    for row in range(5):
        row_term = (x[1] - 16.0 * (row - 2)) ** 6
        for column in range(5):
            total += 1.0 / (5 * row + column + 1 + (x[0] - 16.0 * (column - 2)) ** 6 + row_term)
    return 1.0 / total


@_inner_kernel
def _evaluate_kowalik(x: Floats) -> float:
    total = 0.0
    for i in range(len(_KOWALIK_A)):
        b = _KOWALIK_B[i]
        total += (_KOWALIK_A[i] - x[0] * (b * b + b * x[1]) / (b * b + b * x[2] + x[3])) ** 2
    return total


@_inner_kernel
def _evaluate_six_hump_camel(x: float, y: float) -> float:
    return 4.0 * x**2 - 2.1 * x**4 + x**6 / 3.0 + x * y - 4.0 * y**2 + 4.0 * y**4


@_inner_kernel
def _evaluate_branin(x: float, y: float) -> float:
    valley = y - 5.1 / (4.0 * math.pi**2) * x**2 + 5.0 / math.pi * x - 6.0
    return valley**2 + 10.0 * (1.0 - 1.0 / (8.0 * math.pi)) * math.cos(x) + 10.0


@_inner_kernel
def _evaluate_goldstein_price(x: float, y: float) -> float:
    """In terms of u = x + y + 1 and v = 2x - 3y - 3, so that rounding never takes it below its minimum, 3."""
    u, v = x + y + 1.0, 2.0 * x - 3.0 * y - 3.0
    return (1.0 + u**2 * (36.0 - 20.0 * u + 3.0 * u**2)) * (3.0 + v**2 * (36.0 + 20.0 * v + 3.0 * v**2))


@_inner_kernel
def _evaluate_hartmann(x: Floats, a: Floats, p: Floats) -> float:
    total = 0.0
    for i in range(len(_HARTMANN_C)):
        exponent = 0.0
        for j in range(a.shape[1]):
            exponent -= a[i, j] * (x[j] - p[i, j]) ** 2
        total -= _HARTMANN_C[i] * math.exp(exponent)
    return total


@_inner_kernel
def _evaluate_shekel(x: Floats, term_count: int) -> float:
    total = 0.0
    for i in range(term_count):
        denominator = _SHEKEL_C[i]
        for j in range(4):
            denominator += (x[j] - _SHEKEL_A[i, j]) ** 2
        total -= 1.0 / denominator
    return total


@_inner_kernel
def evaluate_function(number: int, x: Floats) -> float:
    """F14 to F23, by ``number``."""
    if number == 14:
        return _evaluate_foxholes(x)
    if number == 15:
        return _evaluate_kowalik(x)
    if number == 16:
        return _evaluate_six_hump_camel(x[0], x[1])
    if number == 17:
        return _evaluate_branin(x[0], x[1])
    if number == 18:
        return _evaluate_goldstein_price(x[0], x[1])
    if number == 19:
        return _evaluate_hartmann(x, _HARTMANN_3_A, _HARTMANN_3_P)
    if number == 20:
        return _evaluate_hartmann(x, _HARTMANN_6_A, _HARTMANN_6_P)
    return _evaluate_shekel(x, 5 if number == 21 else 7 if number == 22 else 10)
