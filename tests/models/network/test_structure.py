import numpy as np
import pytest

import fastmeta
from fastmeta import BP, GAACOBP, SCGBP, BPClassifier
from fastmeta.models.network.structure import HIDDEN_SIZES, Structure, search_structure
from fastmeta.models.tuning.search import SearchConfig
from fastmeta.optimizers import METHODS

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(500, 2))
X, y = np.exp(3 * Z), np.sin(2 * Z[:, 0]) + Z[:, 1] + RNG.normal(0, 0.1, 500)
AUTO = {"hidden": "auto", "activation": "auto", "input_transform": "auto", "epochs": 20, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore::fastmeta.models.input_range.OutOfRangeWarning")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_minimum_of_a_separable_cost_without_repeats(method):
    calls, expected = [], Structure(20, "relu", "rank")

    def compute_cost(structure):
        calls.append(structure)
        return sum(a != b for a, b in zip(structure, expected, strict=True))

    settings, config = Structure("auto", "auto", "auto"), SearchConfig(method, 6, 1, 0)
    assert search_structure(settings, HIDDEN_SIZES, compute_cost, config, 1)[0] == (expected, 0)
    assert len(calls) == len(set(calls))
    assert Structure(10, "tansig", None) in calls


@pytest.mark.parametrize(("estimator_class", "target"), [(BP, y), (BPClassifier, y > 0)])
def test_skewed_inputs_select_ranks_for_any_n_jobs_and_the_model_reloads(estimator_class, target, tmp_path):
    model, threaded = (estimator_class(**AUTO, n_jobs=n).fit(X[:200], target[:200]) for n in (1, 3))
    assert model.input_transform_ == "rank"
    assert model.structure_costs_ == threaded.structure_costs_
    assert model.score(X[200:], target[200:]) > 0.9
    selected = dict(zip(Structure._fields, model.structure_costs_[0], strict=False))
    fixed = estimator_class(**AUTO | selected).fit(X[:200], target[:200])
    fastmeta.save(model, tmp_path / "model.npz")
    for other in (threaded, fixed, fastmeta.load(tmp_path / "model.npz")):
        np.testing.assert_array_equal(other.weights_, model.weights_)
        np.testing.assert_array_equal(other.predict(X), model.predict(X))


def test_only_the_auto_settings_are_searched():
    model = SCGBP(hidden="auto", activation="relu", epochs=10, random_state=0).fit(Z, y)
    assert sorted(entry[:3] for entry in model.structure_costs_) == [(h, "relu", None) for h in HIDDEN_SIZES]


def test_averaged_restarts_are_an_ensemble_at_the_cost_of_keeping_the_best():
    settings = {"hidden": 3, "epochs": 10, "generations": 2, "calibrate": False, "random_state": 0}
    best, averaged, ensemble = (
        GAACOBP(**settings, **extra).fit(Z, y)
        for extra in ({}, {"average_restarts": True}, {"n_restarts": 1, "n_networks": 6})
    )
    assert averaged.cost_ == best.cost_
    np.testing.assert_array_equal(averaged.weights_[0], best.weights_[0])
    np.testing.assert_allclose(averaged.predict(Z), ensemble.predict(Z), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "value"), [("input_transform", "log"), ("average_restarts", 1), ("structure_generations", -1)]
)
def test_an_invalid_setting_raises_an_error_that_names_it(name, value):
    with pytest.raises(ValueError, match=name):
        BP("auto", **{name: value}).fit(Z, y)
