"""The steps that AutoRegressor and AutoClassifier share."""

import abc
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta._utils.validation import check_real
from fastmeta.kernels.packing import to_float64_array
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.auto.explanation import MAX_PROBE_ROWS, compute_importances, format_summary
from fastmeta.models.auto.near_duplicates import find_near_duplicates
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.auto.progress import ProgressCallback, report_progress
from fastmeta.models.auto.repeats import GroupTargets, RowGroups, average_targets, group_rows
from fastmeta.models.auto.scheduler import MAX_SCORED_ROWS, Plan, Scheduler
from fastmeta.models.base import Estimator
from fastmeta.models.lssvm.row_dependence import MIN_SERIES_ROWS, SERIES_WINDOW_ROWS, detect_series
from fastmeta.models.scaling import fit_scaler
from fastmeta.search.arguments import resolve_optimizer

# The time kept for the stack: for each scored value, and at most as a fraction of ``max_time``.
STACKING_SECONDS_PER_VALUE, MAX_STACKING_FRACTION = 4e-6, 0.25


class FittedTarget(NamedTuple):
    """The members of one output, or of all the classes. ``Y`` has that target for the user's rows."""

    plan: Plan
    groups: RowGroups
    targets: GroupTargets
    Y: Floats


def _merge_rows(X: Floats, Y: Floats) -> tuple[RowGroups, Floats]:
    """Return the groups of equal or nearly equal rows, and each group's inputs."""
    groups = group_rows(X)
    inputs = X if np.array_equal(groups.first_rows, np.arange(len(X))) else X[groups.first_rows]
    if (representatives := find_near_duplicates(inputs, Y[groups.first_rows])) is None:
        return groups, inputs
    groups = group_rows(X := inputs[representatives[groups.indices]])
    return groups, X[groups.first_rows]


class BaseAuto(Estimator, abc.ABC):
    """Merges repeated rows, fits the members, and explains the result. A subclass fits the stack."""

    _error_name: str

    @abc.abstractmethod
    def _weigh_candidates(self, candidates: list[Candidate], problem: Problem) -> Floats:
        """Return each candidate's weight in the stack."""

    @abc.abstractmethod
    def _evaluate_stacks(self, X: Floats) -> list[Floats]:
        """Return each stack's (n_rows, n_columns) predictions for the selected inputs, before ``repeats``."""

    def _clips_inputs(self) -> bool:
        return True

    def _count_threads(self) -> int:
        return resolve_thread_count(-1 if self.n_jobs is None else self.n_jobs)

    def _start_timer(self) -> float | None:
        """Return the deadline, a value of ``time.monotonic()``."""
        if self.max_time is None:
            return None
        return time.monotonic() + check_real("max_time", self.max_time, above=0)

    def _fit_members(
        self,
        X: Floats,
        target_matrices: list[Floats],
        weights: Floats | None,
        deadline: float | None,
        progress: ProgressCallback | None,
    ) -> list[FittedTarget]:
        """Fit one set of members to each (n_rows, n_columns) matrix, and set the attributes of the inputs."""
        for name in ("time_ordered", "verbose"):
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                raise ValueError(f"{name} must be True, False or None; got {value!r}.")
        if not (progress is None or callable(progress)):
            raise ValueError(f"progress must be None or a function of (completed, total); got {progress!r}.")
        if self.search is not None:
            resolve_optimizer(self.search)
        seed = resolve_seed(self.random_state)
        self.input_columns_: Ints = np.flatnonzero(np.isfinite(fit_scaler(X, "range").scale))
        groups, inputs = _merge_rows(self._select_inputs(X), np.hstack(target_matrices))
        self.probe_rows_ = inputs[subsample_row_indices(len(inputs), MAX_PROBE_ROWS)]
        if deadline is not None:
            value_count = min(len(inputs), MAX_SCORED_ROWS) * sum(Y.shape[1] for Y in target_matrices)
            deadline -= min(STACKING_SECONDS_PER_VALUE * value_count, MAX_STACKING_FRACTION * self.max_time)
        fitted = []
        for Y in target_matrices:
            targets = average_targets(groups, Y, weights)
            problem = Problem(inputs, targets.means, targets.weights, False, self.search, seed, deadline)
            problem = self._prepare_problem(problem)
            fitted.append(FittedTarget(Plan(problem), groups, targets, Y))
        plans = [target.plan for target in fitted]
        with (
            report_progress(type(self).__name__, progress, self.verbose) as update_progress,
            ThreadPool(self._count_threads()) as pool,
        ):
            Scheduler(plans, pool, update_progress).fit_members(self._weigh_candidates)
        self.timed_out_ = any(plan.timed_out for plan in plans)
        self.time_ordered_ = any(plan.problem.is_ordered for plan in plans)
        return fitted

    def _prepare_problem(self, problem: Problem) -> Problem:
        """Return ``problem`` with ``is_ordered`` set."""
        if len(problem.X) < MIN_SERIES_ROWS or self.time_ordered is not None:
            return problem._replace(is_ordered=bool(self.time_ordered) and len(problem.X) >= MIN_SERIES_ROWS)
        start = max(0, (len(problem.X) - SERIES_WINDOW_ROWS) // 2)
        X, Y = (values[start : start + SERIES_WINDOW_ROWS] for values in (problem.X, problem.Y))
        flags = detect_series(fit_scaler(X, "standard").transform(X), fit_scaler(Y, "standard").transform(Y))
        return problem._replace(is_ordered=any(flags))

    def _select_inputs(self, X: Floats) -> Floats:
        return to_float64_array(X if len(self.input_columns_) == X.shape[1] else X[:, self.input_columns_])

    def _describe_candidates(
        self, output: int, plan: Plan, weights: list[Floats], compute_error: Callable[[int], float]
    ) -> list[dict[str, Any]]:
        return [
            {
                "output": output,
                "member": name,
                "weight": float(weights[index].sum()),
                "error": compute_error(index),
                "rows": candidate.row_count,
                "description": candidate.description,
            }
            for index, (name, candidate) in enumerate(plan.get_candidates().items())
        ]

    @property
    def feature_importances_(self) -> Floats:
        """Each of X's columns' share of the variation in the predictions. It is computed on each access."""
        self._check_fitted("stacks_")
        sources = self.encoder_.get_source_columns() if self.encoder_ else np.arange(self.n_features_in_)
        return compute_importances(
            self._evaluate_stacks, self.probe_rows_, sources[self.input_columns_], self.n_features_in_
        )

    def describe(self) -> str:
        """Return a table of the members with their weights and errors, then the most important inputs."""
        self._check_fitted("stacks_")
        input_names = vars(self).get("feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        output_names = self.target_names_in_
        if output_names is None or len(output_names) != len(self.stacks_):
            output_names = [f"output {index}" for index in range(len(self.stacks_))]
        notes = [
            *["The rows are a time series, so the errors are on contiguous folds."] * self.time_ordered_,
            *["max_time was reached. A longer fit may have lower errors."] * self.timed_out_,
        ]
        importances = list(zip(map(str, input_names), self.feature_importances_.tolist(), strict=True))
        errors = list(zip(map(str, output_names), self.validation_errors_.tolist(), strict=True))
        return format_summary(self.members_, errors, self._error_name, importances, notes)

    def _has_valid_stack_shapes(self, column_count: int) -> bool:
        columns = self.input_columns_
        return (
            self._has_valid_range_shapes()
            and columns.dtype.kind == "i"
            and bool(np.isin(columns, np.arange(self._count_encoded_inputs())).all())
            and self.probe_rows_.shape[1:] == columns.shape
            and self.validation_errors_.shape == (len(self.stacks_),)
            and all(stack.has_shape(len(columns), column_count) for stack in self.stacks_)
        )
