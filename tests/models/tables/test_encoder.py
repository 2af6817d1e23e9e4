"""Category columns and missing cells, through MLR, whose results have exact oracles."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from fastmeta import LSSVM, MLR, load, save
from fastmeta.models.input_range import OutOfRangeWarning
from fastmeta.models.tables.transformer import TableTransformer

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": RNG.uniform(20, 60, 300),
        "region": RNG.choice(["north", "south", "西"], 300),
        "smoker": RNG.choice(["no", "yes"], 300, p=[0.8, 0.2]),
    }
)
y = FRAME.age + 50 * (FRAME.smoker == "yes") + 9 * (FRAME.region == "西") + RNG.normal(size=300)


def test_categories_match_one_hot_regression():
    encoder = make_column_transformer((OneHotEncoder(), ["region", "smoker"]), remainder="passthrough")
    model = MLR().fit(FRAME, y.rename("cost"))
    expected = make_pipeline(encoder, LinearRegression()).fit(FRAME, y).predict(FRAME)
    np.testing.assert_allclose(model.predict(FRAME), expected)
    assert (list(model.feature_names_in_), list(model.target_names_in_)) == (list(FRAME), ["cost"])
    names = ["age", "region=north", "region=south", "region=西", "smoker=yes"]
    assert model.get_encoded_feature_names().tolist() == names


@pytest.mark.parametrize(
    "table",
    [
        FRAME.astype({"region": "category", "smoker": object}),
        FRAME.assign(region=FRAME.region + " ", smoker=FRAME.smoker == "yes"),
        FRAME.assign(region=pd.Categorical(FRAME.region.factorize(sort=True)[0])),
        FRAME.convert_dtypes(),
        FRAME.to_numpy(),
        FRAME.to_numpy().astype(str),
        FRAME.to_numpy().tolist(),
    ],
)
def test_every_container_gives_the_same_predictions(table):
    np.testing.assert_allclose(MLR().fit(table, y).predict(table), MLR().fit(FRAME, y).predict(FRAME))


def test_an_integer_category_is_recognized_as_a_float():
    table = pd.DataFrame({"code": pd.Categorical([3, 1, 2] * 4)})
    model = MLR().fit(table, [7, 9, 1] * 4)
    assert model.predict(pd.DataFrame({"code": [1.0, 2.0]})) == pytest.approx([9, 1])


def test_an_unseen_category_is_the_average_one_and_is_marked():
    model, row = MLR().fit(FRAME, y), FRAME[:1].assign(region="east")
    with pytest.warns(OutOfRangeWarning, match="column 'region' in 1 of 1 rows, such as 'east'"):
        prediction = model.predict(row)
    assert prediction == pytest.approx(
        model.predict(FRAME.assign(age=row.age[0], smoker=row.smoker[0])).mean()
    )
    assert model.find_out_of_range(row.assign(age=1e4)).tolist() == [[True, True, False]]


def test_a_missing_category_is_a_level_of_its_own():
    table = FRAME.assign(region=FRAME.region.where(FRAME.region != "西"))
    np.testing.assert_allclose(MLR().fit(table, y).predict(table), MLR().fit(FRAME, y).predict(FRAME))


def test_an_identifier_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="'id'.*identifier"):
        model = MLR().fit(FRAME.assign(id=[f"P{row}" for row in range(300)]), y)
    np.testing.assert_allclose(model.predict(FRAME.assign(id="new")), MLR().fit(FRAME, y).predict(FRAME))
    with pytest.raises(ValueError, match="no other column"):
        MLR().fit([[f"P{row}"] for row in range(300)], y)


def test_many_levels_are_target_encoded_without_leaking_the_target():
    rng = np.random.default_rng(1)
    cities, effects = rng.integers(150, size=(2, 3000)), rng.normal(size=150)
    table, target = (
        np.strings.add("city", cities.T.astype(str)),
        effects[cities[0]] + rng.normal(0, 0.3, 3000),
    )
    model = MLR().fit(table[:2000], target[:2000])
    assert model.coef_.shape == (2,) and abs(model.coef_[1]) < 0.1
    assert model.score(table[2000:], target[2000:]) > 0.88


def test_a_missing_number_is_imputed_from_the_rest_of_its_row():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(600, 1)) + rng.normal(0, 0.1, (600, 3))
    target, X = X[:, 0].copy(), np.where(rng.random((600, 3)) < [0.3, 0, 0], np.nan, X)
    model = MLR().fit(X[:400], target[:400])
    assert model.score(X[400:], target[400:]) > 0.98 and len(model.coef_) == 3
    assert not model.find_out_of_range(X).any()
    np.testing.assert_array_equal([model.predict(row[None])[0] for row in X[:20]], model.predict(X[:20]))


def test_informative_gaps_get_an_indicator():
    table = FRAME[["age"]].where(FRAME.smoker == "no")
    model = MLR().fit(table, y)
    assert model.get_encoded_feature_names().tolist() == ["age", "age (missing)"]
    assert model.score(table, y) > 0.85


def test_a_gap_in_a_complete_column_is_the_training_median():
    X = np.c_[np.arange(11.0) ** 2, np.arange(11) % 3]
    model = MLR().fit(X, X.sum(axis=1))
    with pytest.warns(OutOfRangeWarning, match="column 0 in 1 of 1 rows"):
        assert model.predict([[np.nan, 1]]) == pytest.approx(26)
    with pytest.raises(ValueError, match="infinity"):
        model.predict([[np.inf, 1]])


def test_an_empty_column_has_no_influence():
    table = FRAME.assign(empty=np.nan)
    np.testing.assert_allclose(MLR().fit(table, y).predict(table), MLR().fit(FRAME, y).predict(FRAME))


def test_rows_of_weight_zero_contribute_no_level():
    is_kept = FRAME.region != "south"
    with warnings.catch_warnings(action="ignore"):
        expected = MLR().fit(FRAME[is_kept], y[is_kept]).predict(FRAME)
        np.testing.assert_allclose(MLR().fit(FRAME, y, sample_weight=is_kept).predict(FRAME), expected)


def test_an_invalid_table_raises_an_error_that_names_the_column():
    with pytest.raises(ValueError, match=r"'age' is mostly numbers.*'<5'"):
        MLR().fit(FRAME.assign(age=["<5", *FRAME.age[1:]]), y)
    with pytest.raises(ValueError, match="'day' has the type datetime"):
        MLR().fit(FRAME.assign(day=pd.date_range("2020", periods=300)), y)
    with pytest.raises(ValueError, match=r"'age' was numeric.*'old'"):
        MLR().fit(FRAME, y).predict(FRAME.assign(age="old"))
    with pytest.raises(ValueError, match="use a classifier"):
        MLR().fit(FRAME, FRAME.smoker)


def test_the_encoding_is_kept_in_the_model_file(tmp_path):
    table = FRAME.assign(age=FRAME.age.where(FRAME.index % 7 > 0))
    save(model := MLR().fit(table, y), tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(table), model.predict(table))


def test_a_clipping_estimator_keeps_its_categories():
    assert LSSVM().fit(FRAME, y).score(FRAME, y) > 0.99


def test_the_transformer_serves_another_librarys_estimator():
    table, labels = FRAME.drop(columns="age"), np.where(FRAME.smoker == "yes", "high", "low")
    assert make_pipeline(TableTransformer(), SVC()).fit(table, labels).score(table, labels) == 1
