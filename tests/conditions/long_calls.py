"""Calls that would run for minutes. With ``is_long=False`` each is short, and only compiles its kernels."""

import _thread
import threading
import time
import warnings

import numpy as np

import fastmeta


def _simulate_table(row_count, input_count=8):
    X = np.random.default_rng(0).normal(size=(row_count, input_count))
    return X, np.sin(X).sum(axis=1) + np.random.default_rng(1).normal(size=row_count)


def _create_fit_call(model, row_count):
    X, y = _simulate_table(row_count)
    return lambda: model.fit(X, y)


def _create_predict_call(is_long):
    model, X = fastmeta.LSSVM().fit(*_simulate_table(1400)), _simulate_table(2_000_000 if is_long else 9)[0]
    return lambda: model.predict(X)


LONG_CALLS = {
    "many epochs": lambda is_long: _create_fit_call(
        fastmeta.BP(trainer="gd", epochs=10**6 * is_long, validation_fraction=0), 3000
    ),
    "many rows": lambda is_long: _create_fit_call(
        fastmeta.BP(40, epochs=300 * is_long, n_jobs=2), 400_000 if is_long else 3000
    ),
    "ensemble": lambda is_long: _create_fit_call(
        fastmeta.GABP(n_networks=1 + 10_000 * is_long, n_jobs=2), 300
    ),
    "weight search": lambda is_long: _create_fit_call(fastmeta.ACOBP(generations=10**6 * is_long), 300),
    "inner epochs": lambda is_long: _create_fit_call(
        fastmeta.GABP(inner_epochs=1 + 50 * is_long, generations=10**4 * is_long), 300
    ),
    "LSSVM search": lambda is_long: _create_fit_call(
        fastmeta.DBOLSSVM(resolution=0, generations=999 * is_long, n_jobs=2), 99 + 900 * is_long
    ),
    "exact LSSVM": lambda is_long: _create_fit_call(
        fastmeta.LSSVM(landmarks=None), 12_000 if is_long else 1600
    ),
    "landmarks": lambda is_long: _create_fit_call(fastmeta.LSSVM(sigma2=1), 2_000_000 if is_long else 4001),
    "predict": _create_predict_call,
}


def measure_interrupt_latency(name, delay=0.3):
    """Send SIGINT ``delay`` seconds into a long call, and time how long it and its threads take to end."""
    interrupt_times, existing_threads = [], set(threading.enumerate())

    def send_interrupt():
        interrupt_times.append(time.perf_counter())
        _thread.interrupt_main()

    with warnings.catch_warnings(action="ignore"):
        LONG_CALLS[name](False)()
        run_long_call, timer = LONG_CALLS[name](True), threading.Timer(delay, send_interrupt)
        try:
            timer.start()
            run_long_call()
        except KeyboardInterrupt:
            for thread in set(threading.enumerate()) - existing_threads:
                thread.join()
            return time.perf_counter() - interrupt_times[0]
        finally:
            timer.cancel()
    raise AssertionError(f"{name} ended before it was interrupted")
