"""The fields and classes that several model families share."""

from fastmeta.models.persistence.schema import ClassSchema

ESTIMATOR_FIELDS = {"n_features_in": "n_features_in_", "feature_names_in": "feature_names_in_"}
TABLE_FIELDS = ESTIMATOR_FIELDS | {
    "valid_range": "valid_range_",
    "clip_range": "clip_range_",
    "fill_values": "fill_values_",
    "encoder": "encoder_",
    "target_names_in": "target_names_in_",
}
REGRESSOR_FIELDS = TABLE_FIELDS | {"flat_output": "flat_output_"}
CLASSIFIER_FIELDS = TABLE_FIELDS | {
    "classes": "classes_",
    "class_weight": "class_weight_",
    "calibration": "calibration_",
}
SEARCH_FIELDS = {
    "x_scaler": "x_scaling_",
    "y_scaler": "y_scaling_",
    "search_result": "search_result_",
    "n_evaluations": "n_evaluations_",
}
SEARCHED_REGRESSOR_FIELDS = REGRESSOR_FIELDS | SEARCH_FIELDS
REGRESSOR_DEFAULTS = dict.fromkeys(("clip_range", "fill_values", "encoder", "target_names_in"))

SCHEMAS = (
    ClassSchema("OptimizeResult", "scipy.optimize:OptimizeResult"),
    ClassSchema(
        "AffineScaler", "fastmeta.kernels.affine_scaler:AffineScaler", {"offset": "offset", "scale": "scale"}
    ),
    ClassSchema(
        "TableEncoder",
        "fastmeta.models.tables.encoder:TableEncoder",
        {
            "categories": "categories",
            "vectors": "vectors",
            "is_incomplete": "is_incomplete",
            "indicator_columns": "indicator_columns",
            "imputer": "imputer",
        },
    ),
    ClassSchema(
        "Imputer",
        "fastmeta.models.tables.encoder:Imputer",
        {"columns": "columns", "coefficients": "coefficients", "scaler": "scaler", "limits": "limits"},
    ),
    ClassSchema(
        "ProbabilityCalibration",
        "fastmeta.models.probability:ProbabilityCalibration",
        {"slope": "slope", "intercepts": "intercepts"},
    ),
)
