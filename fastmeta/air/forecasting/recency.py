"""Checks on the last rows of a history: errors for a long gap, and notes on missing or old values."""

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta.air.forecasting.features import FeatureBuilder
from fastmeta.air.forecasting.history import DAY
from fastmeta.air.forecasting.prediction import MAIN_POLLUTANTS
from fastmeta.air.forecasting.screening import MAX_SHORT_OUTAGE_DAYS, Fault, Screening, get_screened_columns
from fastmeta.air.inputs import format_labels
from fastmeta.air.reading.unfinished_day import FirstHours
from fastmeta.air.standards import LABELS
from fastmeta.io.text import format_count, format_option

MAX_GAP_DAYS = 30
# A rejected value is reported while it is among this many last days.
REPORTED_DAYS = 3
MAX_AGE_DAYS = 7
FAULT_REASONS = {
    Fault.STUCK: "it repeats one value, as a stuck instrument does",
    Fault.CONTRADICTORY: "it contradicts the rest of its row",
    Fault.PARTIAL_INDEX: "it depends on a pollutant that is missing or invalid",
}


def get_today() -> pd.Timestamp:
    return pd.Timestamp.now().normalize()


def check_final_gap(history: pd.DataFrame, screening: Screening, builder: FeatureBuilder) -> None:
    """Raise ValueError if the last usable day is more than MAX_GAP_DAYS before the history's last row."""
    aqi_faults, dates = screening.faults["aqi"], builder.dates
    usable = dates[builder.find_observed_days() & (aqi_faults == Fault.NONE).to_numpy()]
    if usable.empty:
        raise ValueError(f"history has no valid AQI on any of its {len(dates):,} days.")
    end = _get_last_row_date(history, dates[-1])
    if (gap_days := (end - usable[-1]).days) <= MAX_GAP_DAYS:
        return
    cause = advice = ""
    if (faults := aqi_faults[usable[-1] :]).any():
        cause = f", because {FAULT_REASONS[Fault(faults[faults != Fault.NONE].mode()[0])]}"
        if missing := _find_missing_pollutants(screening.days, builder, MAX_GAP_DAYS):
            cause += f" ({format_labels(missing)})"
            advice = f", or forecast an index without it with {format_option('columns', 'NAME=-')}"
    raise ValueError(
        f"The history has no valid AQI in its last {gap_days} days, up to {end:%Y-%m-%d}{cause}. "
        f"The limit is {MAX_GAP_DAYS} days. Add the missing values, or forecast from the last valid day with "
        f"{format_option('end', f'{usable[-1]:%Y-%m-%d}')}{advice}."
    )


def describe_latest_rows(days: pd.DataFrame, screening: Screening, builder: FeatureBuilder) -> list[str]:
    """A sentence for each value in the last rows of ``days`` that is rejected, or missing and needed."""
    notes, last = [], days.index[-1]
    for name, column in get_screened_columns(days).items():
        for fault, reason in FAULT_REASONS.items():
            matches = (screening.faults[name] == fault) & column.notna()
            if not (recent := matches.tail(REPORTED_DAYS)).any():
                continue
            # Extend the reported days back to the start of their run.
            values = column[matches & (days.index > _get_last_date(~matches[: recent.idxmax()]))]
            subject = (
                f"{round(values.iloc[0], 2):g} on" if len(values) == 1 else f"on {len(values)} days from"
            )
            subject += f" {values.index[0]:%Y-%m-%d}"
            notes.append(f"{LABELS[str(name)]} {subject} is treated as missing: {reason}.")
    is_uncertain = find_uncertain_days(screening, builder)[-1] or pd.isna(days["aqi"].iloc[-1])
    if missing := _find_missing_pollutants(days, builder, 1 if is_uncertain else MAX_AGE_DAYS):
        period = f"on {last:%Y-%m-%d}" if is_uncertain else f"in the last {MAX_AGE_DAYS} days"
        notes.append(f"There is no value of {format_labels(missing)} {period}.")
    if pd.isna(days["aqi"].iloc[-1]):
        notes.append("The last day has no AQI.")
    return notes + ["The interval is wider as a result."] * bool(is_uncertain)


def is_whole_history(history: pd.DataFrame, last: pd.Timestamp) -> bool:
    """Whether ``history`` still ends where it did when it was read. Its attrs describe only that frame."""
    return "account" in history.attrs and air.account(history).last == f"{last:%Y-%m-%d}"


def format_last_observation(
    history: pd.DataFrame, builder: FeatureBuilder, first_hours: FirstHours | None
) -> str:
    """The last day that the forecast used, with the hour if that is known."""
    observed = builder.dates[builder.find_observed_days()][-1]
    is_last_day = observed == builder.dates[-1] and is_whole_history(history, observed)
    if first_hours or (is_last_day and history.attrs.keys() & {"last_hour", "first_hours"} == {"last_hour"}):
        return history.attrs["last_hour"]
    return f"{observed:%Y-%m-%d}"


def describe_age(history: pd.DataFrame, builder: FeatureBuilder, first_hours: FirstHours | None) -> list[str]:
    """Sentences that say why the forecast is not for the days that a user may expect."""
    notes, last = [], builder.dates[-1]
    if first_hours:
        hours = format_count(first_hours.hour_count, "hour")
        notes.append(f"The first {hours} of {first_hours.means.index[-1]:%Y-%m-%d} were used.")
    elif blank_days := (_get_last_row_date(history, last) - last).days:
        notes.append(
            f"The file ends with {format_count(blank_days, 'day')} without enough values, so the forecast "
            f"starts after {last:%Y-%m-%d}."
        )
    observed = builder.dates[builder.find_observed_days()][-1]
    if (get_today() - observed).days > MAX_AGE_DAYS:
        notes.append(
            f"The last observation, on {observed:%Y-%m-%d}, is more than {MAX_AGE_DAYS} days old. "
            "The forecast is for the days after the history, not after today."
        )
    return notes


def find_uncertain_days(screening: Screening, builder: FeatureBuilder) -> np.ndarray:
    """Mark the days with a rejected input, an estimated AQI, or a new gap in PM2.5, PM10 or O3."""
    is_rejected = screening.faults[builder.series_names].to_numpy().any(axis=1)
    is_missing = pd.DataFrame(np.isnan(builder.log_indices), columns=builder.series_names)
    is_new_gap = is_missing & (is_missing.rolling(MAX_SHORT_OUTAGE_DAYS, min_periods=1).mean() <= 0.5)
    lacks_main_pollutant = is_new_gap.filter(sorted(MAIN_POLLUTANTS)).any(axis=1)
    return is_rejected | (is_missing["aqi"] | lacks_main_pollutant).to_numpy() & builder.find_observed_days()


def _find_missing_pollutants(days: pd.DataFrame, builder: FeatureBuilder, day_count: int) -> list[str]:
    columns = get_screened_columns(days).drop(columns="aqi")
    recent = columns.tail(day_count).reindex(columns=builder.schema.pollutants or columns.columns)
    return recent.columns[recent.isna().all()].tolist()


def _get_last_date(mask: pd.Series) -> pd.Timestamp:
    return mask.index[mask][-1] if mask.any() else mask.index[0] - DAY


def _get_last_row_date(history: pd.DataFrame, last: pd.Timestamp) -> pd.Timestamp:
    """The date of the file's last row up to today, which `air.read` leaves out if it is blank."""
    if not is_whole_history(history, last) or (last_row := air.account(history).last_row) is None:
        return last
    return max(last, min(pd.Timestamp(last_row), get_today()))
