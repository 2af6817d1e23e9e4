"""The settings and state of the default method, and the kernels that run its stages in turn."""

import math
from dataclasses import dataclass

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.struct import Matrix, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import UNLIMITED
from fastmeta.kernels.linalg.vectors import argmin
from fastmeta.kernels.operators.initialization import sample_uniform
from fastmeta.kernels.random import draw_integer, normal, uniform
from fastmeta.optimizers import lsrtde, success_history
from fastmeta.optimizers.auto import plans, quasi_newton, sqp
from fastmeta.optimizers.auto.quasi_newton import QuasiNewtonRun
from fastmeta.optimizers.auto.sqp import SQPRun
from fastmeta.optimizers.base import CONVERGED, CONVERGING, STALLED, Optimizer, OptimizerState, SearchBudget
from fastmeta.optimizers.cmaes import algorithm as cmaes
from fastmeta.optimizers.cmaes.bounds import has_unbounded_variable, order_variables
from fastmeta.optimizers.cmaes.state import CMAESState, create_fields
from fastmeta.optimizers.cmaes.stopping import MAX_STALL_GENERATIONS, get_cost_tolerance
from fastmeta.optimizers.jso import JSO
from fastmeta.optimizers.lsrtde import LSRTDE, SuccessRateRun
from fastmeta.optimizers.population_reduction import FINAL_POPULATION, start_schedule
from fastmeta.optimizers.success_history import SuccessHistoryRun

# Above this, adapting a full covariance matrix takes more evaluations than most searches have.
MAX_FULL_COVARIANCE_DIM = 200
MAX_CYCLE_EVALS = 50_000  # a variable; a larger budget repeats the plan
MAX_BATCH_VALUES = 2**20
# The columns of ``AutoState.plan``, which are the fields of ``Stage``.
METHOD, SHARE, ORIGIN, CONDITIONS, POPULATION, GROWTH, SIGMA, SIGMA_RATIO, GAP_TOLERANCE = range(9)


@define_struct
class AutoState(CMAESState):
    """A cycle runs each stage of ``plan`` once, and a stage is one or more runs of its method."""

    plan: Matrix  # one row a stage
    cycle_evals: int
    cycle_end: int  # this and ``stage_end`` are values of nfev
    stage_index: int
    stage_end: int
    method: int
    sampled_count: int  # if not 0, the next batch is this many uniform points, from which a run starts
    is_resumable: int  # whether the last CMA-ES run was interrupted
    stage_x: Vector  # the best point of this stage
    stage_cost: float
    confirmed_cost: float  # the minimum cost at which a run converged
    stalled_cost: float  # and at which a CMA-ES run stalled
    improved_cost: float  # ``best_cost`` at its last improvement
    improved_generation: int
    jso: SuccessHistoryRun
    lsrtde: SuccessRateRun
    quasi_newton: QuasiNewtonRun
    sqp: SQPRun


@inline_in_kernels
def _get_de_population(dim: int, evals: int) -> float:
    """About jSO's own population at 10,000 evaluations a variable, and a third of that at 400."""
    return math.pow(max(dim, 4), 0.85) * math.pow(evals / dim, 0.33)


@kernel(allocates=False, no_cpython_wrapper=True)
def _start_local_search(state: AutoState, x: Floats, cost: float) -> bool:
    is_started = quasi_newton.start_run(state, state.quasi_newton, x, cost)
    if len(state.best_constraint_values):
        sqp.start_run(state.quasi_newton, state.sqp)
        return is_started and len(state.sqp.center_values) > 0
    return is_started


@inline_in_kernels
def _start_run(state: AutoState, is_restart: bool) -> bool:
    """Start a run of the current stage. Returns False if its method does not apply."""
    stage, dim, evals = state.plan[state.stage_index], len(state.lower), state.stage_end - state.nfev
    origin = plans.RANDOM if is_restart and stage[ORIGIN] == plans.PREVIOUS else int(stage[ORIGIN])
    x, cost = (state.best_x, state.best_cost) if origin == plans.BEST else (state.stage_x, state.stage_cost)
    state.method, state.sampled_count = int(stage[METHOD]), 0
    if state.method == plans.CMAES:
        count = stage[GROWTH] * state.sample_count if is_restart else stage[POPULATION] * state.population
        # A run needs about fifty generations to converge, which limits the useful population.
        cmaes.start_run(state, max(state.population, min(int(count), evals // 50, state.max_sample_count)))
        state.sigma, state.is_resumable = stage[SIGMA], True
        if stage[SIGMA_RATIO] != 1.0:
            state.sigma *= math.pow(stage[SIGMA_RATIO], uniform(state.rng))
        if origin != plans.RANDOM:
            cmaes.move_mean(state, x, origin == plans.BEST or len(state.initial_points) > 0)
        return True
    if state.method == plans.RESUME:
        state.method = plans.CMAES
        return state.is_resumable != 0
    if state.method == plans.LOCAL:
        if origin == plans.RANDOM:
            state.sampled_count = state.population
        return evals > 3 * dim and _start_local_search(state, x, cost)
    if state.method != plans.COORDINATE:
        count = min(int(stage[POPULATION] * _get_de_population(dim, evals)), len(state.candidates))
        state.sampled_count = max(count, FINAL_POPULATION)
        start_schedule(state.jso, state.sampled_count, state.nfev, evals)
        start_schedule(state.lsrtde, state.sampled_count, state.nfev, evals)
    return evals > 10 * state.sampled_count


@kernel(allocates=False, no_cpython_wrapper=True)
def _start_next_run(state: AutoState) -> None:
    """Restart the current stage if it has evaluations left, or else start the next one that applies."""
    conditions = plans.ALWAYS
    conditions |= plans.HAS_X0 if len(state.initial_points) else 0
    conditions |= plans.HAS_INTEGERS if len(state.integer_indices) else 0
    conditions |= plans.IS_UNBOUNDED if has_unbounded_variable(state) else 0
    conditions |= plans.IS_UNCONVERGED if state.convergence != CONVERGED else 0
    is_restart = state.nfev < state.stage_end and state.plan[state.stage_index, GROWTH] > 0.0
    while True:
        if not is_restart:
            state.stage_index += 1
            if state.nfev >= state.cycle_end:
                state.stage_index, state.cycle_end = (
                    0,
                    max(state.nfev + 1, state.cycle_end + state.cycle_evals),
                )
            stage = state.plan[state.stage_index]
            state.stage_end = state.nfev + math.ceil(stage[SHARE] * (state.cycle_end - state.nfev))
            if not int(stage[CONDITIONS]) & conditions:
                continue
        if _start_run(state, is_restart):
            state.stage_cost = state.stage_cost if is_restart else np.inf
            return
        is_restart = False


@inline_in_kernels
def _mutate_coordinates(state: AutoState) -> int:
    """Change one variable of the best point in each row, which solves separable multimodal problems."""
    for i in range(state.population):
        row, j = state.candidates[i], draw_integer(state.rng, len(state.lower))
        copy_array(state.best_x, row)
        width = state.upper[j] - state.lower[j]
        row[j] += 0.3 * width * math.pow(0.03, uniform(state.rng)) * normal(state.rng)
        if not state.lower[j] <= row[j] <= state.upper[j]:
            row[j] = state.lower[j] + uniform(state.rng) * width
    return state.population


@kernel(allocates=False)
def ask(state: AutoState) -> int:
    if state.sampled_count:
        rows = state.candidates[: state.sampled_count]
        sample_uniform(state.rng, state.lower, state.upper, state.lower[:0], rows)
        return len(rows)
    if state.method == plans.CMAES:
        return cmaes.ask(state)
    if state.method == plans.JSO:
        return success_history.sample_trials(state, state.jso)
    if state.method == plans.LSRTDE:
        return lsrtde.sample_trials(state, state.lsrtde)
    if state.method == plans.LOCAL:
        return quasi_newton.sample_points(state, state.quasi_newton)
    return _mutate_coordinates(state)


@kernel(allocates=False, forceinline=True)
def _is_population_finished(state: AutoState, sorted_costs: Floats) -> bool:
    """Whether a DE population has collapsed, or cannot reach the best cost so far."""
    low = sorted_costs[0]
    spread = sorted_costs[3 * len(sorted_costs) // 4] - low
    # With no more members than variables, DE can collapse anywhere.
    if spread <= get_cost_tolerance(low) and len(sorted_costs) > max(len(state.lower), FINAL_POPULATION):
        state.confirmed_cost = min(state.confirmed_cost, low)
    min_spread = state.plan[state.stage_index, GAP_TOLERANCE] * (low - state.best_cost)
    return spread <= max(1e-13 * abs(low), min_spread)


@inline_in_kernels
def _update_run(state: AutoState, best_row: int) -> tuple[bool, bool]:
    """Tell the current method of the batch. Returns whether (its run, its generation) has ended."""
    is_sampled, state.sampled_count = state.sampled_count > 0, 0
    if state.method == plans.CMAES:
        state.convergence = CONVERGING
        is_finished, low = cmaes.update_run(state), state.costs[best_row]
        spread = state.costs[state.order[state.sample_count // 2]] - low
        min_spread = state.plan[state.stage_index, GAP_TOLERANCE] * (low - state.best_cost)
        is_finished |= state.run_generation > 5 and spread < min_spread
        state.confirmed_cost = min(state.confirmed_cost, state.converged_cost)
        if state.convergence == STALLED:
            state.stalled_cost = state.run_best_cost
        state.is_resumable = not is_finished
        return is_finished, True
    if state.method == plans.JSO:
        success_history.select_survivors(state, state.jso)
        return _is_population_finished(state, state.jso.parent_costs[: state.jso.member_count]), True
    if state.method == plans.LSRTDE:
        if not lsrtde.select_survivors(state, state.lsrtde):
            return False, False
        return _is_population_finished(state, state.lsrtde.top_costs[: state.lsrtde.member_count]), True
    if state.method == plans.COORDINATE:
        return False, True
    run = state.quasi_newton
    if is_sampled:
        return not _start_local_search(state, state.candidates[best_row], state.costs[best_row]), True
    iteration = run.iteration
    if len(state.best_constraint_values):
        is_finished = sqp.update_run(state, run, state.sqp)
    else:
        is_finished = quasi_newton.update_run(state, run)
    if run.is_converged and len(state.integer_indices) == 0:
        state.confirmed_cost = min(state.confirmed_cost, run.cost)
    return is_finished, is_finished or run.iteration > iteration


@inline_in_kernels
def _update_convergence(state: AutoState) -> None:
    """The search has converged if some run did so at the best cost."""
    if state.best_cost < state.improved_cost:
        state.improved_cost, state.improved_generation = state.best_cost, state.generation
    is_stalled = state.generation - state.improved_generation > MAX_STALL_GENERATIONS + 2 * len(
        state.recent_costs
    )
    if state.confirmed_cost - state.best_cost <= get_cost_tolerance(state.best_cost):
        state.convergence = CONVERGED
    elif is_stalled or state.stalled_cost <= state.best_cost:
        state.convergence = STALLED
    else:
        state.convergence = CONVERGING


@kernel(allocates=False)
def tell(state: AutoState) -> bool:
    is_initial = state.generation == 0
    best_row = argmin(
        state.costs[: (len(state.initial_points) if is_initial else 0) or state.candidate_count]
    )
    if is_initial or state.costs[best_row] < state.stage_cost:
        state.stage_cost = state.costs[best_row]
        copy_array(state.candidates[best_row], state.stage_x)
    is_run_finished = is_generation_complete = True
    if is_initial:
        order_variables(state)
    else:
        is_run_finished, is_generation_complete = _update_run(state, best_row)
    _update_convergence(state)
    if is_run_finished or state.nfev >= state.stage_end:
        _start_next_run(state)
        return True
    return is_generation_complete


@dataclass(frozen=True)
class AutoOptimizer(Optimizer):
    """The default method. It divides the budget among CMA-ES, L-SRTDE, jSO and a quasi-Newton local search.

    ``population`` is that of generation 0 and of CMA-ES's smallest runs. With a limit on ``generations``,
    which only batches of one size can divide, it is CMA-ES with restarts.
    """

    name = "auto"
    kernels = (ask, tell)
    min_population = cmaes.CMAES.min_population

    def get_default_population(self, dim: int) -> int:
        return cmaes.CMAES().get_default_population(dim)

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        if budget.max_generations is not None:
            return budget.population
        evals = _get_cycle_evals(budget)
        de_population = int(_get_de_population(budget.dim, evals))
        useful_count = max(de_population, 2 * budget.dim, min(evals // 50, 32 * budget.population))
        return max(budget.population, FINAL_POPULATION, min(useful_count, MAX_BATCH_VALUES // budget.dim))

    def estimate_float_count(self, budget: SearchBudget) -> int:
        row_count = 8 * self.get_max_batch_size(budget) + 2 * quasi_newton.get_memory_size(budget.dim) + 24
        return (row_count + 2 * min(budget.dim, MAX_FULL_COVARIANCE_DIM)) * (budget.dim + 16)

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        dim, row_count = budget.dim, self.get_max_batch_size(budget)
        if budget.max_generations is None:
            cycle_evals = _get_cycle_evals(budget)
            stages = plans.plan_stages(dim, cycle_evals, budget.constraint_count > 0)
        else:
            cycle_evals, stages = UNLIMITED // 2, (plans.RESTARTING_CMAES,)
        return AutoState(
            plan=np.array(stages, np.float64),
            cycle_evals=cycle_evals,
            stage_x=np.zeros(dim),
            confirmed_cost=math.inf,
            stalled_cost=math.inf,
            improved_cost=math.inf,
            jso=JSO().create_run(row_count, dim),
            lsrtde=LSRTDE().create_run(row_count, dim),
            quasi_newton=quasi_newton.create_quasi_newton_run(dim),
            sqp=sqp.create_sqp_run(budget) if sqp.is_applicable(budget) else SQPRun(),
            **create_fields(dim, budget.population, row_count, dim > MAX_FULL_COVARIANCE_DIM),
        )


def _get_cycle_evals(budget: SearchBudget) -> int:
    cycle_count = -(-budget.planned_evals // (MAX_CYCLE_EVALS * budget.dim))
    return -(-budget.planned_evals // cycle_count)
