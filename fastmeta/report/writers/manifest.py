"""Which files of an output directory belong to an earlier report."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastmeta._utils.file_ownership import (
    FORCE_HINT,
    compute_checksum,
    has_own_content,
    is_nonempty_file,
    read_head,
)

PAGE_FILE, SETTINGS_FILE = "report.html", "settings.json"
MANIFEST_KEY = "files"
SUBDIRECTORIES = ("tables", "figures")


def _read_settings(path: Path) -> dict[str, Any] | None:
    """The content of ``settings.json``, or None if fastmeta did not write it."""
    try:
        settings = json.loads(path.read_bytes())
    except OSError, ValueError, RecursionError:
        return None
    match settings:
        case {"command": _, "settings": _, "inputs": _, "versions": {"fastmeta": _}}:
            return settings
    return None


def _infer_report_files(directory: Path, targets: set[Path]) -> set[Path]:
    """The files of a report that has no manifest, as far as their content identifies them."""
    page_path, workbook = directory / PAGE_FILE, directory / "tables" / "tables.xlsx"
    has_page = page_path.is_file() and b'<div class="fastmeta tex2jax_ignore' in read_head(page_path)
    page = page_path.read_bytes() if has_page else b""
    matched_paths = {page_path} if has_page else set()
    if workbook.is_file() and has_own_content(workbook):
        matched_paths.add(workbook)
    for pattern, suffix in (("tables/*.tex", ".csv"), ("figures/*.pdf", ".png")):
        for path in directory.glob(pattern):
            sibling = path.with_suffix(suffix)
            if not (path.is_file() and sibling.is_file() and has_own_content(path)):
                continue
            if suffix == ".csv" or path in targets or base64.b64encode(sibling.read_bytes()) in page:
                matched_paths |= {path, sibling}
    return (
        matched_paths if has_page else matched_paths & targets
    )  # without an earlier report, nothing is stale


def find_report_files(directory: Path, names: Iterable[str] = (), force: bool = False) -> set[Path]:
    """The files of the earlier report in ``directory``, which a new one replaces or deletes.

    Without ``force``, raise if one has been edited, or if a file of the new report (``names``, the page or
    the settings) would replace any other file.
    """
    targets = [directory / name for name in (PAGE_FILE, SETTINGS_FILE, *names)]
    settings = _read_settings(directory / SETTINGS_FILE)
    checksums = (settings or {}).get(MANIFEST_KEY)
    if isinstance(checksums, dict):
        # From a listing, so that no entry of the manifest can name a file elsewhere.
        candidate_paths = [
            directory / PAGE_FILE,
            *(path for name in SUBDIRECTORIES for path in directory.glob(f"{name}/*")),
        ]
        expected_checksums = {
            path: checksums.get(path.relative_to(directory).as_posix()) for path in candidate_paths
        }
        owned_paths = {path for path, checksum in expected_checksums.items() if checksum and path.is_file()}
        for path in sorted(owned_paths):
            if not force and compute_checksum(path) != expected_checksums[path]:
                raise ValueError(
                    f"{path} was edited after fastmeta wrote it and would be overwritten. {FORCE_HINT}"
                )
    else:
        owned_paths = _infer_report_files(directory, set(targets))
    if settings is not None:
        owned_paths.add(directory / SETTINGS_FILE)
    for path in targets:
        # samefile, since a file system may ignore case.
        if (
            not force
            and is_nonempty_file(path)
            and path not in owned_paths
            and not any(map(path.samefile, owned_paths))
        ):
            raise ValueError(f"{path} was not written by fastmeta and would be overwritten. {FORCE_HINT}")
    return owned_paths
