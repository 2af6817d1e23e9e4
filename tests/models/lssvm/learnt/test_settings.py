"""Learnt kernels through ``LSSVM``."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmeta
from fastmeta import LSSVM
from fastmeta.optimizers import METHODS
from tests.reference.evidence import compute_evidence_cost
from tests.reference.lssvm import predict

SMALL_SEARCH = {"population": 8, "generations": 2, "random_state": 0}


def simulate_table(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 4))
    return X, np.sin(2 * X[:, 0]) + (X[:, 1] > 0) + rng.normal(0, 0.05, row_count)


(X, y), (QUERIES, EXPECTED) = simulate_table(150), simulate_table(400, seed=1)


def measure_error(model, queries=QUERIES):
    return np.sqrt(np.mean((model.predict(queries) - EXPECTED) ** 2))


@pytest.mark.filterwarnings("ignore:.*so it ignores cv")
@parametrize_with_checks([LSSVM("composite", ard=True, input_transform="rank")])
def test_a_learnt_kernel_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transform", [None, "rank", "blend", "warp", "auto"])
@pytest.mark.parametrize("kernel", ["matern", "laplace", "composite"])
def test_a_learnt_kernel_beats_the_shared_rbf_and_round_trips(kernel, transform, tmp_path):
    model = LSSVM(kernel, ard=True, input_transform=transform).fit(X, y)
    assert measure_error(model) < 0.6 * measure_error(LSSVM().fit(X, y))
    assert model.input_relevances_[:2].sum() > 0.9
    fastmeta.save(model, path := tmp_path / "model.npz")
    assert_array_equal(fastmeta.load(path).predict_interval(QUERIES), model.predict_interval(QUERIES))


@pytest.mark.parametrize(("kernel", "kind"), [("matern32", 3), ("matern52", 4), ("laplace", 5)])
def test_the_reported_widths_give_the_model_and_minimize_the_evidence(kernel, kind):
    model = LSSVM(kernel).fit(X, y)
    mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
    inputs, queries = (X - mean) / deviation, (QUERIES - mean) / deviation
    expected = predict(inputs, y[:, None], (kind, model.sigma2_, 1), model.gamma_, queries)[:, 0]
    assert_allclose(model.predict(QUERIES), expected, atol=1e-7)
    assert_allclose(
        LSSVM(kernel, model.gamma_, model.sigma2_).fit(X, y).predict(QUERIES), expected, atol=1e-7
    )
    prior_log_rate = -np.log(4) if kernel == "laplace" else -0.5 * np.log(4) - 0.3
    low, best, high = (
        compute_evidence_cost(
            inputs, y[:, None], (kind, model.sigma2_ * factor, 1), np.full(150, 1 / model.gamma_)
        )
        + (0.5 * np.log(model.sigma2_ * factor) + prior_log_rate) ** 2 / 8
        for factor in (0.9, 1, 1.1)
    )
    assert best < min(low, high)


@pytest.mark.parametrize("method", METHODS)
def test_any_method_picks_a_start(method):
    model = LSSVM("matern", ard=True, input_transform="auto", search=method, **SMALL_SEARCH).fit(
        X[:80], y[:80]
    )
    assert measure_error(model) < 0.3
    assert model.n_evaluations_ > len(model.search_result_.history)


def test_the_search_chooses_the_smoothness():
    settings = {"search": "dbo", "population": 10, "generations": 5, "random_state": 0}
    kernels = [
        LSSVM("matern", **settings).fit(X[:, :2], target).kernel_ for target in (np.sin(2 * X[:, 0]), y)
    ]
    assert kernels == ["Matérn 5/2 on standard", "Matérn 3/2 on standard"]


def test_a_seed_gives_the_same_bits_for_any_n_jobs_on_cells_and_several_outputs():
    serial, threaded = (
        LSSVM("composite", search="dbo", ard=True, search_rows=60, n_jobs=count, **SMALL_SEARCH).fit(
            X, np.c_[y, X[:, 2]]
        )
        for count in (1, 3)
    )
    assert_array_equal(serial.predict_interval(QUERIES), threaded.predict_interval(QUERIES))
    assert serial.input_relevances_.argmax(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize("settings", [{"kernel": "composite"}, {"kernel": "poly"}, {"sigma2": 2.0}])
def test_ranks_ignore_a_monotone_transform(settings):
    plain, cubed = (
        LSSVM(**settings, input_transform="rank", gamma=50).fit(inputs, y) for inputs in (X, np.sinh(X / 2))
    )
    assert_allclose(plain.predict(X), cubed.predict(np.sinh(X / 2)), atol=1e-4)


def test_given_values_and_ranges_are_kept():
    model = LSSVM("composite", gamma=30, sigma2=[1, 2, 3, 4, 5]).fit(np.c_[np.ones(150), X], y)
    assert (model.gamma_, model.sigma2_.tolist()) == (30, [1, 2, 3, 4, 5])
    assert_allclose(model.feature_map_.rates[0][:, 0] ** -2, [2, 3, 4, 5])
    model = LSSVM("matern", ard=True, gamma_range=(1, 5), sigma2_range=(1, 9)).fit(X, y)
    assert_allclose([model.gamma_, model.sigma2_.max()], [5, 9])


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_copies_a_constant_input_and_an_extreme_cell_do_not_mislead():
    damaged, rows = X.copy(), np.tile(np.arange(150), 3)
    damaged[7, 0] = 1e9
    clean = LSSVM("composite", ard=True).fit(X, y)
    model = LSSVM("composite", ard=True).fit(np.c_[damaged, np.ones(150)][rows], y[rows])
    assert measure_error(model, np.c_[QUERIES, np.ones(400)]) < 1.2 * measure_error(clean)


@pytest.mark.parametrize("copy_count", [2, 5])
def test_jittered_copies_mislead_neither_the_fit_nor_its_intervals(copy_count):
    rng = np.random.default_rng(2)
    inputs = np.tile(X, (copy_count, 1)) + rng.normal(0, 1e-4, (150 * copy_count, 4))
    noisy, new_targets = y + rng.normal(0, 0.3, 150), EXPECTED + rng.normal(0, 0.3, 400)
    clean, model = (
        LSSVM("matern", ard=True).fit(*table) for table in ((X, noisy), (inputs, np.tile(noisy, copy_count)))
    )
    assert measure_error(model) < 1.1 * measure_error(clean)
    lower, upper = model.predict_interval(QUERIES).T
    assert np.mean((lower <= new_targets) & (new_targets <= upper)) == pytest.approx(0.8, abs=0.08)


def test_another_cv_uses_the_search_alone_or_else_warns():
    assert LSSVM("laplace", search="dbo", cv=3, **SMALL_SEARCH).fit(X, y).kernel_ is None
    with pytest.warns(UserWarning, match="kernel='composite' .* ignores scaling and cv"):
        LSSVM("composite", cv=3, scaling=None).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "poly", "input_transform": "warp"}, "input_transform='warp' .* kernel='poly'"),
        ({"input_transform": "log"}, "input_transform must be one of .* got 'log'"),
        ({"kernel": "matern", "gamma_range": (2, 1)}, "gamma_range must be"),
    ],
)
def test_invalid_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LSSVM(**settings).fit(X, y)
