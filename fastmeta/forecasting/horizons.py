"""Which ensemble and feature row make each forecast, also when the latest observations are missing."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class ForecastPlan(NamedTuple):
    """One entry for each forecast, ordered by the row of issue and then by the horizon."""

    issue_rows: np.ndarray
    horizons: np.ndarray
    """Steps from the row of issue to the target."""
    feature_rows: np.ndarray
    leads: np.ndarray
    """Steps from the feature row to the target, which select the ensemble."""
    scale_factors: np.ndarray
    """For the scale of the error: above 1 if the target is beyond the last observation's longest lead."""


def format_issue_time() -> str:
    """The local time now, to the minute."""
    return f"{pd.Timestamp.now():%Y-%m-%d %H:%M}"


def compute_drift(series: np.ndarray, max_lag: int) -> np.ndarray:
    """The mean absolute change of ``series`` over 1 to ``max_lag`` steps: positive and non-decreasing."""
    values = pd.Series(series)
    return np.fmax.accumulate([values.diff(lag).abs().mean() for lag in range(1, max_lag + 1)]) + 1e-9


def plan_forecasts(
    rows: np.ndarray, max_horizon: int, is_observed: np.ndarray, drift: np.ndarray
) -> ForecastPlan:
    """Plan the horizons 1 to ``max_horizon`` for each of ``rows``. ``drift`` is from `compute_drift`.

    A forecast issued on an unobserved row starts from the last observed one, with a longer lead.
    """
    issue_rows, horizons = np.repeat(rows, max_horizon), np.tile(np.arange(1, max_horizon + 1), len(rows))
    last_observed = np.maximum.accumulate(np.where(is_observed, np.arange(len(is_observed)), 0))
    distances = issue_rows + horizons - last_observed[issue_rows]
    leads = np.minimum(distances, max_horizon)
    scale_factors = drift[np.minimum(distances, len(drift)) - 1] / drift[leads - 1]
    return ForecastPlan(issue_rows, horizons, issue_rows + horizons - leads, leads, scale_factors)
