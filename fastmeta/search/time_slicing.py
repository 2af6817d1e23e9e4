"""The number of evaluations between two returns to Python, which checks the clock and Ctrl-C."""

import time

from fastmeta._utils.thread_pool import raise_if_cancelled

SLICE_SECONDS = 0.05
# Limits the growth of a slice, in case the first candidates were unusually fast to evaluate.
MAX_GROWTH_FACTOR = 4


class TimeSlicer:
    """Adapts ``quota``, the evaluations in one slice, so that a slice lasts about ``slice_seconds``."""

    def __init__(self, min_quota: int = 1, slice_seconds: float = SLICE_SECONDS) -> None:
        self._min_quota, self._slice_seconds = min_quota, slice_seconds
        self.quota, self.row_seconds = min_quota, 0.0
        self.reset_clock()

    def reset_clock(self) -> None:
        """Start timing a new search, keeping the estimate of ``row_seconds``."""
        self._start_time = self._slice_start_time = time.perf_counter()

    @property
    def elapsed_seconds(self) -> float:
        return self._slice_start_time - self._start_time

    def start_next_slice(self) -> None:
        """Call when the quota has been used."""
        raise_if_cancelled()
        now = time.perf_counter()
        self.row_seconds, self._slice_start_time = max(now - self._slice_start_time, 1e-9) / self.quota, now
        estimated_quota = int(self._slice_seconds / self.row_seconds)
        self.quota = max(self._min_quota, min(MAX_GROWTH_FACTOR * self.quota, estimated_quota))
