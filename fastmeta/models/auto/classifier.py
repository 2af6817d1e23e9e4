"""The classifier with nothing to set."""

from typing import Any, Self

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.auto.base import BaseAuto, FittedTarget
from fastmeta.models.auto.class_stack import calibrate_scores, compute_log_loss, get_link, solve_logit_weights
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.auto.progress import ProgressCallback
from fastmeta.models.auto.repeats import build_repeat_table, estimate_noise_ratio
from fastmeta.models.auto.stack import LINKS, Component, Stack, count_parameters, split_variants, sum_weighted
from fastmeta.models.classification import Classifier
from fastmeta.models.probability import fit_calibration

# Rows with fewer changes of label than this for each class are sorted by class, not by time.
MIN_RUNS_PER_CLASS = 3


class AutoClassifier(BaseAuto, Classifier):
    """LSSVMs with learnt kernels, networks, discriminants and linear models, stacked by their log loss.

    The probabilities are calibrated on out-of-sample scores. It has the parameters and attributes of
    ``AutoRegressor``, with the log loss as the error, and these:

    Parameters
    ----------
    class_weight
        None, "balanced", or a dict from label to weight. It multiplies the probabilities.

    Attributes
    ----------
    classes_
        The sorted labels.
    """

    _error_name = "log loss"

    def __init__(
        self,
        search: Any = "dbo",
        max_time: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        class_weight: Any = None,
        time_ordered: bool | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.search = search
        self.max_time = max_time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.time_ordered = time_ordered
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback | None = None
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and labels y (n_rows,). ``progress`` is as in ``AutoRegressor.fit``."""
        deadline = self._start_timer()
        with self._rollback_on_error():
            X, Y, weights = self._prepare_weighted_data(X, y, sample_weight)
            self._fit_stack(*self._fit_members(X, [Y], weights, deadline, progress))
        return self

    def _compute_probabilities(self, X: Any) -> Floats:
        inputs = self._select_inputs(self._prepare_inputs(X))
        (probabilities,) = self._evaluate_stacks(inputs)
        if (repeats := self.stacks_[0].repeats) is not None:
            repeats.adjust_predictions(inputs, probabilities)
        return probabilities

    def _evaluate_stacks(self, X: Floats) -> list[Floats]:
        return [
            self.calibration_.compute_probabilities(self.stacks_[0].sum_components(X, self._count_threads()))
        ]

    def _prepare_problem(self, problem: Problem) -> Problem:
        # Contiguous folds of sorted rows would hold out whole classes.
        change_count = np.count_nonzero(np.diff(problem.Y.argmax(axis=1)))
        if change_count < MIN_RUNS_PER_CLASS * problem.Y.shape[1]:
            return problem
        return super()._prepare_problem(problem)

    def _solve_weights(self, candidates: list[Candidate], problem: Problem) -> tuple[Floats, Floats, Floats]:
        """Return each candidate's weight, calibration slope and calibrated logits. Each has one variant."""
        calibrated = (calibrate_scores(c.scores[0], c.gives_logits, problem) for c in candidates)
        slopes, logits = map(np.array, zip(*calibrated, strict=True))
        return solve_logit_weights(logits, problem, count_parameters(candidates)), slopes, logits

    def _weigh_candidates(self, candidates: list[Candidate], problem: Problem) -> Floats:
        return self._solve_weights(candidates, problem)[0]

    def _fit_stack(self, target: FittedTarget) -> None:
        plan, sample = target.plan, target.plan.sample
        candidates = list(plan.get_candidates().values())
        weights, slopes, logits = self._solve_weights(candidates, sample)
        linked = np.array([LINKS[get_link(c.gives_logits)](c.scores[0]) for c in candidates])
        scores = sum_weighted(weights * slopes, linked)
        self.calibration_ = fit_calibration(scores, sample.Y, sample.weights)
        components = [
            Component(candidate.model, np.array([weight * slope]), get_link(candidate.gives_logits))
            for candidate, weight, slope in zip(candidates, weights, slopes, strict=True)
            if weight > 0
        ]
        noise_ratio = estimate_noise_ratio(
            target.targets, plan.rows, self.calibration_.compute_probabilities(scores)
        )
        self.stacks_ = [Stack(components, build_repeat_table(target.groups, target.targets, noise_ratio))]
        stacked_logits = self.calibration_.slope * scores + self.calibration_.intercepts
        self.validation_errors_ = np.array([compute_log_loss(stacked_logits, sample)])
        self.members_ = self._describe_candidates(
            0,
            plan,
            split_variants(weights, candidates),
            lambda index: compute_log_loss(logits[index], sample),
        )

    def _has_consistent_shapes(self) -> bool:
        class_count = len(self.classes_)
        return (
            len(self.stacks_) == 1
            and self._has_valid_stack_shapes(class_count)
            and self._has_valid_class_shapes(class_count)
        )
