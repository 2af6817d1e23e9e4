"""``fastmeta backtest``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fastmeta import air
from fastmeta.cli.options.common import TestSize
from fastmeta.cli.options.execution import ExperimentOptions
from fastmeta.cli.options.export import ExportOptions
from fastmeta.cli.options.forecast import ForecastOptions
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.series import PANEL, SeriesOptions
from fastmeta.cli.options.source import SourceOptions
from fastmeta.experiments.warmup import FORECAST_PARTS
lazy from fastmeta.air.forecasting.sites import get_site_data
lazy from fastmeta.report.builders.forecasts.backtest import build_backtest_report
lazy from fastmeta.report.builders.forecasts.series import build_series_backtest_report

SIMULATED_DAYS = 1096


@dataclass(frozen=True)
class BacktestSourceOptions(SourceOptions):
    weather: Annotated[
        Path | None, Option(metavar="FILE", help="Observed weather, used as the weather forecast.")
    ] = None


def run_backtest(
    source_options: BacktestSourceOptions,
    *,
    observed_weather: Annotated[
        bool, Option("--observed-weather", help="Use FILE's own weather columns as the weather forecast.")
    ] = False,
    forecast: ForecastOptions,
    series: SeriesOptions,
    test_size: TestSize = 0.3,
    test_start: Annotated[
        str | None, Option(metavar="DATE", help="Test from this day on, instead of --test-size.")
    ] = None,
    refit_every: Annotated[
        int | None,
        Option(
            metavar="STEPS",
            min=0,
            help="Steps between refits; 0 fits only once. Default: 90 days, or three fits with --target.",
        ),
    ] = None,
    issue_every: Annotated[
        int | None,
        Option(
            metavar="STEPS",
            min=1,
            help="Steps between forecasts. Default: 1, or more on a long series.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    execution: ExperimentOptions,
    export: ExportOptions,
    output: OutputOptions,
) -> None:
    """Replay past forecasts of the AQI or, with --target, of any series, beside simple baselines."""
    source = source_options.create_source(simulated_days=SIMULATED_DAYS)
    schedule: dict[str, Any] = {"test_size": test_size, "test_start": test_start}
    if refit_every is not None:
        schedule["refit_every"] = refit_every or None
    if series.selects_series():
        if observed_weather:
            raise ValueError("--observed-weather is for the AQI. With --target, use --known-ahead A,B,...")
        export.check_paths(source.input_paths, output.force)
        task = series.load_task(source)
        with execution.start_experiment("Backtesting", FORECAST_PARTS) as run_arguments:
            seed, n_jobs = run_arguments.pop("random_state"), run_arguments.pop("n_jobs")
            series_result = series.build_forecaster(task, forecast, seed, n_jobs).backtest(
                **task.get_arguments(), issue_every=issue_every, **schedule, **run_arguments
            )
        report = build_series_backtest_report(
            series_result, f"Backtest of {task.series.name} for {source.label}"
        )
    else:
        if issue_every:
            raise ValueError("--issue-every needs --target COLUMN: the AQI is forecast on every test day.")
        days, sites = forecast.get_aqi_days(), source.load_sites()
        export.check_paths(source.input_paths, output.force, len(sites))
        weather_by_site = sites if observed_weather else source.read_weather_by_site(list(sites))
        history, weather = (
            get_site_data(sites, weather_by_site, *sites) if len(sites) == 1 else (sites, weather_by_site)
        )
        with execution.start_experiment("Backtesting", FORECAST_PARTS) as run_arguments:
            result = air.backtest(
                history,
                weather,
                neighbors=forecast.read_neighbors(source, sites),
                days=days,
                interval=forecast.interval,
                regressor=series.build_regressor(),
                **schedule,
                **run_arguments,
            )
        report = build_backtest_report(result, f"Backtest for {source.label}")
    report.inputs = source.input_paths
    export.write_files(output.emit_report(report), "forecasts", output.force)
