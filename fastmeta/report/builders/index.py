"""The report of an air quality index, and its calendar."""

import pandas as pd

from fastmeta import air
from fastmeta.air.index import list_covered_pollutants
from fastmeta.io.text import format_option
from fastmeta.report import plots
from fastmeta.report.model import Figure, Report, Table

MAX_CALENDAR_YEARS = 12


def build_index_report(frame: pd.DataFrame, standard: str | None, hourly: bool, source_label: str) -> Report:
    """The index of each row by ``standard`` and as the file gives it; only the latter if that is None."""
    account = air.account(frame) if "account" in frame.attrs else None
    given_column = next(
        (name for name in ("aqi_given", "aqi") if account and name in account.columns and name in frame), None
    )
    given_index = frame.filter(regex="^aqi$|^iaqi_")
    if standard is None:
        title = f"The AQI of {source_label}, as given"
        remedy = (
            "compute another index from the pollutants" if set(frame) & set(air.POLLUTANTS) else "name it"
        )
        notes = [
            f"Its standard is unknown, so it has no levels. To {remedy}, give "
            f"{format_option('standard', 'EPA-2024')} or HJ633-2026."
        ]
        return Report(
            title,
            notes,
            [Table("aqi", given_index)],
            build_calendar_figures(frame),
            values={"standard": None},
        )
    definition = air.STANDARDS[standard]
    if account and account.step and not set(frame) & {*air.POLLUTANTS, "o3_1h"}:
        index, notes = given_index.join(air.levels(frame["aqi"], standard)), ["The AQI is the file's own."]
    else:
        required = list_covered_pollutants(dict(air.sub_indices(frame, standard, hourly=hourly).items()))
        index, notes = air.aqi(frame, standard, hourly=hourly, required=required), []
        if given_column and account and account.step == ("hourly" if hourly else "daily"):
            index.insert(1, "aqi_in_file", frame[given_column])
        if missing_count := int(index["aqi"].isna().sum()):
            rule = f" ({standard} gives none up to 100 unless every pollutant is there)" * (
                standard == "HJ633-2026"
            )
            notes.append(f"{missing_count:,} rows have no AQI for lack of values{rule}.")
    index.attrs = {"standard": standard}
    counts = index["level"].value_counts(sort=False)
    levels = pd.DataFrame(
        {
            "level": counts.index,
            "level_en": [level.english for level in definition.levels],
            "rows": counts.to_numpy(),
        }
    ).assign(share=counts.to_numpy() / max(counts.sum(), 1))
    colours = {level.name: level.rgb for level in definition.levels}
    integer_formats = {name: ".0f" for name in index if "aqi" in name}
    redundant_columns = [] if definition.is_chinese else ["level_en"]
    tables = [
        Table(
            "aqi",
            index,
            shown=index.drop(columns=redundant_columns),
            formats=integer_formats,
            colours=colours,
            terminal_rows=31,
        ),
        Table(
            "levels",
            levels,
            "Levels",
            shown=levels.drop(columns=redundant_columns),
            formats={"share": ".1%"},
            colours=colours,
        ),
    ]
    title = f"{'Hourly' if hourly else 'Daily'} AQI of {source_label} by {definition.title}"
    return Report(
        title, notes, tables, build_calendar_figures(index), {"standard": standard}, {"standard": standard}
    )


def build_calendar_figures(frame: pd.DataFrame) -> list[Figure]:
    if "aqi" not in frame or not isinstance(frame.index, pd.DatetimeIndex) or frame["aqi"].dtype != float:
        return []
    values = frame["aqi"].dropna()
    if values.empty or not values.index.is_normalized:
        return []
    years = values.index.year.unique()[-MAX_CALENDAR_YEARS:]
    values = values[values.index.year >= years[0]]
    return [
        Figure(
            "calendar",
            lambda ax: plots.calendar(values, ax=ax),
            "Daily AQI.",
            (7.0, 0.85 + len(years)),
        )
    ]
