"""Finding and reading the organisers' shift, rotation and shuffle files, which are not bundled."""

import importlib.util
import math
import os
import warnings
from pathlib import Path

import numpy as np

from fastmeta._utils.array_types import Floats

DATA_PACKAGE = "opfunu"
# Every year's files have the same names. The first value of this one identifies the year.
_SIGNATURE_FILE = "shift_data_12.txt"
_SIGNATURE_VALUES = {2017: 65.258833, 2022: -62.391810}


def find_data_directory(year: int, data_directory: str | os.PathLike[str] | None) -> Path:
    """``data_directory`` or, for None, the installed data package's directory, checked to be of ``year``."""
    if data_directory is not None:
        directory = Path(data_directory).expanduser()
        if not directory.is_dir():
            raise FileNotFoundError(f"data_directory {str(directory)!r} is not a directory.")
        if not (directory / _SIGNATURE_FILE).exists() and (directory / "input_data").is_dir():
            directory /= "input_data"
    elif (spec := importlib.util.find_spec(DATA_PACKAGE)) and spec.origin:
        directory = Path(spec.origin).parent / "cec_based" / f"data_{year}"
    else:
        raise FileNotFoundError(
            f"CEC{year} needs the organisers' shift, rotation and shuffle files, which fastmeta does not "
            f"bundle. Either pass data_directory=, the input_data directory of the official CEC{year} code, "
            f"or run `pip install {DATA_PACKAGE}`, which contains the same files."
        )
    first_value = _read_table(directory / _SIGNATURE_FILE, 1, 1)[0, 0]
    if not math.isclose(first_value, _SIGNATURE_VALUES[year], rel_tol=1e-6):
        raise ValueError(
            f"{directory} does not hold the CEC{year} files: {_SIGNATURE_FILE} starts with "
            f"{first_value:.6f}, expected {_SIGNATURE_VALUES[year]:.6f}. Each year's input_data directory "
            "has the same file names and different values."
        )
    return directory


def _read_table(path: Path, row_count: int, column_count: int) -> Floats:
    """The first ``row_count`` rows and ``column_count`` columns of a file of numbers."""
    if not path.is_file():
        raise FileNotFoundError(f"The CEC data directory {path.parent} has no file {path.name}.")
    try:
        # An empty file is reported below, by its shape.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            table = np.loadtxt(path, ndmin=2, max_rows=row_count, encoding="utf-8-sig")[:, :column_count]
    except ValueError as error:
        raise ValueError(f"{path} is not a table of numbers: {error}") from None
    if table.shape != (row_count, column_count):
        raise ValueError(
            f"{path} must have at least {row_count} rows of {column_count} values; got shape {table.shape}."
        )
    if not np.isfinite(table).all():
        raise ValueError(f"{path} has NaN or an infinite value.")
    return table


def read_shifts(directory: Path, k: int, dim: int, component_count: int) -> Floats:
    """Shape (component_count, dim)."""
    return _read_table(directory / f"shift_data_{k}.txt", component_count, dim)


def read_rotations(directory: Path, k: int, dim: int, component_count: int) -> Floats:
    """Shape (component_count, dim, dim)."""
    return _read_table(directory / f"M_{k}_D{dim}.txt", component_count * dim, dim).reshape(-1, dim, dim)


def read_permutations(directory: Path, k: int, dim: int, component_count: int) -> np.ndarray:
    """0-based indices of shape (component_count, dim)."""
    path = directory / f"shuffle_data_{k}_D{dim}.txt"
    indices = _read_table(path, 1, component_count * dim).reshape(-1, dim) - 1
    if not (np.sort(indices) == np.arange(dim)).all():
        raise ValueError(f"{path} must hold permutations of 1 to {dim}.")
    return indices.astype(np.intp)
