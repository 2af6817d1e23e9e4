"""Rolling-origin backtests: each forecast uses only the data that was known on its day of issue."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.air.forecasting.features import FeatureBuilder, from_log
from fastmeta.air.forecasting.forecaster import (
    MIN_TRAINING_ROWS,
    Forecaster,
    check_history_length,
    check_params,
    prepare_training_features,
)
from fastmeta.air.forecasting.history import (
    DAY,
    prepare_history,
    prepare_weather,
    resolve_standard,
    unify_editions,
)
from fastmeta.air.forecasting.prediction import (
    POLLUTED_THRESHOLD,
    ForecastColumns,
    build_forecast_table,
    issue_forecasts,
    round_index,
)
from fastmeta.air.forecasting.recency import find_uncertain_days
from fastmeta.air.forecasting.region import NeighborDays
from fastmeta.air.forecasting.scores import score_forecasts
from fastmeta.air.forecasting.screening import find_revision_rows, screen_history
from fastmeta.air.forecasting.sites import (
    SiteTables,
    build_failure_error,
    build_region,
    describe_failures,
    get_site_data,
)
from fastmeta.experiments.execution.runner import ProgressCallback, resolve_root_seed, run_tasks
from fastmeta.experiments.results.summaries import DisplayMixin
from fastmeta.forecasting.baselines import compute_climatology, predict_linear_baseline
from fastmeta.forecasting.windows import BacktestWindow, build_windows
from fastmeta.io.period import parse_period
from fastmeta.io.text import format_count
from fastmeta.models.splits import count_test_rows


@dataclass(repr=False, eq=False)
class Backtest(DisplayMixin):
    """The result of `backtest`. With several sites, both tables have the site first."""

    summary: pd.DataFrame
    """Scores by horizon and model."""
    forecasts: pd.DataFrame
    """Every forecast, with its day of issue, the outcome and the baselines."""
    standards: dict[str, str | None]
    """The index standard by site; a single site has the name ""."""
    settings: dict[str, Any]
    failed: dict[str, str] = field(default_factory=dict)
    """The error message of each site that is missing from the tables."""

    def __post_init__(self) -> None:
        first_date, last_date = self.forecasts["date"].min(), self.forecasts["date"].max()
        refit_every, weather_fraction = self.settings["refit_every"], self.forecasts["with_weather"].mean()
        schedule = f"refitted every {format_count(refit_every, 'day')}" if refit_every else "fitted once"
        self.notes = [
            f"A forecast was issued each day for {first_date:%Y-%m-%d} to {last_date:%Y-%m-%d}, by models "
            f"{schedule} on the days before.",
            f"Observed weather stood in for a weather forecast in {weather_fraction:.0%} of the forecasts, "
            "so real ones will be less accurate."
            if self.observed_weather
            else "No weather after the day of issue was used.",
        ]
        if uncertain_count := self.forecasts.query("horizon == 1")["uncertain_input"].sum():
            self.notes.append(
                f"On {format_count(uncertain_count, 'day')} of issue a value was missing or treated as "
                "missing, and the interval was widened."
            )
        next_day = self.forecasts.query("horizon == 1")
        if not next_day["aqi"].equals(next_day["alone"]):
            mae, alone_mae = ((next_day[name] - next_day["actual"]).abs().mean() for name in ("aqi", "alone"))
            self.notes.append(
                f"The next day's MAE is {mae:.1f} with the other sites, and {alone_mae:.1f} without them."
            )
        self.notes += describe_failures(self.failed)

    @property
    def observed_weather(self) -> bool:
        """Whether observed weather replaced a weather forecast, which makes the scores optimistic."""
        return bool(self.forecasts["with_weather"].any())

    def _build_overview(self) -> pd.DataFrame:
        columns = ["days", "mae", "rmse", "skill", "p_value", "coverage", "level_hit_rate", "brier"]
        return self.summary[columns]


def backtest(
    history: pd.DataFrame | SiteTables,
    weather: pd.DataFrame | SiteTables | None = None,
    *,
    neighbors: bool | SiteTables | None = True,
    days: int = 3,
    interval: float = 0.8,
    regressor: Any = None,
    test_size: float = 0.3,
    test_start: Any = None,
    refit_every: int | None = 90,
    random_state: Any = None,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> Backtest:
    """Issue a forecast on every day of the last part of a history, and score it beside simple baselines.

    Parameters
    ----------
    history
        A daily table from `air.read`, or a dict of them by site from `air.read_sites`. A site that fails is
        listed in the result's ``failed``, and the others still run.
    weather
        Observed weather, or a dict of it by site. It replaces the weather forecast of the target days.
    neighbors
        True for the other sites of ``history``, False for none, or a dict of histories by site.
    days, interval, regressor, random_state
        As for `Forecaster`.
    test_size, test_start
        The fraction of the days to test on, or instead the date of the first day to forecast.
    refit_every
        The number of days between refits, each on all earlier days. None fits once.
    n_jobs, progress, resume
        The number of threads (or of the active joblib backend's workers); a ``progress(done, total)``
        callback; a directory that stores completed fits for reuse.
    """
    seed = resolve_root_seed(random_state, resume)
    forecaster = Forecaster(days, seed, interval=interval, regressor=regressor)
    check_params(forecaster)
    forecaster.days = days = int(days)
    test_size = check_real("test_size", test_size, above=0, below=1)
    refit_every = None if refit_every is None else check_integer("refit_every", refit_every, 1)
    test_start = None if test_start is None else _parse_test_start(test_start)

    sites: SiteTables = history if isinstance(history, Mapping) else {"": history}
    histories, windows, errors, region = {}, {}, {}, build_region(sites, neighbors)
    for site in sites:
        try:
            daily, site_weather = get_site_data(sites, weather, site)
            daily = prepare_history(daily)
            site_weather = None if site_weather is None else prepare_weather(site_weather, daily, days)
            train_count = _count_training_days(daily, days, test_size, test_start)
            daily.attrs = {"standard": resolve_standard(daily[:train_count])}
            histories[site] = unify_editions(daily, daily.attrs["standard"])
            windows[site] = [
                (
                    window,
                    region.align(
                        window.history.index, region.select(daily["aqi"][: window.train_count], str(site))
                    ),
                )
                for window in build_windows(histories[site], site_weather, days, train_count, refit_every)
            ]
        except ValueError as error:
            errors[site] = str(error)
    tasks = list(itertools.chain.from_iterable(windows.values()))
    results = iter(
        run_tasks(_run_window, tasks, (forecaster,), n_jobs=n_jobs, progress=progress, resume=resume)
    )

    forecasts, summaries, standards = {}, {}, {}
    for site, daily in histories.items():
        try:
            table = _merge_windows(daily, [next(results) for _ in windows[site]])
            summaries[site] = score_forecasts(table, daily.attrs["standard"])
            forecasts[site], standards[site] = table, daily.attrs["standard"]
        except ValueError as error:
            errors[site] = str(error)
    if not forecasts:
        raise build_failure_error(errors)
    settings: dict[str, Any] = {"days": days, "interval": interval, "seed": seed, "refit_every": refit_every}
    settings |= {"test_size": test_size} if test_start is None else {"test_start": f"{test_start:%Y-%m-%d}"}
    if not isinstance(history, Mapping):
        return Backtest(summaries[""], forecasts[""], standards, settings)
    all_forecasts = pd.concat(forecasts, names=["site"]).reset_index("site").reset_index(drop=True)
    return Backtest(pd.concat(summaries, names=["site"]), all_forecasts, standards, settings, errors)


def _parse_test_start(value: Any) -> pd.Timestamp:
    try:
        return pd.Timestamp(np.datetime64(int(parse_period(value, None).first_day), "D"))
    except ValueError:
        raise ValueError(f"test_start must be a date such as 2024-01-31; got {value!r}.") from None


def _count_training_days(
    days: pd.DataFrame, max_horizon: int, test_size: float, test_start: pd.Timestamp | None
) -> int:
    """The number of days before the first test day. Raises ValueError if they are too few."""
    if test_start is None:
        train_count = len(days) - count_test_rows(len(days), test_size)
        if train_count < (min_count := MIN_TRAINING_ROWS + max_horizon):
            raise ValueError(
                f"A backtest with test_size={test_size:g} needs a history of at least "
                f"{math.ceil(min_count / (1 - test_size))} days; got {len(days)}."
            )
    elif (train_count := int(days.index.searchsorted(test_start))) == len(days):
        raise ValueError(
            f"history ends on {days.index[-1]:%Y-%m-%d}, before test_start={test_start:%Y-%m-%d}."
        )
    check_history_length(days[:train_count], max_horizon, "history before the test days")
    return train_count


def _run_window(task: tuple[BacktestWindow, NeighborDays], template: Forecaster) -> dict[str, Any]:
    """Fit a clone of ``template``, and issue the forecasts. A failed fit gives {"error": message}."""
    (days, weather, train_count), neighbors = task
    issue_rows = np.arange(train_count - 1, len(days))
    try:
        train_weather = None if weather is None else weather[:train_count]
        training = prepare_training_features(days[:train_count], train_weather, template.days)
        builder = FeatureBuilder(days, weather, training.schema)
        is_covered = all(builder.has_weather(lead)[issue_rows].all() for lead in range(1, template.days + 1))
        forecaster = clone(template)._fit_features(training, neighbors, weather_only=is_covered)
    except ValueError as error:
        return {"error": str(error)}
    # A stuck run is rejected retroactively, so the days before its detection are screened without it.
    revision_rows = find_revision_rows(days)
    boundaries = [issue_rows[0], *revision_rows[revision_rows > issue_rows[0]], len(days)]
    segments = []
    for start, stop in itertools.pairwise(boundaries):
        screening = screen_history(days[:stop], training.schema.standard)
        builder = FeatureBuilder(screening.days, weather, training.schema)
        is_uncertain = find_uncertain_days(screening, builder)
        segment = issue_forecasts(
            forecaster, builder, neighbors, np.arange(start, stop), forecaster.interval, is_uncertain
        )
        segments.append(segment | {"linear": _predict_linear_aqi(forecaster, training, builder, segment)})
    columns = _concatenate_columns(segments)
    dates = days.index[columns["row"]] + columns["horizon"] * DAY
    median, probability = compute_climatology(days["aqi"][:train_count], dates, POLLUTED_THRESHOLD)
    return columns | {"climatology": median, "p_climatology": probability}


def _predict_linear_aqi(
    forecaster: Forecaster, training: FeatureBuilder, builder: FeatureBuilder, columns: ForecastColumns
) -> np.ndarray:
    """The linear baseline of each forecast in ``columns``, on the forecaster's own features and target."""
    logs = np.empty(len(columns["row"]))
    for with_weather, ensembles in ((False, forecaster.committees_), (True, forecaster.weather_committees_)):
        for lead, ensemble in enumerate(ensembles, 1):
            mask = (columns["horizon"] == lead) & (columns["with_weather"] == with_weather)
            rows = training.find_training_rows(lead, with_weather)
            train = ensemble.scaler.transform(training.build_features(lead, with_weather), rows)
            test = ensemble.scaler.transform(builder.build_features(lead, with_weather), columns["row"][mask])
            logs[mask] = predict_linear_baseline(train, training.build_targets(lead)[rows], test)
    return round_index(from_log(logs), forecaster.layout_.standard)


def _concatenate_columns(parts: list[ForecastColumns]) -> ForecastColumns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _merge_windows(days: pd.DataFrame, results: list[dict[str, Any]]) -> pd.DataFrame:
    """The table of forecasts whose target is within ``days``, from ``results``, latest window first."""
    for result in results:
        if "error" in result:
            raise ValueError(result["error"])
    columns = _concatenate_columns(results[::-1])
    has_target = columns["row"] + columns["horizon"] < len(days)
    columns = {name: column[has_target] for name, column in columns.items()}
    issue_rows, horizons, aqi = columns["row"], columns["horizon"], days["aqi"].to_numpy()
    target_rows = issue_rows + horizons
    keys = {"issued": days.index[issue_rows], "horizon": horizons, "date": days.index[target_rows]}
    extra_names = ("climatology", "p_climatology", "linear", "with_weather", "uncertain_input", "alone")
    return (
        pd.DataFrame(keys | {"actual": aqi[target_rows]})
        .join(build_forecast_table(columns, days.attrs["standard"]))
        .assign(persistence=aqi[issue_rows], **{name: columns[name] for name in extra_names})
    )
