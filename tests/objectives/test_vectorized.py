"""A vectorized objective in either layout, on batches of every shape."""

import joblib
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import rosen

from fastmeta import minimize
from tests.reference.user_algorithm import GaussianSearch


def compute_cost(x):
    """Takes a vector, or one candidate a column. The sum has the same order for both."""
    return sum((j + 1) * (value - 0.25) * (value - 0.25) for j, value in enumerate(x))


def test_scipy_rosen_is_minimized_on_square_batches():
    result = minimize(rosen, [(-30, 30)] * 30, "gwo", generations=200, vectorized=True, rng=0)
    assert result.fun == pytest.approx(rosen(result.x)) and result.fun < 30


@given(
    dim=st.integers(1, 6),
    population=st.integers(3, 6),
    max_evals=st.integers(1, 30),
    method=st.sampled_from(["pso", "dbo", "ga", GaussianSearch]),
    is_in_rows=st.booleans(),
    n_jobs=st.just(1),
)
@example(dim=2, population=4, max_evals=20, method="pso", is_in_rows=False, n_jobs=2)
@example(dim=3, population=6, max_evals=20, method="pso", is_in_rows=False, n_jobs=2)
@example(dim=3, population=5, max_evals=20, method="dbo", is_in_rows=True, n_jobs=2)
@example(dim=2, population=2, max_evals=20, method="pso", is_in_rows=False, n_jobs=1)
@example(dim=1, population=3, max_evals=20, method="dbo", is_in_rows=False, n_jobs=1)
def test_both_layouts_equal_the_scalar_objective(dim, population, max_evals, method, is_in_rows, n_jobs):
    options = {"bounds": [(-1, 2)] * dim, "method": method, "population": population, "max_evals": max_evals}
    fun = (lambda rows: compute_cost(rows.T)) if is_in_rows else compute_cost
    with joblib.parallel_config(backend="threading"):
        result = minimize(fun, vectorized=True, n_jobs=n_jobs, rng=0, **options)
    np.testing.assert_equal(dict(result), dict(minimize(compute_cost, rng=0, **options)))


def test_function_can_unpack_its_variables():
    def compute_distance(columns):
        x, y, z = columns
        return (x - 1) ** 2 + (y + 2) ** 2 + z**2

    result = minimize(compute_distance, [(-5, 5)] * 3, vectorized=True, target=1e-12, rng=0)
    np.testing.assert_allclose(result.x, [1, -2, 0], atol=1e-5)


def test_only_the_first_square_batch_is_split():
    shapes = []

    def record_shape(rows):
        shapes.append(rows.shape)
        return rows[:, 0]

    minimize(record_shape, [(0, 1)] * 4, "pso", population=4, generations=2, vectorized=True)
    assert shapes == [(3, 4), (1, 4), (4, 4), (4, 4)]


@pytest.mark.parametrize("population", [1, 2, 3])
@pytest.mark.parametrize(
    "fun", [lambda x: np.sum(np.diff(x, axis=0) ** 2), lambda x: x, lambda x: np.ones(5)]
)
def test_a_function_in_neither_layout_is_refused(fun, population):
    with pytest.raises(ValueError, match="one cost for each"):
        minimize(fun, [(0, 1)] * 2, "random", population=population, vectorized=True)


def test_the_first_exception_reaches_the_caller_unchanged():
    errors = []

    def raise_error(rows):
        errors.append(ValueError("from the objective"))
        raise errors[-1]

    with pytest.raises(ValueError) as caught:
        minimize(raise_error, [(0, 1)] * 2, vectorized=True)
    assert caught.value is errors[0] and caught.value.__context__ is None
