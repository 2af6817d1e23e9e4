import os

import pytest

from fastmeta._utils import memory

GIB, UNLIMITED = 2**30, 9223372036854771712
V1, V2 = ("cgroup", "4:cpu,memory:/slurm/job\n3:pids:/other\n0::/"), ("cgroup2", "0::/slurm/job")


@pytest.mark.parametrize(
    ("version", "root", "files", "expected_gib"),
    [
        (V2, "/", {"slurm/job/memory.max": 2 * GIB, "slurm/memory.max": "max"}, 2),
        (V2, "/", {"slurm/job/memory.max": "max", "slurm/memory.max": 3 * GIB, "memory.max": 4 * GIB}, 3),
        (V2, "/", {"slurm/job/memory.max": "max", "other/memory.max": GIB}, 64),
        (("cgroup2", "0::/"), "/", {"memory.max": GIB}, 1),
        (V1, "/", {"slurm/job/memory.limit_in_bytes": 2 * GIB, "memory.limit_in_bytes": UNLIMITED}, 2),
        (V1, "/", {"slurm/job/memory.limit_in_bytes": UNLIMITED, "slurm/memory.limit_in_bytes": GIB}, 1),
        (V1, "/slurm/job", {"memory.limit_in_bytes": 5 * GIB}, 5),
        (V1, "/docker/id", {"memory.stat": f"rss 4096\nhierarchical_memory_limit {6 * GIB}\nswap 0"}, 6),
        (V1, "/", {"memory.limit_in_bytes": UNLIMITED}, 64),
        (("tmpfs", ""), "/", {}, 64),
    ],
)
def test_the_lowest_limit_applies(version, root, files, expected_gib, tmp_path, monkeypatch):
    file_system, groups = version
    mounts = f"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:3 {root} {tmp_path} rw shared:9 - {file_system} none rw"
    for name, content in (files | {"proc/cgroup": groups, "proc/mountinfo": mounts}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n" if content else "", encoding="utf-8")
    monkeypatch.setattr(memory, "_PROCESS_DIRECTORY", tmp_path / "proc")
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": GIB, "SC_PHYS_PAGES": 64}.get, raising=False)
    memory.require_memory(expected_gib * GIB, "The job")
    with pytest.raises(ValueError, match=rf"The job needs .*\({expected_gib} GiB\)"):
        memory.require_memory(expected_gib * GIB + 1, "The job")
