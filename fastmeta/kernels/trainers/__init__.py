"""Full-batch trainers, named as in MATLAB without the "train" prefix."""

from collections.abc import Callable
from typing import NamedTuple

from fastmeta.kernels.network.derivatives import CURVATURE, GRADIENT
from fastmeta.kernels.trainers import gradient_descent, levenberg_marquardt, limited_memory, line_search, scg
from fastmeta.kernels.trainers.state import TrainingState


class TrainerSpec(NamedTuple):
    """A training algorithm.

    ``take_step`` runs one epoch, updates the weights with their error and gradient, and returns False if no
    further progress is possible. It needs derivatives up to ``order``, and ``matrix_count`` matrices of shape
    (n_weights, n_weights). Training stops when the gradient's norm is at most ``min_gradient``. Without
    validation rows, the result is the epoch of least error if ``keeps_best``, and otherwise the last epoch.
    """

    take_step: Callable[[TrainingState], bool]
    min_gradient: float
    order: int = GRADIENT
    matrix_count: int = 0
    keeps_best: bool = True


TRAINERS = {
    "br": TrainerSpec(levenberg_marquardt.take_bayesian_step, 1e-7, CURVATURE, 2, keeps_best=False),
    "lm": TrainerSpec(levenberg_marquardt.take_marquardt_step, 1e-7, CURVATURE, 2),
    "scg": TrainerSpec(scg.take_scg_step, 1e-6),
    "gdx": TrainerSpec(gradient_descent.take_adaptive_step, 1e-5),
    "gd": TrainerSpec(gradient_descent.take_descent_step, 1e-5),
    "gdm": TrainerSpec(gradient_descent.take_momentum_step, 1e-5),
    "rp": TrainerSpec(gradient_descent.take_rprop_step, 1e-5),
    "bfg": TrainerSpec(line_search.take_bfgs_step, 1e-6, matrix_count=1),
    "cgf": TrainerSpec(line_search.take_fletcher_reeves_step, 1e-10),
    "cgp": TrainerSpec(line_search.take_polak_ribiere_step, 1e-10),
}
# "br" for cross-entropy and large systems. Only ``NetworkTrainer`` runs it, and updates its penalty.
LIMITED_MEMORY_BR = "br_lbfgs"
ALL_TRAINERS = TRAINERS | {
    LIMITED_MEMORY_BR: TrainerSpec(limited_memory.take_limited_memory_steps, 1e-10, keeps_best=False)
}
