"""The training settings and their defaults, shared by the estimators and the public ``trainer`` kernels."""

from typing import NamedTuple

from fastmeta.kernels.network.losses import SQUARED_LOSS, Loss


class TrainingConfig(NamedTuple):
    """Training minimises the mean of ``loss`` plus ``weight_decay`` ‖w‖².

    It stops after ``epochs`` epochs, when that objective reaches ``goal``, or when the validation loss has
    exceeded its minimum in ``max_fail`` epochs. ``learning_rate`` applies to gradient descent, and
    ``tolerance`` to the convergence test of "br". Kernels are compiled for these exact field types.
    """

    epochs: int = 300
    loss: Loss = SQUARED_LOSS
    goal: float = 0.0
    max_fail: int = 6
    learning_rate: float = 0.01
    weight_decay: float = 0.0
    tolerance: float = 1e-4


DEFAULT_CONFIG = TrainingConfig()
