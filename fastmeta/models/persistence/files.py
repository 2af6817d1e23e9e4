"""Model files: an uncompressed ``numpy.savez`` archive of arrays and one JSON manifest. Never pickle."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastmeta import __version__
from fastmeta._utils.atomic_write import PathLike, atomic_write
from fastmeta._utils.file_ownership import check_model_path
from fastmeta.models.persistence.encoding import decode_value, encode_value
from fastmeta.models.persistence.records import has_fitted_attribute

FORMAT, VERSION = "fastmeta-model", 2


def save(model: Any, path: PathLike, about: Mapping[str, Any] | None = None, *, force: bool = False) -> None:
    """Write a fitted estimator or forecaster. The file is replaced atomically.

    ``about`` holds your own plain values, which ``load_with_about`` returns. Replacing a file that is
    not a model file needs ``force``.
    """
    check_is_fitted(model)
    check_model_path(Path(path), force=force)
    arrays: dict[str, Any] = {}
    manifest = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    manifest |= {"model": encode_value(model, arrays), "about": encode_value(dict(about or {}), arrays)}
    manifest["checksum"] = _compute_checksum(manifest, arrays)
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)


def load(path: PathLike) -> Any:
    """Read what ``save`` wrote. It predicts the same bits as the model that was saved."""
    return load_with_about(path)[0]


def load_with_about(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The model and the ``about`` that it was saved with."""
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a fastmeta model file.")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                manifest = _read_manifest(archive)
                if manifest.get("format") == FORMAT and manifest["version"] <= VERSION:
                    return _decode_archive(manifest, archive)
        except Exception as error:  # the zip, npy and JSON parsers each raise types of their own
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"{path} is damaged or truncated: {cause}.") from error
    if manifest.get("format") != FORMAT:
        raise ValueError(f"{path} is not a fastmeta model file.")
    raise ValueError(
        f"{path} is in format {manifest['version']}, from fastmeta {manifest.get('written_by')}. "
        f"This release, {__version__}, reads formats up to {VERSION}: upgrade fastmeta."
    )


def _read_manifest(archive: Any) -> dict[str, Any]:
    # Model files are never compressed, so loading takes no more memory than the file's size.
    is_uncompressed = all(member.compress_type == zipfile.ZIP_STORED for member in archive.zip.infolist())
    if not is_uncompressed or "manifest" not in archive:
        return {}
    # NumPy reads only as many bytes as an array's header declares, and so may never reach the CRC check.
    if (member_name := archive.zip.testzip()) is not None:
        raise ValueError(f"{member_name} fails its CRC check")
    return json.loads(archive["manifest"].tobytes())


def _compute_checksum(manifest: dict[str, Any], arrays: Mapping[str, Any]) -> str:
    """SHA-256 of the model's description and arrays. It reveals a rewritten archive, whose CRCs are valid."""
    digest = hashlib.sha256(json.dumps([manifest["model"], manifest["about"]], sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _decode_archive(manifest: dict[str, Any], archive: Any) -> tuple[Any, dict[str, Any]]:
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its version is {version!r}")
    arrays = {name: archive[name] for name in archive if name != "manifest"}
    if version > 1 and manifest["checksum"] != _compute_checksum(manifest, arrays):
        raise ValueError("its content does not match its checksum")
    model, about = (decode_value(manifest[key], arrays, version) for key in ("model", "about"))
    if not isinstance(about, dict):
        raise ValueError(f"its about is a {type(about).__name__}, not a dict")
    if not hasattr(model, "fit") or not has_fitted_attribute(vars(model)):
        raise ValueError("it holds no fitted model")
    return model, about
