import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmeta.models.tuning.space import Categorical, Integer, Real, SearchSpace

SPACE = SearchSpace(
    {
        "penalty": Real(0.1, 1e3, log=True, step=0.3),
        "widths": Real(-1.0, 2.0, size=2),
        "degree": Integer(2, 5),
        "kernel": Categorical(["rbf", "poly", None]),
    }
)


def test_parameters_map_to_consecutive_coordinates():
    values = {"penalty": 100.0, "widths": (0.5, -1.0), "degree": 3, "kernel": None}
    np.testing.assert_array_equal(SPACE.bounds, [[-1, 3], [-1, 2], [-1, 2], [2, 5], [0, 2]])
    np.testing.assert_array_equal(SPACE.integrality, [False, False, False, True, True])
    np.testing.assert_array_equal(SPACE.encode_values(values), [2, 0.5, -1, 3, 2])
    assert SPACE.decode_point(SPACE.encode_values(values)) == values
    np.testing.assert_array_equal(SPACE.encode_values(values | {"penalty": 1e9, "widths": 7})[:3], [3, 2, 2])


@given(st.lists(st.floats(0, 1), min_size=5, max_size=5))
def test_rounding_is_idempotent_and_moves_at_most_half_a_step(fractions):
    lower, upper = SPACE.bounds.T
    point = lower + np.array(fractions) * (upper - lower)
    rounded = SPACE.round_points(point)
    np.testing.assert_array_equal(SPACE.round_points(rounded), rounded)
    assert (np.abs(rounded - point) <= SPACE.steps / 2 + 1e-12).all()
    assert ((lower <= rounded) & (rounded <= upper)).all()
    assert type(SPACE.decode_point(rounded)["degree"]) is int


@pytest.mark.parametrize(
    "parameter",
    [
        Real(0, 1, log=True),
        Real(2, 1),
        Real(0, np.inf),
        Real(0, 1, step=-1),
        Integer(1, 2.5),
        Categorical([]),
    ],
)
def test_invalid_parameter_is_named(parameter):
    with pytest.raises(ValueError, match="penalty must"):
        SearchSpace({"penalty": parameter})
