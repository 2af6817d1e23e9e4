import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta import report


def test_subclass_uses_builder_of_its_base_class():
    X = np.arange(30.0)[:, None]
    result = fastmeta.sweep(Ridge(), {"alpha": [0.1, 1]}, X, np.sin(X[:, 0]), runs=1)
    result.__class__ = type("CustomResult", (type(result),), {})
    assert report.of(result, title="Custom").title == "Custom"


def test_unrelated_class_with_known_name_is_rejected():
    with pytest.raises(ValueError, match=r"result must be one of .*Backtest; got Comparison"):
        report.of(type("Comparison", (), {})())


def test_registered_builder_receives_result_and_options():
    class CustomResult:
        name = "custom"

    report.of.register(CustomResult, lambda result, title: report.Report(title, [result.name]))
    assert report.of(CustomResult(), title="Title") == report.Report("Title", ["custom"])


def test_importing_dispatcher_imports_no_result_type():
    script = (
        "import sys; from fastmeta.report import of\n"
        "assert not (loaded := {'numba', 'sklearn', 'matplotlib'} & set(sys.modules)), loaded"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
