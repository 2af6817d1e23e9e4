import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmeta
from fastmeta import LSSVM
from fastmeta.kernels import POLY, RBF, Similarity
from fastmeta.kernels.linalg.products import multiply_transposed
from fastmeta.kernels.lssvm import tall
from fastmeta.kernels.lssvm.local import CellSystem, LocalKernel
from fastmeta.kernels.lssvm.partition import build_partition, find_leaf_rows, route_rows
from tests.reference import lssvm as reference


@pytest.fixture
def reduce_row_limits(monkeypatch):
    limits = {
        "LANDMARK_COUNT": 32,
        "CELL_ROWS": (100, 240),
        "MANY_LANDMARKS": (128, 204),
        "ALWAYS_EXACT_ROWS": 400,
        "MAX_EXACT_ROWS": 600,
        "MIN_RESIDUAL_PROBE_ROWS": 1000,
    }
    for name, value in limits.items():
        monkeypatch.setattr(tall, name, value)


def simulate_rough_table(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    return X, np.sin(9 * X).prod(axis=1) + rng.normal(0, 0.05, row_count)


@given(st.sampled_from([1, 255, 257, 600]), st.sampled_from([1, 5, 121]), st.sampled_from([1, 7, 130]))
def test_multiply_transposed_matches_numpy(row_count, left_width, right_width):
    left, right = np.hsplit(
        np.random.default_rng(0).normal(size=(row_count, left_width + right_width)), [left_width]
    )
    np.testing.assert_allclose(multiply_transposed(left, right), left.T @ right, atol=1e-11)
    np.testing.assert_allclose(np.tril(multiply_transposed(right)), np.tril(right.T @ right), atol=1e-11)


@pytest.mark.parametrize("similarity", [Similarity(RBF, 0.05, 1), Similarity(POLY, 1.0, 5)])
@pytest.mark.parametrize("outside_count", [0, 45])
def test_cell_matches_the_dense_block_covariance(similarity, outside_count):
    rng, size = np.random.default_rng(0), 141
    landmarks = rng.uniform(-1, 1, (16, 3))
    X, Y = (rng.uniform(-1, 1, (size + outside_count, width)) for width in (3, 2))
    kernel, weights = LocalKernel(landmarks, similarity, 5.0), rng.uniform(0.5, 2.0, len(X))
    cell = CellSystem(kernel, X[:size], Y[:size], weights[:size])
    cell.outside_moments = CellSystem(kernel, X[size:], Y[size:], weights[size:]).moments
    alpha, bias = cell.solve_coefficients()

    cross = reference.compute_kernel_matrix(X, landmarks, *similarity)
    low_rank = cross @ np.linalg.solve(
        reference.compute_kernel_matrix(landmarks, landmarks, *similarity) + 2e-5 * np.eye(16), cross.T
    )
    is_inside = np.arange(len(X)) < size
    covariance = np.where(
        is_inside[:, None] == is_inside, reference.compute_kernel_matrix(X, X, *similarity), low_rank
    )
    bordered = np.pad(covariance + np.diag(1 / (5 * weights)), (0, 1), constant_values=1.0)
    bordered[-1, -1] = 0
    inverse = np.linalg.inv(bordered)
    coefficients = inverse[:, :-1] @ Y
    np.testing.assert_allclose(alpha[16:], coefficients[:size], atol=1e-7)
    np.testing.assert_allclose(bias, coefficients[-1], atol=1e-7)
    for indices in (np.arange(size), np.arange(37, size, 9)):
        np.testing.assert_allclose(cell.compute_precisions(indices), np.diag(inverse)[indices], atol=1e-7)
    # A query at a row of the cell has that row's covariances.
    queries = np.vstack([covariance[:, :size], np.ones(size)])
    expected = np.diag(covariance)[:size] - np.sum(queries * (inverse @ queries), axis=0)
    np.testing.assert_allclose(cell.compute_variances(X[:size]), expected, atol=1e-7)


@given(st.integers(161, 900), st.integers(1, 5), st.sampled_from([0, 1, 8]))
def test_every_row_is_in_one_core_and_is_routed_to_a_cell_that_holds_its_inputs(
    row_count, input_count, decimals
):
    X = np.random.default_rng(row_count).normal(size=(row_count, input_count)).round(decimals)
    hyperplanes, cells = build_partition(X, 160, 70)
    assert {len(set(cell.rows)) for cell in cells} == {160}
    assert sorted(np.concatenate([cell.get_core_rows() for cell in cells])) == list(range(row_count))
    np.testing.assert_array_equal(find_leaf_rows(X, len(cells), 2), cells[2].get_core_rows())
    routes = route_rows(X, hyperplanes)
    assert sum(len(rows) for _, rows in routes) == row_count
    if decimals == 8:
        assert all(set(rows) == set(cells[index].get_core_rows()) for index, rows in routes)


@pytest.mark.usefixtures("reduce_row_limits")
def test_error_is_continuous_at_the_exact_limit_and_falls_past_it():
    (X, y), (queries, expected) = simulate_rough_table(3000), simulate_rough_table(1000, seed=1)
    models = [LSSVM(gamma=50, sigma2=0.08).fit(X[:count], y[:count]) for count in (600, 601, 1200, 3000)]
    errors = [np.abs(model.predict(queries) - expected).mean() for model in models]
    assert [model.cells_ is None for model in models] == [True, False, False, False]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)
    assert errors[3] < errors[2] < errors[1]
    assert np.abs(models[3].loo_residuals_).mean() == pytest.approx(errors[3], rel=0.1)


@pytest.mark.usefixtures("reduce_row_limits")
def test_a_smooth_function_of_many_inputs_gets_more_landmarks():
    rng = np.random.default_rng(0)
    X, matrix = rng.normal(size=(4000, 12)), rng.normal(size=(12, 12)) / 12
    y = np.sum((X @ matrix) * X, axis=1) + rng.normal(0, 0.02, 4000)
    exact, tall_model = (LSSVM(gamma=1e5, sigma2=400).fit(X[:count], y[:count]) for count in (600, 3000))
    assert (exact.n_landmarks_, tall_model.n_landmarks_, tall_model.cells_) == (None, 128, None)
    assert tall_model.score(X[3000:], y[3000:]) > exact.score(X[3000:], y[3000:])


@pytest.mark.usefixtures("reduce_row_limits")
@pytest.mark.parametrize("leave_one_out", [True, False])
def test_intervals_on_weighted_cells_cover_and_round_trip(tmp_path, leave_one_out):
    (X, y), (queries, expected) = simulate_rough_table(2500), simulate_rough_table(3000, seed=1)
    model = LSSVM(gamma=5, sigma2=0.08, leave_one_out=leave_one_out).fit(X, y, np.tile([5.0, 15.0], 1250))
    lower, upper = (limits := model.predict_interval(queries, 0.9)).T
    assert model.cells_ is not None
    assert np.mean((lower <= expected) & (expected <= upper)) == pytest.approx(0.9, abs=0.03)
    fastmeta.save(model, path := tmp_path / "model.npz")
    np.testing.assert_array_equal(fastmeta.load(path).predict_interval(queries[:9], 0.9), limits[:9])


@pytest.mark.usefixtures("reduce_row_limits")
def test_cells_are_skipped_if_the_landmarks_leave_only_noise():
    X, _ = simulate_rough_table(3000)
    assert LSSVM(gamma=1, sigma2=0.7).fit(X, np.random.default_rng(1).normal(X[:, 0])).cells_ is None


@pytest.mark.usefixtures("reduce_row_limits")
def test_cells_are_independent_of_the_thread_count_and_round_trip_through_a_model_file(tmp_path):
    X, y = simulate_rough_table(1200)
    serial, threaded = (LSSVM(gamma=50, sigma2=0.08, n_jobs=count).fit(X, np.c_[y, -y]) for count in (1, 2))
    np.testing.assert_array_equal(serial.predict(X), threaded.predict(X))
    np.testing.assert_array_equal(serial.predict(X[7:8]), serial.predict(X)[7:8])
    fastmeta.save(serial, path := tmp_path / "model.npz")
    np.testing.assert_array_equal(fastmeta.load(path).predict(X), serial.predict(X))
    threaded.cells_["rows"][0, 0] = len(X)
    fastmeta.save(threaded, damaged_path := tmp_path / "damaged.npz")
    with pytest.raises(ValueError, match="shapes"):
        fastmeta.load(damaged_path)
