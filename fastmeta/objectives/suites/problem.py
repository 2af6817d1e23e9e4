"""The base classes of the suites' problems."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._utils.array_types import Floats
from fastmeta.objectives.base import Objective


def parse_shift(shift: ArrayLike | None, bounds: Floats, optimum: Floats) -> Floats:
    """The offset of each variable, which must leave ``optimum`` within ``bounds``."""
    (lower, upper), dim = bounds.T, len(bounds)
    if shift is True or shift is np.True_:
        # A tenth of the range with alternating signs, but at most half the distance to the bound.
        offsets = np.resize([0.1, -0.1], dim) * (upper - lower)
        return np.clip(offsets, (lower - optimum) / 2, (upper - optimum) / 2)
    offsets = np.asarray(0 if shift is None else shift, dtype=np.float64)
    if offsets.shape not in ((), (dim,)):
        raise ValueError(f"shift must be True, a number or {dim} numbers; got shape {offsets.shape}.")
    offsets = np.full(dim, offsets)
    if not (is_inside := (lower <= optimum + offsets) & (optimum + offsets <= upper)).all():
        index = int(is_inside.argmin())
        raise ValueError(
            f"shift must leave the optimum, {optimum[index]:g}, within the bounds ({lower[index]:g}, "
            f"{upper[index]:g}) of variable {index}; got {offsets[index]:g}."
        )
    return offsets


class Problem(Objective):
    """An objective with a known minimum. A subclass sets its kernel as the class attribute ``evaluate``.

    Attributes
    ----------
    name : str
    bounds : (dim, 2) array
    integrality : (dim,) bool array
        True for each integer variable.
    variable_names : tuple of str
    minimum : float
        The least feasible value, or the best known one.
    optimum : (dim,) array
        A point at which the objective takes the value ``minimum``.
    constraint_count : int
    constraints, evaluate_constraints
        None, except in a ``ConstrainedProblem``.
    """

    preserves_candidates = True
    may_raise = False
    # Whether papers print the cost less ``minimum``, and not the cost.
    is_reported_as_error = False
    constraint_count = 0
    constraints: Callable[[ArrayLike], Floats] | None = None
    evaluate_constraints: Callable[[Floats, Floats, Floats], None] | None = None

    def __init__(
        self,
        name: str,
        data: ArrayLike,
        bounds: ArrayLike,
        minimum: float,
        optimum: ArrayLike,
        variable_names: Sequence[str] | None = None,
        integrality: ArrayLike = False,
    ) -> None:
        super().__init__(self.evaluate, np.array(data, np.float64), np.array(bounds, np.float64))
        dim = len(self.bounds)
        self.name, self.minimum, self.optimum = name, float(minimum), np.array(optimum, np.float64)
        self.integrality, self._variable_names = np.full(dim, integrality, dtype=bool), variable_names

    @property
    def variable_names(self) -> tuple[str, ...]:
        return tuple(self._variable_names or (f"x{index + 1}" for index in range(len(self.bounds))))

    def __getstate__(self) -> dict[str, Any]:
        # An unpickled kernel would lose its disk cache, so the copy uses the class attribute.
        return {name: value for name, value in vars(self).items() if name != "evaluate"}

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self.bounds)} variables, minimum {self.minimum:.10g}>"


class ConstrainedProblem(Problem):
    """A problem whose feasible points have g(x) <= 0 for each of ``constraint_count`` constraints.

    The kernel ``evaluate_constraints(candidates, values, data)`` has the signature of ``evaluate`` and takes
    the same ``data``. ``values`` is flat: constraint k of row i is ``values[i * constraint_count + k]``.
    A constraint that is undefined at a point is +inf there, never NaN.
    """

    evaluate_constraints: Callable[[Floats, Floats, Floats], None]

    def constraints(self, candidates: ArrayLike) -> Floats:
        """g(x), of shape (constraint_count,) for one vector or (row_count, constraint_count) for rows."""
        points = np.array(candidates, dtype=np.float64, order="C")
        if points.ndim not in (1, 2) or points.shape[-1] != len(self.bounds):
            raise ValueError(
                f"candidates must have shape ({len(self.bounds)},) or (row_count, {len(self.bounds)}); "
                f"got {points.shape}."
            )
        values = np.empty((*points.shape[:-1], self.constraint_count))
        self.evaluate_constraints(np.atleast_2d(points), values.reshape(-1), self.data)
        return values
