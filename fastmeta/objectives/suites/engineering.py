"""``engineering``: seven design problems, in the variants that papers use."""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.objectives.suites import engineering_functions as codes
from fastmeta.objectives.suites.engineering_functions import evaluate_design
from fastmeta.objectives.suites.problem import ConstrainedProblem, Problem


class Definition(NamedTuple):
    problem_code: int
    variant_code: int
    constraint_count: int
    variables: dict[str, tuple[float, float]]  # the bounds, by name
    minimum: float
    optimum: tuple[float, ...]
    integer_variables: tuple[str, ...] = ()


_VESSEL_VARIABLES = {"R": (10.0, 200.0), "L": (10.0, 200.0)}
_BEAM_VARIABLES = {"h": (0.1, 2.0), "l": (0.1, 10.0), "t": (0.1, 10.0), "b": (0.1, 2.0)}
_REDUCER_VARIABLES = {
    "b": (2.6, 3.6),
    "m": (0.7, 0.8),
    "z": (17.0, 28.0),
    "l1": (7.3, 8.3),
    "l2": (7.3, 8.3),
    "d1": (2.9, 3.9),
    "d2": (5.0, 5.5),
}
DEFINITIONS = {
    "pressure_vessel": {
        "standard": Definition(
            codes.PRESSURE_VESSEL,
            codes.STANDARD,
            4,
            {"Ts_sixteenths": (1, 99), "Th_sixteenths": (1, 99), **_VESSEL_VARIABLES},
            6059.7143350484,
            (13.0, 7.0, 42.098445595851, 176.63659584256),
            ("Ts_sixteenths", "Th_sixteenths"),
        ),
        "continuous": Definition(
            codes.PRESSURE_VESSEL,
            codes.CONTINUOUS,
            4,
            {"Ts": (0, 99), "Th": (0, 99), **_VESSEL_VARIABLES},
            5885.3327736165,
            (0.77816864137534, 0.38464916262802, 40.319618724103, 200.0),
        ),
    },
    "welded_beam": {
        "standard": Definition(
            codes.WELDED_BEAM,
            codes.STANDARD,
            7,
            _BEAM_VARIABLES,
            1.7248523085974,
            (0.20572963978606, 3.4704886656292, 9.0366239103585, 0.2057296397861),
        ),
        "j_quarter": Definition(
            codes.WELDED_BEAM,
            codes.J_QUARTER,
            7,
            _BEAM_VARIABLES,
            1.6952471649038,
            (0.20572963978606, 3.2531200407452, 9.0366239103585, 0.2057296397861),
        ),
        "cec2020": Definition(
            codes.WELDED_BEAM,
            codes.CEC2020,
            5,
            _BEAM_VARIABLES | {"h": (0.125, 2.0)},
            1.6702177262799,
            (0.19883230722431, 3.3373652986472, 9.192024322482, 0.19883230722435),
        ),
    },
    "spring": {
        "standard": Definition(
            codes.SPRING,
            codes.STANDARD,
            4,
            {"d": (0.05, 2), "D": (0.25, 1.3), "N": (2, 15)},
            0.012665232788319,
            (0.051689061082778, 0.35671773979964, 11.288965751617),
        ),
    },
    "speed_reducer": {
        "standard": Definition(
            codes.SPEED_REDUCER,
            codes.STANDARD,
            11,
            _REDUCER_VARIABLES,
            2994.4710661468,
            (3.5, 0.7, 17.0, 7.3, 7.7153199114802, 3.3502146660968, 5.2866544649808),
            ("z",),
        ),
        "long_shaft": Definition(
            codes.SPEED_REDUCER,
            codes.STANDARD,
            11,
            _REDUCER_VARIABLES | {"l2": (7.8, 8.3)},
            2996.3481649685,
            (3.5, 0.7, 17.0, 7.3, 7.8, 3.3502146660968, 5.2866832297584),
            ("z",),
        ),
        "cec2020": Definition(
            codes.SPEED_REDUCER,
            codes.CEC2020,
            11,
            _REDUCER_VARIABLES,
            2994.4244657567,
            (3.5, 0.7, 17.0, 7.3, 7.7153199114802, 3.3505409491062, 5.2866544649808),
        ),
    },
    "three_bar_truss": {
        "standard": Definition(
            codes.THREE_BAR_TRUSS,
            codes.STANDARD,
            3,
            {"A1": (0, 1), "A2": (0, 1)},
            263.89584337647,
            (0.78867513459489, 0.4082482904639),
        ),
    },
    "cantilever": {
        "standard": Definition(
            codes.CANTILEVER,
            codes.STANDARD,
            1,
            dict.fromkeys(("x1", "x2", "x3", "x4", "x5"), (0.01, 100)),
            1.3399563605991,
            (6.0160158941512, 5.3091738574138, 4.4943295733236, 3.5014749704257, 2.1526653296731),
        ),
    },
    "gear_train": {
        "standard": Definition(
            codes.GEAR_TRAIN,
            codes.STANDARD,
            0,
            dict.fromkeys(("nA", "nB", "nC", "nD"), (12, 60)),
            (1 / 6.931 - 16 * 19 / (43 * 49)) ** 2,
            (43, 16, 19, 49),
            ("nA", "nB", "nC", "nD"),
        ),
    },
}
# ``data`` is these three values, then each variable's integrality.
_PROBLEM_CODE, _VARIANT_CODE, _CONSTRAINT_COUNT, _HEADER_SIZE = range(4)


@kernel(no_cpython_wrapper=True)
def _evaluate_rows(points: Floats, output: Floats, data: Floats, writes_constraints: bool) -> None:
    dim = points.shape[1]
    if len(data) != _HEADER_SIZE + dim:
        raise ValueError("points must have one column for each variable.")
    constraint_count = int(data[_CONSTRAINT_COUNT])
    if len(output) != len(points) * (constraint_count if writes_constraints else 1):
        raise ValueError("The output must have one cost, or constraint_count values, for each row of points.")
    x, g = np.empty(dim), np.empty(constraint_count)
    for i in range(len(points)):
        for j in range(dim):
            x[j] = np.rint(points[i, j]) if data[_HEADER_SIZE + j] else points[i, j]
        cost = evaluate_design(int(data[_PROBLEM_CODE]), int(data[_VARIANT_CODE]), x, g)
        if writes_constraints:
            for k in range(constraint_count):
                # NaN, as from a truss with no bars, would pass a test for g > 0.
                output[i * constraint_count + k] = g[k] if g[k] == g[k] else np.inf
        else:
            output[i] = cost


@kernel
def _evaluate_costs(points: Floats, costs: Floats, data: Floats) -> None:
    _evaluate_rows(points, costs, data, False)


@kernel
def _evaluate_constraints(points: Floats, values: Floats, data: Floats) -> None:
    _evaluate_rows(points, values, data, True)


class EngineeringProblem(Problem):
    """A design problem. Its cost includes no penalty, and its integer variables are rounded."""

    evaluate = staticmethod(_evaluate_costs)

    def __init__(self, name: str, variant: str) -> None:
        definition = DEFINITIONS[name][variant]
        self.variant, self.constraint_count = variant, definition.constraint_count
        integrality = [variable in definition.integer_variables for variable in definition.variables]
        super().__init__(
            name if variant == "standard" else f"{name} ({variant})",
            [definition.problem_code, definition.variant_code, definition.constraint_count, *integrality],
            list(definition.variables.values()),
            definition.minimum,
            definition.optimum,
            list(definition.variables),
            integrality,
        )


class ConstrainedEngineeringProblem(EngineeringProblem, ConstrainedProblem):
    """A design problem with inequality constraints."""

    evaluate_constraints = staticmethod(_evaluate_constraints)


def engineering(name: str, variant: str = "standard") -> EngineeringProblem:
    """A design problem, with its bounds, integrality, constraints and best known feasible value.

    Parameters
    ----------
    name
        "pressure_vessel", "welded_beam", "spring", "speed_reducer", "three_bar_truss", "cantilever" or
        "gear_train".
    variant
        "standard", or: "continuous" for the pressure vessel; "j_quarter" or "cec2020" for the welded beam;
        "long_shaft" or "cec2020" for the speed reducer. Each variant has its own minimum.
    """
    if not isinstance(name, str) or name not in DEFINITIONS:
        raise ValueError(f"name must be one of {', '.join(DEFINITIONS)}; got {name!r}.")
    variants = DEFINITIONS[name]
    if not isinstance(variant, str) or variant not in variants:
        raise ValueError(f"variant must be one of {', '.join(variants)} for {name}; got {variant!r}.")
    is_constrained = variants[variant].constraint_count > 0
    return (ConstrainedEngineeringProblem if is_constrained else EngineeringProblem)(name, variant)
