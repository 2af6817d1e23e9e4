"""The contract of every estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmeta import (
    ACOBP,
    BP,
    DBOLSSVM,
    ELM,
    GAACOBP,
    GABP,
    GWOLSSVM,
    KELM,
    LSSVM,
    MLR,
    SCGBP,
    FeatureSearchCV,
    KELMClassifier,
    LSSVMClassifier,
    MapMinMax,
    PrePCA,
    PreStd,
    SearchCV,
    load,
    save,
)
from fastmeta.optimizers import METHODS

SMALL_BUDGET = {"epochs": 30, "generations": 3, "n_restarts": 2}
MODELS = [
    BP(epochs=50),
    GABP(**SMALL_BUDGET),
    ACOBP(**SMALL_BUDGET),
    GAACOBP(**SMALL_BUDGET),
    SCGBP(),
    LSSVM(),
    DBOLSSVM(population=10, generations=3),
    GWOLSSVM(population=10, generations=3),
    KELM(),
    MLR(),
]
SEARCH_BUDGET = {"max_evals": 2, "cv": 2, "error_score": "raise"}
OTHER_ESTIMATORS = [
    LSSVMClassifier(),
    KELMClassifier(search="dbo", population=6, generations=1),
    SearchCV(Ridge(), {"alpha": (0.5, 1.0)}, **SEARCH_BUDGET),
    SearchCV(RidgeClassifier(), {"alpha": (0.5, 1.0)}, **SEARCH_BUDGET),
    FeatureSearchCV(Ridge(), **SEARCH_BUDGET),
    MapMinMax(),
    PreStd(),
    PrePCA(),
]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
y = X[:, 0] + 0.3 * X[:, 1] ** 2 + RNG.normal(0, 0.05, 120)


def clone_with_seed(model, **settings):
    parameters = model.get_params()
    return clone(model).set_params(
        **{k: v for k, v in ({"random_state": 0} | settings).items() if k in parameters}
    )


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone_with_seed(request.param)


@parametrize_with_checks(MODELS + OTHER_ESTIMATORS)
def test_the_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_both_imports_give_the_class():
    import fastmeta.GAACOBP
    from fastmeta import GAACOBP as imported

    assert fastmeta.GAACOBP is imported is GAACOBP
    assert isinstance(fastmeta.GAACOBP(), BP)


def test_a_pipeline_can_be_tuned_by_grid_search():
    grid = GridSearchCV(
        make_pipeline(PreStd(), GABP(**SMALL_BUDGET, random_state=0)), {"gabp__hidden": [1, 4]}, cv=3
    )
    assert grid.fit(X, y).best_params_ == {"gabp__hidden": 4}
    assert grid.best_score_ > 0.9


@pytest.mark.parametrize(
    "model",
    [
        *MODELS,
        BP(n_networks=3, epochs=20),
        GABP(inner_epochs=2, **SMALL_BUDGET | {"n_restarts": 1}),
        LSSVM(ard=True, generations=3),
    ],
)
def test_a_seed_gives_the_same_bits_for_any_n_jobs(model):
    one_thread, three_threads = (
        clone_with_seed(model, n_jobs=n_jobs).fit(X, y).predict(X) for n_jobs in (1, 3)
    )
    np.testing.assert_array_equal(one_thread, three_threads)


def test_a_pickle_predicts_the_same_bits(model):
    expected = model.fit(X, y).predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


def test_every_dtype_and_layout_gives_the_same_bits(model):
    X_integers, target = np.rint(X * 100), np.rint(y * 100)
    expected = clone(model).fit(X_integers, target).predict(X_integers)
    read_only = X_integers.copy()
    read_only.flags.writeable = False
    strided = np.repeat(X_integers, 2, axis=1)[:, ::2]
    for array in (
        read_only,
        strided,
        np.asfortranarray(X_integers),
        X_integers.astype(int),
        X_integers.astype("f4"),
        pd.DataFrame(X_integers),
    ):
        np.testing.assert_array_equal(clone(model).fit(array, target.astype(int)).predict(array), expected)


@pytest.mark.parametrize("power", [-900, 900])
def test_predictions_are_invariant_to_extreme_units(model, power):
    unit = 2.0**power
    expected = clone(model).fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X * unit, y * unit).predict(X * unit) / unit, expected, rtol=1e-12)


def test_a_constant_column_has_no_influence_even_when_it_later_varies(model):
    model.fit(np.c_[X, np.full(120, 1e9 / 3)], y)
    np.testing.assert_array_equal(model.predict(np.c_[X, np.zeros(120)]), model.predict(np.c_[X, 1e6 * y]))
    assert model.score(np.c_[X, y], y) > 0.75


def test_a_constant_target_is_predicted_exactly(model):
    np.testing.assert_array_equal(model.fit(X, np.full(120, 0.1)).predict(X * 5), np.full(120, 0.1))


def test_only_constant_inputs_give_about_the_mean(model):
    assert model.fit(np.ones((120, 2)), y).predict(X[:, :2]) == pytest.approx(np.full(120, y.mean()), abs=0.3)


def test_duplicate_rows_do_not_prevent_generalisation(model):
    assert model.fit(np.repeat(X[:80], 3, axis=0), np.repeat(y[:80], 3)).score(X[80:], y[80:]) > 0.6


def test_invalid_data_raises_an_error_that_names_the_cause(model):
    with pytest.raises(ValueError, match="X contains infinity"):
        model.fit(np.where(X > 2, np.inf, X), y)
    for invalid_value, cause in ((np.nan, "NaN"), (np.inf, "infinity")):
        with pytest.raises(ValueError, match=f"y contains {cause}"):
            model.fit(X, np.where(y > 2, invalid_value, y))
    with pytest.raises(ValueError, match=r"2 sample.*minimum of 3"):
        model.fit(X[:2], y[:2])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(X, y[:50])
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(ValueError, match="same order"):
        model.fit(frame, y).predict(frame[list("bac")])


@pytest.mark.parametrize(
    ("estimator_class", "name", "value"),
    [
        *[(BP, "hidden", 0), (BP, "hidden", 2.5), (BP, "activation", "tanh"), (BP, "trainer", "adam")],
        *[
            (BP, "epochs", -1),
            (BP, "epochs", 10**12),
            (BP, "n_networks", 0),
            (BP, "n_jobs", 0),
            (BP, "loss", 1),
        ],
        *[
            (BP, "validation_fraction", 1),
            (BP, "weight_decay", 0.1),
            (BP, "scaling", "z"),
            (BP, "goal", np.nan),
        ],
        *[(BP, "random_state", -1), (BP, "search", "annealing"), (LSSVM, "search", "annealing")],
        *[
            (GABP, "crossover", 2),
            (GABP, "population", 0),
            (GABP, "inner_epochs", -1),
            (ACOBP, "evaporation", 7),
        ],
        *[
            (LSSVM, "gamma", 0),
            (LSSVM, "sigma2", -1),
            (LSSVM, "sigma2", [1, 2]),
            (LSSVM, "kernel", "sigmoid"),
        ],
        *[
            (LSSVM, "landmarks", 0),
            (DBOLSSVM, "cv", 1),
            (DBOLSSVM, "gamma_range", (5, 1)),
            (MLR, "confidence", 95),
        ],
    ],
)
def test_an_invalid_parameter_raises_an_error_that_names_it(estimator_class, name, value):
    with pytest.raises(ValueError, match="annealing" if name == "search" else name):
        estimator_class(**{name: value}).fit(X, y)


@pytest.mark.parametrize("model", [*MODELS, ELM(30)], ids=lambda model: type(model).__name__)
def test_categories_and_gaps_are_learnt_and_saved(model, tmp_path):
    model = clone_with_seed(model)
    table = pd.DataFrame(
        {"a": X[:, 0], "b": np.where(X[:, 2] > 1, np.nan, X[:, 1]), "kind": list("uvw") * 40}
    )
    target = y + 3 * (table.kind == "v")
    assert model.fit(table[:90], target[:90]).score(table[90:], target[90:]) > 0.85
    assert model.find_out_of_range(table[:1].assign(kind="new")).tolist() == [[False, False, True]]
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(table), model.predict(table))


def test_a_failed_refit_restores_the_previous_state(model):
    expected = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(pd.DataFrame(X[:, :2], columns=list("ab")), np.full(120, None))
    np.testing.assert_array_equal(model.predict(X), expected)


def test_global_random_state_is_unchanged(model):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    clone_with_seed(model, random_state=None).fit(X, y)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@given(
    st.sampled_from(MODELS[:-1]), st.integers(3, 70), st.integers(1, 9), st.integers(1, 3), st.integers(0, 99)
)
def test_predictions_are_finite_and_independent_of_other_rows(
    model, row_count, input_count, output_count, seed
):
    rng = np.random.default_rng(seed)
    inputs, targets = rng.lognormal(size=(row_count, input_count)), rng.normal(size=(row_count, output_count))
    fitted = clone_with_seed(model).fit(inputs, targets)
    predictions = fitted.predict(inputs)
    assert predictions.shape == targets.shape
    assert np.isfinite(predictions).all()
    np.testing.assert_array_equal(fitted.predict(inputs[-1:]), predictions[-1:])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_tunes_bp_and_lssvm(method):
    for model in (BP(4, search=method, generations=5, epochs=40), LSSVM(search=method, generations=5)):
        fitted = clone_with_seed(model).fit(X, y)
        assert fitted.score(X, y) > 0.95
        assert fitted.n_evaluations_ == fitted.search_result_.nfev > 0
