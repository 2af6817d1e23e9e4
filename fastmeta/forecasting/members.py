"""The unfitted members of an ensemble, and their hyperparameters."""

from typing import Any

import numpy as np
from sklearn.base import clone

from fastmeta._utils.random_state import resolve_seed
from fastmeta.experiments.execution.runner import SEED_LIMIT
from fastmeta.models.lssvm.estimator import DBOLSSVM, LSSVM
from fastmeta.models.network.hybrids import GABP

NETWORK_PARAMS: dict[str, Any] = {
    "hidden": 16,
    "activation": "relu",
    "trainer": "scg",
    "epochs": 60,
    "loss": "absolute",
    "validation_fraction": 0.0,
    "n_restarts": 1,
    "n_networks": 1,
    "population": 10,
    "generations": 10,
    "inner_epochs": 0,
    "bound": 0.3,
    "scaling": None,
}
# Relative to the sum of the absolute errors, so the weight decay falls as the history grows.
NETWORK_PENALTY = 12.0
LANDMARK_COUNT = 256
# The inputs are already scaled, and the ensemble's folds give the out-of-sample errors.
LSSVM_PARAMS: dict[str, Any] = {"kernel": "rbf", "ard": False, "scaling": None, "leave_one_out": False}
TUNING_PARAMS: dict[str, Any] = {
    "cv": "loo",
    "tune_each_output": False,
    "population": 8,
    "generations": 4,
    "landmarks": 128,
    "gamma_range": (1.2, 4.0),
}
SIGMA2_RANGE_PER_INPUT = (0.7, 1.4)


def check_regressor(regressor: Any) -> None:
    if regressor is not None and (isinstance(regressor, type) or not hasattr(regressor, "predict")):
        raise ValueError(f"regressor must be a scikit-learn regressor, such as Ridge(); got {regressor!r}.")


class MemberFactory:
    """Creates members, each with its own seed. ``regressor``, if not None, replaces the default members.

    With ``network_params``, which override NETWORK_PARAMS, the default member is a network alone.
    """

    def __init__(self, regressor: Any, seed: int, network_params: dict[str, Any] | None = None) -> None:
        self._has_lssvm = regressor is None and network_params is None
        self._network_params = NETWORK_PARAMS | (network_params or {})
        self._regressor, self._rng = regressor, np.random.default_rng(seed)
        self._tuned_params: dict[str, Any] = {}

    def tune_lssvm(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        """Search for gamma and sigma2 on the first call. All later LSSVMs share the result."""
        if self._has_lssvm and not self._tuned_params:
            low, high = np.multiply(SIGMA2_RANGE_PER_INPUT, inputs.shape[1])
            tuner = DBOLSSVM(
                sigma2_range=(low, high), random_state=self._draw_seed(), **TUNING_PARAMS, **LSSVM_PARAMS
            )
            tuner.fit(inputs, targets)
            self._tuned_params = {"gamma": tuner.gamma_, "sigma2": tuner.sigma2_}

    def create_members(self, row_count: float) -> tuple[Any, Any]:
        """A network and an LSSVM for ``row_count`` independent rows, or the user's regressor and None."""
        if self._regressor is not None:
            return self._clone_regressor(), None
        network = GABP(
            weight_decay=NETWORK_PENALTY / row_count, random_state=self._draw_seed(), **self._network_params
        )
        if not self._has_lssvm:
            return network, None
        return network, LSSVM(landmarks=LANDMARK_COUNT, **self._tuned_params, **LSSVM_PARAMS)

    def _clone_regressor(self) -> Any:
        """A clone in which every ``random_state`` that was None has a seed."""
        regressor = clone(self._regressor)
        seeds = {
            name: self._draw_seed()
            for name, value in regressor.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        return regressor.set_params(**seeds)

    def _draw_seed(self) -> int:
        return resolve_seed(self._rng, limit=SEED_LIMIT)
