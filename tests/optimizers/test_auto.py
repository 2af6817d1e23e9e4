"""The default method's plans and stages, on problems with known solutions."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from fastmeta import Search, minimize, objectives
from fastmeta.kernels.operators.quadratic_program import create_quadratic_program, solve_quadratic_program
from fastmeta.objectives import classic
from fastmeta.optimizers.auto import plans
from fastmeta.search.multi_run import repeat_search


@given(dim=st.integers(1, 10**5), evals=st.integers(1, 10**9), is_constrained=st.booleans())
def test_every_plan_ends_with_a_stage_that_takes_all_the_rest(dim, evals, is_constrained):
    stages = plans.plan_stages(dim, evals, is_constrained)
    assert all(0 < stage.share <= 1 for stage in stages)
    last = stages[-1]
    assert (last.method, last.share, last.conditions) == (plans.CMAES, 1, plans.ALWAYS) and last.growth > 0


@pytest.mark.parametrize("evals_per_variable", [1, 7, 60, 500, 2000, 6000, 60_000])
@pytest.mark.parametrize("dim", [1, 3])
def test_every_plan_uses_the_exact_budget(dim, evals_per_variable):
    result = minimize(classic("F9", dim, shift=True), max_evals=dim * evals_per_variable, rng=0)
    assert result.nfev == dim * evals_per_variable
    assert evals_per_variable < 2000 or result.fun < 1e-8


@pytest.mark.parametrize("name", ["F10", "spring"])
def test_every_stage_resumes_from_a_pickle_and_from_a_snapshot(name):
    problem = objectives.engineering(name) if name == "spring" else classic(name, 2, shift=True)
    options = {"max_evals": 12_000, "constraints": problem.constraints}
    search, step_count = Search(problem.bounds, rng=5, **options), 0
    while not search.done:
        search.tell(problem(search.ask()))
        step_count += 1
        search = search if step_count % 23 else pickle.loads(pickle.dumps(search))
    expected = minimize(problem, rng=5, **options)
    assert np.array_equal(search.result().history, expected.history)
    assert np.array_equal(repeat_search(problem, problem.bounds, [4, 5], 1, **options)["x"][1], expected.x)


def test_a_time_limit_continues_past_the_plan():
    result = minimize(classic("F9", 2), max_time=60, callback=lambda result: result.nfev > 25_000, rng=0)
    assert result.nfev > 25_000 and result.fun < 1e-8


@pytest.mark.parametrize("seed", range(3))
def test_bounded_least_squares_matches_scipy_on_a_small_budget(seed):
    rng = np.random.default_rng(seed)
    matrix, y = rng.normal(size=(30, 12)) * np.logspace(0, 2, 12), 20 * rng.normal(size=30)
    expected = optimize.lsq_linear(matrix, y, (-0.2, 0.5), method="bvls")
    assert expected.active_mask.any()
    result = minimize(
        lambda x: 0.5 * np.sum((matrix @ x - y) ** 2), [(-0.2, 0.5)] * 12, max_evals=1200, rng=0
    )
    assert result.fun == pytest.approx(expected.cost, rel=1e-10)


def test_a_smooth_problem_reaches_its_target_early():
    result = minimize(classic("F3", 30, shift=True, rotate=True), max_evals=10**9, target=1e-10, rng=0)
    assert result.success and result.nfev < 8000


def test_x0_is_refined_in_its_own_basin():
    def evaluate_well(x):
        return -np.exp(-np.sum((x - 37.0) ** 2))

    result = minimize(evaluate_well, [(-1000, 1000)] * 3, x0=[36, 37.5, 37], max_evals=1500, rng=0)
    assert result.fun == pytest.approx(-1, abs=1e-9)


def test_the_coordinate_stage_solves_a_separable_multimodal_problem(monkeypatch):
    stages = (plans.Stage(plans.COORDINATE, 0.5), plans.Stage(plans.LOCAL, 1.0, plans.BEST))
    monkeypatch.setattr(plans, "plan_stages", lambda *arguments: (*stages, plans.RESTARTING_CMAES))
    problem = classic("F8", 8)
    assert minimize(problem, rng=0).fun == pytest.approx(problem.minimum, rel=1e-9)


def test_a_nonsmooth_problem_is_solved():
    result = minimize(classic("F4", 20, shift=True, rotate=True), rng=0)
    assert result.fun < 1e-8 and result.success


def test_a_thousand_variables_converge():
    result = minimize(classic("F1", 1000, shift=True), max_evals=30_000, rng=0)
    assert result.fun < 1e-10


def test_noise_is_no_success():
    noise = np.random.default_rng(0)
    assert not minimize(lambda x: noise.random(), [(0, 1)] * 2, rng=0).success


@pytest.mark.parametrize(
    "name", ["pressure_vessel", "welded_beam", "spring", "speed_reducer", "three_bar_truss", "cantilever"]
)
def test_engineering_problems_are_solved(name):
    problem = objectives.engineering(name)
    for seed in range(3):
        result = minimize(problem, max_evals=30_000, rng=seed)
        assert result.success and result.constr_violation == 0
        assert result.fun == pytest.approx(problem.minimum, rel=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_many_active_constraints_match_scipy_on_a_small_budget(seed):
    rng = np.random.default_rng(seed)
    normals, center = rng.normal(size=(15, 10)), 3 * rng.normal(size=10)
    constraints = [
        optimize.LinearConstraint(normals, ub=1),
        optimize.NonlinearConstraint(lambda x: x @ x, -np.inf, 9),
        optimize.NonlinearConstraint(lambda x: x[0] + x[1] ** 3, 0.1, 0.1),
    ]
    problem = {
        "fun": lambda x: np.sum((x - center) ** 2),
        "bounds": [(-1, 4)] * 10,
        "constraints": constraints,
    }
    result = minimize(**problem, max_evals=1100, rng=0)
    expected = optimize.minimize(**problem, x0=result.x, method="SLSQP", tol=1e-12)
    assert result.constr_violation == 0 and result.fun == pytest.approx(expected.fun, rel=1e-6)


@given(dim=st.integers(1, 6), row_count=st.integers(1, 12), seed=st.integers(0, 10**6))
def test_quadratic_program_satisfies_the_kkt_conditions(dim, row_count, seed):
    rng, program, step = np.random.default_rng(seed), create_quadratic_program(dim, row_count), np.zeros(dim)
    factor, gradient = rng.normal(size=(dim, dim)), 5 * rng.normal(size=dim)
    hessian = factor @ factor.T + 0.1 * np.eye(dim)
    program.inverse_hessian[:], program.normals[:] = np.linalg.inv(hessian), rng.normal(size=(row_count, dim))
    program.values[:] = -program.normals @ rng.normal(size=dim) - rng.random(row_count)
    solve_quadratic_program(program, gradient, step)
    residuals, multipliers = program.values + program.normals @ step, program.multipliers
    assert residuals.max() < 1e-8 and multipliers.min() >= 0
    np.testing.assert_allclose(residuals * multipliers, 0, atol=1e-6)
    np.testing.assert_allclose(gradient + hessian @ step + multipliers @ program.normals, 0, atol=1e-6)
