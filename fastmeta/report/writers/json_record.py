"""A report as JSON, with the provenance needed to reproduce it."""

import dataclasses
import datetime
import json
import math
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastmeta import __version__
from fastmeta._utils.file_ownership import compute_checksum
from fastmeta.report.formatting import choose_date_format, flatten_frame
from fastmeta.report.model import Report

LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")


def _convert_column(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        column = column.dt.strftime(choose_date_format(column).replace(" ", "T"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.where(np.isfinite(column), column.to_numpy(object), np.array(None)).tolist()
    return [to_json_value(value) for value in column.tolist()]


def to_json_value(value: Any) -> Any:
    """``value`` in JSON types. JSON has no NaN or infinity, so those become null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        return to_json_value(value.tolist())
    if isinstance(value, pd.DataFrame):
        frame = flatten_frame(value)
        columns = [_convert_column(column) for _, column in frame.items()]
        headings = list(frame.columns)
        return [dict(zip(headings, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Mapping | pd.Series):
        return {str(to_json_value(key)): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_json_value(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {"type": type(value).__name__} | to_json_value(vars(value))
    return str(value)


def _compute_input_checksum(path: Path) -> str | None:
    return compute_checksum(path) if path.is_file() else None


def collect_provenance(report: Report) -> dict[str, Any]:
    """The command, settings, input checksums and versions."""
    versions = {"fastmeta": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in LIBRARIES}
    return {
        "command": report.command,
        "settings": to_json_value(report.settings),
        "inputs": [
            {"file": Path(path).name, "sha256": _compute_input_checksum(Path(path))} for path in report.inputs
        ],
        "versions": versions | {"platform": f"{platform.system()} {platform.machine()}"},
    }


def to_json(report: Report) -> str:
    tables = {table.name: table.frame for table in report.tables}
    notes = report.notes + [table.note for table in report.tables if table.note]
    content = to_json_value({"title": report.title, "notes": notes} | report.values | tables)
    return json.dumps(content | collect_provenance(report), allow_nan=False)
