"""Selecting the input columns of a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastmeta.experiments.data.text_columns import is_text_column, is_text_identifier
from fastmeta.experiments.tasks.task import Labels, format_columns

# The fraction of rows in which a default input must have a value.
MIN_COVERAGE = 0.5


def list_numeric_columns(frame: pd.DataFrame) -> list[str]:
    return [column for column, dtype in frame.dtypes.items() if dtype.kind in "biuf"]


def list_category_columns(frame: pd.DataFrame) -> list[str]:
    """The text columns whose cells differ, if only in being blank."""
    return [
        name for name, cells in frame.items() if is_text_column(cells) and cells.nunique(dropna=False) > 1
    ]


def convert_to_floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def check_columns(
    frame: pd.DataFrame, columns: Sequence[str], labels: Labels, allows_text: bool = False
) -> None:
    """Raise unless each of ``columns`` occurs once in ``frame`` and is finite numbers, or allowed text."""
    for column in columns:
        if column not in frame:
            raise ValueError(
                f"There is no column {column!r}. The columns are {format_columns(frame, labels)}."
            )
        values = frame[column]
        if values.ndim > 1:
            raise ValueError(f"Several columns are named {column!r}: keep one.")
        if allows_text and is_text_column(values):
            continue
        if values.dtype.kind not in "biuf":
            texts = values[pd.to_numeric(values, errors="coerce").isna()].dropna()
            example = f", but has {texts.iloc[0]!r}" if len(texts) else ""
            raise ValueError(f"Column {column!r} must hold numbers{example}.")
        if np.isinf(convert_to_floats(values)).any():
            raise ValueError(f"Column {column!r} holds an infinite value.")


def select_inputs(
    frame: pd.DataFrame,
    targets: list[str],
    inputs: Sequence[str] | None,
    defaults: Sequence[str],
    labels: Labels,
    allows_text: bool = False,
) -> tuple[list[str], list[str]]:
    """Return ``inputs``, or if None the ``defaults`` with enough coverage, and a note on those dropped."""
    selected = list(dict.fromkeys([name for name in defaults if name in frame] if inputs is None else inputs))
    check_columns(frame, selected, labels, allows_text)
    if identifiers := [column for column in selected if is_text_identifier(frame[column])]:
        raise ValueError(
            f"Column {identifiers[0]!r} has a different text in most rows, so it is an identifier and cannot "
            "be an input."
        )
    coverage = frame.loc[frame[targets].notna().all(axis="columns"), selected].notna().mean()
    sparse = [column for column in selected if inputs is None and coverage[column] < MIN_COVERAGE]
    if len(sparse) == len(selected):
        raise ValueError(
            f"No column is left to predict {format_columns(targets, labels)} from: name the inputs."
        )
    note = f"Not used, since most of their values are missing: {format_columns(sparse, labels)}."
    return [column for column in selected if column not in sparse], [note] if sparse else []
