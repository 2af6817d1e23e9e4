"""Extreme cells, row counters and inputs outside the training range."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta import BP, DBOLSSVM, LSSVM, MLR, SCGBP
from fastmeta.models.input_range import OutOfRangeWarning, fit_input_ranges
from fastmeta.models.linear.ridge import PENALTIES, fit_ridge_path
from tests.models.version_1 import DAYS

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 5))
y = 2 * X[:, 0] + X[:, 1] - X[:, 2] + RNG.normal(0, 0.2, 600)
ROBUST_MODELS = [BP(random_state=0), SCGBP(random_state=0), LSSVM(), DBOLSSVM(generations=5, random_state=0)]
for_robust_models = pytest.mark.parametrize("model", ROBUST_MODELS, ids=lambda model: type(model).__name__)


@for_robust_models
@pytest.mark.parametrize(("value", "count"), [(1000, 1), (-1e30, 2), (25, 1), (-999, 10)])
def test_the_fit_is_robust_to_extreme_training_cells(model, value, count):
    corrupted = X[:300].copy()
    corrupted[:count, 0] = value
    with pytest.warns(OutOfRangeWarning, match=f"column 0 in {count} of 300 rows"):
        fitted = clone(model).fit(corrupted, y[:300])
    assert fitted.score(X[300:], y[300:]) > 0.94
    assert corrupted[0, 0] == value


@for_robust_models
@pytest.mark.filterwarnings("ignore::fastmeta.models.input_range.OutOfRangeWarning")
def test_a_frequent_missing_value_code_is_learnt_as_such(model):
    coded = np.where((np.arange(600) % 8 == 0)[:, None] & (np.arange(5) == 1), -999, X)
    assert clone(model).fit(coded[:300], y[:300]).score(coded[300:], y[300:]) > 0.9


@for_robust_models
@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.filterwarnings("ignore::fastmeta.models.input_range.OutOfRangeWarning")
def test_a_row_counter_is_not_extrapolated(model, is_shuffled):
    inputs = np.c_[X, np.arange(600)]
    rows = np.random.default_rng(0).permutation(300)[:250] if is_shuffled else np.arange(300)
    assert clone(model).fit(inputs[rows], y[rows]).score(inputs[300:], y[300:]) > 0.92


@pytest.mark.parametrize("model", ROBUST_MODELS[::3], ids=lambda model: type(model).__name__)
def test_an_evenly_spaced_input_is_learnt_and_its_trend_is_extrapolated(model):
    grid = np.linspace(0, 6, 200)
    inputs = np.c_[grid, X[:200, 0]]
    target = np.sin(2 * grid) + X[:200, 0]
    assert clone(model).fit(inputs[::2], target[::2]).score(inputs[1::2], target[1::2]) > 0.99
    target = 3 * grid + X[:200, 0]
    np.testing.assert_allclose(
        clone(model).fit(inputs[:180], target[:180]).predict(inputs[180:]), target[180:], atol=0.3
    )


@pytest.mark.parametrize("row_count", [40, 300, 20_000])
def test_clean_skewed_and_discrete_columns_are_not_clipped(row_count):
    rng = np.random.default_rng(1)
    rain = rng.exponential(size=row_count) * (rng.random(row_count) < 0.1)
    columns = [rng.normal(size=row_count), rng.lognormal(size=row_count), rng.random(row_count) < 0.03, rain]
    assert not fit_input_ranges(np.column_stack(columns), rng.normal(size=(row_count, 1))).has_extreme_cells


def test_an_extreme_cell_is_found_in_a_large_table_unless_its_target_confirms_it():
    inputs, target = np.tile(X, (10, 1)), np.tile(y, 10)[:, None]
    inputs[1234, 0] = 1000
    assert fit_input_ranges(inputs, target).clip[1, 0] < 6
    target[1234] = 2000
    assert fit_input_ranges(inputs, target).clip[1, 0] > 1000


@pytest.mark.parametrize("model", [*ROBUST_MODELS[:3], MLR()], ids=lambda model: type(model).__name__)
def test_values_far_outside_the_training_range_are_marked_with_one_warning(model):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(e=1000 * np.exp(X[:, 4]))
    fitted, X_test = clone(model).fit(frame[:300], y[:300]), frame[300:].reset_index(drop=True)
    with warnings.catch_warnings(action="error"):
        expected = fitted.predict(X_test)
    X_test.loc[3, "a"], X_test.loc[7, "e"] = 500, -999
    assert np.argwhere(fitted.find_out_of_range(X_test)).tolist() == [[3, 0], [7, 4]]
    with pytest.warns(OutOfRangeWarning, match="'a' in 1 of 300 rows, such as 500; column 'e'") as caught:
        predictions = fitted.predict(X_test)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(np.delete(predictions, [3, 7]), np.delete(expected, [3, 7]))
    assert isinstance(model, MLR) or abs(predictions[3]) < 30


@pytest.mark.filterwarnings("error")
def test_unscaled_inputs_are_marked_but_neither_clipped_nor_reported():
    model = LSSVM(kernel="linear", gamma=1e4, scaling=None).fit(X, y)
    assert model.predict(100 * np.eye(5))[0] == pytest.approx(200, rel=0.02)
    np.testing.assert_array_equal(model.find_out_of_range(100 * np.eye(5)), np.eye(5))


@pytest.mark.parametrize("kind", ["BP", "SCGBP", "LSSVM", "DBOLSSVM"])
def test_format_1_files_mark_values_from_their_scaling(kind):
    model = fastmeta.load(Path(__file__).with_name("version_1_files") / f"{kind}.npz")
    assert not model.find_out_of_range(DAYS).any()
    assert (model.find_out_of_range(DAYS.assign(pm10=-999)) == [False, True, False]).all()


@pytest.mark.parametrize("shape", [(700, 5), (9, 37)])
def test_the_ridge_path_matches_scikit_learn_and_the_direct_formulas(shape):
    inputs, targets = RNG.normal(size=shape), RNG.normal(size=(2, shape[0]))
    path, penalty = fit_ridge_path(inputs, targets), PENALTIES[-4] * np.square(inputs).sum() / min(shape)
    expected = Ridge(penalty, fit_intercept=False).fit(inputs, targets.T).coef_
    covariance = np.eye(shape[0]) + inputs @ inputs.T / penalty
    np.testing.assert_allclose(path.coefficients[-4], expected, atol=1e-12)
    np.testing.assert_allclose(path.residual_products[-4], targets @ np.linalg.solve(covariance, targets.T))
    assert path.log_determinants[-4] == pytest.approx(np.linalg.slogdet(covariance)[1])
