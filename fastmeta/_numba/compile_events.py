"""Notification that a kernel is being compiled rather than loaded from the cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from fastmeta._numba.simd import allocate_aligned


class _FirstCompilationListener(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback, self.has_fired = callback, False

    def on_start(self, compilation: Any) -> None:
        if not self.has_fired:
            self.has_fired = True
            self.callback()

    def on_end(self, compilation: Any) -> None:
        pass


def is_cache_writable() -> bool:
    return allocate_aligned.stats.cache_path is not None  # type: ignore[attr-defined]


def install_compile_listener(callback: Callable[[], None]) -> AbstractContextManager[Any]:
    """A context manager that calls ``callback`` once, when the first compilation within it starts."""
    return event.install_listener("numba:compile", _FirstCompilationListener(callback))
