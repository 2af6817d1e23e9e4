import shutil
import subprocess
import sys
from pathlib import Path

import fastmeta

# ``outer`` is first compiled in a process that loads ``inner`` from the cache.
SCRIPT = """
import sys
import numpy as np
from numba import njit, prange
from fastmeta import kernels

@njit(cache=True)
def inner(costs, out):
    kernels.fitness(costs, out)

@njit(cache=True, parallel=True)
def outer(costs, out):
    for row in prange(len(costs)):
        inner(costs[row], out[row])

costs, out = np.array([[1.0, 4.0]]), np.empty((1, 2))
if sys.argv[1] == "inner":
    inner(costs[0], out[0])
else:
    outer(costs, out)
    try:
        outer(costs, np.empty((1, 3)))
    except ValueError:
        print("ValueError", end=" ")
print(out[0, 1], len(inner.stats.cache_misses), len(outer.stats.cache_misses))
"""


def test_a_users_cache_loads_in_another_process_and_misses_after_an_upgrade(tmp_path, monkeypatch):
    source_directory, ignore = Path(fastmeta.__file__).parent, shutil.ignore_patterns("__pycache__")
    package = Path(shutil.copytree(source_directory, tmp_path / "fastmeta", ignore=ignore))
    (script := tmp_path / "experiment.py").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run_script(function_name):
        return subprocess.check_output([sys.executable, script, function_name], text=True).strip()

    assert run_script("inner") == "0.25 1 0"
    assert run_script("outer") == "ValueError 0.25 0 1"
    assert run_script("outer") == "ValueError 0.25 0 0"

    module = package / "kernels" / "operators" / "genetic.py"
    source = module.read_text(encoding="utf-8")
    module.write_text(source.replace("out[i] = 1.0 / (", "out[i] = 2.0 / ("), encoding="utf-8")
    assert run_script("outer") == "ValueError 0.5 1 1"
