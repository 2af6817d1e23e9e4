"""The ask/tell loop. It does the clipping, rounding, counting, best-point tracking, history and stopping.

It is a state machine that calls the initializer, the method, the operators, the constraints and the
objective by address, so every search runs the same machine code. For a step without an address it returns to
Python, and resumes at the next call. It can be paused in any phase.
"""

import numpy as np

from fastmeta._numba.arrays import copy_array, view_flat
from fastmeta._numba.decorator import inline_in_kernels, kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._numba.struct import Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.optimizers.base import OptimizerState
from fastmeta.search.constraints.ranking import compute_ranking_cost, measure_violations
from fastmeta.search.constraints.system import ConstraintSystem
from fastmeta.search.operator_pipeline import OperatorPipeline

# Phases. If Python does the work of ASK, EVALUATE or TELL, it then sets ASKED, EVALUATED or TOLD.
ASK, ASKED, EVALUATE, EVALUATED, APPLY_OPERATORS, TELL, TOLD, RECORD, FINISHED = range(9)
# What ``advance_loop`` returns, other than a phase.
PAUSED, GENERATION_ENDED = -1, -2
# Values of ``SearchLoop.stop_reason``.
MAX_EVALS_REACHED, MAX_GENERATIONS_REACHED, TARGET_REACHED, STALL_LIMIT_REACHED = range(4)


@define_struct
class SearchLoop(Struct):
    """The current batch is the method's candidates or, while ``has_pending_trials``, an operator's trials."""

    state: OptimizerState
    phase: int

    # An address of 0 means that Python does the step.
    ask_address: int
    tell_address: int
    evaluate_address: int
    objective_data: Vector
    initializer_address: int  # 0 if ``ask`` fills generation 0
    initializer_parameters: Vector

    # If one of these addresses is 0, the search has no such step, and the struct is not set.
    operators_address: int
    operators: OperatorPipeline
    has_pending_trials: int
    constraints_address: int
    constraints: ConstraintSystem

    points: Matrix  # the objective's own copy of the batch, with integers rounded
    point_costs: Vector
    batch_row_count: int  # rows of the batch that ``max_evals`` allows
    prepared_row_count: int  # rows that are in ``points``, and have their constraint values
    chunk_start: int  # the rows being evaluated; those before them have their costs
    chunk_stop: int
    evaluation_quota: int  # until the next pause
    reports_generations: int  # whether to return GENERATION_ENDED

    max_evals: int
    max_generations: int
    target: float
    max_stall_generations: int
    last_improved_generation: int
    stop_reason: int

    history: Matrix  # (nfev, best feasible cost) by generation, until Python empties it
    history_row_count: int
    unrecorded_generation_count: int  # ended by the last batch, and not yet in the history


@kernel(allocates=False, forceinline=True)
def _clip_rows(rows: Floats, tiled_lower_bounds: Floats, tiled_upper_bounds: Floats) -> None:
    for start in range(0, rows.size, len(tiled_lower_bounds)):
        values = view_flat(rows)[start : start + len(tiled_lower_bounds)]
        for k in range(len(values)):
            values[k] = clip_scalar(values[k], tiled_lower_bounds[k], tiled_upper_bounds[k])


@kernel(allocates=False, forceinline=True)
def _fill_candidates(loop: SearchLoop) -> int:
    """Call the initializer or the method's ``ask``. Returns the number of rows filled."""
    state = loop.state
    state.is_batch_fixed = state.is_batch_modified = 0
    if state.generation > 0 or loop.initializer_address == 0:
        return call_function_pointer(loop.ask_address, (state,), 0)
    rows = state.candidates[: state.population]
    arguments = (state.rng, state.lower, state.upper, loop.initializer_parameters, rows)
    call_function_pointer(loop.initializer_address, arguments, None)
    return state.population


@kernel(allocates=False, forceinline=True)
def _advance_operators(loop: SearchLoop, is_evaluated: bool) -> bool:
    """Returns whether an operator's trials are pending."""
    if loop.operators_address == 0:
        return False
    arguments = (loop.operators, loop.state, is_evaluated, loop.state.nfev < loop.max_evals)
    return call_function_pointer(loop.operators_address, arguments, True)


@kernel(allocates=False, forceinline=True)
def _prepare_points(loop: SearchLoop, batch: Floats, constraint_values: Floats) -> None:
    """Copy the chunk's new rows to ``points``, round their integers and evaluate their constraints."""
    start, stop = loop.prepared_row_count, max(loop.prepared_row_count, loop.chunk_stop)
    rows = loop.points[start:stop]
    copy_array(batch[start:], rows)
    for j in loop.state.integer_indices:
        for i in range(len(rows)):
            rows[i, j] = np.rint(rows[i, j]) + 0.0  # adding 0 turns -0 into 0
    if loop.constraints_address:
        arguments = (loop.constraints, loop.state, batch[start:stop], rows, constraint_values[start:stop])
        call_function_pointer(loop.constraints_address, arguments, None)
    loop.prepared_row_count = stop


@kernel(allocates=False, forceinline=True)
def _store_costs(loop: SearchLoop, batch: Floats, constraint_values: Floats) -> None:
    """Store the evaluated chunk's costs and violations, and update the best point."""
    state, point_costs, is_constrained = loop.state, loop.point_costs, loop.constraints_address != 0
    if loop.has_pending_trials:
        pipeline = loop.operators
        costs, raw_costs, violations = pipeline.costs, pipeline.raw_costs, pipeline.violations
    else:
        costs, raw_costs, violations = state.costs, state.raw_costs, state.violations
    best_cost, best_row = state.best_cost, -1 if state.nfev else 0
    for i in range(loop.chunk_start, loop.chunk_stop):
        raw_costs[i] = cost = point_costs[i] if abs(point_costs[i]) < np.inf else np.inf
        if is_constrained:
            values = constraint_values[i]
            violations[i] = measure_violations(values, state.equality_count, state.equality_tolerance)[0]
            cost = compute_ranking_cost(cost, violations[i])
        costs[i] = cost
        if cost < best_cost:
            best_cost, best_row = cost, i
    if best_row >= 0:
        state.best_cost, loop.last_improved_generation = best_cost, state.generation
        state.best_raw_cost, state.best_violation = raw_costs[best_row], violations[best_row]
        copy_array(batch[best_row], state.best_x)
        copy_array(constraint_values[best_row], state.best_constraint_values)


@inline_in_kernels
def get_feasible_cost(state: OptimizerState) -> float:
    """The lowest cost of a feasible point so far, or infinity."""
    return np.inf if state.best_violation > 0.0 else state.best_raw_cost


@kernel(allocates=False, forceinline=True)
def _record_generation(loop: SearchLoop) -> int:
    """Append a history row and apply the stopping rules. Returns the next phase."""
    state, row = loop.state, loop.history_row_count
    loop.history[row, 0], loop.history[row, 1] = state.nfev, get_feasible_cost(state)
    loop.history_row_count += 1
    loop.unrecorded_generation_count -= 1
    has_unrecorded = loop.unrecorded_generation_count > 0
    is_last_generation = state.generation == loop.max_generations
    if get_feasible_cost(state) <= loop.target:
        loop.stop_reason = TARGET_REACHED
    elif state.nfev == loop.max_evals and (is_last_generation or not has_unrecorded):
        loop.stop_reason = MAX_EVALS_REACHED
    elif is_last_generation:
        loop.stop_reason = MAX_GENERATIONS_REACHED
    elif state.generation - loop.last_improved_generation >= loop.max_stall_generations:
        loop.stop_reason = STALL_LIMIT_REACHED
    else:
        # An improving batch that spans several generations improves them all.
        if has_unrecorded and loop.last_improved_generation == state.generation:
            loop.last_improved_generation += 1
        state.generation += 1
        state.progress = min(state.generation / state.planned_generations, 1.0)
        return RECORD if has_unrecorded else ASK
    return FINISHED


@kernel(allocates=False)
def advance_loop(loop: SearchLoop) -> int:
    """Run until the quota is used, the history is full, the search ends or a step needs Python."""
    state, points, point_costs = loop.state, loop.points, loop.point_costs
    while True:
        if loop.phase == ASK:
            if loop.ask_address == 0:
                return ASK
            state.candidate_count = _fill_candidates(loop)
            _advance_operators(loop, False)
            loop.phase = ASKED
        if loop.has_pending_trials:
            pipeline = loop.operators
            batch, values, row_count = pipeline.trials, pipeline.constraint_values, pipeline.trial_count
        else:
            batch, values, row_count = state.candidates, state.constraint_values, state.candidate_count
        if loop.phase == ASKED:
            if state.nfev == 0:
                copy_array(state.initial_points, batch)
            _clip_rows(batch[:row_count], state.tiled_lower_bounds, state.tiled_upper_bounds)
            loop.batch_row_count = min(row_count, loop.max_evals - state.nfev)
            loop.chunk_start = loop.prepared_row_count = 0
            loop.phase = EVALUATE
        if loop.phase == EVALUATE:
            if loop.evaluation_quota <= 0:
                return PAUSED
            start = loop.chunk_start
            loop.chunk_stop = stop = min(loop.batch_row_count, start + loop.evaluation_quota)
            _prepare_points(loop, batch, values)
            if loop.evaluate_address == 0:
                return EVALUATE
            arguments = (points[start:stop], point_costs[start:stop], loop.objective_data)
            call_function_pointer(loop.evaluate_address, arguments, None)
            loop.phase = EVALUATED
        if loop.phase == EVALUATED:
            start, stop = loop.chunk_start, loop.chunk_stop
            _store_costs(loop, batch, values)
            state.nfev += stop - start
            loop.evaluation_quota -= stop - start
            loop.chunk_start = stop
            if stop < loop.batch_row_count:
                loop.phase = EVALUATE
                continue
            # The method is not told of a batch that ``max_evals`` truncated.
            loop.phase = APPLY_OPERATORS if loop.batch_row_count == row_count else TOLD
            loop.unrecorded_generation_count = 0
        if loop.phase == APPLY_OPERATORS:
            loop.has_pending_trials = _advance_operators(loop, True)
            if loop.has_pending_trials:
                loop.phase = ASKED
                continue
            loop.phase = TELL
        if loop.phase == TELL:
            if loop.tell_address == 0:
                return TELL
            loop.unrecorded_generation_count = call_function_pointer(loop.tell_address, (state,), True)
            loop.phase = TOLD
        if loop.phase == TOLD:
            must_stop = state.nfev == loop.max_evals or get_feasible_cost(state) <= loop.target
            loop.phase = RECORD if loop.unrecorded_generation_count or must_stop else ASK
        if loop.phase == RECORD:
            if loop.history_row_count == len(loop.history):
                return PAUSED
            loop.phase = _record_generation(loop)
            if loop.reports_generations:
                return GENERATION_ENDED
        if loop.phase == FINISHED:
            return FINISHED
