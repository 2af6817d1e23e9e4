import numpy as np
from sklearn.decomposition import PCA

from fastmeta import MapMinMax, PrePCA, PreStd

X = np.array([[1.0, 7.0], [2.0, 7.0], [3.0, 7.0]])


def test_mapminmax_is_unclipped_and_passes_a_constant_column_through():
    scaler = MapMinMax().fit(X)
    np.testing.assert_allclose(scaler.transform([[1, 7], [3, 7], [5, 8]]), [[-1, 7], [1, 7], [3, 8]])
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(X)), X)


def test_prestd_divides_by_n_minus_one_and_leaves_a_constant_column():
    scaler = PreStd().fit(X)
    np.testing.assert_allclose(scaler.transform(X), [[-1, 7], [0, 7], [1, 7]])
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(X)), X)


def test_prepca_thresholds_individual_not_cumulative_variance_ratios():
    data = np.random.default_rng(0).normal(size=(4000, 7)) * np.sqrt([70, 27, 0.6, 0.6, 0.6, 0.6, 0.6])
    data -= data.mean(axis=0)
    transformer = PrePCA(0.01).fit(data)
    assert transformer.n_components_ == 2 < PCA(0.99).fit(data).n_components_
    np.testing.assert_allclose(
        np.abs(transformer.transform(data)), np.abs(PCA(2).fit_transform(data)), atol=1e-9
    )
