"""Memoization of an expensive cost function, with the cache misses of a batch spread over threads."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool

MAX_CACHED_COSTS = 100_000
# The longest call between checks for Ctrl-C, and the shortest task that pays for its transfer to a thread.
MAX_CALL_SECONDS, MIN_TASK_SECONDS = 0.05, 3e-4
MIN_PREFETCH_SECONDS = 10 * MIN_TASK_SECONDS

type _Key = tuple[float, ...]


class CostCache:
    """Evaluates ``compute_costs`` once for each distinct point.

    ``compute_costs`` must be pure, and map (point_count, dim) to (point_count, output_count), so searches
    for different outputs can share a cache. ``seconds_per_point`` is a nominal duration that sizes the tasks.
    """

    def __init__(
        self, compute_costs: Callable[[Floats], Floats], seconds_per_point: float = MAX_CALL_SECONDS
    ) -> None:
        self._compute_costs, self.seconds_per_point = compute_costs, seconds_per_point
        self._entries: dict[_Key, list[float]] = {}

    def get_mean_costs(
        self,
        points: Floats,
        outputs: Sequence[int],
        pool: ThreadPool | None = None,
        propose_points: Callable[[], Floats] | None = None,
    ) -> list[float]:
        """The mean cost of ``outputs`` for each row of ``points``.

        ``propose_points`` returns points that later batches are likely to contain, the likeliest first. They
        are prefetched on threads that this batch would leave idle, which changes no cost.
        """
        entries, keys = self._entries, list(map(tuple, points.tolist()))
        if missing := [key for key in dict.fromkeys(keys) if key not in entries]:
            pool = pool or ThreadPool(1)
            idle_count = -len(missing) % pool.thread_count
            if propose_points and idle_count and self.seconds_per_point >= MIN_PREFETCH_SECONDS:
                proposed = dict.fromkeys(map(tuple, propose_points().tolist()))
                missing += [key for key in proposed if key not in entries and key not in missing][:idle_count]
            entries.update(zip(missing, self._evaluate_keys(missing, pool), strict=True))
            if len(entries) * len(entries[missing[0]]) > MAX_CACHED_COSTS:
                self._entries = {}  # not clear(), because concurrent calls still read the old entries
        if len(outputs) == 1:  # the usual case, which needs no sum for each point
            return [entries[key][outputs[0]] for key in keys]
        return [sum(map(entries[key].__getitem__, outputs)) / len(outputs) for key in keys]

    def _evaluate_keys(self, keys: list[_Key], pool: ThreadPool) -> list[list[float]]:
        task_seconds = MIN_TASK_SECONDS if pool.thread_count > 1 else MAX_CALL_SECONDS
        tasks = itertools.batched(keys, math.ceil(task_seconds / self.seconds_per_point), strict=False)
        results = pool.map(lambda task: self._compute_costs(np.array(task)).tolist(), tasks)
        return list(itertools.chain.from_iterable(results))
