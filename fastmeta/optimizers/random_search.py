"""Uniform random search, the baseline for the other methods."""

from dataclasses import dataclass

from fastmeta._numba.decorator import kernel
from fastmeta.kernels.operators.initialization import sample_uniform
from fastmeta.optimizers.base import Optimizer, OptimizerState, tell_noop


@kernel(allocates=False)
def ask(state: OptimizerState) -> int:
    no_parameters = state.lower[:0]
    sample_uniform(state.rng, state.lower, state.upper, no_parameters, state.candidates[: state.population])
    return state.population


@dataclass(frozen=True)
class RandomSearch(Optimizer):
    """A new uniform population in every generation."""

    name = "random"
    kernels = (ask, tell_noop)
