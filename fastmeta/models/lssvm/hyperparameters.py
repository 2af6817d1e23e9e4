"""The LSSVM's hyperparameters: their defaults, and the validation of those that a user fixes."""

import math
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_real
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.lssvm.kernel_functions import KernelFamily, Similarity
from fastmeta.models.lssvm.learnt.features import FeatureMap

DEFAULT_GAMMA, DEFAULT_COEF0 = 10.0, 1.0


class Hyperparameters(NamedTuple):
    """None marks a value that is not fixed. ``sigma2`` is a float, or a tuple with one for each input."""

    gamma: Any = None
    sigma2: Any = None
    coef0: Any = None

    def fill_defaults(self, input_count: int) -> Hyperparameters:
        return Hyperparameters(
            DEFAULT_GAMMA if self.gamma is None else self.gamma,
            float(input_count) if self.sigma2 is None else self.sigma2,
            DEFAULT_COEF0 if self.coef0 is None else self.coef0,
        )

    def get_kernel_parameter(self, family: KernelFamily) -> Any:
        """The value of the family's parameter. It is the constant 1 for a family that has none."""
        return 1.0 if family.parameter_name is None else getattr(self, family.parameter_name)


class TunedSystem(NamedTuple):
    """All that tuning decides. The kernel applies after ``feature_map``, if any, and ``x_scaler``."""

    hyperparameters: Hyperparameters
    similarity: Similarity
    x_scaler: AffineScaler
    feature_map: FeatureMap | None
    search_result: OptimizeResult | None
    evaluation_count: int
    description: str | None = None
    relevances: Floats | None = None


def check_range(name: str, limits: Any) -> tuple[float, float]:
    if np.shape(limits) != (2,) or not 0 < limits[0] <= limits[1] < math.inf:
        raise ValueError(f"{name} must be (low, high) with 0 < low <= high; got {limits!r}.")
    return float(limits[0]), float(limits[1])


def check_hyperparameters(
    given: Hyperparameters, input_count: int, output_count: int
) -> list[Hyperparameters]:
    """The fixed values for each output, from the estimator's parameters as the user gave them."""
    return [
        Hyperparameters(
            None if gamma is None else check_real("gamma", gamma, above=0),
            None if sigma2 is None else _check_sigma2(sigma2, input_count),
            None if coef0 is None else check_real("coef0", coef0, 0),
        )
        for gamma, sigma2, coef0 in zip(
            _split_by_output("gamma", given.gamma, 1, output_count),
            _split_by_output("sigma2", given.sigma2, 2, output_count),
            _split_by_output("coef0", given.coef0, 1, output_count),
            strict=True,
        )
    ]


def _split_by_output(name: str, value: Any, per_output_ndim: int, output_count: int) -> list[Any]:
    """A value with fewer than ``per_output_ndim`` dimensions applies to every output."""
    if np.ndim(value) < per_output_ndim:
        return [value] * output_count
    if len(value) != output_count:
        raise ValueError(f"{name} has {len(value)} entries for {output_count} outputs.")
    return [entry[0] if per_output_ndim == 2 and len(entry) == 1 else entry for entry in value]


def _check_sigma2(value: Any, input_count: int) -> float | tuple[float, ...]:
    if np.ndim(value) == 0:
        return check_real("sigma2", value, above=0)
    if len(value) != input_count:
        raise ValueError(f"sigma2 has {len(value)} widths for {input_count} inputs.")
    return tuple(check_real("each sigma2", width, above=0) for width in value)
