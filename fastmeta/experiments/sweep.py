"""A grid of settings, each with repeated seeded runs."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.validation import check_choice, check_integer, check_real
from fastmeta.experiments.baselines import create_default_baselines, describe_default_baselines
from fastmeta.experiments.data.dataset import DEFAULT_RUNS, Dataset
from fastmeta.experiments.data.split_notes import list_data_notes
from fastmeta.experiments.execution.runner import ProgressCallback, generate_run_seeds, resolve_root_seed
from fastmeta.experiments.model_spec import (
    check_estimator_interface,
    get_model_settings,
    resolve_task,
    selects_columns,
)
from fastmeta.experiments.results.summaries import (
    DisplayMixin,
    build_runs_table,
    describe_out_of_range,
    describe_zero_targets,
    summarize_runs,
)
from fastmeta.experiments.statistics.classification import CLASS_METRICS
from fastmeta.experiments.statistics.metrics import HIGHER_IS_BETTER, METRICS
from fastmeta.experiments.trials import RecordOptions, run_trials

MAX_FITS = 1_000_000


@dataclass(repr=False, eq=False)
class Sweep(DisplayMixin):
    """The runs of one model over a grid of settings. ``fastmeta.report.of`` makes a report of it."""

    runs: pd.DataFrame
    """A row for each combination and run."""
    summary: pd.DataFrame
    """Means and spreads, indexed by the settings."""
    combinations: list[dict[str, Any]]
    settings: dict[str, Any]
    notes: list[str]

    @property
    def loss(self) -> str:
        """The default metric: "mae", or for classes "error_rate"."""
        return "error_rate" if "classes" in self.settings else "mae"

    def best(self, metric: str | None = None) -> dict[str, Any]:
        """The settings with the best mean ``metric`` on the validation rows. Test rows do not affect it."""
        metric = check_choice(
            "metric", metric or self.loss, CLASS_METRICS if "classes" in self.settings else METRICS
        )
        if f"validation_{metric}" not in self.summary:
            raise ValueError("best selects on validation rows only, so it needs validation_size > 0; got 0.")
        values = self.summary[f"validation_{metric}"].to_numpy()
        if np.isnan(values).all():
            raise ValueError(f"metric={metric!r} is NaN on the validation rows. Choose another metric.")
        return dict(self.combinations[np.nanargmin(-values if metric in HIGHER_IS_BETTER else values)])

    def table(self, rows: str, columns: str, measure: str | None = None) -> pd.DataFrame:
        """A column of ``summary`` by two settings, averaged over any others: what a heat map shows."""
        swept = list(self.summary.index.names)
        if rows == columns or not {rows, columns} <= set(swept):
            raise ValueError(
                f"rows and columns must be two of {', '.join(swept)}; got {rows!r} and {columns!r}."
            )
        measure = check_choice("measure", measure or self.loss, list(self.summary))
        means = self.summary[measure].groupby(level=[rows, columns], sort=False).mean().unstack()
        return means.reindex(
            index=self.summary.index.unique(rows), columns=self.summary.index.unique(columns)
        )

    def _build_overview(self) -> pd.DataFrame:
        columns = ["validation_mae", "mae", "mae_std", "rmse", "mape", "r2", "seconds"]
        if "classes" in self.settings:
            columns = ["validation_accuracy", "accuracy", "accuracy_std", "macro_f1", "log_loss", "seconds"]
        return self.summary.filter(columns).dropna(axis="columns", how="all")


def _format_labels(values: list[Any]) -> list[Any]:
    """Values that can index a table: numbers and strings unchanged, and the repr of anything else."""
    labels = [
        value if isinstance(value, int | float | str) else " ".join(repr(value).split()) for value in values
    ]
    return (
        labels if len(set(labels)) == len(labels) else [f"{i + 1}: {label}" for i, label in enumerate(labels)]
    )


def _check_grid(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(f"grid must map parameters to lists, such as {{'hidden': [5, 10]}}; got {grid!r}.")
    axes = {}
    for key, values in grid.items():
        if key.rpartition("__")[2] == "random_state":
            raise ValueError(f"grid cannot contain {key!r}, which each run sets. Use more runs instead.")
        value_list = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not value_list:
            raise ValueError(f"grid[{key!r}] must be a list of at least one value; got {values!r}.")
        axes[key] = [value.item() if isinstance(value, np.generic) else value for value in value_list]
    return axes


def _check_fit_count(axes: dict[str, list[Any]], run_count: int) -> None:
    if (fit_count := run_count * math.prod(map(len, axes.values()))) > MAX_FITS:
        raise ValueError(
            f"grid with {run_count:,} runs needs {fit_count:,} fits, but the limit is {MAX_FITS:,}."
        )


def sweep(
    model: Any,
    grid: Mapping[str, Iterable[Any]],
    X: Any,
    y: Any,
    *,
    runs: int | None = None,
    split: Any = None,
    test_size: float = 0.3,
    validation_size: float = 0.25,
    folds: int | None = None,
    groups: Any = None,
    task: str | None = None,
    sample_weight: Any = None,
    all_inputs: bool = False,
    random_state: Any = None,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> Sweep:
    """Fit ``model`` ``runs`` times with every combination of the settings in ``grid``.

    ``validation_size`` is the fraction of the training rows held out to choose settings on. With it, a random
    split draws the test rows once and the validation rows anew for each run. With 0, models train on all
    the training rows, exactly as in `compare`, and none is chosen. With ``folds``, folds of the training
    rows validate in turn. The other arguments are `compare`'s.
    """
    axes = _check_grid(grid)
    model = check_estimator_interface("model", model)
    seed = resolve_root_seed(random_state, resume)
    _check_fit_count(axes, DEFAULT_RUNS if runs is None else check_integer("runs", runs, 1))
    validation_size = check_real("validation_size", validation_size, 0, below=1)

    combinations = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    labels = {key: _format_labels(values) for key, values in axes.items()}
    points = pd.DataFrame(itertools.product(*labels.values()), columns=list(axes))
    names = [
        ", ".join(map("{}={!r}".format, axes, point, strict=True))
        for point in itertools.product(*labels.values())
    ]
    models = {
        name: clone(model).set_params(**clone(settings, safe=False))
        for name, settings in zip(names, combinations, strict=True)
    }
    all_inputs = all_inputs or selects_columns(models.values())
    data = Dataset(
        X,
        y,
        split,
        test_size,
        seed,
        validation_size,
        all_inputs,
        task=resolve_task(task, {"model": model}, y),
        folds=folds,
        split_groups=groups,
        sample_weight=sample_weight,
    )
    runs = data.count_runs(runs)
    _check_fit_count(axes, runs)
    seeds, default_baseline = generate_run_seeds(seed, runs), create_default_baselines(data)
    outcomes = run_trials(
        models | default_baseline,
        data,
        seeds,
        RecordOptions(),
        n_jobs=n_jobs,
        progress=progress,
        resume=resume,
    )
    notes = [
        *list_data_notes(data, seeds),
        *describe_out_of_range(outcomes, data.inputs),
        *describe_default_baselines({name: outcomes.pop(name) for name in default_baseline}, data.target),
    ]

    table = build_runs_table(outcomes, seeds, data.target)
    summary = summarize_runs(table, runs).set_axis(points.set_index(list(axes)).index)
    # If a swept parameter such as epochs has the name of a measure, the measure is renamed.
    renames = {key: f"{key}_measured" for key in axes}
    repeated = points.loc[points.index.repeat(runs)].reset_index(drop=True)
    run_table = pd.concat([repeated, table.drop(columns="model").rename(columns=renames)], axis="columns")
    fixed_settings = {key: value for key, value in get_model_settings(model).items() if key not in axes}
    settings = {"seed": seed, "runs": runs} | data.get_settings() | {"model": fixed_settings, "grid": labels}
    result = Sweep(
        run_table,
        summary.rename(columns=renames),
        combinations,
        settings,
        notes + describe_zero_targets(table),
    )
    if validation_size:
        best_index = int(summary[f"validation_{data.target.loss}"].argmin())
        result.notes.append(f"Lowest validation {data.target.loss_label}: {names[best_index]}.")
    return result
