import numba
import numpy as np
import pytest
from scipy.special import expit

from fastmeta import kernels
from fastmeta._numba.simd import STRIP_WIDTH, load_strip, store_vector
from fastmeta.kernels.network.activations import SIGMOID_RATE, exp, relu, sigmoid

EXTREMES = [0.0, -0.0, 1e-30, -1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]


def apply_vector_function(function, values):
    @numba.njit
    def map_strips(x, out):
        for offset in range(0, len(x), STRIP_WIDTH * 8 // x.itemsize):
            store_vector(out, offset, function(load_strip(x, offset)))

    padded = np.resize(values, -(-len(values) // 64) * 64)
    out = np.empty_like(padded)
    map_strips(padded, out)
    return out[: len(values)]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-15), (np.float32, 2.5e-7)])
@pytest.mark.parametrize(
    ("function", "reference_function"),
    [(sigmoid, lambda z: expit(z / SIGMOID_RATE)), (relu, lambda x: np.maximum(x, 0))],
)
def test_activations_match_scipy_over_the_full_range(function, reference_function, dtype, tolerance):
    x = np.r_[np.linspace(-90, 90, 400_001), np.geomspace(1e-20, 1e4, 10_000), EXTREMES].astype(dtype)
    np.testing.assert_allclose(
        apply_vector_function(function, x), reference_function(x.astype(float)), rtol=0, atol=tolerance
    )


@pytest.mark.parametrize(
    ("activation", "reference_function"), [(kernels.TANSIG, np.tanh), (kernels.LOGSIG, expit)]
)
def test_a_single_unit_computes_its_activation(activation, reference_function):
    x = np.r_[np.linspace(-45, 45, 400_001), np.geomspace(1e-20, 1e4, 10_000), EXTREMES]
    outputs = kernels.forward(np.array([1.0, 0, 1, 0]), kernels.Net(1, 1, 1, activation), x[:, None])
    np.testing.assert_allclose(outputs[:, 0], reference_function(x), rtol=0, atol=2e-15)


def test_exp_matches_numpy_over_the_full_range():
    x = np.r_[np.linspace(-708, 709, 400_001), -800, 800, EXTREMES]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(apply_vector_function(exp, x), np.exp(x), rtol=2e-15)
