import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from fastmeta import LSSVM, MLR, FeatureSearchCV, SearchCV, load, save
from fastmeta.optimizers import METHODS

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
y = X[:, 0] + X[:, 1] ** 2 + RNG.normal(0, 0.1, 60)
ONE_SPLIT = [(np.arange(30), np.arange(30, 60))]


class Paraboloid(RegressorMixin, BaseEstimator):
    """Scores best, at 0, with rate=0.01, count=7, size=100, ratio=0.25 and kind="b"."""

    def __init__(self, rate=0.01, count=7, size=100, ratio=0.25, kind="b"):
        self.rate, self.count, self.size, self.ratio, self.kind = rate, count, size, ratio, kind

    def fit(self, X, y):
        if self.kind == "invalid":
            raise ValueError("kind is invalid")
        return self

    def score(self, X, y):
        offsets = np.log10([self.rate / 0.01, self.size / 100]), (self.count - 7) / 4, 3 * self.ratio - 0.75
        return -np.square(np.hstack(offsets)).sum() - (self.kind != "b")


@pytest.mark.parametrize(
    ("estimator", "ranges", "data", "settings", "arguments"),
    [
        (
            make_pipeline(StandardScaler(), SVC()),
            {"svc__C": (0.1, 1e3, "log"), "svc__degree": (2, 4), "svc__kernel": ["rbf", "poly"]},
            (pd.DataFrame(X), np.where(y > 1, "high", "low")),
            {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "return_train_score": True, "cv": 3},
            {},
        ),
        (
            Ridge(),
            {"alpha": (0.1, 10.0)},
            (X.tolist(), y),
            {"cv": GroupKFold(3), "scoring": "neg_mean_absolute_error"},
            {"groups": np.arange(60) % 5, "sample_weight": np.arange(1, 61)},
        ),
        (KernelRidge(kernel="precomputed"), {"alpha": (0.1, 10.0)}, (X @ X.T, y), {"cv": 2}, {}),
        (PCA(), {"n_components": (1, 2)}, (X,), {"cv": 2}, {}),
    ],
)
def test_results_match_a_grid_search_of_the_same_candidates(estimator, ranges, data, settings, arguments):
    search = SearchCV(estimator, ranges, max_evals=5, random_state=0, **settings).fit(*data, **arguments)
    grid = [{name: [value] for name, value in point.items()} for point in search.cv_results_["params"]]
    expected = GridSearchCV(estimator, grid, **settings).fit(*data, **arguments)
    assert search.cv_results_.keys() == expected.cv_results_.keys()
    for key in expected.cv_results_:
        if "test_" in key or "train_" in key:
            np.testing.assert_allclose(search.cv_results_[key], expected.cv_results_[key], atol=1e-12)
    assert (search.best_params_, search.score(*data)) == (expected.best_params_, expected.score(*data))
    for name in ("predict", "predict_proba", "decision_function", "transform", "classes_"):
        assert hasattr(search, name) == hasattr(expected, name)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_method_solves_a_mixed_problem(seed):
    ranges = {"rate": (1e-5, 1.0, "log"), "count": (1, 20), "size": (1, 10_000, "log"), "ratio": (0, 1)}
    search = SearchCV(Paraboloid(), ranges | {"kind": list("abc")}, cv=ONE_SPLIT, random_state=seed).fit(X, y)
    assert search.n_evaluations_ == search.search_result_.nfev == 60
    assert search.best_score_ == -search.search_result_.history[-1] > -0.3
    assert [type(value) for value in search.best_params_.values()] == [float, int, int, float, str]


@pytest.mark.parametrize("method", ["bayes", *METHODS])
def test_no_method_fits_a_point_twice(method):
    ranges = {"count": (6, 8), "size": (1, 3, "log")}
    search = SearchCV(Paraboloid(), ranges, method, cv=ONE_SPLIT, random_state=0).fit(X, y)
    points = [tuple(point.values()) for point in search.cv_results_["params"]]
    assert len(set(points)) == len(points) <= 9
    assert -search.search_result_.fun == Paraboloid(**search.best_params_).score(X, y)


def test_shuffled_folds_are_drawn_once():
    search = SearchCV(Ridge(), {"tol": (0.1, 0.2)}, max_evals=12, cv=KFold(2, shuffle=True)).fit(X, y)
    assert np.ptp(search.cv_results_["mean_test_score"]) == 0


def test_results_do_not_depend_on_n_jobs():
    search = SearchCV(Ridge(), {"alpha": (0.1, 1e3, "log")}, max_evals=8, cv=2, random_state=0)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with parallel_config(backend="threading"):
        actual = search.set_params(n_jobs=3).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(actual, expected)


def test_failed_fits_rank_last_and_are_reported():
    with pytest.warns(FitFailedWarning, match="1 of 2 fits.*kind is invalid"):
        search = SearchCV(Paraboloid(), {"kind": ["invalid", "a"]}, cv=ONE_SPLIT).fit(X, y)
    assert search.best_params_ == {"kind": "a"}
    with pytest.raises(ValueError, match="kind is invalid"):
        SearchCV(Paraboloid(kind="invalid"), {"rate": (0.1, 1.0)}, cv=ONE_SPLIT).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ranges": {"gamma": (1, 2)}}, "'gamma', which is not a parameter"),
        ({"ranges": {"solver": ("svd", "lsqr")}}, "solver must be.*list of choices"),
        ({"ranges": {"alpha": (0.0, 1.0, "log")}}, "lower limit of alpha"),
        ({"ranges": {"alpha": (2.0, 1.0)}}, "upper limit of alpha"),
        ({"ranges": {}}, "ranges"),
        ({"population": 5}, "no population"),
        ({"max_evals": 0}, "max_evals"),
        ({"scoring": ["r2", "neg_max_error"]}, "refit must name"),
    ],
)
def test_an_invalid_setting_raises_an_error_that_names_it(settings, cause):
    with pytest.raises(ValueError, match=cause):
        SearchCV(Ridge(), {"alpha": (1, 2)}).set_params(**settings).fit(X, y)


def test_a_search_of_a_fastmeta_estimator_is_saved(tmp_path):
    ranges = {"gamma": (1.0, 1e3, "log"), "sigma2": [(1.0, 2.0, 3.0), (2.0, 2.0, 9.0)]}
    save(search := SearchCV(LSSVM(), ranges, max_evals=4, cv=2).fit(X, y), tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.score(X, y) == search.score(X, y) and loaded.ranges == ranges
    np.testing.assert_equal(loaded.cv_results_, search.cv_results_)


@pytest.mark.parametrize("refit", [True, False])
def test_a_search_of_another_librarys_estimator_is_refused_by_save(tmp_path, refit):
    search = SearchCV(SVR(), {"C": [1.0]}, cv=2, refit=refit).fit(X, y)
    with pytest.raises(ValueError, match="SVR; use pickle"):
        save(search, tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_feature_search_finds_the_informative_columns(tmp_path):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 6)), columns=list("abcdef"))
    table["kind"] = rng.choice(["u", "v"], 60)
    target = table.b - table.e + 2 * (table.kind == "u") + rng.normal(0, 0.05, 60)
    selector = FeatureSearchCV(MLR(), max_evals=150, cv=ONE_SPLIT, random_state=0)
    assert make_pipeline(selector, MLR()).fit(table, target).score(table, target) > 0.99
    assert selector.get_feature_names_out().tolist() == ["b", "e", "kind"]
    assert len(np.unique(selector.cv_results_["support"], axis=0)) == selector.n_evaluations_
    save(selector, tmp_path / "model.npz")
    pd.testing.assert_frame_equal(load(tmp_path / "model.npz").transform(table), table[["b", "e", "kind"]])
