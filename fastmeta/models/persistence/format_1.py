"""The migration from format 1, which stored each object's ``vars`` under the names of release 0.2.0."""

from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.models.input_range import create_unbounded_range
from fastmeta.models.persistence.format_1_types import check_state
from fastmeta.models.persistence.records import Record, get_schema, has_fitted_attribute

# The name in format 2 of each class that is not an estimator, and of those of its fields that differ.
_PARTS: dict[str, tuple[str, dict[str, str]]] = {
    "Scaling": ("AffineScaler", {"centre": "offset", "spread": "scale"}),
    "Layout": ("FeatureSchema", {}),
    "Committee": ("Ensemble", {"scaling": "scaler", "offsets": "max_offsets"}),
    "CommitteeFold": ("EnsembleFold", {"ridge": "ridge_coefficients"}),
    "InputScaling": (
        "FeatureScaler",
        {
            "low": "lower_limits",
            "high": "upper_limits",
            "deviation": "std",
            "emphasis": "feature_weights",
            "is_condition": "is_covariate",
        },
    ),
    "Calibration": (
        "Calibration",
        {"scale_model": "scale_coefficients", "least_scale": "min_scale", "errors": "sorted_errors"},
    ),
}
# The field of any other fitted attribute has its name without the trailing underscore.
_ESTIMATOR_FIELDS = {
    "x_scaling_": "x_scaler",
    "y_scaling_": "y_scaler",
    "standardising_": "pca_scaler",
    "similarity_": "kernel_function",
    "layout_": "feature_schema",
    "committees_": "ensembles",
    "weather_committees_": "weather_ensembles",
    "_sklearn_output_config": "output_config",
}
# For each ``scaling``, the scaled values beyond which an input is far outside the training range.
_SCALED_LIMITS = {
    "centred": (-6.0, 6.0),
    "range": (-3.0, 3.0),
    "unit": (-1.0, 2.0),
    "standard": (-10.0, 10.0),
}


def migrate_state(class_name: str, state: dict[str, Any]) -> Record:
    """The record of one object of format 1. The objects within ``state`` have already been built."""
    if class_name in _PARTS:
        check_state(class_name, state)
        new_name, field_names = _PARTS[class_name]
        return Record(new_name, {}, {field_names.get(name, name): value for name, value in state.items()}, {})
    schema, record = get_schema(class_name), Record(class_name, {}, {}, {})
    for name, value in state.items():
        field_name = _ESTIMATOR_FIELDS.get(name, name.removesuffix("_"))
        if field_name == name:
            record.parameters[name] = value
        elif field_name in schema.fields:
            record.fields[field_name] = value
        else:
            record.extra[name] = value
    if has_fitted_attribute(state):
        check_state(class_name, state)
        if "valid_range" in schema.fields:
            record.fields["valid_range"] = _infer_valid_range(state)
    is_searched = class_name in ("DBOLSSVM", "GWOLSSVM") or (
        class_name == "LSSVM" and (state.get("search") is not None or state.get("ard"))
    )
    if is_searched:
        # The search of 0.2.0 ignored these values. In a refit they would now be held fixed.
        record.parameters.update(gamma=None, sigma2=None, coef0=None)
    return record


@np.errstate(over="ignore", invalid="ignore")
def _infer_valid_range(state: dict[str, Any]) -> Floats:
    """Format 1 stored no input range. This derives one from the support vectors, or else the input scaler."""
    scaler: AffineScaler | None = state.get("standardising_", state.get("x_scaling_"))
    scaling = "standard" if "standardising_" in state else state.get("scaling")
    unbounded = create_unbounded_range(state["n_features_in_"])
    if scaler is None:
        return unbounded
    if "support_" in state and state["n_landmarks_"] is None:
        low, high = state["support_"].min(axis=0), state["support_"].max(axis=0)
        scaled = np.array([2 * low - high, 2 * high - low])
    elif scaling is None:
        return unbounded
    else:
        # An LSSVM's per-input widths are included in its scaler.
        widths = state["sigma2_"] if np.ndim(state.get("sigma2_", 1.0)) else 1.0
        scaled = np.array(_SCALED_LIMITS[scaling])[:, None] / np.sqrt(widths)
    return np.where(np.isinf(scaler.scale), unbounded, scaler.inverse_transform(scaled)).clip(*unbounded)
