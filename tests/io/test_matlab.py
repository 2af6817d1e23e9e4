import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from fastmeta import air

X = np.random.default_rng(0).normal(size=(20, 3))
y = X.sum(axis=1)


@pytest.fixture
def write_mat(tmp_path):
    def write_file(variables, **options):
        savemat(tmp_path / "table.mat", variables, **options)
        return tmp_path / "table.mat"

    return write_file


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array])
def test_the_only_matrix_is_the_table(write_mat, options, convert):
    frame = air.read_table(write_mat({"data": convert(X), "rate": 0.5, "title": "a run"}, **options))
    assert list(frame) == ["column1", "column2", "column3"]
    np.testing.assert_array_equal(frame, X)


@pytest.mark.parametrize("inputs", [X, X.T])
def test_several_variables_are_joined_once_named(write_mat, inputs):
    path = write_mat({"P": inputs, "T": y})
    with pytest.raises(ValueError, match=r'P \(\d+×\d+\), T \(1×20\).*--sheet "P,T"'):
        air.read_table(path)
    frame = air.read_table(path, sheet="P, T")
    assert list(frame) == ["P1", "P2", "P3", "T"]
    np.testing.assert_array_equal(frame, np.c_[X, y])


def test_a_wide_matrix_needs_its_orientation(write_mat):
    path = write_mat({"data": X.T})
    with pytest.raises(ValueError, match=r'--sheet "data:columns".*"data:rows"'):
        air.read_table(path)
    np.testing.assert_array_equal(air.read_table(path, sheet="data:columns"), X)
    np.testing.assert_array_equal(air.read_table(path, sheet="data:rows"), X.T)


@pytest.mark.parametrize("dtype", [object, str])
def test_a_struct_gives_named_columns_with_text(write_mat, dtype):
    labels = np.where(y > 0, "high", "low").astype(dtype)
    frame = air.read_table(write_mat({"s": {"load": y, "count": np.arange(20, dtype="u1"), "grade": labels}}))
    assert frame.to_dict("list") == {"load": list(y), "count": list(range(20)), "grade": list(labels)}


def test_a_cell_array_has_a_header_and_gaps(write_mat):
    cells = np.array([["load", "grade"], [1.5, "a"], ["", "b"], [3.0, "a"], [4.5, "b"]], dtype=object)
    frame = air.read_table(write_mat({"raw": cells}))
    np.testing.assert_array_equal(frame["load"], [1.5, np.nan, 3, 4.5])
    assert frame["grade"].tolist() == list("abab")


@pytest.mark.parametrize(
    ("variables", "sheet", "cause"),
    [
        ({"data": X}, "other", "no matrix 'other'"),
        ({"data": X}, "data:up", ":rows or :columns"),
        ({"data": X + 1j}, None, "complex"),
        ({"data": np.ones((4, 3, 2))}, None, "3 dimensions"),
        ({"a": X, "b": y[:7]}, "a,b", "differ in their number of samples"),
        ({"rate": 0.5}, None, "no rows"),
    ],
)
def test_an_unusable_variable_raises_an_error_that_names_the_cause(write_mat, variables, sheet, cause):
    with pytest.raises(ValueError, match=cause):
        air.read_table(write_mat(variables), sheet=sheet)


def test_an_unreadable_file_raises_an_error_that_names_the_cause(write_mat):
    path = write_mat({"data": X})
    for data, cause in ((path.read_bytes()[:300], "damaged"), (b"MATLAB 7.3 MAT-file" + bytes(600), "-v7")):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=cause):
            air.read_table(path)
