"""The suites that ``benchmark`` takes by name."""

from typing import Any

from fastmeta._utils.atomic_write import PathLike
from fastmeta.objectives.suites.classic import DEFAULT_DIM, FUNCTION_NAMES
lazy from fastmeta.objectives.suites import cec, engineering

SUITES = ("classic23", "cec2017", "cec2022", "engineering")
CEC2022_DEFAULT_DIM = 20


def load_suite(name: str, dim: int | None, data_directory: PathLike | None) -> dict[str, Any]:
    """A suite's problems by label. A classic function is given by its name, since it has variants."""
    if name == "classic23":
        return {function_id: function_id for function_id in FUNCTION_NAMES}
    if name == "engineering":
        return {problem: engineering.engineering(problem) for problem in engineering.DEFINITIONS}
    year, load_function, default_dim = (
        (2017, cec.cec2017, DEFAULT_DIM) if name == "cec2017" else (2022, cec.cec2022, CEC2022_DEFAULT_DIM)
    )
    return {
        f"F{k}": load_function(k, default_dim if dim is None else dim, data_directory)
        for k in cec.COMPETITION_FUNCTIONS[year]
    }
