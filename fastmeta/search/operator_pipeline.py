"""The part of the loop that applies a method's extra operators to each batch."""

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._numba.struct import IndexMatrix, Indices, Matrix, Struct, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import argmin, argsort_into, clip_scalar
from fastmeta.kernels.random import uniform
from fastmeta.optimizers.base import OptimizerState
from fastmeta.search.python_step import call_python_step

# The columns of ``OperatorPipeline.table``.
ADDRESS, PARAMETER_START, PARAMETER_STOP, TARGETS_BEST, IS_GREEDY, IS_INITIAL = range(6)


@define_struct
class OperatorPipeline(Struct):
    """The operators, and the trials of the current one, with the arrays that a state has for candidates."""

    table: IndexMatrix  # one row an operator
    probabilities: Vector
    parameters: Vector  # of all operators, concatenated
    applied_generations: Indices  # the last generation in which each operator ran
    next_index: int  # of the greedy operator to apply to this batch next
    latest_row: int  # of ``state.latest_candidates``, to overwrite next

    trial_count: int
    trials: Matrix
    target_rows: Indices  # the candidate with which each trial competes
    costs: Vector
    raw_costs: Vector
    violations: Vector
    constraint_values: Matrix
    trial_order: Indices
    candidate_order: Indices


@kernel(allocates=False)
def call_python_operator(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """The kernel of an operator whose ``parameters`` are the data of a ``PythonStep``."""
    call_python_step(trials, parameters)


@kernel(allocates=False)
def _create_trials(pipeline: OperatorPipeline, state: OptimizerState, index: int) -> None:
    """Copy the points that operator ``index`` selects to ``trials``, and apply it to them."""
    operator, probability, trials = pipeline.table[index], pipeline.probabilities[index], pipeline.trials
    trial_count, row_count = 0, state.candidate_count
    if operator[IS_INITIAL] != (state.generation == 0):
        row_count = 0
    elif operator[TARGETS_BEST]:
        row_count = int(pipeline.applied_generations[index] < state.generation)
        pipeline.applied_generations[index] = state.generation
    for row in range(row_count):
        if probability == 1.0 or uniform(state.rng) < probability:
            pipeline.target_rows[trial_count] = row
            trial_count += 1
    if operator[TARGETS_BEST]:
        copy_array(state.best_x, trials)
    elif trial_count == row_count:
        copy_array(state.candidates[:row_count], trials)
    else:
        for i in range(trial_count):
            copy_array(state.candidates[pipeline.target_rows[i]], trials[i])
    pipeline.trial_count = trial_count
    if trial_count:
        if operator[TARGETS_BEST] and operator[IS_GREEDY]:
            pipeline.target_rows[0] = argmin(state.costs[: state.candidate_count])
        for i in range(0 if operator[IS_GREEDY] else trial_count):  # the loop has not clipped these yet
            for j in range(trials.shape[1]):
                trials[i, j] = clip_scalar(trials[i, j], state.lower[j], state.upper[j])
        parameters = pipeline.parameters[operator[PARAMETER_START] : operator[PARAMETER_STOP]]
        call_function_pointer(operator[ADDRESS], (state, parameters, trials[:trial_count]), None)


@kernel(allocates=False)
def _select_trials(pipeline: OperatorPipeline, state: OptimizerState) -> None:
    """Replace each target by its trial if that has a lower cost."""
    trial_count, row_count = pipeline.trial_count, state.candidate_count
    if state.generation == 0:
        # Pairing the best trials with the worst candidates keeps the best of their union.
        argsort_into(pipeline.costs[:trial_count], pipeline.trial_order)
        argsort_into(state.costs[:row_count], pipeline.candidate_order)
        for rank in range(trial_count):
            pipeline.target_rows[pipeline.trial_order[rank]] = pipeline.candidate_order[row_count - 1 - rank]
    for i in range(trial_count):
        row = pipeline.target_rows[i]
        if pipeline.costs[i] < state.costs[row]:
            state.costs[row], state.raw_costs[row] = pipeline.costs[i], pipeline.raw_costs[i]
            state.violations[row], state.is_batch_modified = pipeline.violations[i], 1
            copy_array(pipeline.trials[i], state.candidates[row])
            copy_array(pipeline.constraint_values[i], state.constraint_values[row])


@kernel(allocates=False)
def advance_operators(
    pipeline: OperatorPipeline, state: OptimizerState, is_evaluated: bool, has_budget: bool
) -> bool:
    """Apply the operators that precede or follow the batch's evaluation. Returns whether trials are pending.

    The loop evaluates pending trials and calls this again.
    """
    if state.is_batch_fixed:
        return False
    if not is_evaluated:
        for index in range(len(pipeline.table)):
            if not pipeline.table[index, IS_GREEDY]:
                _create_trials(pipeline, state, index)
                for i in range(pipeline.trial_count):
                    copy_array(pipeline.trials[i], state.candidates[pipeline.target_rows[i]])
                    state.is_batch_modified = 1
        pipeline.next_index = pipeline.trial_count = 0
        return False
    if pipeline.trial_count:
        _select_trials(pipeline, state)
    while pipeline.next_index < len(pipeline.table) and has_budget:
        pipeline.next_index += 1
        if pipeline.table[pipeline.next_index - 1, IS_GREEDY]:
            _create_trials(pipeline, state, pipeline.next_index - 1)
            if pipeline.trial_count:
                return True
    for row in range(state.candidate_count if len(state.latest_costs) else 0):
        copy_array(state.candidates[row], state.latest_candidates[pipeline.latest_row])
        state.latest_costs[pipeline.latest_row] = state.costs[row]
        pipeline.latest_row = pipeline.latest_row + 1 if pipeline.latest_row + 1 < state.population else 0
    return False
