import numpy as np
import pytest

import fastmeta
from fastmeta import BP, GABP

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (9000, 2))
Y = np.sin(3 * X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=len(X))
PARAMS = {"hidden": 5, "epochs": 60, "random_state": 0}


def test_screened_restarts_cost_less_at_the_same_error(monkeypatch):
    screened = BP(**PARAMS, n_restarts=6).fit(X[:8000], Y[:8000])
    monkeypatch.setattr("fastmeta.models.network.restarts.MIN_SCREENING_ROWS", 10**6)
    complete = BP(**PARAMS, n_restarts=6).fit(X[:8000], Y[:8000])
    assert (screened.equivalent_restarts_, complete.equivalent_restarts_) == (pytest.approx(6), None)
    assert screened.cost_ < 0.5 * complete.cost_
    errors = [np.std(model.predict(X[8000:]) - Y[8000:]) for model in (screened, complete)]
    assert errors[0] < 1.02 * errors[1]


@pytest.mark.parametrize("network_count", [1, 3])
def test_screened_fit_is_independent_of_threads_and_monitoring(network_count, tmp_path):
    params = PARAMS | {"epochs": 9, "n_restarts": 2, "n_networks": network_count, "generations": 2}
    expected = GABP(**params, n_jobs=1).fit(X, Y)
    model = GABP(**params, n_jobs=3).fit(X, Y, monitor=(X[:9], Y[:9]))
    np.testing.assert_array_equal(model.weights_, expected.weights_)
    assert len(np.unique(model.weights_, axis=0)) == network_count
    assert len(model.training_curve_["test"]) == len(model.training_curve_["train"]) == 10
    fastmeta.save(model, tmp_path / "model.npz")
    assert fastmeta.load(tmp_path / "model.npz").equivalent_restarts_ == model.equivalent_restarts_ > 2


@pytest.mark.parametrize("params", [{"average_restarts": True}, {"trainer": "lm"}, {"n_restarts": 1}])
def test_other_settings_train_every_restart_on_all_rows(params):
    assert BP(**PARAMS | {"epochs": 3, "n_restarts": 2} | params).fit(X, Y).equivalent_restarts_ is None


def test_control_of_a_screened_search_has_its_cost():
    models = {"ga": GABP(hidden=3, epochs=12, generations=20)}
    result = fastmeta.compare(models, X, Y, runs=2, control=True, random_state=0)
    search_cost, control_cost = (
        np.mean([outcome["cost"] for outcome in result.outcomes[name]])
        for name in ("ga", result.controls["ga"])
    )
    assert 0.95 * search_cost < control_cost < 1.1 * search_cost
