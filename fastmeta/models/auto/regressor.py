"""The regressor with nothing to set."""

from typing import Any, Self

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.auto.base import BaseAuto, FittedTarget
from fastmeta.models.auto.intervals import IntervalCalibration, calibrate_intervals
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.auto.progress import ProgressCallback
from fastmeta.models.auto.repeats import build_repeat_table, estimate_noise_ratio
from fastmeta.models.auto.stack import (
    Component,
    Stack,
    count_parameters,
    solve_simplex_weights,
    split_variants,
    sum_weighted,
)
from fastmeta.models.base import Regressor
from fastmeta.models.scaling import fit_scaler
from fastmeta.models.training_rows import clip_isolated_targets


class AutoRegressor(BaseAuto, Regressor):
    """LSSVMs with learnt kernels, networks and ridge regression, stacked on their out-of-sample residuals.

    Each output has members and weights of its own.

    Parameters
    ----------
    search
        Any method of ``minimize``, or None. It picks the start of a kernel, which the gradient then refines.
    max_time
        A limit on ``fit``, in seconds. Members that it interrupts are left out, but ridge regression is
        always fitted. A limit that is not reached changes nothing.
    random_state, n_jobs
        ``n_jobs=None`` uses every core. A seed gives the same bits for any number of threads.
    time_ordered
        Whether the rows are a time series with autocorrelated errors, on which the members are scored by
        contiguous folds instead of leave-one-out. None detects it.
    verbose
        Whether to show a progress bar. None shows it in a terminal or notebook, after two seconds.

    Attributes
    ----------
    members_
        A dict for each member: "output", "member", "weight", "error" (its held-out RMSE), "rows" and
        "description". ``describe()`` formats them.
    validation_errors_
        The held-out RMSE of each output's stack. The same rows chose the settings, so it is optimistic.
    feature_importances_
        Each of X's columns' share of the variation in the predictions.
    time_ordered_, timed_out_
        Whether the rows were treated as a series, and whether ``max_time`` changed the result.
    """

    _error_name = "RMSE"

    def __init__(
        self,
        search: Any = "dbo",
        max_time: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        time_ordered: bool | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.search = search
        self.max_time = max_time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_ordered = time_ordered
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback | None = None
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,) or (n_rows, n_outputs).

        ``progress(completed, total)`` is called as members finish, from any thread, and replaces the bar.
        """
        deadline = self._start_timer()
        with self._rollback_on_error():
            X, Y, weights = self._prepare_weighted_data(X, y, sample_weight)
            self.y_scaling_ = fit_scaler(Y, "range")
            columns = np.hsplit(self.y_scaling_.transform(Y), Y.shape[1])
            self.stacks_: list[Stack] = []
            self.intervals_: list[IntervalCalibration] = []
            self.members_: list[dict[str, Any]] = []
            self.validation_errors_ = np.empty(Y.shape[1])
            for output, target in enumerate(self._fit_members(X, columns, weights, deadline, progress)):
                self._append_stack(output, target)
        return self

    def predict(self, X: Any) -> Floats:
        """Return predictions in the target's units."""
        self._check_fitted("stacks_")
        return self._restore_target_shape(
            self._predict_selected(self._select_inputs(self._prepare_inputs(X)))
        )

    def predict_interval(self, X: Any, confidence: float = 0.8) -> Floats:
        """Return (n_rows, 2) limits that contain the target with the probability ``confidence``.

        For a y of two dimensions the shape is (n_rows, n_outputs, 2).
        """
        self._check_fitted("stacks_")
        inputs = self._select_inputs(self._prepare_inputs(X))
        half_widths = self.y_scaling_.get_inverse_factor() * np.column_stack(
            [
                calibration.compute_half_widths(stack, inputs, confidence, self._count_threads())
                for calibration, stack in zip(self.intervals_, self.stacks_, strict=True)
            ]
        )
        predictions = self._predict_selected(inputs)
        limits = np.stack([predictions - half_widths, predictions + half_widths], axis=2)
        return limits[:, 0] if self.flat_output_ else limits

    def _predict_selected(self, X: Floats) -> Floats:
        columns = self._evaluate_stacks(X)
        for stack, column in zip(self.stacks_, columns, strict=True):
            if stack.repeats is not None:
                stack.repeats.adjust_predictions(X, column)
        return self.y_scaling_.inverse_transform(np.hstack(columns))

    def _evaluate_stacks(self, X: Floats) -> list[Floats]:
        return [stack.sum_components(X, self._count_threads()) for stack in self.stacks_]

    def _prepare_problem(self, problem: Problem) -> Problem:
        return super()._prepare_problem(problem._replace(Y=clip_isolated_targets(problem.X, problem.Y)))

    def _solve_weights(self, candidates: list[Candidate], problem: Problem) -> list[Floats]:
        residuals = np.concatenate([problem.Y - candidate.scores for candidate in candidates])[:, :, 0]
        weights = solve_simplex_weights(residuals, problem.weights, count_parameters(candidates))
        return split_variants(weights, candidates)

    def _weigh_candidates(self, candidates: list[Candidate], problem: Problem) -> Floats:
        return np.array([part.sum() for part in self._solve_weights(candidates, problem)])

    def _append_stack(self, output: int, target: FittedTarget) -> None:
        plan, unit = target.plan, self.y_scaling_.get_inverse_factor()[output]
        candidates = list(plan.get_candidates().values())
        weights = self._solve_weights(candidates, plan.sample)
        predictions = sum_weighted(np.concatenate(weights), np.concatenate([c.scores for c in candidates]))

        def compute_rmse(scores: Floats) -> float:
            squares = np.square(plan.sample.Y - scores)[:, 0]
            return float(unit * np.sqrt(np.average(squares, weights=plan.sample.weights)))

        components = [
            Component(candidate.model, part, "identity")
            for candidate, part in zip(candidates, weights, strict=True)
            if part.any()
        ]
        noise_ratio = estimate_noise_ratio(target.targets, plan.rows, predictions)
        self.stacks_.append(Stack(components, build_repeat_table(target.groups, target.targets, noise_ratio)))
        self.intervals_.append(calibrate_intervals(target, weights, predictions[:, 0], noise_ratio))
        self.validation_errors_[output] = compute_rmse(predictions)
        self.members_ += self._describe_candidates(
            output, plan, weights, lambda index: min(map(compute_rmse, candidates[index].scores))
        )

    def _has_consistent_shapes(self) -> bool:
        component_counts = [(len(stack.components),) for stack in self.stacks_]
        return (
            self._has_valid_stack_shapes(1)
            and self.y_scaling_.has_column_count(len(self.stacks_))
            and component_counts == [calibration.variance_weights.shape for calibration in self.intervals_]
        )
