import numpy as np
import pytest

from fastmeta._numba import vector_math
from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import PANEL_WIDTH, load_panel, store_vector
from fastmeta.kernels.power import power

FUNCTION_NAMES = ("sin", "cos", "sin_squared", "sinpi_squared", "log", "power")


@kernel
def apply_functions(x, results):
    for offset in range(0, len(x), PANEL_WIDTH):
        vector = load_panel(x, offset)
        store_vector(results, offset, vector_math.sin(vector))
        store_vector(results, len(x) + offset, vector_math.cos(vector))
        store_vector(results, 2 * len(x) + offset, vector_math.sin_squared(vector))
        store_vector(results, 3 * len(x) + offset, vector_math.sinpi_squared(vector))
        store_vector(results, 4 * len(x) + offset, vector_math.log(vector))
        store_vector(results, 5 * len(x) + offset, power(vector, 0.1))


def compute_results(x):
    padded = np.pad(np.asarray(x, float), (0, -len(x) % PANEL_WIDTH))
    results = np.empty((len(FUNCTION_NAMES), len(padded)))
    apply_functions(padded, results)
    return dict(zip(FUNCTION_NAMES, results[:, : len(x)], strict=True))


@pytest.mark.parametrize(("limit", "tolerance"), [(1, 2e-15), (1e3, 2e-15), (1e16, 2e-15), (1e23, 1e-8)])
def test_sine_and_cosine_match_numpy(limit, tolerance):
    x = np.random.default_rng(0).uniform(-limit, limit, 20_000)
    results = compute_results(x)
    for name, expected in {"sin": np.sin(x), "cos": np.cos(x), "sin_squared": np.sin(x) ** 2}.items():
        np.testing.assert_allclose(results[name], expected, rtol=0, atol=tolerance)
    expected = np.sin(np.pi * np.fmod(x, 1)) ** 2
    np.testing.assert_allclose(results["sinpi_squared"], expected, rtol=0, atol=2e-15)


def test_sine_and_cosine_are_bounded_for_all_finite_arguments():
    results = compute_results(np.logspace(15, 308, 5000))
    assert np.abs([results["sin"], results["cos"]]).max() <= 1 + 1e-15


def test_log_and_power_match_numpy_including_subnormal_numbers():
    x = np.concatenate(
        [np.logspace(-323, 308, 5000), np.linspace(0.5, 2, 5000), 1 + np.logspace(-15, -1, 50)]
    )
    results = compute_results(x)
    np.testing.assert_allclose(results["log"], np.log(x), rtol=1e-15)
    np.testing.assert_allclose(results["power"], x**0.1, rtol=1e-13)


def test_special_values():
    results = compute_results([0.0, np.inf, np.nan, -1.0])
    np.testing.assert_array_equal(results["log"], [-np.inf, np.inf, np.nan, np.nan])
    np.testing.assert_array_equal(results["power"], [0.0, np.inf, np.nan, np.nan])
    np.testing.assert_array_equal(results["sinpi_squared"], [0.0, np.nan, np.nan, 0.0])
    np.testing.assert_array_equal(results["sin"][:3], [0.0, np.nan, np.nan])
