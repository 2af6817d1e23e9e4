import math

import numpy as np
import pytest

from fastmeta._utils.validation import UNLIMITED, check_choice, check_integer, check_real


@pytest.mark.parametrize(
    ("value", "expected"), [(1, 1), (np.int8(3), 3), (1e5, 100_000), (10**30, UNLIMITED)]
)
def test_check_integer_returns_an_int(value, expected):
    result = check_integer("size", value, 1)
    assert (type(result), result) == (int, expected)


@pytest.mark.parametrize("value", [0, 10, 1.5, True, "3", None, math.nan, math.inf])
def test_check_integer_names_the_parameter_and_value(value):
    with pytest.raises(ValueError, match=f"size must be .*; got {value!r}"):
        check_integer("size", value, 1, 9)


def test_check_real_has_inclusive_and_exclusive_bounds():
    assert (check_real("rate", 0, 0, below=1), check_real("rate", 1, maximum=1, above=0)) == (0.0, 1.0)
    for value in (-0.1, 1, math.nan, math.inf, "0.5", None):
        with pytest.raises(ValueError, match=f"rate must be .* at least 0 and below 1; got {value!r}"):
            check_real("rate", value, 0, below=1)


def test_check_choice_lists_the_choices():
    assert check_choice("mode", None, ("a", None)) is None
    for value in ("b", ["a"], np.array(["a", "a"])):
        with pytest.raises(ValueError, match="mode must be one of 'a', None; got"):
            check_choice("mode", value, {"a": 1, None: 2})
