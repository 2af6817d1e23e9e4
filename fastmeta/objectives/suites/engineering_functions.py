"""The engineering design problems' formulas.

Each takes one design ``x``, writes its constraint values g(x) <= 0 into ``g``, and returns its cost.
"""

import math

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

PRESSURE_VESSEL, WELDED_BEAM, SPRING, SPEED_REDUCER, THREE_BAR_TRUSS, CANTILEVER, GEAR_TRAIN = range(7)
STANDARD, CONTINUOUS, J_QUARTER, CEC2020 = range(4)

_inner_kernel = kernel(allocates=False, no_cpython_wrapper=True)


@_inner_kernel
def _evaluate_pressure_vessel(x: Floats, g: Floats, variant: int) -> float:
    unit = 1.0 if variant == CONTINUOUS else 0.0625
    shell, head, radius, length = unit * x[0], unit * x[1], x[2], x[3]
    g[0] = 0.0193 * radius - shell
    g[1] = 0.00954 * radius - head
    g[2] = 1_296_000.0 - math.pi * radius**2 * length - 4.0 / 3.0 * math.pi * radius**3
    g[3] = length - 240.0
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return material + shell**2 * (3.1661 * length + 19.84 * radius)


@_inner_kernel
def _evaluate_welded_beam(x: Floats, g: Floats, variant: int) -> float:
    weld, length, height, width = x[0], x[1], x[2], x[3]
    load, overhang, young_modulus, shear_modulus = 6000.0, 14.0, 30e6, 12e6
    throat_area, half_depth = math.sqrt(2.0) * weld * length, 0.5 * (weld + height)
    radius = math.sqrt(length**2 / 4.0 + half_depth**2)
    polar_moment = 2.0 * throat_area * (length**2 / (12.0 if variant == STANDARD else 4.0) + half_depth**2)
    primary, secondary = load / throat_area, load * (overhang + 0.5 * length) * radius / polar_moment
    section = height * width**3 / (math.sqrt(30.0) if variant == CEC2020 else 6.0)
    correction = 1.0 - height / (2.0 * overhang) * math.sqrt(young_modulus / (4.0 * shear_modulus))
    buckling_load = 4.013 * young_modulus * section / overhang**2 * correction
    deflection_scale = load * overhang**3 / (young_modulus * height**2 * width)
    bar_cost = 0.04811 * height * width * (overhang + length)
    g[0] = math.sqrt(primary**2 + primary * secondary * length / radius + secondary**2) - 13_600.0
    g[1] = 6.0 * load * overhang / (width * height**2) - 30_000.0
    g[2] = weld - width
    if variant == CEC2020:
        g[3] = 6.0 * deflection_scale - 0.25
        g[4] = load - buckling_load
    else:
        g[3] = 0.10471 * weld**2 + bar_cost - 5.0
        g[4] = 0.125 - weld
        g[5] = 4.0 * deflection_scale / height - 0.25
        g[6] = load - buckling_load
    return 1.10471 * weld**2 * length + bar_cost


@_inner_kernel
def _evaluate_spring(x: Floats, g: Floats) -> float:
    wire, coil, coil_count = x[0], x[1], x[2]
    g[0] = 1.0 - coil**3 * coil_count / (71_785.0 * wire**4)
    g[1] = (4.0 * coil - wire) * coil / (12_566.0 * wire**3 * (coil - wire)) + 1.0 / (5108.0 * wire**2) - 1.0
    g[2] = 1.0 - 140.45 * wire / (coil**2 * coil_count)
    g[3] = (wire + coil) / 1.5 - 1.0
    return (coil_count + 2.0) * coil * wire**2


@_inner_kernel
def _evaluate_speed_reducer(x: Floats, g: Floats, variant: int) -> float:
    width, module, teeth = x[0], x[1], x[2]
    length_1, length_2, diameter_1, diameter_2 = x[3], x[4], x[5], x[6]
    shaft_factor, torque_term = (7.477, 16.91e6) if variant == CEC2020 else (7.4777, 16.9e6)
    pitch = module * teeth
    g[0] = 27.0 / (width * module * pitch) - 1.0
    g[1] = 397.5 / (width * pitch**2) - 1.0
    g[2] = 1.93 * length_1**3 / (pitch * diameter_1**4) - 1.0
    g[3] = 1.93 * length_2**3 / (pitch * diameter_2**4) - 1.0
    g[4] = math.sqrt((745.0 * length_1 / pitch) ** 2 + torque_term) / (110.0 * diameter_1**3) - 1.0
    g[5] = math.sqrt((745.0 * length_2 / pitch) ** 2 + 157.5e6) / (85.0 * diameter_2**3) - 1.0
    g[6] = pitch / 40.0 - 1.0
    g[7] = 5.0 * module / width - 1.0
    g[8] = width / (12.0 * module) - 1.0
    g[9] = (1.5 * diameter_1 + 1.9) / length_1 - 1.0
    g[10] = (1.1 * diameter_2 + 1.9) / length_2 - 1.0
    return (
        0.7854 * width * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
        - 1.508 * width * (diameter_1**2 + diameter_2**2)
        + shaft_factor * (diameter_1**3 + diameter_2**3)
        + 0.7854 * (length_1 * diameter_1**2 + length_2 * diameter_2**2)
    )


@_inner_kernel
def _evaluate_three_bar_truss(x: Floats, g: Floats) -> float:
    outer, middle, load, max_stress = x[0], x[1], 2.0, 2.0
    stiffness = math.sqrt(2.0) * outer**2 + 2.0 * outer * middle
    g[0] = load * (math.sqrt(2.0) * outer + middle) / stiffness - max_stress
    g[1] = load * middle / stiffness - max_stress
    g[2] = load / (outer + math.sqrt(2.0) * middle) - max_stress
    return 100.0 * (2.0 * math.sqrt(2.0) * outer + middle)


@_inner_kernel
def _evaluate_cantilever(x: Floats, g: Floats) -> float:
    g[0] = 61.0 / x[0] ** 3 + 37.0 / x[1] ** 3 + 19.0 / x[2] ** 3 + 7.0 / x[3] ** 3 + 1.0 / x[4] ** 3 - 1.0
    return 0.0624 * (x[0] + x[1] + x[2] + x[3] + x[4])


@_inner_kernel
def evaluate_design(problem: int, variant: int, x: Floats, g: Floats) -> float:
    """The formulas with the codes ``problem`` and ``variant``."""
    if problem == PRESSURE_VESSEL:
        return _evaluate_pressure_vessel(x, g, variant)
    if problem == WELDED_BEAM:
        return _evaluate_welded_beam(x, g, variant)
    if problem == SPRING:
        return _evaluate_spring(x, g)
    if problem == SPEED_REDUCER:
        return _evaluate_speed_reducer(x, g, variant)
    if problem == THREE_BAR_TRUSS:
        return _evaluate_three_bar_truss(x, g)
    if problem == CANTILEVER:
        return _evaluate_cantilever(x, g)
    return (1.0 / 6.931 - x[1] * x[2] / (x[0] * x[3])) ** 2  # the gear train
