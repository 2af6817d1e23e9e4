import sys
import threading
import types

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastmeta.experiments.execution.fingerprint import compute_fingerprint


def execute_source(source):
    """The value of ``it`` after running ``source`` as a user's script."""
    namespace = {"__name__": "__main__", "np": np}
    exec(source, namespace)
    return namespace["it"]


def build_sparse_array(value):
    values = np.zeros(100_000)
    values[54_321] = value
    return values


FACTORIES = {
    "number": lambda k: [1, k],
    "array": build_sparse_array,
    "shape": lambda k: np.zeros(6).reshape(k, -1),
    "frame": lambda k: pd.DataFrame({"a": [1, 2], "b": ["x", str(k)]}),
    "dates": lambda k: pd.Series([1, 2], pd.date_range(f"202{k}", periods=2, tz="Asia/Shanghai")),
    "index": lambda k: pd.date_range(f"202{k}", periods=2),
    "column name": lambda k: pd.DataFrame({k: [1.0]}),
    "nested setting": lambda k: make_pipeline(RandomForestRegressor(max_depth=k)),
    "object": lambda k: RBF(k),
    "ufunc": lambda k: make_pipeline(FunctionTransformer([None, np.log, np.exp][k]), Ridge()),
    "numpy function": lambda k: [None, np.mean, np.median][k],
    "generator": lambda k: (np.random.RandomState(k), np.random.default_rng(k)),
    "set": lambda k: {"a", "b", k},
    "closure": lambda k: lambda x: x * k,
    "function body": lambda k: execute_source(f"def it(x): return x + {k}"),
    "global": lambda k: execute_source(f"K = {k}\ndef it(x): return [K * v for v in x]"),
    "recursive helper": lambda k: execute_source(
        f"def f(x): return f(x - {k})\ndef it(x): return np.abs(f(x))"
    ),
    "compiled": lambda k: numba.njit(execute_source(f"def it(x): return x + {k}")),
    "method": lambda k: execute_source(f"class A:\n def ask(self): return super().ask() + {k}\nit = A()"),
    "dataclass": lambda k: execute_source(f"import dataclasses as d\n@d.dataclass\nclass it:\n a: int = {k}"),
    "annotated class": lambda k: execute_source(f"class it:\n a: int\n def ask(self) -> int: return {k}"),
    "annotated abstract class": lambda k: execute_source(f"import abc\nclass it(abc.ABC):\n a: int = {k}"),
    "lazy import": lambda k: execute_source(
        f"lazy from math import {['', 'sin', 'cos'][k]} as f\ndef it(x): return f(x)"
    ),
    "slots": lambda k: execute_source(f"class A:\n __slots__ = ('a',)\nit = A(); it.a = {k}"),
    "estimator class": lambda k: execute_source(
        f"from sklearn.linear_model import Ridge\nclass it(Ridge):\n def fit(self, X, y): return {k}"
    ),
}


@pytest.mark.parametrize("create_value", FACTORIES.values(), ids=FACTORIES)
def test_fingerprint_depends_only_on_content(create_value):
    assert (
        compute_fingerprint(create_value(1))
        == compute_fingerprint(create_value(1))
        != compute_fingerprint(create_value(2))
    )


def test_lazy_module_is_hashed_by_its_code(monkeypatch):
    monkeypatch.setitem(sys.modules, "helpers", helpers := types.ModuleType("helpers"))
    source, fingerprints = "lazy import helpers\ndef it(x): return helpers.step(x)", []
    for k in (1, 2):
        helpers.step, function = execute_source(f"def it(x): return x + {k}"), execute_source(source)
        fingerprints.append(compute_fingerprint(function))
        assert function(0) == k
        assert compute_fingerprint(function) == fingerprints[-1]
    assert fingerprints[0] != fingerprints[1]


def test_unhashable_value_raises():
    with pytest.raises(ValueError, match=r"Cannot resume.*lock"):
        compute_fingerprint([threading.Lock()])
