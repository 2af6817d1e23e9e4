import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmeta.models.splits import (
    SPLITS,
    check_explicit_split,
    count_test_rows,
    split_rows,
    split_validation_rows,
)


@given(st.integers(10, 500), st.sampled_from(SPLITS), st.floats(0.01, 0.75), st.integers(0, 99))
def test_split_partitions_the_rows(row_count, split, fraction, seed):
    train, test = split_rows(row_count, split, fraction, seed)
    assert sorted([*train, *test]) == list(range(row_count))
    assert len(test) >= 1 and abs(len(test) - fraction * row_count) <= 1


@given(st.integers(10, 500), st.sampled_from(SPLITS), st.floats(0.01, 0.75), st.integers(0, 99))
def test_validation_split_partitions_the_rows(row_count, split, fraction, seed):
    train, validation = split_validation_rows(row_count, split, fraction, np.random.default_rng(seed))
    assert sorted([*train, *validation]) == list(range(row_count))
    assert abs(len(validation) - fraction * row_count) <= 1


def test_fraction_is_rounded_up_without_floating_point_error():
    assert [count_test_rows(100, size) for size in (0.07, 0.071, 1e-12, 5)] == [7, 8, 1, 5]


def test_chronological_split_holds_out_the_last_rows():
    assert split_rows(10)[1].tolist() == [7, 8, 9]
    assert split_rows(10, test_size=2)[1].tolist() == [8, 9]
    assert split_validation_rows(10, "chronological", 0.24, None)[1].tolist() == [8, 9]


@pytest.mark.parametrize("row_count", [728, 729, 730, 731])
def test_interleaved_quarter_takes_every_fourth_row(row_count):
    assert split_rows(row_count, "interleaved", 0.25)[1].tolist() == list(range(1, row_count, 4))
    validation = split_validation_rows(row_count, "interleaved", 0.25, None)[1]
    assert validation.tolist() == list(range(3, row_count, 4))


def test_random_split_depends_on_its_seed():
    first, repeated, other = (split_rows(100, "random", seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((2,), "Too few rows"), ((9, "blocks"), "split must be one of"), ((9, "random", 1.0), "test_size")],
)
def test_invalid_split_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        split_rows(*arguments)


@pytest.mark.parametrize(
    ("split", "message"), [(([0, 1, 2], [2, 3]), "in both"), (([0, 1], [9]), "9, outside"), (5, "two arrays")]
)
def test_invalid_explicit_split_raises(split, message):
    with pytest.raises(ValueError, match=message):
        check_explicit_split(5, split)
