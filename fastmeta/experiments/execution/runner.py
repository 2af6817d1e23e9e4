"""Running independent tasks in parallel: on threads of this process, or on joblib's active backend."""

import functools
import numbers
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fastmeta._utils.atomic_write import PathLike, atomic_write
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta._utils.validation import check_integer
from fastmeta.experiments.execution.native_threads import limit_native_threads
from fastmeta.experiments.execution.store import ResultStore

ProgressCallback = Callable[[int, int], None]
# A drawn seed is below this, so that scikit-learn accepts it and JSON and spreadsheets store it exactly.
SEED_LIMIT = 2**31 - 1
SEED_FILE_NAME = "fastmeta-seed.txt"


def resolve_root_seed(random_state: Any, resume: PathLike | None = None) -> int:
    """The integer that reproduces an experiment. A seed drawn for None is stored in ``resume``, if given."""
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)  # of any size, since it only seeds NumPy's SeedSequence
    seed = resolve_seed(random_state, limit=SEED_LIMIT)
    if random_state is not None or resume is None:
        return seed
    seed_path = Path(resume) / SEED_FILE_NAME
    if not seed_path.exists():
        seed_path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(seed_path) as temporary_path:
            temporary_path.write_text(str(seed), encoding="ascii")
    return int(seed_path.read_text(encoding="ascii"))


def generate_run_seeds(root_seed: int, runs: int) -> list[int]:
    """A 31-bit seed for each run. A larger ``runs`` gives the same first seeds."""
    return (np.random.SeedSequence(root_seed).generate_state(check_integer("runs", runs, 1)) >> 1).tolist()


def _get_backend() -> Any:
    return joblib.parallel.get_active_backend(prefer="threads")[0]


def uses_thread_backend() -> bool:
    """Whether tasks run in this process, and not on a joblib backend's workers."""
    return bool(getattr(_get_backend(), "uses_threads", False))


def _run_task(
    function: Callable[..., Any], shared: tuple[Any, ...], index: int, task: Any
) -> tuple[int, Any]:
    with limit_native_threads():
        return index, function(task, *shared)


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[Any],
    shared: tuple[Any, ...] = (),
    *,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> list[Any]:
    """``[function(task, *shared) for task in tasks]``, in parallel, each with one BLAS thread.

    Tasks must contain their own seeds, and must not modify ``shared``. Calls of ``progress(done, total)``
    come from any thread, but never overlap. With a directory as ``resume``, each result is stored there on
    completion and reused by later calls; results must then be dicts of numbers, strings and arrays.
    """
    resolve_thread_count(n_jobs)  # validates n_jobs on every backend
    results: dict[int, Any] = {}
    paths: list[Path] = []
    if resume is not None:
        store = ResultStore(resume, (function, shared))
        paths = [store.get_path(task) for task in tasks]
        results = {
            index: result
            for index, path in enumerate(paths)
            if (result := ResultStore.load_result(path)) is not None
        }
    pending = [index for index in range(len(tasks)) if index not in results]
    lock = threading.Lock()

    def record_result(index: int, result: Any) -> None:
        if paths:
            ResultStore.save_result(paths[index], result)
        with lock:
            results[index] = result
            if progress:
                progress(len(results), len(tasks))

    if progress:
        progress(len(results), len(tasks))
    run_task = functools.partial(_run_task, function, shared)
    if uses_thread_backend():
        with limit_native_threads(), ThreadPool(n_jobs) as pool:
            pool.map(lambda index: record_result(*run_task(index, tasks[index])), pending)
    elif pending:
        # The data is bound into the callable: joblib would scatter arguments to a single Dask worker, and
        # lose them if that worker exited.
        calls = (joblib.delayed(functools.partial(run_task, index, tasks[index]))() for index in pending)
        # In joblib an explicit -1, which is the default here, would override the active configuration.
        if n_jobs == -1:
            n_jobs = joblib.parallel.get_active_backend()[1] or -1
        return_as = "generator_unordered" if _get_backend().supports_return_generator else "list"
        for index, result in joblib.Parallel(n_jobs=n_jobs, batch_size=1, return_as=return_as)(calls):
            record_result(index, result)
    return [results[index] for index in range(len(tasks))]
