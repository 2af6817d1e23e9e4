"""``exp`` and the hidden-layer activations on SIMD vectors.

tansig(x) is 2 logsig(2x) - 1, and logsig(x) is ``sigmoid(SIGMOID_RATE * x)``. A network folds these factors
into its weights, which minimises the arithmetic per unit and row.
"""

import math

from fastmeta._numba.simd import VectorValue, define_elementwise

ACTIVATIONS = ("tansig", "logsig", "relu")
TANSIG, LOGSIG, RELU = range(3)
SIGMOID_RATE = -1 / math.log(2)

# The [5/5] Padé approximant: exp(r) = (even + odd) / (even - odd), within 1e-15 for |r| <= ln(2) / 2.
_EVEN_COEFFICIENTS, _ODD_COEFFICIENTS = (30.0, 3360.0, 30240.0), (1.0, 420.0, 15120.0)
# Minimax fit of 2^r by (r² + a r + b) / (r² - a r + b), within 5e-7 for |r| <= 1/2.
_A, _B = 8.67783884, 25.0391067
# Adding the constant rounds to an integer and leaves it, plus the exponent bias, in the lowest bits.
_ROUNDING_CONSTANTS = {32: 1.5 * 2.0**23 + 127, 64: 1.5 * 2.0**52 + 1023}
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def _evaluate_polynomial(x: VectorValue, coefficients: tuple[float, ...]) -> VectorValue:
    highest, second, *lower = coefficients
    result = x + second if highest == 1.0 else x.fma(highest, second)
    for coefficient in lower:
        result = result.fma(x, coefficient)
    return result


def _compute_exp_ratio(r: VectorValue, rate: float) -> tuple[VectorValue, VectorValue]:
    """Return the numerator and denominator of exp(rate * r), in float64."""
    square = r * r
    # With the rate folded into the coefficients, and the odd part made monic, each saves a multiply.
    even = _evaluate_polynomial(
        square, tuple(c / rate ** (2 * i + 1) for i, c in enumerate(_EVEN_COEFFICIENTS))
    )
    odd = _evaluate_polynomial(square, tuple(c / rate ** (2 * i) for i, c in enumerate(_ODD_COEFFICIENTS)))
    return odd.fma(r, even), (-odd).fma(r, even)


def _emit_sigmoid(z: VectorValue) -> VectorValue:
    """Emit the instructions for 1 / (1 + 2^z)."""
    z, rounding_constant = z.clip(-64.0, 64.0), _ROUNDING_CONSTANTS[z.bits]
    rounded = z + rounding_constant
    r = z - (rounded - rounding_constant)
    if z.bits == 32:
        even = r.fma(r, _B)
        numerator, denominator = r.fma(_A, even), r.fma(-_A, even)
    else:
        numerator, denominator = _compute_exp_ratio(r, math.log(2))
    return denominator / rounded.shift_into_exponent().fma(numerator, denominator)


def _emit_exp(x: VectorValue) -> VectorValue:
    """Emit the instructions for exp(x) in float64: 0 below -708.75, and infinity above 709.43."""
    x = x.clip(-709.0, 709.7)
    rounded = x.fma(1 / math.log(2), _ROUNDING_CONSTANTS[64])
    k = rounded - _ROUNDING_CONSTANTS[64]
    numerator, denominator = _compute_exp_ratio(k.fma(-_LN2_LOW, k.fma(-_LN2_HIGH, x)), 1.0)
    return numerator / denominator * rounded.shift_into_exponent()


exp = define_elementwise(_emit_exp)
sigmoid = define_elementwise(_emit_sigmoid)
relu = define_elementwise(lambda x: x.replace_where("<", 0.0, 0.0))
relu_derivative = define_elementwise(lambda output: output.replace_where(">", 0.0, 1.0))
