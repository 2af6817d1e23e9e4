import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from fastmeta import kernels, objectives
from fastmeta.kernels import (
    Net,
    backprop,
    forward,
    jacobian,
    new_state,
    nguyen_widrow,
    pack,
    population_error,
)
from fastmeta.kernels.linalg.cholesky import allocate_panel_matrix
from fastmeta.kernels.network.derivatives import (
    CURVATURE,
    GRADIENT,
    accumulate_derivatives,
    build_gauss_newton_matrix,
    count_sums,
    extract_gradient,
    get_weight_index,
)
from fastmeta.kernels.network.forward import compute_population_loss, predict_into
from fastmeta.kernels.network.losses import ABSOLUTE_LOSS, PSEUDO_HUBER, SQUARED_LOSS, Loss
from tests.reference import network as reference

nets = st.builds(Net, st.integers(1, 14), st.integers(1, 13), st.integers(1, 3), st.integers(0, 2))
LOSSES = [SQUARED_LOSS, Loss(PSEUDO_HUBER, 0.3)]
row_counts = st.sampled_from([1, 2, 15, 16, 17, 65, 383, 385, 900])


def draw_problem(net, row_count):
    rng = np.random.default_rng(row_count)
    weights = rng.normal(size=kernels.weight_count(net))
    return weights, rng.normal(size=(row_count, net.inputs)), rng.normal(size=(row_count, net.outputs))


def assert_close(actual, expected, tolerance=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * max(1, np.abs(expected).max()))


@given(nets, row_counts)
def test_forward_backprop_and_jacobian_match_the_oracle(net, row_count):
    weights, X, Y = draw_problem(net, row_count)
    problem = reference.Problem(net, X, Y)
    error, gradient = backprop(weights, net, pack(X, Y))
    assert_close(forward(weights, net, X), reference.compute_outputs(weights, net, X))
    assert_close(jacobian(weights, net, X), reference.compute_jacobian(weights, net, X))
    assert_close(error, problem.compute_error(weights))
    assert_close(gradient, problem.compute_gradient(weights))


@given(nets, row_counts, st.booleans())
def test_population_error_matches_the_oracle_at_both_precisions(net, row_count, squared):
    weights, X, Y = draw_problem(net, row_count)
    population = np.array([weights, -weights, weights / 3])
    expected = [np.sum(np.abs(reference.compute_outputs(w, net, X) - Y) ** (1 + squared)) for w in population]
    activation = ("tansig", "logsig", "relu")[net.activation]
    for dtype, tolerance in (("float64", 1e-12), ("float32", 1e-5)):
        objective = objectives.network(X, Y, net.hidden, dtype, activation=activation, squared=squared)
        assert_close(objective(population), expected, tolerance)


@pytest.mark.parametrize("activation", range(3))
@pytest.mark.parametrize("shape", [(1, 61, 1), (3, 130, 2), (70, 3, 1), (200, 97, 1), (5, 7, 3)], ids=str)
def test_wide_nets_and_large_populations_match_the_oracle(shape, activation):
    net = Net(*shape, activation)
    weights, X, Y = draw_problem(net, 131)
    population = np.random.default_rng(0).normal(size=(27, len(weights))) / 3
    expected = np.array([reference.compute_outputs(w, net, X) for w in population])
    costs, out = np.empty(27), np.empty(expected.shape)
    population_error(population, net, pack(X, Y), True, costs)
    assert predict_into(population, net, X, np.zeros(net.inputs), np.ones(net.inputs), None, out)
    assert_close(costs, np.square(expected - Y).sum(axis=(1, 2)))
    assert_close(out, expected)
    assert_close(
        backprop(weights, net, pack(X, Y))[1], reference.Problem(net, X, Y).compute_gradient(weights)
    )


@given(nets, row_counts, st.sampled_from(LOSSES))
def test_the_gauss_newton_matrix_is_the_weighted_square_of_the_jacobian(net, row_count, loss):
    weights, X, Y = draw_problem(net, row_count)
    size, sums = len(weights), np.empty(count_sums(net, CURVATURE))
    accumulate_derivatives(weights, net, pack(X, Y), loss, CURVATURE, sums)
    panels = allocate_panel_matrix(size)
    build_gauss_newton_matrix(weights, net, sums, panels)
    J = reference.compute_jacobian(weights, net, X)[:, :, [get_weight_index(net, i) for i in range(size)]]
    errors = reference.compute_outputs(weights, net, X) - Y
    row_weights = (0.5 / np.hypot(errors, loss.scale)).mean(axis=1) if loss.scale else np.ones(row_count)
    expected = np.einsum("r,roi,roj->ij", row_weights, J, J, optimize=True)
    assert_close(np.triu(np.hstack(panels)[:size, :size]), np.triu(expected))


@pytest.mark.parametrize("activation", range(3))
@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_match_finite_differences(activation, loss):
    net = Net(3, 5, 2, activation)
    weights, X, Y = draw_problem(net, 40)

    def compute_mean_loss(w):
        errors = reference.compute_outputs(w, net, X) - Y
        return np.mean(np.hypot(errors, loss.scale) - loss.scale if loss.scale else errors**2)

    sums, gradient = np.empty(1 + len(weights)), np.empty(len(weights))
    accumulate_derivatives(weights, net, pack(X, Y), loss, GRADIENT, sums)
    extract_gradient(gradient, net, sums, 1 / Y.size, 0.0, weights)
    assert_close(sums[0] / Y.size, compute_mean_loss(weights))
    assert_close(gradient, approx_fprime(weights, compute_mean_loss), 1e-5)


@pytest.mark.parametrize(("activation", "factor"), [(kernels.TANSIG, 2), (kernels.LOGSIG, 4)])
def test_nguyen_widrow_distributes_units_over_the_input_ranges(activation, factor):
    net, low, high = Net(4, 7, 1, activation), np.array([5.0, 0, -3, 100]), np.array([5.0, 1, 9, 900])
    weights = np.empty(kernels.weight_count(net))
    nguyen_widrow(weights, net, low, high, new_state(1, 0))
    W1, b1, W2, _ = reference.unpack_weights(weights, net)
    magnitude = factor * 0.7 * 7 ** (1 / 3)
    assert not W1[:, 0].any()
    assert_close(np.linalg.norm(W1 * (high - low) / 2, axis=1), np.full(7, magnitude))
    assert_close(b1 + W1 @ (high + low) / 2, magnitude * np.linspace(-1, 1, 7) * np.sign(W1[:, 1]))
    assert 0 < np.abs(W2).max() < 1


def test_kernels_work_inside_a_users_compiled_code():
    train = kernels.trainer("lm")

    @numba.njit
    def fit_network(X, Y):
        net, table = Net(2, 4, 1, kernels.TANSIG), pack(X, Y)
        weights = np.empty(kernels.weight_count(net))
        nguyen_widrow(weights, net, -np.ones(2), np.ones(2), new_state(0, 0))
        train(weights, net, table, table[:0], 100)
        return forward(weights, net, X)

    X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    Y = X[:, :1] * X[:, 1:]
    assert_close(fit_network(X, Y), Y, 0.01)


def test_mismatched_shapes_raise_value_error():
    net = Net(3, 4, 1, 0)
    weights, X, Y = draw_problem(net, 20)
    table, X_two_columns = pack(X, Y), X[:, :2].copy()
    calls = [
        lambda: pack(X, Y[:5]),
        lambda: forward(weights[:-1], net, X),
        lambda: forward(weights, net, X_two_columns),
        lambda: forward(weights, Net(3, 4, 1, 7), X),
        lambda: forward(weights[:1], Net(3, 0, 1, 0), X),
        # The weight count of this net wraps around to 5 in 64-bit integers.
        lambda: forward(weights[:5], Net(2, 2**62 + 1, 1, 0), X_two_columns),
        lambda: backprop(weights[:5], Net(2, 2**62 + 1, 1, 0), pack(X_two_columns, Y)),
        lambda: kernels.weight_count(Net(2, 2**62 + 1, 1, 0)),
        lambda: backprop(weights, net, pack(X_two_columns, Y)),
        lambda: backprop(weights[:3], net, table),
        lambda: backprop(weights, net, table[:, :, :4].copy()),
        lambda: accumulate_derivatives(weights, net, table, ABSOLUTE_LOSS, GRADIENT, np.empty(22)),
        lambda: jacobian(weights, net, X_two_columns),
        lambda: population_error(weights[None], net, table, False, np.empty(2)),
        lambda: nguyen_widrow(weights, net, np.zeros(3), np.ones(2), new_state(0, 0)),
        lambda: kernels.trainer("lm")(weights[:-1], net, table, table[:0], 5),
        lambda: kernels.trainer("lm")(weights, net, table, table[:0], -5),
    ]
    for call in calls:
        with pytest.raises(ValueError):
            call()


@given(nets, row_counts)
def test_the_population_kernel_takes_the_training_loss(net, row_count):
    weights, X, Y = draw_problem(net, row_count)
    population, costs = np.array([weights, weights / 3]), np.empty(2)
    compute_population_loss(population, net, pack(X, Y), Loss(PSEUDO_HUBER, 0.3), costs)
    errors = np.array([reference.compute_outputs(w, net, X) - Y for w in population])
    assert_close(costs, (np.hypot(errors, 0.3) - 0.3).sum(axis=(1, 2)))
