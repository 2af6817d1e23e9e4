"""Forks, concurrent callers, Ctrl-C and fresh processes."""

import os
import subprocess
import sys
import textwrap

import pytest

SETUP = """
import os, signal, sys, threading, time
import numpy as np
from fastmeta.objectives import classic
from fastmeta import minimize
from fastmeta.search.multi_run import repeat_search

def repeat_gwo(n_jobs=2, **limits):
    sphere = classic("F1", 5)
    limits = limits or {"generations": 200}
    return repeat_search(sphere, sphere.bounds, range(5), n_jobs, method="gwo", **limits)
"""


def run_python(script, **environment):
    process = subprocess.run(
        [sys.executable, "-c", SETUP + textwrap.dedent(script)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("layer", ["omp", "workqueue"])
def test_results_are_equal_after_a_fork_and_on_many_threads(layer):
    pytest.importorskip(f"numba.np.ufunc.{'omppool' if layer == 'omp' else layer}", exc_type=ImportError)
    script = """
        import numba
        from concurrent.futures import ThreadPoolExecutor

        def compute_costs(n_jobs=2):
            result = minimize(classic("F1", 5), method="gwo", rng=0, n_jobs=n_jobs)
            return [*repeat_gwo(n_jobs)["fun"], result.fun]

        expected, threads = compute_costs(1), numba.config.NUMBA_NUM_THREADS
        assert compute_costs() == expected and numba.get_num_threads() == threads
        print(numba.threading_layer())
        if hasattr(os, "fork"):
            if (child := os.fork()) == 0:
                os._exit(compute_costs() != expected)
            assert os.waitpid(child, 0)[1] == 0
        with ThreadPoolExecutor(8) as pool:
            others = [pool.submit(compute_costs) for _ in range(16)]
            assert compute_costs() == expected and all(other.result() == expected for other in others)
    """
    assert run_python(script, NUMBA_THREADING_LAYER=layer).strip() == layer


def test_ctrl_c_stops_every_kind_of_search():
    """Measured in CPU time, which does not depend on the machine's load."""
    run_python("""
        import _thread, numba

        @numba.njit
        def evaluate_slowly(x):
            total = x[0]
            for _ in range(5_000_000):
                total = np.sqrt(total + 2.0)
            return total

        slow_search = {"bounds": [(0, 1)], "method": "gwo", "population": 1000}
        for search in (
            lambda limit: minimize(classic("F1"), method="gwo", max_evals=limit),
            lambda limit: minimize(evaluate_slowly, **slow_search, max_evals=limit),
            lambda limit: minimize(evaluate_slowly, **slow_search, max_evals=limit, n_jobs=2),
            lambda limit: minimize(np.sum, [(0, 1)], "gwo", max_evals=limit),
            lambda limit: repeat_gwo(max_evals=limit),
        ):
            search(1)
            interrupt_times = []
            send_interrupt = lambda: (interrupt_times.append(time.process_time()), _thread.interrupt_main())
            threading.Timer(0.3, send_interrupt).start()
            try:
                search(10**12)
            except KeyboardInterrupt:
                assert time.process_time() - interrupt_times[0] < 1
    """)


def test_a_second_process_compiles_nothing_and_imports_little():
    script = """
        from fastmeta._numba.compile_events import install_compile_listener

        with install_compile_listener(lambda: print("compiled")):
            minimize(lambda x: x[0], [(0, 1)], max_evals=50)
            minimize(classic("F1"), method="gaaco", max_evals=50)
            repeat_gwo()
        assert not {"sklearn", "pandas", "matplotlib"} & set(sys.modules)
    """
    assert run_python(script) == "" or run_python(script) == ""
