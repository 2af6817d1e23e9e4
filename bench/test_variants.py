"""The time of an evaluation in a variant, a constrained search and a compiled algorithm, over its base's.

Times are CPU times. FASTMETA_BENCH_ROUNDS sets the number of rounds, of which the fastest counts.
"""

import os
import time

import numpy as np
import pytest

from fastmeta import Variant, minimize, objectives
from fastmeta._numba.compile_events import install_compile_listener
from fastmeta.optimizers.strategies.catalog import INITIALIZERS, OPERATORS
from tests.reference.user_algorithm import COMPILED_PSO

ROUND_COUNT = int(os.environ.get("FASTMETA_BENCH_ROUNDS", "15"))
STRATEGIES = [*INITIALIZERS, "opposition_init", *OPERATORS, "tent+levy+opposition"]


def measure_ratios(problem, base, methods):
    """(each method's time over that of ``base``, the nanoseconds of one evaluation of ``base``)."""

    def measure_run(method, seed):
        start = time.process_time()
        minimize(problem, method=method, population=30, max_evals=15_000, rng=seed)
        return time.process_time() - start

    rounds = [[measure_run(method, seed) for method in (base, *methods)] for seed in range(ROUND_COUNT + 1)]
    seconds = np.min(rounds, axis=0)
    return seconds[1:] / seconds[0], seconds[0] / 15_000 * 1e9


@pytest.mark.parametrize("base", ["dbo", "ssa", "gwo", "woa", "pso"])
@pytest.mark.parametrize("function", ["F1", "F10"])
def test_variant_cost(record_metric, function, base):
    problem = objectives.classic(function, 30, shift=True)
    ratios, nanoseconds = measure_ratios(problem, base, [f"{base}+{strategy}" for strategy in STRATEGIES])
    slowest = ", ".join(f"{STRATEGIES[i]} {ratios[i]:.2f}" for i in np.argsort(-ratios)[:5])
    note = f"base {nanoseconds:.0f} ns; median {np.median(ratios):.2f}; {slowest}"
    record_metric("x its base, slowest strategy", ratios.max(), 1.5, at_most=True, note=note)


def test_new_combinations_compile_nothing(record_metric):
    problem, compilations = objectives.classic("F1", 5), []
    for method in ("ssa", "gwo", *(f"dbo+{strategy}" for strategy in STRATEGIES)):
        minimize(problem, method=method, generations=2)
    with install_compile_listener(lambda: compilations.append(1)):
        for base in ("ssa", "gwo"):
            for initializer in INITIALIZERS:
                minimize(problem, method=Variant(base, initializer, list(OPERATORS)), generations=2)
    record_metric("compilations", len(compilations), 0, at_most=True)


def test_compiled_algorithm_cost(record_metric):
    ratios, nanoseconds = measure_ratios(objectives.classic("F1", 30, shift=True), "pso", [COMPILED_PSO])
    record_metric("x the built-in PSO", ratios[0], note=f"PSO {nanoseconds:.0f} ns")
