"""Options that forecast one column of any table with SeriesForecaster."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from fastmeta.cli.options.common import split_names
from fastmeta.cli.options.forecast import ForecastOptions
from fastmeta.cli.options.model import Settings, parse_settings
from fastmeta.models.registry import build_models
lazy from fastmeta.air.reading.names import classify_column
lazy from fastmeta.air.series_task import SeriesTask, load_series_task
lazy from fastmeta.air.source import DataSource
lazy from fastmeta.forecasting.series import SeriesForecaster

PANEL = "Any series"


@dataclass(frozen=True)
class SeriesOptions:
    target: Annotated[
        str | None,
        Option(
            "--target",
            metavar="COLUMN",
            help="Forecast this column instead of the AQI.",
            rich_help_panel=PANEL,
        ),
    ] = None
    horizon: Annotated[
        int | None,
        Option(
            metavar="STEPS",
            min=1,
            help="Steps to forecast. Default: a day, a week or a year, by the series' step.",
            rich_help_panel=PANEL,
        ),
    ] = None
    inputs: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help='Columns known only up to the time of issue; "" for none. Default: all other numeric ones.',
            rich_help_panel=PANEL,
        ),
    ] = None
    known_ahead: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help="Columns known for the steps to forecast. Default: those filled in after the target ends.",
            rich_help_panel=PANEL,
        ),
    ] = None
    model: Annotated[
        str | None, Option(metavar="NAME", help="A model of `fastmeta fit`, in place of the default members.")
    ] = None
    settings: Settings = None

    def selects_series(self) -> bool:
        """Whether to use SeriesForecaster. --target AQI alone still selects the AQI forecaster."""
        given = [name for name in ("horizon", "inputs", "known_ahead") if getattr(self, name) is not None]
        if self.target is None and given:
            raise ValueError(
                f"--{given[0].replace('_', '-')} needs --target COLUMN. For the AQI, use --days."
            )
        return self.target is not None and (bool(given) or classify_column(self.target).role != "aqi")

    def build_regressor(self) -> Any:
        if self.model is None:
            if self.settings:
                raise ValueError(f"--set {self.settings[0]} needs --model NAME.")
            return None
        (regressor,) = build_models([self.model], parse_settings(self.settings)).values()
        return regressor

    def load_task(self, source: DataSource) -> SeriesTask:
        assert self.target is not None
        return load_series_task(source, self.target, split_names(self.inputs), split_names(self.known_ahead))

    def build_forecaster(
        self, task: SeriesTask, forecast: ForecastOptions, seed: int, n_jobs: int
    ) -> SeriesForecaster:
        if forecast.days and self.horizon:
            raise ValueError(f"Give --days or --horizon; got both, {forecast.days} and {self.horizon}.")
        horizon = task.count_steps(forecast.days) if forecast.days else self.horizon
        return SeriesForecaster(
            horizon, seed, interval=forecast.interval, regressor=self.build_regressor(), n_jobs=n_jobs
        )
