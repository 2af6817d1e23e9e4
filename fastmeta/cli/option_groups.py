"""Option groups: dataclass parameters of a command, which Typer sees as one option for each field."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_origin


def _list_options(group: Any) -> list[inspect.Parameter]:
    """The fields of ``group`` that have a Typer annotation. A subclass hides an option by dropping that."""
    return [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for field in inspect.signature(group).parameters.values()
        if get_origin(field.annotation) is Annotated
    ]


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap ``command`` in a function whose signature lists the fields of each dataclass parameter."""
    groups: dict[str, tuple[Any, list[inspect.Parameter]]] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation, _list_options(parameter.annotation)
            parameters += groups[parameter.name][1]
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        instances = {
            name: group(**{option.name: arguments.pop(option.name) for option in options})
            for name, (group, options) in groups.items()
        }
        command(**arguments, **instances)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
