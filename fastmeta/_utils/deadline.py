"""A time limit on work that calls ``raise_if_cancelled``."""

import time
from collections.abc import Callable
from typing import NamedTuple

from fastmeta._utils.thread_pool import WorkerCancelled, _thread_local, raise_if_cancelled


class _DeadlineEvent(NamedTuple):
    deadline: float

    def is_set(self) -> bool:
        return time.monotonic() >= self.deadline


def call_with_deadline[Result](function: Callable[[], Result], deadline: float | None) -> Result:
    """Return ``function()``, or raise TimeoutError once ``time.monotonic()`` reaches ``deadline``.

    The deadline also cancels the workers of any ThreadPool that ``function`` creates.
    """
    if deadline is None:
        return function()
    outer_events = getattr(_thread_local, "cancel_events", ())
    _thread_local.cancel_events = (*outer_events, _DeadlineEvent(deadline))
    try:
        raise_if_cancelled()
        return function()
    except WorkerCancelled:
        if any(event.is_set() for event in outer_events):
            raise
        raise TimeoutError("The deadline has passed.") from None
    finally:
        _thread_local.cancel_events = outer_events
