"""Methods as text: a name, optional settings in parentheses, and a variant's strategies after plus signs."""

import ast
import dataclasses
import functools
from collections.abc import Collection, Mapping
from typing import Any

from fastmeta import optimizers
from fastmeta.optimizers.base import Optimizer
lazy from fastmeta.optimizers.variant import parse_variant

_KEYWORDS = {"true": True, "false": False, "none": None}


def split_top_level(text: str, separator: str) -> list[str]:
    """``text`` split at each ``separator`` that is outside parentheses, with the parts stripped."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def find_name(text: str, names: Collection[str]) -> str | None:
    """The one of ``names`` that ``text`` starts with, up to any settings. Case, "-" and "_" are ignored."""
    key = text.partition("(")[0].strip().lower().replace("-", "").replace("_", "")
    return next((name for name in names if name.replace("_", "") == key), None)


def parse_settings(text: str) -> dict[str, Any]:
    """The settings of a term such as "levy(beta=1.2, target=best)". A bare word is a string."""
    _, parenthesis, arguments = text.partition("(")
    if not parenthesis:
        return {}
    try:
        call = ast.parse(f"term({arguments}", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
            settings = {
                item.arg: _KEYWORDS.get(item.value.id.lower(), item.value.id)
                if isinstance(item.value, ast.Name)
                else ast.literal_eval(item.value)
                for item in call.keywords
                if item.arg
            }
            if len(settings) == len(call.keywords):
                return settings
    except SyntaxError, ValueError, TypeError:
        pass
    raise ValueError(f"Settings must have the form name(key=value, ...), with each key once; got {text!r}.")


def format_term(name: str, settings: Mapping[str, Any]) -> str:
    """The inverse of ``find_name`` and ``parse_settings``."""
    return f"{name}({', '.join(f'{key}={value}' for key, value in settings.items())})" if settings else name


@functools.lru_cache(maxsize=256)
def parse_method(text: str) -> Optimizer:
    """The optimizer for text such as "gwo", "ga(crossover=0.6)" or "dbo+tent+levy"."""
    base_text, *strategies = split_top_level(text, "+")
    if (name := find_name(base_text, optimizers.METHODS)) is None:
        raise ValueError(f"Unknown method {base_text!r}. The methods are {', '.join(optimizers.METHODS)}.")
    cls, settings = getattr(optimizers, optimizers.METHODS[name]), parse_settings(base_text)
    known_names = [field.name for field in dataclasses.fields(cls)]
    if unknown := [key for key in settings if key not in known_names]:
        listing = f"Its settings are {', '.join(known_names)}." if known_names else "It has no settings."
        raise ValueError(f"{name} has no setting {unknown[0]!r}. {listing}")
    return parse_variant(cls(**settings), strategies) if strategies else cls(**settings)


def format_method(method: Optimizer) -> str:
    """The name of ``method``, with the settings that differ from their defaults."""
    if isinstance(getattr(type(method), "name", None), property):  # it already describes the instance
        return method.name
    values = {field: getattr(method, field.name) for field in dataclasses.fields(method)}
    return format_term(
        method.name, {field.name: value for field, value in values.items() if value != field.default}
    )
