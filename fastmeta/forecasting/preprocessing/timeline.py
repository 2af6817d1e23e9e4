"""The regular grid of a series, on which a shift by rows is a lag in time."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fastmeta.io.text import format_count

HOUR_SECONDS, DAY_SECONDS = 3600, 86_400
YEAR_DAYS = 365.25
MAX_STEP_COUNT = 5_000_000
# Below these fractions of adjacent rows one step apart, or of steps with a row, an index is irregular.
MIN_STEP_FRACTION, MIN_FILLED_FRACTION = 0.4, 0.1
# A logger's timestamps may be off the grid by this fraction of a step.
MAX_JITTER = 0.1
ROUND_STEPS = (60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10_800, 14_400, 21_600, 43_200, 86_400)
TICKS_PER_YEAR = {"second": YEAR_DAYS * DAY_SECONDS, "weekday": YEAR_DAYS * 5 / 7, "month": 12.0, "row": 0.0}
SECOND_UNITS = {"week": 7 * DAY_SECONDS, "day": DAY_SECONDS, "hour": HOUR_SECONDS, "minute": 60, "second": 1}


@dataclass(frozen=True)
class Timeline:
    """One step is ``step`` ticks. A tick is a "second", "weekday", "month" or "row", as ``unit`` says.

    With ``is_wall_clock``, the ticks of an index with a time zone count its local time, not UTC.
    """

    unit: str
    step: int
    is_wall_clock: bool = True

    @classmethod
    def infer(cls, series: pd.Series) -> Self:
        """The timeline of the result of `normalize_table`. Raises ValueError if it is irregular."""
        timeline = cls._infer_from_index(series.index, is_wall_clock=True)
        if getattr(series.index, "tz", None) is None or timeline.count_steps(DAY_SECONDS) <= 1:
            return timeline
        # Human activity follows the clock change, and sunlight does not.
        errors = {}
        for candidate in (timeline, replace(timeline, is_wall_clock=False)):
            try:
                values = pd.Series(candidate.align(series.to_frame(), "series")[1][:, 0])
            except ValueError:
                continue
            errors[candidate] = values.diff(round(candidate.count_steps(DAY_SECONDS))).abs().mean()
        return min(errors, key=errors.__getitem__, default=timeline)

    @classmethod
    def _infer_from_index(cls, index: pd.Index, is_wall_clock: bool) -> Self:
        unit = _infer_unit(index)
        steps = np.diff(np.unique(cls(unit, 1, is_wall_clock).to_ticks(index)))
        if not len(steps):
            raise ValueError("series is too short: all its rows are within the same second.")
        distinct, counts = np.unique(steps, return_counts=True)
        step = int(distinct[counts.argmax()])
        if unit == "second" and counts.max() < 0.9 * len(steps):
            step = next((size for size in ROUND_STEPS if abs(np.median(steps) / size - 1) < 0.03), step)
        timeline = cls(unit, step, is_wall_clock)
        if (fraction := np.mean(np.abs(steps / step - 1) <= 2 * MAX_JITTER)) < MIN_STEP_FRACTION:
            raise ValueError(
                f"series has an irregular index: its most common step, {timeline}, separates only "
                f"{fraction:.0%} of adjacent rows. Resample it, as with series.resample(step).mean()."
            )
        return timeline

    def __str__(self) -> str:
        if self.unit != "second":
            return format_count(self.step, self.unit)
        name, size = next((name, size) for name, size in SECOND_UNITS.items() if self.step % size == 0)
        return format_count(self.step // size, name)

    @property
    def steps_per_year(self) -> float:
        """0 for a series without dates."""
        return TICKS_PER_YEAR[self.unit] / self.step

    def count_steps(self, seconds: float) -> float:
        """The number of steps in ``seconds``; 0 unless the unit is "second"."""
        return seconds / self.step if self.unit == "second" else 0.0

    def list_calendar_periods(self) -> list[float]:
        """The steps in a day, a week and a year, for those that span more than two steps."""
        week = 5 / self.step if self.unit == "weekday" else self.count_steps(7 * DAY_SECONDS)
        return [period for period in (self.count_steps(DAY_SECONDS), week, self.steps_per_year) if period > 2]

    def get_default_horizon(self) -> int:
        """A day of a sub-daily series, a week of a daily one, a year of a monthly one, and otherwise 12."""
        period = next(iter(self.list_calendar_periods()), 12.0)
        return round(period) if period.is_integer() else 12

    def to_ticks(self, index: pd.Index, name: str = "series") -> np.ndarray:
        if isinstance(index, pd.DatetimeIndex) == (self.unit == "row"):
            expected = "no dates" if self.unit == "row" else "dates"
            raise ValueError(f"{name} must have {expected} in its index, like the series that was fitted.")
        if not isinstance(index, pd.DatetimeIndex):
            return index.to_numpy(dtype=np.int64)
        if index.tz is not None:
            index = index.tz_localize(None) if self.is_wall_clock else index.tz_convert(None)
        if self.unit == "weekday":
            if (is_weekend := index.day_of_week >= 5).any():
                raise ValueError(
                    f"{name} has a row on a weekend, {index[is_weekend][0]:%Y-%m-%d}, but the series that "
                    "was fitted has weekdays only."
                )
            return np.busday_count(np.datetime64("1970-01-05"), index.to_numpy().astype("datetime64[D]"))
        return index.to_numpy().astype(f"datetime64[{'M' if self.unit == 'month' else 's'}]").astype(np.int64)

    def build_labels(self, ticks: np.ndarray, template: pd.Index) -> pd.Index:
        """The inverse of `to_ticks`, with the time zone, time of day and day of the month of ``template``."""
        if not isinstance(template, pd.DatetimeIndex):
            return pd.Index(ticks)
        local = template[-12:].tz_localize(None)
        if self.unit == "second":
            labels = pd.DatetimeIndex(ticks.astype("datetime64[s]"))
        else:
            if self.unit == "weekday":
                days = np.busday_offset(np.datetime64("1970-01-05"), ticks)
            else:
                starts, stops = ((ticks + shift).astype("M8[M]").astype("M8[D]") for shift in (0, 1))
                day = 31 if local.is_month_end.all() else local.day.max()
                days = np.minimum(starts + np.timedelta64(day - 1, "D"), stops - np.timedelta64(1, "D"))
            labels = pd.DatetimeIndex(days) + (local[-1] - local[-1].normalize())
        if template.tz is not None and self.is_wall_clock:
            is_summer_time = np.zeros(len(labels), dtype=bool)
            labels = labels.tz_localize(template.tz, ambiguous=is_summer_time, nonexistent="shift_forward")
        elif template.tz is not None:
            labels = labels.tz_localize("UTC").tz_convert(template.tz)
        return labels.as_unit(template.unit)

    def build_future(self, index: pd.Index, last_tick: int, horizon: int) -> tuple[pd.Index, np.ndarray]:
        """The ``horizon`` labels after ``index``, and their leads, which skip or repeat at a clock change."""
        leads = np.arange(1, horizon + 1)
        if getattr(index, "tz", None) is None or not self.count_steps(HOUR_SECONDS) >= 1:
            return self.build_labels(last_tick + leads * self.step, index), leads
        jitter = pd.Timedelta(seconds=int(self.to_ticks(index[-1:])[0]) - last_tick)
        labels = (index[-1].floor("s", ambiguous=bool(index[-1].dst())) - jitter) + pd.to_timedelta(
            leads * self.step, unit="s"
        )
        return labels.as_unit(index.unit), np.maximum((self.to_ticks(labels) - last_tick) // self.step, 1)

    def align(self, table: pd.DataFrame, name: str) -> tuple[int, np.ndarray]:
        """The first tick of ``table``, and its values with a row for each step from there. Gaps are NaN."""
        ticks = self.to_ticks(table.index, name)
        offset = int(pd.Series(ticks % self.step).mode()[0])
        if self.unit == "second" and min(offset, self.step - offset) <= MAX_JITTER * self.step:
            offset *= bool(np.all(ticks % self.step == offset))  # jitter around round times
        first_tick = offset + round((ticks.min() - offset) / self.step) * self.step
        step_count = round((ticks.max() - first_tick) / self.step) + 1
        if step_count > MAX_STEP_COUNT:
            raise ValueError(
                f"{name} spans {step_count:,} steps of {self}, from {table.index[0]} to {table.index[-1]}, "
                f"which exceeds the limit of {MAX_STEP_COUNT:,}. Check for a mistyped date, or resample it."
            )
        values = self.reindex(table, first_tick, step_count, name)
        if len(table) < MIN_FILLED_FRACTION * step_count:
            row = int(np.diff(ticks).argmax())
            raise ValueError(
                f"{name} has an irregular index: {len(table):,} rows for {step_count:,} steps of {self}. "
                f"Its longest gap is from {table.index[row]} to {table.index[row + 1]}."
            )
        return first_tick, values

    def reindex(self, table: pd.DataFrame, first_tick: int, step_count: int, name: str) -> np.ndarray:
        """(step_count, n_columns): ``table`` on the steps from ``first_tick``. Other rows are ignored."""
        if self.unit == "weekday" and name != "series" and isinstance(table.index, pd.DatetimeIndex):
            table = table[table.index.day_of_week < 5]
        positions = (self.to_ticks(table.index, name) - first_tick) / self.step
        rows = np.rint(positions).astype(np.int64)
        is_inside = (rows >= 0) & (rows < step_count)
        labels, values, rows = table.index[is_inside], table.to_numpy()[is_inside], rows[is_inside]
        if (is_off_grid := np.abs(positions[is_inside] - rows) > MAX_JITTER).any():
            raise ValueError(
                f"{name} has an irregular index: {format_count(int(is_off_grid.sum()), 'row')} between the "
                f"steps of {self}, first {labels[is_off_grid][0]}. Resample it to that step."
            )
        self._check_repeats(labels, rows, values, name)
        grid = np.full((step_count, table.shape[1]), np.nan)
        is_last = ~pd.Index(rows).duplicated(keep="last")
        grid[rows[is_last]] = values[is_last]
        return grid

    def _check_repeats(self, labels: pd.Index, rows: np.ndarray, values: np.ndarray, name: str) -> None:
        """Allow exact duplicates, and the night hour that repeats when clocks go back."""
        if not (is_repeat := pd.Index(rows).duplicated()).any():
            return
        is_repeat &= ~pd.DataFrame(values).assign(row=rows).duplicated().to_numpy()
        repeats = labels[is_repeat]
        if len(repeats) and (hour_steps := self.count_steps(HOUR_SECONDS)) >= 1:
            is_night = (repeats.hour <= 3) | (repeats.hour == 23)
            if is_night.all() and repeats.year.value_counts().max() <= hour_steps:
                return
        if len(repeats):
            raise ValueError(
                f"{name} has several rows for {repeats[0]}, with different values, but must have one for "
                f"each step of {self}. Select one site or sensor, or aggregate the rows."
            )


def normalize_table(table: Any, name: str) -> pd.DataFrame:
    """``table`` as floats under string names, sorted by a DatetimeIndex or an integer index.

    Infinities become NaN. An array or a list gets a RangeIndex.
    """
    if not isinstance(table, pd.Series | pd.DataFrame) and np.ndim(table) not in (1, 2):
        raise ValueError(f"{name} must be a Series, a DataFrame or an array; got {type(table).__name__}.")
    frame = pd.DataFrame(table).rename(columns=str)
    if frame.empty:
        raise ValueError(f"{name} is empty: its shape is {frame.shape}.")
    if frame.columns.has_duplicates:
        raise ValueError(f"{name} has several columns named {frame.columns[frame.columns.duplicated()][0]}.")
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if not (isinstance(index, pd.DatetimeIndex) or index.dtype.kind in "iu") or index.hasnans:
        actual = "missing labels" if index.dtype.kind in "Miu" else f"an index of {index.dtype}"
        raise ValueError(
            f"{name} must be indexed by dates or by integers; got {actual}. Convert dates with "
            "pandas.to_datetime, or drop the index with reset_index(drop=True)."
        )
    columns = {}
    for column_name, column in frame.items():
        try:
            if column.dtype.kind in "Mmc":
                raise TypeError(f"its type is {column.dtype}")
            values = column.to_numpy(dtype="float64", na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {column_name} of {name} must be numeric: {error}.") from None
        columns[column_name] = np.where(np.isfinite(values), values, np.nan)
    return pd.DataFrame(columns, index).sort_index(kind="stable")


def _infer_unit(index: pd.Index) -> str:
    if not isinstance(index, pd.DatetimeIndex):
        return "row"
    local = index.tz_localize(None).unique()
    if len(local) < 2:
        return "second"
    days = np.diff(local.to_numpy()) / np.timedelta64(1, "D")
    # A step of four weeks is constant, and one of a month is not.
    if np.median(days) >= 28 and days.min() >= 25 and not np.all(days % 7 == 0):
        return "month" if np.median(days % 30.44 * (30.44 - days % 30.44)) < 100 else "second"
    is_daily = np.median(days) == 1 and days.min() >= 1
    return "weekday" if is_daily and len(local) > 10 and (local.day_of_week < 5).all() else "second"
