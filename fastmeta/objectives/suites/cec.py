"""``cec2017`` and ``cec2022``: the bound-constrained competition suites."""

import numbers
import os

import numpy as np

from fastmeta.objectives.suites import cec_files
from fastmeta.objectives.suites.cec_definitions import CEC2017, CEC2022, FunctionDefinition, build_component
from fastmeta.objectives.suites.cec_kernel import evaluate_cec, pack_components
from fastmeta.objectives.suites.problem import Problem

DEFINITIONS = {2017: CEC2017, 2022: CEC2022}
# The functions that each competition scored. CEC2017's F2 was withdrawn as numerically unstable.
COMPETITION_FUNCTIONS = {2017: (1, *range(3, 31)), 2022: tuple(CEC2022)}
BOUND = 100.0


class CECProblem(Problem):
    """A CEC function. Its ``data`` holds the files' contents, so an unpickled copy needs no files."""

    evaluate = staticmethod(evaluate_cec)
    is_reported_as_error = True


def list_dimensions(year: int, k: int) -> tuple[int, ...]:
    """The dimensions in which the organisers' files define function ``k``."""
    is_shuffled = DEFINITIONS[year][k].is_shuffled
    if year == 2022:
        return (10, 20) if is_shuffled else (2, 10, 20)
    if not is_shuffled:
        return (2, 10, 20, 30, 50, 100)
    return (10, 20, 30, 50, 100) if k == 20 else (10, 30, 50, 100)


def _check_arguments(year: int, k: int, dim: int) -> FunctionDefinition:
    definitions = DEFINITIONS[year]
    if not isinstance(k, numbers.Integral) or isinstance(k, bool) or k not in definitions:
        raise ValueError(f"k must be an integer from 1 to {len(definitions)} for CEC{year}; got {k!r}.")
    dimensions = list_dimensions(year, k)
    if not isinstance(dim, numbers.Integral) or dim not in dimensions:
        raise ValueError(f"dim must be one of {dimensions} for CEC{year} F{k}; got {dim!r}.")
    return definitions[k]


def _load_problem(year: int, k: int, dim: int, data_directory: str | os.PathLike[str] | None) -> CECProblem:
    definition = _check_arguments(year, k, dim)
    k, dim, count = int(k), int(dim), len(definition.components)
    directory = cec_files.find_data_directory(year, data_directory)
    shifts = cec_files.read_shifts(directory, k, dim, count)
    rotations = cec_files.read_rotations(directory, k, dim, count)
    permutations = cec_files.read_permutations(directory, k, dim, count) if definition.is_shuffled else None
    components = [
        build_component(component, shifts[i], rotations[i], None if permutations is None else permutations[i])
        for i, component in enumerate(definition.components)
    ]
    optimum = shifts[0]
    if definition.components[0].function == "levy_2017":  # least where every rotated variable is 1, not 0
        optimum = optimum + np.linalg.solve(rotations[0], np.ones(dim))
    data = pack_components(components, definition.minimum)
    return CECProblem(f"CEC{year} F{k}", data, [(-BOUND, BOUND)] * dim, definition.minimum, optimum)


def cec2017(k: int, dim: int, data_directory: str | os.PathLike[str] | None = None) -> CECProblem:
    """Function ``k`` of CEC2017 (Awad, Ali, Suganthan, Liang and Qu), on [-100, 100], with minimum 100 k.

    Parameters
    ----------
    k
        1 to 30, numbered as in the official code. F2 was withdrawn from the competition.
    dim
        10, 30, 50 or 100. F1 to F10 and F21 to F28 also have 2 and 20, and F20 has 20.
    data_directory
        The official code's ``input_data`` directory. By default the files of the installed ``opfunu``
        package are read, without importing it.
    """
    return _load_problem(2017, k, dim, data_directory)


def cec2022(k: int, dim: int, data_directory: str | os.PathLike[str] | None = None) -> CECProblem:
    """Function ``k`` of CEC2022 (Kumar, Price, Mohamed, Hadi and Suganthan), on [-100, 100].

    Parameters
    ----------
    k
        1 to 12.
    dim
        10 or 20. All but F6 to F8 also have 2.
    data_directory
        As in ``cec2017``.
    """
    return _load_problem(2022, k, dim, data_directory)
