"""scikit-learn's support vector machines and random forests, with the scaling and ranges of a search."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
lazy from sklearn.svm import SVC, SVR

lazy from fastmeta.models.search_cv import SearchCV

# For standardised inputs and targets. LIBSVM's time on noisy targets grows with C, which limits SVR's range.
SVC_SPACE = {"C": (0.1, 1e3, "log"), "gamma": (1e-3, 10.0, "log")}
SVR_SPACE = SVC_SPACE | {"C": (0.1, 1e2, "log"), "epsilon": (1e-2, 0.5, "log")}
FOREST_SPACE = {"max_features": (0.1, 1.0), "min_samples_leaf": (1, 10)}


def build_external_model(family: str, method: str | None, has_classes: bool, target_count: int) -> Any:
    """A random forest for the ``family`` "RF", else a support vector machine; tuned by any ``method``."""

    def add_search(model: Any, space: dict[str, Any]) -> Any:
        return model if method is None else SearchCV(model, space, search=method, n_jobs=1)

    if family == "RF":
        return add_search(RandomForestClassifier() if has_classes else RandomForestRegressor(), FOREST_SPACE)
    if has_classes:
        return make_pipeline(StandardScaler(), add_search(SVC(), SVC_SPACE))
    model = TransformedTargetRegressor(add_search(SVR(), SVR_SPACE), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), model if target_count == 1 else MultiOutputRegressor(model))
