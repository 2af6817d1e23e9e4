"""Row weights and the cross-entropy in the kernels, L-BFGS, and the approximate evidence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels import Net, weight_count
from fastmeta.kernels.affine_scaler import create_identity_scaler
from fastmeta.kernels.network.losses import CROSS_ENTROPY_LOSS, PSEUDO_HUBER, SQUARED_LOSS, Loss
from fastmeta.kernels.packing import pack_rows
from fastmeta.kernels.trainers import LIMITED_MEMORY_BR, driver
from fastmeta.kernels.trainers.config import TrainingConfig
from fastmeta.kernels.trainers.driver import NetworkTrainer
from fastmeta.kernels.trainers.kronecker_evidence import KroneckerEvidence, compute_evidence_terms
from fastmeta.objectives.network_error import create_untrained_objective
from tests.reference import network as reference

LOSSES = [SQUARED_LOSS, Loss(PSEUDO_HUBER, 0.3), CROSS_ENTROPY_LOSS]


class WeightedProblem:
    def __init__(self, net, row_count, loss):
        rng, self.net, self.loss = np.random.default_rng(row_count), net, loss
        self.X = rng.normal(size=(row_count, net.inputs))
        self.Y = np.eye(net.outputs)[rng.integers(net.outputs, size=row_count)]
        self.row_weights, self.start = rng.uniform(0.1, 2, row_count), rng.normal(size=weight_count(net))
        scalers = map(create_identity_scaler, (net.inputs, net.outputs))
        self.table = pack_rows(self.X, self.Y, *scalers, None, self.row_weights)

    def compute_loss(self, weights):
        outputs = reference.compute_outputs(weights, self.net, self.X)
        if self.loss == CROSS_ENTROPY_LOSS:
            return -np.mean(self.row_weights * (self.Y * log_softmax(outputs, axis=1)).sum(axis=1))
        errors, scale = outputs - self.Y, self.loss.scale
        return np.mean(self.row_weights[:, None] * (np.hypot(errors, scale) - scale if scale else errors**2))

    def train(self, name, epochs, penalty=None, n_jobs=1, **settings):
        config = TrainingConfig(epochs, self.loss, **settings)
        with ThreadPool(n_jobs) as pool:
            return NetworkTrainer(name, config, self.net, self.table, self.table[:0], pool).train(
                self.start, penalty
            )


@given(
    st.builds(Net, st.integers(1, 6), st.integers(1, 7), st.integers(2, 5), st.integers(0, 2)),
    st.sampled_from([1, 17, 65, 400]),
    st.sampled_from(LOSSES),
    st.sampled_from([1.0, 30.0]),
)
def test_a_weighted_loss_matches_the_oracle_at_both_precisions(net, row_count, loss, scale):
    problem = WeightedProblem(net, row_count, loss)
    expected = problem.compute_loss(scale * problem.start) * problem.Y.size
    for dtype, tolerance in ((np.float64, 1e-11), (np.float32, 1e-4)):
        objective = create_untrained_objective(net, problem.table, 1.0, loss, dtype)
        assert objective(scale * problem.start) == pytest.approx(expected, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("name", [LIMITED_MEMORY_BR, "lm"])
@pytest.mark.parametrize("loss", LOSSES)
def test_training_ends_where_scipy_cannot_improve_the_weighted_oracle(loss, name):
    problem, penalty = WeightedProblem(Net(3, 3, 3, 0), 70, loss), 1e-2
    if name == "lm":
        result = problem.train(name, 2000, weight_decay=penalty)
    else:
        result = problem.train(name, 200, penalty, tolerance=0.0)

    def compute_objective(weights):
        return problem.compute_loss(weights) + penalty * weights @ weights

    refined = minimize(compute_objective, result.weights)
    assert compute_objective(result.weights) == pytest.approx(refined.fun, rel=1e-7)


def test_the_threaded_loop_agrees_with_the_compiled_one_and_ignores_the_thread_count(monkeypatch):
    problem = WeightedProblem(Net(3, 3, 3, 0), 200, CROSS_ENTROPY_LOSS)
    compiled = problem.train(LIMITED_MEMORY_BR, 2)
    monkeypatch.setattr(driver, "MIN_PARALLEL_SECONDS", 0)
    monkeypatch.setattr(driver, "MIN_CHUNK_SECONDS", 1e-9)
    one_thread, three_threads = (problem.train(LIMITED_MEMORY_BR, 2, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one_thread.weights, three_threads.weights)
    np.testing.assert_allclose(one_thread.weights, compiled.weights, atol=1e-7)


@pytest.mark.parametrize("activation", range(3))
@pytest.mark.parametrize("loss", [SQUARED_LOSS, CROSS_ENTROPY_LOSS])
def test_the_kronecker_factors_are_exact_for_one_row(loss, activation):
    problem = WeightedProblem(net := Net(4, 5, 3, activation), 1, loss)
    probabilities = softmax(reference.compute_outputs(problem.start, net, problem.X)[0])
    hessian = (
        np.eye(3) if loss == SQUARED_LOSS else np.diag(probabilities) - np.outer(probabilities, probabilities)
    )
    blocks = np.split(reference.compute_jacobian(problem.start, net, problem.X)[0], [25], axis=1)
    expected = np.concatenate([np.linalg.eigvalsh(J.T @ hessian @ J) for J in blocks])
    actual = KroneckerEvidence(net, loss, problem.table).compute_eigenvalues(problem.start)
    np.testing.assert_allclose(np.sort(actual)[-6:], np.sort(expected)[-6:], atol=1e-10)


@pytest.mark.parametrize("shape", [(400, 100), (100, 400)])
def test_the_evidence_terms_match_those_of_a_sampled_jacobian(shape):
    variances = np.geomspace(1e-4, 1, shape[1])
    ratios = np.linalg.svdvals(np.random.default_rng(0).normal(size=shape) * variances**0.5) ** 2 / 2.0
    expected = (ratios / (1 + ratios)).sum(), np.log1p(ratios).sum()
    np.testing.assert_allclose(
        compute_evidence_terms(shape[0] * variances, 2.0, shape[0]), expected, rtol=0.02
    )
