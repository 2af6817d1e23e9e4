"""The three stages of a series' forecast: the smoother, the direct regression and the ensemble.

Each stage predicts the error of the one before it, and is trained on out-of-sample errors. The ensemble has
a row for each pair of origin and lead, with errors divided by the typical error at their lead.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled
from fastmeta.forecasting.direct import DirectRegression
from fastmeta.forecasting.ensemble import Ensemble, TrainingSample
from fastmeta.forecasting.members import MemberFactory
from fastmeta.forecasting.preprocessing.data import SeriesData
from fastmeta.forecasting.preprocessing.decomposition import Decomposition
from fastmeta.forecasting.preprocessing.lags import COVARIATE_KINDS, LagFeatures
from fastmeta.forecasting.preprocessing.smoother import gather_targets, select_origins
from fastmeta.forecasting.preprocessing.timeline import Timeline
from fastmeta.forecasting.ridge import assign_folds
from fastmeta.forecasting.scaling import FeatureScaler

# A longer horizon is fitted at this many leads, and interpolated between them.
MAX_LEAD_COUNT = 24
MAX_ORIGIN_COUNT = 10_000
MAX_PAIR_COUNT = 6000
PAIRS_PER_ORIGIN = 2
# The mean error that the ensemble's penalties are designed for.
ENSEMBLE_ERROR = 0.25
# Smaller than the AQI's search. An LSSVM adds nothing to the direct regression's hidden layer.
NETWORK_PARAMS = {"population": 4, "generations": 1, "epochs": 25, "hidden": 12}
# Forecasts are made in batches of about this many, which bounds the memory of a backtest.
BATCH_SIZE = 100_000
# The intervals are rescaled so that this central interval would have held for the last replayed forecasts.
REPLAY_INTERVAL, REPLAY_COUNT = 0.8, 80
HALF_ADAPTATION_COUNT, MAX_ADAPTATION = 8, 3.0
MIN_ORIGIN_COUNT = 8
MATURE_CYCLE_COUNT = 12


@dataclass
class SeriesModel:
    """The fitted stages. Every array of values is on the scale of ``decomposition.transform``."""

    decomposition: Decomposition
    leads: np.ndarray
    """The ascending leads that were fitted. The last is the horizon."""
    direct: DirectRegression
    error_scales: np.ndarray
    """For each of ``leads``, the factor from the ensemble's targets to the scaled series."""
    ensemble: Ensemble
    end_tick: int
    """The tick of the first step after the training data."""

    @classmethod
    def fit(
        cls, timeline: Timeline, data: SeriesData, horizon: int, regressor: Any, seed: int, pool: ThreadPool
    ) -> Self:
        leads, rng = _select_leads(horizon), np.random.default_rng(seed)
        decomposition = Decomposition.fit(timeline, data, leads)
        raise_if_cancelled()
        lags = LagFeatures(decomposition, data, horizon)
        origins = select_origins(lags.scaled, decomposition.smoother.periods.tolist(), MAX_ORIGIN_COUNT)
        origins = origins[~np.isnan(gather_targets(lags.scaled, origins, leads)).all(axis=1)]
        if len(origins) < MIN_ORIGIN_COUNT:
            raise ValueError(
                f"series is too short: its gaps leave {len(origins)} values that have another within "
                f"horizon={horizon} steps, and at least {MIN_ORIGIN_COUNT} are needed."
            )
        baseline, actual = lags.predict_baseline(origins, leads), gather_targets(lags.scaled, origins, leads)
        folds, span = assign_folds(origins, horizon), origins[-1] - origins[0] + 1
        # In its first cycles the smoother makes errors that it will not make later.
        maturity = min(span / (MATURE_CYCLE_COUNT * decomposition.smoother.periods.max(initial=1)), 1)
        independent_counts = maturity**2 * np.minimum(span / leads, len(origins))
        direct, correction = DirectRegression.fit(
            *lags.build_origin_inputs(origins), actual - baseline, folds, independent_counts, rng
        )
        raise_if_cancelled()
        residuals = actual - baseline - correction
        is_present = ~np.isnan(residuals)
        magnitudes = pd.DataFrame(np.abs(residuals))
        # The quantile suits the intervals, but is 0 for a series that is mostly constant.
        typical_errors = np.fmax(magnitudes.quantile(0.8) / 1.6, magnitudes.mean() / 2).bfill().to_numpy()
        error_scales = np.fmax(np.fmax.accumulate(typical_errors), 1e-9) / ENSEMBLE_ERROR

        candidates = np.flatnonzero(is_present)
        pair_count = min(len(candidates), MAX_PAIR_COUNT, max(PAIRS_PER_ORIGIN * len(origins), 1000))
        pairs = np.unravel_index(np.sort(rng.choice(candidates, pair_count, replace=False)), residuals.shape)
        rows, columns = pairs
        features = lags.build_pair_features(origins[rows], leads[columns], baseline[pairs], correction[pairs])
        slopes = decomposition.transform.compute_slope(baseline[pairs] + correction[pairs])
        sample = TrainingSample(
            folds[rows], max(pair_count * np.sqrt(horizon) / span, 1.0), slopes * error_scales[columns]
        )
        all_rows, targets = np.arange(pair_count), residuals[pairs] / error_scales[columns]
        scaler = FeatureScaler.fit(features, all_rows, {}, COVARIATE_KINDS)
        factory = MemberFactory(regressor, seed, NETWORK_PARAMS)
        ensemble, _ = Ensemble.fit(scaler, features, targets[:, None], all_rows, factory, pool, sample)
        end_tick = data.first_tick + len(data.values) * timeline.step
        return cls(decomposition, leads, direct, error_scales, ensemble, end_tick)

    @property
    def horizon(self) -> int:
        return int(self.leads[-1])

    def predict(
        self, data: SeriesData, origins: np.ndarray, leads: np.ndarray, interval: float
    ) -> np.ndarray:
        """(3, n_origins, n_leads): the median, and the lower and upper end of the central ``interval``."""
        lags, transform = LagFeatures(self.decomposition, data, self.horizon), self.decomposition.transform
        batches = np.array_split(origins, min(len(origins), 1 + len(origins) * len(leads) // BATCH_SIZE))
        median, scale = np.hstack([self._predict_scaled(lags, batch, leads) for batch in batches])
        scale *= self._compute_gap_factors(data, origins, leads) * self._adapt_scales(
            lags, data, origins, leads
        )
        quantiles = np.array([0, *self._compute_error_quantiles(interval)])[:, None, None]
        return transform.clip_forecasts(transform.invert(median + quantiles * scale), data.values, origins)

    def _predict_scaled(self, lags: LagFeatures, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(2, n_origins, n_leads): the median and the scale of its error."""
        raise_if_cancelled()
        interpolation = _build_interpolation(self.leads, leads)
        baseline = lags.predict_baseline(origins, leads)
        correction = self.direct.predict(lags.build_origin_inputs(origins)[0]) @ interpolation
        features = lags.build_pair_features(
            np.repeat(origins, len(leads)), np.tile(leads, len(origins)), baseline.ravel(), correction.ravel()
        )
        forecast = self.ensemble.predict(features, np.arange(baseline.size))
        result = np.reshape(forecast[:2], (2, *baseline.shape)) * (self.error_scales @ interpolation)
        result[0] += baseline + correction
        return result

    def _compute_error_quantiles(self, interval: float) -> list[float]:
        return [self.ensemble.calibration.compute_quantile((1 + sign * interval) / 2) for sign in (-1, 1)]

    def _compute_gap_factors(self, data: SeriesData, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """How much the error grows because the last value is older than the origin."""
        last_rows = np.maximum.accumulate(np.where(np.isnan(data.values), 0, np.arange(len(data.values))))
        distances = (origins - last_rows[origins])[:, None] + leads
        scales = np.interp(distances, self.leads, self.error_scales)
        # Beyond the horizon it grows as a random walk's does, up to that of knowing only the mean.
        limit = max(1 / ENSEMBLE_ERROR, self.error_scales[-1]) if self.decomposition.is_stationary else np.inf
        scales = np.minimum(scales * np.sqrt(np.maximum(distances / self.horizon, 1)), limit)
        return scales / np.interp(leads, self.leads, self.error_scales)

    def _adapt_scales(
        self, lags: LagFeatures, data: SeriesData, origins: np.ndarray, leads: np.ndarray
    ) -> np.ndarray:
        """Factors for the scale, from replayed forecasts that lie between the fit and the origin."""
        stride, step = self.horizon // 2 + 1, self.decomposition.timeline.step
        replayed = np.arange(
            (self.end_tick - data.first_tick) // step, origins[-1] - self.horizon + 1, stride
        )
        first_row = max(
            origins[0] - self.horizon - stride * REPLAY_COUNT, *self.decomposition.smoother.periods, 0
        )
        if not len(replayed := replayed[replayed >= first_row]):
            return np.ones((len(origins), len(leads)))
        checked_leads = np.unique(np.geomspace(1, self.horizon, 6).round().astype(int))
        median, scale = self._predict_scaled(lags, replayed, checked_leads)
        errors = (gather_targets(lags.scaled, replayed, checked_leads) - median) / scale
        errors[np.isnan(data.values[replayed])] = np.nan
        lower, upper = self._compute_error_quantiles(REPLAY_INTERVAL)
        windows = pd.DataFrame(np.maximum(errors / lower, errors / upper)).rolling(
            REPLAY_COUNT, min_periods=1
        )
        counts = windows.count().fillna(0).to_numpy()
        ratios = windows.quantile(REPLAY_INTERVAL).fillna(1).clip(1 / MAX_ADAPTATION, MAX_ADAPTATION)
        logs = np.log(ratios.to_numpy()) * counts / (counts + HALF_ADAPTATION_COUNT)
        logs = np.vstack([np.zeros(len(checked_leads)), (logs + logs.mean(axis=1, keepdims=True)) / 2])
        verified_counts = np.searchsorted(replayed, origins - self.horizon, side="right")
        return np.exp(logs[verified_counts] @ _build_interpolation(checked_leads, leads))

    def _has_consistent_shapes(self) -> bool:
        return self.leads.shape == self.error_scales.shape == self.direct.coefficients.shape[1:]


def _build_interpolation(knots: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """(n_knots, n_leads): the matrix that interpolates linearly from values at ``knots``."""
    return np.array([np.interp(leads, knots, unit) for unit in np.eye(len(knots))])


def _select_leads(horizon: int) -> np.ndarray:
    """All leads up to ``horizon`` or, if they are too many, some that are denser at the start."""
    if horizon <= MAX_LEAD_COUNT:
        return np.arange(1, horizon + 1)
    fractions = np.linspace(0, 1, MAX_LEAD_COUNT) ** 1.7
    return 1 + np.arange(MAX_LEAD_COUNT) + np.round((horizon - MAX_LEAD_COUNT) * fractions).astype(int)
