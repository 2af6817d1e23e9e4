import numpy as np
import pytest
from scipy import linalg

from fastmeta._numba.simd import PANEL_WIDTH
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.linalg import blocked_cholesky, cholesky
from fastmeta.kernels.linalg.blocked_qr import compute_qr_triangle
from fastmeta.kernels.linalg.products import multiply_transposed


def pack_panels(matrix):
    panels = cholesky.allocate_panel_matrix(len(matrix))
    padded = np.pad(matrix, (0, panels.shape[1] - len(matrix)))
    panels[:] = padded.reshape(len(padded), -1, PANEL_WIDTH).transpose(1, 0, 2)
    return panels


@pytest.mark.parametrize("size", [1, 17, 301])
def test_the_blocked_cholesky_routines_match_lapack(size):
    A = np.random.default_rng(size).normal(size=(size, size))
    shifted, factor = A @ A.T + 2 * np.eye(size), pack_panels(A @ A.T)
    with ThreadPool(2) as pool:
        assert blocked_cholesky.factorize_cholesky_blocked(factor, size, 2.0, pool)
        diagonal = blocked_cholesky.compute_inverse_diagonal_blocked(factor, size, pool)
    cholesky.solve_cholesky(factor, solution := np.pad(A[0], (0, factor.shape[1] - size)))
    np.testing.assert_allclose(solution[:size], linalg.solve(shifted, A[0]), atol=1e-10)
    np.testing.assert_allclose(diagonal[:size], np.diag(linalg.inv(shifted)))
    expected = linalg.solve_triangular(linalg.cholesky(shifted), A, trans="T")
    np.testing.assert_allclose(
        blocked_cholesky.forward_substitute_blocked(factor, A, 0), expected, atol=1e-10
    )


@pytest.mark.parametrize("off_diagonal", [2.0, np.nan])
def test_a_matrix_that_is_not_positive_definite_is_reported(off_diagonal):
    panels = pack_panels(np.array([[1, off_diagonal], [off_diagonal, 1]]))
    assert not cholesky.factorize_cholesky(panels, 2, 0.0, 0, 1, 0)


@pytest.mark.parametrize("shape", [(3, 7), (700, 130)])
def test_the_products_and_the_qr_triangle_match_numpy(shape):
    A, B = np.random.default_rng(0).normal(size=(2, *shape))
    triangle = compute_qr_triangle(A.__getitem__, *shape)
    np.testing.assert_allclose(multiply_transposed(A, B[:, 1:]), A.T @ B[:, 1:], atol=1e-10)
    np.testing.assert_allclose(np.tril(multiply_transposed(A)), np.tril(A.T @ A), atol=1e-10)
    np.testing.assert_allclose(triangle.T @ triangle, A.T @ A, atol=1e-10)
