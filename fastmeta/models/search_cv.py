"""Hyperparameter search for any scikit-learn estimator, by any method."""

import copy
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.validation import check_integer
from fastmeta.models.tuning.bayesian import BayesianSearch
from fastmeta.models.tuning.cross_validation import (
    Candidate,
    CrossValidator,
    configure_estimator,
    create_population_search,
    run_memoized_search,
)
from fastmeta.models.tuning.space import SearchSpace, parse_range

DEFAULT_MAX_EVALS = 60


def _delegate_method(name: str) -> Any:
    """Return a method that calls ``best_estimator_``'s, and exists only if that one does."""

    def is_available(search: SearchCV) -> bool:
        if not search.refit:
            raise AttributeError(f"{name} needs best_estimator_, which refit=False does not fit.")
        return hasattr(vars(search).get("best_estimator_", search.estimator), name)

    def call_method(self: SearchCV, X: Any, *args: Any, **kwargs: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X, *args, **kwargs)

    call_method.__name__, call_method.__qualname__ = name, f"SearchCV.{name}"
    call_method.__doc__ = f"Call ``best_estimator_.{name}``."
    return available_if(is_available)(call_method)


def _delegate_attribute(name: str) -> property:
    return property(lambda self: getattr(self.best_estimator_, name), doc=f"``best_estimator_.{name}``")


class SearchCV(MetaEstimatorMixin, BaseEstimator):
    """Tune any scikit-learn estimator or pipeline by cross-validation, with ``GridSearchCV``'s interface.

    Parameters
    ----------
    estimator, ranges
        ``ranges`` maps each parameter's name to ``(low, high)``, to ``(low, high, "log")``, or to a list of
        choices. Two integer limits give integers, and both limits are included.
    search
        "bayes" (a Gaussian process, for budgets of tens of evaluations), or any method of ``minimize``.
    max_evals, population, generations
        The size of the search; by default 60 evaluations. A repeated point counts, but is not fitted again.
        "bayes" repeats none, and has no population or generations.
    cv, scoring, refit, error_score, return_train_score
        As in ``GridSearchCV``. The folds are drawn once, so all candidates are scored on the same rows. With
        several metrics, ``refit`` names the one to maximize.
    random_state, n_jobs
        The search's seed, and the joblib workers for the fits. The candidates do not depend on ``n_jobs``.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_, refit_time_
        As in ``GridSearchCV``. ``cv_results_`` has each distinct candidate, in the order of evaluation.
    search_result_, n_evaluations_
        The result as from ``minimize``, whose cost is the negated score, and the distinct candidates' count.
    """

    def __init__(
        self,
        estimator: Any,
        ranges: Mapping[str, Any],
        search: Any = "bayes",
        *,
        max_evals: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.ranges = ranges
        self.search = search
        self.max_evals = max_evals
        self.population = population
        self.generations = generations
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags, inner_tags = super().__sklearn_tags__(), copy.deepcopy(get_tags(self.estimator))
        for name in ("estimator_type", "classifier_tags", "regressor_tags", "transformer_tags"):
            setattr(tags, name, getattr(inner_tags, name))
        tags.input_tags, tags.target_tags = inner_tags.input_tags, inner_tags.target_tags
        return tags

    def fit(self, X: Any, y: Any = None, **fit_arguments: Any) -> Self:
        """Search, then refit on all the rows. ``groups`` goes to ``cv``, and other arguments to each fit."""
        space, metric = self._build_space(), self._get_metric_name()
        search = self._create_search(space)
        validator = CrossValidator(self, X, y, fit_arguments, self.return_train_score)

        def compute_costs(keys: list[tuple[float, ...]]) -> list[float]:
            candidates = [Candidate(space.decode_point(np.array(key))) for key in keys]
            return [-score for score in validator.score_candidates(candidates, metric)]

        search_result = run_memoized_search(
            search, lambda points: map(tuple, space.round_points(points).tolist()), compute_costs, {}
        )
        search_result.x = space.round_points(search_result.x)
        results = validator.build_results(metric)
        results["params"] = [candidate.parameters for candidate in validator.candidates]
        for name in self.ranges:
            values = [parameters[name] for parameters in results["params"]]
            is_numeric = all(type(value) in (int, float) for value in values)
            results[f"param_{name}"] = np.array(values) if is_numeric else np.fromiter(values, object)
        index = int(self.refit(results) if callable(self.refit) else results[f"rank_test_{metric}"].argmin())
        if self.refit:
            estimator, start = (
                configure_estimator(self.estimator, results["params"][index]),
                time.perf_counter(),
            )
            estimator.fit(*((X,) if y is None else (X, y)), **validator.fit_arguments)
            self.best_estimator_, self.refit_time_ = estimator, time.perf_counter() - start
        else:
            self.__dict__.pop("best_estimator_", None)
        self.cv_results_, self.best_index_, self.best_params_ = results, index, results["params"][index]
        self.best_score_ = float(results[f"mean_test_{metric}"][index])
        self.search_result_, self.n_evaluations_ = search_result, len(validator.candidates)
        self.n_splits_ = len(validator.folds)
        return self

    def score(self, X: Any, y: Any = None, **arguments: Any) -> float:
        """Return ``best_estimator_``'s score by the metric that was maximized."""
        check_is_fitted(self, "best_estimator_")
        scores = self.scorer_(self.best_estimator_, *((X,) if y is None else (X, y)), **arguments)
        return scores[self._get_metric_name()] if isinstance(scores, dict) else scores

    @property
    def scorer_(self) -> Any:
        """The scorer for ``scoring``."""
        return check_scoring(vars(self).get("best_estimator_", self.estimator), self.scoring)

    predict = _delegate_method("predict")
    predict_proba = _delegate_method("predict_proba")
    predict_log_proba = _delegate_method("predict_log_proba")
    predict_interval = _delegate_method("predict_interval")
    decision_function = _delegate_method("decision_function")
    score_samples = _delegate_method("score_samples")
    transform = _delegate_method("transform")
    inverse_transform = _delegate_method("inverse_transform")
    find_out_of_range = _delegate_method("find_out_of_range")
    classes_ = _delegate_attribute("classes_")
    n_features_in_ = _delegate_attribute("n_features_in_")
    feature_names_in_ = _delegate_attribute("feature_names_in_")
    target_names_in_ = _delegate_attribute("target_names_in_")

    def _get_metric_name(self) -> str:
        has_one_metric = isinstance(self.scoring, str | None)
        return self.refit if isinstance(self.refit, str) and not has_one_metric else "score"

    def _build_space(self) -> SearchSpace:
        if not isinstance(self.ranges, Mapping) or not self.ranges:
            raise ValueError(f"ranges must be a dict from parameter name to range; got {self.ranges!r}.")
        defaults = self.estimator.get_params()
        # A nested name may belong to a step that is itself searched.
        for name in self.ranges:
            if name not in defaults and name.partition("__")[0] not in self.ranges.keys() - {name}:
                raise ValueError(
                    f"ranges has {name!r}, which is not a parameter of {type(self.estimator).__name__}: "
                    f"expected one of {', '.join(defaults)}."
                )
        return SearchSpace(
            {name: parse_range(name, limits, defaults.get(name)) for name, limits in self.ranges.items()}
        )

    def _create_search(self, space: SearchSpace) -> Any:
        seed = resolve_seed(self.random_state)
        if self.search not in ("bayes", None):
            integrality = space.integrality if space.integrality.any() else None
            return create_population_search(
                self, space.bounds, DEFAULT_MAX_EVALS, seed, integrality=integrality
            )
        if self.population is not None or self.generations is not None:
            raise ValueError(
                f'search="bayes" has no population or generations; got {self.population!r} and '
                f'{self.generations!r}. Set max_evals, or name a method such as search="dbo".'
            )
        max_evals = DEFAULT_MAX_EVALS if self.max_evals is None else self.max_evals
        return BayesianSearch(space, check_integer("max_evals", max_evals, 1), seed)
