import os
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmeta.kernels.lssvm.kernel_functions import LAPLACE, MATERN_32
from fastmeta.models.lssvm.learnt import model as model_module
from fastmeta.models.lssvm.learnt.members import MEMBERS, select_members
from fastmeta.models.lssvm.learnt.model import solve_kernel
from fastmeta.models.lssvm.learnt.objective import EvidenceObjective
from fastmeta.models.lssvm.learnt.parameters import KernelSpec, ParameterLayout
from fastmeta.models.lssvm.learnt.table import build_table
from fastmeta.models.lssvm.learnt.tuning import tune_kernel
from fastmeta.models.persistence.encoding import decode_value, encode_value
from tests.reference.evidence import predict_moments

SPECS = MEMBERS | {
    "tied": KernelSpec(LAPLACE, ("rank",), ard=False),
    "everything": KernelSpec(
        MATERN_32, ("warp", "standard"), indicators=True, projected=True, modulated=True, heteroscedastic=True
    ),
}


def simulate_table(row_count, seed=0):
    """A smooth input, one with three levels, an irrelevant one and a constant one; two outputs."""
    rng = np.random.default_rng(seed)
    X = np.c_[
        rng.normal(size=row_count),
        rng.integers(3, size=row_count),
        rng.normal(size=row_count),
        np.full(row_count, 7.0),
    ]
    signal = np.sin(2 * X[:, 0]) + (X[:, 1] == 1)
    return X, np.c_[signal, 100 - 20 * signal] + rng.normal(0, [0.1, 2.0], (row_count, 2))


@pytest.fixture
def reduce_row_limits(monkeypatch):
    for name, value in {"MAX_EXACT_ROWS": 200, "CELL_ROWS": 128, "LANDMARK_COUNT": 32}.items():
        monkeypatch.setattr(model_module, name, value)


@pytest.mark.parametrize("name", SPECS)
def test_each_chain_rule_matches_finite_differences(name):
    rng = np.random.default_rng(0)
    table = build_table(*simulate_table(37), rng.uniform(0.5, 3.0, 37))
    layout = ParameterLayout(table, SPECS[name])
    objective, x = EvidenceObjective(table, layout, np.arange(37)), rng.normal(layout.start, 0.3)

    def compute_cost(point):
        return objective.compute_cost(layout.decode_point(point)) + layout.evaluate_prior(point)[0]

    cost, gradient = objective.differentiate_cost(layout.decode_point(x))
    prior_cost, prior_gradient = layout.evaluate_prior(x)
    expected = [(compute_cost(x + step) - compute_cost(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert cost + prior_cost == pytest.approx(compute_cost(x))
    assert_allclose(gradient + prior_gradient, expected, rtol=1e-5, atol=1e-5)


def test_predictions_variances_and_residuals_match_dense_solves():
    (X, Y), queries = simulate_table(25), simulate_table(9, seed=1)[0]
    table = build_table(X, Y, np.linspace(1, 3, 25))
    model, residuals, variances, _ = solve_kernel(table, tune_kernel(table, SPECS["everything"]))
    kernel = model.kernel
    gains, noise_factors = kernel.compute_row_factors(X)
    features, targets = kernel.feature_map.transform(X), (table.Y - kernel.offsets) / gains[:, None]

    def predict_densely(rows, inputs):
        noise = (noise_factors / (kernel.gamma * table.weights))[rows]
        mean, variance = predict_moments(
            features[rows], targets[rows], kernel.similarity, noise, kernel.feature_map.transform(inputs)
        )
        gain, noise_factor = kernel.compute_row_factors(inputs)[:, :, None]
        variance = gain**2 * (variance[:, None] + noise_factor / kernel.gamma) * model.scales
        return table.y_scaler.inverse_transform(kernel.offsets + gain * mean), variance

    assert_allclose(
        [model.predict(queries)[0], model.predict_variance(queries)], predict_densely(slice(None), queries)
    )
    for count in (1, 2, 3):
        assert_array_equal(model.predict(queries[-count:]), model.predict(queries)[:, -count:])
    for row in (0, 11, 24):
        mean, variance = predict_densely(np.arange(25) != row, X[[row]])
        assert_allclose([residuals[0, row], variances[row]], [Y[row] - mean[0], variance[0]])


@pytest.mark.usefixtures("reduce_row_limits")
@pytest.mark.parametrize("row_count", [150, 700])
@pytest.mark.parametrize("name", ["composite", "warped"])
def test_a_member_nears_the_noise_on_any_thread_count_and_is_storable(name, row_count):
    table, (queries, expected) = build_table(*simulate_table(row_count)), simulate_table(500, seed=1)
    spec = MEMBERS[name]._replace(max_cell_rows=160)
    fit, threaded = (
        solve_kernel(table, tune_kernel(table, spec, n_jobs=count), n_jobs=count) for count in (1, 3)
    )
    predictions, variances = fit.model.predict(queries), fit.model.predict_variance(queries)
    assert (np.sqrt(np.mean((predictions - expected) ** 2, axis=1)) < [0.14, 2.8]).all()
    assert np.mean((predictions[0] - expected) ** 2 / variances) == pytest.approx(1, abs=0.3)
    assert fit.model.relevances[2] < 0.05 < fit.model.relevances[:2].min()
    assert fit.model.relevances[3] == 0
    arrays = {}
    loaded = decode_value(encode_value(threaded.model, arrays), arrays, 2)
    assert_array_equal(loaded.predict(queries, n_jobs=2), predictions)
    assert_array_equal(loaded.predict_variance(queries, n_jobs=2), variances)


def test_copies_and_constant_inputs_change_nothing():
    X, Y = simulate_table(60)
    rows = np.r_[np.arange(60), np.arange(20), np.zeros(100, int)]
    tables = build_table(X[:, :3], Y), build_table(X[rows], Y[rows])
    plain, copied = (solve_kernel(table, tune_kernel(table, MEMBERS["isotropic"])) for table in tables)
    assert_allclose(copied.residuals, plain.residuals[:, rows], atol=1e-3)


def test_the_robust_variant_resists_outlying_targets():
    (X, Y), (queries, expected) = simulate_table(200), simulate_table(300, seed=1)
    Y[::40] += [5, 100]
    table = build_table(X, Y)
    predictions = solve_kernel(table, tune_kernel(table, MEMBERS["projected"])).model.predict(queries)
    plain_error, robust_error = np.abs(predictions - expected)[..., 0].mean(axis=1)
    assert robust_error < 0.9 * plain_error


@pytest.mark.parametrize("level_count", [1, 2])
def test_a_table_of_one_or_two_distinct_rows_gives_their_means(level_count):
    X = np.arange(30.0)[:, None] % level_count
    Y = np.c_[5 * X + np.random.default_rng(0).normal(0, 0.1, (30, 1)), np.full(30, 2.0)]
    table = build_table(X, Y)
    for spec in select_members(table).values():
        fit = solve_kernel(table, tune_kernel(table, spec))
        assert_allclose(fit.model.predict(X)[0], np.c_[5 * X, Y[:, 1]], atol=0.1)
        assert np.isfinite([fit.residuals[0], fit.variances]).all()


def test_members_with_more_parameters_than_rows_are_left_out():
    assert list(select_members(build_table(*simulate_table(15)))) == ["composite", "isotropic"]
    assert list(select_members(build_table(*simulate_table(200)))) == list(MEMBERS)


def test_a_passed_deadline_stops_tuning():
    table = build_table(*simulate_table(700))
    tuned = tune_kernel(table, MEMBERS["composite"], deadline=time.monotonic())
    assert_array_equal(tuned.result.x, tuned.layout.start)


def test_bits_do_not_depend_on_blas_threads():
    script = """if True:
        import numpy as np, threadpoolctl, scipy.optimize
        from fastmeta.models.lssvm.learnt import members, table, tuning
        X = np.random.default_rng(0).normal(size=(100, 20))
        rows, results = table.build_table(X, np.sin(X[:, :1] + X[:, 1:2])), set()
        for count in (1, 2):
            with threadpoolctl.threadpool_limits(count):
                results.add(tuning.tune_kernel(rows, members.MEMBERS["projected"]).result.x.tobytes())
        assert len(results) == 1
    """
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}, check=True)
