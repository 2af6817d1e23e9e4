import numpy as np
import pytest
from scipy.special import softmax

from fastmeta.models.probability import fit_calibration


def test_the_generating_slope_and_intercepts_are_recovered():
    rng, intercepts = np.random.default_rng(0), np.array([0.5, -1.0, 0.5])
    scores = rng.normal(size=(20_000, 3))
    calibration = fit_calibration(scores, rng.multinomial(1, softmax(2.5 * scores + intercepts, axis=1)))
    assert calibration.slope == pytest.approx(2.5, rel=0.05)
    assert calibration.intercepts == pytest.approx(intercepts, abs=0.1)


def test_anticorrelated_scores_give_the_class_frequencies():
    Y = np.eye(2)[np.arange(400) % 4 // 3]
    assert fit_calibration(-Y, Y).compute_probabilities(Y[2:4]) == pytest.approx(
        np.array([[0.75, 0.25]] * 2), abs=0.01
    )


def test_separable_scores_stay_short_of_certainty():
    Y = np.eye(2)[np.arange(98) % 2]
    assert fit_calibration(Y, Y).compute_probabilities(Y[:1])[0] == pytest.approx([0.99, 0.01], abs=1e-4)


def test_a_weight_equals_repeated_rows():
    rng = np.random.default_rng(1)
    Y, counts = np.eye(3)[rng.integers(3, size=50)], rng.integers(1, 4, 50)
    scores = Y + rng.normal(size=Y.shape)
    weighted = fit_calibration(scores, Y, counts.astype(float))
    repeated = fit_calibration(scores.repeat(counts, axis=0), Y.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.compute_probabilities(scores), repeated.compute_probabilities(scores))
