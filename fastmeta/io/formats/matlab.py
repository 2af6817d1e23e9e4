"""Reading the variables of a MATLAB .mat file as one table."""

import contextlib
import io
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy.io import loadmat, whosmat
lazy from scipy.io.matlab import MatlabOpaque

from fastmeta.io.grid import Grid, ReadOptions, build_empty_table_error, check_file_size
from fastmeta.io.header import HEADER_SEARCH_ROWS, Header, find_header
from fastmeta.io.text import format_list, format_option

# The suffix of a variable's name that gives the axis of its samples.
_SAMPLE_AXES = {"rows": 0, "columns": 1}
_OBJECT_REMEDY = (
    "Only MATLAB reads its table, string, categorical and datetime objects: save a matrix or a cell array "
    "(table2array, table2cell), or use writetable."
)

type _Variables = dict[str, np.ndarray]


def is_matlab_file(file_name: str, data: bytes) -> bool:
    """Version 4 has no signature, but starts with a small binary integer."""
    has_signature = data.startswith(b"MATLAB ") and b" MAT-file" in data[:20]
    return has_signature or (file_name.lower().endswith(".mat") and data[:4].count(0) >= 2)


def read_matlab(file_name: str, data: bytes, options: ReadOptions) -> list[Grid]:
    """Read the file's only array, or join the variables that ``options.sheet`` names, side by side."""
    variables, has_objects = _load_variables(file_name, data)
    selected, axes = _select_variables(file_name, variables, has_objects, options.sheet)
    tables, headers = {}, {}
    for name, array in selected.items():
        if array.ndim != 2 or array.dtype.kind == "c":
            problem = "is complex" if array.ndim == 2 else f"has {array.ndim} dimensions"
            raise ValueError(
                f"{file_name}: {name} {problem}. Save a real matrix with one sample in each row."
            )
        table = array.T if axes.get(name) == 1 else array
        tables[name], headers[name] = _split_header(file_name, name, table, options)
    row_count = _infer_row_count(file_name, tables, axes.keys() | {name for name in tables if headers[name]})
    names, columns, transposed = list[str](), list[np.ndarray](), list[str]()
    for name, table in tables.items():
        if len(table) != row_count:
            table = table.T
            transposed += [name] if table.shape[1] > 1 else []
        prefix = name.rpartition(".")[2]
        numbered = [prefix] if table.shape[1] == 1 else [f"{prefix}{i + 1}" for i in range(table.shape[1])]
        names += headers[name] or (numbered if len(tables) > 1 or table.shape[1] == 1 else [])
        columns += map(_build_column, table.T)
    grid = Grid(file_name, Header(names, [], 0), columns, options)
    if transposed:
        grid.add_note(f"each column of {format_list(transposed)} taken as one sample")
    if has_objects:
        grid.add_note("its MATLAB objects are not read")
    return [grid]


def _load_variables(file_name: str, data: bytes) -> tuple[_Variables, bool]:
    """Return the arrays with more than one element, and whether the file also has objects."""
    if data.startswith(b"MATLAB 7.3"):
        raise ValueError(
            f"{file_name} is a version 7.3 (HDF5) MAT-file, which cannot be read. In MATLAB, save it again "
            "with save(filename, '-v7')."
        )
    shapes = []
    with contextlib.suppress(Exception):  # it fails on objects, and loadmat reports any damage
        shapes = whosmat(io.BytesIO(data))
    check_file_size(file_name, sum(8 * math.prod(shape) for _, shape, _ in shapes))
    try:
        contents = loadmat(io.BytesIO(data), spmatrix=False)
    except Exception as error:  # the zlib and MAT parsers each raise types of their own
        raise ValueError(
            f"{file_name} cannot be opened as a MAT-file ({error}). It may be damaged."
        ) from None
    items = [
        item for name, value in contents.items() if name[:2] != "__" for item in _iter_variables(name, value)
    ]
    variables = {name: value for name, value in items if type(value) is np.ndarray and value.size > 1}
    return variables, any(isinstance(value, MatlabOpaque) for _, value in items)


def _iter_variables(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield a struct's fields as ``name.field``. A char matrix becomes a column of texts."""
    value = value.toarray() if hasattr(value, "toarray") else value
    if type(value) is not np.ndarray:
        yield name, value
    elif value.dtype.names:
        for field in value.dtype.names:
            cells = value[field].reshape(-1, 1)
            yield from _iter_variables(f"{name}.{field}", cells[0, 0] if value.size == 1 else cells)
    else:
        yield name, value[:, None] if value.ndim == 1 else value


def _describe_variables(variables: _Variables) -> str:
    return format_list(f"{name} ({'×'.join(map(str, array.shape))})" for name, array in variables.items())


def _select_variables(
    file_name: str, variables: _Variables, has_objects: bool, selection: str | None
) -> tuple[_Variables, dict[str, int]]:
    """Return the selected variables, and the sample axis of those for which ``selection`` gives one."""
    if not variables:
        if has_objects:
            raise ValueError(f"{file_name} holds MATLAB objects and no matrix. {_OBJECT_REMEDY}")
        raise build_empty_table_error(file_name)
    listing = f"{_describe_variables(variables)}.{f' {_OBJECT_REMEDY}' if has_objects else ''}"
    if selection is None:
        roots = list(dict.fromkeys(name.partition(".")[0] for name in variables))
        if len(roots) > 1:
            raise ValueError(
                f"{file_name} has several variables: {listing} Name one, or several to join side by side, "
                f"with {format_option('sheet', ','.join(roots[:2]))}."
            )
        selection = roots[0]
    selected: _Variables = {}
    axes: dict[str, int] = {}
    for item in selection.split(","):
        requested, _, orientation = (part.strip() for part in item.partition(":"))
        matches = [name for name in variables if f"{name}.".startswith(f"{requested}.")]
        if not matches:
            raise ValueError(f"{file_name} has no matrix {requested!r}. It has {listing}")
        if orientation and orientation not in _SAMPLE_AXES:
            raise ValueError(f"The suffix of {requested} in sheet must be :rows or :columns; got {item!r}.")
        selected |= {name: variables[name] for name in matches}
        axes |= dict.fromkeys(matches, _SAMPLE_AXES[orientation]) if orientation else {}
    return selected, axes


def _split_header(
    file_name: str, name: str, table: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, list[str]]:
    """Return the data rows and the column names, which only a cell array can have."""
    if table.dtype.kind not in "OU":
        return table, []
    if table.dtype.kind == "O" and any(np.size(cell) > 1 or cell.dtype.kind in "OVc" for cell in table.flat):
        raise ValueError(f"{file_name}: each cell of {name} must be one real number or one text.")
    cells = np.vectorize(_unwrap_cell, otypes=[object])(table)
    header = find_header(cells[:HEADER_SEARCH_ROWS].tolist(), options.get_key)
    if header is None or not header.names:
        return cells, []
    return cells[header.data_start :], header.names


def _unwrap_cell(cell: Any) -> str | float:
    value = np.asarray(cell).item() if np.size(cell) else ""
    return (value.strip() or np.nan) if isinstance(value, str) else float(value)


def _infer_row_count(file_name: str, tables: _Variables, oriented_names: set[str]) -> int:
    """Return the length that the tables share. Those outside ``oriented_names`` may be transposed."""
    counts = set.intersection(
        *(
            {len(table)} if name in oriented_names else set(table.shape) - {1}
            for name, table in tables.items()
        )
    )
    if not counts:
        raise ValueError(
            f"{file_name}: {_describe_variables(tables)} differ in their number of samples. Name those to "
            f"join with {format_option('sheet', next(iter(tables)))}."
        )
    unclear = [
        name
        for name, table in tables.items()
        if name not in oriented_names
        and (table.shape[1] >= len(table) if len(counts) > 1 else table.shape[1] == len(table))
    ]
    if unclear:
        rows, columns = (
            ",".join(f"{name}:{orientation}" if name in unclear else name for name in tables)
            for orientation in _SAMPLE_AXES
        )
        raise ValueError(
            f"{file_name}: the samples of {_describe_variables({name: tables[name] for name in unclear})} "
            f"may be rows or columns. Give {format_option('sheet', columns)} if each column is one sample, "
            f'or "{rows}" if each row is.'
        )
    return max(counts)


def _build_column(cells: np.ndarray) -> np.ndarray:
    has_text = cells.dtype == object and any(isinstance(cell, str) for cell in cells)
    return cells.copy() if has_text else cells.astype(np.float64)
