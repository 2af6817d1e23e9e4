"""Exponential smoothing: the first forecast, which the learnt models correct, and the filler of gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from fastmeta.kernels.smoothing import SEASON_COLUMN, SEASON_GAIN, extrapolate_into, smooth_into

ERROR_LIMIT = 6.0
MAX_FITTED_STEPS = 12_000
MAX_FITTED_PAIRS = 12_000
MAX_EVALUATIONS = 120
# Logits of the level gain, trend gain, damping, autocorrelation, signal gain and each season's gain. The
# first is the centre of the prior; the others suit a stationary series, a finely sampled one, and random
# walks without and with drift.
STARTS = np.array(
    [
        (-0.8, -3.5, 4.5, 1, 0, -1.5),
        (-5, -4, 0, 0.5, 1.5, -2.5),
        (-6, -4, 0, 3.5, 2, -2),
        (-7, -4, 0, 5.5, 1, -4),
        (-2.5, -4, 6, 3, 1, -2),
    ]
)
# On the squared distance of the logits from the prior, against the independent count times the log error.
PRIOR_PENALTY = 0.08


@dataclass
class Smoother:
    """The seasons' ``periods`` and the ``parameters`` of `fastmeta.kernels.smoothing`."""

    periods: np.ndarray
    parameters: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, periods: list[int], leads: np.ndarray) -> Self:
        """Minimize the mean over ``leads`` of the log of the mean absolute error."""
        values = values[-max(MAX_FITTED_STEPS, 6 * max(periods, default=0)) :]
        leads = leads[np.unique(np.linspace(0, len(leads) - 1, 8).round().astype(int))]
        origins = select_origins(values, periods, MAX_FITTED_PAIRS // len(leads))
        targets, smoother = (
            gather_targets(values, origins, leads),
            cls(np.array(periods, np.int64), STARTS[0]),
        )
        is_present = ~np.isnan(targets)
        targets, counts = np.nan_to_num(targets), np.maximum(is_present.sum(axis=0), 1)
        starts = STARTS[:, np.minimum(np.arange(SEASON_GAIN + len(periods)), SEASON_GAIN)]
        penalty = PRIOR_PENALTY * np.sqrt(leads[-1]) / len(values)
        initial_state = smoother._estimate_initial_state(values)

        def compute_cost(logits: np.ndarray) -> float:
            smoother.parameters = special.expit(logits)
            states = smoother._filter_states(values, initial_state, ERROR_LIMIT)
            errors = np.abs(smoother.extrapolate(states, origins, leads) - targets)
            mean_errors = np.einsum("ij,ij->j", errors, is_present) / counts
            return np.log(mean_errors + 1e-12).mean() + penalty * np.square(logits - starts[0]).sum()

        start = min(starts, key=compute_cost)
        simplex = np.vstack([start, start + 1.5 * np.eye(len(start))])
        options = {"initial_simplex": simplex, "maxfev": MAX_EVALUATIONS, "xatol": 0.3, "fatol": 3e-4}
        result = optimize.minimize(compute_cost, start, method="Nelder-Mead", options=options)
        smoother.parameters = special.expit(result.x)
        return smoother

    def smooth(self, values: np.ndarray, error_limit: float = ERROR_LIMIT) -> np.ndarray:
        """The states after each of ``values``. With an ``error_limit`` of 0 they are linear in ``values``."""
        return self._filter_states(values, self._estimate_initial_state(values), error_limit)

    def extrapolate(self, states: np.ndarray, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(n_origins, n_leads): the forecasts from the rows ``origins`` of ``states``."""
        forecasts = np.empty((len(origins), len(leads)))
        origins, leads = (np.ascontiguousarray(rows, dtype=np.int64) for rows in (origins, leads))
        extrapolate_into(states, self.periods, self.parameters, origins, leads, forecasts)
        return forecasts

    def _filter_states(
        self, values: np.ndarray, initial: tuple[float, float], error_limit: float
    ) -> np.ndarray:
        states = np.empty((len(values), SEASON_COLUMN + len(self.periods)))
        smooth_into(np.array(values), self.periods, self.parameters, *initial, error_limit, states)
        return states

    def _estimate_initial_state(self, values: np.ndarray) -> tuple[float, float]:
        """The level and trend before the first value, from the means of the first two cycles."""
        period = int(self.periods.max(initial=1))
        first, second = values[:period], values[period : 2 * period]
        changes = second - first[: len(second)]
        changes, first = changes[~np.isnan(changes)], first[~np.isnan(first)]
        trend = float(changes.mean()) / period if period > 1 and 2 * len(changes) > period else 0.0
        level = float(first.mean()) if len(first) else float(values[np.isnan(values).argmin()])
        return level - trend * (period + 1) / 2, trend

    def _has_consistent_shapes(self) -> bool:
        return (
            self.periods.dtype == np.int64
            and self.parameters.shape == (SEASON_GAIN + len(self.periods),)
            and bool(np.all(self.periods > 1))
        )


def select_origins(values: np.ndarray, periods: list[int], max_count: int) -> np.ndarray:
    """Up to ``max_count`` ascending rows with a value, after the smoother's first cycles.

    They are spread by the golden ratio, since a constant stride could miss phases of a season.
    """
    period = max(periods, default=2)
    rows = np.flatnonzero(~np.isnan(values[:-1]))
    first_row = max(period, min(2 * period, len(values) // 5))
    rows = rows[rows >= min(first_row, rows[len(rows) // 2])]
    if len(rows) <= max_count:
        return rows
    return rows[np.arange(len(rows)) * 0.6180339887498949 % 1 < max_count / len(rows)]


def gather_targets(values: np.ndarray, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """(n_origins, n_leads): the values at each lead, or NaN past the end."""
    return np.append(values, np.nan)[np.minimum(origins[:, None] + leads, len(values))]
