"""Named parameters, and their mapping to the box of real coordinates that ``minimize`` searches."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_integer, check_real


class _Axis(NamedTuple):
    low: float
    high: float
    step: float
    is_integer: bool
    is_log_integer: bool = False
    is_nominal: bool = False


class Real(NamedTuple):
    """A float from ``low`` to ``high``, or a tuple of ``size`` such floats. Equal limits fix it.

    With ``log`` its coordinate is its log10. A positive ``step`` rounds the coordinate to a multiple of it,
    so that a converging population repeats points.
    """

    low: float
    high: float
    log: bool = False
    step: float = 0.0
    size: int | None = None

    def build_axes(self, name: str) -> list[_Axis]:
        low = check_real(f"The lower limit of {name}", self.low, above=0 if self.log else -math.inf)
        high = check_real(f"The upper limit of {name}", self.high, low)
        if self.log:
            low, high = math.log10(low), math.log10(high)
        return [_Axis(low, high, check_real(f"The step of {name}", self.step, 0), False)] * (self.size or 1)

    def encode_value(self, value: Any) -> Floats:
        values = np.full(self.size or 1, value, dtype=np.float64)
        return np.log10(values) if self.log else values

    def decode_value(self, coordinates: Floats) -> float | tuple[float, ...]:
        # Rounding must not take a value past a limit, which may be the end of its valid range.
        values = ((10.0**coordinates).clip(self.low, self.high) if self.log else coordinates).tolist()
        return tuple(values) if self.size else values[0]


class Integer(NamedTuple):
    """An int from ``low`` to ``high``, both inclusive. With ``log`` its coordinate is its log10."""

    low: int
    high: int
    log: bool = False

    def build_axes(self, name: str) -> list[_Axis]:
        low = check_integer(f"The lower limit of {name}", self.low, 1 if self.log else -(2**53))
        high = check_integer(f"The upper limit of {name}", self.high, low)
        if self.log:
            return [_Axis(math.log10(low), math.log10(high), 0.0, False, is_log_integer=True)]
        return [_Axis(low, high, 1.0, True)]

    def encode_value(self, value: int) -> Floats:
        return np.array([math.log10(value) if self.log else float(value)])

    def decode_value(self, coordinates: Floats) -> int:
        return round(10.0 ** coordinates.item() if self.log else coordinates.item())


class Categorical(NamedTuple):
    """One of ``choices``. Its coordinate is the index."""

    choices: Sequence[Any]

    def build_axes(self, name: str) -> list[_Axis]:
        if not len(self.choices):
            raise ValueError(f"{name} must have at least one choice; got {self.choices!r}.")
        is_numeric = all(isinstance(choice, numbers.Real) for choice in self.choices)
        is_ordered = is_numeric and abs(np.sign(np.diff(np.array(self.choices, float))).sum()) + 1 == len(
            self.choices
        )
        return [_Axis(0, len(self.choices) - 1, 1.0, True, is_nominal=not is_ordered)]

    def encode_value(self, value: Any) -> Floats:
        return np.array([float(self.choices.index(value))])

    def decode_value(self, coordinates: Floats) -> Any:
        return self.choices[round(coordinates.item())]


type Parameter = Real | Integer | Categorical


def parse_range(name: str, limits: Any, default: Any = None) -> Parameter:
    """The parameter for a user's (low, high), (low, high, "log") or list of choices.

    ``default`` is the estimator's own value. If it is a float, (0, 1) is a fraction, not two integers.
    """
    if isinstance(limits, list | range | np.ndarray):
        return Categorical(limits.tolist() if isinstance(limits, np.ndarray) else limits)
    if (
        not isinstance(limits, tuple)
        or len(limits) < 2
        or limits[2:] not in ((), ("log",))
        or any(not isinstance(limit, numbers.Real) or isinstance(limit, bool) for limit in limits[:2])
    ):
        raise ValueError(
            f'The range of {name} must be (low, high), (low, high, "log") or a list of choices; '
            f"got {limits!r}."
        )
    is_fraction = limits == (0, 1) and isinstance(default, float)
    is_integer = all(isinstance(limit, numbers.Integral) for limit in limits[:2]) and not is_fraction
    return (Integer if is_integer else Real)(limits[0], limits[1], log=len(limits) == 3)


class SearchSpace:
    """A point has the coordinates of each parameter in turn.

    ``bounds`` (dim, 2) and ``integrality`` (dim,) are as ``minimize`` takes them. ``steps`` (dim,) is 0 for
    a continuous coordinate. ``is_nominal`` (dim,) marks the choices that have no order.
    """

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        if not parameters:
            raise ValueError(f"parameters must name at least one parameter; got {parameters!r}.")
        self._parameters = dict(parameters)
        self._slices: dict[str, slice] = {}
        axes: list[_Axis] = []
        for name, parameter in parameters.items():
            start = len(axes)
            axes += parameter.build_axes(name)
            self._slices[name] = slice(start, len(axes))
        self.bounds = np.array([(axis.low, axis.high) for axis in axes], dtype=np.float64)
        self.steps = np.array([axis.step for axis in axes])
        self.integrality = np.array([axis.is_integer for axis in axes])
        self.is_nominal = np.array([axis.is_nominal for axis in axes])
        self._log_integer_axes = [index for index, axis in enumerate(axes) if axis.is_log_integer]
        self._lower, self._upper = self.bounds.T.copy()
        self._has_continuous_axis = not self.steps.all()
        self._divisors = np.where(self.steps > 0, self.steps, 1.0)

    def encode_values(self, values: Mapping[str, Any]) -> Floats:
        """The point within the bounds that is nearest to ``values``. Other names in them are ignored."""
        coordinates = [parameter.encode_value(values[name]) for name, parameter in self._parameters.items()]
        return np.clip(np.concatenate(coordinates), self._lower, self._upper)

    def decode_point(self, point: Floats) -> dict[str, Any]:
        """The value of each parameter at ``point``."""
        return {
            name: parameter.decode_value(point[self._slices[name]])
            for name, parameter in self._parameters.items()
        }

    def round_points(self, points: Floats) -> Floats:
        """A point, or one in each row, rounded to the steps and clipped to the bounds."""
        rounded = np.rint(points / self._divisors) * self._divisors
        if self._has_continuous_axis:
            rounded = np.where(self.steps > 0, rounded, points)
        if axes := self._log_integer_axes:
            rounded[..., axes] = np.log10(np.maximum(np.rint(10.0 ** rounded[..., axes]), 1.0))
        return np.minimum(np.maximum(rounded, self._lower), self._upper)
