"""``fastmeta forecast``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from fastmeta import air
from fastmeta.cli.console import show_progress
from fastmeta.cli.options.execution import ExecutionOptions
from fastmeta.cli.options.export import ExportOptions
from fastmeta.cli.options.forecast import ForecastOptions
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.series import SeriesOptions
from fastmeta.cli.options.source import SourceOptions
from fastmeta.experiments.warmup import FORECAST_PARTS
lazy from fastmeta.air.source import DataSource
lazy from fastmeta.report.builders.forecasts.aqi import build_forecast_report
lazy from fastmeta.report.builders.forecasts.series import build_series_forecast_report
lazy from fastmeta.report.model import Report


@dataclass(frozen=True)
class ForecastSourceOptions(SourceOptions):
    weather: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Your weather forecast for the coming days, and the past weather unless FILE has it.",
        ),
    ] = None


def run_forecast(
    source_options: ForecastSourceOptions,
    forecast: ForecastOptions,
    series: SeriesOptions,
    execution: ExecutionOptions,
    export: ExportOptions,
    output: OutputOptions,
) -> None:
    """Forecast the next days' AQI for every site of a file or, with --target, any series."""
    source = source_options.create_source()
    if series.selects_series():
        export.check_paths(source.input_paths, output.force)
        report = _forecast_series(source, forecast, series, execution)
    else:
        days, sites = forecast.get_aqi_days(), source.load_sites()
        export.check_paths(source.input_paths, output.force, len(sites))
        forecaster = air.Forecaster(
            days, execution.seed, interval=forecast.interval, regressor=series.build_regressor()
        )
        with show_progress("Fitting", FORECAST_PARTS, execution.jobs) as progress:
            forecasts = air.forecast_sites(
                sites,
                source.read_weather_by_site(list(sites)),
                forecaster=forecaster,
                neighbors=forecast.read_neighbors(source, sites),
                n_jobs=execution.jobs,
                progress=progress,
            )
        report = build_forecast_report(forecasts, sites, f"AQI forecast for {source.label}")
        report.settings = {"days": days, "neighbors": forecast.neighbors}
    report.settings |= {"interval": forecast.interval, "seed": execution.seed}
    report.inputs = source.input_paths
    export.write_files(output.emit_report(report), "forecast", output.force)


def _forecast_series(
    source: DataSource, forecast: ForecastOptions, series: SeriesOptions, execution: ExecutionOptions
) -> Report:
    task = series.load_task(source)
    forecaster = series.build_forecaster(task, forecast, execution.seed, execution.jobs)
    with show_progress("Fitting", FORECAST_PARTS, execution.jobs):
        table = forecaster.fit(**task.get_arguments()).predict(**task.get_arguments())
    title = f"Forecast of {task.series.name} for {source.label}"
    report = build_series_forecast_report(table, task.series, forecaster, title)
    report.settings = {"target": task.series.name, "horizon": forecaster.horizon_}
    return report
