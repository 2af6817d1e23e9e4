"""What ``compare`` returns."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.targets import Predictions
from fastmeta.experiments.inspection import create_input_grid
from fastmeta.experiments.results.differences import estimate_difference
from fastmeta.experiments.results.summaries import DisplayMixin, build_runs_table, summarize_runs
from fastmeta.experiments.statistics import significance
from fastmeta.experiments.statistics.metrics import scores
from fastmeta.experiments.trials import Outcome
from fastmeta.models.splits import Indices

type Runs = int | Sequence[int]


@dataclass(repr=False, eq=False)
class Comparison(DisplayMixin):
    """The runs of several models on the same rows. ``fastmeta.report.of`` makes a report of it."""

    data: Dataset
    seeds: list[int]
    outcomes: dict[str, list[Outcome]]
    baselines: list[str]
    controls: dict[str, str]
    """The name of each searched network's equal-cost control."""
    settings: dict[str, Any]
    notes: list[str]
    default_baseline: dict[str, list[Outcome]] = field(default_factory=dict)
    """The default baselines, if none was given. They are displayed, but are in no table of the result."""

    def __post_init__(self) -> None:
        self.runs = build_runs_table(self.outcomes, self.seeds, self.data.target)
        self.summary = summarize_runs(self.runs, len(self.seeds))

    @property
    def models(self) -> list[str]:
        """The models under study: neither baselines nor controls."""
        return [name for name in self.outcomes if name not in (*self.baselines, *self.controls.values())]

    def with_baseline(self) -> Self:
        """The comparison as it is displayed: with the default baselines as further rows, if it had none."""
        if not self.default_baseline:
            return self
        return replace(
            self,
            outcomes=self.outcomes | self.default_baseline,
            baselines=[*self.baselines, *self.default_baseline],
            default_baseline={},
        )

    def _build_overview(self) -> pd.DataFrame:
        columns = ["mae", "mae_std", "rmse", "mape", "ec", "r2", "r", "seconds", "evaluations"]
        return self.with_baseline().summary[columns].dropna(axis="columns", how="all")

    def _get_outcomes(self, model: str) -> list[Outcome]:
        return self.outcomes[check_choice("model", model, self.outcomes)]

    @cached_property
    def test_rows(self) -> list[Indices]:
        """The indices of each run's test rows."""
        return self.data.list_test_rows(self.seeds)

    @property
    def repeats(self) -> list[range]:
        """The runs of each repeat: all folds of a cross-validation, or else a single run."""
        partitioner = self.data.partitioner
        length = partitioner.split_count if partitioner.has_disjoint_folds else 1
        return [range(start, start + length) for start in range(0, len(self.seeds), length)]

    def _pool_rows(self, run: Runs) -> tuple[Indices, Any]:
        """The test rows of one run, or of several in time order; and the indexer that gives this order."""
        if isinstance(run, numbers.Integral):
            return self.test_rows[run], slice(None)
        rows = np.concatenate([self.test_rows[index] for index in np.ravel(run)])
        order = np.argsort(np.argsort(self.data.partitioner.order)[rows], kind="stable")
        return rows[order], order

    def _pool_predictions(self, model: str, run: Runs) -> tuple[Indices, Predictions]:
        (rows, order), outcomes = self._pool_rows(run), self._get_outcomes(model)
        return rows, {
            key: np.concatenate([outcomes[index][key] for index in np.ravel(run)])[order]
            for key in ("predicted", "probabilities", "decision_values")
            if key in outcomes[0]
        }

    def actual(self, run: Runs = 0) -> pd.Series | pd.DataFrame:
        """The target on the test rows of one run, or of several, such as ``repeats[0]``."""
        rows, _ = self._pool_rows(run)
        return self._label_rows(self.data.y[rows], rows, self.data.target.name)

    def predicted(self, model: str, run: Runs = 0) -> pd.Series | pd.DataFrame:
        """A model's predictions on the rows of `actual`."""
        rows, predictions = self._pool_predictions(model, run)
        return self._label_rows(predictions["predicted"], rows, model)

    def _label_rows(self, values: np.ndarray, rows: Indices, name: str) -> pd.Series | pd.DataFrame:
        if values.ndim == 1:
            return pd.Series(self.data.target.decode_values(values), self.data.index[rows], name=name)
        return pd.DataFrame(values, self.data.index[rows], self.data.target.outputs)

    @cached_property
    def pooled_scores(self) -> pd.DataFrame:
        """Each model's scores on all folds' test rows together, averaged over the repeats."""
        means = {
            model: pd.DataFrame(
                self.data.target.score_predictions(*self._pool_predictions(model, runs))
                for runs in self.repeats
            ).mean()
            for model in self.outcomes
        }
        return pd.DataFrame(means).T.rename_axis("model")[list(self.data.target.metrics)]

    @cached_property
    def output_scores(self) -> pd.DataFrame:
        """Mean test MAE, RMSE and R2 by model and output, each in that output's own units."""
        if self.data.target.classes is not None:
            raise ValueError("output_scores needs a numeric target. For classes, use class_scores.")
        outputs = self.data.target.outputs or [self.data.target.name]
        actual = [self.data.y[rows].reshape(-1, len(outputs)) for rows in self.test_rows]
        keys = [(model, index) for model in self.outcomes for index in range(len(outputs))]
        means = [
            pd.DataFrame(
                scores(values[:, index], outcome["predicted"].reshape(values.shape)[:, index])
                for values, outcome in zip(actual, self.outcomes[model], strict=True)
            )[["mae", "rmse", "r2"]].mean()
            for model, index in keys
        ]
        labels = [(model, outputs[index]) for model, index in keys]
        return pd.DataFrame(means).set_axis(pd.MultiIndex.from_tuples(labels, names=["model", "output"]))

    def search_curves(self, model: str) -> list[Floats]:
        """The best cost by generation in each run; empty for a model without a search."""
        return [outcome["history"] for outcome in self._get_outcomes(model) if "history" in outcome]

    def training_curves(self, model: str, run: int = 0) -> dict[str, Floats]:
        """A network's error by epoch in one run; empty for other models."""
        outcome = self._get_outcomes(model)[run]
        return {key.removeprefix("curve_"): outcome[key] for key in outcome if key.startswith("curve_")}

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The rise in test MAE or error rate when an input is shuffled: mean and std by model and input."""
        tables = {
            name: pd.DataFrame([outcome["importance"] for outcome in runs], columns=self.data.inputs)
            for name, runs in self.outcomes.items()
            if "importance" in runs[0]
        }
        if not tables:
            raise ValueError("importance requires compare(..., importance=True); got importance=False.")
        parts = {name: pd.DataFrame({"rise": t.mean(), "rise_std": t.std()}) for name, t in tables.items()}
        return pd.concat(parts, names=["model", "input"])

    def partial_dependence(self, model: str) -> dict[Any, pd.DataFrame]:
        """The first run's mean prediction, or class probabilities, by the value of each important input."""
        outcome, target = self._get_outcomes(model)[0], self.data.target
        if "importance" not in outcome:
            raise ValueError(
                f"partial_dependence requires compare(..., importance=True), and a fitted {model}."
            )
        train = self.data.partition_rows(self.seeds[0]).train
        columns = (target.outputs or [target.name]) if target.classes is None else target.classes
        indices = [int(key.removeprefix("dependence_")) for key in outcome if key.startswith("dependence_")]
        return {
            self.data.inputs[index]: pd.DataFrame(
                outcome[f"dependence_{index}"], create_input_grid(self.data, train, index), columns
            )
            for index in indices
        }

    @property
    def test_name(self) -> str:
        return "corrected resampled t-test" if self.data.partitioner.is_resampled else "Diebold-Mariano test"

    def test(self, model: str, against: str) -> dict[str, float]:
        """Test one pair's difference in MAE or error rate, which is negative where ``model`` is better.

        ``p_value`` asks whether the difference would hold on new rows like these; ``lower`` and ``upper``
        are its 95% interval. ``p_runs`` (Wilcoxon) asks only whether, on these rows, it exceeds the
        variation between seeds, and is NaN where the runs do not differ.
        """
        pair = self._get_outcomes(model), self._get_outcomes(against)
        difference = estimate_difference(*pair, self.data, self.seeds, self.test_rows)
        # The folds of one repeat differ in their rows, not only in their seeds.
        losses, other_losses = (
            np.reshape(
                [run[self.data.target.loss] for run in runs], (-1, self.data.partitioner.split_count)
            ).mean(axis=1)
            for runs in pair
        )
        runs_differ = np.ptp(losses - other_losses) > 0
        return {
            "difference": difference.mean,
            "lower": difference.lower,
            "upper": difference.upper,
            "p_value": difference.p_value,
            "p_runs": significance.run_wilcoxon_test(losses, other_losses) if runs_differ else np.nan,
        }

    @cached_property
    def tests(self) -> pd.DataFrame:
        """``test`` of each model against the first, its control and each baseline.

        Holm's correction is for all the models that are tested against the same one, or against controls.
        """
        first, *others = self.models
        families = [
            [(model, first) for model in others],
            list(self.controls.items()),
            *([(model, baseline) for model in self.models] for baseline in self.baselines),
        ]
        columns = ["model", "against", "difference", "lower", "upper", "p_value", "p_runs"]
        rows = [(*pair, *self.test(*pair).values()) for pairs in families for pair in pairs]
        table = pd.DataFrame(rows, columns=columns)
        by_family = table.groupby(np.repeat(np.arange(len(families)), [len(pairs) for pairs in families]))
        corrected = {"p_holm": by_family["p_value"], "p_runs_holm": by_family["p_runs"]}
        return table.assign(**{name: p.transform(significance.adjust_holm) for name, p in corrected.items()})
