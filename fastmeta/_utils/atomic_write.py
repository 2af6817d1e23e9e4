"""Atomic file writes that never overwrite an input file."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

PathLike = str | os.PathLike[str]


def is_input_file(target: Path, inputs: Iterable[PathLike]) -> bool:
    """Whether ``target`` is the same file as one of ``inputs``, through any path or link."""
    return target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs)


def check_target_path(target: Path, inputs: Iterable[PathLike]) -> None:
    """Raise unless ``target`` is a path for a regular file in an existing directory, and not an input."""
    if is_input_file(target, inputs):
        raise ValueError(f"{target} is an input file and would be overwritten. Choose another output path.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {target}: it is a directory. Give the path of a file.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {target}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: the directory {target.parent} does not exist.")


def _make_temporary_path(target: Path, role: str) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.{role}{target.suffix}")


@contextlib.contextmanager
def atomic_write(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces ``path`` only if the block raises no exception."""
    target = Path(path)
    check_target_path(target, inputs)
    temporary_path = _make_temporary_path(target, "temporary")
    try:
        yield temporary_path
        try:
            temporary_path.replace(target)
        except PermissionError as error:
            cause = "Permission denied; if another program has the file open, close it"
            raise PermissionError(error.errno, cause, str(target)) from error
    finally:
        temporary_path.unlink(missing_ok=True)


def replace_files(sources: Mapping[Path, Path | None]) -> None:
    """Copy each source over its target, or delete the target for None. A failure restores every target."""
    backups = {target: _make_temporary_path(target, "backup") for target in sources if target.exists()}
    changed: list[Path] = []
    try:
        for target, backup in backups.items():
            shutil.copy2(target, backup)
        for target, source in sources.items():
            changed.append(target)  # before the change, since an interrupt may follow it at once
            try:
                if source is None:
                    target.unlink()
                else:
                    with atomic_write(target) as temporary_path:
                        shutil.copyfile(source, temporary_path)
            except OSError:
                changed.pop()
                raise
    except BaseException:
        for target in reversed(changed):
            with contextlib.suppress(OSError):  # a backup that cannot be restored stays on disk
                if target in backups:
                    backups.pop(target).replace(target)
                else:
                    target.unlink()
        raise
    finally:
        for backup in backups.values():
            backup.unlink(missing_ok=True)
