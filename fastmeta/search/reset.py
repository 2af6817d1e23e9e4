"""Resetting a search to its initial state with a new seed, which is faster than constructing it again."""

from typing import Any

import numpy as np
lazy from scipy.optimize import OptimizeResult

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Struct, define_struct
from fastmeta._numba.struct_copy import cast_to_struct, flatten_struct, unflatten_struct
from fastmeta._numba.struct_view import view_struct
from fastmeta._utils.array_types import Ints
from fastmeta.kernels.random import RngState, new_state
from fastmeta.objectives.evaluator import Evaluator
from fastmeta.search.budget import estimate_byte_count
from fastmeta.search.driver import run_search
from fastmeta.search.loop import SearchLoop
from fastmeta.search.run import SearchRun
from fastmeta.search.time_slicing import TimeSlicer

# ``ResettableSearch`` constructs a larger search again for each seed, rather than hold copies of it.
MAX_SNAPSHOT_BYTES = 2**20


@define_struct
class SearchSnapshot(Struct):
    """A loop that has not started, as ``flatten_struct`` returns it."""

    template: SearchLoop
    image: Indices
    pointers: Indices


def create_snapshot(loop: SearchLoop) -> SearchSnapshot:
    image, pointers = flatten_struct(loop)
    return SearchSnapshot(template=loop, image=image, pointers=pointers)


@kernel(allocates=False)
def reset_search(snapshot: SearchSnapshot, arena: Ints, rng: RngState) -> None:
    """Write the snapshot's loop, with the generator state ``rng``, to an ``arena`` as long as its image."""
    unflatten_struct(snapshot.image, snapshot.pointers, arena)
    cast_to_struct(arena, snapshot.template).state.rng[0] = rng[0]


class ResettableSearch:
    """Each call returns what ``minimize(fun, bounds, rng=seed, **settings)`` would. Not thread-safe."""

    def __init__(self, evaluator: Evaluator, bounds: Any, **settings: Any) -> None:
        self._evaluator, self._bounds, self._settings = evaluator, bounds, settings
        self._slicer = TimeSlicer(evaluator.worker_count)
        self._snapshot: SearchSnapshot | None = None

    def __call__(self, seed: int) -> OptimizeResult:
        return self.run_seed(seed).build_result()

    def run_seed(self, seed: int) -> SearchRun:
        """The finished run, which is valid until the next call."""
        run = self._prepare_run(seed)
        self._slicer.reset_clock()
        run_search(run, self._evaluator, slicer=self._slicer)
        return run

    def _prepare_run(self, seed: int) -> SearchRun:
        if self._snapshot is not None:
            reset_search(self._snapshot, self._arena, new_state(seed, 0))
            self._run.attach_loop(self._run.loop)
            return self._run
        run = SearchRun(self._bounds, rng=seed, **self._settings)
        # A user's algorithm keeps state outside the loop, which a snapshot cannot restore.
        if run.is_compiled and estimate_byte_count(run.optimizer, run.budget) <= MAX_SNAPSHOT_BYTES:
            self._snapshot = snapshot = create_snapshot(run.loop)
            self._arena: Ints = np.empty_like(snapshot.image)
            reset_search(snapshot, self._arena, run.loop.state.rng)
            run.attach_loop(view_struct(self._arena, run.loop))
            self._run: SearchRun = run
        return run
