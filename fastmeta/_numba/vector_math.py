"""Sine, cosine and logarithm on float64 SIMD vectors.

No lane affects another, and NaN passes through. ``sin`` and ``cos`` have an absolute error below 2e-15 for
|x| <= 1e16 and below 1e-8 for |x| <= 1e23; beyond that they stay within [-1, 1].
"""

import math
from typing import Any

from llvmlite import ir

from fastmeta._numba.simd import VectorValue, define_elementwise

# Taylor coefficients, highest power first: of sin(πr) / r for |r| <= 1/2, and of 2 atanh(s) / s for
# |s| <= 3 - 2√2.
SINPI_COEFFICIENTS = tuple((-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(21, 0, -2))
_ATANH_COEFFICIENTS = tuple(2 / n for n in range(19, 0, -2))
_INVERSE_PI_HIGH, _INVERSE_PI_LOW = 0.3183098861837907, -1.9678676675182486e-17
_SQRT_HALF_BITS, _TWO_TO_52_BITS = 0x3FE6A09E667F3BCD, 0x4330000000000000
_MIN_NORMAL = 2.0**-1022


def _select(
    left: VectorValue, relation: str, right: float | VectorValue, if_true: VectorValue, if_false: VectorValue
) -> VectorValue:
    """``if_true`` in the lanes where ``left relation right`` holds, else ``if_false``."""
    other = right.value if isinstance(right, VectorValue) else _fill_like(left, right).value
    mask = left.builder.fcmp_ordered(relation, left.value, other)
    return VectorValue(left.builder, left.builder.select(mask, if_true.value, if_false.value))


def _fill_like(like: VectorValue, number: float) -> VectorValue:
    return VectorValue(like.builder, like.value.type([number] * like.value.type.count))


def _evaluate_odd_series(x: VectorValue, coefficients: tuple[float, ...]) -> VectorValue:
    square, series = x * x, _fill_like(x, coefficients[0])
    for coefficient in coefficients[1:]:
        series = series.fma(square, coefficient)
    return series * x


def _subtract_nearest_integer(x: VectorValue) -> VectorValue:
    return x - x.call_intrinsic("rint")


def _divide_by_pi_modulo_2(x: VectorValue) -> VectorValue:
    """x / π less an even integer, from a product that is accurate to 106 bits."""
    # "fma", unlike "fmuladd", is never split into two roundings, so it gives the product's exact error.
    high = x * (0.5 * _INVERSE_PI_HIGH)
    low = x.fma(0.5 * _INVERSE_PI_LOW, x.call_intrinsic("fma", 0.5 * _INVERSE_PI_HIGH, -high))
    return (_subtract_nearest_integer(high) + low) * 2.0


def _sinpi(x: VectorValue) -> VectorValue:
    nearest = x.call_intrinsic("rint")
    sign = _subtract_nearest_integer(nearest * 0.5).call_intrinsic("fabs").fma(-4.0, 1.0)
    return _evaluate_odd_series(x - nearest, SINPI_COEFFICIENTS) * sign


def _sinpi_squared(x: VectorValue) -> VectorValue:
    sine = _evaluate_odd_series(_subtract_nearest_integer(x), SINPI_COEFFICIENTS)
    return sine * sine


def _log(x: VectorValue) -> VectorValue:
    builder, count = x.builder, x.value.type.count
    integer_type = ir.VectorType(ir.IntType(64), count)

    def fill_integer(number: int) -> Any:
        return integer_type([number] * count)

    # x = mantissa * 2^exponent, with the mantissa in [√½, √2).
    normal = _select(x, "<", _MIN_NORMAL, x * 2.0**54, x)
    bias = _select(x, "<", _MIN_NORMAL, _fill_like(x, 2.0**52 + 1077), _fill_like(x, 2.0**52 + 1023))
    bits = builder.add(
        builder.bitcast(normal.value, integer_type), fill_integer((1023 << 52) - _SQRT_HALF_BITS)
    )
    exponent_bits = builder.or_(builder.lshr(bits, fill_integer(52)), fill_integer(_TWO_TO_52_BITS))
    mantissa_bits = builder.add(builder.and_(bits, fill_integer(2**52 - 1)), fill_integer(_SQRT_HALF_BITS))
    exponent = VectorValue(builder, builder.bitcast(exponent_bits, x.value.type)) - bias
    mantissa = VectorValue(builder, builder.bitcast(mantissa_bits, x.value.type))
    series = _evaluate_odd_series((mantissa - 1.0) / (mantissa + 1.0), _ATANH_COEFFICIENTS)
    finite = _select(x, "<", math.inf, exponent.fma(math.log(2), series), x)
    return _select(
        x, ">", 0.0, finite, x.replace_where("<", 0.0, math.nan).replace_where("==", 0.0, -math.inf)
    )


sin = define_elementwise(lambda x: _sinpi(_divide_by_pi_modulo_2(x)))
cos = define_elementwise(lambda x: _sinpi(_divide_by_pi_modulo_2(x) + 0.5))
sin_squared = define_elementwise(lambda x: _sinpi_squared(_divide_by_pi_modulo_2(x)))
sinpi_squared = define_elementwise(_sinpi_squared)  # sin²(πx), exactly zero at integers
log = define_elementwise(_log)
floor = define_elementwise(lambda x: x.call_intrinsic("floor"))
copysign = define_elementwise(lambda magnitude, sign: magnitude.call_intrinsic("copysign", sign))
distance_to_integer = define_elementwise(lambda x: _subtract_nearest_integer(x).call_intrinsic("fabs"))
# select_positive(condition, a, b): a in the lanes where condition > 0, else b.
select_positive = define_elementwise(lambda condition, a, b: _select(condition, ">", 0.0, a, b))
