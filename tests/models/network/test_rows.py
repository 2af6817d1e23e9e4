"""Row weights, copied rows and isolated targets."""

import numpy as np
import pytest
from sklearn.base import clone

from fastmeta import BP, ELM, GABP, SCGBP, BPClassifier, ELMClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
y = X[:, 0] + 0.3 * X[:, 1] ** 2 + RNG.normal(0, 0.1, 120)
COUNTS = RNG.integers(0, 4, 120)
REGULARISED = [BP(4), BP(4, max_br_weights=0), GABP(4, generations=2, n_restarts=2), ELM(20)]


@pytest.mark.parametrize("model", [*REGULARISED, BPClassifier(4), ELMClassifier(20)], ids=repr)
def test_a_weight_is_a_number_of_copies_in_any_unit(model):
    is_classifier = hasattr(model, "predict_proba")
    target = y > 0 if is_classifier else y
    copied, weighted, rescaled = (
        getattr(
            clone(model).set_params(random_state=0).fit(*data, sample_weight=weights),
            "predict_proba" if is_classifier else "predict",
        )(X)
        for data, weights in (
            ((X.repeat(COUNTS, axis=0), target.repeat(COUNTS)), None),
            ((X, target), COUNTS),
            ((X, target), COUNTS * 2.0**-40),
        )
    )
    np.testing.assert_allclose(weighted, copied, atol=1e-9)
    np.testing.assert_allclose(weighted, rescaled, atol=1e-9)


@pytest.mark.parametrize("model", [*REGULARISED, SCGBP(), BP(4, trainer="lm")], ids=repr)
def test_conflicting_rows_give_their_weighted_mean(model):
    inputs, targets, weights = np.r_[X, X], np.r_[y, y + 1], np.repeat([9.0, 1.0], 120)
    fitted = clone(model).set_params(random_state=0).fit(inputs, targets, sample_weight=weights)
    assert np.mean(fitted.predict(X) - y) == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize("row_count", [10, 15, 60])
def test_an_outlier_at_the_end_of_an_input_is_not_fitted_with_a_spike(row_count):
    inputs, noise = np.linspace(-1, 1, row_count)[:, None], np.random.default_rng(1).normal(size=row_count)
    noise[-1] = 30
    assert np.ptp(BP(random_state=0).fit(inputs, noise).predict(inputs)) < 2


@pytest.mark.parametrize("row_count", [10, 30])
def test_an_isolated_target_that_continues_the_trend_is_kept(row_count):
    inputs = np.r_[np.linspace(0, 1, row_count - 1), 1.4][:, None]
    targets = np.exp(3 * inputs[:, 0])
    assert BP(random_state=0).fit(inputs, targets).predict(inputs)[-1] == pytest.approx(targets[-1], rel=0.1)


def test_an_uncalibrated_scgbp_leaves_extreme_inputs_unchanged():
    inputs = X.copy()
    inputs[0, 2] = 1000
    model = SCGBP(calibrate=False, random_state=0).fit(inputs, y)
    assert model.clip_range_ is None
    assert model.standardising_.offset[2] == pytest.approx(inputs[:, 2].mean())
