import inspect
import pickle

import numpy as np
import pytest
from numba import njit, prange

from fastmeta import kernels
from fastmeta.kernels.operators import genetic


@njit
def compute_fitness(costs, out):
    kernels.fitness(costs, out)


@njit(parallel=True)
def sum_fitness(costs, invalid_row):
    """Calls a kernel with a wrong shape for one row, in the first of two loops."""
    out, total = np.empty(costs.shape), 0.0
    for row in prange(len(costs)):
        compute_fitness(costs[row], out[row, int(row == invalid_row) :])
    for row in prange(len(costs)):
        total += out[row, 1] * kernels.weight_count(kernels.Net(1, 1, 1, 0))
    return total


def test_a_caller_contains_no_copy_of_the_kernel():
    compute_fitness(np.array([1.0, 4.0]), out := np.empty(2))
    assert list(out) == [1.0, 0.25]
    assert not any("fdiv" in code for code in compute_fitness.inspect_llvm().values())


@pytest.mark.parametrize("invalid_row", [0, 3, 7])
def test_a_shape_error_on_any_thread_is_raised(invalid_row):
    costs = np.tile([1.0, 4.0], (8, 1))
    with pytest.raises(ValueError, match="costs and out must have the same length"):
        sum_fitness(costs, invalid_row)
    assert sum_fitness(costs, -1) == 8 * 0.25 * 4


def test_keywords_and_defaults_in_compiled_code():
    def call_steal(positions, out):
        state = kernels.new_state(1, 2)
        kernels.steal(state, positions, positions[0], positions[1], out[0])
        kernels.steal(state, positions, positions[0], positions[1], scale=2.0, out=out[1])
        return kernels.normal(state)

    positions, (expected, actual) = np.eye(2), np.empty((2, 2, 2, 2))
    assert njit(call_steal)(positions, actual) == call_steal(positions, expected)
    np.testing.assert_array_equal(actual, expected)


def test_a_kernel_as_an_argument():
    call = njit(lambda draw, state: draw(state))
    assert call(kernels.uniform, kernels.new_state(0, 0)) == kernels.uniform(kernels.new_state(0, 0))


def test_exported_kernels_keep_their_metadata_and_pickle_by_reference():
    assert list(inspect.signature(kernels.fitness).parameters) == ["costs", "out"]
    assert kernels.fitness.__doc__ == genetic.fitness.__doc__
    for function in (kernels.trainer("scg"), *(getattr(kernels, name) for name in kernels.__all__)):
        assert pickle.loads(pickle.dumps(function)) is function
