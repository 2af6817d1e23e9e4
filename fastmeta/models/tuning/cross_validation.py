"""Cross-validation of candidates on fixed folds, and the search loop that never repeats a candidate."""

import copy
import inspect
import itertools
import math
import numbers
import time
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta._utils.validation import check_integer
from fastmeta.models.base import MODELS_DIRECTORY
from fastmeta.search.arguments import resolve_optimizer
from fastmeta.search.ask_tell import Search


class Candidate(NamedTuple):
    """Parameters to set on the estimator, and the indices of the columns of X to use, or None for all."""

    parameters: Mapping[str, Any]
    columns: Ints | None = None


class _FoldResult(NamedTuple):
    """``values`` has "fit_time", "score_time" and, unless there was an ``error``, "test_<metric>"."""

    values: dict[str, float]
    error: Exception | None = None


class _Job(NamedTuple):
    """What all fits share. ``row_arguments`` are the arguments of ``fit`` with one entry for each row."""

    X: Any
    y: Any
    arguments: dict[str, Any]
    row_arguments: dict[str, Any]
    scorer: Any
    score_weights: Any
    is_pairwise: bool
    scores_training_rows: bool
    raises_errors: bool

    def fit_fold(self, prototype: Any, columns: Ints | None, train: Ints, test: Ints) -> _FoldResult:
        raise_if_cancelled()
        estimator = copy.deepcopy(prototype)  # it is unfitted, and clone is several times slower
        X = self.X if columns is None else _safe_indexing(self.X, columns, axis=1)

        def select_data(rows: Ints) -> tuple[Any, ...]:
            inputs = _select_rows(X, rows)
            inputs = _safe_indexing(inputs, train, axis=1) if self.is_pairwise else inputs
            return (inputs,) if self.y is None else (inputs, _select_rows(self.y, rows))

        def score_rows(prefix: str, rows: Ints) -> dict[str, float]:
            weights = {} if self.score_weights is None else {"sample_weight": self.score_weights[rows]}
            scores = self.scorer(estimator, *select_data(rows), **weights)
            scores = scores if isinstance(scores, dict) else {"score": scores}
            return {f"{prefix}_{name}": float(score) for name, score in scores.items()}

        arguments = {name: _select_rows(values, train) for name, values in self.row_arguments.items()}
        data, start = select_data(train), time.perf_counter()
        try:
            estimator.fit(*data, **self.arguments, **arguments)
            fitted = time.perf_counter()
            values = score_rows("test", test)
            values |= {"fit_time": fitted - start, "score_time": time.perf_counter() - fitted}
            return _FoldResult(values | score_rows("train", train) if self.scores_training_rows else values)
        except Exception as error:  # a range may include values that the estimator refuses
            if self.raises_errors:
                raise
            # The traceback would keep the fold's data alive.
            values = {"fit_time": time.perf_counter() - start, "score_time": 0.0}
            return _FoldResult(values, error.with_traceback(None))


def configure_estimator(estimator: Any, parameters: Mapping[str, Any]) -> Any:
    """Return an unfitted copy with ``parameters``, which are copied too, since they may be estimators."""
    is_plain = all(isinstance(value, str | int | float | None) for value in parameters.values())
    return clone(estimator).set_params(**(parameters if is_plain else clone(dict(parameters), safe=False)))


def _select_rows(values: Any, rows: Ints) -> Any:
    return values[rows] if type(values) is np.ndarray else _safe_indexing(values, rows)


def _count_rows(values: Any) -> int | None:
    if isinstance(values, list | tuple):
        return len(values)
    shape = getattr(values, "shape", None) or (
        np.asarray(values).shape if hasattr(values, "__array__") else ()
    )
    return shape[0] if shape else None


class CrossValidator:
    """Scores candidates on one set of folds, and records them in the layout of ``cv_results_``.

    ``settings`` is the search estimator: it has ``estimator``, ``cv``, ``scoring``, ``n_jobs`` and
    ``error_score``. ``fit_arguments`` are those of its ``fit``; "groups" goes to the splitter.
    """

    def __init__(
        self, settings: Any, X: Any, y: Any, fit_arguments: dict[str, Any], scores_training_rows: bool = False
    ) -> None:
        estimator, self._error_score = settings.estimator, settings.error_score
        if not isinstance(self._error_score, numbers.Real) and self._error_score != "raise":
            raise ValueError(f'error_score must be "raise" or a number; got {self._error_score!r}.')
        tags = get_tags(estimator)
        if y is None and tags.target_tags.required:
            raise ValueError(f"{type(settings).__name__} requires y to be passed, but the target y is None.")
        X, y, groups = indexable(X, y, fit_arguments.get("groups"))
        splitter = check_cv(settings.cv, y, classifier=is_classifier(estimator))
        self.folds = list(splitter.split(X, y, groups))
        if not self.folds:
            raise ValueError(f"cv must give at least one split; got {settings.cv!r}.")
        self.fit_arguments = {name: value for name, value in fit_arguments.items() if name != "groups"}
        row_arguments = {
            name: indexable(value)[0]
            for name, value in self.fit_arguments.items()
            if _count_rows(value) == _count_rows(X)
        }
        weights = self.fit_arguments.get("sample_weight")
        if (
            callable(settings.scoring)
            and "sample_weight" not in inspect.signature(settings.scoring).parameters
        ):
            weights = None
        self._job = _Job(
            X,
            y,
            {name: value for name, value in self.fit_arguments.items() if name not in row_arguments},
            row_arguments,
            check_scoring(estimator, settings.scoring),
            None if np.ndim(np.asarray(weights)) != 1 else np.asarray(weights),
            tags.input_tags.pairwise,
            scores_training_rows,
            self._error_score == "raise",
        )
        self._estimator, self._parallel = estimator, Parallel(n_jobs=settings.n_jobs)
        self._is_serial = effective_n_jobs(settings.n_jobs) == 1
        self.candidates: list[Candidate] = []
        self._results: list[Sequence[_FoldResult]] = []

    def score_candidates(self, candidates: list[Candidate], metric: str) -> list[float]:
        """Return each candidate's mean test score, which is ``error_score`` for a fold that fails."""
        pairs = [
            (configure_estimator(self._estimator, parameters), columns) for parameters, columns in candidates
        ]
        tasks: list[Any] = [(*pair, *fold) for pair in pairs for fold in self.folds]
        if self._is_serial:
            results = [self._job.fit_fold(*task) for task in tasks]
        else:
            results = self._parallel(delayed(self._job.fit_fold)(*task) for task in tasks)
        key = f"test_{metric}"
        if scored := next((result.values for result in results if not result.error), None):
            metrics = [name.removeprefix("test_") for name in scored if name.startswith("test_")]
            if metric not in metrics:
                raise ValueError(
                    f"With several metrics, refit must name the one to maximize: one of {metrics}."
                )
        batches = list(itertools.batched(results, len(self.folds), strict=True))
        self.candidates += candidates
        self._results += batches
        return [
            sum(fold.values.get(key, self._error_score) for fold in batch) / len(batch) for batch in batches
        ]

    def build_results(self, metric: str) -> dict[str, Any]:
        """Return the times, scores and ranks. Raises the first error if no candidate has a score."""
        results = [result for batch in self._results for result in batch]
        errors = [result.error for result in results if result.error is not None]
        if len(errors) == len(results):
            errors[0].add_note(f"All {len(results)} fits of the search failed; this is the first error.")
            raise errors[0]
        table: dict[str, Any] = {}
        for key in next(result.values for result in results if result.error is None):
            values = np.array([result.values.get(key, self._error_score) for result in results], dtype=float)
            values = values.reshape(-1, len(self.folds))
            if key not in ("fit_time", "score_time"):
                table |= {f"split{index}_{key}": column for index, column in enumerate(values.T)}
            with np.errstate(invalid="ignore"):
                table[f"mean_{key}"], table[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)
            if key.startswith("test_"):
                costs = np.where(np.isnan(table[f"mean_{key}"]), np.inf, -table[f"mean_{key}"])
                table[f"rank_{key}"] = np.searchsorted(np.sort(costs), costs).astype(np.int32) + 1
        cause = f" The first error is {type(errors[0]).__name__}: {errors[0]}" if errors else ""
        if np.isnan(table[f"mean_test_{metric}"]).all():
            raise ValueError(
                f"No candidate has a score on all {len(self.folds)} folds, the smallest of which has "
                f"{min(len(test) for _, test in self.folds)} sample(s). Check cv and scoring.{cause}"
            )
        if errors:
            warnings.warn(
                f"{len(errors)} of {len(results)} fits failed, with the score {self._error_score}.{cause}",
                FitFailedWarning,
                skip_file_prefixes=(MODELS_DIRECTORY,),
            )
        return table


def create_population_search(
    settings: Any, bounds: Any, default_max_evals: int, seed: int, **arguments: Any
) -> Search:
    """Return the ``Search`` for the settings' ``search``, ``population``, ``generations``, ``max_evals``."""
    optimizer, population = resolve_optimizer(settings.search), settings.population
    max_evals = settings.max_evals
    if max_evals is not None or settings.generations is None:
        max_evals = check_integer("max_evals", default_max_evals if max_evals is None else max_evals, 1)
        if population is None:
            # A method's own default would spend a small budget on its first generation.
            population = min(optimizer.get_default_population(len(bounds)), round(1.3 * math.sqrt(max_evals)))
            population = max(population, optimizer.min_population)
    return Search(
        bounds,
        settings.search,
        population=population,
        generations=settings.generations,
        max_evals=max_evals,
        rng=seed,
        **arguments,
    )


def run_memoized_search[Key: Hashable](
    search: Any,
    create_keys: Callable[[Floats], Iterable[Key]],
    compute_costs: Callable[[list[Key]], Iterable[float]],
    costs: dict[Key, float],
) -> Any:
    """Run an ask/tell search, and return its result. Only keys that ``costs`` lacks are evaluated."""
    while not search.done:
        keys = list(create_keys(search.ask()))
        if missing := [key for key in dict.fromkeys(keys) if key not in costs]:
            costs.update(zip(missing, compute_costs(missing), strict=True))
        search.tell(np.array([costs[key] if math.isfinite(costs[key]) else math.inf for key in keys]))
    return search.result()
