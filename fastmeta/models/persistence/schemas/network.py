"""BP and its presets, BPClassifier, and the extreme learning machines."""

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas.common import (
    CLASSIFIER_FIELDS,
    REGRESSOR_DEFAULTS,
    REGRESSOR_FIELDS,
    SEARCH_FIELDS,
)

_PREDICTOR_FIELDS = SEARCH_FIELDS | {
    "net": "net_",  # (inputs, hidden, outputs, activation code)
    "weights": "weights_",
}
_STRUCTURE_FIELDS = {
    "selected_hidden": "hidden_",
    "selected_activation": "activation_",
    "selected_input_transform": "input_transform_",
    "rank_transform": "rank_transform_",
    "structure_costs": "structure_costs_",
}
_TRAINING_FIELDS = {
    "trainer": "trainer_",
    "training_curve": "training_curve_",
    "n_epochs": "n_epochs_",
    "stop_reason": "stop_reason_",
    "cost": "cost_",
    "equivalent_restarts": "equivalent_restarts_",
}
_NETWORK_FIELDS = _PREDICTOR_FIELDS | _STRUCTURE_FIELDS | _TRAINING_FIELDS
_LINEAR_FIELDS = {"linear_coef": "linear_coef_", "linear_intercept": "linear_intercept_"}
_FIELDS = REGRESSOR_FIELDS | _NETWORK_FIELDS | _LINEAR_FIELDS
_DEFAULTS = REGRESSOR_DEFAULTS | dict.fromkeys([*_LINEAR_FIELDS, *_STRUCTURE_FIELDS, "equivalent_restarts"])
_ELM_FIELDS = _PREDICTOR_FIELDS | {"output_penalty": "penalty_"}

SCHEMAS = (
    ClassSchema("BP", "fastmeta:BP", _FIELDS, _DEFAULTS),
    ClassSchema("GABP", "fastmeta:GABP", _FIELDS, _DEFAULTS),
    ClassSchema("ACOBP", "fastmeta:ACOBP", _FIELDS, _DEFAULTS),
    ClassSchema("GAACOBP", "fastmeta:GAACOBP", _FIELDS, _DEFAULTS),
    ClassSchema(
        "SCGBP", "fastmeta:SCGBP", _FIELDS | {"pca_scaler": "standardising_", "pca": "pca_"}, _DEFAULTS
    ),
    ClassSchema("BPClassifier", "fastmeta:BPClassifier", CLASSIFIER_FIELDS | _NETWORK_FIELDS),
    ClassSchema("ELM", "fastmeta:ELM", REGRESSOR_FIELDS | _ELM_FIELDS),
    ClassSchema("ELMClassifier", "fastmeta:ELMClassifier", CLASSIFIER_FIELDS | _ELM_FIELDS),
)
