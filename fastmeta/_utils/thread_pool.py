"""Threads over kernels that release the GIL. Unlike ``prange`` they survive a fork and concurrent callers."""

import numbers
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

lazy from joblib import cpu_count  # knows of affinity and container quotas
lazy from joblib.parallel import SequentialBackend, get_active_backend

_thread_local = threading.local()


class WorkerCancelled(BaseException):
    """Raised in a worker thread whose caller was interrupted or has failed."""


def raise_if_cancelled() -> None:
    """Call between slices of long work: only the main thread receives KeyboardInterrupt."""
    for event in getattr(_thread_local, "cancel_events", ()):
        if event.is_set():
            raise WorkerCancelled


def _get_joblib_config() -> tuple[bool, int | None]:
    """(whether the backend is sequential, n_jobs) of the calling thread's ``joblib.parallel_config``."""
    # A process that has not imported joblib has no configuration, so the import is skipped.
    if "joblib" not in sys.modules:
        return False, None
    backend, n_jobs = get_active_backend(prefer=None, require=None)
    # A cluster's backend defaults to all its workers. Its n_jobs counts those, not local threads.
    return isinstance(backend, SequentialBackend), n_jobs if backend.default_n_jobs == 1 else None


def _resolve_n_jobs(n_jobs: Any, available_count: int | None = None) -> int:
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a positive integer, -1 for every core, or None; got {n_jobs!r}.")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, (available_count or cpu_count()) + 1 + int(n_jobs))


def resolve_thread_count(n_jobs: int | None) -> int:
    """The thread count for ``n_jobs``: None is one, -1 is every core, -2 all but one.

    Within ``joblib.parallel_config(n_jobs=n)``, None and -1 both mean n. The sequential backend makes every
    value mean one. Code that must stay on one thread passes 1, not None.
    """
    is_sequential, configured_n_jobs = _get_joblib_config()
    configured_count = None if configured_n_jobs is None else _resolve_n_jobs(configured_n_jobs)
    count = (configured_count or 1) if n_jobs is None else _resolve_n_jobs(n_jobs, configured_count)
    return 1 if is_sequential else count


class ThreadPool:
    """A pool of threads that is shut down at the end of its ``with`` block."""

    def __init__(self, n_jobs: int | None) -> None:
        self.thread_count = resolve_thread_count(n_jobs)
        self._cancel_events = (*getattr(_thread_local, "cancel_events", ()), threading.Event())
        self._executor = (
            ThreadPoolExecutor(self.thread_count, initializer=self._initialize_worker)
            if self.thread_count > 1
            else None
        )

    def _initialize_worker(self) -> None:
        _thread_local.cancel_events = self._cancel_events

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cancel_events[-1].set()
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def map[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """``[function(item) for item in items]``, run on the pool's threads."""
        queue = deque(enumerate(items))
        results: list[Any] = [None] * len(queue)

        def drain_queue() -> None:
            while True:
                raise_if_cancelled()
                try:
                    index, item = queue.popleft()
                except IndexError:
                    return
                results[index] = function(item)

        if self._executor is None or len(queue) < 2:
            drain_queue()
            return results
        running = {self._executor.submit(drain_queue) for _ in range(min(self.thread_count, len(queue)))}
        try:
            while running:
                # A wait with no timeout ignores Ctrl-C on Windows.
                done, running = wait(running, timeout=0.1, return_when="FIRST_EXCEPTION")
                for future in done:
                    future.result()
        finally:
            queue.clear()
        return results
