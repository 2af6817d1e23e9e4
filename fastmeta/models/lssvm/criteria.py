"""The criteria that rank an LSSVM's hyperparameters, and the meaning of ``cv``.

Each ``compute_costs`` is a pure function from points of an ``LSSVMProblem`` to one cost for each output.
"""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
lazy from sklearn.model_selection import KFold

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.lssvm.criteria import EVIDENCE_COST, LOO_ERROR
from fastmeta.kernels.lssvm.fit import fit_exact_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity, lssvm_predict
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.splits import MaskSplitter
from fastmeta.objectives.lssvm_error import LeaveOneOutCriterion, LSSVMProblem

# The fraction of the rows that cv="forward" holds out.
FORWARD_FRACTION = 0.25
# The prior charges this much for each decade by which sigma2 is below LINEAR_WIDTH times the input count.
WIDTH_PRIOR_NATS, LINEAR_WIDTH = 2.0, 100.0
# On a standardized target, so that a nearly constant fold does not outweigh the others.
MIN_BASELINE_ERROR = 0.05

# (training rows, held-out rows) pairs.
type Folds = Sequence[tuple[Ints, Ints]]


class Criterion(Protocol):
    def compute_costs(self, points: Floats) -> Floats:
        """(point_count, output_count) costs for (point_count, dim) points."""


class BlendCriterion(LeaveOneOutCriterion):
    """The geometric mean of the leave-one-out MSE and the evidence cost, from one factorization.

    Leave-one-out alone has a high variance, and the evidence alone relies on the kernel's assumptions. A
    prior on the shared width prevents a few noisy rows from selecting a narrow kernel by chance.
    """

    def compute_costs(self, points: Floats) -> Floats:
        criteria, (row_count, input_count) = self._compute_criteria(points), self._problem.X.shape
        costs = np.sqrt(criteria[LOO_ERROR] * np.abs(criteria[EVIDENCE_COST]))
        if not self._problem.family.has_width:
            return costs
        decades = np.maximum(math.log10(LINEAR_WIDTH * input_count) - points[:, 1:], 0.0)
        return costs * np.exp(2 * WIDTH_PRIOR_NATS * decades / row_count)


class EvidenceCriterion:
    """The evidence cost of ``kernels.lssvm.criteria`` alone, which needs no diagonal of the inverse."""

    def __init__(self, problem: LSSVMProblem) -> None:
        self._problem, self._pairwise = problem, problem.compute_pairwise()

    def compute_costs(self, points: Floats) -> Floats:
        return np.array([self._evaluate_point(point) for point in points.tolist()])

    def _evaluate_point(self, point: list[float]) -> Floats:
        (X, similarity, gamma), Y = self._problem.decode_point(point), self._problem.Y
        solution = fit_exact_system(
            X, Y, similarity, gamma, self._pairwise, leave_one_out=False, weights=self._problem.get_weights()
        )
        variances = (solution.alpha * Y).sum(axis=0) / (len(X) - 1)
        return variances * math.exp(solution.log_volume / (len(X) - 1))


class FoldCriterion:
    """The weighted MSE over the held-out rows of all the folds."""

    def __init__(self, problem: LSSVMProblem, folds: Folds) -> None:
        self._problem, self._folds = problem, folds

    def compute_costs(self, points: Floats) -> Floats:
        return np.array([self._evaluate_point(point) for point in points.tolist()])

    def _evaluate_point(self, point: list[float]) -> Floats:
        X, similarity, gamma = self._problem.decode_point(point)
        return self._aggregate_residuals(
            compute_fold_residuals(
                X, self._problem.Y, self._problem.get_weights(), similarity, gamma, self._folds
            )
        )

    def _aggregate_residuals(self, residuals: list[Floats]) -> Floats:
        return np.mean(np.concatenate(residuals) ** 2, axis=0)


class SeriesCriterion(FoldCriterion):
    """The mean, plus one standard error, of each fold's MSE over that of its training rows' mean.

    A series has few independent segments, so a kernel must gain on most of them to be preferred to the mean.
    """

    def __init__(self, problem: LSSVMProblem, folds: Folds) -> None:
        super().__init__(problem, folds)
        Y, weights = problem.Y, problem.get_weights()
        errors = [
            np.mean(
                weights[held_out, None] * (Y[held_out] - np.average(Y[training], 0, weights[training])) ** 2,
                axis=0,
            )
            for training, held_out in folds
        ]
        self._baseline_errors = np.maximum(errors, MIN_BASELINE_ERROR)

    def _aggregate_residuals(self, residuals: list[Floats]) -> Floats:
        ratios = np.array([np.mean(fold**2, axis=0) for fold in residuals]) / self._baseline_errors
        return ratios.mean(axis=0) + ratios.std(axis=0, ddof=1) / math.sqrt(len(ratios))


def compute_fold_residuals(
    X: Floats, Y: Floats, weights: Floats, similarity: Similarity, gamma: float, folds: Folds
) -> list[Floats]:
    """For each fold, the weighted residuals on its held-out rows of an exact fit on its training rows."""
    residuals: list[Floats] = []
    for training, held_out in folds:
        raise_if_cancelled()
        support = X[training]
        solution = fit_exact_system(
            support, Y[training], similarity, gamma, leave_one_out=False, weights=weights[training]
        )
        predictions = lssvm_predict(support, solution.alpha, solution.bias, similarity, X[held_out])
        residuals.append((Y[held_out] - predictions) * np.sqrt(weights[held_out, None]))
    return residuals


class GivenFolds(NamedTuple):
    """A splitter for an even sample of the rows that ``masks``, from ``create_split_masks``, describe."""

    masks: Any

    def split(self, X: Floats, Y: Floats) -> Folds:
        return MaskSplitter(self.masks[subsample_row_indices(len(self.masks), len(X))]).split()


def build_folds(cv: Any, X: Floats, Y: Floats) -> Folds | None:
    """The folds that a user's ``cv`` stands for, or None if its criterion needs no refits."""
    if cv in ("loo", "evidence"):
        return None
    if cv == "forward":
        training_count = len(X) - max(1, round(FORWARD_FRACTION * len(X)))
        return [(np.arange(training_count), np.arange(training_count, len(X)))]
    if isinstance(cv, numbers.Integral) and 2 <= int(cv) <= len(X):
        cv = KFold(int(cv))
    if isinstance(cv, str) or not hasattr(cv, "split"):
        raise ValueError(
            f'cv must be "loo", "evidence", "forward", a number of folds from 2 to the {len(X)} rows, a '
            f"scikit-learn splitter, or a list of (training, held-out) indices; got {cv!r}."
        )
    return list(cv.split(X, Y))


def create_criterion(
    name: Any, problem: LSSVMProblem, folds: Folds | None, tolerance: float, max_landmarks: int | None
) -> Criterion:
    """``name`` is a valid ``cv``, or one of the defaults "blend" and "series"."""
    problem.check_memory()
    if folds is not None:
        return SeriesCriterion(problem, folds) if name == "series" else FoldCriterion(problem, folds)
    if name == "evidence":
        return EvidenceCriterion(problem)
    return (BlendCriterion if name == "blend" else LeaveOneOutCriterion)(problem, tolerance, max_landmarks)
