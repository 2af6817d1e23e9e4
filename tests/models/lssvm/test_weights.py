import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from fastmeta import LSSVM
from fastmeta.kernels.lssvm.kernel_functions import KERNEL_FAMILIES
from fastmeta.models.lssvm.criteria import BlendCriterion
from fastmeta.objectives.lssvm_error import LSSVMProblem

RNG = np.random.default_rng(0)
X, QUERIES = RNG.uniform(-2, 2, (2, 160, 2))
y, EXPECTED = np.sin(2 * X[:, 0]) + RNG.normal(0, 0.1, 160), np.sin(2 * QUERIES[:, 0])
COUNTS = RNG.integers(0, 4, 160)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"gamma": 3, "kernel": "laplace", "sigma2": 2},
        {"gamma": 3, "kernel": "poly", "landmarks": 30},
        {"search": "dbo", "generations": 3},
    ],
)
def test_an_integer_weight_equals_that_many_copies(settings):
    # A grid has no near-duplicates, whose copies a search would not merge if their targets differ.
    grid = np.random.default_rng(0).permutation(np.mgrid[-2:2:16j, -2:2:10j].reshape(2, -1).T)
    targets = y + np.sin(2 * grid[:, 0]) - np.sin(2 * X[:, 0])
    weighted = LSSVM(**settings, random_state=0).fit(grid, targets, COUNTS)
    repeated = LSSVM(**settings, random_state=0).fit(
        np.repeat(grid, COUNTS, axis=0), np.repeat(targets, COUNTS)
    )
    assert_allclose(weighted.predict(QUERIES), repeated.predict(QUERIES), atol=1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    "settings", [{}, {"search": "dbo"}, {"search": "dbo", "cv": 4}, {"kernel": "composite"}]
)
def test_rows_of_negligible_weight_affect_neither_tuning_nor_the_fit(settings, unit):
    is_noise = np.arange(160) % 2 == 0
    targets = np.where(is_noise, np.random.default_rng(1).normal(3, 5, 160), y)
    model = LSSVM(**settings, generations=5, random_state=0).fit(
        X, targets, unit * np.where(is_noise, 1e-4, 1.0)
    )
    assert np.abs(model.predict(QUERIES) - EXPECTED).mean() < 0.12


def test_given_folds_index_all_the_rows():
    folds, settings = list(KFold(4).split(X)), {"search": "dbo", "generations": 3, "random_state": 0}
    given, split = (LSSVM(**settings, cv=cv).fit(X, y) for cv in (folds, KFold(4)))
    assert given.search_result_.fun == split.search_result_.fun
    with pytest.raises(ValueError, match="cv has no split"):
        LSSVM(**settings, cv=folds[:1]).fit(X, y, np.arange(160) >= 40)


def test_the_weighted_low_rank_criteria_match_the_exact_ones():
    problem, points = (
        LSSVMProblem(X, y[:, None], KERNEL_FAMILIES["rbf"], weights=COUNTS + 0.5),
        np.array([[1.0, 2.0]]),
    )
    assert_allclose(
        BlendCriterion(problem, 1e-3).compute_costs(points),
        BlendCriterion(problem).compute_costs(points),
        rtol=1e-3,
    )
