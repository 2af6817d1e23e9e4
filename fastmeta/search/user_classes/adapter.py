"""One run of a user's algorithm. Its generations are counted by evaluations, not by calls of ``ask``."""

import math

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget
from fastmeta.search.user_classes.inherited_steps import InheritedSteps
from fastmeta.search.user_classes.settings import UserOptimizer


class UserAlgorithmAdapter:
    """A generation ends when a built-in base class ends one, or once other batches have cost as much."""

    def __init__(
        self, optimizer: UserOptimizer, budget: SearchBudget, state: OptimizerState, seed: int
    ) -> None:
        self._name, self._budget, self._state = optimizer.name, budget, state
        self._generation_cost = optimizer.get_generation_cost(budget.population)
        self._algorithm = algorithm = optimizer.create_algorithm(state, seed)
        self._inherited: InheritedSteps | None = None
        if isinstance(algorithm, Optimizer):
            self._inherited = vars(algorithm)["_inherited_steps"] = InheritedSteps(algorithm, budget, state)
        self._is_truncated = False

    def _get_progress(self) -> tuple[int, float]:
        """(generations ended, including generation 0; evaluations until the next one ends)."""
        ended_count, row_count, population = 0, self._state.nfev, self._budget.population
        if self._inherited:
            ended_count = self._inherited.ended_generation_count
            row_count -= self._inherited.told_row_count
        if ended_count == 0:
            if row_count < population:
                return 0, population - row_count
            ended_count, row_count = 1, row_count - population
        quotient, remainder = divmod(row_count, self._generation_cost)
        return ended_count + int(quotient), self._generation_cost - remainder

    def ask(self) -> Floats:
        """The algorithm's candidates, validated, and truncated to what the remaining generations allow."""
        state, dim, max_generations = self._state, self._budget.dim, self._budget.max_generations
        rows = np.asarray(self._algorithm.ask(), dtype=np.float64)
        if rows.ndim not in (1, 2) or rows.shape[-1] != dim or rows.size == 0:
            raise ValueError(f"{self._name}.ask() must return rows of {dim} values; got shape {rows.shape}.")
        if np.isnan(rows).any():
            raise ValueError(f"{self._name}.ask() returned a candidate that contains NaN.")
        rows = np.atleast_2d(rows)
        if state.nfev == 0 and len(rows) < len(state.initial_points):
            rows = state.initial_points
        if max_generations is None or (self._inherited and self._inherited.awaits_tell):
            return rows
        ended_count, missing_count = self._get_progress()
        row_limit = math.ceil(missing_count + (max_generations - ended_count) * self._generation_cost)
        self._is_truncated = len(rows) > row_limit
        return rows[: max(1, row_limit)]

    def tell(self) -> int:
        """Pass the evaluated batch to the algorithm. Returns the number of generations that it ended."""
        state, row_count = self._state, self._state.candidate_count
        if not self._is_truncated:
            self._algorithm.tell(state.candidates[:row_count].copy(), state.costs[:row_count].copy())
        return max(int(self._is_truncated), self._get_progress()[0] - state.generation)
