"""The classic functions F14 to F23 as problems: plain, shifted or rotated."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.objectives.suites.fixed_dimension_functions import evaluate_function
from fastmeta.objectives.suites.problem import Problem, parse_shift


class Definition(NamedTuple):
    name: str
    bounds: list[tuple[float, float]]
    minimum: float
    optimum: tuple[float, ...]


DEFINITIONS = {
    "F14": Definition("foxholes", [(-65.536, 65.536)] * 2, 0.99800383779445, (-31.978334836, -31.978334837)),
    "F15": Definition(
        "kowalik", [(-5, 5)] * 4, 0.000307485987805607, (0.192833453, 0.190836239, 0.123117296, 0.13576599)
    ),
    "F16": Definition("six_hump_camel", [(-5, 5)] * 2, -1.03162845348988, (0.089842013, -0.712656403)),
    "F17": Definition("branin", [(-5, 10), (0, 15)], 5 / (4 * math.pi), (math.pi, 2.275)),
    "F18": Definition("goldstein_price", [(-2, 2)] * 2, 3.0, (0.0, -1.0)),
    "F19": Definition("hartmann_3", [(0, 1)] * 3, -3.86278214782076, (0.114614339, 0.55564885, 0.852546954)),
    "F20": Definition(
        "hartmann_6",
        [(0, 1)] * 6,
        -3.32199517158424,
        (0.201707618, 0.146780946, 0.476744851, 0.275342391, 0.311651875, 0.657275164),
    ),
    "F21": Definition(
        "shekel_5", [(0, 10)] * 4, -10.1531996790582, (4.000037153, 4.000133277, 4.000037153, 4.000133277)
    ),
    "F22": Definition(
        "shekel_7", [(0, 10)] * 4, -10.4029405668187, (4.000572916, 4.000689366, 3.999489709, 3.999606159)
    ),
    "F23": Definition(
        "shekel_10", [(0, 10)] * 4, -10.536409816692, (4.000746532, 4.000592934, 3.999663398, 3.999509801)
    ),
}


@kernel
def _evaluate_rows(points: Floats, costs: Floats, data: Floats) -> None:
    """``data`` is the function's number, dim, and the affine map x @ matrix + offset as offset, matrix."""
    dim = points.shape[1]
    if len(data) != 2 + dim + dim * dim or dim != data[1] or len(costs) != len(points):
        raise ValueError("points must have one column for each variable, and costs one item for each row.")
    z = np.empty(dim)
    for i in range(len(points)):
        for j in range(dim):
            total = data[2 + j]
            for k in range(dim):
                total += points[i, k] * data[2 + dim + k * dim + j]
            z[j] = total
        costs[i] = evaluate_function(int(data[0]), z)


class FixedDimensionProblem(Problem):
    """One of F14 to F23, with ``shift`` and ``rotation`` as in ``classic``.

    Each minimum is global over all real vectors, so it holds under any shift and rotation.
    """

    evaluate = staticmethod(_evaluate_rows)

    def __init__(self, name: str, shift: ArrayLike | None = None, rotation: Floats | None = None) -> None:
        definition = DEFINITIONS[name]
        optimum, dim = np.array(definition.optimum), len(definition.bounds)
        self.shift, self.rotation = parse_shift(shift, np.array(definition.bounds, float), optimum), rotation
        matrix = np.eye(dim) if rotation is None else rotation
        if rotation is None:
            offset = -self.shift
        else:
            offset = optimum - ((optimum + self.shift)[:, None] * rotation).sum(axis=0)
        data = np.concatenate([(int(name[1:]), dim), offset, matrix.ravel()])
        super().__init__(name, data, definition.bounds, definition.minimum, optimum + self.shift)
