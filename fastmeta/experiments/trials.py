"""Seeded fits of several models on the same rows, for ``compare`` and ``sweep``. A trial is one such fit."""

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.utils.validation import has_fit_parameter

from fastmeta._utils.atomic_write import PathLike
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.execution.runner import ProgressCallback, run_tasks
from fastmeta.experiments.inspection import compute_importance, compute_partial_dependence, sample_rows
from fastmeta.experiments.model_spec import ModelSpec, get_final_estimator
from fastmeta.experiments.search_costs import describe_search_cost
from fastmeta.models.input_range import OutOfRangeWarning
from fastmeta.models.splits import Indices

Outcome = dict[str, Any]
"""The measurements of one trial: numbers and arrays by name."""
# Bounds the cost of the training-set scores, which for a kernel model is quadratic in the rows.
MAX_SCORED_TRAINING_ROWS = 2000
# The fitted attribute that each optional measure comes from.
_MEASURE_ATTRIBUTES = {"evaluations": "n_evaluations_", "epochs": "n_epochs_", "cost": "cost_"}


class RecordOptions(NamedTuple):
    """What a trial records besides its scores."""

    details: bool = False
    """Predictions, curves and training-set scores."""
    importance: bool = False


def _get_curves(model: Any) -> Outcome:
    training_curves = getattr(model, "training_curve_", None) or {}
    curves: Outcome = {
        f"curve_{subset}": np.asarray(curve, dtype=float)
        for subset, curve in training_curves.items()
        if curve is not None
    }
    if (search := getattr(model, "search_result_", None)) is not None and search.history is not None:
        curves |= {"history": np.asarray(search.history, float), **describe_search_cost(model)}
    return curves


def _fit_model(
    spec: ModelSpec, seed: int, data: Dataset, train: Indices, monitored: Indices
) -> tuple[Any, float]:
    """The fitted model, and the seconds that its fit took."""
    model, fit_params = spec.clone_with_seed(seed), dict[str, Any]()
    # fastmeta's networks can record a test curve for the training plot. It does not affect the fit.
    if len(monitored) and not spec.is_external and has_fit_parameter(model, "monitor"):
        if data.target.classes is not None:
            monitored = monitored[np.isin(data.y[monitored], data.y[train])]
        if len(monitored):
            fit_params["monitor"] = data.take_inputs(monitored, False), data.take_targets(monitored)
    if spec.weight_param and data.weights is not None:
        fit_params[spec.weight_param] = data.weights[train]
    X, y = data.take_inputs(train, spec.is_external), data.take_targets(train)
    start = time.perf_counter()
    model.fit(X, y, **fit_params)
    return model, time.perf_counter() - start


def _fit_and_score(spec: ModelSpec, seed: int, run: int, data: Dataset, options: RecordOptions) -> Outcome:
    train, validation, test = data.partition_rows(seed, run)
    model, seconds = _fit_model(spec, seed, data, train, test if options.details and run == 0 else test[:0])
    target, estimator = data.target, get_final_estimator(model)

    X_test = data.take_inputs(test, spec.is_external)
    predictions = target.collect_predictions(model, X_test)
    outcome: Outcome = {"seconds": seconds, **target.score_predictions(test, predictions)}
    if hasattr(model, "find_out_of_range"):
        outcome["out_of_range"] = model.find_out_of_range(X_test).sum(axis=0)
    for measure, attribute in _MEASURE_ATTRIBUTES.items():
        if (value := getattr(estimator, attribute, None)) is not None and np.isscalar(value):
            outcome[measure] = value
    if (restart_count := getattr(estimator, "equivalent_restarts_", None)) is not None:
        outcome["equivalent_restarts"] = restart_count
    subsets = {"validation": validation} if len(validation) else {}
    if options.details:
        outcome |= _get_curves(estimator) | predictions
        subsets["train"] = sample_rows(train, MAX_SCORED_TRAINING_ROWS)
    for subset, rows in subsets.items():
        subset_predictions = target.collect_predictions(model, data.take_inputs(rows, spec.is_external))
        scores = target.score_predictions(rows, subset_predictions)
        outcome |= {f"{subset}_{metric}": scores[metric] for metric in target.metrics}
    if options.importance:
        # A new copy, in case predict has modified X_test.
        X_test = data.take_inputs(test, spec.is_external)
        outcome["importance"] = compute_importance(model, X_test, data.y[test], data, seed)
        if run == 0:
            outcome |= compute_partial_dependence(model, data, train, outcome["importance"], spec.is_external)
    return outcome


def _run_trial(
    task: tuple[ModelSpec, int, int], data: Dataset, options: RecordOptions, sklearn_config: dict[str, Any]
) -> Outcome:
    spec, seed, run = task
    try:
        # scikit-learn's configuration is thread-local, so every worker must get the caller's.
        with sklearn.config_context(**sklearn_config):
            return _fit_and_score(spec, seed, run, data, options)
    except ValueError as error:
        raise ValueError(f"{spec.name}: {error}") from error


def run_trials(
    models: Mapping[str, Any],
    data: Dataset,
    seeds: Sequence[int],
    options: RecordOptions,
    *,
    n_jobs: int | None,
    progress: ProgressCallback | None,
    resume: PathLike | None,
) -> dict[str, list[Outcome]]:
    """The outcome of each of ``models`` for each of ``seeds``."""
    specs = [ModelSpec.from_model(name, model, data) for name, model in models.items()]
    # Ordered by seed first, so that an invalid parameter of any model raises early.
    tasks = [(spec, seed, run) for run, seed in enumerate(seeds) for spec in specs]
    shared = (data, options, sklearn.get_config())
    with warnings.catch_warnings():
        # Every trial would warn, by column index. `describe_out_of_range` names the columns once instead.
        warnings.filterwarnings("ignore", category=OutOfRangeWarning, module=r"fastmeta\.|sklearn\.")
        outcomes = run_tasks(_run_trial, tasks, shared, n_jobs=n_jobs, progress=progress, resume=resume)
    return {name: outcomes[index :: len(models)] for index, name in enumerate(models)}
