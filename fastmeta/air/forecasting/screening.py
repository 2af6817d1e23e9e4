"""Rules that find invalid values in a history, which a forecast then treats as missing.

Every rule compares a row with earlier rows only. The one exception is a stuck run, which is rejected from
its first repeat once it is long enough: `find_revision_rows` gives the rows on which that happens.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta.air.forecasting.features import compute_log_sub_indices, to_log
from fastmeta.air.standards import POLLUTANTS

COLUMNS = ("aqi", *POLLUTANTS)
AQI, PM25, PM10, O3 = map(COLUMNS.index, ("aqi", "pm25", "pm10", "o3"))
COMBUSTION_GASES = [COLUMNS.index(name) for name in ("so2", "no2", "co")]
# Added before the logarithm, so that noise near the detection limit is not a large ratio.
LOG_SHIFTS = np.array([{"aqi": 2.0, "co": 0.05}.get(name, 1.0) for name in COLUMNS])
MAX_CHINESE_INDEX = 500
MAX_BANDED_INDEX = 12

# Windows of earlier rows: for a column's level, for a relation between columns, and for their spread.
LEVEL_WINDOW, RELATION_WINDOW, SPREAD_WINDOW = 21, 90, 365
MIN_REFERENCE_ROWS = 20
MAX_RUN_PROBABILITY = 1e-5
# A column that repeats this often is rounded so coarsely that runs of any length occur.
MAX_REPEAT_RATE = 0.4
# Smoke brings PM2.5 / PM10 to about 1, and dust down to about 0.1.
PARTICLE_RATIO_RANGE = (0.09, 1.5)
MAX_SHORT_OUTAGE_DAYS = 14


class Fault(IntEnum):
    NONE = 0
    STUCK = 1
    CONTRADICTORY = 2
    PARTIAL_INDEX = 3
    """An AQI that depends on a pollutant which is missing or rejected."""


class Screening(NamedTuple):
    days: pd.DataFrame
    """The history, with NaN for each rejected value."""
    faults: pd.DataFrame
    """The `Fault` of the AQI and of each pollutant, by date."""


def screen_history(days: pd.DataFrame, standard: str | None, is_retroactive: bool = True) -> Screening:
    """Reject stuck values, values that contradict their row, and an AQI that lacks its main pollutant.

    Unless ``is_retroactive``, a stuck run is rejected only from the row on which it is detected.
    """
    values = _get_values(days)
    indices = to_log(values)
    if has_concentrations := days.columns.isin(POLLUTANTS).any():
        indices[:, 1:] = compute_log_sub_indices(days, POLLUTANTS, standard)
    faults = np.where(_find_stuck_runs(values, is_retroactive)[0], Fault.STUCK, Fault.NONE)

    def mask_faults(table: np.ndarray) -> np.ndarray:
        return np.where(faults == Fault.NONE, table, np.nan)

    logs = mask_faults(np.log(values + (LOG_SHIFTS if has_concentrations else LOG_SHIFTS[AQI])))
    anomalies = logs - _compute_past_quantile(logs, LEVEL_WINDOW)
    excesses = _compute_excesses(anomalies)
    conflicts = _find_particle_conflicts(logs, anomalies) | _find_isolated_gases(logs, excesses)
    faults[_extend_faults(conflicts, excesses)] = Fault.CONTRADICTORY

    # Puts an index of an unknown standard, or a mean of hourly indices, on the scale of the sub-indices.
    gap = indices[:, AQI] - _get_row_max(indices[:, 1:])
    indices[:, AQI] -= np.nan_to_num(_compute_past_quantile(gap, RELATION_WINDOW))
    is_banded = np.fmax.accumulate(values[:, AQI]) <= MAX_BANDED_INDEX
    conflicts = _find_index_conflicts(mask_faults(indices), mask_faults(anomalies), standard)
    faults[_extend_faults(conflicts & ~is_banded[:, None], excesses)] = Fault.CONTRADICTORY

    is_partial = _find_partial_indices(indices, mask_faults(indices), standard)
    faults[is_partial & (faults[:, AQI] == Fault.NONE), AQI] = Fault.PARTIAL_INDEX

    table = pd.DataFrame(faults, days.index, COLUMNS)
    # Columns such as o3_1h and pm25_last come from the same instrument.
    sources = [name.removeprefix("iaqi_").partition("_")[0] for name in days]
    rejected = table.reindex(columns=sources, fill_value=Fault.NONE)
    return Screening(days.mask(rejected.to_numpy() != Fault.NONE), table)


def find_revision_rows(days: pd.DataFrame) -> np.ndarray:
    """The indices of the rows whose arrival changes the screening of earlier rows."""
    return np.flatnonzero(_find_stuck_runs(_get_values(days))[1])


def get_screened_columns(days: pd.DataFrame) -> pd.DataFrame:
    """The AQI and the pollutants of ``days``: their concentrations, or else their sub-indices."""
    if not days.columns.isin(POLLUTANTS).any():
        days = days.rename(columns=lambda name: name.removeprefix("iaqi_"))
    return days[days.columns.intersection(COLUMNS)]


def _get_values(days: pd.DataFrame) -> np.ndarray:
    values = get_screened_columns(days).reindex(columns=COLUMNS).to_numpy(dtype="float64")
    return np.where(values >= 0, values, np.nan)


def _find_stuck_runs(values: np.ndarray, is_retroactive: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Find repeats that are improbable at the column's repeat rate before the run.

    Returns the mask of those cells, and the mask of the rows on which a run became improbable.
    """
    previous = pd.DataFrame(values).ffill().shift().to_numpy()
    is_present, is_repeat = ~np.isnan(values), values == previous
    is_repeat[:, AQI] &= values[:, AQI] != MAX_CHINESE_INDEX
    repeats = pd.DataFrame(np.where(is_present, is_repeat, np.nan))
    # Rounded values repeat more often in a clean season, so the higher of two rates applies.
    windows = [repeats.rolling(length, min_periods=1) for length in (LEVEL_WINDOW, SPREAD_WINDOW)]
    rates = np.fmax(*(window.mean().to_numpy() for window in windows))
    counts = windows[1].count().to_numpy()
    is_testable = (counts >= MIN_REFERENCE_ROWS) & (rates < MAX_REPEAT_RATE)
    surprisal = np.where(is_testable, -np.log((rates * counts + 1) / (counts + 1)), 0)

    # An extra column represents the whole row, which a stalled logger or a forward fill repeats.
    is_row_repeat = (is_repeat == is_present)[:, 1:].all(axis=1) & (is_repeat[:, 1:].sum(axis=1) > 1)
    is_repeat = np.column_stack([is_repeat, is_row_repeat])
    is_start = np.column_stack([is_present, is_present.any(axis=1)]) & ~is_repeat
    surprisal = np.column_stack([surprisal, np.where(is_present, surprisal, 0)[:, 1:].sum(axis=1)])

    starts = np.maximum.accumulate(np.where(is_start, np.arange(len(values))[:, None], 0), axis=0)
    totals, columns = is_repeat.cumsum(axis=0), np.arange(is_repeat.shape[1])
    evidence = (totals - totals[starts, columns]) * surprisal[starts, columns]
    is_improbable = is_repeat & (evidence > -np.log(MAX_RUN_PROBABILITY))
    is_stuck, is_revision = np.zeros_like(is_repeat), np.zeros(len(values), dtype=bool)
    for column in columns:
        rows = np.flatnonzero(is_improbable[:, column])
        run_starts, first = np.unique(starts[rows, column], return_index=True)
        is_stuck[:, column] = is_repeat[:, column] & np.isin(starts[:, column], run_starts)
        is_revision[rows[first]] = True
    is_stuck = is_stuck if is_retroactive else is_improbable
    return (is_stuck | is_stuck[:, -1:] & is_repeat)[:, :-1], is_revision


def _find_particle_conflicts(logs: np.ndarray, anomalies: np.ndarray) -> np.ndarray:
    """Where PM2.5 / PM10 is implausible, mark the one that is further from the gases' anomaly.

    Particles are never rejected for rising without the gases, as they do in dust and smoke.
    """
    ratio = logs[:, PM25] - logs[:, PM10]
    low, high = np.log(PARTICLE_RATIO_RANGE)
    reference = np.nan_to_num(_get_row_median(anomalies[:, COMBUSTION_GASES]))
    excess = anomalies[:, [PM25, PM10]] - reference[:, None]
    is_dust = excess.min(axis=1) > np.log(2)
    is_conflict = ((ratio > high) | (ratio < low) & ~is_dust) & _is_outlier(
        ratio - _compute_past_quantile(ratio, RELATION_WINDOW), min_factor=3
    )
    mask = np.zeros(logs.shape, dtype=bool)
    mask[:, PM25] = is_conflict & (np.abs(excess[:, 0]) >= np.abs(excess[:, 1]))
    mask[:, PM10] = is_conflict & ~mask[:, PM25]
    return mask


def _compute_excesses(anomalies: np.ndarray) -> np.ndarray:
    """For each column, `_compute_excess` of its anomaly over those of the other pollutants."""
    excesses = np.empty_like(anomalies)
    for column in range(len(COLUMNS)):
        others = np.delete(anomalies, [AQI, column], axis=1)
        if column == O3:
            # Stagnant air consumes ozone, so a rise of any other explains its fall, but only a rise of all
            # the others explains its rise.
            others = np.column_stack([-np.abs(others), -_get_row_max(-others)])
        elif column in COMBUSTION_GASES:
            # Ozone, which is last, has other sources, so it serves only if nothing else is measured.
            others[~np.isnan(others[:, :-1]).all(axis=1), -1] = np.nan
        excesses[:, column] = _compute_excess(anomalies[:, column], others)
    return excesses


def _find_isolated_gases(logs: np.ndarray, excesses: np.ndarray) -> np.ndarray:
    """Mark a gas whose anomaly is far beyond that of every other pollutant in its row."""
    gases, mask = [*COMBUSTION_GASES, O3], np.zeros(logs.shape, dtype=bool)
    mask[:, gases] = _is_outlier(excesses[:, gases], min_factor=4)
    for sign in (1, -1):  # a record high or low needs less evidence
        signed = sign * logs[:, gases]
        record = _compute_past_quantile(signed, SPREAD_WINDOW, 1.0, MIN_REFERENCE_ROWS)
        mask[:, gases] |= np.minimum(signed - record, sign * excesses[:, gases]) > np.log(2)
    return mask


def _extend_faults(is_rejected: np.ndarray, excesses: np.ndarray) -> np.ndarray:
    """Extend each rejection over the next rows, while the column stays a factor of 2 beyond the others.

    An instrument that failed yesterday has probably not been repaired, so less evidence suffices.
    """
    sides = np.sign(excesses) * (np.abs(excesses) > np.log(2))
    is_continued = (sides != 0) & (sides == np.roll(sides, 1, axis=0))
    rows = np.arange(len(excesses))[:, None]
    run_starts = np.maximum.accumulate(np.where(is_continued, 0, rows), axis=0)
    return np.maximum.accumulate(np.where(is_rejected, rows, -1), axis=0) >= run_starts


def _find_index_conflicts(indices: np.ndarray, anomalies: np.ndarray, standard: str | None) -> np.ndarray:
    """Where the AQI is far from the largest sub-index, mark the value that departs from the rest."""
    rows, sub_indices = np.arange(len(indices)), np.nan_to_num(indices[:, 1:], nan=-np.inf)
    largest = _get_row_max(indices[:, 1:])
    gap = indices[:, AQI] - largest
    is_conflict = _is_outlier(gap, min_factor=2.5 if standard else 3)
    # A pollutant that is absent, or beyond the end of its table, may explain a high AQI.
    has_main_pollutants = ~np.isnan(indices[:, [PM25, PM10, O3]]).any(axis=1)
    has_particles = ~np.isnan(indices[:, [PM25, PM10]]).all(axis=1)
    is_isolated = np.abs(_compute_excess(anomalies[:, AQI], anomalies[:, 1:])) > np.log(4)
    is_capped = largest >= to_log(np.array(MAX_CHINESE_INDEX))
    is_conflict &= (gap < 0) | ~is_capped & (has_main_pollutants | has_particles & is_isolated)

    # Positive where a value has moved in the direction that opens the gap.
    excess = np.nan_to_num(anomalies - _get_row_median(anomalies)[:, None]) * -np.sign(gap)[:, None]
    excess[:, AQI] *= -1
    suspect = 1 + np.where(gap < 0, sub_indices.argmax(axis=1), excess[:, 1:].argmax(axis=1))
    is_corroborated = (sub_indices > indices[:, [AQI]] + np.log(2)).sum(axis=1) > 1
    suspect[is_corroborated | (excess[:, AQI] > excess[rows, suspect])] = AQI
    mask = np.zeros(indices.shape, dtype=bool)
    mask[rows, suspect] = is_conflict & (excess[rows, suspect] > np.log(2))
    return mask


def _find_partial_indices(indices: np.ndarray, valid: np.ndarray, standard: str | None) -> np.ndarray:
    """Mark the rows whose AQI comes from a rejected value, or omits a pollutant that would have set it."""
    aqi, sub_indices = indices[:, AQI], pd.DataFrame(valid[:, 1:])
    tolerance = np.log(1.2 if standard else 1.5)
    remaining, largest = _get_row_max(valid[:, 1:]), _get_row_max(indices[:, 1:])
    is_from_rejected = np.abs(aqi - largest) < np.fmin(tolerance, np.abs(aqi - remaining))

    is_missing, has_values = sub_indices.isna(), pd.Series(~np.isnan(largest))
    coverage = (~is_missing).astype(float).where(has_values, axis=0).rolling(SPREAD_WINDOW, min_periods=1)
    # A pollutant that is sampled every third day is not part of this site's usual index.
    is_expected = is_missing & (coverage.mean().shift() > 0.5)
    is_long = is_missing.rolling(MAX_SHORT_OUTAGE_DAYS + 1).min() == 1
    recent = sub_indices.ewm(halflife=2, ignore_na=True).mean()
    is_omitted = recent.where(is_expected & ~is_long).max(axis=1) > remaining + np.log(1.1)
    # Older values predict a single day poorly, so levels are compared. Ozone monitors close every winter.
    is_seasonal = is_long.shift(365, fill_value=False)
    level = sub_indices.rolling(LEVEL_WINDOW, min_periods=LEVEL_WINDOW // 3).median()
    level = level.mask(is_missing).ffill().where(is_expected & is_long & ~is_seasonal).max(axis=1)
    remaining_level = pd.Series(remaining).rolling(MAX_SHORT_OUTAGE_DAYS, min_periods=1).median()
    is_omitted |= (level > remaining_level + np.log(1.5)) & (level > remaining)
    return is_from_rejected | is_omitted.to_numpy() & ~(aqi > remaining + tolerance)


def _compute_excess(anomaly: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far ``anomaly`` lies outside the range of zero and ``others``; NaN where there are no others."""
    low, high = np.minimum(-_get_row_max(-others), 0), np.maximum(_get_row_max(others), 0)
    return anomaly - np.clip(anomaly, low, high)


def _is_outlier(log_ratio: np.ndarray, min_factor: float) -> np.ndarray:
    """Whether a ratio is beyond ``min_factor``, and twice the site's 95th percentile on the log scale."""
    size = np.abs(log_ratio)
    spread = _compute_past_quantile(size, SPREAD_WINDOW, 0.95, MIN_REFERENCE_ROWS)
    return size > np.fmax(np.log(min_factor), 2 * spread)


def _compute_past_quantile(
    values: np.ndarray, window: int, quantile: float = 0.5, min_count: int = 3
) -> np.ndarray:
    """A quantile of the ``window`` rows before each row, carried forward over gaps."""
    rolling = pd.DataFrame(values).rolling(window, min_periods=min_count)
    return rolling.quantile(quantile).ffill().shift().to_numpy().reshape(values.shape)


def _get_row_max(table: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(table, axis=1)


def _get_row_median(table: np.ndarray) -> np.ndarray:
    """As np.nanmedian, whose warning about an empty row cannot be filtered safely in a thread."""
    ordered, counts, rows = np.sort(table, axis=1), (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
