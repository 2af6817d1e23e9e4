import pickle

import numpy as np
import pytest
from numba import njit, prange
from numba.core.errors import TypingError  # noqa: TID251

import fastmeta
from fastmeta import CompiledSearch, kernels, objectives
from fastmeta.optimizers import METHODS

BOUNDS = [(-3.0, 3.0)] * 3


@njit
def evaluate_sphere(x):
    return x[0] ** 2 + x[1] ** 2 + x[2] ** 2


@njit
def evaluate_network(x, net, table):
    return kernels.backprop(x, net, table)[0]


@njit
def run_once(search, seed, args):
    return search.run(seed, args)


@njit(parallel=True)
def run_in_prange(search, costs):
    for seed in prange(len(costs)):
        costs[seed] = search.run(seed).fun


def assert_equals_minimize(fun, bounds, seed, args=(), **settings):
    actual = run_once(CompiledSearch(fun, bounds, example_args=args, **settings), seed, args)
    expected = fastmeta.minimize(fun, bounds, rng=seed, args=args, **settings)
    for name, value in actual._asdict().items():
        np.testing.assert_array_equal(value, expected[name], err_msg=name)


@pytest.mark.parametrize("method", [None, *METHODS, "dbo+tent+levy"])
def test_every_method_equals_minimize(method):
    assert_equals_minimize(evaluate_sphere, BOUNDS, 7, method=method, max_evals=417)


@pytest.mark.parametrize(
    "settings",
    [
        {"generations": 0},
        {"generations": 3500, "population": 4},  # more than three history buffers
        {"max_evals": 3},
        {"target": 0.1},
        {"stall": 2},
        {"generations": 5, "integrality": [1, 0, 1], "x0": [1, 0.5, 2]},
    ],
)
def test_settings_equal_minimize(settings):
    assert_equals_minimize(evaluate_sphere, BOUNDS, 2**63 - 1, method="pso", **settings)


@pytest.mark.parametrize("max_evals", [1, 900])
def test_constrained_problem_equals_minimize(max_evals):
    assert_equals_minimize(objectives.engineering("speed_reducer"), None, 1, method="de", max_evals=max_evals)


def test_each_run_has_its_own_args():
    X, net = np.random.default_rng(0).normal(size=(2, 40, 2)), kernels.Net(2, 2, 1, kernels.TANSIG)
    first, second = ((net, kernels.pack(rows, rows[:, :1] ** 2)) for rows in X)
    settings = {"bounds": [(-1, 1)] * kernels.weight_count(net), "method": "gwo", "generations": 4}
    search = CompiledSearch(evaluate_network, example_args=first, **settings)
    expected = fastmeta.minimize(evaluate_network, args=second, rng=3, **settings)
    assert run_once(search, 3, second).fun == expected.fun == search.run(3, second).fun
    with pytest.raises(ValueError, match="types of example_args"):
        run_once(search, 3, ())


def test_prange_and_a_pickled_copy_equal_minimize():
    problem, costs = objectives.classic("F9", 5), np.empty(16)
    run_in_prange(pickle.loads(pickle.dumps(CompiledSearch(problem, method="dbo", generations=20))), costs)
    expected = [fastmeta.minimize(problem, method="dbo", generations=20, rng=seed).fun for seed in range(16)]
    assert list(costs) == expected


def test_errors_of_a_run():
    with pytest.raises(ValueError, match="seed must be"):
        run_once(CompiledSearch(evaluate_sphere, BOUNDS), -1, ())
    with pytest.raises(ValueError, match="no finite value"):
        run_in_prange(CompiledSearch(njit(lambda x: np.nan), BOUNDS, "pso", generations=1), np.empty(4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fun": lambda x: 0.0}, "fun must be a compiled"),
        ({"example_args": (1.0,)}, "the 1 example_args"),
        ({"example_args": ("text",)}, "example_args must be"),
        ({"example_args": (object(),)}, "example_args must be"),
        ({"constraints": lambda x: x[0]}, "built in or @njit"),
        ({"bounds": None}, "bounds must be"),
    ],
)
def test_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        CompiledSearch(**{"fun": evaluate_sphere, "bounds": BOUNDS} | arguments)


def test_a_captured_search_is_rejected():
    search = CompiledSearch(evaluate_sphere, BOUNDS)
    with pytest.raises(TypingError, match="Pass the CompiledSearch as an argument"):
        njit(lambda: search.run(0).fun)()
