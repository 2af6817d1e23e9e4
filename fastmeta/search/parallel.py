"""The package's only ``prange``, with a fallback to plain threads where it is unsafe.

Under GNU OpenMP a ``prange`` kills a process forked after the first one ran, and under Numba's workqueue two
concurrent ones abort the process. Plain threads over the same kernel give identical results in both cases.
"""

import os
import threading
from typing import Any

import numba

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import call_function_pointer
from fastmeta._utils.thread_pool import ThreadPool

_launcher_pid: int | None = None  # the process in which this module started Numba's threads


@kernel(parallel=True)
def _run_in_prange(address: int, job: Any, worker_count: int) -> None:
    for worker in numba.prange(worker_count):
        call_function_pointer(address, (job, numba.int64(worker)), None)


def is_prange_safe() -> bool:
    """True only on the main thread, and only if Numba's threads are known to belong to this process."""
    if threading.current_thread() is not threading.main_thread():
        return False
    try:
        layer = numba.threading_layer()
    except ValueError:  # not started yet
        return True
    return _launcher_pid == os.getpid() and (layer != "workqueue" or threading.active_count() == 1)


def run_parallel_workers(function: Any, address: int, job: Any, pool: ThreadPool, may_raise: bool) -> None:
    """Call the kernel ``function(job, worker)``, at ``address``, once for each thread of ``pool``.

    An exception does not propagate intact from a ``prange``, so a kernel that ``may_raise`` runs on the pool.
    """
    global _launcher_pid
    if pool.thread_count > 1 and not may_raise and is_prange_safe():
        # Numba would otherwise start a thread on every core, regardless of n_jobs.
        previous_count, _launcher_pid = numba.get_num_threads(), os.getpid()
        numba.set_num_threads(min(pool.thread_count, previous_count))
        try:
            _run_in_prange(address, job, pool.thread_count)
        finally:
            numba.set_num_threads(previous_count)
    else:
        pool.map(lambda worker: function(job, worker), range(pool.thread_count))
