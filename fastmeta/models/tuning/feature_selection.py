"""Selection of input columns by a search, scored by cross-validation on the training rows."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.validation import check_real
from fastmeta.models.tables.columns import has_text_columns, is_frame
from fastmeta.models.tuning.cross_validation import (
    Candidate,
    CrossValidator,
    create_population_search,
    run_memoized_search,
)

DEFAULT_MAX_EVALS = 300


class FeatureSearchCV(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """A transformer that keeps the columns with which ``estimator`` scores best in cross-validation.

    In a pipeline it sees only the training rows of each outer split. The subset of all columns is always a
    candidate. A category column is kept or dropped whole.

    Parameters
    ----------
    estimator, cv, scoring, error_score
        As in ``SearchCV``, with one metric.
    search
        Any method of ``minimize``. It has one coordinate for each column, which is kept above 0.5.
    max_evals, population, generations
        The size of the search; by default 300 evaluations. A repeated subset is not fitted again.
    penalty
        The cost of keeping all the columns, as a fraction of the magnitude of their score. A subset pays in
        proportion to its size.
    random_state, n_jobs
        The search's seed, and the joblib workers for the fits. The result does not depend on ``n_jobs``.

    Attributes
    ----------
    support_, best_score_
        The mask of the kept columns, and their mean score, which the selection biases upward.
    cv_results_
        As in ``SearchCV``, with each subset's mask under "support". The first has all the columns.
    search_result_, n_evaluations_
        The result as from ``minimize``, and the count of distinct subsets.
    """

    def __init__(
        self,
        estimator: Any,
        search: Any = "acor",
        *,
        max_evals: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        penalty: float = 0.01,
        cv: Any = 5,
        scoring: Any = None,
        error_score: float | str = np.nan,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.max_evals = max_evals
        self.population = population
        self.generations = generations
        self.penalty = penalty
        self.cv = cv
        self.scoring = scoring
        self.error_score = error_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags, inner_tags = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner_tags.input_tags.allow_nan
        tags.input_tags.sparse = inner_tags.input_tags.sparse
        tags.target_tags.required = inner_tags.target_tags.required
        return tags

    def fit(self, X: Any, y: Any = None, **fit_arguments: Any) -> Self:
        """Search for the subset. ``groups`` goes to ``cv``, and other arguments to each fit."""
        penalty = check_real("penalty", self.penalty, 0)
        if not isinstance(self.scoring, str | None) and not callable(self.scoring):
            raise ValueError(f"scoring must be one metric; got {self.scoring!r}.")
        table = X
        if not is_frame(X):
            table = np.asarray(X, dtype=object) if has_text_columns(X) else X
            table = check_array(table, dtype=None, accept_sparse="csr", ensure_all_finite=False)
        column_count, seed = table.shape[1], resolve_seed(self.random_state)
        bounds, start = [(0.0, 1.0)] * column_count, np.full(column_count, 0.75)
        search = create_population_search(self, bounds, DEFAULT_MAX_EVALS, seed, x0=start)
        validator = CrossValidator(self, table, y, fit_arguments)
        (full_score,) = validator.score_candidates([Candidate({}, np.arange(column_count))], "score")
        column_cost = penalty * (abs(full_score) if math.isfinite(full_score) else 0.0) / column_count

        def compute_costs(subsets: list[tuple[int, ...]]) -> list[float]:
            candidates = [Candidate({}, np.array(subset)) for subset in subsets]
            scores = validator.score_candidates(candidates, "score")
            return [column_cost * len(subset) - score for subset, score in zip(subsets, scores, strict=True)]

        costs = {(): math.inf, tuple(range(column_count)): column_cost * column_count - full_score}
        search_result = run_memoized_search(
            search,
            lambda points: (tuple(np.flatnonzero(x > 0.5).tolist()) for x in points),
            compute_costs,
            costs,
        )
        results = validator.build_results("score")
        results["support"] = masks = np.zeros((len(validator.candidates), column_count), bool)
        for mask, candidate in zip(masks, validator.candidates, strict=True):
            mask[candidate.columns] = True
        index = np.nanargmin(column_cost * masks.sum(axis=1) - results["mean_test_score"])
        validate_data(self, X, skip_check_array=True)
        self.support_, self.best_score_ = masks[index], float(results["mean_test_score"][index])
        self.cv_results_, self.search_result_, self.n_evaluations_ = results, search_result, len(masks)
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns. A DataFrame with text columns stays one, so that they keep their types."""
        if not has_text_columns(X):
            return super().transform(X)
        support = self.get_support()
        validate_data(self, X, reset=False, skip_check_array=True)
        return X.iloc[:, support] if is_frame(X) else np.asarray(X, dtype=object)[:, support]

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return self.support_

    def _has_consistent_shapes(self) -> bool:
        return np.shape(self.support_) == (self.n_features_in_,)
