"""The contract of every classifier."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fastmeta import BPClassifier, ELMClassifier, KELMClassifier, LSSVMClassifier, load, save
from fastmeta.models.splits import assign_stratified_folds

RNG = np.random.default_rng(0)
X = pd.DataFrame({"load": RNG.normal(size=120), "phase": RNG.choice(["a", "b", "c"], 120)})
SIGNAL = X.load + 2 * (X.phase == "b") + RNG.normal(0, 0.4, 120)
y = pd.Series(np.array(["正常", "overheating", "arc"])[np.digitize(SIGNAL, [0.5, 2.5])], name="fault")


@pytest.fixture(
    params=[BPClassifier(epochs=30), ELMClassifier(20), KELMClassifier(), LSSVMClassifier()],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return clone(request.param).set_params(random_state=0)


def test_text_labels_categories_and_gaps_are_learnt_and_saved(model, tmp_path):
    table = X.assign(load=X.load.where(X.index % 15 > 0))
    assert model.fit(table, y.astype("category")).score(table, y) > 0.8
    assert (model.classes_.tolist(), model.target_names_in_.tolist()) == (sorted(set(y)), ["fault"])
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table))


def test_a_class_of_one_row_gets_a_small_probability(model):
    labels = ["rare", *y[1:]]
    probabilities = model.fit(X, labels).predict_proba(X)
    assert 0 < probabilities[:, list(model.classes_).index("rare")].mean() < 0.05
    assert model.score(X, labels) > 0.8


def test_balanced_weights_divide_the_probabilities_by_the_class_counts(model):
    expected = model.fit(X, y).predict_proba(X) / y.value_counts()[model.classes_].to_numpy()
    actual = model.set_params(class_weight="balanced").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(actual, expected / expected.sum(axis=1, keepdims=True), atol=1e-12)


def test_class_weights_with_integer_labels_are_saved(tmp_path):
    save(LSSVMClassifier(class_weight={0: 5}).fit(X, (SIGNAL > 1) * 1), tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").class_weight == {0: 5}


@pytest.mark.parametrize(
    ("labels", "class_weight", "cause"),
    [
        (["arc"] * 120, None, "only one class, 'arc'"),
        (SIGNAL, None, "Use a regressor"),
        ([f"unit {row}" for row in range(120)], None, "identifier"),
        (y.where(y.index != 7), None, "blank label in 1 rows, first at index 7"),
        ([np.nan, *y[1:]], None, "blank label"),
        ([1, *y[1:]], None, "mixes text and numbers"),
        (y, {"ark": 2}, "the label 'ark'"),
        (y, {"arc": -1}, r"class_weight\['arc'\]"),
        (y, "auto", "class_weight must be"),
    ],
)
def test_invalid_labels_raise_an_error_that_names_the_cause(model, labels, class_weight, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_params(class_weight=class_weight).fit(X, labels)


def test_a_label_unseen_in_training_is_an_error_in_validation_and_a_miss_in_scoring():
    model = BPClassifier(epochs=5).fit(X, y)
    assert model.score(X[:2], ["leak", "leak"]) == 0
    with pytest.raises(ValueError, match="'leak' is not among the training classes"):
        model.fit(X, y, validation=(X[:2], ["arc", "leak"]))


def test_stratified_folds_spread_every_class_evenly():
    classes = np.repeat([0, 1, 2], [23, 1, 7])
    counts = pd.crosstab(classes, assign_stratified_folds(classes, 5, RNG)).to_numpy()
    assert np.ptp(counts, axis=1).max() == np.ptp(counts.sum(axis=0)) == 1
