"""The time from process start to the first result, and the latency of an interrupt."""

import os
import subprocess
import sys

import pytest

from bench.conftest import measure_seconds
from tests.conditions.long_calls import LONG_CALLS, measure_interrupt_latency

DATA_SETUP = "import numpy as np; X = np.random.default_rng(0).normal(size=(200, 4)); y = X.sum(axis=1); "
# A search returns SciPy's OptimizeResult.
SEARCH_IMPORTS = "numba, sklearn.base, scipy.optimize"
WORKLOADS = {
    "minimize": (
        "numba, scipy.optimize",
        "fastmeta.minimize(fastmeta.objectives.classic('F1', 5), generations=5)",
    ),
    "BP": ("numba, sklearn.base", DATA_SETUP + "fastmeta.BP().fit(X, y).predict(X)"),
    "GAACOBP": (SEARCH_IMPORTS, DATA_SETUP + "fastmeta.GAACOBP(n_restarts=1).fit(X, y).predict(X)"),
    "DBOLSSVM": (SEARCH_IMPORTS, DATA_SETUP + "fastmeta.DBOLSSVM(generations=2).fit(X, y).predict(X)"),
}


def create_python_call(*arguments, **variables):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


@pytest.mark.parametrize("name", WORKLOADS)
def test_startup_with_a_warm_cache(record_metric, name):
    dependencies, code = WORKLOADS[name]
    # The dependencies were installed with their bytecode, as pip would install fastmeta's.
    ours = create_python_call("-c", f"import fastmeta; {code}", PYTHONDONTWRITEBYTECODE="")
    pair = ours, create_python_call("-c", f"import {dependencies}")
    ours, imports = map(min, zip(*([measure_seconds(side) for side in pair] for _ in range(9)), strict=True))
    record_metric(
        "x the imports alone", ours / imports, 1.3, at_most=True, note=f"{ours:.3g} s against {imports:.3g} s"
    )


def test_help_latency(record_metric):
    record_metric(
        "seconds", min(measure_seconds(create_python_call("-m", "fastmeta", "--help")) for _ in range(3))
    )


def test_compare_with_a_cold_cache(record_metric, tmp_path):
    compare = create_python_call("-m", "fastmeta", "compare", NUMBA_CACHE_DIR=str(tmp_path))
    record_metric("seconds, compiling", measure_seconds(compare), 30, at_most=True)
    record_metric("seconds, the next time", measure_seconds(compare))


def test_interrupt_latency(record_metric):
    latencies = {name: measure_interrupt_latency(name, delay=1.0) for name in LONG_CALLS}
    slowest = max(latencies, key=latencies.get)
    record_metric(
        "seconds to stop",
        latencies[slowest],
        1,
        at_most=True,
        note=f"the slowest of {len(latencies)}: {slowest}",
    )
