"""The kernel extreme learning machine (Huang et al. 2012): an LSSVM without the bias."""

from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.lssvm.fit import LeaveOneOut, Solution, TrainingRows, fit_exact_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity
from fastmeta.models.lssvm.classifier import LSSVMClassifier, ScoreLSSVM
from fastmeta.models.lssvm.estimator import LSSVM
from fastmeta.models.lssvm.hyperparameters import TunedSystem
from fastmeta.models.lssvm.solver import Solver


class _BiasFreeSolver(Solver):
    """Solves A alpha = Y - mean(Y), where A = K + I / gamma, from the factorization of the LSSVM's system."""

    def solve_system(self, training: TrainingRows, similarity: Similarity, gamma: float) -> Solution:
        if self.max_landmarks is not None:
            return super().solve_system(training, similarity, gamma)
        X, Y, weights = training.scale_rows()
        with ThreadPool(self.thread_count) as pool:
            exact = fit_exact_system(
                X, Y, similarity, gamma, leave_one_out=self.leave_one_out, pool=pool, weights=weights
            )
        if not np.isfinite(exact.alpha).all():
            raise ValueError(
                f"The KELM system is singular at gamma={gamma:g}: lower gamma, or scale the inputs."
            )
        # The LSSVM's alpha is A⁻¹(Y - bias), and ones_solution is A⁻¹1.
        mean, ones_solution = np.average(Y, axis=0, weights=weights), exact.ones_solution
        alpha = exact.alpha + np.outer(ones_solution, exact.bias - mean)
        if not self.leave_one_out:
            return Solution(X, alpha, mean, None)
        precisions = exact.precisions + ones_solution**2 / ones_solution.sum()
        variances = np.maximum(1 / precisions - 1 / (gamma * weights), 0.0)
        return Solution(
            X, alpha, mean, LeaveOneOut(np.arange(len(X)), alpha / precisions[:, None], variances)
        )


class KELM(LSSVM):
    """Kernel ELM for regression: f(x) = mean(y) + k(x)ᵀ (K + I / gamma)⁻¹ (y - mean(y)).

    The parameters, their tuning and the attributes are those of ``LSSVM``; ``gamma`` is the papers' C.
    ``bias_`` is the target's mean, except in an approximate fit (see ``landmarks``), which fits a bias.
    """

    def _fit_system(
        self, X: Floats, Y: Floats, weights: Floats | None, system: TunedSystem, solver: Solver
    ) -> None:
        super()._fit_system(X, Y, weights, system, _BiasFreeSolver(*solver))

    def _fit_each_output(
        self, X: Floats, Y: Floats, weights: Floats | None, systems: list[TunedSystem], solver: Solver
    ) -> None:
        super()._fit_each_output(X, Y, weights, systems, _BiasFreeSolver(*solver))


class ScoreKELM(ScoreLSSVM, KELM):
    """The regressor within a ``KELMClassifier``."""


class KELMClassifier(LSSVMClassifier):
    """Kernel ELM for classes: ``LSSVMClassifier`` with a ``KELM`` for the scores."""

    _regressor_class: Any = ScoreKELM
