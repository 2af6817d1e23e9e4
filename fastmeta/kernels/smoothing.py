"""Additive exponential smoothing with a damped trend, several seasons and autocorrelated residuals.

The model is that of Taylor, "Short-term electricity demand forecasting using double seasonal exponential
smoothing" (2003), with noise added to the residual: its signal is the part that persists.
``parameters`` holds the entries named below, then one gain for each season.
``states`` is (n_steps, SEASON_COLUMN + n_seasons), and its row t depends on no value after step t, except
within the first two cycles of the longest season, which give the initial level and trend.
"""

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats, Ints

LEVEL_GAIN, TREND_GAIN, DAMPING, AUTOCORRELATION, SIGNAL_GAIN, SEASON_GAIN = range(6)
LEVEL_COLUMN, TREND_COLUMN, RESIDUAL_COLUMN, SIGNAL_COLUMN, SEASON_COLUMN = range(5)
SCALE_GAIN = 0.1


@kernel(allocates=False)
def smooth_into(
    values: Floats,
    periods: Ints,
    parameters: Floats,
    level: float,
    trend: float,
    error_limit: float,
    states: Floats,
) -> None:
    """Filter ``values`` (n_steps,), which may be NaN, from the initial ``level`` and ``trend``.

    ``periods`` is ascending. An error is clipped at ``error_limit`` times the recent mean absolute error;
    0 disables that, and makes the filter linear in ``values``.
    """
    signal, scale = 0.0, 0.0
    warmup_count = periods[len(periods) - 1] if len(periods) else 0
    for t in range(len(values)):
        level += trend
        signal *= parameters[AUTOCORRELATION]
        seasonal = 0.0
        for k in range(len(periods)):
            states[t, SEASON_COLUMN + k] = states[t - periods[k], SEASON_COLUMN + k] if t >= periods[k] else 0
            seasonal += states[t, SEASON_COLUMN + k]
        error = values[t] - level - seasonal
        if np.isnan(error):
            residual = signal
        else:
            remainder = error
            if error_limit > 0 and scale > 0 and t > warmup_count + 1 / SCALE_GAIN:
                remainder = min(max(error, -error_limit * scale), error_limit * scale)
            scale += SCALE_GAIN * (abs(error) - scale)
            residual = error - remainder
            # Each gain starts as that of a running mean, so the initial states are soon forgotten.
            if t >= warmup_count:
                change = max(parameters[LEVEL_GAIN], 1 / (t + 1)) * remainder
                level += change
                trend += max(parameters[TREND_GAIN], 1 / (t + 4)) * change
                remainder -= change
            for k in range(len(periods)):
                change = max(parameters[SEASON_GAIN + k], 1 / (1 + t // periods[k])) * remainder
                states[t, SEASON_COLUMN + k] += change
                remainder -= change
            residual += remainder
            signal += parameters[SIGNAL_GAIN] * (residual - signal)
        if t >= warmup_count:
            trend *= parameters[DAMPING]
        states[t, LEVEL_COLUMN], states[t, TREND_COLUMN] = level, trend
        states[t, RESIDUAL_COLUMN], states[t, SIGNAL_COLUMN] = residual, signal


@kernel(allocates=False)
def extrapolate_into(
    states: Floats, periods: Ints, parameters: Floats, origins: Ints, leads: Ints, forecasts: Floats
) -> None:
    """Set ``forecasts`` (n_origins, n_leads) to the forecast of step origins[i] + leads[j]."""
    damping = parameters[DAMPING]
    for j in range(len(leads)):
        lead = float(leads[j])
        trend_factor = lead if damping == 1 else (1 - damping**lead) / (1 - damping)
        signal_factor = parameters[AUTOCORRELATION] ** lead
        for i in range(len(origins)):
            row = origins[i]
            forecasts[i, j] = (
                states[row, LEVEL_COLUMN]
                + trend_factor * states[row, TREND_COLUMN]
                + signal_factor * states[row, SIGNAL_COLUMN]
            )
        for k in range(len(periods)):
            lag = -leads[j] % periods[k]
            for i in range(len(origins)):
                if origins[i] >= lag:
                    forecasts[i, j] += states[origins[i] - lag, SEASON_COLUMN + k]
