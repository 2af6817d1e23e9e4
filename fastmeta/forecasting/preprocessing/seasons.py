"""Finding the seasons of a series. A season counts if the other cycles predict each cycle."""

import numpy as np
import pandas as pd
from scipy import fft, signal

from fastmeta.forecasting.preprocessing.timeline import HOUR_SECONDS, Timeline

MAX_SEASON_COUNT = 2
# The fraction of the detrended variance that a season must explain out of sample.
MIN_STRENGTH = 0.04
# A period that the calendar does not suggest was chosen among many, so it needs more evidence.
MIN_UNDATED_STRENGTH = 0.12
MAX_SEARCHED_STEPS = 20_000
COMMON_PERIODS = (24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 1008, 1440, 2016)
PEAK_COUNT = 4
MAX_ANNUAL_HARMONICS = 12
# Two cycles, less the days that a leap year or a late start removes.
MIN_ANNUAL_CYCLES = 1.9


def find_seasons(values: np.ndarray, timeline: Timeline) -> list[int]:
    """Up to MAX_SEASON_COUNT ascending periods, in steps: the calendar's, or else autocorrelation peaks."""
    periods = [timeline.count_steps(HOUR_SECONDS), *timeline.list_calendar_periods()]
    calendar = [int(period) for period in periods if period >= 2 and period.is_integer()]
    longest = max((period for period in calendar if 2 * period <= len(values)), default=0)
    values = values[-max(MAX_SEARCHED_STEPS, 8 * longest) :]
    seasons: list[int] = []
    for period in calendar:
        if 2 * period <= len(values):
            strength, remainder = _measure_season(values, period)
            if strength > MIN_STRENGTH:
                seasons, values = [*seasons, period], remainder
    return seasons[-MAX_SEASON_COUNT:] or _search_seasons(values)


def build_harmonics(positions: np.ndarray, period: float, count: int) -> np.ndarray:
    """(*positions.shape, 2 * count): the cosine and sine of each of the first ``count`` harmonics."""
    angles = (positions % period * (2 * np.pi / period))[..., None] * np.arange(1, count + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(*positions.shape, 2 * count)


def fit_annual_cycle(values: np.ndarray, positions: np.ndarray, period: float) -> np.ndarray:
    """Coefficients of `build_harmonics`, for as many harmonics as leave-one-year-out validation supports.

    A year of at most 13 steps is an ordinary season, and gets none.
    """
    if period <= 13 or len(values) < MIN_ANNUAL_CYCLES * period:
        return np.empty(0)
    block_length = max(int(period / 365), 1)  # daily means lose nothing of the annual cycle
    blocks = pd.DataFrame({"value": values, "position": positions}).groupby(
        np.arange(len(values)) // block_length
    )
    means = blocks.mean()
    targets = _remove_trend(means["value"].to_numpy(), round(period / block_length))
    is_present = ~np.isnan(targets)
    targets, centres = targets[is_present], means["position"].to_numpy()[is_present]
    design = build_harmonics(centres, period, min(MAX_ANNUAL_HARMONICS, int(period / 4)))
    years = ((centres - positions[0]) // period).astype(int)
    grams = np.array([design[years == year].T @ design[years == year] for year in np.unique(years)])
    moments = np.array([design[years == year].T @ targets[years == year] for year in np.unique(years)])
    gram, moment = grams.sum(axis=0) + np.eye(design.shape[1]), moments.sum(axis=0)
    best_count, best_error = 0, (1 - 2 * MIN_STRENGTH) * (targets @ targets)
    for count in range(2, design.shape[1] + 1, 2):
        slopes = np.linalg.solve((gram - grams)[:, :count, :count], (moment - moments)[:, :count, None])
        change = slopes.mT @ (grams[:, :count, :count] @ slopes - 2 * moments[:, :count, None])
        if (error := targets @ targets + change.sum()) < 0.99 * best_error:
            best_count, best_error = count, error
    return np.linalg.solve(gram[:best_count, :best_count], moment[:best_count])


def _remove_trend(values: np.ndarray, period: int) -> np.ndarray:
    """``values`` less their centred mean over ``period`` steps, which is extrapolated at both ends."""
    trend = pd.Series(values).rolling(period, min_periods=1).mean().to_numpy()[period - 1 :]
    if not (is_present := ~np.isnan(trend)).any():
        return values * np.nan
    centres, trend = np.flatnonzero(is_present) + (period - 1) / 2, trend[is_present]
    steps, slope = np.arange(len(values)), (trend[-1] - trend[0]) / max(centres[-1] - centres[0], 1)
    return values - np.interp(steps, centres, trend) - slope * (steps - np.clip(steps, *centres[[0, -1]]))


def _measure_season(values: np.ndarray, period: int) -> tuple[float, np.ndarray]:
    """The fraction of the variance that the other cycles' means explain, and ``values`` less the season."""
    detrended = _remove_trend(values, period)
    is_present, phases = ~np.isnan(detrended), np.arange(len(values)) % period
    if not is_present.any():
        return 0.0, values
    limit = 5 * np.quantile(np.abs(detrended[is_present]), 0.99)  # an outlier must not hide the season
    detrended = np.clip(np.nan_to_num(detrended), -limit, limit)
    sums, counts = (np.bincount(phases, weights)[phases] for weights in (detrended, is_present))
    errors = (detrended - (sums - detrended) / np.maximum(counts - 1, 1))[is_present]
    variance = detrended @ detrended
    strength = 1 - errors @ errors / variance if variance > 1e-18 * len(values) else 0.0
    return float(strength), values - sums / np.maximum(counts, 1)


def _search_seasons(values: np.ndarray) -> list[int]:
    """Test the autocorrelation's peaks, shortest first. A second season is a multiple of the first."""
    strengths = {period: _measure_season(values, period)[0] for period in _list_candidates(values)}
    # With few cycles, or few steps, a chance fit is stronger.
    strengths = {
        period: strength
        for period, strength in strengths.items()
        if strength > MIN_UNDATED_STRENGTH + max(1.5 * period, 8) / len(values)
    }
    if not strengths:
        return []
    best = max(strengths, key=strengths.__getitem__)
    first = min(p for p, strength in strengths.items() if best % p == 0 and strength > 0.3 * strengths[best])
    remainder = _measure_season(values, first)[1]
    multiples = {period for period in (*strengths, 7 * first) if period > first and period % first == 0}
    gains = {p: _measure_season(remainder, p)[0] for p in sorted(multiples) if 3 * p <= len(values)}
    second = max(gains, key=lambda period: gains[period] - 0.02 * period / first / 7, default=0)
    return [first, second] if gains.get(second, 0) > MIN_UNDATED_STRENGTH else [first]


def _list_candidates(values: np.ndarray) -> list[int]:
    """The lags of the main autocorrelation peaks of the detrended values and of their changes."""
    filled, candidates = pd.Series(values).interpolate(limit_direction="both").to_numpy(), set()
    for sample in (signal.detrend(filled), np.diff(filled)):
        spectrum = np.abs(fft.rfft(sample - sample.mean(), fft.next_fast_len(2 * len(sample)))) ** 2
        correlations = fft.irfft(spectrum, fft.next_fast_len(2 * len(sample)))[: len(values) // 3 + 2]
        peaks, properties = signal.find_peaks(correlations, height=0, prominence=0.05 * correlations[0])
        highest = peaks[np.argsort(-properties["peak_heights"], kind="stable")[:PEAK_COUNT]]
        for peak in (*highest.tolist(), *peaks[:1].tolist()):
            # Noise moves the broad peak of a long season.
            candidates |= {peak, *(period for period in COMMON_PERIODS if abs(peak / period - 1) < 0.03)}
    return sorted(period for period in candidates if 3 * period <= len(values))
