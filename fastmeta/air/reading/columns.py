"""Finding and standardizing the columns of a frame."""

import pandas as pd

from fastmeta.air.reading.names import QUANTITIES, classify_column
from fastmeta.air.reading.quantities import convert_to_default_unit
from fastmeta.io.account import account as get_account
from fastmeta.io.text import format_list, normalize_key, normalize_text


def find_column(frame: pd.DataFrame, name: str) -> str:
    """Return the column of ``frame`` that ``name`` refers to, in any case, punctuation, unit or language."""
    columns = list(frame.columns)
    for normalize in (str, normalize_text, normalize_key, _strip_parentheses, get_column_key):
        matches = [column for column in columns if normalize(column) and normalize(column) == normalize(name)]
        if len(matches) > 1:
            raise ValueError(
                f"{name!r} could be any of the columns {format_list(matches)}. Give the exact name."
            )
        if matches:
            return matches[0]
    raise ValueError(f"There is no column {name!r}. The columns are {format_list(columns, 60)}.")


def standardize_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Give the pollutants and weather of a ``table`` from `read_table` the names and units of `read`."""
    account, table = get_account(table), table.copy()
    for name in list(table.select_dtypes("number")):
        if (key := get_column_key(name)) in QUANTITIES and (key == name or key not in table):
            unit = classify_column(name).unit
            table[name], conversion = convert_to_default_unit(key, table[name].to_numpy(), unit)
            table = table.rename(columns={name: key})
            if conversion:
                account.conversions.append(conversion)
    return account.attach_to(table)


def get_column_key(name: object) -> str:
    """Return the key under which `read` stores the column ``name``, or "" if it is unknown."""
    key = classify_column(str(name)).key
    return "" if key == "skip" else key.replace("o3_8h", "o3")


def _strip_parentheses(name: object) -> str:
    return normalize_key(normalize_text(name).partition("(")[0])
