import functools
import os
import threading
import time

import joblib
import numba
import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult

import fastmeta
from fastmeta import Search, minimize
from fastmeta.objectives import Objective, classic
from tests.reference.user_algorithm import GaussianSearch

BOUNDS = [(-5, 5)] * 3
SMALL_SEARCH = {"method": "pso", "population": 8, "generations": 10, "rng": 0}


def evaluate_sphere(x, center=1.0):
    total = 0.0
    for value in x:
        total += (value - center) * (value - center)
    return total


@numba.njit
def evaluate_compiled_sphere(x, center):
    if center > 100:
        raise OverflowError("too far")
    total = 0.0
    for j in range(len(x)):
        total += (x[j] - center) * (x[j] - center)
        x[j] = np.nan
    return total


@pytest.mark.parametrize(
    ("fun", "options"),
    [
        (evaluate_sphere, {"args": 1.0}),
        (evaluate_compiled_sphere, {"args": (1.0,)}),
        (evaluate_compiled_sphere, {"args": (1.0,), "n_jobs": 2}),
        (numba.njit(evaluate_sphere), {}),
        (numba.njit(lambda x, pair: evaluate_compiled_sphere(x, pair[0])), {"args": ((1.0, "label"),)}),
        (numba.njit(lambda x: evaluate_compiled_sphere(x, 1.0)), {}),
        (numba.njit("float64(float64[:])")(lambda x: evaluate_compiled_sphere(x, 1.0)), {}),
        (lambda x: np.array([evaluate_sphere(x)]), {}),
        (
            lambda rows, center: [[evaluate_sphere(x, center)] for x in rows],
            {"vectorized": True, "args": (1,)},
        ),
        (lambda rows: [evaluate_sphere(x) for x in rows], {"vectorized": True, "n_jobs": 3}),
        (evaluate_sphere, {"n_jobs": 3}),
    ],
)
def test_every_objective_type_gives_the_same_history(fun, options):
    with joblib.parallel_config(backend="threading"):
        result = minimize(fun, BOUNDS, **SMALL_SEARCH, **options)
    assert isinstance(result, OptimizeResult)
    assert np.array_equal(result.history, minimize(evaluate_sphere, BOUNDS, **SMALL_SEARCH).history)


def test_python_objectives_run_in_other_processes():
    parent_pid = os.getpid()

    def evaluate_in_worker(x):
        return x @ x if os.getpid() != parent_pid else np.nan

    assert (
        minimize(evaluate_in_worker, BOUNDS, n_jobs=2, **SMALL_SEARCH).fun
        == minimize(lambda x: x @ x, BOUNDS, **SMALL_SEARCH).fun
    )


def test_a_compiled_objective_is_never_called_from_python(monkeypatch):
    fun, calls = numba.njit(lambda x: x[0] * x[0]), []
    call = type(fun).__call__
    monkeypatch.setattr(
        type(fun), "__call__", lambda *arguments: calls.append(arguments[0]) or call(*arguments)
    )
    assert minimize(fun, BOUNDS, "pso", generations=2000, rng=0).fun < 1e-20
    assert fun not in calls and len(calls) < 100


def test_a_compiled_objectives_exception_reaches_the_caller():
    for fun, args in [
        (evaluate_compiled_sphere, (1000.0,)),
        (numba.njit(lambda x: evaluate_compiled_sphere(x, 1000.0)), ()),
    ]:
        with pytest.raises(OverflowError, match="too far"):
            minimize(fun, BOUNDS, args=args, **SMALL_SEARCH)


def test_a_slow_objective_is_spread_over_threads():
    threads = set()

    def evaluate_slowly(candidates, costs, data):
        assert len(candidates)
        threads.add(threading.get_ident())
        time.sleep(0.001 * len(candidates))
        costs[:] = [evaluate_sphere(x) for x in candidates]

    result = minimize(Objective(evaluate_slowly, np.zeros(0), np.array(BOUNDS)), n_jobs=2, **SMALL_SEARCH)
    assert len(threads - {threading.get_ident()}) == 2
    assert np.array_equal(result.history, minimize(evaluate_sphere, BOUNDS, **SMALL_SEARCH).history)


def test_a_vectorized_objective_gets_whole_populations():
    sizes = []
    minimize(lambda rows: sizes.append(len(rows)) or rows[:, 0], BOUNDS, vectorized=True, **SMALL_SEARCH)
    assert sizes == [8] * 11


def test_stopping_rules_end_the_search():
    reached = minimize(evaluate_sphere, BOUNDS, target=1e-3, rng=0)
    assert reached.success and reached.history[-1] <= 1e-3 < reached.history[-2]
    assert not minimize(evaluate_sphere, BOUNDS, target=-1, **SMALL_SEARCH).success
    stalled = minimize(lambda x: round(evaluate_sphere(x)), BOUNDS, stall=7, rng=0)
    assert "stalled" in stalled.message and stalled.history[-8] == stalled.fun < stalled.history[-9]
    assert minimize(evaluate_sphere, BOUNDS, max_evals=20, **SMALL_SEARCH).nfev == 20
    assert minimize(evaluate_sphere, BOUNDS, max_evals=1e4, **SMALL_SEARCH).nfev == 88
    assert minimize(evaluate_sphere, BOUNDS, "de", generations=0).nfev == 30
    assert minimize(classic("F1", 6), method="gwo").nfev == 12_000
    assert len(minimize(classic("F1", 2), method="gwo", generations=3000).history) == 3001


@pytest.fixture
def create_timed_objective(monkeypatch):
    """A mock clock that only the objective advances."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def create_objective(seconds):
        def advance_clock(x):
            now[0] += seconds
            return evaluate_sphere(x)

        return advance_clock

    return create_objective


def test_a_time_limit_ends_inside_a_generation(create_timed_objective):
    result = minimize(create_timed_objective(0.5), BOUNDS, "gwo", max_time=2, rng=0)
    assert (result.nfev, result.nit, result.success, result.message) == (4, 0, True, "Ran out of time.")


def test_a_time_limit_alone_sets_the_budget_and_the_schedule(create_timed_objective):
    timed = minimize(create_timed_objective(1e-3), BOUNDS, "gwo", max_time=15, rng=0)
    assert timed.nfev == pytest.approx(15_000, rel=0.01)
    assert timed.fun < timed.history[timed.nit * 3 // 4] / 5


@pytest.mark.parametrize("stop", [lambda: True, iter(()).__next__])
def test_callback_stops_the_search(stop):
    results = []
    result = minimize(
        evaluate_sphere,
        BOUNDS,
        callback=lambda r: results.append(r) or (r.nit == 4 and stop()),
        **SMALL_SEARCH,
    )
    assert [(r.nit, r.nfev, r.fun) for r in results] == [(g, 8 * g + 8, result.history[g]) for g in range(5)]
    assert (result.nit, result.success) == (4, False) and all(evaluate_sphere(r.x) == r.fun for r in results)


def test_equivalent_arguments_give_the_same_result():
    def find_minimum(bounds=BOUNDS, **options):
        return minimize(evaluate_sphere, bounds, **SMALL_SEARCH | options).fun

    assert (
        find_minimum()
        == find_minimum(Bounds([-5] * 3, 5))
        == find_minimum(np.array(BOUNDS, np.float32)[::-1])
    )
    assert (
        find_minimum()
        == find_minimum(method="PSO")
        == find_minimum(method=fastmeta.PSO)
        == find_minimum(rng=np.uint8(0))
    )
    assert find_minimum() != find_minimum(method=fastmeta.PSO(inertia=0.5))
    assert find_minimum(method=GaussianSearch) != find_minimum(
        method=functools.partial(GaussianSearch, radius=0.1)
    )
    for generator in (np.random.default_rng, np.random.RandomState):
        assert find_minimum(rng=generator(1)) == find_minimum(rng=generator(1)) != find_minimum(rng=None)


class NaNSearch(GaussianSearch):
    def ask(self):
        return np.full((2, 3), np.nan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": None}, "bounds must be .* got None"),
        ({"bounds": (0, 1)}, "pair for each variable"),
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\] = \(2, 1\) is reversed"),
        ({"bounds": [(0, 1), (0, 1), (0, np.inf)]}, r"bounds\[2\].* not finite"),
        ({"bounds": [(None, 1)]}, r"bounds\[0\].* not finite"),
        ({"bounds": [(0.2, 0.8)], "integrality": True}, "contains no integer"),
        ({"integrality": [1, 0]}, "each of the 3"),
        ({"method": "annealing"}, "Unknown method.*lshade"),
        ({"method": GaussianSearch(np.array(BOUNDS), 1, 1, None)}, "Pass the class itself"),
        ({"method": lambda *arguments: None}, "must have the methods ask"),
        ({"method": NaNSearch}, "NaN"),
        ({"method": NaNSearch, "bounds": BOUNDS[:2]}, "rows of 2 values"),
        ({"population": 2.5}, "population"),
        ({"population": 10**14}, "memory"),
        ({"method": "cmaes", "bounds": [(0, 1)] * 3001}, "diagonal=True"),
        ({"generations": -1}, "generations"),
        ({"max_evals": 0}, "max_evals"),
        ({"max_time": 0}, "max_time"),
        ({"target": np.nan}, "target"),
        ({"x0": [1, 2]}, "x0 must have 3"),
        ({"x0": [1, 9, 1]}, "9 at index 1"),
        ({"x0": np.zeros((9, 3))}, "more than the population"),
        ({"rng": -1}, "rng"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"fun": lambda x: None}, "one real number"),
        ({"fun": lambda x: x}, "one real number"),
        ({"fun": lambda x: x[0] * np.complex128(1j)}, "one real number"),
        ({"fun": np.sum, "vectorized": True}, "each of the 8 rows"),
        ({"fun": classic("F1", 4)}, "4 variables, but bounds has 3"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": evaluate_sphere, "bounds": BOUNDS} | SMALL_SEARCH | options)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("GA", "crossover", 1.5),
        ("ACO", "set_size", 2.5),
        ("GAACO", "mutation", np.nan),
        ("CMAES", "sigma", 0),
        ("CMAES", "diagonal", "yes"),
    ],
)
def test_invalid_settings_are_rejected(name, setting, value):
    with pytest.raises(ValueError, match=rf"{name}\.{setting}"):
        getattr(fastmeta, name)(**{setting: value})


def test_a_ga_that_changes_nothing_still_ends():
    assert minimize(evaluate_sphere, BOUNDS, fastmeta.GA(0, 0), max_evals=100).nfev == 100


def test_ask_and_tell_reject_the_wrong_order():
    search = Search(BOUNDS, **SMALL_SEARCH | {"generations": 1})
    with pytest.raises(ValueError, match=r"ask\(\) before"):
        search.tell([1.0])
    assert np.array_equal(search.ask(), search.ask())
    with pytest.raises(ValueError, match="each of the 8 rows"):
        search.tell([1.0])
    search.tell(np.arange(8))
    assert (search.done, search.result().fun, search.result().message) == (False, 0, "Paused.")
    search.tell(search.ask()[:, 0])
    with pytest.raises(ValueError, match="is done"):
        search.ask()
