"""Final costs on the classic functions: 30 members, 30 variables, 500 generations, 30 runs."""

import numpy as np
import pytest

import fastmeta
from fastmeta.objectives import classic
from fastmeta.search.multi_run import repeat_search


def compute_final_costs(method, name, **options):
    objective = classic(name, **options)
    return repeat_search(
        objective, objective.bounds, range(30), method=method, population=30, generations=500
    )["fun"]


# Measured with the authors' update rules: the 10% and 90% points on F1, and medians on F5 and on shifted F1.
@pytest.mark.parametrize(
    ("method", "sphere", "rosenbrock", "shifted"),
    [
        ("dbo", (1e-150, 2e-118), 25.8, 0.1),
        ("gwo", (8e-29, 3e-27), 27.1, 800),
        ("woa", (2e-83, 3e-72), 27.9, 1000),
        ("ssa", (3e-99, 2e-59), 5e-6, 1e-5),
        ("ngo", (7e-89, 2e-87), 26.0, 0.003),
    ],
)
def test_swarm_medians_match_the_reference_code(method, sphere, rosenbrock, shifted):
    assert sphere[0] < np.median(compute_final_costs(method, "F1")) < sphere[1]
    median = np.median(compute_final_costs(method, "F5"))
    assert abs(np.log10(median / rosenbrock)) < (1 if method == "ssa" else 0.01)
    assert abs(np.log10(np.median(compute_final_costs(method, "F1", shift=True)) / shifted)) < 0.5


# The means in Mirjalili, Mirjalili and Lewis (2014). Those of F9 and F11 depend on a few outlier runs, and
# that of F10 is the rounding error of their formula.
@pytest.mark.parametrize(
    ("name", "published", "factor"),
    [
        ("F1", 6.59e-28, 5),
        ("F2", 7.18e-17, 2),
        ("F3", 3.29e-6, 20),
        ("F4", 5.61e-7, 3),
        ("F5", 26.81, 1.02),
        ("F6", 0.817, 1.4),
        ("F7", 0.00221, 1.5),
        ("F8", -6123, 1.1),
        ("F9", 0.311, 15),
        ("F11", 0.00449, 3),
        ("F12", 0.0534, 1.6),
        ("F13", 0.654, 1.3),
    ],
)
def test_gwo_means_match_the_paper(name, published, factor):
    assert 1 / factor < compute_final_costs("gwo", name).mean() / published < factor


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_the_default_method_solves_a_rotated_valley_at_any_scale(scale):
    objective = classic("F5", dim=6, shift=True, rotate=True)
    result = fastmeta.minimize(lambda x: scale * objective(x), objective.bounds, vectorized=True, rng=0)
    np.testing.assert_allclose(result.x, objective.optimum, atol=1e-8)


def test_restarts_escape_local_minima():
    assert fastmeta.minimize(classic("F9", dim=4, shift=True), max_evals=60_000, rng=0).fun < 1e-9


def test_the_default_method_reaches_a_corner():
    assert fastmeta.minimize(np.sum, [(1, 2)] * 6, max_evals=3000, rng=0).fun == pytest.approx(6, abs=1e-9)


def test_the_default_method_scales_to_many_variables():
    result = fastmeta.minimize(classic("F1", dim=400, shift=True), max_evals=60_000, rng=0)
    assert result.fun < 1e-6
