"""Numbers, dates and frames as text. Builders and writers both use these."""

import datetime
import math
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.report.text import escape_control_characters

MISSING_TEXT = "–"


def flatten_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """``frame`` with string headings, and its index as columns unless that only numbers the rows."""
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    is_row_number = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    frame = frame.reset_index(drop=is_row_number, allow_duplicates=True)
    headings = [
        " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        for label in frame.columns
    ]
    return frame.set_axis(headings, axis="columns")


def choose_number_format(values: Any, digits: int = 4, trim: bool = True) -> str:
    """One format specification for all ``values``, giving their median ``digits`` significant digits.

    ``trim`` drops trailing decimals that are zero in every value.
    """
    magnitudes = np.abs(np.asarray(values, dtype=float))
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    if not len(magnitudes):
        return ".0f"
    decimals = max(0, digits - 1 - math.floor(math.log10(np.median(magnitudes))))
    if magnitudes.max() >= 1e9 or decimals > 7 or magnitudes.min() < 10.0**-decimals:
        return f".{digits - 1}g"
    while trim and decimals and np.array_equal(magnitudes.round(decimals - 1), magnitudes):
        decimals -= 1
    return f".{decimals}f"


def format_mean_and_std(means: pd.Series, stds: pd.Series, spec: str | None = None) -> list[str]:
    """Cells such as ``12.30 ± 0.41``. A NaN in ``stds`` is omitted, and so are all if none is positive."""
    spec = spec or choose_number_format(means, trim=False)
    has_variation = (np.asarray(stds) > 0).any()
    return [
        format_cell(mean, spec) + (f" ± {std:{spec}}" if has_variation and std >= 0 else "")
        for mean, std in zip(means, stds, strict=True)
    ]


def format_cell(value: Any, spec: str | None) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING_TEXT
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, datetime.date):
        return format(value, spec or "%Y-%m-%d")
    if isinstance(value, float | np.floating):
        return format(value, spec or ".6g")
    return (
        format(value, spec or "") if isinstance(value, int | np.integer) else escape_control_characters(value)
    )


def choose_date_format(column: pd.Series) -> str:
    """A strftime format, with the time only if some value in ``column`` is not at midnight."""
    timestamps = column.dropna()
    return "%Y-%m-%d" if (timestamps == timestamps.dt.normalize()).all() else "%Y-%m-%d %H:%M:%S"
