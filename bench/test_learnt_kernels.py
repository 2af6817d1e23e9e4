"""Learnt LSSVM kernels: speed in CPU time, what the search adds, errors, interval coverage and tall tables.

FASTMETA_SEEDS lists the splits (1000 to 1004 by default, which chose no default; 0 and 1 did).
FASTMETA_MAX_ROWS limits the training rows of the ablation and of the coverage, and FASTMETA_TALL_ROWS sets
those of the tall tables.
"""

import os
import time

import numpy as np
import pytest
from scipy.linalg import blas, lapack
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import train_test_split

import fastmeta
from bench.simulated import simulate_regression
from bench.tables import REGRESSION_TABLES, load_table
from fastmeta import LSSVM, air
from fastmeta.kernels import RBF
from fastmeta.models.lssvm.learnt.objective import EvidenceObjective
from fastmeta.models.lssvm.learnt.parameters import KernelSpec, ParameterLayout
from fastmeta.models.lssvm.learnt.table import build_table

SEEDS = [int(seed) for seed in os.environ.get("FASTMETA_SEEDS", "1000,1001,1002,1003,1004").split(",")]
MAX_ROWS = int(os.environ.get("FASTMETA_MAX_ROWS", "300"))
TALL_ROWS = int(os.environ.get("FASTMETA_TALL_ROWS", "20000"))
COMPOSITE = {"kernel": "composite", "ard": True, "input_transform": "blend"}

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")


def measure_cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def iter_splits(data_dir, name):
    X, y = load_table(data_dir, name)
    for seed in SEEDS:
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
        yield seed, X_train[:MAX_ROWS], y_train[:MAX_ROWS], X_test[:1000], y_test[:1000]


def create_evidence(X, y, term_count):
    """(our cost and gradient as a function of the parameters, their start, the standardized X and y)."""
    table = build_table(X, y[:, None])
    layout = ParameterLayout(table, KernelSpec(RBF, ("standard",) * term_count))
    objective = EvidenceObjective(table, layout, np.arange(len(table.X)))
    inputs = layout.basis.scaler.transform(table.X)
    return lambda x: objective.differentiate_cost(layout.decode_point(x)), layout.start, inputs, table.Y[:, 0]


def create_scipy_evidence(X, y, term_count):
    """Differences once, one packed triangle throughout, buffers reused, and dpotrf and dpotri in place."""
    row_count = len(y)
    left, right = np.tril_indices(row_count)
    is_upper = np.tri(row_count, dtype=bool)  # of the transposed matrix, in the order of the pairs
    diagonal, differences = np.flatnonzero(left == right), np.ascontiguousarray((X[left] - X[right]).T)
    distances = [0.5 * differences**2, np.abs(differences)][:term_count]
    powers = np.array([[2.0], [1.0]])[:term_count]
    terms, right_hand_sides = np.empty((term_count, len(left))), np.c_[np.ones(row_count), y]
    matrix = np.zeros((row_count, row_count), order="F")

    def evaluate_evidence(x):
        rates = np.exp(powers * x[:-term_count].reshape(term_count, -1))
        amplitudes, noise = np.exp(np.append(0.0, x[-term_count:-1])), np.exp(x[-1])
        for term, rate, distance in zip(terms, rates, distances, strict=True):
            np.exp(np.dot(-rate, distance, out=term), out=term)
        matrix.T[is_upper] = amplitudes @ terms if term_count > 1 else terms[0]
        matrix.flat[:: row_count + 1] += noise
        factor, _ = lapack.dpotrf(matrix, overwrite_a=1, clean=0)
        h, solved = lapack.dpotrs(factor, right_hand_sides)[0].T
        alpha = solved - h * solved.sum() / h.sum()
        scale = alpha @ y / (row_count - 1)
        log_volume = 2.0 * np.log(factor.diagonal()).sum() + np.log(h.sum())
        weights = lapack.dpotri(factor, overwrite_c=1)[0].T[is_upper]
        weights = blas.dspr(row_count, -1.0 / h.sum(), h, weights, overwrite_ap=1)
        weights = blas.dspr(row_count, -1.0 / scale, alpha, weights, overwrite_ap=1)
        weights[diagonal] *= 0.5
        np.multiply(terms, weights, out=terms)
        by_rates = np.array([distance @ term for distance, term in zip(distances, terms, strict=True)])
        gradient = np.r_[
            -(by_rates * rates * powers * amplitudes[:, None]).ravel(),
            amplitudes[1:] * terms[1:].sum(axis=1),
            noise * weights[diagonal].sum(),
        ]
        return 0.5 * ((row_count - 1) * np.log(scale) + log_volume), gradient

    return evaluate_evidence


@pytest.mark.parametrize("input_count", [5, 10, 30])
@pytest.mark.parametrize("row_count", [100, 250, 420, 800])
def test_evidence_and_gradient(record_metric, row_count, input_count):
    evaluate_ours, x, X, y = create_evidence(*simulate_regression(row_count, input_count), 2)
    evaluate_peer, square = create_scipy_evidence(X, y, 2), np.ones((row_count, row_count))
    np.testing.assert_allclose(np.append(*evaluate_ours(x)), np.append(*evaluate_peer(x)), atol=1e-7)
    calls = lambda: evaluate_ours(x), lambda: evaluate_peer(x), lambda: square @ square
    ours, peer, product = np.min(
        [list(map(measure_cpu_seconds, calls)) for _ in range(4000 // row_count)], axis=0
    )
    # The factor and the inverse take half the operations of the product, which limits the ratio of any code.
    note = f"{ours * 1e3:.3g} ms against {peer * 1e3:.3g} ms; limit at dgemm's rate {2 * peer / product:.2g}"
    record_metric("x NumPy and LAPACK", peer / ours, 3, note=note)


class LaplaceKernel(kernels.RBF):
    """exp(-‖Δ / length_scale‖₁), which scikit-learn lacks. The differences are computed once."""

    def __call__(self, X, Y=None, eval_gradient=False):
        if not hasattr(self, "differences"):
            self.differences = np.abs(X[:, None] - X)
        rates = 1 / np.asarray(self.length_scale)
        matrix = np.exp(self.differences @ -rates)
        if not eval_gradient:
            return matrix
        gradient = self.differences * rates
        gradient *= matrix[:, :, None]
        return matrix, gradient


def trace_descent(evaluate, start, bounds):
    """(CPU seconds, point) after each evaluation of L-BFGS-B."""
    trace, start_time = [], time.process_time()

    def evaluate_and_record(x):
        result = evaluate(x)
        trace.append((time.process_time() - start_time, x.copy()))
        return result

    minimize(evaluate_and_record, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return trace


@pytest.mark.parametrize("name", ["concrete", "kin8nm"])
def test_composite_fit(data_dir, record_metric, name):
    """From one start, the time until each is within a nat of the worse of the two optima."""
    _, X_train, y_train, _, _ = next(iter_splits(data_dir, name))
    evaluate_ours, start, X, y = create_evidence(X_train, y_train, 2)
    values, count, traces = np.exp(start), X.shape[1], {}
    kernel = (
        kernels.ConstantKernel() * kernels.RBF(1 / values[:count])
        + kernels.ConstantKernel(values[-2]) * LaplaceKernel(1 / values[count:-2])
        + kernels.WhiteKernel(values[-1])
    )

    def optimize_peer(evaluate, theta, bounds):
        trace = trace_descent(evaluate, theta, bounds)
        traces["peer"] = [
            (seconds, np.r_[-t[1 : count + 1], -t[count + 2 : -1], t[[count + 1, -1]] - t[0]])
            for seconds, t in trace
        ]
        return trace[-1][1], 0.0

    peer_seconds = measure_cpu_seconds(
        lambda: GaussianProcessRegressor(kernel, optimizer=optimize_peer).fit(X, y)
    )
    evaluate_ours(start)
    unit = 10 / len(y)
    traces["ours"] = trace_descent(
        lambda x: tuple(unit * part for part in evaluate_ours(x)), start, [(-14, 8)] * len(start)
    )
    costs = {key: np.array([evaluate_ours(x)[0] for _, x in trace]) for key, trace in traces.items()}
    goal = max(map(np.nanmin, costs.values())) + 1
    ours, peer = (traces[key][np.argmax(costs[key] <= goal)][0] for key in ("ours", "peer"))
    record_metric("x scikit-learn, same evidence", peer / ours, 10, note=f"{ours:.3g} s against {peer:.3g} s")
    model = LSSVM("composite", ard=True).fit(X_train, y_train)
    seconds = measure_cpu_seconds(lambda: model.fit(X_train, y_train))
    gap = evaluate_ours(model.search_result_.x)[0] - np.nanmin(costs["peer"])
    note = (
        f"{seconds:.3g} s against {peer_seconds:.3g} s; with its prior, the cost differs by {gap:+.1f} nats"
    )
    record_metric("x scikit-learn, whole fit", peer_seconds / seconds, 10, note=note)


def test_search_ablation(data_dir, record_metric):
    variants = {
        "gradient alone": {},
        "DBO 12 x 10": {"search": "dbo", "population": 12, "generations": 10},
        "random 12 x 10": {"search": "random", "population": 12, "generations": 10},
        "DBO 30 x 50": {"search": "dbo"},
    }
    rows = []
    for name in REGRESSION_TABLES:
        for seed, X, y, X_test, y_test in iter_splits(data_dir, name):
            rows.append([])
            for settings in variants.values():
                model, start = LSSVM(**COMPOSITE, **settings, random_state=seed), time.process_time()
                seconds = model.fit(X, y) and time.process_time() - start
                log_error = 0.5 * np.log(np.mean((model.predict(X_test) - y_test) ** 2))
                rows[-1].append([log_error, (len(y) - 1) / 2 * np.log(model.search_result_.fun), seconds])
    log_errors, costs, seconds = np.transpose(rows, (2, 1, 0))
    for index, label in enumerate(variants):
        log_ratios, gains = log_errors[index] - log_errors[0], costs[0] - costs[index]
        note = (
            f"± {log_ratios.std(ddof=1) / np.sqrt(len(rows)):.3f}; gains over a nat in "
            f"{np.sum(gains > 1)} of {len(rows)} fits, loses in {np.sum(gains < -1)}; "
            f"{seconds[index].mean():.2f} s"
        )
        record_metric(f"RMSE ratio: {label}", np.exp(log_ratios.mean()), note=note)


def test_errors_and_coverage(data_dir, record_metric):
    models = {
        "untuned": LSSVM(),
        "DBO-LSSVM": fastmeta.DBOLSSVM(random_state=0),
        "matern": LSSVM("matern", ard=True),
        "composite": LSSVM(**COMPOSITE),
        "warped composite": LSSVM(**COMPOSITE | {"input_transform": "warp"}),
    }
    rows = []
    for name in REGRESSION_TABLES:
        for _, X, y, X_test, y_test in iter_splits(data_dir, name):
            baseline = np.mean((fastmeta.MLR().fit(X, y).predict(X_test) - y_test) ** 2)
            rows.append([])
            for model in models.values():
                errors = np.abs(model.fit(X, y).predict(X_test) - y_test)
                half_widths = [
                    np.diff(model.predict_interval(X_test, level))[:, 0] / 2 for level in (0.8, 0.95)
                ]
                rows[-1].append(
                    [0.5 * np.log(np.mean(errors**2) / baseline), *np.mean(errors <= half_widths, axis=1)]
                )
    for label, (log_ratio, *coverages) in zip(models, np.mean(rows, axis=0), strict=True):
        record_metric(f"RMSE over linear: {label}", np.exp(log_ratio))
        for level, coverage in zip((0.8, 0.95), coverages, strict=True):
            note = f"covers {coverage:.1%}"
            record_metric(f"points from {level:.0%}: {label}", 100 * abs(coverage - level), 3, True, note)


def test_same_day_in_chengdu(data_dir, record_metric):
    days = air.read(data_dir / "chengdu_official_2014_2022.csv", start="2021-03-01", end="2022-03-31")
    task = air.tasks.same_day(days)
    models = {
        "composite": LSSVM("composite", ard=True),
        "warped composite": LSSVM("composite", ard=True, input_transform="warp"),
        "warped matern": LSSVM("matern", ard=True, input_transform="warp"),
        "linear": fastmeta.MLR(),
    }
    splits = [train_test_split(task.X, task.y, test_size=0.3, random_state=seed) for seed in SEEDS]
    for label, model in models.items():
        errors = [np.abs(model.fit(X, y).predict(X_test) - y_test).mean() for X, X_test, y, y_test in splits]
        record_metric(f"MAE: {label}", np.mean(errors), 1.3385 if "warped" in label else None, at_most=True)


@pytest.mark.parametrize("table", ["noisy", "quadratic", "rough"])
def test_tall_table(record_metric, table):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(TALL_ROWS + 2000, {"noisy": 13, "quadratic": 40, "rough": 3}[table]))
    if table == "noisy":
        y, model = X[:, 0] + np.sin(X[:, 1]) + rng.normal(0, 0.5, len(X)), LSSVM(gamma=10, sigma2=13)
    elif table == "quadratic":
        y = np.sum((X @ rng.normal(0, 1 / 40, (40, 40))) * X, axis=1) + rng.normal(0, 0.02, len(X))
        model = LSSVM(gamma=1e5, sigma2=400)
    else:
        y, model = np.sin(4 * X).prod(axis=1) + rng.normal(0, 0.05, len(X)), LSSVM(gamma=50, sigma2=0.12)
    for count in (6000, 6001, TALL_ROWS):
        seconds = measure_cpu_seconds(
            lambda count=count: model.set_params(leave_one_out=False).fit(X[:count], y[:count])
        )
        note = f"{seconds:.3g} s; {model.n_landmarks_} landmarks; cells: {model.cells_ is not None}"
        record_metric(
            f"MAE at {count:,} rows", np.abs(model.predict(X[-2000:]) - y[-2000:]).mean(), note=note
        )
