import numpy as np
import pytest

from fastmeta.kernels import RBF
from fastmeta.kernels.lssvm.kernel_functions import KERNEL_FAMILIES
from fastmeta.models.lssvm.criteria import BlendCriterion, EvidenceCriterion, SeriesCriterion
from fastmeta.models.lssvm.row_dependence import build_blocked_folds
from fastmeta.objectives.lssvm_error import LeaveOneOutCriterion, LSSVMProblem
from tests.reference import lssvm as reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
Y = X[:, 2:] + RNG.normal(0, 3, (150, 1))
PROBLEM = LSSVMProblem(X, Y, KERNEL_FAMILIES["rbf"])


@pytest.mark.parametrize("tolerance", [0.0, 1e-3])
def test_blend_is_the_geometric_mean_of_its_criteria_times_the_width_prior(tolerance):
    points = np.array([[0.0, 0.0], [1.0, 2.0], [4.0, 3.5]])
    prior = np.maximum(300 / 10 ** points[:, 1:], 1) ** (4 / 150 / np.log(10))
    product = LeaveOneOutCriterion(PROBLEM).compute_costs(points) * EvidenceCriterion(PROBLEM).compute_costs(
        points
    )
    costs = BlendCriterion(PROBLEM, tolerance).compute_costs(points)
    np.testing.assert_allclose(costs, np.sqrt(product) * prior, rtol=1e-3)


def test_series_cost_is_the_mean_error_ratio_plus_its_standard_error():
    folds, ratios = build_blocked_folds(150), []
    for training, held_out in folds:
        residuals = reference.compute_held_out_residuals(X, Y, (RBF, 100.0, 1), 10.0, [(training, held_out)])
        ratios.append(np.mean(residuals**2) / np.mean((Y[held_out] - Y[training].mean()) ** 2))
    cost = SeriesCriterion(PROBLEM, folds).compute_costs(np.array([[1.0, 2.0]])).item()
    assert cost == pytest.approx(np.mean(ratios) + np.std(ratios, ddof=1) / 2)
