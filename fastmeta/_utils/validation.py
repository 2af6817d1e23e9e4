"""Checks on parameters. Each returns the value, or raises a ValueError that names the parameter and value."""

import math
import numbers
from collections.abc import Collection
from typing import Any

# A larger count is clamped to this, so that kernels can add to it without overflow.
UNLIMITED = 2**62


def check_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    """``value`` as an int from ``minimum`` to ``maximum``. An integral float such as 1e5 is accepted."""
    if type(value) is not int and isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = int(float(value)) if float(value).is_integer() else value
    if type(value) is not int or value < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    if maximum is not None and value > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}; got {value!r}.")
    return min(value, UNLIMITED)


def check_real(
    name: str,
    value: Any,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    *,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    """``value`` as a finite float. ``minimum`` and ``maximum`` are inclusive; ``above`` and ``below`` not."""
    if (
        isinstance(value, numbers.Real)
        and minimum <= float(value) <= maximum
        and above < float(value) < below
    ):
        return float(value)
    bounds = {"of at least": minimum, "above": above, "at most": maximum, "below": below}
    limits = " and".join(
        f" {relation} {bound:g}" for relation, bound in bounds.items() if math.isfinite(bound)
    )
    raise ValueError(f"{name} must be a finite number{limits}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    """``value``, which must be one of the strings, or None, in ``choices``."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value
