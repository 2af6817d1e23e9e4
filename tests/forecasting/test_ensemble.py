"""The ensemble, its blending and its calibration, on simulated series."""

import numpy as np
from scipy import signal

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.forecasting.blending import fit_blend_weights
from fastmeta.forecasting.calibration import Calibration
from fastmeta.forecasting.ensemble import Ensemble
from fastmeta.forecasting.members import MemberFactory
from fastmeta.forecasting.scaling import CURRENT_KIND, FeatureScaler


def test_ensemble_recovers_an_autoregression():
    series = signal.lfilter([0.3], [1, -0.6], np.random.default_rng(0).normal(size=1500))
    features, targets = {(CURRENT_KIND, "load"): series}, np.roll(series, -1)[:, None]
    train, test = np.split(np.arange(1499), [1200])
    scaler = FeatureScaler.fit(features, train, {}, ())
    with ThreadPool(1) as pool:
        ensemble, _ = Ensemble.fit(scaler, features, targets, train, MemberFactory(None, 0), pool)
    forecast = ensemble.predict(features, test)
    assert np.abs(forecast.median - 0.6 * series[test]).mean() < 0.05
    upper_errors = forecast.scale * ensemble.calibration.compute_quantile(0.9)
    np.testing.assert_allclose(upper_errors.mean(), 0.3 * 1.2816, rtol=0.1)


def test_interval_width_depends_on_the_covariates():
    rng = np.random.default_rng(0)
    season = rng.choice([-1.0, 1.0], (6000, 1))
    errors = rng.normal(size=6000) * np.where(season[:, 0] > 0, 0.5, 0.2)
    calibration = Calibration.fit(season, errors)
    upper = calibration.predict_scale(np.array([[-1.0], [1.0]])) * calibration.compute_quantile(0.9)
    np.testing.assert_allclose(upper, [0.2 * 1.2816, 0.5 * 1.2816], rtol=0.06)


def test_blend_weights_favor_the_smaller_error():
    actual, small, large = np.random.default_rng(0).normal(size=(3, 2000)) * [[0.4], [0.05], [0.4]]
    weights = fit_blend_weights(
        np.column_stack([actual + large, actual + small]), actual, np.array([0.5, 0.5])
    )
    assert weights[1] > 0.95
    assert weights.min() >= 0
    assert np.isclose(weights.sum(), 1)
