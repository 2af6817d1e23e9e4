"""The invariants of every method, including variants and a user's algorithms."""

import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmeta
from fastmeta import Search, minimize
from fastmeta.objectives import classic, engineering
from fastmeta.optimizers import METHODS
from fastmeta.optimizers.strategies.catalog import OPERATORS
from fastmeta.search.arguments import resolve_optimizer
from fastmeta.search.multi_run import repeat_search
from tests.reference.operators import move_toward_best
from tests.reference.user_algorithm import COMPILED_PSO, GaussianSearch

ALL_METHODS = [
    *METHODS,
    pytest.param(fastmeta.CMAES(diagonal=True), id="diagonal"),
    pytest.param("+".join(["dbo", "tent", "opposition_init", *OPERATORS]), id="every operator"),
    "gaaco+sobol+levy(greedy=False, probability=0.3)+cauchy",
    pytest.param(fastmeta.Variant("gwo", operators=[move_toward_best]), id="python operator"),
    pytest.param(COMPILED_PSO, id="compiled algorithm"),
    GaussianSearch,
]
BOUNDS = np.array([(-3.0, 5.0), (1.0, 2.0), (-100.0, -10.0)])
pytestmark = pytest.mark.parametrize("method", ALL_METHODS)


def evaluate_sphere(x):
    return float(np.sum((x - (1.0, 1.5, -30.0)[: len(x)]) ** 2))


def minimize_and_check(fun, bounds=BOUNDS, **options):
    """Minimize, assert the invariants of a search, and return the result and the points evaluated."""
    points, costs = [], []

    def record_cost(x):
        points.append(x)
        costs.append(fun(x))
        return costs[-1]

    result = minimize(record_cost, bounds, **{"rng": 0} | options)
    points, (lower, upper) = np.array(points), np.transpose(bounds)
    ranked = np.where(np.isfinite(costs), costs, np.inf)
    assert ((lower <= points) & (points <= upper)).all()
    assert result.nfev == len(points) <= options.get("max_evals", np.inf)
    assert result.fun == fun(result.x) == ranked.min()
    assert np.array_equal(result.x, points[ranked.argmin()])
    assert np.array_equal(result.history, np.minimum.accumulate(ranked)[result.history_nfev - 1])
    assert len(result.history) == result.nit + 1 and result.history_nfev[-1] == result.nfev
    return result, points


def assert_results_equal(a, b):
    for key in ("x", "fun", "nfev", "nit", "history", "history_nfev", "message"):
        assert np.array_equal(a[key], b[key]), key


@given(
    intervals=st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.sampled_from([0, 1e-9, 1, 1e9])), min_size=1, max_size=3
    ),
    extra=st.integers(0, 9),
    budget=st.integers(1, 150),
    seed=st.integers(0, 2**70),
)
def test_any_bounds_and_population_use_the_exact_budget(method, intervals, extra, budget, seed):
    bounds = [(low, low + width) for low, width in intervals]
    population = resolve_optimizer(method).min_population + extra
    result, _ = minimize_and_check(
        evaluate_sphere, bounds, method=method, population=population, max_evals=budget, rng=seed
    )
    assert result.nfev == budget


def test_search_improves_on_generation_0(method):
    result, _ = minimize_and_check(evaluate_sphere, method=method, population=10, generations=60)
    assert result.nit == 60 and result.success
    assert result.fun < result.history[0]


@pytest.mark.parametrize(
    "fun",
    [
        lambda x: 0.0,
        lambda x: -7.0,
        lambda x: max(0.0, x[0]),
        lambda x: evaluate_sphere(x) - 1000,
        lambda x: 3e307 * x[0],
        lambda x: 5e-324 * round(x[0]),
        lambda x: np.nan if x[0] > 0 else evaluate_sphere(x),
        lambda x: (np.inf, -np.inf, 1.0)[int(x[0] * 1000) % 3],
    ],
    ids=["zero", "equal", "some zero", "negative", "huge", "tiny", "nan", "infinite"],
)
def test_degenerate_costs_keep_the_search_moving(method, fun):
    result, points = minimize_and_check(fun, method=method, population=12, max_evals=500)
    assert result.nfev == 500 and len(np.unique(points[-200:], axis=0)) > 1


def test_search_recovers_from_an_all_nan_generation_0(method):
    calls = iter(range(1000))
    result = minimize(
        lambda x: np.nan if next(calls) < 40 else evaluate_sphere(x), BOUNDS, method, max_evals=400, rng=0
    )
    assert result.fun == evaluate_sphere(result.x)


def test_no_finite_value_is_an_error(method):
    with pytest.raises(ValueError, match="no finite value in 200 evaluations"):
        minimize(lambda x: np.nan, BOUNDS, method, max_evals=200)


def evaluate_limits(x):
    """Feasible in an eighth of BOUNDS, where the unconstrained minimum is not."""
    return [2.0 - x[0], x[2] + 70.0]


@pytest.mark.parametrize("offset", [0.0, -1e6, 1e200], ids=["plain", "negative", "huge"])
def test_the_best_feasible_point_is_returned(method, offset):
    points = []

    def record_cost(x):
        points.append(x)
        return evaluate_sphere(x) + offset

    result = minimize(record_cost, BOUNDS, method, constraints=evaluate_limits, max_evals=900, rng=0)
    costs = [evaluate_sphere(x) + offset if max(evaluate_limits(x)) <= 0 else np.inf for x in points]
    assert result.nfev == len(points) and result.constr_violation == 0
    assert max(evaluate_limits(result.x)) <= 0 and result.fun == min(costs) < np.inf
    assert np.array_equal(result.history, np.minimum.accumulate(costs)[result.history_nfev - 1])


def test_without_a_feasible_point_the_least_violation_is_returned(method):
    points = []
    result = minimize(
        lambda x: points.append(x) or x[0],
        BOUNDS,
        method,
        constraints=lambda x: [6 - x[0], 1],
        max_evals=200,
        target=100,
        rng=0,
    )
    assert not result.success and "no feasible point" in result.message and result.nfev == 200
    assert result.fun == result.x[0] == pytest.approx(np.max(points, axis=0)[0], abs=1e-14)
    assert result.constr_violation == 6 - result.x[0] and np.isinf(result.history).all()


def test_an_equality_is_satisfied_and_the_cost_minimized_on_it(method):
    on_circle = {"type": "eq", "fun": lambda x: x @ x - 2}
    result = minimize(np.sum, [(-3, 4)] * 2, method, constraints=on_circle, max_evals=400, rng=0)
    assert result.constr_violation == 0 and abs(result.x @ result.x - 2) <= 1e-6
    assert result.fun == result.x.sum() == pytest.approx(-2, abs=0.02)


def test_a_constrained_problem_gives_the_same_bits_in_every_interface(method):
    problem, options = engineering("pressure_vessel"), {"method": method, "max_evals": 300}
    expected = minimize(problem, rng=1, **options)
    python_options = {"constraints": lambda x: problem.constraints(x), "integrality": problem.integrality}
    assert_results_equal(
        expected, minimize(problem.__call__, problem.bounds, rng=1, **options | python_options)
    )
    search = Search(problem, rng=1, **options)
    while not search.done:
        costs = problem(search.ask())
        search = pickle.loads(pickle.dumps(search))
        search.tell(costs)
    assert_results_equal(expected, search.result())
    results = repeat_search(problem, problem.bounds, [0, 1], 2, **options)
    for key in ("x", "fun", "constr_violation", "nfev"):
        assert np.array_equal(results[key][1], expected[key]), key


def test_extreme_bounds_are_respected(method):
    minimize_and_check(lambda x: abs(x).max(), [(-1e300, 1e300), (0, 1e-300)], method=method, max_evals=300)


def test_population_below_the_minimum_is_rejected(method):
    min_population = resolve_optimizer(method).min_population
    with pytest.raises(ValueError, match=f"population .* at least {min_population}"):
        minimize(evaluate_sphere, BOUNDS, method, population=min_population - 1)


def test_integer_variables_are_rounded(method):
    bounds = [(-2.5, 3.2), (1, 2), (7, 7)]
    _, points = minimize_and_check(
        evaluate_sphere, bounds, method=method, integrality=[1, 0, 1], population=60, max_evals=300
    )
    assert set(points[:, 0]) <= set(range(-2, 4)) and len(set(points[:, 0])) > 3
    assert set(points[:, 2]) == {7} and not set(points[:, 1]) <= {1, 2}


def test_x0_is_evaluated_first(method):
    initial_points = [(5, 2, -10), (1, 1.5, -30)]
    result, points = minimize_and_check(evaluate_sphere, method=method, x0=initial_points, generations=3)
    assert np.array_equal(points[:2], initial_points) and result.fun == 0


def test_mutating_the_argument_does_not_change_the_result(method):
    def mutate_argument(x):
        value = evaluate_sphere(x)
        x[:] = np.nan
        return value

    assert_results_equal(
        *(minimize(fun, BOUNDS, method, max_evals=200, rng=0) for fun in (evaluate_sphere, mutate_argument))
    )


def test_an_exception_reaches_the_caller_unchanged(method):
    error, calls = StopIteration("mine"), iter(range(1000))

    def raise_on_call_77(x):
        if next(calls) == 77:
            raise error
        return 1.0

    with pytest.raises(StopIteration) as caught:
        minimize(raise_on_call_77, BOUNDS, method)
    assert caught.value is error


def test_resuming_equals_not_stopping(method):
    options = {"population": 9, "max_evals": 200, "rng": 3}
    search = Search(BOUNDS, method, **options)
    while not search.done:
        rows = search.ask()
        search = pickle.loads(pickle.dumps(search))
        search.tell([evaluate_sphere(x) for x in rows])
        search = copy.deepcopy(search)
    assert_results_equal(search.result(), minimize(evaluate_sphere, BOUNDS, method, **options))


def test_every_kind_of_objective_gives_the_same_bits(method):
    objective, options = classic("F5", dim=4), {"method": method, "max_evals": 300, "rng": 1}
    compiled = minimize(objective, **options)
    assert_results_equal(compiled, minimize(objective, n_jobs=2, **options))
    assert_results_equal(compiled, minimize(objective, callback=lambda result: None, **options))
    for vectorized in (False, True):
        assert_results_equal(
            compiled, minimize(objective.__call__, objective.bounds, vectorized=vectorized, **options)
        )
    assert compiled.fun != minimize(objective, **options | {"rng": 2}).fun


def test_global_random_state_is_untouched(method):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    minimize(evaluate_sphere, BOUNDS, method, max_evals=100)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002
