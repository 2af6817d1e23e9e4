"""An initializer and operators that exercise the extension points of the search loop."""

import numba

from fastmeta import DBO
from fastmeta.optimizers.base import Operator
from fastmeta.optimizers.composed import ComposedOptimizer


@numba.njit
def sample_diagonal(rng, lower, upper, parameters, out):
    """Row i is at the fraction ``parameters[0] * i / len(out)`` of the diagonal."""
    for i in range(len(out)):
        for j in range(len(lower)):
            out[i, j] = lower[j] + parameters[0] * i / len(out) * (upper[j] - lower[j])


@numba.njit
def scale_candidates(state, parameters, trials):
    """The trial ``parameters[0] * x`` for each candidate x."""
    for i in range(len(trials)):
        for j in range(trials.shape[1]):
            trials[i, j] *= parameters[0]


COMPOSED_DBO = ComposedOptimizer(DBO(), operators=(Operator(scale_candidates, (1.5,)),))


def move_toward_best(x, best, rng, scale=2.0):
    """A user's operator."""
    return x + scale * rng.random(len(x)) * (best - x)
