import numpy as np
import pytest

from fastmeta._utils.random_state import resolve_seed


def test_an_integer_is_its_own_seed():
    assert [resolve_seed(seed, limit=10) for seed in (0, np.int32(70), 2**63 - 1)] == [0, 70, 2**63 - 1]


@pytest.mark.parametrize("create_generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_reproducible_and_advances(create_generator):
    generator = create_generator(0)
    assert resolve_seed(create_generator(0)) == resolve_seed(generator) != resolve_seed(generator)


@pytest.mark.parametrize("random_state", [None, np.random.default_rng(0), np.random.RandomState(0)])
def test_a_drawn_seed_is_below_the_limit(random_state):
    assert {resolve_seed(random_state, limit=3) for _ in range(200)} == {0, 1, 2}


@pytest.mark.parametrize("value", [-1, 1.5, "0"])
def test_an_invalid_seed_names_the_parameter(value):
    with pytest.raises(ValueError, match=f"rng must be .*; got {value!r}"):
        resolve_seed(value, "rng")
