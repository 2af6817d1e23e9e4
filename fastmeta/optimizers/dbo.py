"""The dung beetle optimizer (Xue and Shen, 2023). A generation is two batches: the rollers, then the rest."""

import itertools
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Matrix, Vector, define_struct
from fastmeta.kernels.linalg.vectors import argmax, argmin
from fastmeta.kernels.operators.dbo import breed, forage, roll, steal
from fastmeta.kernels.operators.selection import select_greedy
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class DBOState(OptimizerState):
    roll_probability: float
    light_weight: float
    deflection: float
    reversal_probability: float
    steal_scale: float
    brood_start: int  # the first row of each role after the rollers
    forager_start: int
    thief_start: int
    evaluated_count: int  # in this generation
    trials: Matrix
    trial_costs: Vector
    personal_bests: Matrix
    personal_best_costs: Vector
    previous_bests: Matrix  # the rollers' personal bests before their latest update
    global_best: Vector  # as of the start of the generation


@kernel(allocates=False)
def ask(state: DBOState) -> int:
    a, b, c, positions = state.brood_start, state.forager_start, state.thief_start, state.personal_bests
    rng, out, lower, upper = state.rng, state.candidates, state.lower, state.upper
    if state.evaluated_count == 0:
        worst = state.trials[argmax(state.trial_costs)]
        constants = state.roll_probability, state.light_weight, state.deflection, state.reversal_probability
        roll(rng, positions[:a], state.previous_bests, worst, out[:a], *constants)
        return a
    leader, radius = state.trials[argmin(state.trial_costs)], 1.0 - state.progress
    breed(rng, positions[a:b], leader, radius, lower, upper, out[: b - a])
    forage(rng, positions[b:c], state.global_best, radius, lower, upper, out[b - a : c - a])
    steal(rng, positions[c:], leader, state.global_best, out[c - a : state.population - a], state.steal_scale)
    return state.population - a


@kernel(allocates=False)
def tell(state: DBOState) -> bool:
    start, stop = state.evaluated_count, state.evaluated_count + state.candidate_count
    copy_array(state.candidates, state.trials[start:stop])
    copy_array(state.costs, state.trial_costs[start:stop])
    state.evaluated_count = stop % state.population
    if state.evaluated_count:
        return False
    is_initial = state.generation == 0
    copy_array(state.trials if is_initial else state.personal_bests, state.previous_bests)
    select_greedy(
        state.trials, state.trial_costs, state.personal_bests, state.personal_best_costs, is_initial
    )
    copy_array(state.best_x, state.global_best)
    return True


@dataclass(frozen=True, kw_only=True)
class DBO(Optimizer):
    """Dung beetle optimizer. The three fractions of the population roll, breed and forage; the rest steal.

    Rollers roll with ``roll_probability``, and otherwise dance. ``light_weight``, ``deflection`` and
    ``steal_scale`` are the paper's b, k and S. The deflection is reversed with ``reversal_probability``.
    """

    roller_fraction: float = 0.2
    brood_fraction: float = 0.2
    forager_fraction: float = 7 / 30
    roll_probability: float = 0.9
    light_weight: float = 0.3
    deflection: float = 0.1
    reversal_probability: float = 0.1
    steal_scale: float = 0.5

    name = "dbo"
    kernels = (ask, tell)
    min_population = 3

    def __post_init__(self) -> None:
        for setting in (
            "roller_fraction",
            "brood_fraction",
            "forager_fraction",
            "roll_probability",
            "reversal_probability",
        ):
            self._check_real_setting(setting, 0, 1)
        for setting in ("light_weight", "deflection", "steal_scale"):
            self._check_real_setting(setting, 0)
        if (total := self.roller_fraction + self.brood_fraction + self.forager_fraction) > 1 + 1e-9:
            raise ValueError(
                "DBO.roller_fraction, brood_fraction and forager_fraction must sum to at most 1; "
                f"got {total:g}."
            )

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        population, dim = budget.population, budget.dim
        fractions = itertools.accumulate((self.roller_fraction, self.brood_fraction, self.forager_fraction))
        # Halves round up, and each of the two batches has at least one row.
        brood_start, forager_start, thief_start = (
            max(1, int(population * fraction + 0.5 + 1e-9)) for fraction in fractions
        )
        brood_start = min(brood_start, population - 1)
        return DBOState(
            roll_probability=self.roll_probability,
            light_weight=self.light_weight,
            deflection=self.deflection,
            reversal_probability=self.reversal_probability,
            steal_scale=self.steal_scale,
            brood_start=brood_start,
            forager_start=forager_start,
            thief_start=thief_start,
            trials=np.zeros((population, dim)),
            trial_costs=np.zeros(population),
            personal_bests=np.zeros((population, dim)),
            personal_best_costs=np.zeros(population),
            previous_bests=np.zeros((brood_start, dim)),
            global_best=np.zeros(dim),
        )
