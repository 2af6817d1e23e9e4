"""The estimator that forecasts any regular series, with prediction intervals."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.experiments.execution.native_threads import limit_native_threads
from fastmeta.experiments.execution.runner import ProgressCallback, resolve_root_seed
from fastmeta.forecasting.backtest import SeriesBacktest, run_backtest
from fastmeta.forecasting.horizons import format_issue_time
from fastmeta.forecasting.members import check_regressor
from fastmeta.forecasting.preprocessing.data import (
    SeriesData,
    align_data,
    check_inputs,
    check_series_length,
    prepare_inputs,
    prepare_series,
)
from fastmeta.forecasting.preprocessing.timeline import Timeline
from fastmeta.forecasting.series_model import SeriesModel
from fastmeta.io.text import format_count

MAX_HORIZON = 100_000


class SeriesForecaster(BaseEstimator):
    """Forecasts a regular series, of any step from seconds to years, or without dates.

    It finds the step, the seasons and the scale (plain or logarithmic) itself. The series may have gaps,
    zeros, negative values, a trend and clock changes.

    Parameters
    ----------
    horizon
        The number of steps to forecast. None is a day of a sub-daily series, a week of a daily one, a year
        of a monthly or quarterly one, and otherwise 12.
    random_state
        The same seed gives the same forecasts, for any ``n_jobs``.
    interval
        The probability that the outcome lies between ``lower`` and ``upper``.
    regressor
        A scikit-learn regressor to use in place of the networks, such as ``BP(search="ssa")``.
    n_jobs
        The number of threads; -1 uses all cores.

    Attributes
    ----------
    horizon_, step_, seasons_
        The horizon; the step, such as "30 minutes"; and the period of each season, in steps.
    target_name_, exogenous_names_, past_input_names_
        The names of the series and of the inputs.
    """

    def __init__(
        self,
        horizon: int | None = 24,
        random_state: Any = None,
        *,
        interval: float = 0.8,
        regressor: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.horizon = horizon
        self.random_state = random_state
        self.interval = interval
        self.regressor = regressor
        self.n_jobs = n_jobs

    @property
    def horizon_(self) -> int:
        return self.model_.horizon

    @property
    def step_(self) -> str:
        return str(self.model_.decomposition.timeline)

    @property
    def seasons_(self) -> list[float]:
        return self.model_.decomposition.list_seasons()

    def fit(self, series: Any, exogenous: Any = None, *, past_inputs: Any = None) -> Self:
        """Fit to ``series``: a Series on dates or integers, or an array.

        ``exogenous`` holds inputs that are known ahead, such as holidays or a temperature forecast, and
        ``past_inputs`` those that are known only up to the time of issue. Both are matched by index, and
        their rows after the series are ignored.
        """
        series = prepare_series(series)
        timeline = Timeline.infer(series)
        horizon = self._check_params(timeline)
        inputs = prepare_inputs(exogenous, "exogenous"), prepare_inputs(past_inputs, "past_inputs")
        data = align_data(timeline, series, *inputs, horizon)
        check_series_length(data.values, horizon)
        data = data.truncate(len(data.values), keep_future=False)
        check_inputs(data, *inputs)
        with limit_native_threads(), ThreadPool(self.n_jobs) as pool:
            seed = resolve_root_seed(self.random_state)
            self.model_ = SeriesModel.fit(timeline, data, horizon, self.regressor, seed, pool)
        self.target_name_ = str(series.name)
        self.exogenous_names_, self.past_input_names_ = (table.columns.tolist() for table in inputs)
        return self

    def predict(
        self, series: Any, exogenous: Any = None, *, past_inputs: Any = None, interval: float | None = None
    ) -> pd.DataFrame:
        """Forecast the steps after the last row of ``series``, which may be later than the fitted one.

        ``exogenous`` must cover the recent past and every step to forecast.

        Returns
        -------
        DataFrame
            ``forecast`` (the median), ``lower`` and ``upper``, on the next ``horizon`` timestamps or
            integers. ``attrs`` has ``issued_at``, and ``last_observation``, the label of the last value.
        """
        check_is_fitted(self)
        interval = check_real("interval", self.interval if interval is None else interval, above=0, below=1)
        is_periodic = isinstance(getattr(series, "index", None), pd.PeriodIndex)
        period_frequency = series.index.freq if is_periodic else None
        series, timeline = prepare_series(series), self.model_.decomposition.timeline
        inputs = (
            prepare_inputs(exogenous, "exogenous", self.exogenous_names_),
            prepare_inputs(past_inputs, "past_inputs", self.past_input_names_),
        )
        # A clock change can put the last target an hour further ahead on the wall clock.
        data = align_data(timeline, series, *inputs, self.horizon_ + int(timeline.count_steps(3600)))
        self._check_history(series, data)
        origin = len(data.values) - 1
        labels, leads = timeline.build_future(
            series.index, data.first_tick + origin * timeline.step, self.horizon_
        )
        self._check_future_inputs(data.exogenous[origin + leads], labels)
        check_inputs(data, *inputs)
        with limit_native_threads():
            quantiles = self.model_.predict(data, np.array([origin]), leads, interval)[:, 0]
        labels = labels.to_period(period_frequency) if is_periodic else labels
        forecast = pd.DataFrame(quantiles.T, labels.rename(series.index.name), ["forecast", "lower", "upper"])
        forecast.attrs = {
            "interval": interval,
            "issued_at": format_issue_time(),
            "last_observation": str(series.last_valid_index()),
        }
        return forecast

    def backtest(
        self,
        series: Any,
        exogenous: Any = None,
        *,
        past_inputs: Any = None,
        test_size: float = 0.3,
        test_start: Any = None,
        refit_every: int | Literal["auto"] | None = "auto",
        issue_every: int | None = None,
        progress: ProgressCallback | None = None,
        resume: PathLike | None = None,
    ) -> SeriesBacktest:
        """Replay forecasts on the last part of ``series``, beside naive, seasonal naive and linear ones.

        Parameters
        ----------
        series, exogenous, past_inputs
            As for `fit`. The actual values of ``exogenous`` stand in for their forecasts.
        test_size, test_start
            The fraction of the steps to test on, or instead the label of the first step to forecast.
        refit_every
            The number of steps between refits, each on all earlier steps. "auto" fits three times, and None
            once.
        issue_every
            The number of steps between forecasts. By default 1, or as many as give about 50,000 values.
        progress, resume
            A ``progress(done, total)`` callback; a directory that stores completed fits for reuse.
        """
        return run_backtest(
            self,
            prepare_series(series),
            prepare_inputs(exogenous, "exogenous"),
            prepare_inputs(past_inputs, "past_inputs"),
            test_size,
            test_start,
            refit_every,
            issue_every,
            progress,
            resume,
        )

    def _check_params(self, timeline: Timeline) -> int:
        """Raise ValueError for an invalid parameter, and return the horizon."""
        check_real("interval", self.interval, above=0, below=1)
        check_regressor(self.regressor)
        horizon = timeline.get_default_horizon() if self.horizon is None else self.horizon
        return check_integer("horizon", horizon, 1, MAX_HORIZON)

    def _check_history(self, series: pd.Series, data: SeriesData) -> None:
        decomposition = self.model_.decomposition
        if len(data.values) < (min_count := int(decomposition.smoother.periods.max(initial=3))):
            raise ValueError(
                f"series is too short: this forecaster needs the last {format_count(min_count, 'step')} of "
                f"{self.step_}, and it spans {len(data.values):,}."
            )
        smallest_step = np.diff(np.unique(decomposition.timeline.to_ticks(series.index))).min()
        if len(series) > 10 and smallest_step > 1.5 * decomposition.timeline.step:
            raise ValueError(
                f"series has a step of {Timeline.infer(series)}, but the fitted step is {self.step_}."
            )

    def _check_future_inputs(self, values: np.ndarray, labels: pd.Index) -> None:
        for name, is_missing in zip(self.exogenous_names_, np.isnan(values).T, strict=True):
            if is_missing.any():
                raise ValueError(
                    f"exogenous is missing future values: {name} has none for {is_missing.sum():,} of the "
                    f"{format_count(len(labels), 'step')} to forecast, first {labels[is_missing][0]}. "
                    f"Extend it to {labels[-1]} or, if it is not known ahead, fit with it in past_inputs."
                )

    def _has_consistent_shapes(self) -> bool:
        decomposition = self.model_.decomposition
        counts = len(decomposition.exogenous_scaler.mean), len(decomposition.past_scaler.mean)
        return counts == (len(self.exogenous_names_), len(self.past_input_names_))
