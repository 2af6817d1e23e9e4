"""Text normalization for cells, and formatting for messages."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\ufeff]")


def clean_text(cell: object) -> str:
    """Return ``cell`` as one line of text without invisible characters. NaN gives ""."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, str) and cell.isascii() and cell.isprintable():
        return " ".join(cell.split())
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(cell))).split())


def normalize_text(cell: object) -> str:
    """Return ``cell`` in lower case and NFKC form, which replaces full-width and superscript characters."""
    return unicodedata.normalize("NFKC", clean_text(cell)).lower()


def normalize_key(cell: object) -> str:
    """Return only the letters and digits of ``cell``, so that spellings of one name compare equal."""
    return "".join(filter(str.isalnum, normalize_text(cell)))


def factorize_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like pandas.factorize, but faster on a long text column, in which equal cells are one object."""
    if cells.dtype != object or len(cells) < 2000:
        return pd.factorize(cells)
    object_codes, addresses = pd.factorize(np.frombuffer(cells.tobytes(), dtype=np.intp))
    object_rows = np.empty(len(addresses), dtype=np.intp)
    object_rows[object_codes] = np.arange(len(cells))
    codes, uniques = pd.factorize(cells[object_rows])
    return codes[object_codes], uniques


def format_list(items: Iterable[object], max_count: int = 12) -> str:
    texts = [clean_text(item)[:60] for item in items]
    suffix = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_option(name: str, value: str) -> str:
    """Format an option in both command-line and Python syntax."""
    return f'--{name.replace("_", "-")} "{value}" (in Python, {name}="{value}")'
