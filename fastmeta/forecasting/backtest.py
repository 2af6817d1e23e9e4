"""Rolling-origin backtests of any series: each forecast uses only what was known at its time of issue."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.experiments.execution.runner import ProgressCallback, resolve_root_seed, run_tasks
from fastmeta.experiments.results.summaries import DisplayMixin
from fastmeta.experiments.statistics.significance import run_diebold_mariano_test
from fastmeta.forecasting.baselines import predict_linear_lags, predict_seasonal_naive, select_naive_period
from fastmeta.forecasting.preprocessing.data import SeriesData, align_data, check_inputs, check_series_length
from fastmeta.forecasting.preprocessing.smoother import gather_targets
from fastmeta.forecasting.preprocessing.timeline import Timeline
from fastmeta.forecasting.series_model import SeriesModel
from fastmeta.io.text import format_count, format_list
from fastmeta.models.splits import count_test_rows
lazy from fastmeta.forecasting.series import SeriesForecaster

DEFAULT_FIT_COUNT = 3
DEFAULT_VALUE_COUNT = 50_000
# Each model's column in `SeriesBacktest.forecasts`.
MODEL_COLUMNS = {
    "Forecaster": "forecast",
    "Naive": "naive",
    "Seasonal naive": "seasonal_naive",
    "Linear": "linear",
}


@dataclass(repr=False, eq=False)
class SeriesBacktest(DisplayMixin):
    """The result of `SeriesForecaster.backtest`."""

    overall: pd.DataFrame
    """Scores by model, over all horizons."""
    summary: pd.DataFrame
    """Scores by horizon and model."""
    forecasts: pd.DataFrame
    """Every forecast, with its time of issue, the outcome and the baselines."""
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        settings, issued = self.settings, self.forecasts["issued"]
        first, last = (str(label).removesuffix(" 00:00:00") for label in (issued.iloc[0], issued.iloc[-1]))
        self.notes = [
            f"{issued.nunique():,} forecasts of {format_count(settings['horizon'], 'step')} were issued from "
            f"{first} to {last}.",
            f"The models were refitted every {format_count(settings['refit_every'], 'step')} on the "
            "earlier data."
            if settings["refit_every"]
            else "The models were fitted once on the earlier data.",
        ]
        if (period := settings["naive_period"]) > 1:
            self.notes.append(f"Seasonal naive repeats the last {format_count(period, 'step')}.")
        if settings["exogenous"]:
            self.notes.append(
                f"The actual values of {format_list(settings['exogenous'])} stood in for their forecasts, "
                "whose errors are therefore left out."
            )

    def _build_overview(self) -> pd.DataFrame:
        return self.overall


def run_backtest(
    forecaster: SeriesForecaster,
    series: pd.Series,
    exogenous: pd.DataFrame,
    past_inputs: pd.DataFrame,
    test_size: float,
    test_start: Any,
    refit_every: int | str | None,
    issue_every: int | None,
    progress: ProgressCallback | None,
    resume: PathLike | None,
) -> SeriesBacktest:
    """`SeriesForecaster.backtest`, for the results of `prepare_series` and `prepare_inputs`."""
    test_size = check_real("test_size", test_size, above=0, below=1)
    test_row = _find_test_row(series, test_size, test_start)
    timeline = Timeline.infer(series.mask(np.arange(len(series)) >= test_row))
    horizon, seed = forecaster._check_params(timeline), resolve_root_seed(forecaster.random_state, resume)
    data = align_data(timeline, series, exogenous, past_inputs, horizon)
    step_count = len(data.values)
    if test_start is None:
        train_count = step_count - count_test_rows(step_count, test_size)
    else:
        train_count = round(
            (timeline.to_ticks(series.index[[test_row]])[0] - data.first_tick) / timeline.step
        )
    check_series_length(data.values[:train_count], horizon, "series before the test period")
    check_inputs(data.truncate(train_count), exogenous, past_inputs)

    test_count = step_count - train_count
    if refit_every == "auto":
        refit_every = math.ceil(test_count / DEFAULT_FIT_COUNT)
    refit_steps = test_count if refit_every is None else check_integer("refit_every", refit_every, 1)
    if issue_every is None:
        # A stride that shares a factor with a season would test only some of its phases.
        issue_every = math.ceil(test_count * horizon / DEFAULT_VALUE_COUNT)
        issue_every = next(
            stride for stride in range(issue_every, issue_every + 11) if math.gcd(stride, 210) == 1
        )
    origins = np.arange(train_count - 1, step_count - 1, check_integer("issue_every", issue_every, 1))
    fit_counts = train_count + (origins + 1 - train_count) // refit_steps * refit_steps
    # The longest fit is first, which balances the threads' load. Each task's data ends at its last origin.
    tasks = [
        (*data.truncate((rows := origins[fit_counts == count])[-1] + 1), int(count), rows)
        for count in np.unique(fit_counts)[::-1]
    ]
    shared = timeline, horizon, forecaster.interval, forecaster.regressor, seed
    results = run_tasks(
        _run_window, tasks, shared, n_jobs=forecaster.n_jobs, progress=progress, resume=resume
    )

    leads, period = np.arange(1, horizon + 1), int(results[-1]["naive_period"])
    tables = {"actual": gather_targets(data.values, origins, leads)}
    for name in ("forecast", "lower", "upper", "linear"):
        tables[name] = np.vstack([result[name] for result in reversed(results)])
    for name, naive_period in (("naive", 1), ("seasonal_naive", period)):
        tables[name] = predict_seasonal_naive(data.values, origins, leads, naive_period)
    labels = timeline.build_labels(data.first_tick + timeline.step * np.arange(step_count), series.index)
    rows, columns = np.nonzero(origins[:, None] + leads < step_count)
    keys = {
        "issued": labels[origins[rows]],
        "horizon": leads[columns],
        "date": labels[origins[rows] + leads[columns]],
    }
    forecasts = pd.DataFrame(keys | {name: table[rows, columns] for name, table in tables.items()})
    settings = {
        "target": series.name,
        "step": str(timeline),
        "horizon": horizon,
        "interval": forecaster.interval,
    }
    settings |= {"test_size": test_size} if test_start is None else {"test_start": str(test_start)}
    settings |= {"refit_every": refit_every and refit_steps, "issue_every": int(issue_every), "seed": seed}
    settings |= {"exogenous": list(exogenous), "past_inputs": list(past_inputs), "naive_period": period}
    return SeriesBacktest(*_score_forecasts(tables, has_season=period > 1), forecasts, settings)


def _find_test_row(series: pd.Series, test_size: float, test_start: Any) -> int:
    if test_start is None:
        return len(series) - count_test_rows(len(series), test_size)
    try:
        if isinstance(series.index, pd.DatetimeIndex):
            label = pd.Timestamp(str(test_start))
            row = series.index.searchsorted(label if label.tz else label.tz_localize(series.index.tz))
        else:
            row = series.index.searchsorted(int(test_start))
    except TypeError, ValueError:
        raise ValueError(
            f"test_start must be a label such as {series.index[-1]}; got {test_start!r}."
        ) from None
    if row == len(series):
        raise ValueError(f"series ends at {series.index[-1]}, before test_start={test_start}.")
    return int(row)


def _run_window(
    task: tuple[Any, ...], timeline: Timeline, horizon: int, interval: float, regressor: Any, seed: int
) -> dict[str, Any]:
    """Fit once and forecast. ``task`` has the fields of SeriesData, the training steps and the origins."""
    *fields, train_count, origins = task
    data = SeriesData(*fields)
    with ThreadPool(1) as pool:
        training = data.truncate(train_count, keep_future=False)
        model = SeriesModel.fit(timeline, training, horizon, regressor, seed, pool)
    quantiles = model.predict(data, origins, np.arange(1, horizon + 1), interval)
    periods = [
        round(period) for period in model.decomposition.list_seasons() or model.decomposition.calendar_periods
    ]
    return dict(zip(("forecast", "lower", "upper"), quantiles, strict=True)) | {
        "linear": predict_linear_lags(model.decomposition, data, train_count, origins, horizon),
        "naive_period": select_naive_period(training.values, periods, horizon),
    }


def _score_forecasts(tables: dict[str, np.ndarray], has_season: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`SeriesBacktest.overall` and ``summary``, from its columns as arrays (n_origins, horizon)."""
    actual = tables["actual"]
    if not (is_scored := ~np.isnan(actual)).any():
        raise ValueError("No forecast can be scored: series has no value in the test period.")
    is_covered = (tables["lower"] <= actual) & (actual <= tables["upper"])
    intervals = {"coverage": is_covered, "width": tables["upper"] - tables["lower"]}
    naive_errors = np.abs(tables["naive"] - actual)

    def compute_mean(values: np.ndarray, axis: int | None) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.where(is_scored, values, 0).sum(axis=axis) / is_scored.sum(axis=axis)

    def score_model(model: str, axis: int | None) -> dict[str, Any]:
        errors = tables[MODEL_COLUMNS[model]] - actual
        mae, naive_mae = compute_mean(np.abs(errors), axis), compute_mean(naive_errors, axis)
        return {
            "count": is_scored.sum(axis=axis),
            "mae": mae,
            "rmse": np.sqrt(compute_mean(errors**2, axis)),
            "bias": compute_mean(errors, axis),
            "skill": 1 - mae / np.where(naive_mae > 0, naive_mae, np.nan),
        } | {name: compute_mean(table, axis) for name, table in intervals.items() if model == "Forecaster"}

    def compute_p_value(model: str) -> float:
        differences = np.abs(tables[MODEL_COLUMNS[model]] - actual) - np.abs(tables["forecast"] - actual)
        return run_diebold_mariano_test(compute_mean(differences, 1)[is_scored.any(axis=1)]).p_value

    models = [model for model in MODEL_COLUMNS if has_season or model != "Seasonal naive"]
    overall = pd.DataFrame([score_model(model, None) for model in models], pd.Index(models, name="model"))
    overall["p_value"] = [np.nan, *map(compute_p_value, models[1:])]
    horizons = pd.RangeIndex(1, actual.shape[1] + 1, name="horizon")
    summary = pd.concat(
        {model: pd.DataFrame(score_model(model, 0), horizons) for model in models}, names=["model"]
    )
    summary = summary.swaplevel().sort_index(level="horizon", sort_remaining=False, kind="stable")
    return overall, summary[summary["count"] > 0]
