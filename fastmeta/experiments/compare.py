"""Repeated seeded runs of several models on the same rows."""

import functools
from collections.abc import Mapping
from typing import Any

from fastmeta._utils.atomic_write import PathLike
from fastmeta.experiments.baselines import (
    BOOSTING_NAME,
    create_boosting_baseline,
    create_default_baselines,
    describe_default_baselines,
)
from fastmeta.experiments.control import build_equal_cost_controls
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.split_notes import list_data_notes
from fastmeta.experiments.execution.runner import ProgressCallback, generate_run_seeds, resolve_root_seed
from fastmeta.experiments.model_spec import get_model_settings, resolve_task, selects_columns
from fastmeta.experiments.results.class_comparison import ClassComparison
from fastmeta.experiments.results.comparison import Comparison
from fastmeta.experiments.results.summaries import describe_out_of_range, describe_zero_targets
from fastmeta.experiments.trials import Outcome, RecordOptions, run_trials


def _score_precomputed(values: Any, name: str, data: Dataset, seeds: list[int]) -> list[Outcome]:
    predicted = data.target.encode_values(data.check_rows(values, name), name)
    return [
        {"predicted": predicted[rows], **data.target.score_predictions(rows, {"predicted": predicted[rows]})}
        for rows in data.list_test_rows(seeds)
    ]


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    runs: int | None = None,
    split: Any = None,
    test_size: float = 0.3,
    folds: int | None = None,
    groups: Any = None,
    task: str | None = None,
    sample_weight: Any = None,
    all_inputs: bool = False,
    random_state: Any = None,
    n_jobs: int | None = -1,
    baselines: Mapping[str, Any] | None = None,
    boosting: bool = False,
    control: bool = False,
    importance: bool = False,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> Comparison:
    """Fit each model ``runs`` times and score it on rows that it has not seen.

    Parameters
    ----------
    models
        ``{name: estimator}``: scikit-learn regressors, such as BP(), or classifiers. Each run fits a copy,
        with every ``random_state`` in it set to that run's seed.
    X, y
        Arrays or pandas objects. X may have categories and missing cells. Rows with dates, in the index or
        in columns, are split in date order.
    runs
        By default 10. With several splits it is the number of repeats of each, by default 1.
    split
        "chronological", "random" (new test rows each run, the same for all models, stratified by class) or
        "interleaved"; these keep the copies of a row on one side. The default is chronological if the rows
        have dates, and otherwise random. Or your own: a scikit-learn splitter, two arrays of row indices for
        training and test, or a list of such pairs.
    test_size
        The fraction of the rows to test on, or their number.
    folds
        Cross-validate on this many folds instead. Chronological folds train on the rows before them.
    groups
        Each row's group, for a splitter such as GroupKFold.
    task
        "regression" or "classification". By default the latter if the models are classifiers.
    sample_weight
        Each row's weight in training. The scores are not weighted.
    all_inputs
        Also use the columns that only count rows or time, which are otherwise left out.
    random_state
        The same seed gives the same result for any ``n_jobs`` and on any joblib backend.
    baselines
        ``{name: estimator, or a prediction for every row}``. Every model is tested against each. Without
        any, the result is displayed and reported beside linear regression, or beside logistic regression
        and the majority class.
    boosting
        Add scikit-learn's histogram gradient boosting as a strong baseline.
    control
        Also run, for each searched network, BP with as many random restarts as cost the same.
    importance
        Also measure each input's permutation importance on the test rows, and its partial dependence.
    progress
        Called with the number of fits done and their total.
    resume
        A directory that stores completed runs. Those with the same data and settings are reused.

    Returns
    -------
    Comparison
        ``runs`` (a row for each model and run), ``summary``, ``tests``, ``importance``, predictions and
        curves. For classes also ``class_scores``, ``confusion_matrix`` and ``roc_curves``.
    """
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise ValueError(f"models must map names to estimators, such as {{'BP': BP()}}; got {models!r}.")
    baselines = dict(baselines or {})
    if duplicates := models.keys() & {*baselines, *[BOOSTING_NAME] * boosting}:
        raise ValueError(f"models and baselines must have different names; both have {sorted(duplicates)}.")
    seed = resolve_root_seed(random_state, resume)
    precomputed = {name: values for name, values in baselines.items() if not hasattr(values, "fit")}
    estimators = {name: model for name, model in {**models, **baselines}.items() if name not in precomputed}
    data = Dataset(
        X,
        y,
        split,
        test_size,
        seed,
        all_inputs=all_inputs or selects_columns(estimators.values()),
        task=resolve_task(task, estimators, y),
        folds=folds,
        split_groups=groups,
        sample_weight=sample_weight,
    )
    seeds = generate_run_seeds(seed, data.count_runs(runs))
    defaults = {} if baselines else create_default_baselines(data)
    defaults = {name: model for name, model in defaults.items() if name not in models}
    if boosting and BOOSTING_NAME not in baselines:
        estimators[BOOSTING_NAME] = baselines[BOOSTING_NAME] = create_boosting_baseline(data.target)

    run_models = functools.partial(
        run_trials, data=data, seeds=seeds, n_jobs=n_jobs, progress=progress, resume=resume
    )
    outcomes = {name: _score_precomputed(values, name, data, seeds) for name, values in precomputed.items()}
    outcomes |= run_models(estimators | defaults, options=RecordOptions(details=True, importance=importance))
    run_models = functools.partial(run_models, options=RecordOptions(details=True))
    controls, control_names = build_equal_cost_controls(models, outcomes, run_models) if control else ({}, {})
    if controls:
        outcomes |= run_models(controls)

    settings = {"seed": seed, "runs": len(seeds)} | data.get_settings()
    settings["models"] = {name: get_model_settings(model) for name, model in (estimators | controls).items()}
    ordered_outcomes = {name: outcomes[name] for name in (*models, *controls, *baselines)}
    default_outcomes = {name: outcomes[name] for name in defaults}
    notes = [
        *list_data_notes(data, seeds),
        *describe_out_of_range(outcomes, data.inputs),
        *describe_default_baselines(default_outcomes, data.target),
    ]
    result_class = Comparison if data.target.classes is None else ClassComparison
    result = result_class(
        data, seeds, ordered_outcomes, list(baselines), control_names, settings, notes, default_outcomes
    )
    result.notes += describe_zero_targets(result.runs)
    return result
