"""What each function of CEC2017 and CEC2022 consists of, as in the organisers' C code.

Where that code departs from the technical reports, the published results follow the code, and so does this.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.objectives.suites import cec_functions as codes
from fastmeta.objectives.suites.cec_kernel import Component, Term

# name: (function code, scale, offset). The quadratics are spheres with a scale for each variable.
BASIC_FUNCTIONS = {
    "bent_cigar": (codes.SPHERE, 1.0, 0.0),
    "discus": (codes.SPHERE, 1.0, 0.0),
    "elliptic": (codes.SPHERE, 1.0, 0.0),
    "different_powers": (codes.DIFFERENT_POWERS, 1.0, 0.0),
    "zakharov": (codes.ZAKHAROV, 1.0, 0.0),
    "rosenbrock": (codes.ROSENBROCK, 2.048 / 100, 1.0),
    "rastrigin": (codes.RASTRIGIN, 5.12 / 100, 0.0),
    "lunacek": (codes.LUNACEK_FUNNELS, 0.2, 0.0),
    "schaffer_f6": (codes.SCHAFFER_F6, 1.0, 0.0),
    "schaffer_f7": (codes.SCHAFFER_F7, 1.0, 0.0),
    "levy_2017": (codes.LEVY, 0.25, -0.25),
    "levy_2022": (codes.LEVY, 0.25, 0.0),
    "schwefel": (codes.SCHWEFEL, 10.0, 420.9687462275036),
    "ackley": (codes.ACKLEY, 1.0, 0.0),
    "weierstrass": (codes.WEIERSTRASS, 0.5 / 100, 0.0),
    "griewank": (codes.GRIEWANK, 6.0, 0.0),
    "katsuura": (codes.KATSUURA, 0.05, 0.0),
    "happy_cat": (codes.HAPPY_CAT, 0.05, -1.0),
    "hgbat": (codes.HGBAT, 0.05, -1.0),
    "griewank_rosenbrock": (codes.GRIEWANK_ROSENBROCK, 0.05, 1.0),
}

# A hybrid function maps each basic function to its fraction of the shuffled variables.
type Hybrid = dict[str, float]


class ComponentDefinition(NamedTuple):
    function: str | Hybrid
    sigma: float = 1.0
    factor: float = 1.0  # λ in the reports
    bias: float = 0.0
    rotated: bool = True


class FunctionDefinition(NamedTuple):
    minimum: float
    components: tuple[ComponentDefinition, ...]

    @property
    def is_shuffled(self) -> bool:
        return isinstance(self.components[0].function, dict)


def _define_single(minimum: float, function: str | Hybrid) -> FunctionDefinition:
    return FunctionDefinition(minimum, (ComponentDefinition(function),))


def _define_composition(
    minimum: float,
    functions: list[str] | list[Hybrid],
    sigmas: list[float],
    factors: list[float],
    biases: list[float] | None = None,
    unrotated_index: int | None = None,
) -> FunctionDefinition:
    indices = range(len(functions))
    biases = biases or [100.0 * index for index in indices]
    rotated = [index != unrotated_index for index in indices]
    components = map(ComponentDefinition, functions, sigmas, factors, biases, rotated, strict=True)
    return FunctionDefinition(minimum, tuple(components))


_SINGLE_2017: dict[int, str] = {
    1: "bent_cigar",
    2: "different_powers",
    3: "zakharov",
    4: "rosenbrock",
    5: "rastrigin",
    6: "schaffer_f7",
    7: "lunacek",
    8: "rastrigin",  # the official step Rastrigin rounds a buffer that it then overwrites
    9: "levy_2017",
    10: "schwefel",
}
_HYBRID_2017: dict[int, Hybrid] = {
    11: {"zakharov": 0.2, "rosenbrock": 0.4, "rastrigin": 0.4},
    12: {"elliptic": 0.3, "schwefel": 0.3, "bent_cigar": 0.4},
    13: {"bent_cigar": 0.3, "rosenbrock": 0.3, "lunacek": 0.4},
    14: {"elliptic": 0.2, "ackley": 0.2, "schaffer_f7": 0.2, "rastrigin": 0.4},
    15: {"bent_cigar": 0.2, "hgbat": 0.2, "rastrigin": 0.3, "rosenbrock": 0.3},
    16: {"schaffer_f6": 0.2, "hgbat": 0.2, "rosenbrock": 0.3, "schwefel": 0.3},
    17: {"katsuura": 0.1, "ackley": 0.2, "griewank_rosenbrock": 0.2, "schwefel": 0.2, "rastrigin": 0.3},
    18: {"elliptic": 0.2, "ackley": 0.2, "rastrigin": 0.2, "hgbat": 0.2, "discus": 0.2},
    19: {
        "bent_cigar": 0.2,
        "rastrigin": 0.2,
        "griewank_rosenbrock": 0.2,
        "weierstrass": 0.2,
        "schaffer_f6": 0.2,
    },
    20: {"hgbat": 0.1, "katsuura": 0.1, "ackley": 0.2, "rastrigin": 0.2, "schwefel": 0.2, "schaffer_f7": 0.2},
}
CEC2017 = {k: _define_single(100 * k, function) for k, function in (_SINGLE_2017 | _HYBRID_2017).items()} | {
    21: _define_composition(2100, ["rosenbrock", "elliptic", "rastrigin"], [10, 20, 30], [1, 1e-6, 1]),
    22: _define_composition(2200, ["rastrigin", "griewank", "schwefel"], [10, 20, 30], [1, 10, 1]),
    23: _define_composition(
        2300, ["rosenbrock", "ackley", "schwefel", "rastrigin"], [10, 20, 30, 40], [1, 10, 1, 1]
    ),
    24: _define_composition(
        2400, ["ackley", "elliptic", "griewank", "rastrigin"], [10, 20, 30, 40], [10, 1e-6, 10, 1]
    ),
    25: _define_composition(
        2500,
        ["rastrigin", "happy_cat", "ackley", "discus", "rosenbrock"],
        [10, 20, 30, 40, 50],
        [10, 1, 10, 1e-6, 1],
    ),
    26: _define_composition(
        2600,
        ["schaffer_f6", "schwefel", "griewank", "rosenbrock", "rastrigin"],
        [10, 20, 20, 30, 40],
        [5e-4, 1, 10, 1, 10],
    ),
    27: _define_composition(
        2700,
        ["hgbat", "rastrigin", "schwefel", "bent_cigar", "elliptic", "schaffer_f6"],
        [10, 20, 30, 40, 50, 60],
        [10, 10, 2.5, 1e-26, 1e-6, 5e-4],
    ),
    28: _define_composition(
        2800,
        ["ackley", "griewank", "discus", "rosenbrock", "happy_cat", "schaffer_f6"],
        [10, 20, 30, 40, 50, 60],
        [10, 10, 1e-6, 1, 1, 5e-4],
    ),
    29: _define_composition(2900, [_HYBRID_2017[k] for k in (15, 16, 17)], [10, 30, 50], [1, 1, 1]),
    30: _define_composition(3000, [_HYBRID_2017[k] for k in (15, 18, 19)], [10, 30, 50], [1, 1, 1]),
}
CEC2022 = {
    1: _define_single(300, "zakharov"),
    2: _define_single(400, "rosenbrock"),
    3: _define_single(600, "schaffer_f7"),
    4: _define_single(800, "rastrigin"),
    5: _define_single(900, "levy_2022"),
    6: _define_single(1800, {"bent_cigar": 0.4, "hgbat": 0.4, "rastrigin": 0.2}),
    7: _define_single(
        2000,
        {"hgbat": 0.1, "katsuura": 0.2, "ackley": 0.2, "rastrigin": 0.2, "schwefel": 0.1, "schaffer_f7": 0.2},
    ),
    8: _define_single(
        2200, {"katsuura": 0.3, "happy_cat": 0.2, "griewank_rosenbrock": 0.2, "schwefel": 0.1, "ackley": 0.2}
    ),
    9: _define_composition(
        2300,
        ["rosenbrock", "elliptic", "bent_cigar", "discus", "elliptic"],
        [10, 20, 30, 40, 50],
        [1, 1e-6, 1e-26, 1e-6, 1e-6],
        [0, 200, 300, 100, 400],
        unrotated_index=4,
    ),
    10: _define_composition(
        2400, ["schwefel", "rastrigin", "hgbat"], [20, 10, 10], [1, 1, 1], [0, 200, 100], unrotated_index=0
    ),
    11: _define_composition(
        2600,
        ["schaffer_f6", "schwefel", "griewank", "rosenbrock", "rastrigin"],
        [20, 20, 30, 30, 20],
        [5e-4, 1, 10, 1, 10],
        [0, 200, 300, 400, 200],
    ),
    12: _define_composition(
        2700,
        ["hgbat", "rastrigin", "schwefel", "bent_cigar", "elliptic", "schaffer_f6"],
        [10, 20, 30, 40, 50, 60],
        [10, 10, 2.5, 1e-26, 1e-6, 5e-4],
        [0, 300, 500, 100, 400, 200],
    ),
}


def _build_terms(name: str, rotated: bool, start: int, count: int, shift: Floats) -> list[Term]:
    function, scale, offset = BASIC_FUNCTIONS[name]
    scales = np.full(count, scale)
    match name:
        case "bent_cigar":
            scales[1:] = 1e3
        case "discus":
            scales[0] = 1e3
        case "elliptic":
            scales = np.logspace(0, 3, count)
        case "schaffer_f7":
            start = 0  # in a hybrid function the official code reads the first variables, not its own group
        case "lunacek":
            funnels = Term(function, rotated, start, np.where(shift[:count] < 0, -scale, scale), offset)
            return [funnels, Term(codes.RASTRIGIN_COSINES, True, start, scales, offset)]
    return [Term(function, rotated, start, scales, offset)]


def build_component(
    definition: ComponentDefinition, shift: Floats, rotation: Floats, permutation: np.ndarray | None
) -> Component:
    """A component from its shift vector (dim,), matrix (dim, dim) and, for a hybrid, 0-based permutation."""
    function, dim = definition.function, len(shift)
    if isinstance(function, dict):
        counts = [math.ceil(fraction * dim) for fraction in function.values()][:-1]
        counts.append(dim - sum(counts))
        rotation, terms = rotation[permutation], []
        for index, name in enumerate(function):
            terms += _build_terms(name, True, sum(counts[:index]), counts[index], shift)
    else:
        # The official Schaffer F7 reads the unrotated vector. Lunacek's function rotates only its cosines.
        rotated = definition.rotated and function not in ("schaffer_f7", "lunacek")
        terms = _build_terms(function, rotated, 0, dim, shift)
        if function == "lunacek":
            rotation = np.where(shift < 0, -rotation, rotation)
    return Component(shift, rotation, terms, definition.factor, definition.bias, definition.sigma)
