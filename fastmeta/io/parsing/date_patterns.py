"""Extracting the numeric fields of dates and times of day from text.

Cells that differ only in their digits share one *template*, such as ``9/99/9999 9:99``. A column has few
templates, so each is matched once and the digits of all its cells are then extracted together.
"""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from fastmeta.io.text import normalize_text

# Keys: y, m, d, H, M, S, f (tenths of a second), and a, b, c for a date whose field order is unknown.
type DateFields = dict[str, np.ndarray]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month_name>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:[ ,(]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周).)[ ,)]*)?"
_TIME = (
    r"(?P<meridiem_prefix>[上下]午)? *(?P<H>99?)"
    r"(?:[:.时点h](?:(?P<M>99?)分?(?:[:.]?(?P<S>99)(?:[.,](?P<f>9)9*)?秒?)?)?)?"
    r" *(?P<meridiem_suffix>[ap]m)?"
)
_ZONE = r"(?: *(?:z|utc|gmt|[a-z]{1,2}[sd]t)? *(?:[-+]99(?::?99)?)?)"
_DATES = (
    r"(?P<y>9999) *[-/.年_ ] *(?P<m>99?) *[-/.月_ ] *(?P<d>99?) *[日号]?",
    r"(?P<y>99)年(?P<m>99?)月(?P<d>99?)[日号]?",
    r"(?P<a>99?)[-/. ](?P<b>99?)[-/. ](?P<c>9999|99?)",
    rf"(?P<d>99?)(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/, ]*(?P<y>9999|99)",
    rf"{_MONTH}[-/ ]*(?P<d>99?)(?:st|nd|rd|th)?[-/, ]+(?P<y>9999|99)",
    rf"(?P<y>9999)[-/ ]{_MONTH}[-/ ](?P<d>99?)",
    r"(?P<y>9999)(?P<m>99)(?P<d>99)",
    r"(?P<y>99[,. ]99)(?P<m>9[,. ]9)(?P<d>99)",  # 20,200,402, after a number format
)
DATE_PATTERNS = (
    r"(?P<y>9999)(?P<m>99)(?P<d>99)[t _]?(?P<H>99)(?P<M>99)?(?P<S>99)?z?",
    *(rf"{_WEEKDAY}{date}{_WEEKDAY}(?:(?:[t_, :-]+|(?<=[日号])){_TIME}{_ZONE})?" for date in _DATES),
    r"(?P<y>9999)(?:[-/年](?P<m>99?)月?|年)",
    r"(?P<m>99?)[-/](?P<y>9999)",
    rf"{_MONTH}[-/ ]*(?P<y>9999|99)",
)
TIME_PATTERNS = (rf"{_TIME}{_ZONE}(?: *[-~] *99?:99)?", "(?P<H>99)(?P<M>99)")
_PADDING = r"[\s\ufeff\u200b'?]*"
_MAX_LENGTH = 48
_BLOCK_ROWS = 1 << 15
_HASH_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**63, _MAX_LENGTH // 2, np.uint64) | np.uint64(1)


def is_date_text(cell: object) -> bool:
    """Whether ``cell`` is written as a date. A bare number is not."""
    text = normalize_text(cell)
    return not text.isdigit() and bool(_match_template(re.sub(r"\d", "9", text[:_MAX_LENGTH]), DATE_PATTERNS))


def extract_fields(texts: np.ndarray, patterns: tuple[str, ...]) -> DateFields:
    """Return the fields of each text by the first of ``patterns`` that matches it. Absent fields are NaN."""
    fields = {name: np.full(len(texts), np.nan, dtype=np.float32) for name in "ymdabcHMSf"}
    for start in range(0, len(texts), _BLOCK_ROWS):
        characters = _encode_code_points(texts[start : start + _BLOCK_ROWS])
        templates = characters + (characters - ord("0") < 10) * (ord("9") - characters)
        for rows in _group_equal_rows(templates.view(np.uint64)):
            template = re.sub(r"\s", " ", "".join(map(chr, templates[rows[0]])).rstrip("\0").lower())
            if match := _match_template(template, patterns):
                selection = slice(len(rows)) if len(rows) == len(characters) else rows
                for name, values in _extract_digits(match, characters[selection]).items():
                    fields[name][start:][selection] = values
    return fields


@lru_cache(maxsize=1024)
def _match_template(template: str, patterns: tuple[str, ...]) -> re.Match[str] | None:
    matches = (re.fullmatch(f"{_PADDING}{pattern}{_PADDING}", template) for pattern in patterns)
    return next(filter(None, matches), None) if "9" in template else None


def _group_equal_rows(matrix: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of each distinct row of a uint64 ``matrix``."""
    if matrix[1:].tobytes() == matrix[:-1].tobytes():
        return [np.arange(len(matrix))]
    groups = pd.factorize(matrix @ _HASH_MULTIPLIERS[: matrix.shape[1]])[0].astype(np.uint16)
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def _encode_code_points(texts: np.ndarray) -> np.ndarray:
    """Return each text as a row of code points, zero-padded to a multiple of eight."""
    width = len(texts[0]) // 8 * 8 + 8
    padding = "\0" * (width - len(texts[0]))
    joined = padding.join(texts.tolist()) + padding
    if joined.isascii() and len(joined) == width * len(texts) and width <= _MAX_LENGTH:  # equal lengths
        characters = np.frombuffer(joined.encode(), dtype=np.uint8).reshape(-1, width)
        if not characters[:, len(texts[0]) :].any():
            return characters
    if (max_length := max(map(len, texts))) >= _MAX_LENGTH:  # copied from a web page with its indentation
        texts = np.array([text.strip() for text in texts], dtype=object)
    width = min(max_length // 8 * 8 + 8, _MAX_LENGTH)
    if joined.isascii():
        return texts.astype(f"S{width}").view(np.uint8).reshape(-1, width)
    codes = texts.astype(f"U{width}").view(np.uint32).reshape(-1, width)
    return np.where((codes > 0xFF00) & (codes < 0xFF5F), codes - 0xFEE0, codes)  # full-width forms


def _extract_digits(match: re.Match[str], characters: np.ndarray) -> dict[str, np.ndarray | int]:
    groups = {name: text for name, text in match.groupdict().items() if text}
    fields: dict[str, np.ndarray | int] = {name: 0 for name in groups if len(name) == 1}
    for name in fields:
        for index in range(*match.span(name)):
            if match.string[index] == "9":
                fields[name] = fields[name] * 10 + characters[:, index].astype(np.int16) - ord("0")
    if "month_name" in groups:
        fields["m"] = _MONTHS.index(groups["month_name"]) + 1
    if meridiem := groups.get("meridiem_prefix") or groups.get("meridiem_suffix"):
        fields["H"] = fields["H"] % 12 + (12 if meridiem in ("pm", "下午") else 0)
    return fields
