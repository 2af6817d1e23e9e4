"""The content of a report, independent of any output format. Builders create it; writers render it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

from fastmeta._utils.atomic_write import PathLike
lazy from fastmeta.report.writers.directory import write_directory
lazy from fastmeta.report.writers.html import to_html
lazy from fastmeta.report.writers.json_record import to_json
lazy from fastmeta.report.writers.terminal import print_report

# A dataclass would evaluate this as an annotation, and so import Matplotlib.
type DrawFunction = Callable[[Axes], object]


@dataclass
class Table:
    """A table of a report. An index is kept as a column unless it only numbers the rows."""

    name: str
    """Its key in JSON, and the name of its files."""
    frame: pd.DataFrame
    """The full values, for JSON, CSV and xlsx."""
    title: str = ""
    note: str = ""
    shown: pd.DataFrame | None = None
    """A formatted frame that replaces ``frame`` in the terminal, HTML and LaTeX."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications by column, such as ``".1%"``."""
    colours: Mapping[str, str] = field(default_factory=dict)
    """Cells whose text is a key get a mark in that ``#rrggbb`` colour."""
    terminal_rows: int = 60
    """The terminal shows only the first and last rows of a longer table; 0 omits it there."""
    bold_cells: Collection[tuple[int, str]] = ()
    """The row position and column heading of each cell that is printed in bold."""
    rows_per_group: int = 1
    """LaTeX breaks pages only between groups of this many rows."""


@dataclass
class Figure:
    """A figure of a report, drawn only when it is needed."""

    name: str
    draw: DrawFunction
    caption: str = ""
    size: tuple[float, float] = (6.5, 3.6)
    """Width and height in inches."""


@dataclass
class Report:
    """The notes, tables, figures and settings of a command or an experiment."""

    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """The seed and every other setting needed to reproduce the result."""
    values: dict[str, Any] = field(default_factory=dict)
    """Further results for programs, put at the top level of the JSON."""
    inputs: Sequence[PathLike] = ()
    """The files that were read. They are never overwritten, and their checksums are recorded."""
    command: str = ""
    language: str = "en"
    verbatim: Collection[object] = ()
    """The user's own names, such as columns and class labels, which a translation leaves unchanged."""

    def show(self) -> None:
        """Print the notes and tables."""
        print_report(self)

    def to_json(self) -> str:
        return to_json(self)

    def to_html(self) -> str:
        """A self-contained HTML page."""
        return to_html(self)

    def write(self, output_directory: PathLike, *, force: bool = False) -> Path:
        """Write the page, figures, tables and settings into ``output_directory``; return the page's path.

        An earlier report there is replaced whole. Replacing another file, or an edited one, needs ``force``.
        """
        return write_directory(self, Path(output_directory), force)

    def _repr_html_(self) -> str:
        return to_html(self, whole_page=False)


def get_by_name[Part: (Table, Figure)](parts: Sequence[Part], name: str) -> Part:
    return next(part for part in parts if part.name == name)


def compute_figure_size(row_count: int) -> tuple[float, float]:
    """The width and height in inches of a figure with ``row_count`` labelled rows."""
    return 6.5, 0.8 + 0.3 * row_count


def create_file_stems(parts: Sequence[Table] | Sequence[Figure]) -> list[str]:
    """A unique name for each of ``parts`` that is valid for a file and for an Excel sheet."""
    stems: list[str] = []
    used_stems = {"con", "prn", "aux", "nul", "history"}  # reserved by Windows and by Excel
    for part in parts:
        stem = base = re.sub(r"[^\w-]+", "_", part.name).strip("_-")[:24] or "untitled"
        suffix_number = 1
        while stem.casefold() in used_stems:
            suffix_number += 1
            stem = f"{base}_{suffix_number}"
        used_stems.add(stem.casefold())
        stems.append(stem)
    return stems
