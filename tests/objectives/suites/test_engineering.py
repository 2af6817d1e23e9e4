import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

from fastmeta.objectives.suites.engineering import DEFINITIONS, engineering
from tests.reference.suites import DESIGNS

BEST_KNOWN_VALUES = {
    ("pressure_vessel", "standard"): 6059.714335,
    ("pressure_vessel", "continuous"): 5885.332774,
    ("welded_beam", "standard"): 1.724852309,
    ("welded_beam", "j_quarter"): 1.695247165,
    ("welded_beam", "cec2020"): 1.670217726,
    ("spring", "standard"): 0.0126652328,
    ("speed_reducer", "standard"): 2994.471066,
    ("speed_reducer", "long_shaft"): 2996.348165,
    ("speed_reducer", "cec2020"): 2994.424466,
    ("three_bar_truss", "standard"): 263.8958434,
    ("cantilever", "standard"): 1.339956361,
}
VARIANTS = [(name, variant) for name, variants in DEFINITIONS.items() for variant in variants]


def run_slsqp(problem, start):
    """The cost that SLSQP reaches with the integer variables fixed, or inf if its result is infeasible."""
    is_free = ~problem.integrality
    scale = start[is_free]

    def expand_design(scaled):
        design = start.copy()
        design[is_free] = scaled * scale
        return design

    constraint_scale = np.maximum(1, np.abs(problem.constraints(1.1 * start)))
    result = minimize(
        lambda scaled: problem(expand_design(scaled)) / problem(start),
        np.ones(len(scale)),
        method="SLSQP",
        bounds=problem.bounds[is_free] / scale[:, None],
        constraints={
            "type": "ineq",
            "fun": lambda u: -problem.constraints(expand_design(u)) / constraint_scale,
        },
        options={"ftol": 1e-14, "maxiter": 200},
    )
    design = expand_design(result.x)
    return problem(design) if (problem.constraints(design) / constraint_scale).max() < 1e-10 else np.inf


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
def test_cost_and_constraints_match_the_printed_formulas(name, variant):
    problem = engineering(name, variant)
    points = np.random.default_rng(0).uniform(*problem.bounds.T, (50, len(problem.bounds)))
    rounded = np.where(problem.integrality, np.rint(points), points)
    costs, constraints = zip(*(DESIGNS[name](x, variant) for x in rounded), strict=True)
    np.testing.assert_allclose(problem(points), costs, rtol=1e-12)
    assert problem.constraint_count == len(constraints[0])
    if problem.constraint_count:
        np.testing.assert_allclose(problem.constraints(points), constraints, rtol=1e-10)
        np.testing.assert_array_equal(problem.constraints(points[3]), problem.constraints(points)[3])


@pytest.mark.parametrize(("name", "variant"), BEST_KNOWN_VALUES)
def test_optimum_is_feasible_and_has_the_best_known_value(name, variant):
    problem = engineering(name, variant)
    assert problem.minimum == pytest.approx(BEST_KNOWN_VALUES[name, variant], rel=2e-9)
    assert problem(problem.optimum) == pytest.approx(problem.minimum, rel=1e-11)
    assert problem.constraints(problem.optimum).max() <= 0
    assert ((problem.bounds[:, 0] <= problem.optimum) & (problem.optimum <= problem.bounds[:, 1])).all()


@pytest.mark.parametrize(("name", "variant"), BEST_KNOWN_VALUES)
def test_multistart_slsqp_reaches_the_minimum_and_nothing_lower(name, variant):
    problem = engineering(name, variant)
    starts = np.random.default_rng(0).uniform(*problem.bounds.T, (8, len(problem.bounds)))
    starts = np.where(problem.integrality, problem.optimum, starts)
    assert min(run_slsqp(problem, start) for start in starts) == pytest.approx(problem.minimum, rel=1e-8)


@pytest.mark.parametrize("name", ["pressure_vessel", "speed_reducer"])
def test_adjacent_integer_values_are_worse(name):
    problem = engineering(name)
    for steps in itertools.product((-1, 0, 1), repeat=problem.integrality.sum()):
        start = problem.optimum.copy()
        start[problem.integrality] += steps
        if any(steps) and (start >= problem.bounds[:, 0]).all():
            assert run_slsqp(problem, start) > problem.minimum


def test_gear_train_minimum_matches_enumeration():
    problem, teeth = engineering("gear_train"), np.arange(12, 61)
    products = np.unique(np.outer(teeth, teeth))
    assert (
        problem.minimum == ((1 / 6.931 - products[:, None] / products) ** 2).min() == problem(problem.optimum)
    )
    assert problem.integrality.all()
    assert problem.constraints is None and problem.evaluate_constraints is None


def test_undefined_constraints_are_violated():
    assert engineering("three_bar_truss").constraints([0, 0]).tolist() == [np.inf] * 3
    assert engineering("spring").constraints([0.5, 0.5, 10])[1] == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: engineering("bridge"), "name must be one of pressure_vessel.*'bridge'"),
        (lambda: engineering("spring", "cec2020"), "variant must be one of standard for spring"),
        (lambda: engineering("spring").constraints([1, 2]), r"shape \(3,\).*got \(2,\)"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(ValueError, match=message):
        call()
