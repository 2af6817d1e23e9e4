"""SearchCV and FeatureSearchCV."""

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas.common import ESTIMATOR_FIELDS

_FIELDS = {
    "cv_results": "cv_results_",
    "best_score": "best_score_",
    "search_result": "search_result_",
    "n_evaluations": "n_evaluations_",
    "output_config": "_sklearn_output_config",  # from set_output
    # As a field, another library's estimator is refused. As a parameter it would be dropped.
    "estimator": "estimator",
}
_SEARCH_FIELDS = _FIELDS | {
    "best_estimator": "best_estimator_",
    "best_index": "best_index_",
    "best_params": "best_params_",
    "n_splits": "n_splits_",
    "refit_time": "refit_time_",
}

SCHEMAS = (
    ClassSchema("SearchCV", "fastmeta:SearchCV", _SEARCH_FIELDS),
    ClassSchema(
        "FeatureSearchCV", "fastmeta:FeatureSearchCV", ESTIMATOR_FIELDS | _FIELDS | {"support": "support_"}
    ),
)
