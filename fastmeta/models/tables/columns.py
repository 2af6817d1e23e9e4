"""A table with text columns as a coded matrix: floats, with each category replaced by its index.

In a coded matrix a missing number is NaN, and a category that the training rows lack is ``UNSEEN_CODE``. A
missing category is the level "". pandas is recognized by its attributes, so that it is not imported.
"""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats

UNSEEN_CODE = -1.0
# A text column with more distinct numbers than this, in most of its cells, is a numeric column with errors.
MAX_NUMERIC_LEVELS = 10

# Each column's sorted levels, or None for a numeric column.
type Categories = list[list[str] | None]


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns")


def has_text_columns(X: Any) -> bool:
    """Return whether X is a table with a column whose type is not numeric."""
    if is_frame(X):
        return any(dtype.kind not in "fiubc" for dtype in X.dtypes)
    if hasattr(X, "toarray"):
        return False
    array = np.asarray(X)
    return array.ndim == 2 and array.size > 0 and array.dtype.kind in "OUT"


def _split_columns(X: Any) -> list[Any]:
    """Return the columns of a two-dimensional X, each with its own type."""
    if is_frame(X):
        return [X.iloc[:, index] for index in range(X.shape[1])]
    return list(np.asarray(X, dtype=object).T)


def fit_codes(X: Any, names: Sequence[str]) -> tuple[Floats, Categories]:
    """Return the coded matrix of the training rows, and their categories. ``names`` are for messages."""
    columns = _split_columns(X)
    coded, categories = np.empty((len(X), len(columns))), list[list[str] | None]()
    for index, (column, name) in enumerate(zip(columns, names, strict=True)):
        is_declared = column.dtype.name == "category"
        values, levels = None if is_declared else _convert_numbers(column, name), None
        if values is None:
            texts = _convert_to_texts(column, name)
            levels = sorted(set(texts))
            if not is_declared:
                _check_not_numeric(texts, levels, name)
            values = _look_up_codes(texts, levels)
        coded[:, index] = values
        categories.append(levels)
    return coded, categories


def apply_codes(X: Any, categories: Categories, names: Sequence[str]) -> Floats:
    """Return the coded matrix of new rows."""
    coded = np.empty((len(X), len(categories)))
    for index, (column, levels, name) in enumerate(zip(_split_columns(X), categories, names, strict=True)):
        if levels is not None:
            coded[:, index] = _look_up_codes(_convert_to_texts(column, name), levels)
        elif (values := _convert_numbers(column, name)) is not None:
            coded[:, index] = values
        else:
            text = next(text for text in _convert_to_texts(column, name) if _parse_number(text) is None)
            raise ValueError(f"X column {name} was numeric in the training rows, but has the text {text!r}.")
    return coded


def format_cell(cell: Any) -> str | None:
    """Return a cell's level: "" if it is missing, and None if it is neither text nor a number."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(cell)
    if isinstance(cell, numbers.Integral):
        return str(int(cell))
    if isinstance(cell, numbers.Real):
        # A gap turns a column of integers into floats, so 1.0 must be the level of 1.
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return str(cell) if isinstance(cell, numbers.Number) else None


def _convert_numbers(column: Any, name: str) -> Floats | None:
    """Return the column as floats, or None if a cell is text that is neither a number nor blank."""
    if column.dtype.kind in "mM":
        raise ValueError(
            f"X column {name} has the type {column.dtype}. Drop it, or derive numbers from it, such as the "
            "month or the elapsed days."
        )
    try:
        return np.asarray(column, dtype=np.float64)
    except TypeError, ValueError:
        values = []
    for cell in np.asarray(column, dtype=object):
        if (value := _parse_number(_convert_to_text(cell, name))) is None:
            return None
        values.append(value)
    return np.array(values)


def _parse_number(text: str) -> float | None:
    try:
        return float({"": "nan", "False": "0", "True": "1"}.get(text, text))
    except ValueError:
        return None


def _convert_to_text(cell: Any, name: str) -> str:
    if (text := format_cell(cell)) is None:
        raise TypeError(
            f"X column {name} has a {type(cell).__name__}, but each cell of the argument must be a string or "
            "a number."
        )
    return text


def _convert_to_texts(column: Any, name: str) -> list[str]:
    if column.dtype.name == "category":
        # The levels may be any objects, such as intervals. The code of a missing cell is -1.
        levels = [
            str(level) if (text := format_cell(level)) is None else text for level in column.cat.categories
        ]
        return np.array([*levels, ""], dtype=object)[column.cat.codes.to_numpy()].tolist()
    cells = np.asarray(column, dtype=object).tolist()
    return [cell.strip() if type(cell) is str else _convert_to_text(cell, name) for cell in cells]


def _look_up_codes(texts: list[str], levels: list[str]) -> Floats:
    codes = {level: float(index) for index, level in enumerate(levels)}
    return np.array([codes.get(text, UNSEEN_CODE) for text in texts])


def _check_not_numeric(texts: list[str], levels: list[str], name: str) -> None:
    numeric_levels = {level for level in levels if level and _parse_number(level) is not None}
    if len(numeric_levels) <= MAX_NUMERIC_LEVELS:
        return
    other_texts = [text for text in texts if text and text not in numeric_levels]
    if 2 * len(other_texts) < len(texts) - texts.count(""):
        raise ValueError(
            f"X column {name} is mostly numbers, but has text in {len(other_texts):,} of {len(texts):,} "
            f"rows, such as {other_texts[0]!r}. Replace that text with numbers or NaN, or give the column "
            "the dtype 'category'."
        )
