import sys

import numpy as np
import pytest

from fastmeta._numba.python_callback import PythonCallback

POINTS = np.arange(6.0).reshape(3, 2)


def evaluate_points(fun, to_float=float):
    callback, costs = PythonCallback(fun, POINTS.shape[1], to_float), np.full(len(POINTS), np.nan)
    callback.evaluate(POINTS, costs, callback.data)
    return costs.tolist()


def test_each_call_gets_its_own_array():
    arguments = []
    assert evaluate_points(lambda x: arguments.append(x) or x.sum()) == [1, 5, 9]
    np.testing.assert_array_equal(arguments, POINTS)


def test_only_results_that_are_not_floats_are_converted():
    assert evaluate_points(lambda x: "abc" if x[0] else 0.5, lambda text: float(len(text))) == [0.5, 3, 3]


def test_an_exception_stops_the_loop_and_propagates():
    arguments = []
    with pytest.raises(ZeroDivisionError):
        evaluate_points(lambda x: arguments.append(x) or 1 / (2 - int(x[0])))
    assert len(arguments) == 2
    with pytest.raises(ValueError, match="could not convert"):
        evaluate_points(lambda x: "abc")


@pytest.mark.parametrize("result", [np.float64(1.5), np.array(1.5)])
def test_no_reference_leaks(result):
    expected = sys.getrefcount(result)
    evaluate_points(lambda x, result=result: result)
    assert sys.getrefcount(result) == expected
