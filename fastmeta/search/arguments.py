"""Parsing and validation of ``method``, ``bounds``, ``x0`` and ``integrality``."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.optimizers.base import Optimizer
from fastmeta.optimizers.text_form import parse_method
from fastmeta.search.user_classes.settings import wrap_factory, wrap_overrides

Method = str | Optimizer | Any
MAX_BOUND, MAX_INTEGER_BOUND = 1e300, 2.0**50
DEFAULT_EQUALITY_TOLERANCE = 1e-6
_NO_INDICES = np.zeros(0, np.int64)


def resolve_optimizer(method: Method) -> Optimizer:
    """The optimizer for a name or text form, a settings object or class, or a user's ask/tell class."""
    if isinstance(method, str):
        return parse_method(method)
    if isinstance(method, Optimizer):
        return wrap_overrides(method)
    if callable(method):
        return wrap_factory(method)
    hint = " Pass the class itself, so that every run gets a new instance." if hasattr(method, "ask") else ""
    raise ValueError(f"method must be a name, a settings object or an ask/tell class; got {method!r}.{hint}")


def get_problem_settings(problem: Any, integrality: Any, constraints: Any) -> dict[str, Any]:
    """``integrality`` and ``constraints``. Where one is None, that of ``problem`` if it has any."""
    if integrality is None and np.any(own_integrality := getattr(problem, "integrality", False)):
        integrality = own_integrality
    if constraints is None:
        constraints = getattr(problem, "constraints", None)
    return {"integrality": integrality, "constraints": constraints}


def _reject_bounds(is_invalid: Any, lower: Floats, upper: Floats, reason: str) -> None:
    """Raise ValueError for the first variable at which ``is_invalid`` is true, if any."""
    if is_invalid.any():
        i = int(is_invalid.argmax())
        raise ValueError(f"bounds[{i}] = ({lower[i]:g}, {upper[i]:g}) {reason}.")


def parse_bounds(bounds: Any) -> tuple[Floats, Floats]:
    """(lower, upper) from (low, high) pairs or a ``scipy.optimize.Bounds``."""
    if hasattr(bounds, "lb"):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    try:
        pairs = np.asarray(bounds, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"bounds must be one (low, high) pair of numbers for each variable: {error}"
        ) from None
    if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
        raise ValueError(f"bounds must be one (low, high) pair for each variable; got shape {pairs.shape}.")
    lower, upper = pairs.T.copy()
    if not (np.abs(pairs).max() <= MAX_BOUND and (lower <= upper).all()):
        _reject_bounds(~np.isfinite(pairs).all(axis=1), lower, upper, "is not finite")
        _reject_bounds(lower > upper, lower, upper, "is reversed: the lower bound comes first")
        _reject_bounds(np.abs(pairs).max(axis=1) > MAX_BOUND, lower, upper, f"exceeds ±{MAX_BOUND:g}")
    return lower, upper


def parse_initial_points(x0: ArrayLike | None, lower: Floats, upper: Floats, population: int) -> Floats:
    """``x0`` as a matrix with one point a row."""
    if x0 is None:
        return np.zeros((0, len(lower)))
    points = np.array(x0, dtype=np.float64, order="C", ndmin=2)
    if points.ndim != 2 or points.shape[1] != len(lower):
        raise ValueError(f"x0 must have {len(lower)} values, or rows of as many; got shape {np.shape(x0)}.")
    if len(points) > population:
        raise ValueError(f"x0 has {len(points)} rows, more than the population of {population}.")
    is_inside = (lower <= points) & (points <= upper)
    if not is_inside.all():
        i, j = np.argwhere(~is_inside)[0]
        raise ValueError(
            f"x0 has {points[i, j]:g} at index {j}, outside bounds[{j}] = ({lower[j]:g}, {upper[j]:g})."
        )
    return points


def widen_integer_bounds(integrality: ArrayLike | None, lower: Floats, upper: Floats) -> Ints:
    """Widen integer variables' bounds in place, so that an equal interval rounds to each integer.

    Returns the indices of those variables.
    """
    if integrality is None:
        return _NO_INDICES
    is_integer = np.asarray(integrality)
    if is_integer.shape not in ((), (1,), lower.shape) or not np.isin(is_integer, (0, 1)).all():
        raise ValueError(
            f"integrality must be True or False for each of the {len(lower)} variables; got {is_integer}."
        )
    is_integer = np.broadcast_to(is_integer.astype(bool), lower.shape)
    low, high = np.ceil(lower), np.floor(upper)
    _reject_bounds(is_integer & (low > high), lower, upper, "contains no integer")
    is_too_large = is_integer & (np.maximum(-low, high) > MAX_INTEGER_BOUND)
    _reject_bounds(is_too_large, lower, upper, "exceeds ±2**50, the limit for an integer variable")
    lower[is_integer] = np.nextafter(low - 0.5, np.inf)[is_integer]
    upper[is_integer] = np.nextafter(high + 0.5, -np.inf)[is_integer]
    return np.flatnonzero(is_integer).astype(np.int64)
