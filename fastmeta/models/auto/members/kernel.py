"""The LSSVM members: a learnt kernel, scored by leave-one-out or, on a series, by contiguous folds."""

import dataclasses
import time

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.lssvm.learnt.model import KernelFit, solve_kernel
from fastmeta.models.lssvm.learnt.parameters import KernelSpec
from fastmeta.models.lssvm.learnt.table import build_table
from fastmeta.models.lssvm.learnt.tuning import TunedKernel, tune_kernel

# Of the remaining time, the fraction that tuning may take. The rest is for the solve.
TUNING_TIME_FRACTION = 0.6
MIN_THINNED_ROWS = 30
# More parameters than this can fit the leave-one-out residuals themselves, so each fold is tuned anew.
MAX_PARAMETERS_PER_ROW, NESTED_FOLD_COUNT = 1.0, 4


def _tune_kernel(
    problem: Problem, spec: KernelSpec, jitter: float, thinning: int, deadline: float | None
) -> TunedKernel:
    rows = problem.subsample(max(MIN_THINNED_ROWS, len(problem.X) // thinning))
    noise = jitter * np.random.default_rng(problem.seed).normal(size=rows.Y.shape) if jitter else 0.0
    if spec.search is not None:
        spec = spec._replace(
            search=None if problem.search is None else spec.search._replace(method=problem.search)
        )
    tuned = tune_kernel(
        build_table(rows.X, rows.Y + noise, rows.weights), spec, problem.seed, deadline, problem.n_jobs
    )
    # k dependent rows carry the information of one, so each has k times its noise.
    gamma = tuned.kernel.gamma * (len(rows.X) / len(problem.X))
    return tuned._replace(kernel=dataclasses.replace(tuned.kernel, gamma=gamma))


def fit_kernel_member(
    problem: Problem, spec: KernelSpec, jitter: float = 0.0, thinning: int = 1
) -> Candidate:
    """Tune on one row in ``thinning``, with noise of the deviation ``jitter`` on Y. Then solve."""
    if (deadline := problem.deadline) is not None:
        deadline -= (1 - TUNING_TIME_FRACTION) * (deadline - time.monotonic())
    tuned = _tune_kernel(problem, spec, jitter, thinning, deadline)
    is_truncated = deadline is not None and time.monotonic() >= deadline

    def solve_rows(rows: Problem, kernel: TunedKernel) -> KernelFit:
        return solve_kernel(build_table(rows.X, rows.Y, rows.weights), kernel, n_jobs=problem.n_jobs)

    fit = solve_rows(problem, tuned)
    is_nested = fit.parameter_count > MAX_PARAMETERS_PER_ROW * len(problem.X)

    def predict_fold(training: Problem, X: Floats) -> Floats:
        kernel = (
            _tune_kernel(training, spec._replace(search=None), jitter, thinning, None) if is_nested else tuned
        )
        model = solve_rows(training, kernel).model
        return np.concatenate([model.predict(X, problem.n_jobs), [model.predict_variance(X, problem.n_jobs)]])

    scores: Floats = problem.Y - fit.residuals
    variances = fit.variances
    if is_nested or problem.is_ordered:
        scores, (variances,) = np.split(problem.predict_out_of_fold(predict_fold, NESTED_FOLD_COUNT), [-1])
    description, parameter_count = (
        f"LSSVM, {fit.model.describe_kernel()}",
        0 if is_nested else fit.parameter_count,
    )
    return Candidate(description, fit.model, scores, parameter_count, variances, is_truncated=is_truncated)
