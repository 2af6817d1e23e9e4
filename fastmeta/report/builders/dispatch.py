"""Selecting the builder for a result's type."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from fastmeta.report.builders.translation import translate_report
from fastmeta.report.model import Report
lazy from fastmeta.air.forecasting.backtest import Backtest
lazy from fastmeta.experiments.results.benchmark import Benchmark
lazy from fastmeta.experiments.results.comparison import Comparison
lazy from fastmeta.experiments.sweep import Sweep
lazy from fastmeta.forecasting.backtest import SeriesBacktest
lazy from fastmeta.report.builders.forecasts.backtest import build_backtest_report
lazy from fastmeta.report.builders.forecasts.series import build_series_backtest_report
lazy from fastmeta.report.builders.models.comparison import build_comparison_report
lazy from fastmeta.report.builders.models.sweep import build_sweep_report
lazy from fastmeta.report.builders.optimizers.benchmark import build_benchmark_report
lazy from fastmeta.report.builders.study import build_model_study_report, build_optimizer_study_report
lazy from fastmeta.studies.results import ModelStudy, OptimizerStudy


def iter_builders() -> Iterator[tuple[type, Callable[..., Report]]]:
    """Yield each result type and its builder, importing them only when reached.

    List the cheapest imports first, and a subclass that has its own builder before its base class.
    """
    yield Benchmark, build_benchmark_report
    yield Comparison, build_comparison_report
    yield Sweep, build_sweep_report
    yield ModelStudy, build_model_study_report
    yield OptimizerStudy, build_optimizer_study_report
    yield SeriesBacktest, build_series_backtest_report
    yield Backtest, build_backtest_report


@functools.singledispatch
def _build_report(result: Any, **options: Any) -> Report:
    # Built-in types are registered on first use, since registering one imports it.
    for result_type, builder in iter_builders():
        if result_type not in _build_report.registry:
            _build_report.register(result_type, builder)
        if isinstance(result, result_type):
            return builder(result, **options)
    type_names = ", ".join(result_type.__name__ for result_type, _ in iter_builders())
    raise ValueError(f"result must be one of {type_names}; got {type(result).__name__}.")


def of(result: Any, *, language: str = "en", **options: Any) -> Report:
    """Describe a result in tables and figures, to display in a notebook or to ``write`` to a directory.

    ``language`` is "en" or "zh". ``options`` go to the builder for the type of ``result``.
    ``of.register(cls, builder)`` adds a type.
    """
    return translate_report(_build_report(result, **options), language)


of.register = _build_report.register  # type: ignore[attr-defined]
