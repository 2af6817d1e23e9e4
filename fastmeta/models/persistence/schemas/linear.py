"""Linear regression and the preprocessing transformers."""

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas.common import ESTIMATOR_FIELDS, REGRESSOR_DEFAULTS, REGRESSOR_FIELDS

_MLR_FIELDS = REGRESSOR_FIELDS | {
    "coef": "coef_",
    "intercept": "intercept_",
    "rank": "rank_",
    "r2": "r2_",
    "f_statistic": "f_statistic_",
    "p_value": "p_value_",
    "residual_std": "residual_std_",
    "standard_errors": "standard_errors_",
    "conf_int": "conf_int_",
}
_TRANSFORMER_FIELDS = ESTIMATOR_FIELDS | {"output_config": "_sklearn_output_config"}  # from set_output
_MIN_MAX_FIELDS = _TRANSFORMER_FIELDS | {
    "copy": "copy",
    "clip": "clip",
    "scale": "scale_",
    "min": "min_",
    "data_min": "data_min_",
    "data_max": "data_max_",
    "data_range": "data_range_",
    "n_samples_seen": "n_samples_seen_",
}
_PCA_FIELDS = _TRANSFORMER_FIELDS | {
    "n_components": "n_components_",
    "components": "components_",
    "explained_variance_ratio": "explained_variance_ratio_",
}

SCHEMAS = (
    ClassSchema("MLR", "fastmeta:MLR", _MLR_FIELDS, REGRESSOR_DEFAULTS),
    ClassSchema("MapMinMax", "fastmeta:MapMinMax", _MIN_MAX_FIELDS),
    ClassSchema("PreStd", "fastmeta:PreStd", _TRANSFORMER_FIELDS | {"mean": "mean_", "scale": "scale_"}),
    ClassSchema("PrePCA", "fastmeta:PrePCA", _PCA_FIELDS),
)
