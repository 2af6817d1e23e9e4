"""Detecting the standard of a file's AQI, and columns that contradict it."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from fastmeta.air.index import compute_sub_indices
from fastmeta.air.reading.concentrations import describe_particle_conflict
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import (
    CURRENT_EDITION,
    POLLUTANTS,
    PREVIOUS_EDITION,
    STANDARDS,
    get_edition_in_force,
)
from fastmeta.io.parsing.dates import format_day

_MIN_ROWS = 5
# The earliest epoch day on which a source may have adopted each current edition.
_ADOPTION_DAYS = {CURRENT_EDITION: 20_454, "EPA-2024": 19_723}  # 2026-01-01, 2024-01-01
# Mean error against the formula, relative to the AQI. That of a mean of hourly indices is up to 0.15, and
# that of India's index 0.18 or more, so a file without Chinese text needs a smaller one to count as Chinese.
_MAX_MATCH_ERROR, _MIN_CONFLICT_ERROR = 0.12, 0.35

type _Agreement = dict[str, dict[str, float]]


class StandardMatch(NamedTuple):
    standard: str | None  # of the file's AQI
    description: str  # empty if the file has no AQI
    agreement: _Agreement
    problem: str | None = None
    is_computable: bool = False  # the pollutants suffice to compute an AQI that can replace the file's
    has_mixed_editions: bool = False


def detect_standard(records: Records, hourly: bool) -> StandardMatch:
    """Compare the AQI with each standard's formula on an evenly spaced sample of rows."""
    pollutants = [name for name in POLLUTANTS if name in records.values]
    values, is_chinese = records.sample_values(("aqi", *pollutants, "o3_1h")), records.country == "CN"
    conflict = describe_particle_conflict(values, 2 * _MIN_ROWS)
    problem = f"its columns contradict each other: {conflict}" if conflict else None
    if "aqi" not in values:
        return StandardMatch(None, "", {}, problem, is_computable=bool(pollutants))

    # A pollutant that is nearly always missing must not exclude every row.
    covered = [name for name in pollutants if 2 * np.isnan(values[name]).sum() <= len(values[name])]
    rows = ~np.isnan(values["aqi"]) & np.any([~np.isnan(values[name]) for name in pollutants], axis=0)
    complete_rows = rows & ~np.isnan(sum(values[name] for name in covered))
    rows = complete_rows if complete_rows.any() and not records.has_aqi_per_pollutant else rows
    if not rows.any():
        standard = {"CN": CURRENT_EDITION, "US": "EPA-2024"}.get(records.country)
        standard = None if is_chinese and (values["aqi"] > 500).any() else standard
        description = f"with the levels of {standard}" if standard else "by an unknown standard"
        return StandardMatch(standard, f"{description}, with no concentrations to check it by", {}, problem)
    values = {key: column[rows] for key, column in values.items()}
    days, aqi = records.sample_rows(records.days)[rows], values["aqi"]
    errors = {
        name: reduce(np.fmax, compute_sub_indices(values, standard, hourly).values(), np.zeros(1)) - aqi
        for name, standard in STANDARDS.items()
    }
    agreement = {
        name: {"rows": len(aqi), "exact": float(np.mean(abs(e) < 0.5)), "difference": float(abs(e).mean())}
        for name, e in errors.items()
    }
    for name in _ADOPTION_DAYS:
        if day := _find_adoption_day(errors, days, name):
            description = f"by an earlier edition until {day} and {name} since"
            return StandardMatch(name, description, agreement, is_computable=True, has_mixed_editions=True)

    # Without the usual primary pollutants, the formula gives only a lower bound on the AQI.
    is_partial = not {"pm25", "pm10", "o3"} <= set(covered)
    match_rates = {name: float(np.mean(abs(error) <= 1)) for name, error in errors.items()}
    edition = get_edition_in_force(days.max())
    best = max(errors, key=lambda name: (match_rates[name], -agreement[name]["difference"], name == edition))
    if match_rates[best] >= (0.3 if is_partial and len(aqi) >= 30 else 0.6):
        is_computable = not is_partial or match_rates[best] > 0.9
        return StandardMatch(best, _describe_agreement(best, agreement), agreement, None, is_computable)

    best = min((PREVIOUS_EDITION, CURRENT_EDITION), key=lambda name: agreement[name]["difference"])
    error = np.mean(np.maximum(errors[best], 0) if is_partial else abs(errors[best])) / aqi.mean()
    is_suspect = is_chinese or _is_unrelated(aqi, aqi + errors[best])
    if len(aqi) >= _MIN_ROWS and error > _MIN_CONFLICT_ERROR and is_suspect:
        problem = f"its columns contradict its AQI, which is {_describe_agreement(best, agreement)}"
    if problem:
        return StandardMatch(None, "which the pollutants contradict", agreement, problem)
    if is_chinese or (error < _MAX_MATCH_ERROR and not is_partial and aqi.max() <= 500):
        return StandardMatch(best, _describe_agreement(best, agreement), agreement, None, not is_partial)
    return StandardMatch(None, "by none of the known standards", agreement, None, not is_partial)


def _is_unrelated(aqi: np.ndarray, formula: np.ndarray) -> bool:
    """Any country's index correlates with ``formula`` and is not far below it, except scales of 1 to 10."""
    if len(aqi) < 30 or not aqi.std() > 0 or aqi.max() <= 12:
        return False
    return not formula.std() > 0 or bool(
        np.median(formula / aqi) > 2 or np.corrcoef(aqi, formula)[0, 1] < 0.3
    )


def _describe_agreement(standard: str, agreement: _Agreement) -> str:
    if (exact := agreement[standard]["exact"]) >= 0.3:
        return f"equal to {standard} on {np.floor(exact * 1000) / 10:g}% of the rows checked"
    return f"{agreement[standard]['difference']:.1f} points from {standard} on average"


def _find_adoption_day(errors: dict[str, np.ndarray], days: np.ndarray, standard: str) -> str | None:
    """Return the date from which the AQI follows ``standard``, if the earlier rows do not."""
    rows, previous_errors = np.argsort(days, kind="stable"), errors[PREVIOUS_EDITION]
    if standard == CURRENT_EDITION:  # only rows on which the editions differ are informative
        rows = rows[abs(previous_errors - errors[standard])[rows] > 2]
    matches = abs(errors[standard][rows]) <= 1
    split = int(np.argmin(np.cumsum([0, *np.where(matches, 1, -1)])))
    if not 0 < split < len(rows) or days[rows[split]] < _ADOPTION_DAYS[standard]:
        return None
    # A few rows may match by chance, unless the earlier ones follow the previous edition.
    follows_previous = standard == CURRENT_EDITION and np.mean(abs(previous_errors[rows[:split]]) <= 1) > 0.6
    is_significant = min(split, len(rows) - split) >= 2 * _MIN_ROWS and matches[split:].mean() > 0.9
    return format_day(days[rows[split]]) if follows_previous or is_significant else None
