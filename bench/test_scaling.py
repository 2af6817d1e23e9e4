"""Time against rows and threads, and memory at a million rows."""

import functools
import subprocess
import sys

import pytest
from sklearn.base import clone

import fastmeta
from bench.conftest import measure_seconds
from bench.simulated import simulate_regression

pytestmark = pytest.mark.filterwarnings("ignore:.*landmarks")
MODELS = {
    "BP": "BP(epochs=5, random_state=0)",
    "BP scg": "BP(trainer='scg', epochs=20, max_fail=20, random_state=0)",
    "GABP": "GABP(epochs=5, n_restarts=1, random_state=0)",
    "LSSVM": "LSSVM(landmarks=200)",
}


def create_model(name):
    return eval(f"fastmeta.{MODELS[name]}")


def measure_fit_seconds(model, data, rounds=2):
    return min(measure_seconds(lambda: model.fit(*data)) for _ in range(rounds))


@pytest.mark.parametrize("name", MODELS)
def test_fit_time_at_ten_times_the_rows(record_metric, name):
    small, large = (
        measure_fit_seconds(create_model(name), simulate_regression(rows, 13)) for rows in (10**5, 10**6)
    )
    record_metric("x the time", large / small, 12, at_most=True, note=f"{small:.3g} s, then {large:.3g} s")


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        pytest.param(fastmeta.BP(epochs=30, random_state=0), 200_000, id="BP"),
        pytest.param(fastmeta.LSSVM(gamma=10, landmarks=512), 200_000, id="LSSVM"),
        pytest.param(fastmeta.LSSVM(), 4000, id="exact LSSVM"),
        pytest.param(fastmeta.DBOLSSVM(random_state=0), 1000, id="DBOLSSVM"),
        pytest.param(fastmeta.GAACOBP(random_state=0), 2000, id="GAACOBP"),
    ],
)
def test_one_fit_on_two_threads(compare_speed, model, rows):
    data = simulate_regression(rows, 13)
    one, two = (functools.partial(clone(model).set_params(n_jobs=n_jobs).fit, *data) for n_jobs in (1, 2))
    compare_speed(two, {"one thread": one}, target=1.8, rounds=5)


@pytest.mark.parametrize("name", MODELS)
def test_memory_at_a_million_rows(record_metric, name):
    pytest.importorskip("resource")
    script = f"""
import resource, sys, numpy as np, fastmeta
unit = 1 if sys.platform == "darwin" else 1024
def get_peak_bytes(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
rng, model = np.random.default_rng(0), fastmeta.{MODELS[name]}
model.fit(rng.normal(size=(300, 13)), rng.normal(size=300))
before, X, y = get_peak_bytes(), rng.normal(size=(10**6, 13)), rng.normal(size=10**6)
model.fit(X, y).predict(X)
print((get_peak_bytes() - before) / (X.nbytes + y.nbytes))
"""
    # A child's peak starts at its parent's, so a small intermediate process starts it.
    launcher = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]], check=True)"
    stdout = subprocess.run([sys.executable, "-c", launcher, script], capture_output=True, check=True).stdout
    record_metric("x the data, which is included", float(stdout), 3, at_most=True)
