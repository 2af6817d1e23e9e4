"""The account of a read: what was recognized, converted, dropped and checked."""

import json
from dataclasses import dataclass, field

import pandas as pd

from fastmeta.io.text import format_count, format_list


@dataclass
class Account:
    """How a frame was built from its files. It describes the frame as it was read, not a later slice."""

    sources: list[str]
    rows: int  # in the files, for this site and period
    site: str | None = None
    step: str | None = None  # of the files: "daily" or "hourly"; None for a general table
    first: str | None = None
    last: str | None = None
    last_row: str | None = None  # the date of the last row, with or without values
    days: int = 0
    absent_days: int = 0
    duplicates: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # name in the frame: name in the file
    unused: list[str] = field(default_factory=list)
    missing: dict[str, int] = field(default_factory=dict)
    conversions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)  # of the text files
    # Set only by a reader that validates an index column against a standard's formula.
    standard: str | None = None
    index: str = ""  # a description of the index column's origin
    agreement: dict[str, dict[str, float]] = field(default_factory=dict)  # by standard
    problem: str | None = None  # why the data must not be modelled

    def format_summary(self) -> str:
        """Return the account in one line."""
        extent = format_count(self.days, "day") if self.step else format_count(self.rows, "row")
        if self.step == "hourly":
            extent += f" from {format_count(self.rows, 'hourly row')}"
        if self.first:
            extent += f", {self.first} to {self.last}"
        counts = {
            "absent day": self.absent_days,
            "duplicate row": self.duplicates,
            "missing value": sum(self.missing.values()),
            "unit conversion": len(self.conversions),
            "note": len(self.notes),
        }
        totals = ", ".join(format_count(count, noun) for noun, count in counts.items() if count)
        encodings = [f"decoded as {name}" for name in self.encodings if name not in ("ascii", "utf-8")]
        title = format_list(self.sources, 2) + (f" ({self.site})" if self.site else "")
        return f"{title}: {'; '.join(filter(None, [extent, self.index, totals, *encodings]))}."

    def __str__(self) -> str:
        columns = (name if name == old else f"{name} from {old!r}" for name, old in self.columns.items())
        lines = [self.format_summary(), f"Columns: {', '.join(columns)}."]
        if self.unused:
            lines.append(f"Not used: {format_list(self.unused, 40)}.")
        if self.encodings:
            lines.append(f"Encoding: {format_list(self.encodings)}.")
        return "\n".join(filter(None, [*lines, *self.conversions, *self.notes, self.problem]))

    def attach_to(self, frame: pd.DataFrame) -> pd.DataFrame:
        # pandas deep-copies attrs in every operation and writes them to Parquet, so they hold only strings.
        serialized = json.dumps(vars(self), ensure_ascii=False)
        frame.attrs = {"standard": self.standard, "site": self.site, "account": serialized}
        return frame


def account(frame: pd.DataFrame) -> Account:
    """Return the account that `read` or `read_table` attached to ``frame``. Print it for the full text."""
    if "account" not in frame.attrs:
        raise ValueError('frame.attrs has no "account": frame did not come from air.read or air.read_table.')
    return Account(**json.loads(frame.attrs["account"]))
