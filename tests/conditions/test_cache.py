import shutil
from pathlib import Path

import numpy as np
import pytest

import fastmeta

# A 1-1-1 net that computes tanh(x). The activation is in another file than the kernel that is called.
TANH_SCRIPT = """
import numpy as np
from fastmeta import kernels
from fastmeta._numba.compile_events import install_compile_listener

compilations = []
with install_compile_listener(lambda: compilations.append(True)):
    X = np.full((1, 1), 0.5, "{dtype}")
    value = kernels.forward(np.array([1.0, 0.0, 1.0, 0.0]), kernels.Net(1, 1, 1, 0), X)[0, 0]
print(round(value, 9), bool(compilations))
"""
FLOAT64_SCRIPT, FLOAT32_SCRIPT = TANH_SCRIPT.format(dtype="f8"), TANH_SCRIPT.format(dtype="f4")
COMPILED, LOADED = (f"{np.tanh(0.5):.9f} {has_compiled}" for has_compiled in (True, False))


@pytest.fixture
def package_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return Path(
        shutil.copytree(Path(fastmeta.__file__).parent, tmp_path / "site" / "fastmeta", ignore=ignore)
    )


def replace_in_file(path, old, new):
    source = path.read_text(encoding="utf-8")
    assert old in source
    path.write_text(source.replace(old, new), encoding="utf-8")


def test_concurrent_writers_corruption_and_invalidation(start_script, package_copy, tmp_path):
    variables = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    for read_stdout in [start_script(code, **variables) for code in (FLOAT64_SCRIPT, FLOAT32_SCRIPT) * 2]:
        assert read_stdout() in (COMPILED, LOADED)
    assert start_script(FLOAT64_SCRIPT + FLOAT32_SCRIPT, **variables)().splitlines() == [LOADED, LOADED]

    for entry in (tmp_path / "cache").rglob("*network.forward.*"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert start_script(FLOAT64_SCRIPT, **variables)() == COMPILED

    replace_in_file(
        package_copy / "kernels" / "elementary.py", "import numpy as np", "import numpy as np  # unrelated"
    )
    assert start_script(FLOAT64_SCRIPT, **variables)() == LOADED

    replace_in_file(
        package_copy / "kernels" / "network" / "activations.py",
        "define_elementwise(_emit_sigmoid)",
        "define_elementwise(lambda x: x * 0.0 + 1.5)",
    )
    assert start_script(FLOAT64_SCRIPT, **variables)() == "2.0 True"


def test_kernels_run_without_a_writable_cache_directory(start_script, package_copy, tmp_path):
    # A file in place of each cache directory also stops root, which ignores permissions.
    for directory in [package_copy, *(path for path in package_copy.rglob("*") if path.is_dir())]:
        (directory / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "USERPROFILE"), home)
    code = """
    import fastmeta
    print(fastmeta.LSSVM("linear", gamma=1e9).fit([[0], [1], [2]], [0, 2, 4]).predict([[5]]).round(4))
    """
    assert start_script(code, PYTHONPATH=package_copy.parent, NUMBA_CACHE_DIR=None, **variables)() == "[10.]"


def test_a_second_process_compiles_nothing(start_script):
    code = """
    import fastmeta
    from fastmeta._numba.compile_events import install_compile_listener

    days = fastmeta.air.simulated_city(80)
    names = "GABP", "ACOBP", "GAACOBP", "DBOLSSVM"
    models = {name: getattr(fastmeta, name)(generations=2) for name in names}
    with install_compile_listener(lambda: print("compiling")):
        task = fastmeta.air.tasks.next_day(days)
        fastmeta.compare(models | {"BP": fastmeta.BP()}, task.X, task.y, runs=1, random_state=0)
        fastmeta.air.Forecaster(1).fit(days).predict(days)
    print("done")
    """
    start_script(code)()
    assert start_script(code)() == "done"


def test_the_other_vector_width_gives_the_same_results(start_script, package_copy, tmp_path):
    """LLVM splits vectors that are wider than the CPU's registers, so any CPU can run the other width."""
    code = """
    import numpy as np
    import fastmeta

    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.sin(X).sum(axis=1)
    models = fastmeta.BP(5, epochs=5, random_state=0), fastmeta.LSSVM(), fastmeta.LSSVM(landmarks=21)
    error = fastmeta.objectives.network(X, y, 3, "float32")(np.linspace(-1, 1, 16))
    print(error / 1e4, *(model.fit(X, y).predict(X[-1:])[0] for model in models))
    """
    call = "_detect_register_bytes()"
    replace_in_file(package_copy / "_numba" / "simd.py", f"= {call}", f"= 96 - {call}")
    variables = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    readers = start_script(code), start_script(code, **variables)
    np.testing.assert_allclose(
        *(np.array(read_stdout().split(), float) for read_stdout in readers), atol=1e-7
    )
