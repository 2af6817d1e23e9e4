"""The whale optimization algorithm (Mirjalili and Lewis, 2016), as in its reference code."""

import math
from dataclasses import dataclass

from fastmeta._numba.decorator import kernel
from fastmeta.kernels.random import COUNTER_STEP, draw_uniform_at, uniform
from fastmeta.optimizers.base import Optimizer, OptimizerState, tell_noop


@kernel(allocates=False)
def ask(state: OptimizerState) -> int:
    population, x, leader, rng = state.population, state.candidates, state.best_x, state.rng
    progress = state.progress - 1.0 / state.planned_generations
    a = 2.0 - 2.0 * progress
    for i in range(population):
        step_scale, weight = 2.0 * a * uniform(rng) - a, 2.0 * uniform(rng)  # the paper's A and C
        spiral_phase = 1.0 - (2.0 + progress) * uniform(rng)  # its l
        if uniform(rng) >= 0.5:
            spiral_scale = math.exp(spiral_phase) * math.cos(2.0 * math.pi * spiral_phase)
            for j in range(len(leader)):
                x[i, j] = leader[j] + abs(leader[j] - x[i, j]) * spiral_scale
        elif abs(step_scale) < 1.0:
            for j in range(len(leader)):
                x[i, j] = leader[j] - step_scale * abs(weight * leader[j] - x[i, j])
        else:
            # Each coordinate uses another random whale, which may have been updated already.
            counter = rng[0]
            for j in range(len(leader)):
                counter += COUNTER_STEP
                other = x[int(draw_uniform_at(counter) * population), j]
                x[i, j] = other - step_scale * abs(weight * other - x[i, j])
            rng[0] = counter
    return population


@dataclass(frozen=True)
class WOA(Optimizer):
    """Whale optimization algorithm: each whale spirals toward the best, encircles it or follows others."""

    name = "woa"
    kernels = (ask, tell_noop)
