"""A simulated regression of any size."""

import numpy as np


def simulate_regression(row_count, input_count=6, seed=0, noise=0.1):
    """Standard normal inputs. y = max(a, b) + sin(c) + 0.3 a d + noise, for the first four inputs."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, input_count))
    a, b, c, d = (X[:, i % input_count] for i in range(4))
    return X, np.maximum(a, b) + np.sin(c) + 0.3 * a * d + rng.normal(0, noise, row_count)
