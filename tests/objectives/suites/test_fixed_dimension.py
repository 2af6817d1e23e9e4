import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import ortho_group

from fastmeta.objectives.suites.fixed_dimension import FixedDimensionProblem
from tests.reference.suites import FUNCTIONS

PUBLISHED_MINIMA = {"F14": 0.998004, "F15": 0.000307486, "F16": -1.03163, "F17": 0.397887, "F18": 3}
PUBLISHED_MINIMA |= {"F19": -3.86278, "F20": -3.3220, "F21": -10.1532, "F22": -10.4029, "F23": -10.5364}


def sample_points(problem, row_count):
    return np.random.default_rng(0).uniform(*problem.bounds.T, (row_count, len(problem.bounds)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_match_the_printed_formula(name):
    problem = FixedDimensionProblem(name)
    points = sample_points(problem, 100)
    np.testing.assert_allclose(problem(points), [FUNCTIONS[name](x) for x in points], rtol=1e-11)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_minimum_is_the_published_one_and_local_search_finds_none_lower(name):
    problem = FixedDimensionProblem(name)
    assert problem.minimum == pytest.approx(PUBLISHED_MINIMA[name], rel=5e-6)
    assert FUNCTIONS[name](problem.optimum) == pytest.approx(problem.minimum, rel=1e-13)
    for start in [problem.optimum, *sample_points(problem, 3)]:
        assert minimize(problem, start, bounds=problem.bounds, tol=1e-14).fun >= problem.minimum - 1e-13


@pytest.mark.parametrize("name", FUNCTIONS)
def test_shift_and_rotation_move_the_optimum_and_keep_the_minimum(name):
    plain = FixedDimensionProblem(name)
    dim, points = len(plain.bounds), sample_points(plain, 20)
    rotation = ortho_group.rvs(dim, random_state=0)
    shifted, rotated = FixedDimensionProblem(name, True), FixedDimensionProblem(name, True, rotation)
    assert (np.sign(shifted.shift) == np.resize([1, -1], dim)).all()
    assert ((plain.bounds[:, 0] < shifted.optimum) & (shifted.optimum < plain.bounds[:, 1])).all()
    np.testing.assert_array_equal(shifted(points), plain(points - shifted.shift))
    expected = plain((points - rotated.optimum) @ rotation + plain.optimum)
    np.testing.assert_allclose(rotated(points), expected, rtol=1e-9)
    assert rotated(rotated.optimum) == pytest.approx(plain.minimum, rel=1e-13)


def test_goldstein_price_never_rounds_below_its_minimum():
    problem = FixedDimensionProblem("F18")
    assert problem(problem.optimum + np.random.default_rng(0).normal(0, 1e-9, (1000, 2))).min() >= 3


@pytest.mark.parametrize(
    ("shift", "message"), [([1, 2], "3 numbers"), (0.5, "within the bounds"), (np.nan, "within the bounds")]
)
def test_invalid_shift_is_rejected(shift, message):
    with pytest.raises(ValueError, match=message):
        FixedDimensionProblem("F19", shift)
