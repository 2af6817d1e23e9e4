"""How repeated runs scale with threads, and how much of them is Python that cannot run in parallel."""

import functools
import time

import joblib
import numba
import pytest

import fastmeta
from fastmeta import air
from fastmeta.models.registry import PUBLISHED_MODELS, build_models


def run_compare(task, n_jobs):
    models = build_models(PUBLISHED_MODELS)
    return fastmeta.compare(models, task.X, task.y, baselines=task.baselines, random_state=0, n_jobs=n_jobs)


def run_sweep(task, n_jobs):
    grid = {"hidden": [4, 10], "population": [10, 30]}
    return fastmeta.sweep(fastmeta.GABP(), grid, task.X, task.y, random_state=0, n_jobs=n_jobs)


@pytest.fixture(params=[run_compare, run_sweep])
def experiment(request, days):
    task = air.tasks.next_day(air.simulated_city(days), inputs=["aqi", *air.POLLUTANTS])
    return functools.partial(request.param, task)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("days", [365])
def test_two_thread_speedup(compare_speed, experiment):
    compare_speed(lambda: experiment(2), {"one thread": lambda: experiment(1)}, target=1.8)


@pytest.mark.parametrize("days", [365, 1826])
def test_serial_fraction(record_metric, monkeypatch, experiment):
    """Kernels release the GIL. All other time is counted as serial, so this is an upper bound."""
    experiment(1)
    dispatcher_class = type(numba.njit(lambda: None))
    call, kernel_seconds = dispatcher_class.__call__, []

    def call_with_timer(*arguments, **keywords):
        start = time.perf_counter()
        result = call(*arguments, **keywords)
        kernel_seconds.append(time.perf_counter() - start)
        return result

    monkeypatch.setattr(dispatcher_class, "__call__", call_with_timer)
    start = time.perf_counter()
    experiment(1)
    fraction = 1 - sum(kernel_seconds) / (time.perf_counter() - start)
    # Past one part in 16, sixteen threads would queue for the interpreter.
    record_metric("% outside kernels", 100 * fraction, target=100 / 16, at_most=True)
