import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmeta.kernels import RBF, Similarity, lssvm_predict
from fastmeta.kernels.lssvm import evidence
from fastmeta.kernels.lssvm.evidence import EvidenceWorkspace
from fastmeta.kernels.lssvm.kernel_functions import LAPLACE, MATERN_32, MATERN_52, PLUS_LAPLACE
from tests.reference.evidence import compute_evidence_cost
from tests.reference.lssvm import compute_kernel_matrix

KINDS = [kind + extra for extra in (0, PLUS_LAPLACE) for kind in (RBF, MATERN_32, MATERN_52, LAPLACE)]


def count_terms(similarity):
    return 1 + (similarity.kind >= PLUS_LAPLACE)


def simulate_problem(kind, row_count, input_count, output_count=2):
    """(X, Y, similarity, noise)"""
    rng, similarity = (
        np.random.default_rng(row_count),
        Similarity(kind, 0.7 if kind >= PLUS_LAPLACE else 1.0, 1),
    )
    X = rng.normal(size=(row_count, count_terms(similarity) * input_count)) / np.sqrt(input_count)
    Y = np.sin(2.0 * X[:, :1]) + rng.normal(size=(row_count, output_count))
    return X, Y - Y[0], similarity, rng.uniform(0.02, 0.5, row_count)


def differentiate_evidence(X, Y, similarity, noise, input_term_count=0):
    workspace = EvidenceWorkspace(len(X), count_terms(similarity))
    return workspace.differentiate_evidence(X, Y, similarity, noise, input_term_count)


problems = st.builds(
    simulate_problem, st.sampled_from(KINDS), st.integers(2, 41), st.integers(1, 19), st.integers(1, 3)
)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("magnitude", [1.0, 1e6])
def test_kernel_matrix_matches_scikit_learn(kind, magnitude):
    X, similarity = simulate_problem(kind, 50, 9)[0] * magnitude, Similarity(kind, 2.5, 1)
    matrix = lssvm_predict(X[:21], np.eye(21), np.zeros(21), similarity, X)
    assert_allclose(matrix, compute_kernel_matrix(X, X[:21], *similarity), rtol=1e-13, atol=1e-300)


@given(problems)
def test_cost_matches_the_likelihood_of_contrasts(problem):
    assert differentiate_evidence(*problem).cost == pytest.approx(compute_evidence_cost(*problem), abs=1e-9)


@given(problems)
def test_every_gradient_matches_finite_differences(problem):
    X, Y, similarity, noise = problem
    gradient, rng = differentiate_evidence(*problem), np.random.default_rng(0)
    cases = [
        (gradient.log_scales, lambda change: (X * np.exp(change), Y, similarity, noise)),
        (gradient.log_noise, lambda change: (X, Y, similarity, noise * np.exp(change))),
        (gradient.targets, lambda change: (X, Y + change, similarity, noise)),
        (
            np.hstack(differentiate_evidence(*problem, count_terms(similarity)).inputs),
            lambda change: (X + change, Y, similarity, noise),
        ),
    ]
    if count_terms(similarity) == 2:
        cases.append(
            (
                np.array(gradient.log_amplitude),
                lambda change: (X, Y, (similarity.kind, 0.7 * np.exp(change), 1), noise),
            )
        )
    for derivatives, perturb in cases:
        direction = rng.normal(size=derivatives.shape)
        # The step is small enough to cross no kink of LAPLACE.
        upper, lower = (compute_evidence_cost(*perturb(step * direction)) for step in (1e-8, -1e-8))
        assert np.sum(derivatives * direction) == pytest.approx((upper - lower) / 2e-8, rel=1e-4, abs=1e-4)


def test_a_system_of_several_blocks_matches_finite_differences_when_interpreted_too(monkeypatch):
    X, *rest = problem = simulate_problem(RBF + PLUS_LAPLACE, 299, 2)
    gradient = differentiate_evidence(*problem, 1)
    upper, lower = (compute_evidence_cost(X * np.exp(step), *rest) for step in (1e-5, -1e-5))
    by_scale = gradient.log_scales.sum() + np.sum(gradient.inputs[0] * X[:, :2])
    assert by_scale == pytest.approx((upper - lower) / 2e-5, rel=1e-6)
    monkeypatch.setattr(evidence, "MAX_COMPILED_OPERATIONS", 0)
    for interpreted, compiled in zip(differentiate_evidence(*problem, 1), gradient, strict=True):
        assert_array_equal(interpreted, compiled)


def test_constant_outputs_do_not_change_the_evidence():
    X, Y, similarity, noise = problem = simulate_problem(MATERN_32, 20, 2)
    expected, zeros = differentiate_evidence(*problem), np.zeros((20, 1))
    actual = differentiate_evidence(X, np.c_[zeros, Y], similarity, noise)
    assert_allclose(np.r_[actual.cost, actual.log_scales], np.r_[expected.cost, expected.log_scales])
    constant = differentiate_evidence(X, zeros, similarity, noise)
    assert_array_equal(np.r_[constant.cost, constant.log_scales, constant.log_noise], 0.0)


def test_a_singular_system_has_no_cost_and_wrong_shapes_raise():
    X, Y, similarity = np.zeros((3, 1)), np.arange(3.0)[:, None], Similarity(RBF, 1.0, 1)
    assert np.isnan(differentiate_evidence(X, Y, similarity, np.full(3, 1e-100)).cost)
    with pytest.raises(ValueError, match=r"Expected 3 rows.*noise \(2,\)"):
        differentiate_evidence(X, Y, similarity, np.ones(2))
