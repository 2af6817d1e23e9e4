"""Linear population size reduction (Tanabe and Fukunaga, 2014)."""

import math
from dataclasses import dataclass

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Struct, define_struct
from fastmeta.optimizers.base import Optimizer

FINAL_POPULATION = 4


@define_struct
class ReductionSchedule(Struct):
    """The population size of one run, which may be a stage of a longer search."""

    initial_count: int
    member_count: int
    start_nfev: int
    planned_evals: int
    progress: float  # the fraction of ``planned_evals`` used, at most 1
    generation: int


@kernel(allocates=False, forceinline=True)
def start_schedule(schedule: ReductionSchedule, population: int, nfev: int, planned_evals: int) -> None:
    schedule.initial_count = schedule.member_count = population
    schedule.start_nfev, schedule.planned_evals = nfev, planned_evals
    schedule.progress, schedule.generation = 0.0, 0


@kernel(allocates=False, forceinline=True)
def advance_schedule(schedule: ReductionSchedule, nfev: int) -> None:
    """End a generation, and set ``member_count`` for the next."""
    schedule.generation += 1
    schedule.progress = min(1.0, (nfev - schedule.start_nfev) / schedule.planned_evals)
    count = schedule.initial_count + (FINAL_POPULATION - schedule.initial_count) * schedule.progress
    schedule.member_count = int(count + 0.5)


@dataclass(frozen=True)
class ReducingOptimizer(Optimizer):
    """Base of the methods whose population decreases linearly with the evaluations, to 4."""

    min_population = FINAL_POPULATION

    def get_generation_cost(self, population: int) -> float:
        # A reduction that is linear in evaluations is exponential in generations.
        reduction = population - FINAL_POPULATION
        return reduction / math.log(population / FINAL_POPULATION) if reduction else population
