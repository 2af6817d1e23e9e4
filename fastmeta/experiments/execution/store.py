"""Task results on disk: one .npz file for each, named by the fingerprint of everything it depends on."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from fastmeta._utils.atomic_write import PathLike, atomic_write
from fastmeta.experiments.execution.fingerprint import compute_fingerprint


class ResultStore:
    """The results of one ``experiment`` in a ``directory`` that may also hold those of others."""

    def __init__(self, directory: PathLike, experiment: object) -> None:
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        # The modules and the class contribute the versions of NumPy, SciPy and fastmeta.
        self._experiment_fingerprint = compute_fingerprint([experiment, np, scipy, ResultStore])

    def get_path(self, task: object) -> Path:
        return self.directory / f"{compute_fingerprint([self._experiment_fingerprint, task])}.npz"

    @staticmethod
    def load_result(path: Path) -> dict[str, Any] | None:
        """The result at ``path``, or None if the file is missing or corrupt."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return {name: array if array.ndim else array.item() for name, array in arrays.items()}
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return None

    @staticmethod
    def save_result(path: Path, result: dict[str, Any]) -> None:
        arrays: dict[str, Any] = {name: np.asarray(value) for name, value in result.items()}
        if invalid := [name for name, array in arrays.items() if array.dtype.hasobject]:
            raise TypeError(
                f"With resume, a result must hold numbers, strings or arrays; got objects in {invalid}."
            )
        with atomic_write(path) as temporary_path:
            np.savez(temporary_path, **arrays)
