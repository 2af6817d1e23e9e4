"""The estimator that forecasts the daily AQI, with prediction intervals."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.air.forecasting import compatibility, recency
from fastmeta.air.forecasting.features import COVARIATE_KINDS, KIND_WEIGHTS, FeatureBuilder, select_schema
from fastmeta.air.forecasting.history import (
    DAY,
    prepare_history,
    prepare_weather,
    resolve_standard,
    unify_editions,
)
from fastmeta.air.forecasting.nowcast import Nowcast
from fastmeta.air.forecasting.prediction import build_forecast_table, issue_forecasts
from fastmeta.air.forecasting.region import (
    NeighborDays,
    Region,
    build_phases,
    compute_importance,
    describe_neighbors,
    get_correction_key,
    stack_sites,
)
from fastmeta.air.forecasting.screening import screen_history
from fastmeta.air.reading.unfinished_day import get_first_hours
from fastmeta.experiments.execution.native_threads import limit_native_threads
from fastmeta.experiments.execution.runner import resolve_root_seed
from fastmeta.forecasting.ensemble import Ensemble
from fastmeta.forecasting.horizons import compute_drift, format_issue_time
from fastmeta.forecasting.members import MemberFactory, check_regressor
from fastmeta.forecasting.neighbors import BaseErrors, NeighborModel
from fastmeta.forecasting.scaling import FeatureScaler
from fastmeta.io.text import format_count

MAX_HORIZON = 7
MIN_TRAINING_ROWS = 60
MIN_WEATHER_ROWS = 30


class Forecaster(BaseEstimator):
    """Forecasts the daily AQI with an ensemble of searched networks and LSSVMs.

    Parameters
    ----------
    days
        The number of days to forecast, from 1 to 7.
    interval
        The probability that the outcome lies between ``lower`` and ``upper``.
    regressor
        A scikit-learn regressor to use in place of the networks and LSSVMs.
    random_state
        The same seed gives the same forecasts, for any ``n_jobs``.
    n_jobs
        The number of threads for ``fit``; -1 uses all cores.

    Attributes
    ----------
    layout_
        The index standard and the columns in use.
    committees_, weather_committees_
        The ensemble for each horizon, without and with the target day's weather.
    drift_
        The mean absolute log ratio of the AQI over 1, 2, ... days. It widens the interval when the latest
        days are missing.
    neighbor_importance_
        By neighbour, its part of the fraction by which they lower the next day's cross-validated error.
    """

    def __init__(
        self,
        days: int = 3,
        random_state: Any = None,
        *,
        interval: float = 0.8,
        regressor: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.days = days
        self.random_state = random_state
        self.interval = interval
        self.regressor = regressor
        self.n_jobs = n_jobs

    @property
    def neighbor_importance_(self) -> pd.Series:
        return compute_importance(self.neighbor_model_)

    def fit(
        self,
        history: pd.DataFrame,
        weather: pd.DataFrame | None = None,
        *,
        neighbors: Mapping[str, Any] | None = None,
    ) -> Self:
        """Fit to a daily ``history``, as `air.read` returns it.

        With ``weather`` for the days of the history, also fit the effect of a day's weather on its AQI, so
        that `predict` can take a weather forecast. ``neighbors`` holds the histories of other sites by name,
        of which the most relevant are used.
        """
        check_params(self)
        return self._fit_site(history, weather, Region(neighbors))

    def predict(
        self,
        history: pd.DataFrame,
        weather: pd.DataFrame | None = None,
        *,
        neighbors: Mapping[str, Any] | None = None,
        interval: float | None = None,
    ) -> pd.DataFrame:
        """Forecast the days after the last of ``history``, which may be later than the one that was fitted.

        ``weather`` holds the weather forecast for those days. Unless the history has the same columns, it
        should hold the last weeks' weather too. ``neighbors`` is as for `fit`: its days after the history are
        ignored, and a site that is late or absent is left out.

        If `air.read` found hours after the last full day, they update the forecast.

        Invalid values are treated as missing, with a warning if they are among the last rows. A history of
        another kind than the fitted one, by its standard, pollutants or levels, raises ValueError.

        Returns
        -------
        DataFrame
            By date: ``aqi``, ``lower``, ``upper``, ``level``, ``primary``, ``p_polluted`` (the probability
            of an AQI above 100), ``level_en``, ``colour``, each pollutant's concentration and ``advice``.
            With ``weather``, also ``with_weather``. If the last rows have invalid or missing values, also
            ``warning``. ``attrs`` has ``issued_at``, ``last_observation`` and ``notes``.
        """
        check_is_fitted(self)
        region = Region(neighbors, self._get_neighbor_names())
        forecast = self._build_forecast(history, weather, region, interval)
        if "warning" in forecast:
            warnings.warn(forecast["warning"].iloc[0], stacklevel=2)
        return forecast

    def _get_neighbor_names(self) -> list[str]:
        return self.neighbor_model_.names if self.neighbor_model_ else []

    def _build_forecast(
        self,
        history: pd.DataFrame,
        weather: pd.DataFrame | None,
        region: Region,
        interval: float | None = None,
    ) -> pd.DataFrame:
        """As `predict`, but invalid values are reported only in the ``warning`` column."""
        interval = _check_interval(self.interval if interval is None else interval)
        schema, scaler = self.layout_, self.committees_[0].scaler
        days = prepare_history(history, schema.standard)
        compatibility.check_pollutants(days, schema, scaler)
        compatibility.check_standard(days, schema)
        if weather is not None:
            if not self.weather_committees_:
                raise ValueError(
                    "weather must be None, since this forecaster was fitted without weather. "
                    "To use a weather forecast, call fit with weather= for the days of the history."
                )
            weather = prepare_weather(weather, days, len(self.committees_))
        days = unify_editions(days, schema.standard)
        screening = screen_history(days, schema.standard)
        builder = FeatureBuilder(screening.days, weather, schema)
        recency.check_final_gap(history, screening, builder)
        compatibility.check_levels(builder, scaler)

        is_uncertain = recency.find_uncertain_days(screening, builder)
        neighbors = region.align(days.index, self._get_neighbor_names())
        is_whole = recency.is_whole_history(history, days.index[-1])
        first_hours = get_first_hours(history) if is_whole and self.uses_hours_ else None
        nowcast = Nowcast(builder, first_hours) if first_hours else None
        last_row = np.array([len(days) - 1])
        columns = issue_forecasts(self, builder, neighbors, last_row, interval, is_uncertain, nowcast)
        first_hours = first_hours if columns["with_hours"].any() else None
        dates = pd.DatetimeIndex(days.index[-1] + columns["horizon"] * DAY, name="date")
        forecast = build_forecast_table(columns, schema.standard)
        forecast.index = dates.as_unit(getattr(history.index, "unit", "s"))
        if weather is not None:
            forecast["with_weather"] = columns["with_weather"]
            if (uncovered := dates[~columns["with_weather"]]).size:
                warnings.warn(
                    f"The forecast for {', '.join(uncovered.strftime('%Y-%m-%d'))} is made without weather: "
                    f"most of {', '.join(schema.future_weather)} are needed for each day.",
                    stacklevel=3,
                )
        if sentences := recency.describe_latest_rows(days, screening, builder):
            forecast["warning"] = " ".join(sentences)
        rejected_dates = days.index[screening.days["aqi"].isna() & days["aqi"].notna()]
        forecast.attrs = {
            "standard": schema.standard,
            "interval": interval,
            "issued_at": format_issue_time(),
            "last_observation": recency.format_last_observation(history, builder, first_hours),
            "notes": recency.describe_age(history, builder, first_hours)
            + describe_neighbors(self.neighbor_model_, neighbors),
            "neighbor_importance": self.neighbor_importance_.to_dict(),
            "rejected_aqi_dates": rejected_dates.strftime("%Y-%m-%d").tolist(),
        }
        return forecast

    def _fit_site(
        self, history: pd.DataFrame, weather: pd.DataFrame | None, region: Region, site: str | None = None
    ) -> Self:
        """As `fit`. ``site`` is the history's own name in ``region``, if it has one."""
        builder = prepare_training_features(history, weather, int(self.days))
        names = region.select(prepare_history(history)["aqi"], site)
        return self._fit_features(builder, region.align(builder.dates, names))

    def _fit_features(
        self, builder: FeatureBuilder, neighbors: NeighborDays, weather_only: bool = False
    ) -> Self:
        """``weather_only`` skips ``committees_``, for a caller that has weather for every target day."""
        seed, schema = resolve_root_seed(self.random_state), builder.schema
        errors: dict[str, BaseErrors] = {}
        neighbor_model = None
        with limit_native_threads(), ThreadPool(self.n_jobs) as pool:
            without_weather = [] if weather_only else self._fit_ensembles(builder, False, seed, pool, errors)
            with_weather = (
                self._fit_ensembles(builder, True, seed, pool, errors) if schema.future_weather else []
            )
            if names := list(neighbors):
                values = stack_sites(builder, neighbors, names)
                neighbor_model = NeighborModel.fit(names, values, build_phases(builder), errors, seed)
        # A forecaster from a release that dropped the unfinished day keeps its forecasts.
        self.neighbor_model_, self.uses_hours_ = neighbor_model, True
        self.layout_, self.committees_, self.weather_committees_ = schema, without_weather, with_weather
        self.drift_ = compute_drift(builder.log_indices[:, 0], recency.MAX_GAP_DAYS)
        return self

    def _fit_ensembles(
        self,
        builder: FeatureBuilder,
        with_weather: bool,
        seed: int,
        pool: ThreadPool,
        errors: dict[str, BaseErrors],
    ) -> list[Ensemble]:
        """An ensemble for each lead. Their out-of-fold errors are added to ``errors``."""
        factory, ensembles = MemberFactory(self.regressor, seed), []
        for lead in range(1, int(self.days) + 1):
            rows = builder.find_training_rows(lead, with_weather)
            if len(rows) < MIN_WEATHER_ROWS:
                raise ValueError(
                    f"weather must cover at least {MIN_WEATHER_ROWS} days of history that have an AQI; "
                    f"got {len(rows)}."
                )
            features = builder.build_features(lead, with_weather)
            scaler = FeatureScaler.fit(features, rows, KIND_WEIGHTS, COVARIATE_KINDS)
            targets, table = builder.build_targets(lead), np.full_like(builder.log_indices, np.nan)
            ensemble, table[rows] = Ensemble.fit(scaler, features, targets, rows, factory, pool)
            ensembles.append(ensemble)
            errors[get_correction_key(lead, with_weather)] = BaseErrors(lead, table)
        return ensembles

    def _has_consistent_shapes(self) -> bool:
        ensembles = self.committees_ + self.weather_committees_
        series_counts = {ensemble.folds[0].ridge_coefficients.shape[1] for ensemble in ensembles}
        return (
            series_counts == {1 + len(self.layout_.pollutants)}
            and len(self.weather_committees_) in (0, len(self.committees_))
            and self.drift_.shape == (recency.MAX_GAP_DAYS,)
        )


def prepare_training_features(
    history: pd.DataFrame, weather: pd.DataFrame | None, max_horizon: int
) -> FeatureBuilder:
    """Validate and screen the arguments of `Forecaster.fit`, and select the columns to use."""
    days = prepare_history(history)
    check_history_length(days, max_horizon)
    days.attrs = {"standard": (standard := resolve_standard(days))}
    days = screen_history(unify_editions(days, standard), standard).days
    check_history_length(days, max_horizon, "history without its invalid values")
    weather = None if weather is None else prepare_weather(weather, days, max_horizon)
    return FeatureBuilder(days, weather, select_schema(days, weather))


def check_params(forecaster: Forecaster) -> None:
    """Raise ValueError if ``days``, ``regressor`` or ``interval`` of ``forecaster`` is invalid."""
    check_integer("days", forecaster.days, 1, MAX_HORIZON)
    check_regressor(forecaster.regressor)
    _check_interval(forecaster.interval)


def check_history_length(days: pd.DataFrame, max_horizon: int, description: str = "history") -> None:
    """Raise ValueError if ``days`` gives fewer than MIN_TRAINING_ROWS rows for some horizon."""
    has_aqi, min_count = days["aqi"].notna().to_numpy(), MIN_TRAINING_ROWS + max_horizon
    requirement = f"A {max_horizon}-day forecast needs at least {min_count} days with an AQI"
    if has_aqi.sum() < min_count:
        raise ValueError(f"{requirement}, but the {description} has {has_aqi.sum()}. A year or more is best.")
    for lead in range(1, max_horizon + 1):
        if (pair_count := (has_aqi[lead:] & has_aqi[:-lead]).sum()) < MIN_TRAINING_ROWS:
            raise ValueError(
                f"{requirement}, and {MIN_TRAINING_ROWS} pairs of them that are {format_count(lead, 'day')} "
                f"apart, but gaps in the {description} leave {pair_count} such pairs."
            )


def _check_interval(interval: Any) -> float:
    return check_real("interval", interval, above=0, below=1)
