import functools
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from fastmeta.objectives.suites import cec_files
from fastmeta.objectives.suites.cec import (
    COMPETITION_FUNCTIONS,
    DEFINITIONS,
    cec2017,
    cec2022,
    list_dimensions,
)
from fastmeta.objectives.suites.cec_kernel import evaluate_cec

FUNCTIONS = [(year, k) for year, definitions in DEFINITIONS.items() for k in definitions]
# minionpy 2.1.1's value at 80 sin(1, 2, ..., dim), by "year k" and dim, to 12 digits.
RECORDED_VALUES = json.loads(Path(__file__).with_name("cec_values.json").read_text(encoding="utf-8"))


@functools.cache
def load_problem(year, k, dim):
    return {2017: cec2017, 2022: cec2022}[year](k, dim)


def sample_points(problem):
    """Points across the box, at its corners, outside it, and at decreasing distances from the optimum."""
    rng, dim = np.random.default_rng(0), len(problem.bounds)
    near = problem.optimum + rng.normal(size=(10, dim)) * np.logspace(1, -8, 10)[:, None]
    far = [rng.uniform(-100, 100, (10, dim)), rng.choice([-100, 100], (2, dim)), rng.normal(0, 1e4, (2, dim))]
    return np.vstack([*far, near, problem.optimum, np.zeros(dim)])


@pytest.fixture
def copied_directory(cec_directories, tmp_path):
    """The files of CEC2017 F12 in 10 dimensions."""
    directory = tmp_path / "input_data"
    directory.mkdir()
    for name in ("shift_data_12.txt", "M_12_D10.txt", "shuffle_data_12_D10.txt"):
        shutil.copy(cec_directories[2017] / name, directory)
    return directory


@pytest.mark.parametrize(
    ("year", "k"), [(y, k) for y, numbers in COMPETITION_FUNCTIONS.items() for k in numbers]
)
def test_values_match_sezgi(year, k, cec_directories):
    oracle = getattr(pytest.importorskip("sezgi").problems, f"cec{year}_evaluate")
    for dim in (10, 30) if year == 2017 else list_dimensions(year, k):
        problem = load_problem(year, k, dim)
        points = sample_points(problem)
        np.testing.assert_allclose(problem(points), [oracle(k, dim, x) for x in points.tolist()], rtol=1e-10)


@pytest.mark.parametrize(("year", "k"), FUNCTIONS)
def test_every_dimension_matches_minionpy_and_has_its_minimum(year, k, cec_directories):
    for dim, expected in RECORDED_VALUES[f"{year} {k}"].items():
        assert load_problem(year, k, int(dim))(80 * np.sin(np.arange(1, int(dim) + 1))) == pytest.approx(
            expected, rel=1e-10
        )
    for dim in list_dimensions(year, k):
        problem = load_problem(year, k, dim)
        assert problem(problem.optimum) == pytest.approx(problem.minimum, rel=0, abs=1e-9)
        assert np.abs(problem.optimum).max() < 100


@pytest.mark.parametrize(("year", "k"), FUNCTIONS)
def test_a_value_does_not_depend_on_other_rows(year, k, cec_directories):
    problem = load_problem(year, k, 10)
    points = sample_points(problem)
    points[2], points[5], points[9] = np.nan, np.inf, 1e300
    costs = problem(points)
    assert np.isnan(costs[2])
    np.testing.assert_array_equal(costs, [problem(x) for x in points])
    np.testing.assert_array_equal(costs[:2:-1], problem(points[:2:-1]))
    assert len(evaluate_cec.signatures) == 1


def test_levy_has_its_official_value_at_the_shift_vector(cec_directories):
    shift = cec_files.read_shifts(cec_directories[2017], 9, 10, 1)[0]
    assert cec2017(9, 10)(shift) == pytest.approx(901.4426009870528)
    assert "opfunu" not in sys.modules


def test_data_directory_is_read_once(copied_directory):
    problem = cec2017(np.int64(12), 10, str(copied_directory))
    np.testing.assert_array_equal(problem.data, load_problem(2017, 12, 10).data)
    np.testing.assert_array_equal(problem.data, cec2017(12, 10, copied_directory.parent).data)
    shutil.rmtree(copied_directory)
    assert pickle.loads(pickle.dumps(problem))(problem.optimum) == pytest.approx(1200)


def test_files_of_another_year_are_rejected(cec_directories):
    with pytest.raises(ValueError, match="does not hold the CEC2022 files"):
        cec2022(1, 10, cec_directories[2017])
    with pytest.raises(ValueError, match="does not hold the CEC2017 files"):
        cec2017(1, 10, cec_directories[2022])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("M_12_D10.txt", "", "at least 10 rows of 10"),
        ("M_12_D10.txt", "1 2\n3 4\n", "at least 10 rows of 10"),
        ("M_12_D10.txt", "<html>", "not a table of numbers"),
        ("M_12_D10.txt", ("nan " * 10 + "\n") * 10, "NaN"),
        ("shuffle_data_12_D10.txt", "0 1 2 3 4 5 6 7 8 9", "permutations of 1 to 10"),
    ],
)
def test_a_damaged_file_is_named(name, text, message, copied_directory):
    (copied_directory / name).write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        cec2017(12, 10, copied_directory)


def test_missing_data_is_named(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"no file shift_data_12\.txt"):
        cec2017(1, 10, tmp_path)
    with pytest.raises(FileNotFoundError, match="is not a directory"):
        cec2017(1, 10, tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "opfunu", None)
    with pytest.raises(FileNotFoundError, match=r"data_directory=.*pip install opfunu"):
        cec2022(1, 10)


@pytest.mark.parametrize(
    ("load", "k", "dim", "message"),
    [
        (cec2017, 31, 10, "k must be an integer from 1 to 30"),
        (cec2017, "F1", 10, "k must be"),
        (cec2017, True, 10, "k must be"),
        (cec2017, 11, 20, r"dim must be one of \(10, 30, 50, 100\)"),
        (cec2022, 0, 10, "from 1 to 12"),
        (cec2022, 1, 30, r"\(2, 10, 20\)"),
        (cec2022, 6, 2, r"\(10, 20\)"),
    ],
)
def test_invalid_arguments_are_rejected(load, k, dim, message):
    with pytest.raises(ValueError, match=message):
        load(k, dim)
