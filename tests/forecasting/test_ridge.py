import numpy as np
from sklearn.linear_model import Ridge

from fastmeta.forecasting.ridge import fit_ridge, predict_ridge


def test_ridge_matches_scikit_learn_on_the_rows_of_each_target():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(80, 5)), rng.normal(3, size=(80, 2))
    targets[::3, 1] = np.nan
    predicted = predict_ridge(fit_ridge(inputs, targets, 7.0), inputs)
    for column, target in enumerate(targets.T):
        is_present = ~np.isnan(target)
        expected = Ridge(7.0).fit(inputs[is_present], target[is_present]).predict(inputs)
        np.testing.assert_allclose(predicted[:, column], expected, atol=1e-6)
