"""Parsing numbers with either decimal mark, thousands separators, units and missing-value codes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from fastmeta.io.parsing.units import find_unit
from fastmeta.io.text import clean_text, factorize_cells, normalize_text

_MISSING_TEXTS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "-", "--", "—", "/", "?")
_BLANK = re.compile(
    r"[-–—−_/\\.?*\s]*|n\.?/?[ad]\.?|nan|nat|null|none|nil|missing|[+-]?inf(inity)?|#.*[!?a]|无|缺测?"
)
_NUMBER = re.compile(
    r"(?P<paren>\()?(?P<sign>[-+]?) ?[$€£¥]? ?(?P<digits>[.,]?\d(?:[\d.]|,(?=\d)|[ '’](?=\d{3}(?!\d)))*)"
    r"(?P<exponent>e[-+]?\d+)?(?P<minus>-)?(?(paren)\)) ?(?P<unit>[^\d\s(:~*#-](?:[^\d\s]|(?<=m)[23]){0,8})?"
)
_DIGITS_BY_DECIMAL_MARK = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_GRADE_SUFFIX = re.compile("^(优|良|[轻中重]度(污染)?|严重(污染)?)$")  # as in "45 优"; not a unit
_INTEGER = re.compile(r"-?\d+")
_DASHES = str.maketrans("−–‐", "---")
_BOOLEANS = {"true": "1", "false": "0"}
_SHORT_CODES = (-200, -99.9, -99, 999, 999.9)
_LONG_CODES = (-99999, -32768, -9999, -999.9, -999, 9999, 9999.9, 32766, 32767, 99999, 999990, 999998, 999999)

type _ParsedCell = tuple[dict[str, float], str]  # the value under each valid decimal mark, and the unit


class ParsedColumn(NamedTuple):
    """A column as floats, the unit written in its cells, and the rows that are neither numbers nor blank."""

    values: np.ndarray
    unit: str = ""
    invalid_rows: np.ndarray = np.empty(0, dtype=int)

    @property
    def is_numeric(self) -> bool:
        return not len(self.invalid_rows) or bool(np.sum(~np.isnan(self.values)) > len(self.invalid_rows))


def select_missing_texts(cells: Collection[object]) -> list[str]:
    """Return the texts that mean a missing value even among categories. Beside "+", "-" is a category."""
    return [text for text in _MISSING_TEXTS if text != "-" or "+" not in cells]


def is_blank(cell: object) -> bool:
    return _BLANK.fullmatch(normalize_text(cell)) is not None


def is_number(cell: object) -> bool:
    return _parse_cell(cell) is not None


def detect_decimal_mark(cells: Iterable[object]) -> str | None:
    """Return the decimal mark of the majority of the unambiguous ``cells``, or None if there are none."""
    return _get_majority_mark(_parse_cell(c) for c in cells if isinstance(c, str) and ("," in c or "." in c))


def parse_numbers(cells: np.ndarray, decimal_mark: str | None, location: str) -> ParsedColumn:
    """Parse a column. ``decimal_mark`` applies to cells like 1,234 unless the other cells determine it."""
    if cells.dtype != object:
        values = cells.astype(float, copy=False)
        is_infinite = np.isinf(values)
        return ParsedColumn(np.where(is_infinite, np.nan, values) if is_infinite.any() else values)
    codes, uniques = factorize_cells(cells)
    # The extra last element is for code -1, an empty cell.
    values, units = np.full(len(uniques) + 1, np.nan), np.full(len(uniques) + 1, "", dtype=object)
    is_invalid, parsed_cells = np.zeros(len(uniques) + 1, dtype=bool), {}
    for index, cell in enumerate(uniques):
        if isinstance(cell, float):
            values[index] = cell if abs(cell) < np.inf else np.nan
        elif parsed := _parse_cell(cell):
            parsed_cells[index] = parsed
        else:
            is_invalid[index] = not is_blank(cell)
    decimal_mark = _get_majority_mark(parsed_cells.values()) or decimal_mark
    for index, (by_mark, units[index]) in parsed_cells.items():
        if decimal_mark is None and len(set(by_mark.values())) > 1:
            raise ValueError(
                f"{location}: {clean_text(uniques[index])!r} could be {by_mark['.']:g} or {by_mark[',']:g}. "
                "Save the file without thousands separators and with a decimal point."
            )
        values[index] = by_mark.get(decimal_mark or ".", next(iter(by_mark.values())))

    suffixes = Counter(unit for unit in units if unit)
    known = [suffix for suffix in suffixes if find_unit(suffix)]
    if len(set(map(find_unit, known))) > 1 and not is_invalid.any() and len(suffixes) == len(known):
        raise ValueError(f"{location} mixes the units {' and '.join(known[:2])}. Convert it to one unit.")
    # A rare or varying suffix is a flag or part of a name, not a unit.
    unit = next((suffix for suffix, count in suffixes.most_common(1) if 2 * count > len(parsed_cells)), "")
    unit = unit or (known[0] if len(suffixes) == len(known) > 0 else "")
    if unit and not find_unit(unit) and 10 * is_invalid[codes].sum() > len(codes):  # "2way" among words
        unit = ""
    for suffix in suffixes.keys() - {unit}:
        if not find_unit(suffix) or find_unit(suffix) != find_unit(unit):
            is_invalid |= units == suffix
    values[is_invalid] = np.nan
    return ParsedColumn(values[codes], unit, np.flatnonzero(is_invalid[codes]))


def find_missing_codes(values: np.ndarray, is_bounded: bool) -> list[float]:
    """List the conventional missing-value codes that lie far outside the range of the other ``values``.

    If ``is_bounded``, the quantity has a physical range and never equals a long code. Otherwise a short code
    must also repeat, and must not be the lower end of a symmetric range.
    """
    known = (*_SHORT_CODES, *_LONG_CODES)
    if np.fmin.reduce(values, initial=0) not in known and np.fmax.reduce(values, initial=0) not in known:
        return []
    is_code = np.isin(values, known)
    low, high = np.fmin.reduce(values[~is_code], initial=0), np.fmax.reduce(values[~is_code], initial=0)
    codes, counts = np.unique_counts(values[is_code])
    is_outlier, is_long = (codes < 5 * low) | (codes > 5 * high), np.isin(codes, _LONG_CODES)
    if is_bounded:
        return codes[is_outlier | is_long].tolist()
    return codes[is_outlier & (codes != -high) & (is_long | (counts > 1))].tolist()


def _parse_cell(cell: object) -> _ParsedCell | None:
    if isinstance(cell, str) and _INTEGER.fullmatch(cell):
        return dict.fromkeys(".,", float(cell)), ""
    text = normalize_text(cell).translate(_DASHES).removeprefix("'")
    if not (match := _NUMBER.fullmatch(_BOOLEANS.get(text, text))):
        return None
    digits = re.sub("[ '’]", "", match["digits"])
    sign = "-" if match["sign"] == "-" or match["minus"] or match["paren"] else ""
    by_mark = {
        mark: float(sign + digits.replace(thousands, "").replace(mark, ".") + (match["exponent"] or ""))
        for mark, thousands in (".,", ",.")
        if _DIGITS_BY_DECIMAL_MARK[mark].fullmatch(digits)
    }
    if not by_mark or not all(abs(value) < np.inf for value in by_mark.values()):
        return None
    return by_mark, _GRADE_SUFFIX.sub("", match["unit"] or "")


def _get_majority_mark(cells: Iterable[_ParsedCell | None]) -> str | None:
    counts = Counter(next(iter(cell[0])) for cell in cells if cell and len(cell[0]) == 1)
    return max(".,", key=counts.__getitem__) if counts else None
