import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels import LINEAR, POLY, RBF, Similarity, lssvm_predict, lssvm_solve
from fastmeta.kernels.lssvm import fit as lssvm_fit
from tests.reference import lssvm as reference

SIMILARITIES = st.sampled_from(
    [Similarity(RBF, 0.02, 1), Similarity(RBF, 3.0, 1), Similarity(LINEAR, 0.0, 1), Similarity(POLY, 1.0, 3)]
)


def simulate_problem(row_count, input_count, output_count=2):
    rng = np.random.default_rng(row_count)
    return (
        rng.uniform(-1, 1, (row_count, input_count)),
        rng.normal(size=(row_count, output_count)),
        rng.uniform(-1, 1, (11, input_count)),
    )


@given(
    SIMILARITIES, st.sampled_from([2, 3, 7, 8, 9, 16, 17, 50]), st.integers(1, 6), st.sampled_from([0.1, 2.0])
)
def test_solution_predictions_and_leave_one_out_match_refits(similarity, row_count, input_count, gamma):
    X, Y, queries = simulate_problem(row_count, input_count)
    alpha, bias, residuals = lssvm_solve(X, Y, similarity, gamma)
    expected_alpha, expected_bias = reference.solve_bordered_system(X, Y, similarity, gamma)
    predictions = lssvm_predict(X, alpha, bias, similarity, queries)
    np.testing.assert_allclose(alpha, expected_alpha, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(bias, expected_bias, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(
        predictions, reference.predict(X, Y, similarity, gamma, queries), rtol=1e-12, atol=1e-12
    )
    np.testing.assert_allclose(
        residuals, reference.compute_loo_residuals(X, Y, similarity, gamma), rtol=1e-12, atol=1e-12
    )


def test_large_system_matches_the_reference():
    X, Y, _ = simulate_problem(601, 4)
    similarity = Similarity(RBF, 0.5, 1)
    solution = lssvm_solve(X, Y, similarity, 10.0)
    np.testing.assert_allclose(
        solution[0], reference.solve_bordered_system(X, Y, similarity, 10.0)[0], atol=1e-10
    )
    folds = [(np.arange(601) != i, [i]) for i in (0, 300, 600)]
    np.testing.assert_allclose(
        solution[2][::300], reference.compute_held_out_residuals(X, Y, similarity, 10.0, folds), atol=1e-10
    )


@pytest.mark.parametrize("row_count", [5, 128, 129, 255, 601])
def test_blocked_solve_matches_the_unblocked_one_for_any_thread_count(monkeypatch, row_count):
    X, Y, _ = simulate_problem(row_count, 4)
    problem = X, Y, Similarity(RBF, 0.5, 1), 10.0
    unblocked = lssvm_fit.fit_exact_system(*problem)
    monkeypatch.setattr(lssvm_fit, "MAX_UNBLOCKED_ROWS", 0)
    with ThreadPool(3) as pool:
        blocked, threaded = (
            lssvm_fit.fit_exact_system(*problem),
            lssvm_fit.fit_exact_system(*problem, pool=pool),
        )
    for expected, actual, actual_threaded in zip(unblocked, blocked, threaded, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10)
        np.testing.assert_array_equal(actual, actual_threaded)
    assert np.isnan(lssvm_fit.fit_exact_system(X, Y, Similarity(LINEAR, 0.0, 1), -1.0).alpha).all()


def test_invalid_arguments_and_singular_systems_raise():
    X, Y, queries = simulate_problem(20, 3)
    similarity = Similarity(LINEAR, 0.0, 1)
    with pytest.raises(ValueError, match="same number of rows"):
        lssvm_solve(X, Y[:5], similarity, 1.0)
    with pytest.raises(ValueError, match="singular"):
        lssvm_solve(X, Y, similarity, 1e30)
    with pytest.raises(ValueError, match=r"similarity\.kind"):
        lssvm_solve(X, Y, Similarity(-1, 1.0, 1), 1.0)
    with pytest.raises(ValueError, match="same number of columns"):
        lssvm_predict(X, Y, np.zeros(2), similarity, queries[:, :2].copy())
    with pytest.raises(ValueError, match="alpha must have the shape"):
        lssvm_predict(X, Y[:5], np.zeros(2), similarity, queries)
