"""Particle swarm optimization with a global best and Clerc and Kennedy's constriction (2002)."""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array, view_flat
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Matrix, UInt64Vector, Vector, define_struct
from fastmeta.kernels.operators.selection import select_greedy
from fastmeta.kernels.random import COUNTER_STEP, mix_bits
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class PSOState(OptimizerState):
    inertia: float
    cognitive: float
    social: float
    velocities: Matrix
    personal_bests: Matrix
    personal_best_costs: Vector
    tiled_best: Vector  # ``best_x`` repeated like the tiled bounds
    random_words: UInt64Vector


@kernel(allocates=False, reassociate=True)
def ask(state: PSOState) -> int:
    best, lower, upper = state.tiled_best, state.tiled_lower_bounds, state.tiled_upper_bounds
    filled_count = len(state.best_x)
    # Random number generation is half of the work, so each 64-bit word gives four 16-bit factors.
    inertia, cognitive, social = state.inertia, state.cognitive * 2.0**-16, state.social * 2.0**-16
    counter, words, draws = state.rng[0], state.random_words, state.random_words.view(np.uint32)
    copy_array(state.best_x, best)
    while filled_count < len(best):
        copy_array(best[:filled_count], best[filled_count:])
        filled_count *= 2
    for start in range(0, state.personal_bests.size, len(best)):
        x, velocity = view_flat(state.candidates)[start:], view_flat(state.velocities)[start:]
        personal = view_flat(state.personal_bests)[start:]
        value_count = min(len(best), len(personal))
        for k in range((value_count + 1) // 2):
            counter += COUNTER_STEP
            words[k] = mix_bits(counter)
        for k in range(value_count):
            u, v = np.int32(draws[k] & 0xFFFF), np.int32(draws[k] >> 16)
            step = (
                inertia * velocity[k] + cognitive * u * (personal[k] - x[k]) + social * v * (best[k] - x[k])
            )
            position = x[k] + step
            # With a zero velocity instead, a particle would never leave a bound on which the best lies.
            is_inside = (lower[k] <= position) & (position <= upper[k])
            x[k], velocity[k] = position, step if is_inside else -0.5 * step
    state.rng[0] = counter
    return state.population


@kernel(allocates=False)
def tell(state: PSOState) -> bool:
    is_initial = state.generation == 0
    select_greedy(state.candidates, state.costs, state.personal_bests, state.personal_best_costs, is_initial)
    return True


@dataclass(frozen=True)
class PSO(Optimizer):
    """Particle swarm optimization. Velocities start at zero, and are reversed and halved at a bound."""

    inertia: float = 0.7298
    cognitive: float = 1.49618
    social: float = 1.49618

    name = "pso"
    kernels = (ask, tell)
    min_population = 2

    def __post_init__(self) -> None:
        self._check_real_setting("inertia", 0, 1)
        self._check_real_setting("cognitive", 0, 4)
        self._check_real_setting("social", 0, 4)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        shape, tile_length = (budget.population, budget.dim), budget.tiled_row_count * budget.dim
        return PSOState(
            inertia=self.inertia,
            cognitive=self.cognitive,
            social=self.social,
            velocities=np.zeros(shape),
            personal_bests=np.zeros(shape),
            personal_best_costs=np.zeros(budget.population),
            random_words=np.zeros(tile_length // 2 + 1, np.uint64),
            tiled_best=np.zeros(tile_length),
        )
