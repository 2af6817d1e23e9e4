"""The simple forecasts that a backtest reports beside the ensemble's."""

import numpy as np
import pandas as pd

from fastmeta.forecasting.preprocessing.data import SeriesData
from fastmeta.forecasting.preprocessing.decomposition import Decomposition, get_positions
from fastmeta.forecasting.preprocessing.seasons import build_harmonics
from fastmeta.forecasting.preprocessing.smoother import select_origins
from fastmeta.forecasting.ridge import fit_ridge, predict_ridge
from fastmeta.forecasting.scaling import ScaledFeatures

CLIMATOLOGY_RADIUS_DAYS = 15
# Small, and needed only because some features are differences of others.
LINEAR_PENALTY = 5.0
LINEAR_LAG_COUNT = 12
MAX_LINEAR_ORIGINS = 1500


def compute_climatology(
    history: pd.Series, dates: pd.DatetimeIndex, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each of ``dates``, the median of ``history`` and the fraction of it above ``threshold``.

    Both use the values within CLIMATOLOGY_RADIUS_DAYS of that day of the year, or all if none are.
    """
    history = history.dropna()
    values, history_days = history.to_numpy(), history.index.day_of_year.to_numpy()
    target_days, inverse = np.unique(dates.day_of_year, return_inverse=True)
    distances = np.abs(target_days[:, None] - history_days)
    is_near = np.minimum(distances, 365 - distances) <= CLIMATOLOGY_RADIUS_DAYS
    samples = [values[mask] if mask.any() else values for mask in is_near]
    medians, fractions = np.array([(np.median(sample), np.mean(sample > threshold)) for sample in samples]).T
    return medians[inverse], fractions[inverse]


def predict_linear_baseline(train: ScaledFeatures, targets: np.ndarray, test: ScaledFeatures) -> np.ndarray:
    """Forecasts for ``test``, by linear regression of the change from ``train.current`` to ``targets``.

    ``targets`` is (n_train_rows, n_series), and only its first column is forecast.
    """
    coefficients = fit_ridge(train.inputs, targets[:, :1] - train.current[:, :1], LINEAR_PENALTY)
    return test.current[:, 0] + predict_ridge(coefficients[:, 0], test.inputs)


def predict_seasonal_naive(
    values: np.ndarray, origins: np.ndarray, leads: np.ndarray, period: int
) -> np.ndarray:
    """(n_origins, n_leads): the last value at each target's phase, or else the last value.

    With a ``period`` of 1 this is the naive forecast. ``values`` must start with a value.
    """
    series = pd.Series(values)
    by_phase = series.groupby(np.arange(len(values)) % period).ffill().fillna(series.ffill()).to_numpy()
    return by_phase[np.maximum(origins[:, None] - -leads % period, 0)]


def select_naive_period(values: np.ndarray, periods: list[int], horizon: int) -> int:
    """The one of ``periods`` whose seasonal naive forecast has the lowest error on ``values``, or 1."""
    series = pd.Series(values)
    errors = {period: series.diff(period * (1 + horizon // (2 * period))).abs().mean() for period in periods}
    return min((period for period in errors if errors[period] >= 0), key=errors.__getitem__, default=1)


def predict_linear_lags(
    model: Decomposition, data: SeriesData, train_count: int, origins: np.ndarray, horizon: int
) -> np.ndarray:
    """(n_origins, horizon): a linear regression for each lead, fitted to the first ``train_count`` steps.

    Its inputs are the last values, the last cycle of each season, the calendar and the other inputs.
    """
    scaled, periods = model.transform.apply(data.values), model.smoother.periods.tolist()
    filled, exogenous = pd.Series(scaled).ffill().to_numpy(), model.exogenous_scaler.transform(data.exogenous)
    positions = get_positions(model.timeline, data)
    ahead = np.hstack(
        [exogenous, *(build_harmonics(positions, period, 2) for period in model.calendar_periods)]
    )
    train = select_origins(scaled[:train_count], periods, MAX_LINEAR_ORIGINS)
    rows = np.concatenate([train, origins])
    lags = np.array([*range(min(LINEAR_LAG_COUNT, train_count // 10)), *periods])
    past_inputs = model.past_scaler.transform(data.past_inputs)
    known = np.hstack([filled[np.maximum(rows[:, None] - lags, 0)], past_inputs[rows], exogenous[rows]])
    outcomes = np.append(scaled[:train_count], np.full(horizon, np.nan))
    forecasts = np.empty((len(origins), horizon))
    for lead in range(1, horizon + 1):
        cycles = [filled[np.maximum(rows - -lead % period, 0)] for period in periods]
        inputs = np.column_stack([known, ahead[rows + lead], *cycles])
        changes = (outcomes[train + lead] - filled[train])[:, None]
        coefficients = fit_ridge(inputs[: len(train)], changes, LINEAR_PENALTY / 100)
        forecasts[:, lead - 1] = filled[origins] + predict_ridge(coefficients[:, 0], inputs[len(train) :])
    return model.transform.clip_forecasts(model.transform.invert(forecasts), data.values, origins)
