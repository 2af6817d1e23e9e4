import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    LeavePOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

from fastmeta import compare, report, sweep
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.stratification import assign_random_folds, split_strata
from fastmeta.experiments.statistics.significance import run_diebold_mariano_test

RNG = np.random.default_rng(0)
X = RNG.normal(size=(63, 2))
Y = X @ [2.0, 1.0] + RNG.normal(size=63)
MODELS = {"weak": Ridge(30), "ridge": Ridge()}
CLASS_SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=6).map(lambda sizes: [10, *sizes])


@given(CLASS_SIZES, st.integers(0, 99))
def test_stratified_split_is_proportional_and_trains_on_every_class(sizes, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    train, test = split_strata(np.arange(len(strata)), strata, 0.3, seed)
    assert len(test) == np.ceil(round(0.3 * len(strata), 9)) and set(strata[train]) == set(strata)
    assert np.abs(np.bincount(strata[test], minlength=len(sizes)) - 0.3 * np.array(sizes)).max() < 2.5


@given(CLASS_SIZES, st.integers(0, 99))
def test_copies_stay_together_in_stratified_splits_and_folds(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(sum(sizes)), rng.integers(1, 4, sum(sizes))))
    strata = np.repeat(np.arange(len(sizes)), sizes)[groups]
    train, test = split_strata(groups, strata, 0.3, seed)
    assert not set(groups[train]) & set(groups[test]) and set(strata[train]) == set(strata)
    folds = assign_random_folds(groups, strata, 5, rng)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert all(set(strata[folds != fold]) == set(strata) for fold in range(5))


@pytest.mark.parametrize("splitter", [KFold(5), ShuffleSplit(4, random_state=1), TimeSeriesSplit(3)])
def test_splitter_and_its_list_match_cross_val_score(splitter):
    expected = -cross_val_score(Ridge(), X, Y, cv=splitter, scoring="neg_mean_absolute_error")
    for split in (splitter, list(splitter.split(X)), splitter.split(X)):
        np.testing.assert_allclose(compare({"ridge": Ridge()}, X, Y, split=split).runs["mae"], expected)


def test_fold_test_is_the_corrected_t_test_and_ignores_repeats():
    once, thrice = (compare(MODELS, X, Y, split=KFold(7), runs=runs) for runs in (None, 3))
    differences = np.subtract(*once.runs["mae"].to_numpy().reshape(2, 7))
    statistic = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 7 + 1 / 6))
    assert len(thrice.runs) == 42 and np.isnan(thrice.test(*MODELS)["p_runs"])
    for result in (once, thrice):
        assert result.test(*MODELS)["p_value"] == pytest.approx(2 * stats.t.sf(abs(statistic), 6))


def test_chronological_folds_match_time_series_split_and_are_tested_by_row():
    result = compare(MODELS, X, Y, split="chronological", folds=4)
    for run, expected in enumerate(TimeSeriesSplit(4).split(X)):
        train, _, test = result.data.partition_rows(0, run)
        assert (train.tolist(), test.tolist()) == tuple(map(list, expected))
    errors = [(result.predicted(name, range(4)) - result.actual(range(4))).abs() for name in MODELS]
    assert result.test(*MODELS)["p_value"] == pytest.approx(
        run_diebold_mariano_test(errors[0] - errors[1]).p_value
    )


def test_splitter_sees_dated_rows_in_time_order():
    frame = pd.DataFrame(X, pd.date_range("2024", periods=63))[::-1]
    result = compare(MODELS, frame, Y[::-1], split=TimeSeriesSplit(2))
    assert result.actual(1).index.equals(frame.index[::-1][42:])


def test_leave_one_out_is_pooled():
    result = compare({"ridge": Ridge()}, X[:12], Y[:12], split=LeaveOneOut())
    expected = cross_val_predict(Ridge(), X[:12], Y[:12], cv=LeaveOneOut())
    assert result.pooled_scores.loc["ridge", "r"] == pytest.approx(np.corrcoef(expected, Y[:12])[0, 1])
    assert "pooled" in [table.name for table in report.of(result).tables]


def test_groups_and_the_seed_reach_the_splitter():
    groups, splitter = np.arange(63) // 7, GroupKFold(3, shuffle=True)
    first, second = (compare(MODELS, X, Y, split=splitter, groups=groups, random_state=5) for _ in range(2))
    train, _, test = first.data.partition_rows(0)
    assert not set(groups[train]) & set(groups[test]) and splitter.random_state is None
    assert first.runs["mae"].equals(second.runs["mae"])


def test_repeats_of_own_folds_test_every_row_once_in_new_folds():
    data = Dataset(X, Y, None, 0.3, 0, folds=4)
    test_sets = data.list_test_rows(range(8))
    assert sorted(np.concatenate(test_sets[:4])) == sorted(np.concatenate(test_sets[4:])) == list(range(63))
    assert set(test_sets[0]) != set(test_sets[4])


def test_sweep_validates_on_folds_of_the_training_rows():
    partitions = [Dataset(X, Y, None, 0.3, 0, 0.25, folds=3).partition_rows(run, run) for run in range(3)]
    assert all(np.array_equal(partition.test, partitions[0].test) for partition in partitions)
    assert sorted(np.concatenate([partitions[0].test, *(p.validation for p in partitions)])) == list(
        range(63)
    )
    result = sweep(Ridge(), {"alpha": [1e3, 1]}, X, Y, folds=3, random_state=0)
    assert result.best() == {"alpha": 1} and len(result.runs) == 6
    with pytest.raises(ValueError, match="another's test rows"):
        sweep(Ridge(), {"alpha": [1]}, X, Y, split=KFold(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": 5}, "folds=K"),
        ({"split": KFold}, "a splitter such as"),
        ({"split": []}, "two arrays"),
        ({"split": [([0, 1, 2], [3]), ([0, 1], [1])]}, "both train and test"),
        ({"split": LeavePOut(10)}, "limit"),
        ({"split": KFold(3), "folds": 3}, "cannot be combined"),
        ({"folds": 1}, "folds must"),
        ({"folds": 64}, "Too few rows for folds=64"),
        ({"folds": 63, "split": "chronological"}, "Too few rows for folds=63"),
        ({"groups": np.arange(63)}, "GroupKFold"),
    ],
)
def test_invalid_split_raises(options, message):
    with pytest.raises(ValueError, match=message):
        compare(MODELS, X, Y, **options)
