import numpy as np

from fastmeta.forecasting.horizons import compute_drift, plan_forecasts


def test_drift_is_the_running_maximum_of_the_mean_change():
    np.testing.assert_allclose(compute_drift(np.arange(20.0), 3), [1, 2, 3])
    np.testing.assert_allclose(compute_drift(np.arange(20.0) % 2, 3), [1, 1, 1])


def test_forecast_after_a_gap_starts_from_the_last_observation():
    plan = plan_forecasts(np.array([1, 2]), 2, np.array([True, True, False]), np.array([1.0, 2.0, 3.0]))
    assert (plan.issue_rows.tolist(), plan.horizons.tolist()) == ([1, 1, 2, 2], [1, 2, 1, 2])
    assert (plan.feature_rows.tolist(), plan.leads.tolist()) == ([1, 1, 1, 2], [1, 2, 2, 2])
    assert plan.scale_factors.tolist() == [1, 1, 1, 1.5]
