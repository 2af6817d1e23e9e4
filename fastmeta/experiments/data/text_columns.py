"""Columns of text: categories, which are inputs, and identifiers, which are not."""

import numpy as np
import pandas as pd


def is_text_column(column: pd.Series) -> bool:
    """Whether ``column`` has the type of text or categories, and only text or numbers in its cells."""
    if column.dtype == object:
        return all(isinstance(cell, str | int | float | np.number | np.bool_) for cell in column.dropna())
    return isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype)


def is_text_identifier(column: pd.Series) -> bool:
    """Whether ``column`` is text, and most of its cells have a value of their own."""
    if column.dtype.kind != "O" or not is_text_column(column):
        return False
    counts = column.value_counts()
    if 2 * (counts == 1).sum() <= counts.sum() or len(counts) <= 2:
        return False
    return column.dtype != object or any(isinstance(cell, str) for cell in counts.index)
