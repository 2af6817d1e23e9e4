"""Splitting a batch over threads, for a kernel, or over joblib's workers, for a Python function."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
lazy from joblib import Parallel, delayed

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.objectives.costs import parse_cost
from fastmeta.objectives.vectorized import Layout, evaluate_batch

type BatchFunction = Callable[[Floats, Floats], None]  # (points, costs to fill)

# Dispatching a batch to threads takes about 1e-4 seconds, so a faster batch stays on one thread.
MIN_THREADED_BATCH_SECONDS = 4e-4
# Several chunks a thread balance unequal evaluation times, if each is long enough to amortize its dispatch.
MIN_CHUNK_SECONDS, MAX_CHUNKS_PER_THREAD = 2e-3, 4


def _split_rows(row_count: int, chunk_count: int) -> list[slice]:
    chunk_count = min(row_count, chunk_count)
    return [
        slice(row_count * k // chunk_count, row_count * (k + 1) // chunk_count) for k in range(chunk_count)
    ]


def distribute_over_threads(evaluate: BatchFunction, pool: ThreadPool) -> BatchFunction:
    """``evaluate`` with each batch split over ``pool``, into chunks sized from the previous batch's time."""
    row_seconds, thread_count = 0.0, pool.thread_count

    def evaluate_chunks(points: Floats, costs: Floats) -> None:
        nonlocal row_seconds
        batch_seconds, start_time = row_seconds * len(points), time.perf_counter()
        chunk_count = max(thread_count, int(batch_seconds / MIN_CHUNK_SECONDS))
        chunk_count = min(chunk_count, MAX_CHUNKS_PER_THREAD * thread_count)
        chunks = _split_rows(
            len(points), 1 if 0 < batch_seconds <= MIN_THREADED_BATCH_SECONDS else chunk_count
        )
        pool.map(lambda rows: evaluate(points[rows], costs[rows]), chunks)
        row_seconds = (time.perf_counter() - start_time) * min(thread_count, len(chunks)) / len(points)

    return evaluate_chunks


def _evaluate_python_rows(fun: Callable[..., Any], args: tuple[Any, ...], points: Floats) -> list[float]:
    return [parse_cost(fun(x, *args)) for x in points.copy()]


@contextlib.contextmanager
def open_python_workers(
    fun: Callable[..., Any], args: tuple[Any, ...], vectorized: bool, worker_count: int
) -> Iterator[BatchFunction]:
    """A batch function for a Python ``fun`` that is vectorized, or runs on several workers, or both."""
    layout: Layout = None
    parallel: Any = Parallel(worker_count) if worker_count > 1 else contextlib.nullcontext()

    def map_chunks(function: Callable[[Floats], Any], points: Floats) -> list[Any]:
        return parallel(delayed(function)(points[rows]) for rows in _split_rows(len(points), worker_count))

    def fill_costs(points: Floats, costs: Floats) -> None:
        nonlocal layout
        if not vectorized:
            costs[:] = np.concatenate(map_chunks(functools.partial(_evaluate_python_rows, fun, args), points))
        elif worker_count == 1:
            costs[:], layout = evaluate_batch(fun, args, layout, points)
        else:
            results = map_chunks(functools.partial(evaluate_batch, fun, args, layout), points)
            chunk_costs, layouts = zip(*results, strict=True)
            costs[:], layout = np.concatenate(chunk_costs), next(filter(None, layouts), None)

    with parallel:
        yield fill_costs
