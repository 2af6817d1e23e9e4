"""A series as an annual cycle, plus the effect of the inputs known ahead, plus a smoothed remainder."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import signal

from fastmeta.forecasting.preprocessing.data import SeriesData
from fastmeta.forecasting.preprocessing.seasons import build_harmonics, find_seasons, fit_annual_cycle
from fastmeta.forecasting.preprocessing.smoother import Smoother, gather_targets, select_origins
from fastmeta.forecasting.preprocessing.timeline import DAY_SECONDS, Timeline
from fastmeta.forecasting.preprocessing.transform import ValueTransform
from fastmeta.forecasting.ridge import assign_folds, cross_fit_ridges

KNOT_QUANTILES = (0.2, 0.5, 0.75, 0.92)
EFFECT_PAIR_COUNT = 16_000
# Relative to the number of rows: for the inputs themselves, and for their hinges, lags and interactions.
EFFECT_PENALTIES = ((1e-4, 1e-3), (1e-4, 2e-2), (1e-4, 0.4), (1e-4, np.inf), (0.3, np.inf), (np.inf, np.inf))
# A series is stationary if the means of ten blocks have less than this fraction of its variance.
MAX_BLOCK_VARIANCE = 0.3
MIN_CYCLE_COUNT = 1.5


@dataclass
class InputScaler:
    """Fills each gap in the inputs with the last value, and standardizes them."""

    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray) -> Self:
        table = pd.DataFrame(inputs)
        std = table.std().where(table.max() > table.min(), np.inf)  # a constant input has no known effect
        return cls(table.mean().fillna(0).to_numpy(float), std.to_numpy(float))

    def transform(self, inputs: np.ndarray) -> np.ndarray:
        return np.nan_to_num((pd.DataFrame(inputs).ffill().to_numpy(float) - self.mean) / self.std)


@dataclass
class Decomposition:
    """The models of the parts of a series. All parts are on the scale of ``transform``."""

    timeline: Timeline
    transform: ValueTransform
    exogenous_scaler: InputScaler
    past_scaler: InputScaler
    annual_coefficients: np.ndarray
    knots: np.ndarray
    """(len(KNOT_QUANTILES), n_exogenous), standardized."""
    effect_coefficients: np.ndarray
    """For the columns of `_build_basis`."""
    smoother: Smoother
    is_stationary: bool
    calendar_periods: list[float]
    """Those of the day, week and year that the history repeats, and whose phases are therefore features."""

    @classmethod
    def fit(cls, timeline: Timeline, data: SeriesData, leads: np.ndarray) -> Self:
        """Fit for the error at ``leads``."""
        step_count = len(data.values)
        lags = [1, *(round(period) for period in timeline.list_calendar_periods()[:1])]
        transform = ValueTransform.fit(data.values, lags)
        scaled, positions = transform.apply(data.values), get_positions(timeline, data)[:step_count]
        annual_coefficients = fit_annual_cycle(scaled, positions, timeline.steps_per_year)
        remainder = scaled - _compute_annual_cycle(timeline, positions, annual_coefficients)
        exogenous_scaler = InputScaler.fit(data.exogenous[:step_count])
        blocks = pd.Series(remainder).groupby(np.arange(step_count) * 10 // step_count).mean()
        model = cls(
            timeline,
            transform,
            exogenous_scaler,
            InputScaler.fit(data.past_inputs),
            annual_coefficients,
            np.quantile(exogenous_scaler.transform(data.exogenous[:step_count]), KNOT_QUANTILES, axis=0),
            np.empty(0),
            Smoother.fit(remainder, find_seasons(remainder, timeline), leads),
            is_stationary=bool(blocks.var() < MAX_BLOCK_VARIANCE * np.nanvar(remainder)),
            calendar_periods=[
                p for p in timeline.list_calendar_periods() if MIN_CYCLE_COUNT * p <= step_count
            ],
        )
        if data.exogenous.size:
            basis, is_linear = model._build_basis(data)
            for _ in range(2):
                model._fit_effect(basis[:step_count], is_linear, remainder, leads)
                adjusted = remainder - basis[:step_count] @ model.effect_coefficients
                model.smoother = Smoother.fit(adjusted, find_seasons(adjusted, timeline), leads)
        return model

    def list_seasons(self) -> list[float]:
        """The period of each season in steps, including the annual cycle's."""
        annual = [self.timeline.steps_per_year] if self.annual_coefficients.size else []
        return [*self.smoother.periods.tolist(), *annual]

    def compute_effect(self, data: SeriesData) -> np.ndarray:
        """The annual cycle and the inputs' effect, for each row of ``data.exogenous``."""
        positions = get_positions(self.timeline, data)
        effect = _compute_annual_cycle(self.timeline, positions, self.annual_coefficients)
        if self.effect_coefficients.size:
            effect += np.einsum("ij,j->i", self._build_basis(data)[0], self.effect_coefficients)
        return effect

    def _build_basis(self, data: SeriesData) -> tuple[np.ndarray, np.ndarray]:
        """Piecewise linear functions of each input and of its recent mean, and which columns are linear.

        In a sub-daily series their coefficients vary with the time of day.
        """
        positions, inputs = (
            get_positions(self.timeline, data),
            self.exogenous_scaler.transform(data.exogenous),
        )
        day_steps = self.timeline.count_steps(DAY_SECONDS)
        annual = build_harmonics(
            positions, self.timeline.steps_per_year or 1, len(self.annual_coefficients) // 2
        )
        versions = (inputs, compute_ewma(inputs, max(day_steps / 8, 1)), np.vstack([inputs[:1], inputs[:-1]]))
        hinges = [np.maximum(version - knot, 0) for version in versions[:2] for knot in self.knots]
        columns = np.hstack([*versions, *hinges])
        if day_steps >= 8:
            waves = build_harmonics(positions, day_steps, 2)
            varying = np.hstack([inputs, *hinges[1:3], *hinges[5:7]])
            columns = np.hstack([columns, *(varying * wave[:, None] for wave in waves.T)])
        basis = np.hstack([annual, columns])
        return basis, np.arange(basis.shape[1]) < annual.shape[1] + inputs.shape[1]

    def _fit_effect(
        self, basis: np.ndarray, is_linear: np.ndarray, values: np.ndarray, leads: np.ndarray
    ) -> None:
        """Regress the smoother's forecast errors for ``values`` on its errors for each column of ``basis``.

        The smoother is linear, so this is the effect whose removal minimizes its squared error.
        """
        leads = np.unique(leads[np.linspace(0, len(leads) - 1, 4).round().astype(int)])
        origins = select_origins(values, self.smoother.periods.tolist(), EFFECT_PAIR_COUNT // len(leads))

        def compute_errors(column: np.ndarray) -> np.ndarray:
            column = np.where(np.isnan(values), np.nan, column)
            forecasts = self.smoother.extrapolate(self.smoother.smooth(column, error_limit=0), origins, leads)
            return (gather_targets(column, origins, leads) - forecasts).ravel()

        errors = np.column_stack([compute_errors(column) for column in (values, *basis.T)])
        is_present = ~np.isnan(errors[:, 0])
        targets, design = errors[is_present, :1], errors[is_present, 1:]
        scales = np.maximum(np.sqrt(np.mean(design**2, axis=0)), 0.05)
        penalties = [len(design) * np.where(is_linear, *pair) for pair in EFFECT_PENALTIES]
        folds = assign_folds(np.repeat(origins, len(leads))[is_present], leads[-1])
        coefficients, predictions = cross_fit_ridges(design / scales, targets, folds, penalties)
        best = np.abs(predictions - targets).mean(axis=(1, 2)).argmin()
        self.effect_coefficients = coefficients[best, :, 0] / scales


def get_positions(timeline: Timeline, data: SeriesData) -> np.ndarray:
    """The steps from tick 0 to each row of ``data.exogenous``, which give the phase of calendar periods."""
    return data.first_tick / timeline.step + np.arange(len(data.exogenous))


def compute_ewma(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of the rows up to each row of ``values``, which has no NaN."""
    denominator = [1, -(0.5 ** (1 / half_life))]
    totals = signal.lfilter([1], denominator, np.ones(len(values)))
    return (signal.lfilter([1], denominator, values, axis=0).T / totals).T


def _compute_annual_cycle(timeline: Timeline, positions: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    harmonics = build_harmonics(positions, timeline.steps_per_year or 1, len(coefficients) // 2)
    return np.einsum("ij,j->i", harmonics, coefficients)
