"""``fastmeta predict``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastmeta import air
from fastmeta.cli.console import announce_compilation
from fastmeta.cli.options.export import ExportOptions
from fastmeta.cli.options.output import OutputOptions
from fastmeta.cli.options.source import SourceOptions
lazy from fastmeta.air.saved_models import predict_from_source
lazy from fastmeta.air.series_task import load_series_task
lazy from fastmeta.forecasting.series import SeriesForecaster
lazy from fastmeta.models.persistence.files import load_with_about
lazy from fastmeta.report.builders.forecasts.aqi import build_forecast_report
lazy from fastmeta.report.builders.forecasts.series import build_series_forecast_report
lazy from fastmeta.report.builders.models.prediction import build_prediction_report

DEFAULT_CONFIDENCE = 0.8


@dataclass(frozen=True)
class TableExportOptions(ExportOptions):
    """Hides --plot."""

    plot: Path | None = None


def run_predict(
    model_path: Annotated[
        Path, Argument(metavar="MODEL", help="A file from `fastmeta fit` or fastmeta.save.")
    ],
    source_options: SourceOptions,
    *,
    interval: Annotated[
        bool, Option("--interval", help="Add a prediction interval, for an LSSVM or the model auto.")
    ] = False,
    confidence: Annotated[
        float | None,
        Option(metavar="FRACTION", help=f"The coverage of --interval. Default: {DEFAULT_CONFIDENCE}."),
    ] = None,
    export: TableExportOptions,
    output: OutputOptions,
) -> None:
    """Apply a saved model to each row of a file, or a saved forecaster to the days after its last.

    A classifier also gives the probability of each class.
    """
    if confidence is not None and not 0 < confidence < 1:
        raise ValueError(
            f"--confidence must be a fraction between 0 and 1, such as 0.95; got {confidence:g}."
        )
    source = source_options.create_source()
    input_paths = [model_path, *source.input_paths]
    export.check_paths(input_paths, output.force)
    model, metadata = load_with_about(model_path)
    with announce_compilation():
        if confidence is not None and isinstance(model, air.Forecaster | SeriesForecaster):
            raise ValueError("--confidence does not apply to a forecaster, whose interval is set by its fit.")
        if isinstance(model, SeriesForecaster):
            task = load_series_task(
                source, model.target_name_, model.past_input_names_, model.exogenous_names_
            )
            title = f"Forecast of {task.series.name} for {source.label}"
            report = build_series_forecast_report(
                model.predict(**task.get_arguments()), task.series, model, title
            )
        elif isinstance(model, air.Forecaster):
            history = source.load_days()
            site = history.attrs.get("site") or source.label
            forecasts = {site: model.predict(history, source.read_weather())}
            report = build_forecast_report(forecasts, {site: history}, f"AQI forecast for {source.label}")
        else:
            confidence = confidence or (DEFAULT_CONFIDENCE if interval else None)
            predictions = predict_from_source(model, metadata, source, confidence)
            report = build_prediction_report(predictions, metadata, f"Predictions for {source.label}")
    report.inputs = input_paths
    output.emit_report(report)
    export.write_files(report, report.tables[0].name, output.force)
