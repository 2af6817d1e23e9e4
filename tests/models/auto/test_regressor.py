import _thread
import pickle
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmeta import AutoRegressor, load, save
from fastmeta.models.auto import scheduler
from tests.models.test_baselines import SHAPES, measure_error_ratio

X_ALL, Y_ALL = make_friedman1(2150, 6, noise=0.5, random_state=0)
X, y, X_TEST, Y_TEST = X_ALL[:150], Y_ALL[:150], X_ALL[150:], Y_ALL[150:]


def fit_model(X, y, sample_weight=None, **parameters):
    return AutoRegressor(**{"random_state": 0} | parameters).fit(X, y, sample_weight)


def compute_rmse(model, X=X_TEST, y=Y_TEST):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def compute_coverage(model, X, y, confidence):
    lower, upper = model.predict_interval(X, confidence).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture(scope="module")
def model():
    return fit_model(X, y, n_jobs=1)


@pytest.mark.usefixtures("shorten_tuning")
@parametrize_with_checks([AutoRegressor(search=None, n_jobs=1)])
def test_the_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_error_stays_near_ridge_regression():
    seeds = [seed for seed, (row_count, _) in enumerate(SHAPES) if row_count <= 300]
    ratios = {seed: measure_error_ratio(AutoRegressor, seed) for seed in seeds}
    assert max(ratios.values()) < 1.5, ratios
    assert np.mean(list(ratios.values())) < 1.1, ratios


def test_a_nonlinear_table_is_fitted_near_its_noise(model):
    assert compute_rmse(model) < 0.8 < compute_rmse(LinearRegression().fit(X, y)) / 3
    assert model.validation_errors_[0] == pytest.approx(compute_rmse(model), rel=0.3)
    assert sum(member["weight"] for member in model.members_) == pytest.approx(1)


def test_threads_and_an_unreached_time_limit_change_no_bit(model, monkeypatch):
    monkeypatch.setattr(scheduler, "FALLBACK_ROWS", {"fallback": 30})
    other = fit_model(X, y, n_jobs=3, max_time=600)
    np.testing.assert_array_equal(other.predict_interval(X_TEST), model.predict_interval(X_TEST))
    assert not other.timed_out_


def test_a_prediction_does_not_depend_on_the_other_rows(model):
    np.testing.assert_array_equal(model.predict(X_TEST[-1:]), model.predict(X_TEST)[-1:])


@pytest.mark.parametrize("power", [-900, 900])
def test_predictions_are_invariant_to_extreme_units(model, power):
    unit = 2.0**power
    predictions = fit_model(X * unit, y * unit).predict(X_TEST * unit) / unit
    np.testing.assert_allclose(predictions, model.predict(X_TEST), rtol=1e-12)


def test_a_saved_model_gives_the_same_results(model, tmp_path):
    save(model, tmp_path / "model.npz")
    for loaded in (load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(loaded.predict_interval(X_TEST), model.predict_interval(X_TEST))
        assert loaded.describe() == model.describe()


def test_a_file_with_inconsistent_shapes_is_refused(model, tmp_path):
    damaged = pickle.loads(pickle.dumps(model))
    damaged.input_columns_ = damaged.input_columns_[1:]
    save(damaged, tmp_path / "model.npz")
    with pytest.raises(ValueError, match="inconsistent"):
        load(tmp_path / "model.npz")


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_intervals_cover_at_their_confidence(model, confidence):
    # Two standard errors of a quantile of 150 scores.
    tolerance = 2 * np.sqrt(confidence * (1 - confidence) / len(y))
    assert compute_coverage(model, X_TEST, Y_TEST, confidence) == pytest.approx(confidence, abs=tolerance)


def test_importances_match_the_total_sobol_effects(model):
    # Of Friedman's function: the total variances 6.4, 6.4, 2.2, 8.3, 2.1 and 0.
    np.testing.assert_allclose(model.feature_importances_, [0.25, 0.25, 0.09, 0.33, 0.08, 0], atol=0.05)


def test_a_frame_with_a_category_and_gaps_is_described_by_its_own_columns():
    frame = pd.DataFrame(
        {"dose": X[:, 0], "constant": 1.0, "site": np.resize(list("abc"), 150), "noise": X[:, 1]}
    )
    target = pd.Series(frame["dose"] + frame["site"].map({"a": 0, "b": 3, "c": 1}), name="response")
    frame.loc[:4, "noise"] = np.nan
    model = fit_model(frame, target)
    assert model.score(frame, target) > 0.999
    assert "Inputs that matter: site 9" in model.describe()
    assert model.feature_importances_[[1, 3]] == pytest.approx(0, abs=1e-3)


def test_each_output_is_fitted_as_if_it_were_alone():
    Y = np.c_[y[:40], np.full(40, 0.1), X[:40, 0]]
    model = fit_model(X[:40], Y)
    assert model.predict_interval(X_TEST).shape == (len(X_TEST), 3, 2)
    np.testing.assert_array_equal(model.predict(X_TEST)[:, 0], fit_model(X[:40], y[:40]).predict(X_TEST))
    np.testing.assert_array_equal(model.predict_interval(X_TEST)[:, 1], 0.1)
    assert "output 2:" in model.describe()


def test_constant_inputs_give_the_mean_and_the_spread_of_the_target():
    model = fit_model(np.ones((2000, 6)), Y_TEST)
    np.testing.assert_allclose(model.predict(np.ones((2, 6))), Y_TEST.mean())
    assert compute_coverage(model, np.ones((150, 6)), y, 0.8) == pytest.approx(0.8, abs=0.07)
    assert model.describe().endswith("none.")


@pytest.mark.parametrize("level_count", [2, 3, 7, 40])
def test_replicates_give_their_means_and_intervals_for_one_observation(level_count):
    rng = np.random.default_rng(level_count)
    means, levels = 3 * rng.normal(size=level_count), rng.integers(level_count, size=(2, 4000))
    observed = means[levels] + rng.normal(size=levels.shape)
    model = fit_model(levels[0, :, None], observed[0])
    assert compute_rmse(model, levels[1, :, None], means[levels[1]]) < 3 * np.sqrt(level_count / 4000)
    assert compute_coverage(model, levels[1, :, None], observed[1], 0.8) == pytest.approx(0.8, abs=0.03)


def test_copies_of_rows_change_no_prediction_for_new_rows(model):
    copied = fit_model(np.tile(X, (3, 1)), np.tile(y, 3))
    np.testing.assert_array_equal(copied.predict(X_TEST), model.predict(X_TEST))
    assert compute_coverage(copied, X_TEST, Y_TEST, 0.8) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("copy_count", [2, 8])
def test_jittered_copies_are_merged_too(model, copy_count):
    rng = np.random.default_rng(0)
    rows = rng.permutation(150 * copy_count) % 150
    jittered = fit_model(X[rows] + rng.normal(0, 1e-3, (len(rows), 6)), y[rows])
    assert compute_rmse(jittered) < 1.1 * compute_rmse(model)
    assert compute_coverage(jittered, X_TEST, Y_TEST, 0.8) == pytest.approx(0.8, abs=0.07)


def test_rows_of_low_weight_barely_count():
    is_corrupted = np.arange(150) % 3 == 0
    assert compute_rmse(fit_model(X, y + 10 * is_corrupted, np.where(is_corrupted, 1e-4, 1.0))) < 1.2


def test_one_mistyped_target_is_tolerated():
    assert compute_rmse(fit_model(X, np.r_[y[:70], 1000 * y[70], y[71:]])) < 1.5


def simulate_series(seed, row_count):
    """Drifting inputs, of which only the first matters, and a slowly drifting error."""
    noise, values = np.random.default_rng(seed).normal(size=(row_count, 4)), np.zeros((row_count, 4))
    for row in range(1, row_count):
        values[row] = 0.97 * values[row - 1] + 0.25 * noise[row]
    return values[:, :3], values[:, 0] + 0.7 * values[:, 3]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_series_is_scored_on_contiguous_folds():
    X, y = simulate_series(0, 2300)
    model, baseline = fit_model(X[:300], y[:300]), LinearRegression().fit(X[:300], y[:300])
    assert model.time_ordered_ and "time series" in model.describe()
    assert compute_rmse(model, X[300:], y[300:]) < 1.15 * compute_rmse(baseline, X[300:], y[300:])
    assert compute_coverage(model, X[300:], y[300:], 0.8) > 0.65


def test_a_tall_table_refits_on_all_its_rows(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_SCORED_ROWS", 100)
    calls = []
    model = AutoRegressor(random_state=0).fit(
        X_ALL[:400], Y_ALL[:400], progress=lambda *call: calls.append(call)
    )
    assert max(model.members_, key=lambda member: member["weight"])["rows"] == 400
    assert compute_rmse(model, X_ALL[400:], Y_ALL[400:]) < 0.65
    completed, totals = zip(*calls, strict=True)
    assert completed[0] == 0 and list(completed) == sorted(completed) and set(totals) == {completed[-1]}


def test_an_expired_time_limit_leaves_ridge_regression():
    model = fit_model(X, y, max_time=1e-9)
    assert model.timed_out_ and [member["member"] for member in model.members_] == ["ridge"]
    assert compute_rmse(model) < 1.05 * compute_rmse(LinearRegression().fit(X, y))
    assert compute_coverage(model, X_TEST, Y_TEST, 0.8) == pytest.approx(0.8, abs=0.07)
    assert "max_time was reached" in model.describe()


def test_a_small_kernel_stands_in_for_members_that_time_out(monkeypatch):
    def raise_timeout(problem):
        raise TimeoutError

    select_members = scheduler.select_kernel_members
    monkeypatch.setattr(scheduler, "FALLBACK_ROWS", {"fallback": 100})
    monkeypatch.setattr(scheduler, "select_other_members", lambda problem: {})
    monkeypatch.setattr(
        scheduler,
        "select_kernel_members",
        lambda problem: {"slow": raise_timeout} if len(problem.X) > 100 else select_members(problem),
    )
    model = fit_model(X_TEST, Y_TEST, max_time=600)
    assert [(member["member"], member["rows"]) for member in model.members_] == [
        ("ridge", 2000),
        ("fallback", 100),
    ]
    assert compute_rmse(model, X, y) < 1.2


@pytest.fixture(scope="module")
def compile_tall_fit():
    """An interrupt during a compilation is lost inside LLVM's callbacks."""
    fit_model(X_ALL, Y_ALL, n_jobs=2)


@pytest.mark.usefixtures("compile_tall_fit")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupted_fit_restores_the_previous_state(model, n_jobs):
    other = pickle.loads(pickle.dumps(model)).set_params(n_jobs=n_jobs)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        other.fit(X_ALL, Y_ALL)
        time.sleep(10)
    np.testing.assert_array_equal(other.predict(X_TEST), model.predict(X_TEST))


def test_only_verbose_writes_to_a_stream_that_is_not_a_terminal(capsys):
    fit_model(X[:10], y[:10])
    assert capsys.readouterr() == ("", "")
    fit_model(X[:10], y[:10], verbose=True)
    assert "AutoRegressor" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_time", 0), ("max_time", "1"), ("n_jobs", 0), ("time_ordered", "yes"), ("search", "annealing")],
)
def test_an_invalid_parameter_raises_an_error_that_names_it(name, value):
    with pytest.raises(ValueError, match=value if name == "search" else name):
        fit_model(X, y, **{name: value})
