import inspect

import numpy as np
import pytest

from fastmeta import BP, GAACOBP, GABP, SCGBP, objectives
from tests.reference import network as reference

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 10, (200, 3))
y = 50 + 10 * np.sin(X[:, 0] / 2) + X[:, 1] + RNG.normal(0, 0.5, 200)


def predict_with_oracle(model, weights):
    return model.y_scaling_.inverse_transform(
        reference.compute_outputs(weights, model.net_, model.x_scaling_.transform(X))
    )[:, 0]


def test_an_ensemble_predicts_the_mean_of_distinct_networks():
    model = BP(4, n_networks=3, calibrate=False, random_state=0).fit(X, y)
    assert len(np.unique(model.weights_, axis=0)) == 3
    np.testing.assert_allclose(
        model.predict(X), np.mean([predict_with_oracle(model, w) for w in model.weights_], axis=0)
    )


def test_blockwise_prediction_is_bit_identical():
    model = BP(4, random_state=0, n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(model.predict(np.tile(X, (200, 1))), np.tile(model.predict(X), 200))


@pytest.mark.parametrize(("estimator_class", "squared"), [(GABP, False), (GAACOBP, True)])
def test_training_starts_from_the_searchs_best_by_the_published_fitness(estimator_class, squared):
    model = estimator_class(epochs=0, n_restarts=1, random_state=0).fit(X, y)
    objective = objectives.network(
        model.x_scaling_.transform(X), model.y_scaling_.transform(y[:, None]), squared=squared
    )
    np.testing.assert_array_equal(model.weights_[0], model.search_result_.x)
    assert model.search_result_.fun == pytest.approx(objective(model.weights_[0]), rel=1e-5)
    assert model.search_result_.history[-1] < model.search_result_.history[0]


def test_inner_epochs_evaluate_each_candidate_after_training():
    settings = {
        "trainer": "lm",
        "validation_fraction": 0,
        "generations": 2,
        "n_restarts": 1,
        "random_state": 0,
    }
    model = GABP(inner_epochs=3, epochs=3, **settings).fit(X, y)
    assert model.search_result_.fun == model.training_curve_["train"][3]
    model.set_params(fitness="absolute").fit(X, y)
    scaled = np.abs(model.predict(X) - y).sum() / model.y_scaling_.scale[0]
    assert model.search_result_.fun == pytest.approx(scaled, rel=1e-4)


def test_restarts_keep_the_best_of_the_networks_that_an_ensemble_would_average():
    settings = {"hidden": 3, "trainer": "lm", "epochs": 5, "validation_fraction": 0, "random_state": 0}
    ensemble, best = BP(n_networks=5, **settings).fit(X, y), BP(n_restarts=5, **settings).fit(X, y)
    errors = [np.mean((predict_with_oracle(ensemble, w) - y) ** 2) for w in ensemble.weights_]
    np.testing.assert_array_equal(best.weights_[0], ensemble.weights_[np.argmin(errors)])
    assert best.cost_ == ensemble.cost_


def test_monitor_records_a_curve_without_affecting_the_weights():
    unmonitored = BP(loss="squared", calibrate=False, random_state=0).fit(X[:150], y[:150])
    monitored = BP(loss="squared", calibrate=False, random_state=0).fit(
        X[:150], y[:150], monitor=(X[150:] * 1.5, y[150:])
    )
    np.testing.assert_array_equal(unmonitored.weights_, monitored.weights_)
    error = np.mean((monitored.predict(X[150:] * 1.5) - y[150:]) ** 2) / monitored.y_scaling_.scale[0] ** 2
    assert monitored.training_curve_["test"][-1] == pytest.approx(error)
    assert len(monitored.training_curve_["test"]) == monitored.n_epochs_ + 1


@pytest.mark.parametrize(
    ("model", "validation_rows"),
    [
        (SCGBP(calibrate=False), slice(2, None, 3)),
        (BP(trainer="lm", validation_split="chronological"), slice(170, None)),
    ],
)
def test_validation_split_selects_the_documented_rows(model, validation_rows):
    model.set_params(random_state=0).fit(X, y)
    error = (
        np.mean((model.predict(X[validation_rows]) - y[validation_rows]) ** 2)
        / model.y_scaling_.scale[0] ** 2
    )
    assert model.training_curve_["validation"].min() == pytest.approx(error)


def test_the_huber_and_absolute_losses_resist_outliers():
    contaminated = np.where(np.arange(200) % 10 == 0, y + 40, y)
    errors = {
        loss: np.abs(BP(4, loss=loss, random_state=0).fit(X, contaminated).predict(X) - y).mean()
        for loss in ("squared", "absolute", "huber")
    }
    assert max(errors["absolute"], errors["huber"]) < 1 < 3 < errors["squared"]


def test_a_large_system_stays_regularised_and_holds_out_no_rows():
    # 1,001 weights on 200 rows would interpolate the noise, whose deviation is 0.5.
    model = BP(200, max_br_weights=199, random_state=0).fit(X, y)
    assert model.trainer_ == "br"
    assert len(model.training_curve_["validation"]) == 0
    assert 0.4 < np.std(model.predict(X) - y) < 0.55
    new = np.random.default_rng(1).uniform(0, 10, (500, 3))
    assert np.std(model.predict(new) - 10 * np.sin(new[:, 0] / 2) - new[:, 1]) < 0.3


def test_a_fit_that_exceeds_memory_raises_before_training():
    with pytest.raises(ValueError, match="GiB of memory"):
        BP(500_000, trainer="bfg").fit(X, y)


@pytest.mark.parametrize(
    ("scaling", "compute_statistics", "expected"),
    [
        ("range", lambda v: (v.min(0), v.max(0)), (-1, 1)),
        ("unit", lambda v: (v.min(0), v.max(0)), (0, 1)),
        ("standard", lambda v: (v.mean(0), v.std(0, ddof=1)), (0, 1)),
        ("centred", lambda v: (v.mean(0), np.ptp(v, axis=0)), (0, 4)),
    ],
)
def test_each_scaling_gives_its_documented_statistics(scaling, compute_statistics, expected):
    scaled = BP(epochs=0, scaling=scaling).fit(X, y).x_scaling_.transform(X)
    np.testing.assert_allclose(np.transpose(compute_statistics(scaled)), [expected] * 3, atol=1e-12)


@pytest.mark.parametrize("index", [(0, 0), (16, 2), (700, 8), (1000, 8)], ids=str)
def test_predict_detects_a_non_finite_value_at_any_index(index):
    X = np.random.default_rng(0).normal(size=(1001, 9))
    model = BP(hidden=2, epochs=1).fit(X, X[:, 0])
    X[index] = np.nan
    with pytest.warns(UserWarning, match="missing cells"):
        assert np.isfinite(model.predict(X)).all()
    X[index] = -np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(X)


@pytest.mark.parametrize("estimator_class", [BP, GABP, SCGBP])
def test_the_constructor_stores_exactly_its_parameters(estimator_class):
    arguments = {name: object() for name in inspect.signature(estimator_class).parameters}
    assert vars(estimator_class(**arguments)) == arguments
    other_arguments = {name: value for name, value in arguments.items() if name != "hidden"}
    assert vars(estimator_class(arguments["hidden"], **other_arguments)) == arguments


@pytest.mark.parametrize("name", ["validation", "monitor"])
def test_an_invalid_pair_raises_an_error_that_names_the_argument(name):
    with pytest.raises(ValueError, match=rf"{name} must be a pair \(X, y\); got ndarray"):
        BP().fit(X, y, **{name: X})
    with pytest.raises(ValueError, match=rf"{name} y must have the shape \(200, 1\); got \(5,\)"):
        BP().fit(X, y, **{name: (X, y[:5])})
