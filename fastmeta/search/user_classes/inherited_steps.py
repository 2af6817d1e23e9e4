"""``super().ask()`` and ``super().tell()`` for a user's subclass of a built-in method."""

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget

_SHARED_ARRAYS = (
    "rng",
    "lower",
    "upper",
    "tiled_lower_bounds",
    "tiled_upper_bounds",
    "integer_indices",
    "initial_points",
    "best_x",
    "best_constraint_values",
)
_SHARED_SCALARS = (
    "population",
    "planned_generations",
    "progress",
    "nfev",
    "planned_evals",
    "best_cost",
    "best_raw_cost",
    "best_violation",
    "equality_count",
    "equality_tolerance",
)


class InheritedSteps:
    """Runs a method's kernels on a separate state, which the subclass's other batches do not overwrite."""

    def __init__(self, settings: Optimizer, budget: SearchBudget, search_state: OptimizerState) -> None:
        self._settings, self._search_state = settings, search_state
        self._state = state = settings.create_state(budget)
        for name in _SHARED_ARRAYS:
            setattr(state, name, getattr(search_state, name))
        row_count = settings.get_max_batch_size(budget)
        state.candidates, state.costs = np.zeros((row_count, budget.dim)), np.zeros(row_count)
        state.raw_costs, state.violations = np.zeros(row_count), np.zeros(row_count)
        state.constraint_values = np.zeros((row_count, budget.constraint_count))
        self._has_started = False
        self.awaits_tell = False
        # Totals, from which the adapter counts generations.
        self.told_row_count = self.ended_generation_count = 0

    def _synchronize_state(self) -> OptimizerState:
        state = self._state
        for name in _SHARED_SCALARS:
            setattr(state, name, getattr(self._search_state, name))
        state.generation = max(1, self._search_state.generation) if self._has_started else 0
        return state

    def _fill_candidates(self, state: OptimizerState) -> int:
        if self._has_started or (initializer := self._settings.get_initializer()) is None:
            return self._settings.kernels[0](state)
        parameters = initializer.compute_parameters(state.population, len(state.lower))
        initializer.kernel(
            state.rng, state.lower, state.upper, parameters, state.candidates[: state.population]
        )
        return state.population

    def ask(self) -> Floats:
        state = self._synchronize_state()
        if not self.awaits_tell:
            state.is_batch_fixed = 0
            state.candidate_count, self.awaits_tell = self._fill_candidates(state), True
            self._search_state.is_batch_fixed = state.is_batch_fixed
        rows = state.candidates[: state.candidate_count]
        return np.where(np.isnan(rows), state.lower, rows)

    def tell(self, candidates: ArrayLike, costs: ArrayLike) -> None:
        state, name = self._synchronize_state(), type(self._settings).__name__
        rows, row_costs = np.asarray(candidates, np.float64), np.asarray(costs, np.float64)
        if row_costs.ndim != 1 or rows.shape != (len(row_costs), len(state.lower)):
            raise ValueError(
                f"{name}'s inherited tell() takes candidates of shape (n, {len(state.lower)}) and costs of "
                f"shape (n,); got {rows.shape} and {row_costs.shape}."
            )
        row_costs = np.where(np.isfinite(row_costs), row_costs, np.inf)
        if not self._has_started and len(rows) >= state.population:  # may be the subclass's own generation 0
            self.ask()
            best_rows = np.sort(np.argsort(row_costs, kind="stable")[: state.candidate_count])
            rows, row_costs = rows[best_rows], row_costs[best_rows]
        if not self.awaits_tell:  # the subclass's own batch, which only updates the best point
            return
        if len(rows) != state.candidate_count:
            raise ValueError(
                f"{name}'s inherited ask() returned {state.candidate_count} rows, but its tell() got "
                f"{len(rows)}. Override tell() and pass super().tell() one row for each of those."
            )
        state.candidates[: len(rows)] = np.fmin(np.fmax(rows, state.lower), state.upper)
        state.costs[: len(rows)] = state.raw_costs[: len(rows)] = row_costs
        if state.constraint_values.size and len(rows) == self._search_state.candidate_count:
            for field in ("raw_costs", "violations", "constraint_values"):
                getattr(state, field)[: len(rows)] = getattr(self._search_state, field)[: len(rows)]
        self._search_state.is_batch_fixed = 0
        self.ended_generation_count += self._settings.kernels[1](state)
        self.told_row_count += len(rows)
        self._has_started, self.awaits_tell = True, False
        self._search_state.convergence = state.convergence
