"""Whole jobs, by CPU time and test error, against a checkout of the previous release.

FASTMETA_RELEASE names that checkout. FASTMETA_RUNS is the number of runs of a comparison, by default 10.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.simulated import simulate_regression

RUN_COUNT = os.environ.get("FASTMETA_RUNS", "10")
# Seeds and splits move a mean error by about this much.
MAX_ERROR_RATIO = 1.02
FIT_SCRIPT = """
import json, sys, time
import fastmeta, numpy as np
rows, count = np.load(sys.argv[1]), int(sys.argv[2])
X, y = rows[:, :-1], rows[:, -1]
model = fastmeta.DBOLSSVM(random_state=0, n_jobs=1)
model.fit(X[:100], y[:100])
start = time.process_time()
model.fit(X[:count], y[:count])
print(json.dumps([time.process_time() - start, np.abs(model.predict(X[count:]) - y[count:]).mean()]))
"""


@pytest.fixture
def checkouts():
    """(this checkout, the release's)."""
    if not (release := os.environ.get("FASTMETA_RELEASE")):
        pytest.skip("set FASTMETA_RELEASE to a checkout of the previous release")
    return Path(__file__).parent.parent, Path(release).resolve()


def run_python(checkout, *arguments):
    """(the CPU seconds, the standard output)."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start, result.stdout


def record_speedup(record_metric, seconds, target):
    note = f"{seconds[0]:.3g} against {seconds[1]:.3g} CPU s"
    record_metric("x the release", seconds[1] / seconds[0], target, note=note)


def record_error(record_metric, name, errors):
    note = f"{errors[0]:.4g} against {errors[1]:.4g}"
    record_metric(f"of its MAE: {name}", errors[0] / errors[1], MAX_ERROR_RATIO, at_most=True, note=note)


def measure_compare(checkouts, record_metric, target, *arguments):
    seconds, errors, command = [], [], ("-m", "fastmeta", "compare", "--seed", 0, "--json")
    for checkout in checkouts:
        run_python(checkout, *command, "--runs", 1)  # compiles the kernels
        elapsed, output = run_python(checkout, *command, *arguments, "--runs", RUN_COUNT)
        seconds.append(elapsed)
        runs = pd.DataFrame(json.loads(output)["runs"])
        errors.append(runs.groupby("model", sort=False)["mae"].mean())
    record_speedup(record_metric, seconds, target)
    for name, pair in pd.concat(errors, axis=1, join="inner").iterrows():
        if "best of" not in name:
            record_error(record_metric, name, pair.tolist())


def test_compare_on_chengdu(checkouts, record_metric, data_dir):
    measure_compare(checkouts, record_metric, 5, data_dir.resolve() / "chengdu_official_2014_2022.csv")


@pytest.mark.parametrize(("row_count", "input_count", "target"), [(140, 57, 30), (20_000, 8, 4)])
def test_compare_on_simulated_table(checkouts, record_metric, tmp_path, row_count, input_count, target):
    X, y = simulate_regression(row_count, input_count)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    measure_compare(checkouts, record_metric, target, path, "--target", "y")


@pytest.mark.parametrize("row_count", [1400, 3000, 6500])
@pytest.mark.parametrize("table", ["kin8nm", "power"])
def test_dbo_lssvm_fit(checkouts, record_metric, tmp_path, data_dir, table, row_count):
    rows = np.random.default_rng(1).permutation(np.loadtxt(data_dir / "tables" / f"{table}.txt"))
    np.save(path := tmp_path / "rows.npy", rows)
    results = [
        json.loads(run_python(checkout, "-c", FIT_SCRIPT, path, row_count)[1]) for checkout in checkouts
    ]
    seconds, errors = zip(*results, strict=True)
    record_speedup(record_metric, seconds, 4)
    record_error(record_metric, "DBO-LSSVM", errors)
