import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels import Net, pack, trainer, weight_count
from fastmeta.kernels.network.losses import PSEUDO_HUBER, Loss
from fastmeta.kernels.trainers import TRAINERS, driver
from fastmeta.kernels.trainers.config import TrainingConfig
from fastmeta.kernels.trainers.driver import NetworkTrainer
from tests.reference import trainers as reference
from tests.reference.network import Problem

NET = Net(3, 4, 2, 0)
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (70, 3))
Y = np.c_[np.sin(3 * X[:, 0]) * X[:, 1], X[:, 2] ** 2] + RNG.normal(0, 0.1, (70, 2))
INITIAL_WEIGHTS = RNG.uniform(-1, 1, weight_count(NET))


def train_network(name, epochs, rows=slice(None), validation_rows=slice(0), n_jobs=None, **settings):
    table, validation = pack(X[rows], Y[rows]), pack(X[validation_rows], Y[validation_rows])
    with ThreadPool(n_jobs) as pool:
        return NetworkTrainer(name, TrainingConfig(epochs, **settings), NET, table, validation, pool).train(
            INITIAL_WEIGHTS
        )


@pytest.mark.parametrize(
    ("name", "epochs", "weight_decay"),
    [
        *[("gd", 50, 0.0), ("gdm", 50, 0.0), ("gdx", 200, 0.0), ("rp", 40, 0.0), ("scg", 30, 0.0)],
        *[("scg", 15, 0.01), ("lm", 15, 0.0), ("lm", 10, 0.01), ("br", 15, 0.0)],
    ],
)
def test_each_epoch_matches_the_oracle(name, epochs, weight_decay):
    problem = Problem(NET, X, Y, weight_decay)
    path = [INITIAL_WEIGHTS, *itertools.islice(reference.TRAINERS[name](problem, INITIAL_WEIGHTS), epochs)]
    errors = [problem.compute_error(w) for w in path]
    result = train_network(name, epochs, weight_decay=weight_decay)
    np.testing.assert_allclose(result.curves["train"], errors, rtol=1e-6)
    np.testing.assert_allclose(result.weights, path[-1 if name == "br" else np.argmin(errors)], atol=1e-5)


def test_bayesian_regularisation_matches_the_oracle_with_fewer_cases_than_weights():
    problem = Problem(NET, X[:10], Y[:10])
    *_, last = itertools.islice(reference.iterate_br(problem, INITIAL_WEIGHTS), 8)
    np.testing.assert_allclose(train_network("br", 8, rows=slice(10)).weights, last, atol=1e-7)


@pytest.mark.parametrize("is_interpreted", [False, True])
@pytest.mark.parametrize(("name", "weight_decay"), [("br", 0.0), ("lm", 0.0), ("lm", 0.01)])
@pytest.mark.parametrize(
    ("row_count", "net"), [(5, Net(3, 4, 1, 0)), (33, Net(9, 7, 1, 1)), (401, Net(60, 7, 1, 0))]
)
def test_the_dual_step_matches_the_oracle(row_count, net, name, weight_decay, is_interpreted, monkeypatch):
    rng = np.random.default_rng(1)
    inputs, targets = rng.normal(size=(row_count, net.inputs)), rng.normal(size=(row_count, 1))
    initial_weights, table = rng.uniform(-0.3, 0.3, weight_count(net)), pack(inputs, targets)
    *_, expected = itertools.islice(
        reference.TRAINERS[name](Problem(net, inputs, targets, weight_decay), initial_weights), 3
    )
    monkeypatch.setattr(driver, "MIN_PARALLEL_SECONDS", 0 if is_interpreted else np.inf)
    config = TrainingConfig(3, weight_decay=weight_decay)
    result = NetworkTrainer(name, config, net, table, table[:0], ThreadPool(1)).train(initial_weights)
    np.testing.assert_allclose(result.weights, expected, atol=1e-7)


def test_the_dual_and_primal_steps_use_the_same_row_weights():
    # Doubling every row changes no "lm" step, but makes the rows outnumber the weights.
    net, config = Net(3, 4, 1, 0), TrainingConfig(6, Loss(PSEUDO_HUBER, 0.1), weight_decay=1e-3)
    tables = (pack(np.tile(X[:15], (copies, 1)), np.tile(Y[:15, :1], (copies, 1))) for copies in (1, 2))
    dual, primal = (
        NetworkTrainer("lm", config, net, t, t[:0], ThreadPool(1)).train(INITIAL_WEIGHTS[:21]) for t in tables
    )
    np.testing.assert_allclose(dual.weights, primal.weights, atol=1e-9)


@pytest.mark.parametrize("name", ["bfg", "cgf", "cgp"])
def test_line_searches_follow_the_oracles_direction_to_a_strong_wolfe_point(name):
    problem = Problem(NET, X, Y)
    path = [train_network(name, epochs).weights for epochs in range(len(INITIAL_WEIGHTS) + 4)]
    directions = reference.iterate_line_directions(name, problem, path)
    for (w, next_weights), direction in zip(itertools.pairwise(path), directions, strict=False):
        step = next_weights - w
        np.testing.assert_allclose(
            step / np.linalg.norm(step), direction / np.linalg.norm(direction), atol=1e-6
        )
        slope = step @ problem.compute_gradient(w)
        assert problem.compute_error(next_weights) <= problem.compute_error(w) + 1e-3 * slope
        assert abs(step @ problem.compute_gradient(next_weights)) <= -0.1 * slope


def test_levenberg_marquardt_ends_where_minpack_cannot_improve():
    problem, result = Problem(NET, X, Y, 1e-4), train_network("lm", 1000, weight_decay=1e-4)
    refined = least_squares(
        lambda w: np.r_[problem.compute_residuals(w), np.sqrt(1e-4 * Y.size) * w], result.weights, method="lm"
    )
    assert problem.compute_error(result.weights) == pytest.approx(problem.compute_error(refined.x), rel=1e-8)


def test_validation_stops_after_six_failures_and_returns_the_best_weights():
    result = train_network("lm", 1000, rows=slice(20), validation_rows=slice(20, None))
    curve = result.curves["validation"]
    assert result.stop_reason == "validation"
    assert len(curve) - 1 == np.argmin(curve) + 6
    assert Problem(NET, X[20:], Y[20:]).compute_error(result.weights) == pytest.approx(curve.min(), rel=1e-12)


def test_training_stops_at_the_goal():
    result = train_network("lm", 1000, goal=0.05)
    assert result.stop_reason == "goal"
    assert result.curves["train"][-1] <= 0.05 < result.curves["train"][-2]


@pytest.mark.parametrize("name", TRAINERS)
def test_the_threaded_loop_agrees_with_the_compiled_one_and_ignores_the_thread_count(name, monkeypatch):
    compiled = train_network(name, 8, rows=slice(60), validation_rows=slice(60, None))
    monkeypatch.setattr(driver, "MIN_PARALLEL_SECONDS", 0)
    monkeypatch.setattr(driver, "MIN_CHUNK_SECONDS", 1e-9)
    one_thread, three_threads = (
        train_network(name, 8, rows=slice(60), validation_rows=slice(60, None), n_jobs=n_jobs)
        for n_jobs in (1, 3)
    )
    np.testing.assert_array_equal(one_thread.weights, three_threads.weights)
    np.testing.assert_allclose(one_thread.weights, compiled.weights, atol=1e-7)


def test_the_public_kernel_uses_the_default_config():
    weights = INITIAL_WEIGHTS.copy()
    curves = trainer("lm")(weights, NET, pack(X[:20], Y[:20]), pack(X[20:], Y[20:]), 1000)
    expected = train_network("lm", 1000, rows=slice(20), validation_rows=slice(20, None))
    np.testing.assert_array_equal(weights, expected.weights)
    np.testing.assert_array_equal(curves, [expected.curves["train"], expected.curves["validation"]])
