import numpy as np
import pytest

from fastmeta import minimize
from fastmeta.objectives import classic
from fastmeta.objectives.evaluator import open_evaluator
from fastmeta.optimizers import METHODS
from fastmeta.search.reset import ResettableSearch
from tests.reference.operators import COMPOSED_DBO
from tests.reference.user_algorithm import GaussianSearch


@pytest.mark.parametrize(
    ("method", "dim"),
    [
        *((name, 5) for name in METHODS),
        (GaussianSearch, 5),
        (COMPOSED_DBO, 5),
        pytest.param("de", 20_000, id="large"),
    ],
)
def test_reset_search_equals_a_new_search(method, dim):
    objective, settings = classic("rastrigin", dim), {"method": method, "population": 12, "generations": 9}
    with open_evaluator(objective, dim, (), False, 1) as evaluator:
        search = ResettableSearch(evaluator, objective.bounds, **settings)
        results = [search(seed) for seed in (3, 4, 3)]
    for seed, result in zip((3, 4, 3), results, strict=True):
        np.testing.assert_equal(dict(result), dict(minimize(objective, rng=seed, **settings)))
