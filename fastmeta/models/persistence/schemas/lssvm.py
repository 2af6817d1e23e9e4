"""LSSVM, its presets, and the parts of a learnt kernel."""

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas.common import REGRESSOR_DEFAULTS, SEARCHED_REGRESSOR_FIELDS

_FIELDS = SEARCHED_REGRESSOR_FIELDS | {
    "gamma": "gamma_",
    "sigma2": "sigma2_",
    "coef0": "coef0_",
    "kernel_function": "similarity_",  # (kind code, parameter, degree)
    "support": "support_",
    "alpha": "alpha_",
    "bias": "bias_",
    "n_landmarks": "n_landmarks_",
    "cells": "cells_",  # a dict, whose keys are also part of the format
    "estimators": "estimators_",
    "loo_residuals": "loo_residuals_",
    "kernel_description": "kernel_",
    "input_relevances": "input_relevances_",
    "feature_map": "feature_map_",
    "weights": "weights_",
    "moments": "moments_",
    "interval_scores": "interval_scores_",  # a dict
}
_DEFAULTS = REGRESSOR_DEFAULTS | dict.fromkeys(
    (
        "cells",
        "estimators",
        "kernel_description",
        "input_relevances",
        "feature_map",
        "weights",
        "moments",
        "interval_scores",
    )
)


def _describe_part(module: str, name: str, fields: str) -> ClassSchema:
    """A dataclass whose stored ``fields``, separated by spaces, have the names of its attributes."""
    return ClassSchema(
        name, f"fastmeta.models.lssvm.{module}:{name}", {field: field for field in fields.split()}
    )


SCHEMAS = (
    ClassSchema("LSSVM", "fastmeta:LSSVM", _FIELDS, _DEFAULTS),
    ClassSchema("DBOLSSVM", "fastmeta:DBOLSSVM", _FIELDS, _DEFAULTS),
    ClassSchema("GWOLSSVM", "fastmeta:GWOLSSVM", _FIELDS, _DEFAULTS),
    _describe_part(
        "machine", "KernelMachine", "x_scaler similarity gamma support alpha bias weights moments cells"
    ),
    _describe_part("learnt.features", "InputBasis", "input_count sources levels scaler knots ranks edges"),
    _describe_part("learnt.features", "FeatureMap", "basis transforms rates projection"),
    _describe_part("learnt.parameters", "LearntKernel", "feature_map similarity gamma slopes offsets"),
    _describe_part("learnt.model", "KernelModel", "kernel machine y_scaler noise scales relevances"),
)
