"""Reading paths into grids. The format is detected from a file's content, not from its extension."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from fastmeta.io.formats.delimited import read_delimited
from fastmeta.io.formats.matlab import is_matlab_file, read_matlab
from fastmeta.io.formats.workbook import read_workbook
from fastmeta.io.grid import MAX_BYTES, Grid, ReadOptions, check_file_size
from fastmeta.io.renaming import rename_columns
from fastmeta.io.text import clean_text

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# Both are keyed by a file's leading bytes. Any other file is a MAT-file or delimited text.
_READERS = {b"PK\x03\x04": read_workbook, b"\xd0\xcf\x11\xe0": read_workbook}
_UNSUPPORTED = {b"\x1f\x8b": "gzip archive", b"Rar!": "RAR archive", b"%PDF": "PDF", b"PAR1": "Parquet file"}


def read_grids(paths: Paths, options: ReadOptions) -> Iterator[Grid]:
    """Yield the tables of the files at ``paths``, with ``options.columns`` applied."""
    items = [paths] if isinstance(paths, str | os.PathLike) else paths
    items = list(items) if isinstance(items, Iterable) and not isinstance(items, pd.DataFrame) else []
    if not items or not all(isinstance(path, str | os.PathLike) for path in items):
        received = "a DataFrame" if isinstance(paths, pd.DataFrame) else f"{paths!r:.60}"
        raise ValueError(f"path must be the path of a file, or a list of paths; got {received}.")
    files = [Path(path).expanduser() for path in items]
    for path in files:
        check_file_size(path.name, path.stat().st_size)
    for path in files:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a directory. Give its files, such as {path / '*.csv'}.")
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(MAX_BYTES + 1)  # a pipe has no size
        name = clean_text(path.name)
        check_file_size(name, len(data))
        for signature, file_type in _UNSUPPORTED.items():
            if data.startswith(signature):
                raise ValueError(f"{name} is a {file_type}. Unpack it, or save its table as CSV or xlsx.")
        read_file = read_matlab if is_matlab_file(name, data) else _READERS.get(data[:4], read_delimited)
        for grid in read_file(name, data, options):
            rename_columns(grid)
            yield grid
