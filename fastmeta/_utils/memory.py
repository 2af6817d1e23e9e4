"""A check that a job fits in memory, made before it starts."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MIN_CHECKED_BYTES = 2**28  # a smaller job is not worth reading the limit for
_PROCESS_DIRECTORY = Path("/proc/self")
# By file system type. In version 1, memory.stat also covers ancestors that a container cannot see.
_LIMIT_FILES = {"cgroup2": ("memory.max",), "cgroup": ("memory.limit_in_bytes", "memory.stat")}
_LIMIT_PATTERN = re.compile(r"^(?:hierarchical_memory_limit )?(\d+)$", re.MULTILINE)


def _read_text(path: Path) -> str:
    """The content of a file, or "" if it cannot be read."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _iter_limit_files() -> Iterator[Path]:
    """The files that may hold a memory limit of this process's control group or of its ancestors."""
    groups = {}
    for line in _read_text(_PROCESS_DIRECTORY / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read_text(_PROCESS_DIRECTORY / "mountinfo").splitlines():
        mount, _, file_system = line.partition(" - ")
        if (group := groups.get(file_system_type := file_system.partition(" ")[0])) is None:
            continue
        root, mount_point = mount.split()[3:5]
        # A container may mount its own group as the root.
        relative = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for directory in (relative, *relative.parents):
            yield from (Path(mount_point, directory, name) for name in _LIMIT_FILES[file_system_type])


def _get_memory_limit() -> float:
    """The bytes of physical memory, or the lowest limit of a control group if that is less."""
    limits = [math.inf]  # Windows, which refuses the allocation itself instead of overcommitting
    with contextlib.suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        for path in _iter_limit_files():
            limits += map(int, _LIMIT_PATTERN.findall(_read_text(path)))
    return min(limits)


def require_memory(required_bytes: float, description: str, remedy: str = "") -> None:
    """Raise ValueError if ``required_bytes`` exceeds the memory limit. ``description`` names the job."""
    if required_bytes > _MIN_CHECKED_BYTES and required_bytes > (limit_bytes := _get_memory_limit()):
        raise ValueError(
            f"{description} needs {required_bytes / 2**30:.3g} GiB of memory, more than this machine has "
            f"({limit_bytes / 2**30:.3g} GiB). {remedy}".strip()
        )
