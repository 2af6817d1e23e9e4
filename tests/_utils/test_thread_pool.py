import subprocess
import sys
import threading
import time

import joblib
import pytest

from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled, resolve_thread_count

CORE_COUNT = joblib.cpu_count()


class ClusterBackend(joblib.parallel.ThreadingBackend):
    default_n_jobs = -1


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, [1, CORE_COUNT, 3]),
        ({"n_jobs": 1}, [1, 1, 3]),
        ({"n_jobs": 5}, [5, 5, 3]),
        ({"n_jobs": -1}, [CORE_COUNT, CORE_COUNT, 3]),
        ({"n_jobs": 5, "prefer": "threads"}, [5, 5, 3]),
        ({"require": "sharedmem"}, [1, CORE_COUNT, 3]),
        ({"backend": "loky"}, [1, CORE_COUNT, 3]),
        ({"backend": "sequential"}, [1, 1, 1]),
        ({"backend": "sequential", "n_jobs": 5}, [1, 1, 1]),
        ({"backend": ClusterBackend(), "n_jobs": 500}, [1, CORE_COUNT, 3]),
    ],
)
def test_thread_count_follows_the_joblib_config(config, expected):
    with joblib.parallel_config(**config):
        assert [resolve_thread_count(n_jobs) for n_jobs in (None, -1, 3)] == expected
        with pytest.raises(ValueError, match="n_jobs"):
            resolve_thread_count(0)


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "sequential"}])
def test_tasks_stay_on_the_calling_thread(config):
    with joblib.parallel_config(**config), ThreadPool(-1) as pool:
        assert set(pool.map(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}


def test_thread_count_does_not_import_joblib():
    code = """
import sys
from fastmeta._utils.thread_pool import resolve_thread_count
assert (resolve_thread_count(None), resolve_thread_count(2)) == (1, 2)
assert "joblib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_failed_task_cancels_the_running_ones():
    has_started, was_cancelled = threading.Event(), threading.Event()

    def run_task(should_fail):
        if should_fail:
            has_started.wait(timeout=10)
            raise KeyError("failed")
        has_started.set()
        try:
            for _ in range(10_000):
                raise_if_cancelled()
                time.sleep(0.001)
        except BaseException:
            was_cancelled.set()

    with pytest.raises(KeyError, match="failed"), ThreadPool(2) as pool:
        pool.map(run_task, [False, True])
    assert was_cancelled.wait(timeout=10)
