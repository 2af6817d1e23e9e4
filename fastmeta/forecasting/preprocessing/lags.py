"""Lag features. Each uses the series and its past inputs up to the origin, and exogenous ones to the target.

Model files depend on the order and meaning of these columns, so they must never change.
"""

import numpy as np

from fastmeta.forecasting.preprocessing.data import SeriesData
from fastmeta.forecasting.preprocessing.decomposition import Decomposition, compute_ewma, get_positions
from fastmeta.forecasting.preprocessing.seasons import build_harmonics
from fastmeta.forecasting.scaling import CURRENT_KIND, Features
from fastmeta.kernels.smoothing import LEVEL_COLUMN, RESIDUAL_COLUMN, SEASON_COLUMN, TREND_COLUMN

# The edges of the windows of lags whose means are features: single lags first, then ever wider ones.
WINDOW_EDGES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 54, 80, 120, 180, 270, 400, 600, 900)
# The last cycle of the shortest season is described by this many window means.
CYCLE_WINDOW_COUNT = 12
# The kinds of pair features that predict the scale of the error.
COVARIATE_KINDS = ("volatility", "level", "calendar", "lead")


class LagFeatures:
    """Builds the smoother's forecasts, and the features that correct them, for any origins of ``data``.

    An origin is the row of the last value that a forecast may use. ``horizon`` limits the lags' length.
    """

    def __init__(self, model: Decomposition, data: SeriesData, horizon: int) -> None:
        self._model, self._periods, self._horizon = model, model.smoother.periods.tolist(), horizon
        self._positions, self._effect = get_positions(model.timeline, data), model.compute_effect(data)
        self._exogenous = model.exogenous_scaler.transform(data.exogenous)
        self._past_inputs = model.past_scaler.transform(data.past_inputs)
        self.scaled = model.transform.apply(data.values)
        remainder = self.scaled - self._effect[: len(self.scaled)]
        self._states = model.smoother.smooth(remainder)
        # These three are the smoother's estimates in a gap, and exact elsewhere.
        self._seasonal = self._states[:, SEASON_COLUMN:].sum(axis=1)
        self._adjusted = self._states[:, LEVEL_COLUMN] + self._states[:, RESIDUAL_COLUMN]
        self._filled = self._adjusted + self._seasonal
        rows = np.arange(len(remainder) - 1)
        errors = remainder[1:] - model.smoother.extrapolate(self._states, rows, np.array([1]))[:, 0]
        self._errors, self._has_error = np.append(0, np.nan_to_num(errors)), np.append(0, ~np.isnan(errors))
        self._span = max(horizon, min(self._periods, default=1), 7)
        self._calendar_periods = model.calendar_periods

    def predict_baseline(self, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(n_origins, n_leads): the smoother's forecasts, with the annual cycle and the inputs' effect."""
        forecasts = self._model.smoother.extrapolate(self._states, origins, leads)
        return forecasts + self._effect[origins[:, None] + leads]

    def build_origin_inputs(self, origins: np.ndarray) -> tuple[np.ndarray, int]:
        """(n_origins, n_inputs), and how many of its last columns give the phase of a period."""
        adjusted, states = self._adjusted, self._states[origins]
        edges = {edge for edge in WINDOW_EDGES if edge <= 8 * self._span}
        if self._periods:
            edges |= set(np.linspace(1, self._periods[0] + 1, CYCLE_WINDOW_COUNT + 1).astype(int).tolist())
        means = _compute_window_means(adjusted, origins, np.array([0, *sorted(edges)]))
        # The gap to a slow mean grows without bound in a series with a trend.
        factors = (1, 4, 30) if self._model.is_stationary else (1,)
        slow_means = [compute_ewma(adjusted, factor * self._span)[origins] for factor in factors]
        columns = [
            np.diff(means, axis=1),
            adjusted[origins, None] - np.column_stack(slow_means),
            states[:, [TREND_COLUMN, RESIDUAL_COLUMN]],
            *(self._compute_volatility(half_life)[origins] for half_life in (self._span / 4, 2 * self._span)),
        ]
        if self._model.is_stationary:
            columns += [adjusted[origins], self._filled[origins] + self._effect[origins]]
        input_edges = np.unique([0, 1, 2, 3, self._span // 2 + 1, self._span + 1, 4 * self._span])
        for column in (*self._past_inputs.T, *self._exogenous[: len(adjusted)].T):
            columns.append(_compute_window_means(column, origins, input_edges))
        phases = [np.empty((len(origins), 0))]
        phases += [build_harmonics(self._positions[origins], period, 2) for period in self._calendar_periods]
        for index, period in enumerate(self._periods):
            if period not in self._calendar_periods:  # its phase shows in the seasonal values that come next
                lags = np.unique(np.linspace(0, min(period, 2 * self._span), 6, endpoint=False).astype(int))
                season = self._states[:, SEASON_COLUMN + index]
                phases.append(_compute_window_means(season, origins, np.append(period - lags, 0)[::-1]))
        return np.column_stack(columns + phases), sum(phase.shape[1] for phase in phases)

    def build_pair_features(
        self, origins: np.ndarray, leads: np.ndarray, baseline: np.ndarray, correction: np.ndarray
    ) -> Features:
        """Features of forecasts, from arrays of one length. ``correction`` is what the origin inputs add."""
        targets = origins + leads
        forecast = baseline + correction - self._effect[targets]
        features = {
            (CURRENT_KIND, "residual"): np.zeros(len(origins)),
            ("lead", "log"): np.log(leads),
            ("forecast", "correction"): correction,
            ("forecast", "change"): forecast - self._filled[origins],
            ("forecast", "effect"): self._effect[targets] - self._effect[origins],
            ("error", "last"): self._errors[origins],
            ("error", "residual"): self._states[origins, RESIDUAL_COLUMN],
        }
        for name, factor in (("short", 0.15), ("medium", 1), ("long", 4)):
            half_life = factor * self._span
            features["anomaly", name] = (self._adjusted - compute_ewma(self._adjusted, half_life))[origins]
            features["volatility", name] = self._compute_volatility(half_life)[origins]
        if self._model.is_stationary:
            features["level", "forecast"] = baseline + correction
            features["level", "squared"] = np.square(baseline + correction)
        features |= self._build_seasonal_features(origins, leads, forecast)
        for period in self._calendar_periods:
            waves = build_harmonics(self._positions[targets], period, 2)
            features |= {("calendar", f"{period:g}:{index}"): wave for index, wave in enumerate(waves.T)}
        for index, column in enumerate(self._exogenous.T):
            features["ahead", str(index)] = column[targets]
            features["ahead_change", str(index)] = column[targets] - column[origins]
            features["ahead_mean", str(index)] = compute_ewma(column, self._span / 4)[targets]
        for index, column in enumerate(self._past_inputs.T):
            features["past", str(index)] = column[origins]
            features["past_mean", str(index)] = compute_ewma(column, self._span / 4)[origins]
        return features

    def _build_seasonal_features(
        self, origins: np.ndarray, leads: np.ndarray, forecast: np.ndarray
    ) -> Features:
        """For each season, what happened at the target's phase in the last cycles."""
        features = {}
        for index, period in enumerate(self._periods):
            rows, name = np.maximum(origins - -leads % period, 0), str(index)
            season, earlier = self._states[:, SEASON_COLUMN + index], np.maximum(rows - period, 0)
            before, after = (np.maximum(origins - -(leads + shift) % period, 0) for shift in (-1, 1))
            features["cycle", name] = self._filled[rows] - forecast
            features["cycle_before", name] = self._filled[earlier] - forecast
            features["cycle_origin", name] = (
                self._filled[origins] - self._filled[np.maximum(origins - period, 0)]
            )
            features["season", name] = season[rows]
            features["season_slope", name] = season[after] - season[before]
            features["season_curve", name] = season[after] + season[before] - 2 * season[rows]
            if index == 0:
                cycles = [np.maximum(rows - count * period, 0) for count in range(7)]
                features["cycle_median", name] = np.median(self._filled[cycles], axis=0) - forecast
                features["volatility", "phase"] = np.sqrt(self._filled[cycles].std(axis=0))
        return features

    def _compute_volatility(self, half_life: float) -> np.ndarray:
        """The square root of the recent mean absolute one-step error."""
        total, count = compute_ewma(np.column_stack([np.abs(self._errors), self._has_error]), half_life).T
        return np.sqrt(total / np.maximum(count, 1e-300))


def _compute_window_means(values: np.ndarray, origins: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Column j has the mean of the lags edges[j] to edges[j + 1] - 1. Earlier rows repeat the first."""
    sums = np.cumsum(np.concatenate([np.zeros(edges[-1]), values - values[0]]))
    return values[0] - np.diff(sums[origins[:, None] + edges[-1] - edges], axis=1) / np.diff(edges)
