import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fastmeta.models.linear.least_squares import fit_least_squares


@given(st.integers(2, 40), st.integers(1, 30), st.integers(1, 3))
@example(1, 3, 1)
def test_the_minimum_norm_solution_matches_the_svd_solver(row_count, input_count, target_count):
    rng = np.random.default_rng(row_count)
    X = rng.normal(5, 1, (row_count, input_count)) * 10.0 ** rng.integers(-6, 7, input_count)
    X, Y = np.c_[X, 3 * X[:, 0], np.full(row_count, 7.0)], rng.normal(size=(row_count, target_count))
    X_test = X * rng.uniform(0.9, 1.1, X.shape)
    offset, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), np.inf)
    coefficients = np.linalg.lstsq((X - offset) / scale, Y - Y.mean(axis=0), rcond=1e-10)[0]
    expected = (X_test - offset) / scale @ coefficients + Y.mean(axis=0)
    actual = fit_least_squares(X, Y, scaling="centred", minimum_norm=True).predict(X_test)
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8)
