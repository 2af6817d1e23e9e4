"""F14 to F23 and the engineering problems as they are printed. A design gives (cost, constraints)."""

from functools import partial

import numpy as np
from numpy import cos, exp, pi, sqrt


def parse_table(text):
    return np.array([row.split() for row in text.split(";")], dtype=float)


def evaluate_foxholes(x):
    grid = [-32, -16, 0, 16, 32]
    centers = np.column_stack([np.tile(grid, 5), np.repeat(grid, 5)])
    return 1 / (1 / 500 + np.sum(1 / (np.arange(1, 26) + np.sum((x - centers) ** 6, axis=1))))


def evaluate_kowalik(x):
    a = np.array([0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246])
    b = 1 / np.array([0.25, 0.5, 1, *range(2, 17, 2)])
    return np.sum((a - x[0] * (b**2 + b * x[1]) / (b**2 + b * x[2] + x[3])) ** 2)


def evaluate_goldstein_price(point):
    x, y = point
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    return first * (30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2))


def evaluate_hartmann(a, p, x):
    return -np.sum([1, 1.2, 3, 3.2] * exp(-np.sum(a * (x - p) ** 2, axis=1)))


SHEKEL_A = parse_table("4 4 4 4;1 1 1 1;8 8 8 8;6 6 6 6;3 7 3 7;2 9 2 9;5 5 3 3;8 1 8 1;6 2 6 2;7 3.6 7 3.6")
SHEKEL_C = np.array([1, 2, 2, 4, 4, 6, 3, 7, 5, 5]) / 10


def evaluate_shekel(term_count, x):
    return -np.sum(1 / (np.sum((x - SHEKEL_A) ** 2, axis=1) + SHEKEL_C)[:term_count])


FUNCTIONS = {
    "F14": evaluate_foxholes,
    "F15": evaluate_kowalik,
    "F16": lambda x: (
        (4 - 2.1 * x[0] ** 2 + x[0] ** 4 / 3) * x[0] ** 2 + x[0] * x[1] + (4 * x[1] ** 2 - 4) * x[1] ** 2
    ),
    "F17": lambda x: (
        (x[1] - 5.1 * x[0] ** 2 / (4 * pi**2) + 5 * x[0] / pi - 6) ** 2
        + 10 * (1 - 1 / (8 * pi)) * cos(x[0])
        + 10
    ),
    "F18": evaluate_goldstein_price,
    "F19": partial(
        evaluate_hartmann,
        parse_table("3 10 30;.1 10 35;3 10 30;.1 10 35"),
        parse_table(".3689 .117 .2673;.4699 .4387 .747;.1091 .8732 .5547;.03815 .5743 .8828"),
    ),
    "F20": partial(
        evaluate_hartmann,
        parse_table("10 3 17 3.5 1.7 8;.05 10 17 .1 8 14;3 3.5 1.7 10 17 8;17 8 .05 10 .1 14"),
        parse_table(
            ".1312 .1696 .5569 .0124 .8283 .5886;.2329 .4135 .8307 .3736 .1004 .9991;"
            ".2348 .1415 .3522 .2883 .3047 .6650;.4047 .8828 .8732 .5743 .1091 .0381"
        ),
    ),
    "F21": partial(evaluate_shekel, 5),
    "F22": partial(evaluate_shekel, 7),
    "F23": partial(evaluate_shekel, 10),
}


def evaluate_pressure_vessel(x, variant):
    x1, x2, x3, x4 = x if variant == "continuous" else x / [16, 16, 1, 1]
    cost = 0.6224 * x1 * x3 * x4 + 1.7781 * x2 * x3**2 + 3.1661 * x1**2 * x4 + 19.84 * x1**2 * x3
    volume = pi * x3**2 * x4 + 4 / 3 * pi * x3**3
    return cost, [-x1 + 0.0193 * x3, -x2 + 0.00954 * x3, -volume + 1296000, x4 - 240]


def evaluate_welded_beam(x, variant):
    x1, x2, x3, x4 = x
    P, L, E, G = 6000, 14, 30e6, 12e6
    R = sqrt(x2**2 / 4 + ((x1 + x3) / 2) ** 2)
    J = 2 * sqrt(2) * x1 * x2 * (x2**2 / (12 if variant == "standard" else 4) + ((x1 + x3) / 2) ** 2)
    tau1, tau2 = P / (sqrt(2) * x1 * x2), P * (L + x2 / 2) * R / J
    tau = sqrt(tau1**2 + 2 * tau1 * tau2 * x2 / (2 * R) + tau2**2)
    Pc = 4.013 * E * sqrt(x3**2 * x4**6 / (30 if variant == "cec2020" else 36)) / L**2
    Pc *= 1 - x3 / (2 * L) * sqrt(E / (4 * G))
    cost = 1.10471 * x1**2 * x2 + 0.04811 * x3 * x4 * (14 + x2)
    g = [tau - 13600, 6 * P * L / (x4 * x3**2) - 30000, x1 - x4]
    if variant == "cec2020":
        return cost, [*g, 6 * P * L**3 / (E * x3**2 * x4) - 0.25, P - Pc]
    g += [0.10471 * x1**2 + 0.04811 * x3 * x4 * (14 + x2) - 5, 0.125 - x1]
    return cost, [*g, 4 * P * L**3 / (E * x3**3 * x4) - 0.25, P - Pc]


def evaluate_spring(x, variant):
    d, D, N = x
    shear = (4 * D**2 - d * D) / (12566 * (D * d**3 - d**4)) + 1 / (5108 * d**2) - 1
    return (N + 2) * D * d**2, [
        1 - D**3 * N / (71785 * d**4),
        shear,
        1 - 140.45 * d / (D**2 * N),
        (d + D) / 1.5 - 1,
    ]


def evaluate_speed_reducer(x, variant):
    x1, x2, x3, x4, x5, x6, x7 = x
    cost = 0.7854 * x1 * x2**2 * (3.3333 * x3**2 + 14.9334 * x3 - 43.0934) - 1.508 * x1 * (x6**2 + x7**2)
    cost += (7.477 if variant == "cec2020" else 7.4777) * (x6**3 + x7**3) + 0.7854 * (x4 * x6**2 + x5 * x7**2)
    ratios = [
        27 / (x1 * x2**2 * x3),
        397.5 / (x1 * x2**2 * x3**2),
        1.93 * x4**3 / (x2 * x3 * x6**4),
        1.93 * x5**3 / (x2 * x3 * x7**4),
        sqrt((745 * x4 / (x2 * x3)) ** 2 + (16.91e6 if variant == "cec2020" else 16.9e6)) / (110 * x6**3),
        sqrt((745 * x5 / (x2 * x3)) ** 2 + 157.5e6) / (85 * x7**3),
        x2 * x3 / 40,
        5 * x2 / x1,
        x1 / (12 * x2),
        (1.5 * x6 + 1.9) / x4,
        (1.1 * x7 + 1.9) / x5,
    ]
    return cost, np.array(ratios) - 1


def evaluate_three_bar_truss(x, variant):
    x1, x2 = x
    denominator = sqrt(2) * x1**2 + 2 * x1 * x2
    stresses = np.array([(sqrt(2) * x1 + x2) / denominator, x2 / denominator, 1 / (sqrt(2) * x2 + x1)])
    return (2 * sqrt(2) * x1 + x2) * 100, 2 * stresses - 2


DESIGNS = {
    "pressure_vessel": evaluate_pressure_vessel,
    "welded_beam": evaluate_welded_beam,
    "spring": evaluate_spring,
    "speed_reducer": evaluate_speed_reducer,
    "three_bar_truss": evaluate_three_bar_truss,
    "cantilever": lambda x, variant: (0.0624 * x.sum(), [np.sum([61, 37, 19, 7, 1] / x**3) - 1]),
    "gear_train": lambda x, variant: ((1 / 6.931 - x[2] * x[1] / (x[0] * x[3])) ** 2, []),
}
