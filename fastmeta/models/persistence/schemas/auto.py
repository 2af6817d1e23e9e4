"""AutoRegressor and AutoClassifier."""

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas.common import CLASSIFIER_FIELDS, REGRESSOR_FIELDS

_FIELDS = {
    "input_columns": "input_columns_",
    "probe_rows": "probe_rows_",
    "stacks": "stacks_",
    "members": "members_",  # dicts, whose keys are also part of the format
    "validation_errors": "validation_errors_",
    "time_ordered": "time_ordered_",
    "timed_out": "timed_out_",
}
_REGRESSOR_FIELDS = REGRESSOR_FIELDS | _FIELDS | {"y_scaler": "y_scaling_", "intervals": "intervals_"}


def _describe_part(name: str, path: str, fields: str) -> ClassSchema:
    """Return the schema of a dataclass whose attributes have the stored names ``fields``."""
    return ClassSchema(name, f"fastmeta.models.auto.{path}", {field: field for field in fields.split()})


SCHEMAS = (
    ClassSchema("AutoRegressor", "fastmeta:AutoRegressor", _REGRESSOR_FIELDS),
    ClassSchema("AutoClassifier", "fastmeta:AutoClassifier", CLASSIFIER_FIELDS | _FIELDS),
    _describe_part("AutoStack", "stack:Stack", "components repeats"),
    _describe_part("AutoComponent", "stack:Component", "model coefficients link"),
    _describe_part("AutoRepeatTable", "repeats:RepeatTable", "keys means fractions"),
    _describe_part("AutoInputTransform", "members.transform:InputTransform", "skew_scaler scaler"),
    _describe_part("AutoLinearModel", "members.linear:LinearModel", "transform coefficients"),
    _describe_part("AutoNetworkModel", "members.network:NetworkModel", "transform networks output_count"),
    _describe_part(
        "AutoDiscriminantModel",
        "members.discriminant:DiscriminantModel",
        "transform means inverse_factors intercepts",
    ),
    _describe_part(
        "AutoIntervalCalibration",
        "intervals:IntervalCalibration",
        "scores score_weights variance_weights base_variance repeat_scores",
    ),
)
