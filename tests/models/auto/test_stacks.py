"""The stacks' weights and the simple members, against SciPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression, Ridge

from fastmeta.models.auto import class_stack, stack
from fastmeta.models.auto.members import discriminant, linear
from fastmeta.models.auto.members.transform import fit_transform
from fastmeta.models.auto.problem import Problem
from fastmeta.models.auto.repeats import average_targets, group_rows
from fastmeta.models.linear.ridge import PENALTIES

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.normal(size=(200, 3)), RNG.uniform(0.5, 1.5, 200)
LABELS = (X + RNG.gumbel(size=X.shape)).argmax(axis=1)
PROBLEM = Problem(X, np.eye(3)[LABELS], WEIGHTS, False, None, 0)


def test_simplex_weights_minimize_their_objective():
    rng = np.random.default_rng(1)
    residuals = rng.normal(size=200) + rng.normal(size=(4, 200)) * [[0.5], [0.6], [0.8], [30]]
    counts, smallest = np.array([40.0, 10, 1, 1]), np.square(residuals).sum(axis=1).min()

    def compute_cost(a):
        penalty = stack.SHRINKAGE * a @ a + stack.OPTIMISM * counts @ a
        return np.square(a @ residuals).sum() / smallest + penalty / 200

    constraint = optimize.LinearConstraint(np.ones(4), 1, 1)
    expected = optimize.minimize(
        compute_cost, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=constraint
    ).x
    np.testing.assert_allclose(
        stack.solve_simplex_weights(residuals, np.ones(200), counts), expected, atol=0.005
    )


def test_logit_weights_recover_the_simulated_ones():
    rng = np.random.default_rng(1)
    logits = 2 * rng.normal(size=(3, 5000, 3))
    labels = (0.7 * logits[0] + 0.3 * logits[1] + rng.gumbel(size=(5000, 3))).argmax(axis=1)
    problem = Problem(logits[0], np.eye(3)[labels], np.ones(5000), False, None, 0)
    np.testing.assert_allclose(
        class_stack.solve_logit_weights(logits, problem, np.zeros(3)), [0.7, 0.3, 0], atol=0.03
    )


def test_the_ridge_path_matches_scikit_learn():
    mean_eigenvalue = np.trace(np.cov(X.T, aweights=WEIGHTS, ddof=0)) * WEIGHTS.sum() / 3
    expected = Ridge(PENALTIES[10] * mean_eigenvalue).fit(X, PROBLEM.Y, WEIGHTS)
    coefficients = linear._solve_ridge_path(PROBLEM)[10]
    np.testing.assert_allclose(coefficients, np.c_[expected.coef_, expected.intercept_], atol=1e-10)


def test_the_logistic_path_matches_scikit_learn():
    expected = LogisticRegression(alpha=linear.LOGISTIC_PENALTIES[1]).fit(X, LABELS, WEIGHTS)
    coefficients = linear._solve_logistic_path(PROBLEM)[1]
    np.testing.assert_allclose(coefficients, np.c_[expected.coef_, expected.intercept_], atol=0.01)


def test_discriminant_scores_are_log_posteriors_of_t_distributions():
    transform = fit_transform(X, removes_skew=False)
    (model,) = discriminant._fit_models(PROBLEM._replace(weights=np.ones(200)), transform, [(0.0, 0.0)])
    inputs, expected = transform.transform(X), []
    for rows in (inputs[label == LABELS] for label in range(3)):
        density = stats.multivariate_t(rows.mean(axis=0), np.cov(rows.T, ddof=0), df=8)
        expected.append(density.logpdf(inputs) + np.log(len(rows) + 0.5))
    np.testing.assert_allclose(special.softmax(model.predict(X)[0], 1), special.softmax(expected, 0).T)


@pytest.mark.parametrize("sign", [1, -1])
def test_removing_skew_takes_about_the_logarithm_of_a_lognormal_column(sign):
    columns = np.c_[sign * np.exp(3 * X[:, 0]), X[:, 1]]
    transformed = fit_transform(columns, removes_skew=True).transform(columns)
    assert np.corrcoef(transformed[:, 0], sign * X[:, 0])[0, 1] > 0.98
    assert np.corrcoef(transformed[:, 1], X[:, 1])[0, 1] > 0.9999


@given(st.integers(1, 300), st.integers(1, 5), st.integers(0, 99))
def test_groups_and_their_means_match_numpy(row_count, input_count, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.choice([-2.0, -0.0, 0.0, 2.0], (row_count, input_count)), rng.normal(size=(row_count, 2))
    groups = group_rows(X)
    assert len(groups.keys) == len(np.unique(X + 0.0, axis=0))
    np.testing.assert_array_equal(X[groups.first_rows][groups.indices], X)
    expected = [Y[(row == X).all(axis=1)].mean(axis=0) for row in X[groups.first_rows]]
    np.testing.assert_allclose(average_targets(groups, Y, None).means, expected, atol=1e-12)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_out_of_fold_predictions_keep_the_row_order_and_never_see_their_row(is_ordered):
    def copy_inputs(training, held_out):
        assert not np.isin(held_out[:, 0], training.X[:, 0]).any()
        return held_out[None]

    np.testing.assert_array_equal(
        PROBLEM._replace(is_ordered=is_ordered).predict_out_of_fold(copy_inputs)[0], X
    )
