"""What ``studies.run`` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fastmeta.experiments.hidden_size import HiddenSize
from fastmeta.experiments.results.benchmark import Benchmark
from fastmeta.experiments.results.comparison import Comparison
from fastmeta.experiments.results.summaries import DisplayMixin
from fastmeta.experiments.sweep import Sweep
from fastmeta.studies.paper import Paper


@dataclass(repr=False, eq=False)
class ModelStudy(DisplayMixin):
    """A study of models on one city's days. ``fastmeta.report.of`` makes a report of it."""

    paper: Paper
    published: pd.DataFrame
    """By model and measure: ``published``, our mean as ``measured``, and ``other_split``, with spreads."""
    comparable: bool | None
    """Whether city, dates and inputs are the study's. None if all agree but the data names no site."""
    comparison: Comparison
    other_split: Comparison
    hidden: HiddenSize | None
    trainers: Comparison | None
    sweeps: dict[str, Sweep]
    tables: dict[str, pd.DataFrame]
    """The study's own: "tuned" hyperparameters, or the "regression" on weather."""
    settings: dict[str, Any]
    notes: list[str]

    def _build_overview(self) -> pd.DataFrame:
        return self.published


@dataclass(repr=False, eq=False)
class OptimizerStudy(DisplayMixin):
    """The optimizers on test functions. ``fastmeta.report.of`` makes a report of it."""

    published: pd.DataFrame
    """Mean costs by method and function: ``published``, ``measured``, and ours when ``shifted``."""
    benchmark: Benchmark
    """At equal generations, as published."""
    equal_cost: Benchmark
    """The shifted functions at equal evaluations."""
    settings: dict[str, Any]
    notes: list[str]

    def _build_overview(self) -> pd.DataFrame:
        return self.published
