"""The search of a ``SearchSpace``. A candidate is rounded, screened by a surrogate if any, and looked up."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.models.tuning.space import SearchSpace
from fastmeta.objectives.base import Objective
from fastmeta.objectives.cost_cache import CostCache
from fastmeta.objectives.surrogate import Surrogate
from fastmeta.search.minimize import minimize


class SearchConfig(NamedTuple):
    """The arguments of ``minimize`` that select a method and its budget."""

    method: Any
    population: int | None
    generations: int | None
    seed: int


class _SpaceObjective(Objective):
    # The cache removes a batch's duplicates and spreads the rest over threads, so it needs the whole batch.
    requires_full_batches = True

    def __init__(self, space: SearchSpace, compute_costs: Callable[[Floats], Any]) -> None:
        def fill_costs(candidates: Floats, costs: Floats, data: Floats) -> None:
            costs[:] = compute_costs(space.round_points(candidates))

        super().__init__(fill_costs, np.empty(0), space.bounds)


def tune_parameters(
    space: SearchSpace,
    cache: CostCache,
    config: SearchConfig,
    *,
    outputs: Sequence[int] = (0,),
    x0: Floats | None = None,
    use_surrogate: bool = False,
    n_jobs: int | None = 1,
) -> OptimizeResult:
    """Minimize the mean cost of ``outputs``. ``space.decode_point(result.x)`` gives the best parameters.

    ``use_surrogate`` inserts a ``Surrogate``, for positive costs over the log10 of a penalty and a width.
    ``n_jobs`` threads evaluate the cache misses, and do not affect the result.
    """

    def compute_costs(points: Floats) -> list[float]:
        return cache.get_mean_costs(points, outputs, pool, surrogate.propose_points if surrogate else None)

    surrogate = Surrogate(compute_costs) if use_surrogate else None
    with ThreadPool(n_jobs) as pool:
        result = minimize(
            _SpaceObjective(space, surrogate.estimate_costs if surrogate else compute_costs),
            method=config.method,
            population=config.population,
            generations=config.generations,
            x0=x0,
            integrality=space.integrality if space.integrality.any() else None,
            rng=config.seed,
            n_jobs=1,
        )
    result.x = space.round_points(result.x)
    return result


def merge_search_results(results: Sequence[OptimizeResult]) -> OptimizeResult | None:
    """One result for the searches of several outputs: ``x`` has a row for each, and the costs are means."""
    if len(results) < 2:
        return results[0] if results else None
    merged, dim = copy.copy(results[0]), max(len(result.x) for result in results)
    history_length = min(len(result.history) for result in results)
    merged.update(
        x=np.array([np.pad(result.x, (0, dim - len(result.x)), mode="edge") for result in results]),
        fun=float(np.mean([result.fun for result in results])),
        nfev=sum(result.nfev for result in results),
        history=np.mean([result.history[:history_length] for result in results], axis=0),
        history_nfev=np.sum([result.history_nfev[:history_length] for result in results], axis=0),
    )
    return merged
