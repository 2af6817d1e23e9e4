"""Runs a ``SearchRun`` to its end with an evaluator, a callback and a time limit."""

import math
from collections.abc import Callable
from typing import Any

lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.validation import UNLIMITED
from fastmeta.objectives.evaluator import Evaluator
from fastmeta.search.loop import EVALUATE, EVALUATED, GENERATION_ENDED, PAUSED
from fastmeta.search.run import STOPPED_BY_CALLBACK, TIMED_OUT, SearchRun
from fastmeta.search.time_slicing import SLICE_SECONDS, TimeSlicer

type Callback = Callable[[OptimizeResult], Any]


def run_search(
    run: SearchRun,
    evaluator: Evaluator,
    callback: Callback | None = None,
    max_time: float = math.inf,
    slicer: TimeSlicer | None = None,
) -> str | None:
    """Run in time slices, between which Ctrl-C is handled. Returns the reason for an interruption, if any."""
    loop, population = run.loop, run.budget.population
    slicer = slicer or TimeSlicer(evaluator.worker_count, min(SLICE_SECONDS, max_time / 50))
    loop.objective_data, loop.reports_generations = evaluator.data, callback is not None
    loop.evaluation_quota = slicer.quota
    loop.evaluate_address = evaluator.select_address(slicer.row_seconds * population)
    generation = 0
    while True:
        status = run.advance_search()
        if status == EVALUATE:
            if evaluator.requires_full_batches and loop.chunk_stop < loop.batch_row_count:
                slicer.quota += loop.batch_row_count - loop.chunk_stop
                loop.evaluation_quota = loop.batch_row_count - loop.chunk_start
                continue
            evaluator.evaluate(*run.get_pending_chunk())
            loop.phase = EVALUATED
        elif status == PAUSED:
            slicer.start_next_slice()
            if slicer.elapsed_seconds >= max_time:
                return TIMED_OUT
            if loop.max_evals == loop.max_generations == UNLIMITED:
                _update_schedule(run, max_time - slicer.elapsed_seconds, slicer.row_seconds)
            loop.evaluation_quota = slicer.quota
            loop.evaluate_address = evaluator.select_address(slicer.row_seconds * population)
        elif status == GENERATION_ENDED and callback is not None:
            intermediate_result = run.get_best()
            intermediate_result.nit, generation = generation, generation + 1
            if _invoke_callback(callback, intermediate_result) and not run.is_finished:
                return STOPPED_BY_CALLBACK
        else:
            return None


def _invoke_callback(callback: Callback, intermediate_result: OptimizeResult) -> bool:
    """Returns whether the callback requested a stop."""
    try:
        return bool(callback(intermediate_result))
    except StopIteration:
        return True


def _update_schedule(run: SearchRun, remaining_seconds: float, row_seconds: float) -> None:
    """With only a time limit, plan the method's schedules for the evaluations expected to fit in it."""
    state = run.loop.state
    remaining_evals = int(min(remaining_seconds / row_seconds, UNLIMITED // 2))
    generation_cost = run.optimizer.get_generation_cost(state.population)
    state.planned_evals = state.nfev + remaining_evals
    state.planned_generations = state.generation + 1 + int(remaining_evals / generation_cost)
