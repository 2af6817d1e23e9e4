"""The histories of a site's neighbours, in the form that `fastmeta.forecasting.neighbors` takes."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.air.forecasting.features import FeatureBuilder, compute_log_sub_indices, to_log
from fastmeta.air.forecasting.history import prepare_history
from fastmeta.air.forecasting.screening import COLUMNS, screen_history
from fastmeta.air.standards import POLLUTANTS
from fastmeta.forecasting.neighbors import NeighborModel, select_neighbors
from fastmeta.forecasting.preprocessing.seasons import build_harmonics
from fastmeta.io.text import format_list

type NeighborDays = dict[str, np.ndarray]
"""By site, the log indices (n_days, len(COLUMNS)) on the days of another site's history."""

# Neighbours are named in a forecast's notes if they lower the error by this fraction.
MIN_REPORTED_GAIN = 0.01
REPORTED_COUNT = 3


class Region:
    """Sites that are screened once, and can then serve any number of forecasts as neighbours."""

    def __init__(
        self, sites: Mapping[Any, Any] | None, names: Iterable[str] | None = None, warn: bool = True
    ) -> None:
        """Keep those of ``sites`` that are in ``names``, by default all. An unusable one is left out."""
        if not isinstance(sites, Mapping | None):
            raise ValueError(f"neighbors must be a dict of histories by site; got {type(sites).__name__}.")
        self._sites: dict[str, tuple[int, np.ndarray]] = {}
        selected = None if names is None else set(names)
        for name, history in (sites or {}).items():
            is_absent = history is None or isinstance(history, ValueError) or getattr(history, "empty", False)
            if is_absent or (selected is not None and str(name) not in selected):
                continue
            try:
                days = prepare_history(history)
            except ValueError as error:
                if warn:
                    warnings.warn(f"The neighbour {name} is left out: {error}", stacklevel=3)
                continue
            standard = days.attrs.get("standard")
            days = screen_history(days, standard, is_retroactive=False).days
            logs = np.column_stack(
                [to_log(days["aqi"].to_numpy()), compute_log_sub_indices(days, POLLUTANTS, standard)]
            )
            self._sites[str(name)] = _get_day_number(days.index), logs

    def align(self, dates: pd.DatetimeIndex, names: Iterable[str] | None = None) -> NeighborDays:
        """The sites ``names``, by default all, on the consecutive ``dates``. Later days are dropped."""
        first_day = _get_day_number(dates)
        return {
            name: _slice_days(self._sites[name][1], first_day - self._sites[name][0], len(dates))
            for name in (self._sites if names is None else names)
            if name in self._sites
        }

    def select(self, aqi: pd.Series, site: str | None = None) -> list[str]:
        """The names of the neighbours to use for the daily ``aqi`` of ``site``, most relevant first."""
        if not (names := [name for name in self._sites if name != site]):
            return []
        first_day = _get_day_number(aqi.index)
        candidates = [
            _slice_days(logs[:, 0], first_day - start, len(aqi))
            for name, (start, logs) in self._sites.items()
            if name != site
        ]
        return [names[index] for index in select_neighbors(to_log(aqi.to_numpy()), np.array(candidates))]


def stack_sites(builder: FeatureBuilder, neighbors: NeighborDays, names: list[str]) -> np.ndarray:
    """The ``values`` of `NeighborModel` for the days of ``builder``. An absent neighbour is NaN."""
    columns, day_count = [COLUMNS.index(name) for name in builder.series_names], len(builder.dates)
    absent = np.full_like(builder.log_indices, np.nan)
    return np.array(
        [
            builder.log_indices,
            *(neighbors[name][:day_count, columns] if name in neighbors else absent for name in names),
        ]
    )


def build_phases(builder: FeatureBuilder) -> np.ndarray:
    days = _get_day_number(builder.dates) + np.arange(len(builder.dates))
    return np.hstack(
        [build_harmonics(days, 7, 1), build_harmonics(days, 365.25, 2 * builder.schema.seasonal)]
    )


def get_correction_key(lead: int, with_weather: bool) -> str:
    """The key of `NeighborModel.corrections`, which model files store."""
    return f"{lead}{'+weather' * with_weather}"


def compute_importance(model: NeighborModel | None) -> pd.Series:
    """Each neighbour's part of the fraction by which they lower the next day's error, largest first."""
    if model is None:
        return pd.Series(dtype=float)
    correction = next(iter(model.corrections.values()))
    gains = max(1 - correction.error_ratio, 0) * correction.shares
    return pd.Series(gains, model.names).sort_values(ascending=False, kind="stable")


def describe_neighbors(model: NeighborModel | None, neighbors: NeighborDays) -> list[str]:
    """Sentences that say which neighbours matter, and which of them have no value on the last day."""
    if model is None:
        return []
    importance = compute_importance(model)
    if (gain := importance.sum()) < MIN_REPORTED_GAIN:
        return ["The other sites add little to the forecast."]
    leading = importance[importance >= 0.25 * importance.iloc[0]].head(REPORTED_COUNT)
    notes = [
        f"Other sites lower the next day's error by about {gain:.0%}, above all {format_list(leading.index)}."
    ]
    if late := [
        name for name in importance.index if name not in neighbors or np.isnan(neighbors[name][-1, 0])
    ]:
        notes.append(f"Neighbours without a value on the last day were left out: {format_list(late, 5)}.")
    return notes


def _get_day_number(dates: pd.DatetimeIndex) -> int:
    return int(dates[:1].to_numpy().astype("datetime64[D]").astype(np.int64)[0])


def _slice_days(values: np.ndarray, start: int, count: int) -> np.ndarray:
    """``values[start : start + count]``, with NaN for the rows outside ``values``."""
    if start >= 0 and start + count <= len(values):
        return values[start : start + count]
    result, rows = (
        np.full((count, *values.shape[1:]), np.nan),
        np.arange(max(start, 0), min(start + count, len(values))),
    )
    result[rows - start] = values[rows]
    return result
