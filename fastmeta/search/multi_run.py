"""One search repeated with many seeds. If no step needs the interpreter, all runs execute inside kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.function_pointer import call_function_pointer, get_function_address
from fastmeta._numba.struct import IndexMatrix, Indices, Matrix, Struct, UInt64Vector, Vector, define_struct
from fastmeta._numba.struct_copy import cast_to_struct
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta.kernels.random import new_state
from fastmeta.objectives.evaluator import Evaluator, open_evaluator
from fastmeta.optimizers.base import OptimizerState
from fastmeta.search.arguments import get_problem_settings
from fastmeta.search.constraints.ranking import measure_violations
from fastmeta.search.loop import FINISHED, SearchLoop, advance_loop
from fastmeta.search.parallel import run_parallel_workers
from fastmeta.search.reset import ResettableSearch, SearchSnapshot, create_snapshot, reset_search
from fastmeta.search.run import SearchRun
from fastmeta.search.time_slicing import TimeSlicer

MAX_CURVE_POINTS = 250


@define_struct
class MultiRunJob(Struct):
    """Each of n workers has one copy of the search in its arena, and executes every n-th run."""

    snapshot: SearchSnapshot
    advance_address: int
    evaluation_quota: int  # for each worker in one time slice
    arenas: IndexMatrix
    current_runs: Indices  # by worker
    started_runs: Indices  # the run for which each arena was last reset
    rng_states: UInt64Vector  # by run, like the arrays below
    curves: Matrix
    best_points: Matrix
    best_costs: Vector
    max_violations: Vector
    nfev: Indices
    curve_spacing: float  # evaluations between two points of a curve


@kernel(allocates=False)
def _sample_history(history: Floats, spacing: float, curve: Floats) -> None:
    """Write the cost of each (nfev, cost) row to the first point of ``curve`` at or after its nfev."""
    for row in range(len(history)):
        curve[min(int(np.ceil(history[row, 0] / spacing)), len(curve)) - 1] = history[row, 1]


@inline_in_kernels
def _store_result(job: MultiRunJob, run: int, state: OptimizerState) -> None:
    for j in range(len(state.best_x)):
        job.best_points[run, j] = state.best_x[j]
    job.best_costs[run], job.nfev[run] = state.best_raw_cost, state.nfev
    violations = measure_violations(
        state.best_constraint_values, state.equality_count, state.equality_tolerance
    )
    job.max_violations[run] = violations[1]


@kernel(allocates=False)
def _run_worker_slice(job: MultiRunJob, worker: int) -> None:
    arena, quota = job.arenas[worker], job.evaluation_quota
    while quota > 0 and job.current_runs[worker] < len(job.rng_states):
        run, loop = job.current_runs[worker], cast_to_struct(arena, job.snapshot.template)
        if job.started_runs[worker] != run:
            reset_search(job.snapshot, arena, job.rng_states[run : run + 1])
            job.started_runs[worker] = run
        loop.evaluation_quota = quota
        status = call_function_pointer(job.advance_address, (loop,), 0)
        _sample_history(loop.history[: loop.history_row_count], job.curve_spacing, job.curves[run])
        quota, loop.history_row_count = loop.evaluation_quota, 0
        if status == FINISHED:
            _store_result(job, run, loop.state)
            job.current_runs[worker] += len(job.arenas)


def _run_compiled_job(
    job: MultiRunJob, template: SearchRun, evaluator: Evaluator, n_jobs: int | None
) -> None:
    run_count, loop = len(job.rng_states), template.loop
    may_raise = evaluator.may_raise or template.optimizer.may_raise or loop.constraints_address != 0
    # A read-only view, so that the workers share the objective's data instead of copying it.
    loop.objective_data = np.broadcast_to(evaluator.data, evaluator.data.shape)
    loop.evaluate_address = evaluator.address
    job.snapshot = create_snapshot(loop)
    job.advance_address = get_function_address(advance_loop, (SearchLoop,), types.int64)
    address = get_function_address(_run_worker_slice, (MultiRunJob, types.int64), types.none)
    with ThreadPool(1 if evaluator.needs_gil else min(run_count, resolve_thread_count(n_jobs))) as pool:
        job.arenas = np.empty((pool.thread_count, len(job.snapshot.image)), np.int64)
        job.current_runs = np.arange(pool.thread_count, dtype=np.int64)
        job.started_runs = np.full(pool.thread_count, -1, np.int64)
        slicer = TimeSlicer()
        while job.current_runs.min() < run_count:
            job.evaluation_quota = slicer.quota
            run_parallel_workers(_run_worker_slice, address, job, pool, may_raise)
            slicer.start_next_slice()


def repeat_search(
    fun: Any, bounds: Any, seeds: Sequence[int], n_jobs: int | None = None, **settings: Any
) -> dict[str, Any]:
    """The result of ``minimize(fun, bounds, rng=seed, **settings)`` for each seed, bit for bit.

    Returns arrays with one row a run: ``x``, ``fun``, ``constr_violation``, ``nfev`` and ``curves``, which
    holds the best feasible cost at the last generation that had ended within each number of ``evaluations``.
    A run without a finite value has an infinite cost.
    """
    settings |= get_problem_settings(fun, settings.get("integrality"), settings.get("constraints"))
    template = SearchRun(bounds, rng=0, **settings)
    dim, planned_evals = template.budget.dim, template.budget.planned_evals
    point_count = min(MAX_CURVE_POINTS, planned_evals)
    job = MultiRunJob(
        rng_states=np.concatenate([new_state(seed, 0) for seed in seeds]),
        curve_spacing=planned_evals / point_count,
        curves=np.full((len(seeds), point_count), np.nan),
        best_points=np.zeros((len(seeds), dim)),
        best_costs=np.zeros(len(seeds)),
        max_violations=np.zeros(len(seeds)),
        nfev=np.zeros(len(seeds), np.int64),
    )
    with open_evaluator(fun, dim, (), False, 1) as evaluator:
        if evaluator.address and template.is_compiled:
            _run_compiled_job(job, template, evaluator, n_jobs)
        else:
            search = ResettableSearch(evaluator, bounds, **settings)
            for index, seed in enumerate(seeds):
                run = search.run_seed(seed)
                _sample_history(run.get_history(), job.curve_spacing, job.curves[index])
                _store_result(job, index, run.loop.state)
    integer_indices = template.loop.state.integer_indices
    job.best_points[:, integer_indices] = np.rint(job.best_points[:, integer_indices]) + 0.0
    curves = np.fmin.accumulate(job.curves, axis=1)
    return {
        "x": job.best_points,
        "fun": job.best_costs,
        "constr_violation": job.max_violations,
        "nfev": job.nfev,
        "curves": curves,
        "evaluations": job.curve_spacing * np.arange(1, point_count + 1),
    }
