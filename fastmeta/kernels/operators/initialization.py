"""Initializers, which fill the population of generation 0. All have the signature of ``sample_uniform``."""

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.random import COUNTER_STEP, RngState, draw_uniform_at


@kernel(allocates=False)
def sample_uniform(state: RngState, lower: Floats, upper: Floats, parameters: Floats, out: Floats) -> None:
    """``out[i, j] = lower[j] + u * (upper[j] - lower[j])``, with u uniform on [0, 1).

    Shapes: ``lower`` and ``upper`` (dim,), ``out`` (population, dim). It takes no ``parameters``.
    """
    counter = state[0]
    for i in range(len(out)):
        for j in range(len(lower)):
            counter += COUNTER_STEP
            out[i, j] = lower[j] + draw_uniform_at(counter) * (upper[j] - lower[j])
    state[0] = counter
