"""A user's ``prange`` experiment against NumPy with joblib and JAX with vmap; its threads and startup."""

import functools
import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from bench import prange_peers
from bench.conftest import measure_seconds
from fastmeta import CompiledSearch, objectives

EXAMPLE_PATH = Path(__file__).parents[1] / "examples" / "prange_experiment.py"
RUN_COUNT = 32
JAX_BATCH_SIZES = (1, 4)  # larger batches exceed the CPU cache, and are slower


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE_PATH), run_name="__main__"))


@pytest.fixture(scope="module")
def peer_arguments(example):
    constants = example.POPULATION, example.GENERATIONS, example.EPOCHS, example.CROSSOVER, example.MUTATION
    X, y = example.x_scaler.transform(example.X), example.y_scaler.transform(example.Y)[:, 0]
    tables = [(X[rows].T.copy(), y[rows]) for rows in example.row_ranges]
    return prange_peers.Settings(example.net.inputs, example.net.hidden, *constants), tables


@pytest.fixture(autouse=True)
def restore_thread_count():
    thread_count = numba.get_num_threads()
    yield
    numba.set_num_threads(thread_count)


def run_fastmeta(example, thread_count, run_count=RUN_COUNT):
    numba.set_num_threads(thread_count)
    weights, errors = np.empty((run_count, *example.initial_weights.shape[1:])), np.empty((run_count, 2))
    high = np.ones(example.net.inputs)
    example.run_experiment(example.net, *example.tables, -high, high, weights, errors)
    return errors


def measure_cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def require_two_threads():
    if numba.config.NUMBA_NUM_THREADS < 2:
        pytest.skip("needs two cores")


def test_peers_train_to_the_same_weights(example, peer_arguments):
    settings, tables = peer_arguments
    peer = prange_peers.Experiment(np, prange_peers.run_while_loop, settings._replace(epochs=15), tables)
    weights = np.random.default_rng(0).uniform(-1, 1, settings.weight_count)
    expected = peer.train_scg(weights.copy())
    example.train(weights, example.net, *example.tables[:2], 15)
    np.testing.assert_allclose(weights, expected, atol=1e-4)


@pytest.mark.parametrize("peer_name", ["NumPy with joblib", "JAX with vmap"])
def test_experiment_on_one_thread(example, peer_arguments, record_metric, peer_name):
    if peer_name.startswith("JAX"):
        pytest.importorskip("jax")
        builds = (prange_peers.build_jax_experiment(*peer_arguments, size) for size in JAX_BATCH_SIZES)
        peers = [functools.partial(run, RUN_COUNT) for run in builds]
    else:
        run = functools.partial(prange_peers.run_numpy, *peer_arguments, RUN_COUNT, 1)
        peers = [run, functools.partial(run, np.tanh)]
    sides = [functools.partial(run_fastmeta, example, 1), *peers]
    our_errors, *peer_errors = (side() for side in sides)
    for errors in peer_errors:
        standard_errors = np.sqrt((errors.var(axis=0) + our_errors.var(axis=0)) / RUN_COUNT)
        assert (abs(errors.mean(axis=0) - our_errors.mean(axis=0)) < 4 * standard_errors).all()
    seconds = np.min([[measure_cpu_seconds(side) for side in sides] for _ in range(3)], axis=0)
    ours, peer = seconds[0], seconds[1:].min()
    record_metric(f"x {peer_name}", peer / ours, 2, note=f"{ours:.3g} against {peer:.3g} CPU seconds")


def test_experiment_on_two_threads(example, peer_arguments, compare_speed):
    require_two_threads()
    peers = {
        "one thread": lambda: run_fastmeta(example, 1),
        "NumPy with two joblib workers": lambda: prange_peers.run_numpy(*peer_arguments, RUN_COUNT, 2),
    }
    targets = dict(zip(peers, (1.8, 2), strict=True))
    np.testing.assert_array_equal(run_fastmeta(example, 1), run_fastmeta(example, 2))
    compare_speed(lambda: run_fastmeta(example, 2), peers, targets, rounds=5)


@numba.njit(parallel=True)
def run_searches(search, costs):
    for seed in numba.prange(len(costs)):
        costs[seed] = search.run(seed).fun


def test_compiled_search_on_two_threads(compare_speed):
    require_two_threads()
    search = CompiledSearch(objectives.classic("F9", 30), method="dbo", generations=1000)

    def run_on_threads(thread_count):
        numba.set_num_threads(thread_count)
        run_searches(search, np.empty(RUN_COUNT))

    compare_speed(lambda: run_on_threads(2), {"one thread": lambda: run_on_threads(1)}, 1.8, rounds=5)


@pytest.mark.usefixtures("example")  # fills the package's own cache
def test_example_startup(record_metric, tmp_path):
    command = [sys.executable, shutil.copy(EXAMPLE_PATH, tmp_path)]
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    for label, is_saved in (("seconds, compiling the example", True), ("seconds, the next time", False)):
        with (tmp_path / "stdout").open("w+") as stdout:
            run = functools.partial(subprocess.run, command, env=environment, stdout=stdout, check=True)
            record_metric(label, measure_seconds(run))
            stdout.seek(0)
            assert ("data saved" in stdout.read()) == is_saved
