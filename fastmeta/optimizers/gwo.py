"""The grey wolf optimizer (Mirjalili, Mirjalili and Lewis, 2014), as in its reference code."""

from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Matrix, Vector, define_struct
from fastmeta.kernels.random import COUNTER_STEP, draw_triple_at
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget


@define_struct
class GWOState(OptimizerState):
    leaders: Matrix  # alpha, beta and delta
    leader_costs: Vector


@kernel(allocates=False, reassociate=True)
def ask(state: GWOState) -> int:
    x, alpha, beta, delta = state.candidates, state.leaders[0], state.leaders[1], state.leaders[2]
    counter = state.rng[0]
    a = 2.0 - 2.0 * (state.progress - 1.0 / state.planned_generations)
    for i in range(state.population):
        for j in range(len(alpha)):
            u1, u2, u3 = draw_triple_at(counter + COUNTER_STEP)
            counter += COUNTER_STEP + COUNTER_STEP
            v1, v2, v3 = draw_triple_at(counter)
            step_sum = (u1 - 0.5) * abs(2.0 * v1 * alpha[j] - x[i, j])
            step_sum += (u2 - 0.5) * abs(2.0 * v2 * beta[j] - x[i, j])
            step_sum += (u3 - 0.5) * abs(2.0 * v3 * delta[j] - x[i, j])
            x[i, j] = (alpha[j] + beta[j] + delta[j] - 2.0 * a * step_sum) * (1.0 / 3.0)
    state.rng[0] = counter
    return state.population


@kernel(allocates=False)
def tell(state: GWOState) -> bool:
    leader_costs = state.leader_costs
    for i in range(state.population):
        # A replaced leader is discarded, not moved down a rank, and a tie replaces none.
        for rank in range(3):
            if state.costs[i] < leader_costs[rank]:
                leader_costs[rank] = state.costs[i]
                copy_array(state.candidates[i], state.leaders[rank])
            if state.costs[i] <= leader_costs[rank]:
                break
    return True


@dataclass(frozen=True)
class GWO(Optimizer):
    """Grey wolf optimizer: every wolf moves to the mean of its steps toward three leaders."""

    name = "gwo"
    kernels = (ask, tell)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return GWOState(leaders=np.zeros((3, budget.dim)), leader_costs=np.full(3, np.inf))
