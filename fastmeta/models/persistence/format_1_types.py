"""The types of the values in a model file of format 1, which has no checksum to reveal an edit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmeta.models.persistence.records import get_schema

type Check = Callable[[Any], bool]


def _accept_types(*types: type) -> Check:
    return lambda value: type(value) in types


def _accept_class(schema_name: str) -> Check:
    return lambda value: get_schema(schema_name).describes_class(type(value))


def _accept_floats(*ranks: int) -> Check:
    return lambda value: isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim in ranks


def _accept_list(check: Check) -> Check:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _accept_tuple(*checks: Check) -> Check:
    return lambda value: (
        isinstance(value, tuple | list)
        and len(value) == len(checks)
        and all(check(item) for check, item in zip(checks, value, strict=True))
    )


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


_NUMBER, _FLAG, _TEXT = _accept_types(int, float), _accept_types(bool), _accept_types(str)
_VECTOR, _MATRIX, _SCALER = _accept_floats(1), _accept_floats(2), _accept_class("AffineScaler")
_TRANSFORMER: dict[str, Check] = {"n_features_in_": _is_count}
_REGRESSOR = _TRANSFORMER | {"flat_output_": _FLAG}
_SCALED = _REGRESSOR | {"x_scaling_": _SCALER, "y_scaling_": _SCALER}
_NETWORK = _SCALED | {"net_": _accept_tuple(*[_is_count] * 4), "weights_": _MATRIX}
_LSSVM = _SCALED | {"support_": _MATRIX, "alpha_": _MATRIX, "bias_": _VECTOR}
_LSSVM["similarity_"] = _accept_tuple(_is_count, _NUMBER, _is_count)
_ENSEMBLES = _accept_list(_accept_class("Ensemble"))

# The attributes that prediction reads, under the class and attribute names of format 1.
_REQUIRED_ATTRIBUTES: dict[str, dict[str, Check]] = {
    **dict.fromkeys(("BP", "GABP", "ACOBP", "GAACOBP"), _NETWORK),
    **dict.fromkeys(("LSSVM", "DBOLSSVM", "GWOLSSVM"), _LSSVM),
    "SCGBP": _NETWORK | {"standardising_": _SCALER, "pca_": _accept_class("PrePCA")},
    "MLR": _REGRESSOR | {"coef_": _VECTOR, "intercept_": _NUMBER},
    "MapMinMax": _TRANSFORMER | {"scale_": _VECTOR, "min_": _VECTOR, "copy": _FLAG, "clip": _FLAG},
    "PreStd": _TRANSFORMER | {"scale_": _VECTOR, "mean_": _VECTOR},
    "PrePCA": _TRANSFORMER | {"n_components_": _is_count, "components_": _MATRIX},
    "Scaling": dict.fromkeys(("centre", "spread"), _VECTOR),
    "Forecaster": {"layout_": _accept_class("FeatureSchema"), "drift_": _VECTOR}
    | {"interval": lambda value: _NUMBER(value) and 0 < value < 1}
    | dict.fromkeys(("committees_", "weather_committees_"), _ENSEMBLES),
    "Layout": {"standard": lambda value: value in (None, "HJ633-2012", "HJ633-2026", "EPA-2024")}
    | {"seasonal": _FLAG}
    | dict.fromkeys(("pollutants", "last_hours", "past_weather", "future_weather"), _accept_list(_TEXT)),
    "InputScaling": {"names": _accept_list(_accept_tuple(_TEXT, _TEXT)), "correlation": _MATRIX}
    | {"is_condition": lambda value: isinstance(value, np.ndarray) and value.dtype == bool}
    | dict.fromkeys(("low", "high", "mean", "deviation", "emphasis"), _VECTOR),
    "Calibration": {"scale_model": _VECTOR, "least_scale": _NUMBER, "errors": _VECTOR},
    "CommitteeFold": {"ridge": _MATRIX},
    "Committee": {"offsets": _VECTOR, "weights": _VECTOR},
}


def check_state(class_name: str, state: dict[str, Any]) -> None:
    """Raise if the stored state of a fitted object lacks an attribute, or holds one of the wrong type."""
    for name, check in _REQUIRED_ATTRIBUTES.get(class_name, {}).items():
        if name not in state:
            raise ValueError(f"its {class_name} has no {name}")
        if not check(state[name]):
            raise ValueError(f"its {class_name} has an invalid {name}")
    names = state.get("feature_names_in_")
    if names is not None and (np.shape(names) != (state["n_features_in_"],) or not all(map(_TEXT, names))):
        raise ValueError(f"its {class_name} has an invalid feature_names_in_")
