"""Selecting a series and its inputs from a file, for `SeriesForecaster`."""

from typing import Any, NamedTuple

import pandas as pd

from fastmeta import air
from fastmeta.air.reading.names import classify_column
from fastmeta.air.source import DataSource
from fastmeta.experiments.time_columns import find_row_numbers
from fastmeta.forecasting.preprocessing.data import prepare_series
from fastmeta.forecasting.preprocessing.timeline import DAY_SECONDS, Timeline
from fastmeta.io.roles import get_role
from fastmeta.io.text import format_list

MAX_DEFAULT_INPUTS = 30
# A default input must have values on this fraction of the target's rows.
MIN_INPUT_COVERAGE = 0.5


class SeriesTask(NamedTuple):
    """``series`` ends at its last value. The inputs may extend beyond it."""

    series: pd.Series
    exogenous: pd.DataFrame | None
    past_inputs: pd.DataFrame | None

    def get_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `SeriesForecaster.fit`, ``predict`` and ``backtest``."""
        return self._asdict()

    def count_steps(self, days: int) -> int:
        timeline = Timeline.infer(prepare_series(self.series))
        step_count = (
            days / timeline.step if timeline.unit == "weekday" else timeline.count_steps(days * DAY_SECONDS)
        )
        if step_count < 1:
            raise ValueError(f"--days {days} does not suit a step of {timeline}: give --horizon STEPS.")
        return round(step_count)


def load_series_task(
    source: DataSource, target: str, past_names: list[str] | None, ahead_names: list[str] | None
) -> SeriesTask:
    """Read ``source`` at its own step, and select the columns. None selects a list's default."""
    frame = _load_frame(source, target)
    target = air.find_column(frame, target)
    if frame[target].dtype.kind != "f" or frame[target].isna().all():
        raise ValueError(f"--target must be a column of numbers; {target} of {source.label} has none.")
    step_count = len(frame) - int(frame[target].notna().to_numpy()[::-1].argmax())
    history, future = frame.iloc[:step_count], frame.iloc[step_count:]
    past, ahead = (
        None if names is None else list(dict.fromkeys(air.find_column(frame, name) for name in names))
        for names in (past_names, ahead_names)
    )
    if target in (ahead or []):
        raise ValueError(f"--known-ahead cannot include the target, {target}.")
    if shared := set(past or []) & set(ahead or []):
        raise ValueError(f"{format_list(sorted(shared))} cannot be in both --inputs and --known-ahead.")
    candidates = [name for name in _list_default_inputs(history, target) if name not in (past or [])]
    if ahead is None:
        # One further row is a target that is reported late, and not a table of future inputs.
        ahead = [name for name in candidates if future[name].count() > 1]
    if past is None:
        past = candidates if len(candidates) <= MAX_DEFAULT_INPUTS else []
    past = [name for name in past if name not in (target, *ahead)]
    return SeriesTask(history[target], frame[ahead] if ahead else None, history[past] if past else None)


def _load_frame(source: DataSource, target: str) -> pd.DataFrame:
    """A pollutant is read as air-quality data, which has its own missing-value codes and layouts."""
    if source.files and classify_column(target).role not in ("aqi", *air.POLLUTANTS):
        return source.load_table()
    frame = source.load_for_target(target)
    return source.read_frame(hourly=True) if source.files and air.account(frame).step == "hourly" else frame


def _list_default_inputs(history: pd.DataFrame, target: str) -> list[str]:
    """The numeric columns that vary, and that are not labels of the rows."""
    table = history.drop(columns=history.columns[find_row_numbers(history)]).select_dtypes("number")
    table = table[history[target].notna().to_numpy()].drop(columns=target, errors="ignore")
    is_usable = (table.notna().mean() >= MIN_INPUT_COVERAGE) & (table.max() > table.min())
    return [name for name in table.columns[is_usable] if get_role(name) in ("", "value")]
