"""The basic functions of CEC2017 and CEC2022, for ``PANEL_WIDTH`` candidates at once.

Each takes ``z``, in which variable j of all the candidates is the vector at offset ``j * PANEL_WIDTH``, and
the number of variables ``n``, and returns a vector of values. The caller has shifted, rotated and scaled
``z``. 1 - cos 2x is computed as 2 sin² x throughout, which has no cancellation near the optimum.
"""

import math
from typing import Any

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    absolute,
    broadcast_like,
    define_elementwise,
    fma,
    load_panel,
    sqrt,
)
from fastmeta._numba.vector_math import (
    copysign,
    cos,
    distance_to_integer,
    floor,
    select_positive,
    sin,
    sin_squared,
    sinpi_squared,
)
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import exp
from fastmeta.kernels.power import power

(
    SPHERE,
    DIFFERENT_POWERS,
    ZAKHAROV,
    ROSENBROCK,
    RASTRIGIN,
    RASTRIGIN_COSINES,
    LUNACEK_FUNNELS,
    SCHAFFER_F6,
    SCHAFFER_F7,
    LEVY,
    SCHWEFEL,
    ACKLEY,
    WEIERSTRASS,
    GRIEWANK,
    KATSUURA,
    HAPPY_CAT,
    HGBAT,
    GRIEWANK_ROSENBROCK,
) = range(18)

# Python cannot receive a vector, and a wrapper for it would double each function's compile time.
vector_kernel = kernel(allocates=False, no_cpython_wrapper=True)
square = define_elementwise(lambda x: x * x)
_rosenbrock_term = define_elementwise(lambda a, b: (a * a - b) * (a * a - b) * 100.0 + (a - 1.0) * (a - 1.0))


@vector_kernel
def _sum_squares(z: Floats, n: int) -> Any:
    total = square(load_panel(z, 0))
    for j in range(1, n):
        total = total + square(load_panel(z, j * PANEL_WIDTH))
    return total


@vector_kernel
def _sum_squared_sines(z: Floats, n: int) -> Any:
    """Σ sin²(π zⱼ)."""
    total = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n):
        total = total + sinpi_squared(load_panel(z, j * PANEL_WIDTH))
    return total


@vector_kernel
def _sum_variables(z: Floats, n: int, weight_step: float) -> Any:
    """Σ (1 + j weight_step) zⱼ, for j from 0."""
    total = load_panel(z, 0)
    for j in range(1, n):
        total = fma(load_panel(z, j * PANEL_WIDTH), 1.0 + j * weight_step, total)
    return total


@vector_kernel
def _evaluate_different_powers(z: Floats, n: int) -> Any:
    total = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n):
        base, term, exponent = absolute(load_panel(z, j * PANEL_WIDTH)), broadcast_like(total, 1.0), j + 1
        while exponent:
            if exponent & 1:
                term = term * base
            base, exponent = base * base, exponent >> 1
        total = total + term
    return total


@vector_kernel
def _evaluate_rosenbrock(z: Floats, n: int) -> Any:
    total = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n - 1):
        total = total + _rosenbrock_term(load_panel(z, j * PANEL_WIDTH), load_panel(z, (j + 1) * PANEL_WIDTH))
    return total


@vector_kernel
def _evaluate_lunacek_funnels(z: Floats, n: int) -> Any:
    """The lower of the two quadratic funnels of Lunacek's bi-Rastrigin function."""
    steepness = 1.0 - 1.0 / (2.0 * math.sqrt(n + 20.0) - 8.2)
    separation = 2.5 + math.sqrt(5.25 / steepness)
    first = second = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n):
        x = load_panel(z, j * PANEL_WIDTH)
        first, second = first + square(x), second + square(x + separation)
    second = fma(second, steepness, n)
    return select_positive(second - first, first, second)


@vector_kernel
def _evaluate_schaffer_f6(z: Floats, n: int) -> Any:
    previous = square(load_panel(z, (n - 1) * PANEL_WIDTH))
    total = broadcast_like(previous, 0.5 * n)
    for j in range(n):
        current = square(load_panel(z, j * PANEL_WIDTH))
        squared_radius, previous = previous + current, current
        total = total + (sin_squared(sqrt(squared_radius)) - 0.5) / square(fma(squared_radius, 0.001, 1.0))
    return total


@vector_kernel
def _evaluate_schaffer_f7(z: Floats, n: int) -> Any:
    total = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n - 1):
        squared_radius = square(load_panel(z, j * PANEL_WIDTH)) + square(load_panel(z, (j + 1) * PANEL_WIDTH))
        total = fma(sqrt(sqrt(squared_radius)), 1.0 + sin_squared(50.0 * power(squared_radius, 0.1)), total)
    return square(total / (n - 1))


@vector_kernel
def _evaluate_levy(z: Floats, n: int) -> Any:
    """``z`` holds w - 1."""
    last = load_panel(z, (n - 1) * PANEL_WIDTH)
    total = sinpi_squared(load_panel(z, 0)) + square(last) * (1.0 + sinpi_squared(2.0 * last))
    for j in range(n - 1):
        x = load_panel(z, j * PANEL_WIDTH)
        total = fma(square(x), fma(sinpi_squared(x + 1.0 / math.pi), 10.0, 1.0), total)
    return total


@vector_kernel
def _evaluate_schwefel(z: Floats, n: int) -> Any:
    """Beyond ±500 a variable is reflected back, and pays a quadratic penalty."""
    total = penalty = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n):
        x = load_panel(z, j * PANEL_WIDTH)
        magnitude = absolute(x)
        excess = magnitude - 500.0
        reflected = absolute(fma(floor(magnitude * 0.002), 500.0, 500.0) - magnitude)
        magnitude = select_positive(excess, reflected, magnitude)
        total = fma(copysign(magnitude, x), sin(sqrt(magnitude)), total)
        penalty = penalty + select_positive(excess, square(excess), 0.0)
    return 418.9828872724338 * n - total + penalty * (1e-4 / n)


@vector_kernel
def _evaluate_weierstrass(z: Floats, n: int) -> Any:
    """Σⱼ Σₖ 2⁻ᵏ (cos(2π 3ᵏ (zⱼ + ½)) - cos(π 3ᵏ)), which is Σⱼ Σₖ 2¹⁻ᵏ sin²(π 3ᵏ zⱼ)."""
    total = broadcast_like(load_panel(z, 0), 0.0)
    for j in range(n):
        x, amplitude, frequency = load_panel(z, j * PANEL_WIDTH), 2.0, 1.0
        for _ in range(21):
            total = fma(sinpi_squared(x * frequency), amplitude, total)
            amplitude, frequency = 0.5 * amplitude, 3.0 * frequency
    return total


@vector_kernel
def _multiply_griewank_cosines(z: Floats, n: int) -> Any:
    product = broadcast_like(load_panel(z, 0), 1.0)
    for j in range(n):
        product = product * cos(load_panel(z, j * PANEL_WIDTH) * (1.0 / math.sqrt(j + 1.0)))
    return product


@vector_kernel
def _evaluate_katsuura(z: Floats, n: int) -> Any:
    product = broadcast_like(load_panel(z, 0), 1.0)
    for j in range(n):
        x, total, weight = load_panel(z, j * PANEL_WIDTH), broadcast_like(product, 0.0), 1.0
        for _ in range(32):
            x, weight = x + x, 0.5 * weight
            total = fma(distance_to_integer(x), weight, total)
        product = product * fma(total, j + 1.0, 1.0)
    return (power(product, 10.0 / n**1.2) - 1.0) * (10.0 / (n * n))


@vector_kernel
def _evaluate_griewank_rosenbrock(z: Floats, n: int) -> Any:
    previous = load_panel(z, (n - 1) * PANEL_WIDTH)
    total = broadcast_like(previous, 0.0)
    for j in range(n):
        current = load_panel(z, j * PANEL_WIDTH)
        term, previous = _rosenbrock_term(previous, current), current
        total = total + fma(square(term), 1.0 / 4000.0, 2.0 * sin_squared(0.5 * term))
    return total


@vector_kernel
def evaluate_basic_function(function: int, z: Floats, n: int) -> Any:
    """The basic function with the code ``function``."""
    if function == DIFFERENT_POWERS:
        return _evaluate_different_powers(z, n)
    if function == ROSENBROCK:
        return _evaluate_rosenbrock(z, n)
    if function == LUNACEK_FUNNELS:
        return _evaluate_lunacek_funnels(z, n)
    if function == SCHAFFER_F6:
        return _evaluate_schaffer_f6(z, n)
    if function == SCHAFFER_F7:
        return _evaluate_schaffer_f7(z, n)
    if function == LEVY:
        return _evaluate_levy(z, n)
    if function == SCHWEFEL:
        return _evaluate_schwefel(z, n)
    if function == WEIERSTRASS:
        return _evaluate_weierstrass(z, n)
    if function == KATSUURA:
        return _evaluate_katsuura(z, n)
    if function == GRIEWANK_ROSENBROCK:
        return _evaluate_griewank_rosenbrock(z, n)
    squares = _sum_squares(z, n)
    if function == SPHERE:
        return squares
    if function == GRIEWANK:
        return 1.0 + squares / 4000.0 - _multiply_griewank_cosines(z, n)
    if function == ZAKHAROV:
        weighted = square(0.5 * _sum_variables(z, n, 1.0))
        return squares + weighted + square(weighted)
    if function in (HAPPY_CAT, HGBAT):
        total = _sum_variables(z, n, 0.0)
        ridge = sqrt(absolute(squares - n)) if function == HAPPY_CAT else square(squares) - square(total)
        return sqrt(absolute(ridge)) + (0.5 * squares + total) / n + 0.5
    sines = _sum_squared_sines(z, n)
    if function == ACKLEY:
        return 20.0 * (1.0 - exp(-0.2 * sqrt(squares / n))) + math.e * (1.0 - exp(sines * (-2.0 / n)))
    return 20.0 * sines + squares if function == RASTRIGIN else 20.0 * sines
