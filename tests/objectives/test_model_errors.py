import numpy as np
import pytest

import fastmeta
from fastmeta import objectives
from fastmeta.kernels.lssvm import fit as lssvm_fit
from fastmeta.kernels.lssvm.kernel_functions import KERNEL_FAMILIES
from fastmeta.objectives.lssvm_error import LeaveOneOutCriterion, LSSVMProblem
from tests.reference import lssvm as reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
Y = np.sin(X[:, :1]) + RNG.normal(0, 0.2, (300, 1))
PROBLEM = LSSVMProblem(X, Y, KERNEL_FAMILIES["rbf"])


def test_lssvm_objective_is_the_refitted_leave_one_out_error():
    x, y = X[:30], Y[:30]
    cases = [
        ({}, [1.0, 0.5], x, (0, 10**0.5, 1)),
        ({"ard": True}, [1.0, 0.0, 2.0], x / [1, 10], (0, 1.0, 1)),
        ({"kernel": "linear"}, [1.0], x, (1, 0.0, 1)),
        ({"kernel": "poly", "degree": 2}, [1.0, 1.0], x, (2, 10.0, 2)),
    ]
    for settings, point, scaled, similarity in cases:
        expected = np.mean(reference.compute_loo_residuals(scaled, y, similarity, 10.0) ** 2)
        assert objectives.lssvm(x, y[:, 0], **settings)(point) == pytest.approx(expected, rel=1e-10)


def test_low_rank_approximation_is_within_half_a_percent_over_the_bounds():
    points = RNG.uniform((-2, -2), (6, 4), (60, 2))
    approximate = LeaveOneOutCriterion(PROBLEM, tolerance=1e-3).compute_costs(points)[:, 0]
    exact = objectives.lssvm(X, Y)(points)
    np.testing.assert_allclose(approximate, exact, rtol=5e-3)
    assert (np.abs(approximate / exact - 1) > 1e-9).sum() > 20


def test_a_repeated_point_is_solved_once(monkeypatch):
    solved, compute_costs = [], LeaveOneOutCriterion.compute_costs
    monkeypatch.setattr(
        LeaveOneOutCriterion,
        "compute_costs",
        lambda self, points: solved.extend(points) or compute_costs(self, points),
    )
    objective = objectives.lssvm(X[:30], Y[:30])
    costs = objective([[6, 4], [1, 1], [6, 4]])
    assert costs[0] == costs[2] != costs[1] == objective([1, 1])
    assert len(solved) == 2


@pytest.mark.parametrize("tolerance", [0.0, 1e-3])
def test_blocked_solver_gives_the_same_errors(monkeypatch, tolerance):
    points, criterion = (
        np.array([[0.0, -1.0], [2.0, 1.0], [5.0, 3.0]]),
        LeaveOneOutCriterion(PROBLEM, tolerance),
    )
    expected = criterion.compute_costs(points)
    monkeypatch.setattr(lssvm_fit, "MAX_UNBLOCKED_ROWS", 0)
    np.testing.assert_allclose(criterion.compute_costs(points), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "sigmoid"}, "kernel must be one of .* got 'sigmoid'"),
        ({"kernel": "poly", "ard": True}, "needs one of the kernels rbf, .*; got kernel='poly'"),
        ({"kernel": "poly", "degree": 0}, "degree must be .* got 0"),
    ],
)
def test_invalid_kernel_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        objectives.lssvm(X, Y, **settings)


@pytest.mark.parametrize("create_objective", [objectives.network, objectives.lssvm])
def test_minimize_accepts_the_objective(create_objective):
    objective = create_objective(X[:60], Y[:60])
    result = fastmeta.minimize(objective, method="ga", generations=20, rng=0)
    assert result.fun == objective(result.x) < result.history[0]


@pytest.mark.parametrize("create_objective", [objectives.network, objectives.lssvm])
def test_invalid_data_is_named(create_objective):
    with pytest.raises(ValueError, match="300 rows but y has 5"):
        create_objective(X, Y[:5])
    with pytest.raises(ValueError, match="y has NaN or an infinite value in row 7"):
        create_objective(X, np.where(np.arange(300) == 7, np.nan, 1))
    with pytest.raises(ValueError, match="X must have the shape"):
        create_objective(X[:, 0], Y)
    with pytest.raises(ValueError, match="candidates"):
        create_objective(X, Y)(np.zeros((2, 5)))
