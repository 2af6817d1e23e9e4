"""The steps that the studies share."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from sklearn.base import clone

from fastmeta.experiments.compare import compare
from fastmeta.experiments.hidden_size import HiddenSize, choose_hidden
from fastmeta.experiments.results.comparison import Comparison
from fastmeta.experiments.statistics.metrics import METRICS
from fastmeta.experiments.sweep import Sweep, sweep
from fastmeta.experiments.tasks.task import Task
from fastmeta.kernels.trainers import TRAINERS
from fastmeta.studies.results import ModelStudy
from fastmeta.studies.sample import Sample

# The settings of MATLAB's toolbox. All are explicit, so that no study depends on an estimator's defaults.
MATLAB_NETWORK_SETTINGS: dict[str, Any] = {
    "activation": "tansig",
    "trainer": "lm",
    "epochs": 1000,
    "goal": 0.0,
    "learning_rate": 0.01,
    "loss": "squared",
    "weight_decay": 0.0,
    "scaling": "range",
    "validation_fraction": 0.15,
    "validation_split": "random",
    "max_fail": 6,
    "inner_epochs": 0,
    "n_restarts": 1,
    "n_networks": 1,
    "calibrate": False,
    "multioutput": "shared",
}


class StudyProtocol:
    """Runs a study's steps on its task, all with the same rows and seeds, and gathers their results."""

    def __init__(self, sample: Sample, task: Task, options: Mapping[str, Any]) -> None:
        self.sample, self.paper, self.task = sample, sample.paper, task
        self._arguments = {"X": task.X, "y": task.y, "split": self.paper.splits[0], **options}
        self._arguments["test_size"] = self.paper.test_size
        self.hidden: HiddenSize | None = None
        self.trainers: Comparison | None = None
        self.sweeps: dict[str, Sweep] = {}
        self.tables: dict[str, pd.DataFrame] = {}
        self.measured_values: dict[tuple[str, str], float] = {}

    def choose_hidden(self, network: Any, metric: str, sizes: Iterable[int] | None = None) -> None:
        self.hidden = choose_hidden(network, sizes=sizes, metric=metric, **self._arguments)
        self.measured_values[self.paper.model, "hidden"] = self.hidden.hidden

    def compare_trainers(self, network: Any) -> None:
        models = {f"train{name}": clone(network).set_params(trainer=name) for name in TRAINERS}
        models["trainbr"].set_params(validation_fraction=0)
        self.trainers = compare(models, baselines=self.task.baselines, **self._arguments)

    def run_sweep(self, name: str, model: Any, grid: Mapping[str, Iterable[Any]], **options: Any) -> None:
        self.sweeps[name] = sweep(model, grid, **self._arguments | options)

    def compare_models(self, models: Mapping[str, Any], **baselines: Any) -> None:
        """Run the main comparison, with controls and extra ``baselines``, and then the other split."""
        proposed_model, resized_models = models[self.paper.model], {}
        # On the other split, the rows that chose this size would be among the test rows.
        if self.hidden is not None and self.hidden.hidden != proposed_model.hidden:
            name = f"{self.paper.model}, {self.hidden.hidden} units"
            resized_models[name] = clone(proposed_model).set_params(hidden=self.hidden.hidden)
        task_baselines: dict[str, Any] = self.task.baselines
        other_split_arguments: dict[str, Any] = {"split": self.paper.splits[1]}
        self.comparison = compare(
            {**models, **resized_models},
            baselines=baselines | task_baselines,
            control=True,
            **self._arguments,
        )
        self.other_split = compare(
            models, baselines=task_baselines, **self._arguments | other_split_arguments
        )

    def refit_first_run(self, model: Any) -> Any:
        """Fit ``model`` with the seed and training rows of the main comparison's first run."""
        data, seed = self.comparison.data, self.comparison.seeds[0]
        train_indices = data.partition_rows(seed).train
        return (
            clone(model)
            .set_params(random_state=seed)
            .fit(data.take_inputs(train_indices, False), data.y[train_indices])
        )

    def _build_published_table(self) -> pd.DataFrame:
        """A row for each published value, then for our other models and baselines by the first metric."""
        published_values = self.paper.published_values
        primary_metric = next(metric for _, metric in published_values)
        keys = dict.fromkeys(
            [*published_values, *((model, primary_metric) for model in self.comparison.summary.index)]
        )
        table = pd.DataFrame(index=pd.MultiIndex.from_tuples(keys, names=["model", "measure"]))
        table["published"] = [published_values.get(key) for key in keys]
        for column, result in (("measured", self.comparison), ("other_split", self.other_split)):
            epochs_by_model = result.runs.groupby("model")["epochs"]
            summary = result.summary.assign(epochs_std=epochs_by_model.std()).to_dict("index")
            for suffix in ("", "_std"):
                table[column + suffix] = [
                    summary.get(model, {}).get(metric + suffix) if metric in (*METRICS, "epochs") else None
                    for model, metric in keys
                ]
        table = table.astype(float)
        table["measured"] = [self.measured_values.get(key, value) for key, value in table["measured"].items()]
        return table

    def build_result(self) -> ModelStudy:
        sample, (comparable, comparability_note) = self.sample, self.sample.assess_comparability()
        settings = {"study": self.paper.name, "own_dates": sample.own_dates, "standard": sample.standard}
        settings |= {"first_day": self.task.y.index[0].date(), "last_day": self.task.y.index[-1].date()}
        settings |= self.comparison.settings | {"other_split": self.paper.splits[1]}
        notes = [
            comparability_note,
            *sample.notes,
            *self.task.notes,
            *self.comparison.notes,
            *self.paper.notes,
        ]
        parts = self.comparison, self.other_split, self.hidden, self.trainers, self.sweeps, self.tables
        return ModelStudy(self.paper, self._build_published_table(), comparable, *parts, settings, notes)
