"""The days and inputs that a study runs on, and whether they are the ones it was published on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta._utils.validation import check_choice
from fastmeta.air.standards import LABELS
from fastmeta.experiments.tasks.inputs import MIN_COVERAGE
from fastmeta.studies.paper import Paper

DATE_MODES = ("auto", "published", "all")
MIN_DATE_COVERAGE = 0.8


def _index_by_date(frame: pd.DataFrame) -> pd.DataFrame:
    index = frame.index if isinstance(frame, pd.DataFrame) else None
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise ValueError(
            "days must be a DataFrame with a date for every row, as air.read returns; got a "
            f"{type(frame).__name__} without them."
        )
    if "aqi" not in frame or frame["aqi"].isna().all():
        raise ValueError(f"days must have values in a column called aqi; its columns are {list(frame)}.")
    air.check_for_modelling(frame)
    dates = index.tz_localize(None).normalize()
    if dates.has_duplicates:
        raise ValueError(
            f"days must have one row a day, but {dates[dates.duplicated()][0]:%Y-%m-%d} has several."
        )
    return frame.set_axis(dates).sort_index()


def _normalize_city_name(name: str) -> str:
    return "".join(filter(str.isalpha, name)).casefold().removesuffix("市")


class Sample:
    """``days`` are the rows to use. ``differences`` say why the published figures do not apply to them."""

    def __init__(self, paper: Paper, frame: pd.DataFrame, dates: str) -> None:
        check_choice("dates", dates, DATE_MODES)
        self.paper, self.days = paper, _index_by_date(frame)
        self.standard: str | None = frame.attrs.get("standard")
        self.site: str | None = frame.attrs.get("site")
        self.notes: list[str] = []
        self.differences: list[str] = []
        self._select_dates(dates)
        if self.site == "simulated city":
            self.differences = ["the data is simulated"]
        elif self.site and _normalize_city_name(self.site) not in map(_normalize_city_name, paper.city):
            self.differences.insert(0, f"the site is {self.site}, not {paper.city[0]}")

    def _select_dates(self, dates: str) -> None:
        study_dates = np.concatenate([pd.date_range(*period) for period in self.paper.periods])
        is_study_date = self.days.index.isin(study_dates)
        found_count = int(self.days["aqi"][is_study_date].count())
        is_covered = found_count >= MIN_DATE_COVERAGE * len(study_dates)
        periods = ", ".join(" to ".join(period) for period in self.paper.periods)
        if dates == "published" and not found_count:
            raise ValueError(
                f"dates is 'published', but days has no AQI on the study's own dates: {periods}."
            )
        if dates == "published" or (dates == "auto" and is_covered) or is_study_date.all():
            self.days, self.own_dates = self.days[is_study_date], is_covered
            self.notes.append(
                f"Using {found_count:,} of the {len(study_dates):,} days in the study's own dates: {periods}."
            )
        else:
            self.own_dates = False
            self.notes.append(
                f"Using all {len(self.days):,} days given, {self.days.index[0]:%Y-%m-%d} to "
                f"{self.days.index[-1]:%Y-%m-%d}. They hold {found_count:,} of the study's own "
                f"{len(study_dates):,}: {periods}."
            )
        if not self.own_dates:
            self.differences.append("the dates differ")

    def has_column(self, column: str) -> bool:
        """Whether ``column`` has a value on at least `MIN_COVERAGE` of the days with an AQI."""
        return (
            column in self.days and self.days[column][self.days["aqi"].notna()].notna().mean() >= MIN_COVERAGE
        )

    def select_inputs(self, expected_columns: Iterable[str]) -> list[str]:
        """Those of ``expected_columns`` that are present. The others are recorded in ``notes``."""
        is_present = {column: self.has_column(column) for column in expected_columns}
        if missing := [column for column in is_present if not is_present[column]]:
            names = ", ".join(LABELS.get(column, column) for column in missing)
            if len(missing) == len(is_present):
                raise ValueError(f"The study needs input columns that the data lacks on most days: {names}.")
            hint = " A weather file can supply the weather." if set(missing) & set(air.WEATHER) else ""
            self.notes.append(
                f"Inputs of the study that the data lacks, and that are left out: {names}.{hint}"
            )
            self.differences.append("inputs are missing")
        return [column for column in is_present if is_present[column]]

    def assess_comparability(self) -> tuple[bool | None, str]:
        """Whether the published values are comparable (None if only the site is unknown), and why."""
        if self.differences:
            return False, f"The published figures are not comparable: {'; '.join(self.differences)}."
        city, caveat = self.paper.city[0], "as far as the source and the unstated settings allow"
        if self.site:
            return True, f"The city and dates are the study's, so its figures are comparable, {caveat}."
        return (
            None,
            f"The data names no site. If it is {city}'s, the published figures are comparable, {caveat}.",
        )
