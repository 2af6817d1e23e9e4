"""Filling the kernel cache by running small jobs. Importing this module imports no kernel."""

import gc
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

lazy import numpy as np

lazy from fastmeta import objectives
lazy from fastmeta._numba.compile_events import is_cache_writable
lazy from fastmeta._utils.thread_pool import raise_if_cancelled, resolve_thread_count
lazy from fastmeta.experiments.benchmark import benchmark
lazy from fastmeta.kernels.trainers import TRAINERS
lazy from fastmeta.models.elm import ELM
lazy from fastmeta.models.lssvm.estimator import DBOLSSVM, LSSVM
lazy from fastmeta.models.network.bp import BP
lazy from fastmeta.models.network.classifier import BPClassifier
lazy from fastmeta.optimizers import METHODS
lazy from fastmeta.optimizers.strategies.catalog import OPERATORS
lazy from fastmeta.search.minimize import minimize

POLL_INTERVAL = 0.05  # seconds


def _generate_data() -> tuple[Any, Any]:
    X = np.random.default_rng(0).normal(size=(60, 2))
    return X, X.sum(axis=1)


def _fit_models(*models: Any) -> None:
    X, y = _generate_data()
    for model in models:
        model.fit(X, y).predict(X)


def _compile_ant_colonies() -> None:
    for method in ("aco", "gaaco"):
        minimize(sum, [(0, 1)] * 2, method=method, generations=2)


def _compile_genetic_search() -> None:
    minimize(objectives.network(*_generate_data(), dtype="float32"), method="ga", generations=2)


def _compile_other_trainers() -> None:
    _fit_models(*(BP(trainer=name, epochs=2) for name in TRAINERS if name not in ("br", "scg")))


def _compile_optimizers() -> None:
    benchmark(list(METHODS), dim=2, runs=2, max_evals=300, n_jobs=2)


def _compile_classifier() -> None:
    X, y = _generate_data()
    BPClassifier(epochs=1).fit(X, y > 0).predict(X)


def _compile_learnt_kernels() -> None:
    X, y = _generate_data()
    LSSVM("composite", ard=True, input_transform="warp").fit(X, y).predict_interval(X)


def _compile_variants() -> None:
    """Also the constraint handling, since the problem has constraints."""
    for initializer in ("tent", "opposition_init", "sobol", "good_point_set", "latin_hypercube"):
        method = "+".join(["dbo", initializer, *OPERATORS])
        minimize(objectives.engineering("spring"), method=method, generations=2)


# Adjacent parts run concurrently, so they are ordered to share as few kernels as possible.
WARMUP_PARTS: dict[str, Callable[[], None]] = {
    "lssvm": lambda: _fit_models(DBOLSSVM(generations=2), LSSVM(landmarks=9)),
    "br": lambda: _fit_models(BP(epochs=2)),
    "ants": _compile_ant_colonies,
    "scg": lambda: _fit_models(BP(trainer="scg", epochs=2)),
    "ga": _compile_genetic_search,
    "classifier": _compile_classifier,
    "learnt": _compile_learnt_kernels,
    "trainers": _compile_other_trainers,
    "optimizers": _compile_optimizers,
    "variants": _compile_variants,
    "elm": lambda: _fit_models(ELM(4, search="dbo", generations=1)),
}
COMPARE_PARTS = ("lssvm", "br", "ants", "ga")
CLASSIFICATION_PARTS = ("lssvm", "classifier", "ants", "ga")
FORECAST_PARTS = ("lssvm", "scg", "ga")


def check_warmup_parts(parts: Sequence[str]) -> None:
    """Raise if one of ``parts`` is unknown, or if compiled kernels could not be stored."""
    for part in parts:
        if part not in WARMUP_PARTS:
            raise ValueError(f"Unknown part {part!r}: expected one of {', '.join(WARMUP_PARTS)}.")
    if not is_cache_writable():
        raise OSError("No cache directory is writable. Set NUMBA_CACHE_DIR to a writable directory.")


def compile_parts(parts: Sequence[str], progress: Callable[[int, int], None] | None = None) -> None:
    """Compile ``parts`` in this process, calling ``progress(completed, total)`` after each."""
    for completed, part in enumerate(parts, start=1):
        WARMUP_PARTS[part]()
        if progress:
            progress(completed, len(parts))


def compile_in_subprocesses(parts: Sequence[str], n_jobs: int) -> None:
    """Compile ``parts`` in up to ``n_jobs`` processes, since Numba compiles serially within one.

    Their errors are ignored: a kernel that failed is compiled again on first use, which reports the error.
    """
    process_count = min(resolve_thread_count(n_jobs), len(parts))
    if process_count < 2 or not is_cache_writable():
        return
    # -P prevents a file in the working directory from shadowing a module.
    command = [sys.executable, "-P", "-m", "fastmeta.experiments.warmup"]
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    processes = [
        subprocess.Popen([*command, *parts[index::process_count]], **streams)
        for index in range(process_count)
    ]
    try:
        while any(process.poll() is None for process in processes):
            raise_if_cancelled()
            time.sleep(POLL_INTERVAL)
    finally:
        for process in processes:
            process.kill()
            process.wait()


if __name__ == "__main__":
    # Compilation allocates many long-lived objects, so collect garbage rarely, and not at exit.
    gc.set_threshold(100_000)
    compile_parts(sys.argv[1:])
    gc.freeze()
