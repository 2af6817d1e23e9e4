"""L-SHADE (Tanabe and Fukunaga, 2014): success-history adaptive DE with linear population size reduction."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastmeta.optimizers import success_history
from fastmeta.optimizers.base import OptimizerState, SearchBudget
from fastmeta.optimizers.population_reduction import ReducingOptimizer
from fastmeta.optimizers.success_history import SuccessHistoryRun, SuccessHistoryState


@dataclass(frozen=True)
class LSHADE(ReducingOptimizer):
    """L-SHADE. The population decreases linearly with the evaluations, to 4.

    ``greed`` is the fraction of the population from which the p-best member is drawn. ``memory`` is the
    number of (F, CR) pairs in the success history, and ``archive`` the archive's size over the population's.
    """

    greed: float = 0.11
    memory: int = 6
    archive: float = 2.6

    name = "lshade"
    kernels = (success_history.ask, success_history.tell)
    _is_jso: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._check_real_setting("greed", 0, 1)
        self._check_integer_setting("memory", 1, 10_000)
        self._check_real_setting("archive", 0, 100)

    def get_default_population(self, dim: int) -> int:
        return 18 * dim

    def estimate_float_count(self, budget: SearchBudget) -> int:
        return math.ceil(1 + self.archive) * budget.population * budget.dim

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return SuccessHistoryState(run=self.create_run(budget.population, budget.dim))

    def create_run(self, population: int, dim: int) -> SuccessHistoryRun:
        return SuccessHistoryRun(
            is_jso=self._is_jso,
            elite_fraction=self.greed,
            archive_ratio=self.archive,
            parents=np.zeros((population + int(self.archive * population + 0.5), dim)),
            parent_costs=np.zeros(population),
            order=np.zeros(population, np.int64),
            weights=np.zeros(population),
            rates=np.zeros(population),
            improvements=np.zeros(population),
            weight_memory=np.zeros(self.memory),
            rate_memory=np.zeros(self.memory),
        )
