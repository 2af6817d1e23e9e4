"""The forecasters and their parts."""

from fastmeta.models.persistence.schema import ClassSchema


def _create_part_schema(module: str, name: str, fields: str) -> ClassSchema:
    """The schema of a class in ``fastmeta.forecasting`` whose attributes still have their stored names."""
    return ClassSchema(
        name, f"fastmeta.forecasting.{module}:{name}", {field: field for field in fields.split()}
    )


SCHEMAS = (
    ClassSchema(
        "SeriesForecaster",
        "fastmeta:SeriesForecaster",
        {
            "model": "model_",
            "target_name": "target_name_",
            "exogenous_names": "exogenous_names_",
            "past_input_names": "past_input_names_",
        },
    ),
    _create_part_schema(
        "series_model", "SeriesModel", "decomposition leads direct error_scales ensemble end_tick"
    ),
    _create_part_schema("direct", "DirectRegression", "mean std hidden_weights coefficients"),
    _create_part_schema(
        "preprocessing.decomposition",
        "Decomposition",
        "timeline transform exogenous_scaler past_scaler annual_coefficients knots effect_coefficients "
        "smoother is_stationary calendar_periods",
    ),
    _create_part_schema("preprocessing.decomposition", "InputScaler", "mean std"),
    _create_part_schema("preprocessing.smoother", "Smoother", "periods parameters"),
    _create_part_schema("preprocessing.timeline", "Timeline", "unit step is_wall_clock"),
    _create_part_schema(
        "preprocessing.transform", "ValueTransform", "log_floor offset scale lower_bound upper_bound"
    ),
    ClassSchema(
        "Forecaster",
        "fastmeta.air:Forecaster",
        {
            "feature_schema": "layout_",
            "ensembles": "committees_",
            "weather_ensembles": "weather_committees_",
            "drift": "drift_",
            "neighbor_model": "neighbor_model_",
            "uses_hours": "uses_hours_",
        },
        {"neighbor_model": None, "uses_hours": False},
    ),
    _create_part_schema(
        "neighbors", "NeighborModel", "names relevance mean std mixing projection pooled corrections"
    ),
    _create_part_schema(
        "neighbors", "NeighborCorrection", "lead pooled_weight coefficients error_ratio shares"
    ),
    ClassSchema(
        "FeatureSchema",
        "fastmeta.air.forecasting.features:FeatureSchema",
        {
            "standard": "standard",
            "pollutants": "pollutants",
            "last_hours": "last_hours",
            "past_weather": "past_weather",
            "future_weather": "future_weather",
            "seasonal": "seasonal",
        },
    ),
    ClassSchema(
        "Ensemble",
        "fastmeta.forecasting.ensemble:Ensemble",
        {
            "scaler": "scaler",
            "folds": "folds",
            "max_offsets": "max_offsets",
            "weights": "weights",
            "calibration": "calibration",
        },
    ),
    ClassSchema(
        "EnsembleFold",
        "fastmeta.forecasting.ensemble:EnsembleFold",
        {"ridge_coefficients": "ridge_coefficients", "network": "network", "lssvm": "lssvm"},
    ),
    ClassSchema(
        "FeatureScaler",
        "fastmeta.forecasting.scaling:FeatureScaler",
        {
            "names": "names",
            "lower_limits": "lower_limits",
            "upper_limits": "upper_limits",
            "mean": "mean",
            "std": "std",
            "feature_weights": "feature_weights",
            "is_covariate": "is_covariate",
            "correlation": "correlation",
        },
    ),
    ClassSchema(
        "Calibration",
        "fastmeta.forecasting.calibration:Calibration",
        {
            "scale_coefficients": "scale_coefficients",
            "min_scale": "min_scale",
            "sorted_errors": "sorted_errors",
        },
    ),
)
