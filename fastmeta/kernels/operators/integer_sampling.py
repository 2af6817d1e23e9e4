"""Sampling from a multivariate normal distribution whose leading variables are integers.

``factor`` is the upper Cholesky factor of ``covariance``. Each has one row if the covariance is diagonal.
"""

import math

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

MUTATION_PROBABILITY = 0.1  # that a sample changes some integer, once the mean has converged


@kernel(allocates=False)
def round_steps(
    normals: Floats, steps: Floats, factor: Floats, means: Floats, sigma: float, scales: Floats
) -> None:
    """Adjust each integer variable's draws in turn, so that ``means + sigma * scales * steps`` is integral.

    Later variables are thus conditioned on the rounded values, which keeps the correlations that rounding the
    finished sample would break. Shapes: ``normals`` (dim, samples), ``steps`` (samples, dim), ``means``
    (integer variables,), ``scales`` (dim,).
    """
    is_diagonal = len(factor) == 1
    for i in range(len(steps)):
        for j in range(len(means)):
            step_size, row = sigma * scales[j], 0 if is_diagonal else j
            sample = means[j] + step_size * steps[i, j]
            change = (np.rint(sample) - sample) / (step_size * factor[row, j])
            normals[j, i] += change
            for k in range(j, j + 1 if is_diagonal else len(scales)):
                steps[i, k] += change * factor[row, k]


@kernel(allocates=False)
def enforce_min_variances(covariance: Floats, factor: Floats, sigma: float, scales: Floats) -> None:
    """Give each of the ``len(scales)`` integers at least the variance for MUTATION_PROBABILITY."""
    is_diagonal = len(covariance) == 1
    # The two-sided normal quantile of MUTATION_PROBABILITY / len(scales), from the tail's asymptotic form.
    exponent = 2.0 * math.log(2.0 * len(scales) / MUTATION_PROBABILITY)
    quantile = math.sqrt(exponent - math.log(2.0 * math.pi * (exponent - 3.0)))
    for j in range(len(scales)):
        row, deviation = 0 if is_diagonal else j, 0.5 / (quantile * sigma * scales[j])
        covariance[row, j] = max(covariance[row, j], deviation * deviation)
        if is_diagonal:
            factor[0, j] = math.sqrt(covariance[0, j])
