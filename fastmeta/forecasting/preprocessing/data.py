"""A series and its inputs, validated and placed on one grid."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmeta.forecasting.preprocessing.timeline import Timeline, normalize_table
from fastmeta.io.text import format_count, format_list

MIN_VALUE_COUNT = 20


class SeriesData(NamedTuple):
    """Arrays with one row for each step from the series' first value. Missing values are NaN."""

    first_tick: int
    values: np.ndarray
    """(n_steps,)"""
    exogenous: np.ndarray
    """(n_steps + max_lead, n_exogenous): the inputs that are known ahead."""
    past_inputs: np.ndarray
    """(n_steps, n_past_inputs)"""

    def truncate(self, step_count: int, keep_future: bool = True) -> SeriesData:
        """The data as it was after ``step_count`` steps, with or without the inputs known ahead."""
        exogenous = self.exogenous[: step_count + len(self.exogenous) - len(self.values)].copy()
        if not keep_future:
            exogenous[step_count:] = np.nan
        return SeriesData(self.first_tick, self.values[:step_count], exogenous, self.past_inputs[:step_count])


def prepare_series(series: Any) -> pd.Series:
    """``series`` as `normalize_table` gives it, from its first value on."""
    table = normalize_table(series, "series")
    if table.shape[1] != 1:
        raise ValueError(
            f"series must have one column; got {format_list(table)}. Give the others as exogenous (known "
            "ahead) or past_inputs."
        )
    column = table.iloc[:, 0]
    if column.isna().all():
        raise ValueError(f"series has no value in any of its {format_count(len(column), 'row')}.")
    return column.iloc[column.notna().argmax() :]


def prepare_inputs(inputs: Any, name: str, columns: list[str] | None = None) -> pd.DataFrame:
    """``inputs`` as `normalize_table` gives it. It must have the ``columns`` that were fitted."""
    if columns and inputs is None:
        raise ValueError(f"{name} is missing, but the forecaster was fitted with {format_list(columns)}.")
    if inputs is None:
        return pd.DataFrame()
    if columns == []:
        raise ValueError(f"{name} must be None, since this forecaster was fitted without it.")
    if columns and isinstance(inputs, pd.DataFrame):
        inputs = inputs.loc[:, inputs.columns.map(str).isin(columns)]
        if absent := [column for column in columns if column not in inputs.columns.map(str)]:
            raise ValueError(f"{name} lacks {format_list(absent)}, which the forecaster was fitted with.")
    table = normalize_table(inputs, name)
    if columns and set(table) != set(columns):  # an array or an unnamed Series is matched by position
        if table.shape[1] != len(columns):
            raise ValueError(f"{name} must have the columns {format_list(columns)}; got {table.shape[1]}.")
        return table.set_axis(columns, axis=1)
    return table[columns] if columns else table


def check_series_length(values: np.ndarray, horizon: int, description: str = "series") -> None:
    """Raise ValueError if ``values`` are too few to fit a forecast of ``horizon`` steps."""
    count, min_count = np.count_nonzero(~np.isnan(values)), max(MIN_VALUE_COUNT, 2 * horizon + 8)
    if count < min_count:
        raise ValueError(
            f"{description} is too short: a forecast of {format_count(horizon, 'step')} needs at least "
            f"{min_count:,} values, and it has {count:,}."
        )


def align_data(
    timeline: Timeline, series: pd.Series, exogenous: pd.DataFrame, past_inputs: pd.DataFrame, max_lead: int
) -> SeriesData:
    """Place the results of `prepare_series` and `prepare_inputs` on ``timeline``."""
    first_tick, values = timeline.align(series.to_frame(), "series")

    def align_inputs(table: pd.DataFrame, name: str, step_count: int) -> np.ndarray:
        if table.empty:
            return np.empty((step_count, 0))
        zone, input_zone = getattr(series.index, "tz", None), getattr(table.index, "tz", None)
        if zone is not None and input_zone is not None:
            table = table.tz_convert(zone)
        elif zone is not input_zone:
            raise ValueError(f"series and {name} must both have a time zone, or neither.")
        return timeline.reindex(table, first_tick, step_count, name)

    return SeriesData(
        first_tick,
        values[:, 0],
        align_inputs(exogenous, "exogenous", len(values) + max_lead),
        align_inputs(past_inputs, "past_inputs", len(values)),
    )


def check_inputs(data: SeriesData, exogenous: pd.DataFrame, past_inputs: pd.DataFrame) -> None:
    """Raise ValueError if a column of the tables that gave ``data`` has no value during the series."""
    for name, table, values in (
        ("exogenous", exogenous, data.exogenous[: len(data.values)]),
        ("past_inputs", past_inputs, data.past_inputs),
    ):
        if (is_empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(
                f"{name} must cover the history, but has no value of {format_list(table.columns[is_empty])} "
                f"on any step of series. Its index runs from {table.index[0]} to {table.index[-1]}."
            )
