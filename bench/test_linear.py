"""Linear regression and the MATLAB-style transformers, against scikit-learn."""

import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import fastmeta
from bench.simulated import simulate_regression

PEERS = {"MLR": LinearRegression, "PreStd": StandardScaler, "PrePCA": lambda: PCA(svd_solver="full")}


@pytest.mark.parametrize(("row_count", "input_count"), [(201, 6), (1_000_001, 13), (20_001, 200)])
@pytest.mark.parametrize("name", PEERS)
def test_fit_speed(compare_speed, name, row_count, input_count):
    """PCA's default for tall tables forms XᵀX, which is faster but loses half of the digits."""
    train, model, peer = simulate_regression(row_count, input_count), getattr(fastmeta, name)(), PEERS[name]()
    compare_speed(lambda: model.fit(*train), {type(peer).__name__: lambda: peer.fit(*train)}, 2, rounds=5)
