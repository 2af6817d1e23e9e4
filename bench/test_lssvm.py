"""LSSVM searches, fits and predictions against SciPy, scikit-learn and himalaya."""

import functools

import numpy as np
import pytest
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import fastmeta
from bench.conftest import measure_seconds
from bench.simulated import simulate_regression
from fastmeta import air

SAMPLED_POINT_COUNT = 30


def standardize_columns(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def create_scipy_objective(X, y):
    """Distances once, one triangle exponentiated, and dpotrf and dtrtri in place."""
    distances, right_hand_sides = np.asfortranarray(cdist(X, X, "sqeuclidean")), np.c_[np.ones(len(y)), y]
    matrix = np.zeros_like(distances)

    def compute_loo_error(point):
        for j in range(0, len(y), 64):
            block = np.multiply(distances[j:, j : j + 64], -0.5 / 10 ** point[1], out=matrix[j:, j : j + 64])
            np.exp(np.maximum(block, -50, out=block), out=block)  # avoids slow subnormal numbers
        matrix.flat[:: len(y) + 1] += 10 ** -point[0]
        factor, _ = lapack.dpotrf(matrix, lower=1, overwrite_a=1)
        h, solved = lapack.dpotrs(factor, right_hand_sides, lower=1)[0].T
        inverse, _ = lapack.dtrtri(factor, lower=1, overwrite_c=1)
        alpha = solved - h * solved.sum() / h.sum()
        return np.mean((alpha / (np.einsum("ij,ij->j", inverse, inverse) - h * h / h.sum())) ** 2)

    return compute_loo_error


def compute_kernel_ridge_error(X, y, point):
    model = KernelRidge(alpha=10 ** -point[0], kernel="rbf", gamma=0.5 / 10 ** point[1])
    return sum(
        np.sum((model.fit(X[training], y[training]).predict(X[held_out]) - y[held_out]) ** 2)
        for training, held_out in KFold(5).split(X)
    )


def simulate_task(task, row_count):
    problem = getattr(air.tasks, task)(air.simulated_city(row_count + 1)[["aqi", *air.POLLUTANTS]])
    return problem.X.to_numpy()[:row_count], problem.y.to_numpy()[:row_count]


@pytest.mark.parametrize("task", ["same_day", "next_day"])
@pytest.mark.parametrize("row_count", [277, 1000])
def test_dbo_lssvm_fit(compare_speed, record_metric, row_count, task):
    """The peers' times are scaled up from evenly spaced samples of the points that an exact search visits."""
    X, y = simulate_task(task, row_count)
    scaled = standardize_columns(X), standardize_columns(y)
    exact, visited = fastmeta.objectives.lssvm(*scaled), []

    def record_and_evaluate(points):
        visited.extend(map(tuple, points))
        return exact(points)

    best = fastmeta.minimize(
        record_and_evaluate, exact.bounds, "dbo", population=30, generations=50, vectorized=True, rng=0
    )
    distinct = list(dict.fromkeys(visited))
    sample, peer = distinct[:: len(distinct) // SAMPLED_POINT_COUNT], create_scipy_objective(*scaled)
    np.testing.assert_allclose([peer(point) for point in sample], exact(sample), rtol=1e-4)

    def measure_point_seconds(function):
        timings = [measure_seconds(lambda: [function(point) for point in sample]) for _ in range(2)]
        return min(timings) / len(sample)

    scipy_seconds = measure_point_seconds(peer)
    sklearn_seconds = measure_point_seconds(lambda point: compute_kernel_ridge_error(*scaled, point))
    fastmeta_seconds = min(
        measure_seconds(functools.partial(fastmeta.objectives.lssvm(*scaled), sample)) for _ in range(2)
    )
    fastmeta_seconds /= len(sample)
    record_metric(
        "x SciPy, one exact evaluation",
        scipy_seconds / fastmeta_seconds,
        note=f"{fastmeta_seconds * 1e3:.3g} ms against {scipy_seconds * 1e3:.3g} ms",
    )
    model = fastmeta.DBOLSSVM(cv="loo", random_state=0)
    peers = {
        "SciPy Cholesky loop": scipy_seconds * len(distinct),
        "KernelRidge, 5 folds": sklearn_seconds * len(distinct),
    }
    compare_speed(lambda: model.fit(X, y), peers, dict(zip(peers, (2, 25), strict=True)), rounds=1)
    record_metric("of the exact search's error", exact(model.search_result_.x) / best.fun, 1.01, at_most=True)


@pytest.mark.parametrize("row_count", [277, 1000])
def test_search_against_himalaya(record_metric, row_count):
    """himalaya shares one eigendecomposition among 17 penalties, for each of 13 widths and 5 folds."""
    himalaya = pytest.importorskip("himalaya.kernel_ridge")
    X, y = map(standardize_columns, simulate_task("same_day", row_count + 500))
    (train, test), fits = ((X[:row_count], y[:row_count]), (X[row_count:], y[row_count:])), []

    def fit_width_grid():
        for width in np.logspace(-2, 4, 13):
            settings = {"kernel": "rbf", "kernel_params": {"gamma": 0.5 / width}, "fit_intercept": True}
            fits.append(himalaya.KernelRidgeCV(np.logspace(-6, 2, 17), cv=5, **settings).fit(*train))

    model = fastmeta.DBOLSSVM(random_state=0)
    peer_seconds = measure_seconds(fit_width_grid)
    fastmeta_seconds = min(measure_seconds(lambda: model.fit(*train)) for _ in range(2))
    peer = max(fits, key=lambda fit: float(fit.cv_scores_[0]))
    errors = [np.abs(fitted.predict(test[0]) - test[1]).mean() for fitted in (model, peer)]
    record_metric(
        "x KernelRidgeCV grid",
        peer_seconds / fastmeta_seconds,
        note=f"{fastmeta_seconds:.3g} s against {peer_seconds:.3g} s",
    )
    record_metric("of its test error", errors[0] / errors[1])


@pytest.mark.parametrize("method_name", ["fit", "predict"])
@pytest.mark.parametrize(("row_count", "input_count"), [(201, 1), (1003, 6), (3001, 13), (1003, 200)])
def test_untuned_model_speed(compare_speed, row_count, input_count, method_name):
    """The peer computes no leave-one-out residuals, so fastmeta skips them too."""
    train = simulate_regression(row_count, input_count)
    arguments = train if method_name == "fit" else simulate_regression(10_001, input_count)[:1]
    models = (
        fastmeta.LSSVM(gamma=10, leave_one_out=False),
        KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5 / input_count),
    )
    run_fastmeta, run_peer = (
        functools.partial(getattr(model.fit(*train), method_name), *arguments) for model in models
    )
    compare_speed(run_fastmeta, {"KernelRidge": run_peer}, 2)


@pytest.mark.parametrize("input_count", [3, 13, 200])
def test_landmark_fit(compare_speed, input_count):
    train = simulate_regression(50_001, input_count)
    model = fastmeta.LSSVM(gamma=10, landmarks=512).fit(*train)
    peer = make_pipeline(Nystroem(gamma=0.5 / input_count, n_components=model.n_landmarks_), Ridge(0.1))
    compare_speed(lambda: model.fit(*train), {"Nystroem and Ridge": lambda: peer.fit(*train)}, 2, rounds=3)


@pytest.mark.parametrize(("table", "gamma", "sigma2"), [("kin8nm", 50, 7), ("power", 10, 0.2)])
def test_error_past_the_exact_limit(data_dir, record_metric, table, gamma, sigma2):
    rows = np.random.default_rng(1).permutation(np.loadtxt(data_dir / "tables" / f"{table}.txt"))
    X, y, errors = rows[:, :-1], rows[:, -1], {}
    for row_count in (4000, 4001, len(y) - 1500):
        model = fastmeta.LSSVM(gamma=gamma, sigma2=sigma2, leave_one_out=False)
        errors[row_count] = np.abs(
            model.fit(X[:row_count], y[:row_count]).predict(X[-1500:]) - y[-1500:]
        ).mean()
    for row_count in list(errors)[1:]:
        record_metric(
            f"of the MAE on 4,000 rows, on {row_count:,}",
            errors[row_count] / errors[4000],
            1.005,
            at_most=True,
        )
