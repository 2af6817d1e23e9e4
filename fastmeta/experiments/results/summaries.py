"""Tables and notes from the outcomes of runs, and their display in a terminal or a notebook."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fastmeta.experiments.data.targets import Target
from fastmeta.experiments.trials import Outcome

COST_MEASURES = ("seconds", "evaluations", "epochs")


class DisplayMixin:
    """A result that shows its notes and summary when printed or left at the end of a notebook cell."""

    notes: list[str]

    def _build_overview(self) -> pd.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            [self._build_overview().to_string(float_format="{:.4g}".format, na_rep="-"), *self.notes]
        )

    def _repr_html_(self) -> str:
        table = self._build_overview().to_html(
            float_format="{:.4g}".format, na_rep="–", border=0, max_rows=100
        )
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'


def build_runs_table(
    outcomes: Mapping[str, list[Outcome]], seeds: Sequence[int], target: Target
) -> pd.DataFrame:
    """One row for each model and run."""
    all_outcomes = [outcome for runs in outcomes.values() for outcome in runs]
    measures = [*target.metrics, *["mape_left_out"] * (target.classes is None), *COST_MEASURES]
    measures += [key for key in all_outcomes[0] if key.startswith(("validation_", "train_"))]
    return pd.DataFrame(
        {
            "model": [name for name in outcomes for _ in seeds],
            "run": np.tile(np.arange(len(seeds)), len(outcomes)),
            "seed": np.tile(seeds, len(outcomes)),
        }
        | {key: np.array([outcome.get(key, np.nan) for outcome in all_outcomes]) for key in measures}
    )


def summarize_runs(runs: pd.DataFrame, run_count: int) -> pd.DataFrame:
    """Each model's mean over its ``run_count`` runs, and for a metric its standard deviation as ``*_std``."""
    columns = {}
    for key in runs.columns.drop(["model", "run", "seed"]):
        values = runs[key].to_numpy(dtype=float).reshape(-1, run_count)
        first = np.where(np.isfinite(values[:, :1]), values[:, :1], 0)
        unit = np.where(first == 0, 1, np.abs(first))
        with np.errstate(invalid="ignore"):
            offsets = (values - first) / unit  # equal runs then have their exact mean and a zero std
            columns[key] = (first + unit * offsets.mean(axis=1, keepdims=True))[:, 0]
            if key not in ("mape_left_out", *COST_MEASURES):
                std = offsets.std(axis=1, ddof=1) if run_count > 1 else np.nan
                columns[f"{key}_std"] = unit[:, 0] * std
    # The median, because a first run also loads or compiles the kernels.
    columns["seconds"] = np.median(runs["seconds"].to_numpy().reshape(-1, run_count), axis=1)
    return pd.DataFrame(columns, index=pd.Index(runs["model"].iloc[::run_count], name="model"))


def describe_out_of_range(outcomes: Mapping[str, list[Outcome]], inputs: Sequence[object]) -> list[str]:
    """A note that names the inputs whose test values were far outside the training range, if any were."""
    counts = [run["out_of_range"] for runs in outcomes.values() for run in runs if "out_of_range" in run]
    max_counts = np.max([np.zeros(len(inputs), int), *counts], axis=0)
    text = ", ".join(f"{name} ({count:,})" for name, count in zip(inputs, max_counts, strict=True) if count)
    return (
        [f"Test rows with an input far outside the training range, at most in a run: {text}."] if text else []
    )


def describe_zero_targets(runs: pd.DataFrame) -> list[str]:
    if "mape_left_out" not in runs:
        return []
    min_count, max_count = runs["mape_left_out"].min(), runs["mape_left_out"].max()
    count = max_count if min_count == max_count else f"{min_count} to {max_count}"
    return [f"MAPE leaves out the test values that are zero: {count} a run."] if max_count else []
