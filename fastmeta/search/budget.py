"""The population, evaluation budget and memory use of a search."""

import math
from typing import Any

from fastmeta._utils.memory import require_memory
from fastmeta._utils.validation import UNLIMITED, check_integer
from fastmeta.optimizers.base import Optimizer, SearchBudget


def get_default_max_evals(dim: int) -> int:
    return max(10_000, 2_000 * dim)


def estimate_byte_count(optimizer: Optimizer, budget: SearchBudget) -> int:
    """The approximate memory of one run: the optimizer's state and the loop's batch buffers."""
    buffer_count = 3 if optimizer.get_operators() else 2
    buffer_size = optimizer.get_max_batch_size(budget) * (budget.dim + budget.constraint_count + 5)
    return 8 * (optimizer.estimate_float_count(budget) + buffer_count * buffer_size)


def compute_budget(
    optimizer: Optimizer,
    dim: int,
    population: Any,
    generations: int | None,
    max_evals: int | None,
    constraint_count: int = 0,
    equality_count: int = 0,
) -> SearchBudget:
    """The budget that the limits imply. Raises ValueError for a bad ``population`` or too little memory."""
    if population is None:
        population = optimizer.get_default_population(dim)
    population = check_integer(f"population for {optimizer.name}", population, optimizer.min_population)
    generation_cost = optimizer.get_generation_cost(population)
    planned_evals = max_evals or (get_default_max_evals(dim) if generations is None else UNLIMITED)
    initial_cost = optimizer.get_initial_cost(population)
    planned_generations = math.ceil((planned_evals - initial_cost) / generation_cost)
    if generations is not None and generations <= planned_generations:
        planned_generations = generations
        planned_evals = min(planned_evals, initial_cost + math.ceil(generations * generation_cost))
    planned_generations = min(max(1, planned_generations), UNLIMITED)
    budget = SearchBudget(
        dim, population, generations, planned_evals, planned_generations, constraint_count, equality_count
    )
    description = f"{optimizer.name} with a population of {population:,} and {dim:,} variables"
    require_memory(estimate_byte_count(optimizer, budget), description)
    return budget
