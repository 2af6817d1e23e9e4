import pickle

import numpy as np
import pytest
from numba import types

import fastmeta
from fastmeta._numba.function_pointer import get_function_address
from fastmeta.experiments.execution.fingerprint import compute_fingerprint
from fastmeta.objectives.suites.cec import cec2017
from fastmeta.objectives.suites.engineering import engineering
from fastmeta.objectives.suites.fixed_dimension import FixedDimensionProblem

KERNEL_ARGUMENTS = (types.float64[:, ::1], types.float64[::1], types.float64[::1])


@pytest.fixture(params=["classic", "cec", "gear_train", "welded_beam"])
def problem(request):
    if request.param == "cec":
        return cec2017(29, 10, request.getfixturevalue("cec_directories")[2017])
    return (
        FixedDimensionProblem("F20", shift=True) if request.param == "classic" else engineering(request.param)
    )


def test_attributes_have_one_item_for_each_variable(problem):
    dim = len(problem.bounds)
    assert len(set(problem.variable_names)) == len(problem.optimum) == dim
    assert problem.integrality.shape == (dim,) and problem.integrality.dtype == bool
    assert problem.name in repr(problem)


def test_kernels_have_an_address_and_check_shapes(problem):
    for function in filter(None, (problem.evaluate, problem.evaluate_constraints)):
        assert get_function_address(function, KERNEL_ARGUMENTS, types.none)
        for shape in ((1, len(problem.bounds) + 1), (2, len(problem.bounds))):
            with pytest.raises(ValueError, match="must have one"):
                function(np.ones(shape), np.empty(1), problem.data)


def test_search_gives_the_same_result_for_any_n_jobs(problem):
    first, second = (fastmeta.minimize(problem, method="de", max_evals=600, rng=0, n_jobs=n) for n in (1, 2))
    assert first.fun == second.fun == problem(first.x)


def test_unpickled_copy_shares_the_compiled_kernel(problem):
    copy = pickle.loads(pickle.dumps(problem))
    assert b"numba" not in pickle.dumps(problem)
    assert copy.evaluate is problem.evaluate and copy(problem.optimum) == problem(problem.optimum)
    assert (
        compute_fingerprint(copy)
        == compute_fingerprint(problem)
        != compute_fingerprint(engineering("spring"))
    )
