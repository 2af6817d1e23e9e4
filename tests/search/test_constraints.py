"""The forms of ``constraints=``, the projection onto equalities, and errors. See also the contract tests."""

import copy

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from fastmeta import Search, minimize
from fastmeta.objectives import engineering
from fastmeta.search.constraints.ranking import compute_ranking_cost
from fastmeta.search.multi_run import repeat_search
from fastmeta.search.run import SearchRun

BOUNDS = [(-5, 5)] * 2


def evaluate_sphere(x):
    return float(x @ x)


def evaluate_half_plane(x):
    return 1.0 - x[0] - x[1]


@pytest.mark.parametrize(
    "constraints",
    [
        evaluate_half_plane,
        numba.njit(evaluate_half_plane),
        numba.njit(lambda x: (1.0 - x[0] - x[1], -1.0)),
        [lambda x: [1 - x.sum(), x - 9], LinearConstraint([1, 0], -9, 9)],
        LinearConstraint([1, 1], lb=1),
        LinearConstraint(sparse.csr_array([[1, 1], [1, -1]]), [1, -np.inf], [3, np.inf]),
        LinearConstraint([[1, 1], [2, 2]], [1, 2], [1, 2]),
        NonlinearConstraint(np.sum, 1, 2),
        Bounds(0.5, 3),
        {"type": "ineq", "fun": lambda x, limit: x.sum() - limit, "args": (1,)},
        ({"type": "eq", "fun": evaluate_half_plane},),
        lambda x: np.nan if x.sum() < 1 else -1,
    ],
)
def test_every_form_gives_the_constrained_minimum(constraints):
    result = minimize(evaluate_sphere, BOUNDS, "lshade", constraints=constraints, max_evals=3000, rng=0)
    assert result.success and result.constr_violation == 0
    assert result.fun == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize("method", ["cmaes", "lshade"])
def test_mixed_constraints_match_slsqp(method):
    def evaluate_cost(x):  # Hock and Schittkowski's problem 71
        return x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2]

    constraints = [NonlinearConstraint(np.prod, 25, np.inf), NonlinearConstraint(evaluate_sphere, 40, 40)]
    arguments = {"bounds": [(1, 5)] * 4, "constraints": constraints}
    expected = optimize.minimize(evaluate_cost, [1, 5, 5, 1], method="SLSQP", tol=1e-10, **arguments)
    result = minimize(evaluate_cost, method=method, max_evals=5000, rng=0, **arguments)
    assert result.constr_violation == 0 and result.fun == pytest.approx(expected.fun, rel=1e-5)


def test_projection_respects_bounds_integers_and_fixed_variables():
    bounds, points = np.array([(0, 1), (0, 1), (0, 3), (0.25, 0.25)]), []

    def record_sum(x):
        points.append(x)
        return x.sum()

    constraint = NonlinearConstraint(record_sum, 3.5, 3.5)
    rows = Search(bounds, "random", constraints=constraint, integrality=[0, 0, 1, 0], rng=0).ask()
    assert ((bounds[:, 0] <= points) & (points <= bounds[:, 1])).all()
    assert set(np.array(points)[:, 2]) == {0, 1, 2, 3}
    np.testing.assert_allclose(rows[rows[:, 2] >= 2].sum(axis=1), 3.5, atol=1e-9)


def test_linear_projection_is_the_least_squares_one():
    matrix, options = np.array([[1.0, 2, 3, 4], [1, -1, 0, 2]]), {"method": "random", "rng": 0}
    rows = Search([(-9, 9)] * 4, **options).ask()
    expected = rows - (rows @ matrix.T - 1) @ np.linalg.pinv(matrix).T
    actual = Search([(-9, 9)] * 4, constraints=LinearConstraint(matrix, 1, 1), **options).ask()
    is_inside = (abs(expected) <= 9).all(axis=1)
    np.testing.assert_allclose(actual[is_inside], expected[is_inside], atol=1e-5)
    np.testing.assert_allclose(actual @ matrix.T, 1, atol=1e-9)


def test_equality_tolerance_decides_feasibility():
    options = {"constraints": NonlinearConstraint(np.sum, 0.25, 0.25), "integrality": True, "max_evals": 300}
    assert minimize(evaluate_sphere, BOUNDS, "de", rng=0, **options).constr_violation == 0.25
    assert minimize(evaluate_sphere, BOUNDS, "de", rng=0, equality_tolerance=0.3, **options).success


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(0, exclude_min=True), st.floats(1, 1e9))
def test_ranking_costs_follow_the_feasibility_rules(cost, violation, factor):
    infeasible_cost = compute_ranking_cost(-1e308, violation)
    assert compute_ranking_cost(cost, 0.0) < infeasible_cost < np.inf
    assert infeasible_cost <= compute_ranking_cost(np.inf, violation * factor) < np.inf
    assert compute_ranking_cost(cost, 0.0) <= compute_ranking_cost(abs(cost) * factor, 0.0)


def test_a_method_can_read_raw_costs_and_constraint_values():
    constraints = [NonlinearConstraint(lambda x: x[0], -1, 1), LinearConstraint([0, 1], 2, 2)]
    search = Search(BOUNDS, "gwo", constraints=constraints, generations=0, rng=0)
    x, y = search.ask().T
    search.tell(x)
    state = search._run.loop.state
    np.testing.assert_array_equal(state.raw_costs, x)
    np.testing.assert_array_equal(state.constraint_values, np.column_stack([y - 2, x - 1, -1 - x]))
    np.testing.assert_array_equal(state.violations, np.maximum(abs(x) - 1, 0))


def test_a_problem_supplies_compiled_constraints_unless_others_are_given():
    problem = engineering("spring")
    assert SearchRun(problem.bounds, constraints=problem.constraints).is_compiled
    options = {"method": "lshade", "max_evals": 2000, "rng": 0}
    assert problem.constraints(minimize(problem, **options).x).max() <= 0
    assert minimize(problem, constraints=(), **options).fun < 0.5 * problem.minimum
    x = minimize(problem, constraints=[problem.constraints, lambda x: 0.06 - x[0]], **options).x
    assert x[0] >= 0.06 and problem.constraints(x).max() <= 0


def test_python_constraints_survive_copies_and_repeated_runs():
    options = {
        "method": "pso",
        "constraints": {"type": "eq", "fun": lambda x: x[0] * x[1] - 1},
        "max_evals": 150,
    }
    expected, search = minimize(evaluate_sphere, BOUNDS, rng=1, **options), Search(BOUNDS, rng=1, **options)
    while not search.done:
        search.ask()
        search = copy.deepcopy(search)
        search.tell([evaluate_sphere(x) for x in search.ask()])
    results = repeat_search(evaluate_sphere, BOUNDS, [0, 1], 2, **options)
    assert search.result().fun == results["fun"][1] == expected.fun


def test_an_exception_in_a_constraint_reaches_the_caller():
    calls = iter(range(20))
    with pytest.raises(StopIteration):
        minimize(evaluate_sphere, BOUNDS, "gwo", constraints=lambda x: next(calls))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (3, "constraints must be a function"),
        ([np.sum, "x > 0"], r"constraints\[1\] must be a function"),
        (lambda x: x[0] > 0, "not True or False"),
        (lambda x: [x[0] > 0, x[1] - 1], "not True or False"),
        (lambda x: None, "must return real numbers; got None"),
        (lambda x: x[x > 0], "the same number of values"),
        ({"fun": np.sum}, r"\['type'\] must be one of 'eq', 'ineq'"),
        ({"type": "eq", "func": np.sum}, "got 'func'"),
        ({"type": "eq"}, "must be callable"),
        (LinearConstraint([1, 1, 1], 0, 1), "must have 2 columns"),
        (NonlinearConstraint(np.sum, [0, 0], 1), "each of its 1 values"),
        (NonlinearConstraint(np.sum, 1, 0), "No value lies between"),
        (NonlinearConstraint(np.sum, 0, 1, keep_feasible=True), "keep_feasible must be False"),
    ],
)
def test_invalid_constraints_are_rejected(constraints, message):
    with pytest.raises(ValueError, match=message):
        minimize(evaluate_sphere, BOUNDS, "gwo", constraints=constraints, rng=0)


def test_infeasible_points_do_not_flatten_the_roulette_for_negative_costs():
    search = Search([(0, 1)], "aco(evaporation=1)", constraints=lambda x: x[0] - 0.7, population=200, rng=0)
    search.tell(-search.ask()[:, 0])
    state = search._run.loop.state
    is_feasible = state.candidates[:, 0] <= 0.7
    assert not state.deposits[~is_feasible].any() and state.deposits[is_feasible].min() < 0.5
