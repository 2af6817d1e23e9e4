import numpy as np

from fastmeta.forecasting.scaling import FeatureScaler


def test_features_added_after_the_fit_are_ignored():
    """This keeps the predictions of saved forecasters unchanged."""
    first, second, added = np.random.default_rng(0).normal(size=(3, 50))
    features, rows = {("now", "load"): first, ("change", "load"): second}, np.arange(50)
    scaler = FeatureScaler.fit(features, rows, {}, ())
    np.testing.assert_array_equal(
        scaler.transform({("change", "price"): added} | features, rows).inputs,
        scaler.transform(features, rows).inputs,
    )


def test_missing_feature_is_imputed_from_the_others():
    first, noise = np.random.default_rng(0).normal(size=(2, 500))
    names = [("now", name) for name in "abcd"]
    columns = [first, 10 + 2 * first, noise, np.full(500, 0.1)]
    scaler = FeatureScaler.fit(dict(zip(names, columns, strict=True)), np.arange(500), {}, ())
    row = dict(zip(names, np.array([[1.5], [np.nan], [0], [np.nan]]), strict=True))
    np.testing.assert_allclose(scaler.transform(row, [0]).current, [[1.5, 13, 0, 0.1]], rtol=0.02)


def test_kind_weights_apply_to_inputs_but_not_to_covariates():
    first, second = np.random.default_rng(0).normal(3, 5, size=(2, 200))
    features, rows = {("now", "load"): first, ("season", "sin"): second}, np.arange(200)
    scaled = FeatureScaler.fit(features, rows, {"season": 0.5}, ["season"]).transform(features, rows)
    np.testing.assert_allclose(scaled.inputs.std(axis=0), [1, 0.5])
    np.testing.assert_allclose(scaled.covariates, 2 * scaled.inputs[:, 1:])
