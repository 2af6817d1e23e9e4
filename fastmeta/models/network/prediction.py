"""Prediction with fitted networks of one hidden layer, however they were trained."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmeta._numba.arrays import view_any_layout
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import ACTIVATIONS
from fastmeta.kernels.network.forward import Net, predict_into, weight_count
from fastmeta.kernels.packing import to_float64_array
from fastmeta.models.base import Estimator
from fastmeta.models.batch_prediction import predict_in_blocks
from fastmeta.models.input_range import create_unbounded_range
from fastmeta.objectives.network_error import create_net


class _OutsideLimitsError(Exception):
    """An input is outside the limits within which it needs no clipping and no warning."""


class NetworkPredictor(Estimator):
    """Evaluates ``weights_``, whose rows are networks of the shape ``net_``, after ``x_scaling_``."""

    def _transforms_inputs(self) -> bool:
        return False

    def _transform_inputs(self, X: Floats) -> Floats:
        """Return the network's inputs, before scaling."""
        return X

    def _count_network_inputs(self) -> int:
        """Return the width of ``_transform_inputs``'s result, or 0 if its arrays are inconsistent."""
        return self._count_encoded_inputs()

    def _predict_outputs(self, X: Any, postprocess: Callable[[Floats, Floats], Floats]) -> Floats:
        """Validate a user's ``X``, and evaluate the networks as ``_evaluate_networks`` does."""
        self._check_fitted("weights_")
        # Checking the range while the kernel scales X saves a pass, if the kernel sees the user's columns.
        if self.encoder_ is None and not self._transforms_inputs():
            try:
                inputs = self._validate_inputs(X, finite=False)
                return self._evaluate_networks(inputs, postprocess, self._get_input_limits())
            except _OutsideLimitsError:
                pass
        return self._evaluate_networks(self._prepare_inputs(X), postprocess)

    def _evaluate_networks(
        self, X: Floats, postprocess: Callable[[Floats, Floats], Floats], limits: Floats | None = None
    ) -> Floats:
        """Return ``postprocess(rows, outputs)`` for each block of rows of ``X``, concatenated.

        ``outputs`` (n_rows, n_outputs) is the mean of the networks' scaled outputs. Raises
        ``_OutsideLimitsError`` if an input is outside ``limits``.
        """
        net, scaler = Net(*self.net_), self.x_scaling_
        weights, offset, scale = map(to_float64_array, (self.weights_, scaler.offset, scaler.scale))
        kernel_limits = create_unbounded_range(net.inputs) if limits is None else to_float64_array(limits)

        def predict_block(rows: Floats) -> Floats:
            inputs = view_any_layout(self._transform_inputs(rows))
            out = np.empty((len(weights), len(rows), net.outputs))
            is_within = predict_into(weights, net, inputs, offset, scale, kernel_limits, out)
            if not is_within and limits is not None:
                raise _OutsideLimitsError
            return postprocess(rows, out[0] if len(out) == 1 else functools.reduce(np.add, out) / len(out))

        return predict_in_blocks(predict_block, X, net.outputs, weights.size, self.n_jobs)

    def _has_valid_network_shapes(self) -> bool:
        inputs, hidden, outputs, activation = self.net_
        net = create_net(inputs, hidden, outputs, ACTIVATIONS[activation])
        return (
            np.shape(self.weights_) == (max(1, len(self.weights_)), weight_count(net))
            and self.x_scaling_.has_column_count(net.inputs)
            and self.y_scaling_.has_column_count(net.outputs)
            and self._count_network_inputs() == net.inputs
            and self._has_valid_range_shapes()
        )
