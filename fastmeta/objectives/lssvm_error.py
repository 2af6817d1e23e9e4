"""The leave-one-out error of an LSSVM as a function of the logarithms of its hyperparameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats
from fastmeta._utils.memory import require_memory
from fastmeta.kernels.lssvm.criteria import LOO_ERROR, compute_criteria, order_by_pivots
from fastmeta.kernels.lssvm.fit import NO_PAIRWISE, estimate_matrix_bytes
from fastmeta.kernels.lssvm.kernel_functions import (
    KernelFamily,
    Similarity,
    compute_pairwise_panels,
    resolve_kernel_family,
)
from fastmeta.objectives.base import Objective
from fastmeta.objectives.cost_cache import CostCache
from fastmeta.objectives.training_data import check_training_data

GAMMA_RANGE, SIGMA2_RANGE = (1e-2, 1e6), (1e-2, 1e4)


class LSSVMProblem(NamedTuple):
    """The rows and the kernel family whose hyperparameters are tuned.

    A point is log10 gamma, followed by log10 of the family's parameter if it has one, or with ``ard`` by
    log10 sigma2 for each input.
    """

    X: Floats
    Y: Floats
    family: KernelFamily
    ard: bool = False
    weights: Floats | None = None

    def get_weights(self) -> Floats:
        return np.ones(len(self.X)) if self.weights is None else self.weights

    def decode_point(self, point: Sequence[float]) -> tuple[Floats, Similarity, float]:
        """(X, similarity, gamma) at ``point``. With ``ard``, X is divided by the widths."""
        gamma, *parameters = (10.0**coordinate for coordinate in point)
        if self.ard:
            return self.X / np.sqrt(parameters), self.family.create_similarity(), gamma
        return self.X, self.family.create_similarity(*parameters), gamma

    def compute_pairwise(self) -> Floats:
        """The pairwise statistics that all points share. With ``ard`` there are none."""
        return NO_PAIRWISE if self.ard else compute_pairwise_panels(self.X, self.family.statistic)

    def check_memory(self) -> None:
        row_count = len(self.X)
        require_memory(
            3 * estimate_matrix_bytes(row_count), f"Cross-validating an LSSVM on {row_count:,} rows"
        )

    def estimate_solve_seconds(self) -> float:
        return 1e-5 + 1e-9 * len(self.X) ** 2 + 1e-11 * len(self.X) ** 3


class LeaveOneOutCriterion:
    """The leave-one-out MSE. ``tolerance`` and ``max_landmarks`` are those of ``compute_criteria``."""

    def __init__(
        self, problem: LSSVMProblem, tolerance: float = 0.0, max_landmarks: int | None = None
    ) -> None:
        if tolerance:
            similarity = problem.family.create_similarity(problem.X.shape[1])
            order = order_by_pivots(problem.X, similarity, max_landmarks)
            problem = problem._replace(
                X=problem.X[order], Y=problem.Y[order], weights=problem.get_weights()[order]
            )
        self._problem, self._pairwise = problem, problem.compute_pairwise()
        self._weights = problem.get_weights()
        self._template = problem.family.create_similarity()
        self._tolerance, self._max_landmarks = tolerance, max_landmarks

    def compute_costs(self, points: Floats) -> Floats:
        """(point_count, output_count) costs for (point_count, dim) points."""
        return self._compute_criteria(points)[LOO_ERROR]

    def _compute_criteria(self, points: Floats) -> Floats:
        problem = self._problem
        if not problem.ard:
            return self._evaluate_inputs(problem.X, points)
        criteria = [
            self._evaluate_inputs(problem.decode_point(point)[0], np.array([point[:1]]))
            for point in points.tolist()
        ]
        return np.concatenate(criteria, axis=1)

    def _evaluate_inputs(self, X: Floats, points: Floats) -> Floats:
        return compute_criteria(
            X,
            self._problem.Y,
            self._weights,
            self._template,
            self._pairwise,
            points,
            self._tolerance,
            self._max_landmarks,
        )


class LSSVMObjective(Objective):
    """The exact leave-one-out MSE, averaged over the outputs."""

    def __init__(self, problem: LSSVMProblem) -> None:
        problem.check_memory()
        parameter_count = (
            problem.X.shape[1] if problem.ard else int(problem.family.parameter_name is not None)
        )
        super().__init__(
            self._fill_costs, np.empty(0), np.log10([GAMMA_RANGE] + [SIGMA2_RANGE] * parameter_count)
        )
        self._cache = CostCache(LeaveOneOutCriterion(problem).compute_costs, problem.estimate_solve_seconds())
        self._outputs = range(problem.Y.shape[1])

    def _fill_costs(self, candidates: Floats, costs: Floats, data: Floats) -> None:
        costs[:] = self._cache.get_mean_costs(candidates, self._outputs)


def lssvm(
    X: ArrayLike, y: ArrayLike, *, kernel: str = "rbf", degree: int = 3, ard: bool = False
) -> Objective:
    """The exact leave-one-out MSE at (log10 gamma, log10 sigma2), on X and y as given.

    With ``ard`` there is one log10 sigma2 for each input. The polynomial kernel takes log10 coef0 instead of
    log10 sigma2, and the linear kernel only log10 gamma.
    """
    inputs, targets = check_training_data(X, y, min_rows=2)
    family = resolve_kernel_family(kernel, degree, ard=ard)
    return LSSVMObjective(LSSVMProblem(inputs.copy(), targets.copy(), family, ard))
