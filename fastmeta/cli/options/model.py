"""The options that set a model's parameters."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from fastmeta.models.registry import build_models
lazy from fastmeta.experiments.tasks.task import Task
lazy from fastmeta.optimizers.text_form import split_top_level

# Estimator parameters that have an option of their own.
_DEDICATED_OPTIONS = {"random_state": "--seed", "n_jobs": "--jobs"}

Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="A setting such as hidden=8, for each model that has it. Repeatable.",
    ),
]


def _parse_setting(assignment: str) -> tuple[str, Any]:
    name, separator, value = (part.strip() for part in assignment.partition("="))
    if not separator:
        raise ValueError(f"--set must be NAME=VALUE, such as hidden=8; got {assignment!r}.")
    if name in _DEDICATED_OPTIONS:
        raise ValueError(f"--set does not accept {name}: use {_DEDICATED_OPTIONS[name]}.")
    try:
        return name, ast.literal_eval(value.capitalize() if value.isalpha() else value)  # true, none
    except ValueError, SyntaxError, TypeError:
        return name, value


def parse_settings(assignments: Sequence[str] | None) -> dict[str, Any]:
    """Parse each NAME=VALUE. A value that is not a Python literal stays a string."""
    return dict(map(_parse_setting, assignments or ()))


def split_model_names(text: str) -> list[str]:
    """The names in a list, where a variant's settings may have commas of their own."""
    return [name for name in split_top_level(text.replace("，", ","), ",") if name]


@dataclass(frozen=True)
class ModelOptions:
    settings: Settings = None
    max_time: Annotated[
        float | None,
        Option(
            "--max-time",
            metavar="SECONDS",
            help="The time limit of each fit of the model auto. The result then depends on the machine.",
        ),
    ] = None

    def build_models(self, names: Sequence[str], task: Task) -> dict[str, Any]:
        """The regressors or classifiers for ``task``, by their standard names."""
        models = build_models(names, parse_settings(self.settings), task.has_classes, len(task.target_names))
        if self.max_time is not None:
            limited = [model for model in models.values() if "max_time" in model.get_params()]
            if not limited:
                raise ValueError(f"--max-time needs the model auto; got {', '.join(models)}.")
            for model in limited:
                model.set_params(max_time=self.max_time)
        return models
