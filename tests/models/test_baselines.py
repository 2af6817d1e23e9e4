"""Every default estimator stays near a simple baseline, on seeded simulated tables of many kinds."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastmeta import (
    ACOBP,
    BP,
    DBOLSSVM,
    GAACOBP,
    GABP,
    GWOLSSVM,
    KELM,
    LSSVM,
    MLR,
    SCGBP,
    KELMClassifier,
    LSSVMClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHAPES = [
    *[(10, 1), (10, 3), (12, 200), (20, 5), (30, 20), (45, 2), (60, 120), (80, 8), (100, 40), (150, 1)],
    *[(200, 12), (300, 5), (600, 3), (2000, 2), (2000, 200)],
]
TARGETS = {
    "linear": lambda rng, signal: signal + rng.normal(0, rng.choice([0.1, 0.5, 1.5]), len(signal)),
    "count": lambda rng, signal: rng.poisson(np.exp(0.6 * signal - 1)),
    "binary": lambda rng, signal: signal + rng.normal(size=len(signal)) > 1,
    "lognormal": lambda rng, signal: rng.lognormal(0.5 * signal, 0.8),
    "heavy_tailed": lambda rng, signal: signal + 0.4 * rng.standard_t(2.5, len(signal)),
    "curved": lambda rng, signal: np.abs(signal) + signal / 2 + rng.normal(0, 0.2, len(signal)),
}
TEST_ROWS = 1000


def draw_table(seed):
    """Return (clean X, X with any extreme cell, y, X_test, y_test)."""
    rng = np.random.default_rng(seed)
    row_count, input_count = SHAPES[seed % len(SHAPES)]
    X = rng.normal(size=(row_count + TEST_ROWS, input_count))
    slopes = rng.normal(size=input_count) * (np.arange(input_count) < rng.choice([3, input_count]))
    y = TARGETS[rng.choice(list(TARGETS))](rng, X @ slopes / np.linalg.norm(slopes)).astype(float)
    X = X * 10.0 ** rng.integers(-3, 4, input_count) + rng.normal(0, 100, input_count)
    rows, defect = np.arange(row_count), rng.choice(["none", "extreme_cell", "repeated_rows"])
    if defect == "repeated_rows" and row_count >= 30:
        rows = rng.permutation(rows % (row_count // 3))
    corrupted = X[rows]
    if defect == "extreme_cell" and row_count >= 30:
        corrupted[0, 0] += 1000 * X[:, 0].std()
    return X[rows], corrupted, y[rows], X[row_count:], y[row_count:]


def measure_error_ratio(estimator_class, seed):
    """Return the test MSE over RidgeCV's on the distinct clean rows, each plus 5% of the variance."""
    clean, corrupted, y, X_test, y_test = draw_table(seed)
    distinct = np.unique(clean, axis=0, return_index=True)[1]
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15))).fit(clean[distinct], y[distinct])
    error, baseline = (
        np.mean((model.predict(X_test) - y_test) ** 2) + 0.05 * y_test.var()
        for model in (estimator_class(random_state=seed).fit(corrupted, y), ridge)
    )
    return error / baseline


@pytest.mark.parametrize(
    "estimator_class", [BP, GABP, ACOBP, GAACOBP, SCGBP, LSSVM, DBOLSSVM, GWOLSSVM, KELM]
)
def test_a_default_estimator_stays_near_ridge_regression(estimator_class):
    # The slower estimators each take a subset of the shapes.
    groups = {GABP: (0, 3), ACOBP: (1, 3), GAACOBP: (2, 3), DBOLSSVM: (0, 2), GWOLSSVM: (1, 2), KELM: (1, 2)}
    first, step = groups.get(estimator_class, (0, 1))
    seeds = range(first, len(SHAPES) * (2 if step == 1 else 1), step)
    ratios = {seed: measure_error_ratio(estimator_class, seed) for seed in seeds}
    assert max(ratios.values()) < 1.5, ratios
    assert np.mean(list(ratios.values())) < 1.1, ratios


@pytest.mark.parametrize(("estimator_class", "first_seed"), [(LSSVMClassifier, 3), (KELMClassifier, 4)])
def test_a_default_classifier_stays_near_logistic_regression(estimator_class, first_seed):
    ratios = {}
    for seed in range(first_seed, len(SHAPES) - 1, 2):
        clean, corrupted, y, X_test, y_test = draw_table(seed)
        edges = np.unique(np.quantile(y, [0.6] if seed % 3 else [0.3, 0.8], method="lower"))
        labels, test_labels = (np.searchsorted(edges[edges < y.max()], values) for values in (y, y_test))
        distinct = np.unique(clean, axis=0, return_index=True)[1]
        logistic = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            clean[distinct], labels[distinct]
        )
        loss, baseline = (
            log_loss(test_labels, model.predict_proba(X_test)) + 0.05
            for model in (estimator_class().fit(corrupted, labels), logistic)
        )
        ratios[seed] = loss / baseline
    assert max(ratios.values()) < 1.5, ratios
    assert np.mean(list(ratios.values())) < 1.1, ratios


@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_mlr_fits_the_training_rows_as_least_squares_does(seed):
    _, X, y, _, _ = draw_table(seed)
    expected = make_pipeline(StandardScaler(), LinearRegression()).fit(X, y).predict(X)
    np.testing.assert_allclose(MLR().fit(X, y).predict(X), expected, atol=1e-5)
