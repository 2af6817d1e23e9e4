"""``SearchRun``: the state of one run, on which ``Search``, ``minimize`` and the repeated searches build."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.validation import UNLIMITED, check_integer, check_real
from fastmeta.kernels.random import new_state
from fastmeta.optimizers.base import CONVERGED, CONVERGING, STALLED, Operator
from fastmeta.search import arguments
from fastmeta.search.arguments import DEFAULT_EQUALITY_TOLERANCE, Method
from fastmeta.search.budget import compute_budget
from fastmeta.search.constraints.ranking import measure_violations
from fastmeta.search.linking import create_pipeline, link_operators, link_optimizer
from fastmeta.search.loop import (
    ASK,
    ASKED,
    FINISHED,
    MAX_EVALS_REACHED,
    MAX_GENERATIONS_REACHED,
    PAUSED,
    RECORD,
    STALL_LIMIT_REACHED,
    TARGET_REACHED,
    TELL,
    TOLD,
    SearchLoop,
    advance_loop,
    get_feasible_cost,
)
from fastmeta.search.user_classes.adapter import UserAlgorithmAdapter
from fastmeta.search.user_classes.settings import UserOptimizer
lazy from fastmeta.search.constraints.constraint_set import ConstraintSet

# Messages for a run that its driver interrupted.
TIMED_OUT, STOPPED_BY_CALLBACK = "Ran out of time.", "Stopped by the callback."
_STOP_MESSAGES = {
    MAX_EVALS_REACHED: "Used all the evaluations.",
    MAX_GENERATIONS_REACHED: "Ran all the generations.",
    TARGET_REACHED: "Reached the target.",
    STALL_LIMIT_REACHED: "The best cost stalled.",
}
_HISTORY_BUFFER_ROWS = 1024


class SearchRun:
    """An optimizer's state in a ``SearchLoop``. The arguments are those of ``minimize``.

    With ``has_time_limit`` and no other limit, the default evaluation budget only sets the initial schedule.
    """

    def __init__(
        self,
        bounds: Any,
        method: Method = None,
        *,
        population: int | None = None,
        generations: int | None = None,
        max_evals: int | None = None,
        x0: ArrayLike | None = None,
        integrality: ArrayLike | None = None,
        constraints: Any = None,
        equality_tolerance: float = DEFAULT_EQUALITY_TOLERANCE,
        target: float | None = None,
        stall: int | None = None,
        rng: Any = None,
        has_time_limit: bool = False,
    ) -> None:
        lower, upper = arguments.parse_bounds(bounds)
        self.optimizer = optimizer = arguments.resolve_optimizer("auto" if method is None else method)
        generations = None if generations is None else check_integer("generations", generations, 0)
        max_evals = None if max_evals is None else check_integer("max_evals", max_evals, 1)
        self._has_default_budget = generations is None and max_evals is None and not has_time_limit
        given_bounds = (lower, upper) if integrality is None else (lower.copy(), upper.copy())
        integer_indices = arguments.widen_integer_bounds(integrality, lower, upper)
        self._constraints = None
        constraint_counts = (0, 0)
        if constraints is not None:
            parsed = ConstraintSet(constraints, lower, upper, integer_indices)
            if parsed.constraint_count:
                self._constraints, constraint_counts = (
                    parsed,
                    (parsed.constraint_count, parsed.equality_count),
                )
        self.budget = budget = compute_budget(
            optimizer, len(lower), population, generations, max_evals, *constraint_counts
        )
        initial_points = arguments.parse_initial_points(x0, *given_bounds, budget.population)
        seed = resolve_seed(rng, "rng")

        state = optimizer.create_state(budget)
        state.rng, state.lower, state.upper = new_state(seed, 0), lower, upper
        state.tiled_lower_bounds = lower[None].repeat(budget.tiled_row_count, 0).ravel()
        state.tiled_upper_bounds = upper[None].repeat(budget.tiled_row_count, 0).ravel()
        state.initial_points, state.integer_indices = initial_points, integer_indices
        state.population, state.planned_evals = budget.population, budget.planned_evals
        state.planned_generations = budget.planned_generations
        state.best_x, state.best_cost = np.zeros(budget.dim), math.inf
        state.best_raw_cost, state.best_constraint_values = math.inf, np.zeros(budget.constraint_count)
        state.equality_count = budget.equality_count
        state.equality_tolerance = check_real("equality_tolerance", equality_tolerance, 0)
        self.loop = SearchLoop(
            state=state,
            max_evals=max_evals or (budget.planned_evals if self._has_default_budget else UNLIMITED),
            max_generations=UNLIMITED if generations is None else generations,
            target=-math.inf if target is None else check_real("target", target),
            max_stall_generations=UNLIMITED if stall is None else check_integer("stall", stall, 1),
            history=np.empty((_HISTORY_BUFFER_ROWS, 2)),
        )
        self._allocate_batch(optimizer.get_max_batch_size(budget))
        self._history_blocks: list[Floats] = []
        self._adapter: Any = None
        if isinstance(optimizer, UserOptimizer):
            self._adapter = UserAlgorithmAdapter(optimizer, budget, state, seed)
        self._operator_rng = None  # set if an operator is in Python
        if operators := optimizer.get_operators():
            self.loop.operators = create_pipeline(operators, state)
            if any(operator.is_python for operator in operators):
                self._operator_rng = np.random.default_rng(seed)
        if self._constraints:
            self.loop.constraints = self._constraints.create_system()
        self._link_loop(operators)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.loop.evaluate_address = 0
        self._link_loop(self.optimizer.get_operators())

    def _link_loop(self, operators: tuple[Operator, ...]) -> None:
        if self._adapter is None:
            link_optimizer(self.loop, self.optimizer)
        if operators:
            link_operators(self.loop, operators, self._operator_rng)
        if self._constraints:
            self.loop.constraints_address = self._constraints.link_system(self.loop.constraints)

    def _allocate_batch(self, row_count: int) -> None:
        loop, state, shape = self.loop, self.loop.state, (row_count, self.budget.dim)
        state.candidates, state.costs = np.zeros(shape), np.zeros(row_count)
        state.raw_costs, state.violations = np.zeros(row_count), np.zeros(row_count)
        state.constraint_values = np.zeros((row_count, self.budget.constraint_count))
        loop.points, loop.point_costs = np.zeros(shape), np.zeros(row_count)

    @property
    def is_compiled(self) -> bool:
        """Whether the method and the constraints run as kernels, and so work on any copy of ``loop``."""
        has_python_constraints = self._constraints is not None and self._constraints.needs_python
        return self._adapter is None and self._operator_rng is None and not has_python_constraints

    @property
    def is_finished(self) -> bool:
        return self.loop.phase == FINISHED

    def attach_loop(self, loop: SearchLoop) -> None:
        """Continue with ``loop``, a copy of this run's initial one, and discard the history."""
        self.loop = loop
        self._history_blocks.clear()

    def advance_search(self) -> int:
        """Run the loop, and a user's algorithm, until EVALUATE, PAUSED, GENERATION_ENDED or FINISHED."""
        loop, state = self.loop, self.loop.state
        while True:
            status = advance_loop(loop)
            if status == ASK:
                rows = self._adapter.ask()
                if len(rows) > len(state.candidates):
                    self._allocate_batch(len(rows))
                state.candidates[: len(rows)], state.candidate_count, loop.phase = rows, len(rows), ASKED
            elif status == TELL:
                loop.unrecorded_generation_count, loop.phase = self._adapter.tell(), TOLD
            elif status == PAUSED and loop.phase == RECORD:
                self._history_blocks.append(loop.history.copy())
                loop.history_row_count = 0
            else:
                return status

    def get_pending_chunk(self) -> tuple[Floats, Floats]:
        """Views of (the points to evaluate, their costs to fill), after the status EVALUATE."""
        loop = self.loop
        rows = slice(loop.chunk_start, loop.chunk_stop)
        return loop.points[rows], loop.point_costs[rows]

    def get_history(self) -> Floats:
        """One row (nfev, best feasible cost) for each generation, including an incomplete last one."""
        loop, state = self.loop, self.loop.state
        history = np.concatenate([*self._history_blocks, loop.history[: loop.history_row_count]])
        if len(history) == 0 or history[-1, 0] < state.nfev:
            history = np.vstack([history, (state.nfev, get_feasible_cost(state))])
        return history

    def get_best(self) -> OptimizeResult:
        """``x``, ``fun``, ``constr_violation`` and ``nfev`` so far."""
        state = self.loop.state
        x, integer_indices = state.best_x.copy(), state.integer_indices
        if len(integer_indices):
            x[integer_indices] = np.rint(x[integer_indices]) + 0.0
        violation = 0.0
        if state.best_violation > 0.0:
            values = state.best_constraint_values
            violation = measure_violations(values, state.equality_count, state.equality_tolerance)[1]
        return OptimizeResult(x=x, fun=state.best_raw_cost, constr_violation=violation, nfev=state.nfev)

    def build_result(self, interruption: str | None = None) -> OptimizeResult:
        """The result of ``minimize``. ``interruption`` is TIMED_OUT, STOPPED_BY_CALLBACK or None."""
        state = self.loop.state
        if state.best_cost == math.inf:
            raise ValueError(f"The objective returned no finite value in {state.nfev} evaluations.")
        result, history = self.get_best(), self.get_history()
        result.success, result.message = self._get_outcome(interruption)
        if result.constr_violation > 0.0:
            result.success = False
            result.message += (
                f" Found no feasible point: the largest violation is {result.constr_violation:.3g}."
            )
        result.update(
            nit=len(history) - 1, history=history[:, 1].copy(), history_nfev=history[:, 0].astype(np.int64)
        )
        return result

    def _get_outcome(self, interruption: str | None) -> tuple[bool, str]:
        """(success, message)."""
        loop, state = self.loop, self.loop.state
        if interruption != TIMED_OUT and (interruption or not self.is_finished):
            return False, interruption or "Paused."
        message = interruption or _STOP_MESSAGES[loop.stop_reason]
        if loop.target > -math.inf:
            return get_feasible_cost(state) <= loop.target, message
        if loop.stop_reason == STALL_LIMIT_REACHED:
            return state.convergence == CONVERGED, message
        if state.best_violation > 0.0:
            return False, message
        if state.convergence == STALLED:
            return False, f"{message} The method stalled before it converged."
        if state.convergence == CONVERGING and self._has_default_budget:
            return False, f"{message} The method had not converged: raise max_evals."
        return True, message
