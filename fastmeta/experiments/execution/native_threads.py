"""Limiting BLAS and OpenMP to one thread, since their thread count can change the bits of a result."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.lru_cache(maxsize=1)
def _get_controller(module_count: int) -> ThreadpoolController:
    # Scanning the loaded libraries takes milliseconds. The cache key repeats it only after an import.
    return ThreadpoolController()


def _find_multithreaded_paths(controller: ThreadpoolController) -> list[str]:
    return [library["filepath"] for library in controller.info() if library["num_threads"] != 1]


def _call_on_temporary_thread(function: Callable[[], Any]) -> Any:
    # While the thread that changed OpenBLAS's limit is alive, threadpoolctl lets no other restore it.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


class _ProcessLimit:
    """The process-wide BLAS limit, reference-counted: the last caller to exit restores the original."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reference_count = 0
        self._limiters: dict[ThreadpoolController, Any] = {}

    def __enter__(self) -> None:
        with self._lock:
            controller = _get_controller(len(sys.modules))
            if controller not in self._limiters:
                blas, limiter = controller.select(user_api="blas"), None
                if _find_multithreaded_paths(blas):
                    limiter = _call_on_temporary_thread(lambda: blas.limit(limits=1))
                self._limiters[controller] = limiter
            self._reference_count += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._reference_count -= 1
            while self._limiters and not self._reference_count:
                if limiter := self._limiters.popitem()[1]:
                    _call_on_temporary_thread(limiter.restore_original_limits)


_process_limit = _ProcessLimit()


@contextlib.contextmanager
def limit_native_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread. Reentrant and thread-safe."""
    with _process_limit, contextlib.ExitStack() as stack:
        # OpenMP, and some builds of BLAS, have a thread-local limit.
        controller = _get_controller(len(sys.modules))
        if paths := _find_multithreaded_paths(controller):
            stack.enter_context(controller.select(filepath=paths).limit(limits=1))
        yield
