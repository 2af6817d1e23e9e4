"""The CEC suites against minionpy's C++: equal values, and the speed of a batch on one thread."""

import time

import numpy as np
import pytest

import fastmeta
from bench.peer_interpreter import OPTIMIZERS_PYTHON_VARIABLE, run_in_peer_interpreter
from fastmeta.objectives.suites.cec import (
    COMPETITION_FUNCTIONS,
    DEFINITIONS,
    cec2017,
    cec2022,
    list_dimensions,
)

SUITES = [(2017, 10), (2017, 30), (2017, 50), (2017, 100), (2022, 10), (2022, 20)]
ROUND_COUNT = 15


def load_problems(year, numbers, dim):
    try:
        return [{2017: cec2017, 2022: cec2022}[year](k, dim) for k in numbers]
    except FileNotFoundError as error:
        pytest.skip(str(error))


def run_minionpy(year, numbers, dim, batches, round_count):
    """(values, best seconds) of each function on its batch. Lists are what its C++ binding takes."""
    import time

    import minionpy

    results = []
    for k, batch in zip(numbers, batches, strict=True):
        function, durations = getattr(minionpy, f"CEC{year}Functions")(k, dim).cpp_func, []
        for _ in range(round_count):
            start = time.perf_counter()
            values = function(batch)
            durations.append(time.perf_counter() - start)
        results.append((list(values), min(durations)))
    return results


def measure_best_seconds(problem, batch):
    durations = []
    for _ in range(ROUND_COUNT):
        start = time.perf_counter()
        problem(batch)
        durations.append(time.perf_counter() - start)
    return min(durations)


@pytest.mark.parametrize(("year", "dim"), [*SUITES, (2017, 2), (2017, 20), (2022, 2)])
def test_cec_values(year, dim, record_metric):
    numbers = [k for k in DEFINITIONS[year] if dim in list_dimensions(year, k)]
    numbers = [k for k in numbers if (dim, k) not in ((2, 21), (2, 22))]  # minionpy refuses these two
    problems, rng = load_problems(year, numbers, dim), np.random.default_rng(0)
    offsets = rng.normal(size=(20, dim)) * np.logspace(1, -9, 20)[:, None]
    batches = [
        np.vstack([rng.uniform(-100, 100, (50, dim)), p.optimum + offsets, p.optimum]) for p in problems
    ]
    expected = np.array(
        [
            values
            for values, _ in run_in_peer_interpreter(
                OPTIMIZERS_PYTHON_VARIABLE, run_minionpy, year, numbers, dim, batches, 1
            )
        ]
    )
    actual = np.array([problem(batch) for problem, batch in zip(problems, batches, strict=True)])
    error = np.abs(actual / expected - 1).max()
    record_metric("largest relative error", error, 1e-8, at_most=True)
    assert error <= 1e-8


@pytest.mark.parametrize("row_count", [30, 300])
@pytest.mark.parametrize(("year", "dim"), SUITES)
def test_cec_speed(year, dim, row_count, record_metric):
    numbers = COMPETITION_FUNCTIONS[year]
    problems = load_problems(year, numbers, dim)
    batch = np.random.default_rng(0).uniform(-100, 100, (row_count, dim))
    results = run_in_peer_interpreter(
        OPTIMIZERS_PYTHON_VARIABLE, run_minionpy, year, numbers, dim, [batch] * len(numbers), ROUND_COUNT
    )
    peer_seconds = np.array([seconds for _, seconds in results])
    own_seconds = np.array([measure_best_seconds(problem, batch) for problem in problems])
    ratios = peer_seconds / own_seconds
    own_row_ns, peer_row_ns = (seconds.mean() / row_count * 1e9 for seconds in (own_seconds, peer_seconds))
    note = f"{own_row_ns:.0f} ns against {peer_row_ns:.0f} ns a row"
    record_metric("x minionpy, whole suite", peer_seconds.sum() / own_seconds.sum(), 2, note=note)
    record_metric("x minionpy, lowest", ratios.min(), 2, note=f"F{numbers[ratios.argmin()]}")


def test_usual_paper(record_metric):
    """8 methods, 29 functions, 30 dimensions, 30 runs of 30 x 500 evaluations, on two threads."""
    problems = {problem.name: problem for problem in load_problems(2017, COMPETITION_FUNCTIONS[2017], 30)}
    methods = ["dbo", "gwo", "woa", "ssa", "ngo", "pso", "de", "lshade"]
    settings = {"population": 30, "baseline": False, "random_state": 0, "n_jobs": 2}
    fastmeta.benchmark(methods, problems, runs=2, generations=1, **settings)
    start = time.perf_counter()
    fastmeta.benchmark(methods, problems, runs=30, generations=500, **settings)
    record_metric("seconds", time.perf_counter() - start, 60, at_most=True)
