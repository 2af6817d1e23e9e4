"""The speed of whole ``minimize`` and ``benchmark`` calls."""

import time

import numpy as np
import pytest

import fastmeta
from bench.conftest import measure_seconds
from bench.optimizer_peers import BOUND, PEERS, SEARCH_FACTORIES, evaluate_rosenbrock
from bench.peer_interpreter import MEALPY_PYTHON_VARIABLE, OPTIMIZERS_PYTHON_VARIABLE, run_in_peer_interpreter
from fastmeta.optimizers import METHODS
from fastmeta.search import multi_run

# (variables, population, generations)
SHAPES = {"30d": (30, 30, 500), "2d": (2, 30, 500), "1000d": (1000, 30, 40), "1000pop": (30, 1000, 40)}
# These take over twenty times as long as another peer, so they are never the fastest.
TOO_SLOW = {("cmaes", "1000d", "pygmo"), ("cmaes", "1000d", "minionpy"), ("de", "1000pop", "evosax")}
STUDY_C = {"methods": ["dbo", "gwo", "ssa", "woa", "ngo"], "functions": ["F1", "F5", "F9", "F10"], "runs": 30}
STUDY_C |= {
    "population": 30,
    "generations": 500,
    "equal": "generations",
    "variants": "plain",
    "baseline": False,
}


def create_search(fun, method, dim, population, generations):
    """GA skips unchanged rows, so it gets the evaluations that the peers use, and runs more generations."""
    limit = {"max_evals": population * (generations + 1)} if method == "ga" else {"generations": generations}
    bounds = np.full((dim, 2), (-BOUND, BOUND))
    return lambda: fastmeta.minimize(fun, bounds, method, population=population, rng=0, **limit)


def measure_peer_seconds(library, *search):
    from bench import optimizer_peers

    return optimizer_peers.measure_best_seconds(optimizer_peers.SEARCH_FACTORIES[library], *search)


@pytest.mark.parametrize("method", PEERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_minimize(compare_speed, shape, method):
    """evosax runs in this process, interleaved with fastmeta. The others need an older Python."""
    pytest.importorskip("evosax")
    size, peers = SHAPES[shape], {}
    for name in PEERS[method]:
        if (method, shape, name) not in TOO_SLOW:
            peers[name] = (
                SEARCH_FACTORIES[name](method, *size)
                if name == "evosax"
                else run_in_peer_interpreter(
                    OPTIMIZERS_PYTHON_VARIABLE, measure_peer_seconds, name, method, *size
                )
            )
    target = 8 if (method, shape) == ("gwo", "30d") else 2
    compare_speed(
        create_search(evaluate_rosenbrock, method, *size),
        peers,
        target,
        rounds=15 if shape in ("30d", "2d") else 5,
    )


def measure_mealpy_seconds(method):
    import time

    import mealpy

    optimizer = {
        "gwo": mealpy.GWO.OriginalGWO,
        "woa": mealpy.WOA.OriginalWOA,
        "ga": mealpy.GA.BaseGA,
        "de": mealpy.DE.OriginalDE,
        "pso": mealpy.PSO.OriginalPSO,
        "cmaes": mealpy.ES.CMA_ES,
    }[method]
    problem = {
        "obj_func": lambda x: (100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1.0) ** 2).sum(),
        "bounds": mealpy.FloatVar(lb=[-30.0] * 30, ub=[30.0] * 30),
        "minmax": "min",
        "log_to": None,
    }
    start = time.perf_counter()
    optimizer(epoch=500, pop_size=30).solve(problem, seed=0)
    return time.perf_counter() - start


@pytest.mark.parametrize("method", ["gwo", "woa", "ga", "de", "pso", "cmaes"])
def test_minimize_against_mealpy(compare_speed, method):
    compare_speed(
        create_search(evaluate_rosenbrock, method, *SHAPES["30d"]),
        {"mealpy": run_in_peer_interpreter(MEALPY_PYTHON_VARIABLE, measure_mealpy_seconds, method)},
        200,
    )


def evaluate_numpy_rosenbrock(x):
    return np.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1.0) ** 2)


@pytest.mark.parametrize("method", METHODS)
def test_minimize_python_objective(record_metric, method):
    points = []
    create_search(lambda x: points.append(x) or evaluate_numpy_rosenbrock(x), method, *SHAPES["30d"])()
    run_search = create_search(evaluate_numpy_rosenbrock, method, *SHAPES["30d"])
    times = [
        (measure_seconds(run_search), measure_seconds(lambda: [evaluate_numpy_rosenbrock(x) for x in points]))
        for _ in range(5)
    ]
    call, objective = np.min(times, axis=0)
    record_metric(
        "x the objective's own time", call / objective, 1.15, at_most=True, note=f"{call * 1e3:.0f} ms"
    )


def test_benchmark_study_c(record_metric, monkeypatch):
    def run_study(n_jobs):
        return fastmeta.benchmark(**STUDY_C, random_state=0, n_jobs=n_jobs).summary

    assert run_study(1).equals(run_study(2))
    serial_seconds, threaded_seconds = np.min(
        [(measure_seconds(lambda: run_study(1)), measure_seconds(lambda: run_study(2))) for _ in range(7)],
        axis=0,
    )
    record_metric(
        "seconds on two threads", threaded_seconds, 1.2, at_most=True, note=f"{serial_seconds:.2f} s on one"
    )
    record_metric("x one thread", serial_seconds / threaded_seconds, 1.8)

    parallel_seconds, run_parallel_workers = [], multi_run.run_parallel_workers
    monkeypatch.setattr(
        multi_run,
        "run_parallel_workers",
        lambda *arguments: parallel_seconds.append(measure_seconds(lambda: run_parallel_workers(*arguments))),
    )
    start = time.perf_counter()
    run_study(1)
    serial = 1 - sum(parallel_seconds) / (time.perf_counter() - start)
    record_metric(
        "% serial",
        100 * serial,
        3,
        at_most=True,
        note=f"caps 16 cores at {1 / (serial + (1 - serial) / 16):.1f}x",
    )
