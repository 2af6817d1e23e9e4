"""The problems that the arguments of ``benchmark`` describe."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.validation import check_choice
from fastmeta.objectives.suites.classic import DEFINITIONS, classic, resolve_function_id
from fastmeta.objectives.suites.registry import SUITES, load_suite

# Whether each variant is (shifted, rotated).
VARIANTS = {"plain": (False, False), "shifted": (True, False), "rotated": (True, True)}


class BenchmarkProblem(NamedTuple):
    """``constraints`` is None if the search takes those of ``fun``, or if there are none."""

    fun: Any
    bounds: Any
    constraints: Any = None


def to_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def is_design_problem(problem: BenchmarkProblem) -> bool:
    """Whether it has constraints or integer variables."""
    has_constraints = problem.constraints is not None or getattr(problem.fun, "constraints", None) is not None
    return has_constraints or bool(np.any(getattr(problem.fun, "integrality", False)))


def _expand_names(names: list[Any], dim: int | None, data_directory: PathLike | None) -> dict[str, Any]:
    functions: dict[str, Any] = {}
    for name in names:
        if not isinstance(name, str):
            raise ValueError(
                "functions must list names, or give your own functions by name, as {name: objective} or "
                f"{{name: (fun, bounds)}}; got {name!r}."
            )
        if (suite := name.lower()) in SUITES:
            # The CEC suites number their functions as the classic one does.
            prefix = f"{name.upper()} " if len(names) > 1 and suite.startswith("cec") else ""
            functions |= {
                prefix + label: problem for label, problem in load_suite(suite, dim, data_directory).items()
            }
        else:
            try:
                functions[resolve_function_id(name)] = name
            except ValueError as error:
                raise ValueError(f"{error} The suites are {', '.join(SUITES)}.") from None
    return functions


def resolve_problems(
    functions: Any, dim: int | None, variants: Any, constraints: Any, data_directory: PathLike | None
) -> dict[tuple[str, str], BenchmarkProblem]:
    """The problems by function and variant. Only the classic functions have variants."""
    variant_names = [check_choice("each of variants", name, VARIANTS) for name in to_list(variants)]
    if not variant_names:
        raise ValueError(f"variants must have at least one of {', '.join(VARIANTS)}; got {variants!r}.")
    if not isinstance(functions, Mapping):
        functions = _expand_names(
            to_list(DEFINITIONS if functions is None else functions), dim, data_directory
        )
    problems = {}
    for name, function in functions.items():
        if isinstance(function, str):
            function_dim = dim if resolve_function_id(function) in DEFINITIONS else None
            for variant in variant_names:
                objective = classic(function, function_dim, *VARIANTS[variant])
                problems[str(name), variant] = BenchmarkProblem(objective, objective.bounds, constraints)
        elif hasattr(function, "bounds"):
            added = constraints if getattr(function, "constraints", None) is None else None
            problems[str(name), "plain"] = BenchmarkProblem(function, function.bounds, added)
        elif isinstance(function, tuple) and len(function) in (2, 3) and callable(function[0]):
            problems[str(name), "plain"] = BenchmarkProblem(*(*function, constraints)[:3])
        else:
            raise ValueError(
                f"functions[{name!r}] must be a classic name, an objective, a (fun, bounds) pair or a "
                f"(fun, bounds, constraints) triple; got {function!r}."
            )
    return problems
