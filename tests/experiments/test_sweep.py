import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import ExtraTreeRegressor

from fastmeta import compare, sweep
from fastmeta.experiments.data.dataset import Dataset

X = np.random.default_rng(0).normal(size=(100, 2))
Y = 5 + X @ [3.0, 1.0]


def test_each_combination_matches_compare():
    grid = {"max_depth": [None, 2], "min_samples_leaf": np.array([5, 1, 3])}
    common = {"runs": 2, "split": "random", "random_state": 1}
    result = sweep(ExtraTreeRegressor(), grid, X, Y, validation_size=0, **common)
    expected = compare({"m": ExtraTreeRegressor(max_depth=2, min_samples_leaf=3)}, X, Y, **common)
    assert len(result.runs) == 12
    assert (
        result.runs.query("max_depth == 2 and min_samples_leaf == 3")["mae"].tolist()
        == expected.runs["mae"].tolist()
    )
    table = result.table("max_depth", "min_samples_leaf")
    assert (list(table.index), list(table.columns)) == (["None", 2], [5, 1, 3])
    assert table.iloc[1, 2] == expected.summary.loc["m", "mae"]
    with pytest.raises(ValueError, match="validation rows only"):
        result.best()


def test_test_rows_do_not_affect_best():
    constant_test_target = np.where(np.arange(100) < 70, Y, 5)
    result = sweep(Ridge(), {"alpha": [1e6, 1e-3]}, X, constant_test_target, runs=1, split="chronological")
    assert result.summary["mae"].idxmin() == 1e6
    assert result.best() == result.best("r2") == {"alpha": 1e-3}


@pytest.mark.parametrize("split", ["chronological", "random", "interleaved"])
def test_validation_and_test_rows_are_disjoint_across_runs(split):
    data = Dataset(X, Y, split, 0.3, 0, validation_size=0.25)
    partitions = [data.partition_rows(seed) for seed in range(5)]
    assert all(sorted(np.concatenate(partition)) == list(range(100)) for partition in partitions)
    assert not {row for d in partitions for row in d.validation} & {row for d in partitions for row in d.test}


def test_objects_can_be_swept():
    scalers = [MinMaxScaler(), StandardScaler()]
    result = sweep(make_pipeline(StandardScaler(), Ridge()), {"standardscaler": scalers}, X, Y, runs=1)
    assert list(result.summary.index) == ["MinMaxScaler()", "StandardScaler()"]
    assert result.best() == {"standardscaler": scalers[1]}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "must map"),
        ({"alpha": 1}, "list of at least one"),
        ({"alpa": [1]}, "alpa"),
        ({"random_state": [1]}, "more runs"),
        ({"alpha": range(1000), "tol": range(1000)}, "limit"),
    ],
)
def test_invalid_grid_raises(grid, message):
    with pytest.raises(ValueError, match=message):
        sweep(Ridge(), grid, X, Y)
