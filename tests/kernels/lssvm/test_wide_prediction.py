import numpy as np
import pytest
from sklearn.gaussian_process import kernels

import fastmeta
from fastmeta.kernels.lssvm.kernel_functions import LAPLACE, MATERN_32, MATERN_52, RBF, Similarity
from fastmeta.kernels.lssvm.wide_prediction import center_support, predict_from_products


@pytest.mark.parametrize(("kind", "nu"), [(RBF, np.inf), (MATERN_32, 1.5), (MATERN_52, 2.5)])
@pytest.mark.parametrize("support_count", [1, 12, 37])
def test_matches_scikit_learn_far_from_the_origin(kind, nu, support_count):
    rng, similarity = np.random.default_rng(support_count), Similarity(kind, 20.0, 1)
    support, alpha = 1e3 + rng.normal(size=(support_count, 33)), rng.normal(size=(support_count, 2))
    X, bias = np.vstack([support, 1e3 + rng.normal(size=(21, 33))]), np.array([1.0, -2.0])
    arguments = center_support(support, similarity), alpha, bias, similarity
    predictions = predict_from_products(*arguments, X)
    expected = kernels.Matern(np.sqrt(20.0), nu=nu)(X, support) @ alpha + bias
    np.testing.assert_allclose(predictions, expected, atol=1e-10, rtol=0)
    np.testing.assert_array_equal(predict_from_products(*arguments, X[-2:-1]), predictions[-2:-1])
    np.testing.assert_allclose(predict_from_products(*arguments, np.full((1, 33), 1e308))[0], bias)


@pytest.mark.parametrize(("input_count", "kind", "width"), [(5, RBF, 5), (40, RBF, 0.1), (40, LAPLACE, 40)])
def test_differences_remain_for_few_inputs_narrow_kernels_and_other_statistics(input_count, kind, width):
    support = np.random.default_rng(0).normal(size=(9, input_count))
    assert center_support(support, Similarity(kind, width, 1)) is None


def test_training_errors_of_a_wide_model_are_alpha_over_gamma():
    X = np.random.default_rng(0).normal(size=(50, 40))
    model = fastmeta.LSSVM(gamma=10, sigma2=40).fit(X, y := X[:, 0] * X[:, 1])
    np.testing.assert_allclose(y - model.predict(X), model.alpha_[:, 0] / 10 * y.std(ddof=1), atol=1e-10)
