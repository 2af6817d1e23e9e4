import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.experiments.execution.runner import generate_run_seeds, resolve_root_seed, run_tasks


def draw_values(seed, scale):
    return {"values": scale * np.random.default_rng(seed).normal(size=3), "seed": seed, "kind": "正态"}


def get_blas_thread_counts(task=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def count_reused_results(directory, tasks=(1, 2, 3), scale=2.0):
    counts = []
    run_tasks(
        draw_values, tasks, (scale,), progress=lambda done, total: counts.append(done), resume=directory
    )
    return counts[0]


@pytest.mark.parametrize("n_jobs", [None, 3])
def test_results_are_ordered_and_progress_increases(n_jobs):
    seen = []
    results = run_tasks(pow, range(20), (2,), n_jobs=n_jobs, progress=lambda *step: seen.append(step))
    assert results == [task**2 for task in range(20)]
    assert seen == [(done, 20) for done in range(21)]


def test_active_process_backend_is_used():
    with joblib.parallel_config(backend="loky"):
        results = run_tasks(lambda task: (task, os.getpid()), range(4), n_jobs=2)
    assert [task for task, _ in results] == [0, 1, 2, 3]
    assert os.getpid() not in {pid for _, pid in results}


def test_task_error_propagates():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 / task, [1, 0, 2], n_jobs=2)


@pytest.fixture
def two_blas_threads():
    """As a process starts on two cores, with no live thread owning the limit."""
    with ThreadPoolExecutor(1) as pool:
        limits = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limits.restore_original_limits).result()


def test_blas_limit_of_the_caller_is_restored():
    with threadpool_limits(2, "blas"):
        before = get_blas_thread_counts()
        assert all(inside <= {1} for inside in run_tasks(get_blas_thread_counts, range(4), n_jobs=2))
        assert get_blas_thread_counts() == before


def test_blas_limit_holds_until_the_last_caller_exits(two_blas_threads):
    second_inside, first_left = threading.Event(), threading.Event()

    def run_second_task(task):
        second_inside.set()
        first_left.wait(30)
        return get_blas_thread_counts()

    with ThreadPoolExecutor(1) as pool:
        before, second = get_blas_thread_counts(), []

        def run_first_task(task):
            second.append(pool.submit(run_tasks, run_second_task, [0]))
            second_inside.wait(30)

        run_tasks(run_first_task, [0])
        first_left.set()
        assert second[0].result()[0] <= {1}
        assert get_blas_thread_counts() == before


def test_sigint_stops_the_workers():
    ended = threading.Semaphore(0)

    def loop_until_cancelled(task):
        if task == 1:
            signal.raise_signal(signal.SIGINT)
        try:
            while True:
                raise_if_cancelled()
                time.sleep(0.01)
        finally:
            ended.release()

    with pytest.raises(KeyboardInterrupt):
        run_tasks(loop_until_cancelled, range(50), n_jobs=2)
    assert ended.acquire(timeout=60) and ended.acquire(timeout=60)


def test_stored_results_round_trip(tmp_path):
    fresh, stored = (run_tasks(draw_values, [1, 2], (2.0,), resume=tmp_path) for _ in range(2))
    np.testing.assert_equal(stored, fresh)
    assert [type(value) for value in stored[0].values()] == [np.ndarray, int, str]


def test_only_identical_tasks_are_reused(tmp_path):
    assert count_reused_results(tmp_path) == 0
    assert count_reused_results(tmp_path, tasks=(3, 4, 1)) == 2
    assert count_reused_results(tmp_path, scale=2.0000001) == 0


@pytest.mark.parametrize("length", [0, 3, 200])
def test_corrupt_result_is_recomputed(tmp_path, length):
    count_reused_results(tmp_path)
    path = next(tmp_path.iterdir())
    path.write_bytes(path.read_bytes()[:length])
    assert (count_reused_results(tmp_path), count_reused_results(tmp_path)) == (2, 3)


KILLED_SCRIPT = """
import os, sys
import numpy as np
import fastmeta
from sklearn.tree import ExtraTreeRegressor

def report_progress(done, total):
    print(done, flush=True)
    if done == int(sys.argv[2]):
        os._exit(9)

X = np.random.default_rng(0).normal(size=(60, 3))
models = {"tree": ExtraTreeRegressor()}
options = {"split": "random", "resume": sys.argv[1], "progress": report_progress}
result = fastmeta.compare(models, X, X.prod(axis=1), **options)
print(result.settings["seed"], *map(float.hex, result.runs["mae"]))
"""


def test_killed_experiment_resumes_to_the_uninterrupted_result(tmp_path):
    from sklearn.tree import ExtraTreeRegressor

    import fastmeta

    killed, resumed = (
        subprocess.run([sys.executable, "-c", KILLED_SCRIPT, tmp_path, stop], capture_output=True, text=True)
        for stop in ("7", "-1")
    )
    assert (killed.returncode, resumed.returncode) == (9, 0), resumed.stderr
    lines = resumed.stdout.splitlines()
    assert 7 <= int(lines[0]) < 20
    seed, *errors = lines[-1].split()
    X = np.random.default_rng(0).normal(size=(60, 3))
    models = {"tree": ExtraTreeRegressor()}
    uninterrupted = fastmeta.compare(models, X, X.prod(axis=1), split="random", random_state=int(seed))
    assert errors == [error.hex() for error in uninterrupted.runs["mae"]]


def test_more_runs_preserve_the_first_seeds():
    assert generate_run_seeds(5, 30)[:10] == generate_run_seeds(5, 10)
    assert len({*generate_run_seeds(5, 30), *generate_run_seeds(6, 30)}) == 60


@pytest.mark.parametrize("seed", [-1, 1.5, "one"])
def test_invalid_seed_raises(seed):
    with pytest.raises(ValueError, match="random_state"):
        resolve_root_seed(seed)


@pytest.mark.parametrize("seed", [0, 2**40, 2**100])
def test_integer_seed_is_unchanged(seed):
    assert resolve_root_seed(seed) == seed


def test_drawn_seed_fits_scikit_learn_and_is_stored_for_resume(tmp_path):
    for random_state in (None, np.random.default_rng(0), np.random.RandomState(0)):
        assert 0 <= resolve_root_seed(random_state) < 2**31
    assert resolve_root_seed(None, tmp_path) == resolve_root_seed(None, tmp_path)
