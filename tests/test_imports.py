import subprocess
import sys

import pytest

GAACOBP_IMPORTS = """
import pickle
from fastmeta.GAACOBP import GAACOBP
import fastmeta.GAACOBP
import fastmeta.GAACOBP as aliased
from fastmeta import GAACOBP as exported
from fastmeta.GAACOBP import GAACOBP as repeated

assert GAACOBP is fastmeta.GAACOBP is aliased is exported is repeated
model = pickle.loads(pickle.dumps(fastmeta.GAACOBP(generations=3)))
assert type(model) is GAACOBP and model.generations == 3
"""
LAZY_FACADE = """
import sys
import fastmeta

assert set(fastmeta.__all__) <= set(dir(fastmeta))
assert not {"numpy", "numba", "scipy", "sklearn", "pandas", "matplotlib"} & sys.modules.keys()
assert callable(fastmeta.minimize) and callable(fastmeta.GA) and callable(fastmeta.kernels.pack)
assert not {"sklearn", "pandas", "matplotlib"} & sys.modules.keys()
"""
STAR_IMPORT = """
import inspect
import fastmeta

for package in (fastmeta, fastmeta.air, fastmeta.kernels, fastmeta.objectives):
    exec(f"from {package.__name__} import *", namespace := {})
    for name in package.__all__:
        assert eval(name, namespace) is getattr(package, name), name
modules = {name for name in fastmeta.__all__ if inspect.ismodule(getattr(fastmeta, name))}
assert modules == {"air", "kernels", "objectives", "report", "studies"}, modules
"""


@pytest.mark.parametrize(
    "code", [GAACOBP_IMPORTS, LAZY_FACADE, STAR_IMPORT], ids=["GAACOBP", "lazy facade", "star import"]
)
def test_imports_in_a_new_process(code):
    subprocess.run([sys.executable, "-c", code], check=True)
