"""F1 to F13 from their published formulas. F7 is without its noise."""

import numpy as np
from numpy import cos, exp, pi, sin, sqrt


def _compute_penalty(x, a):
    return 100 * np.sum(np.maximum(abs(x) - a, 0) ** 4)


def _evaluate_f12(x):
    y = (x + 5) / 4
    middle = np.sum((y[:-1] - 1) ** 2 * (1 + 10 * sin(pi * y[1:]) ** 2))
    return pi / len(x) * (10 * sin(pi * y[0]) ** 2 + middle + (y[-1] - 1) ** 2) + _compute_penalty(x, 10)


def _evaluate_f13(x):
    middle = np.sum((x[:-1] - 1) ** 2 * (1 + sin(3 * pi * x[1:]) ** 2))
    return 0.1 * (
        sin(3 * pi * x[0]) ** 2 + middle + (x[-1] - 1) ** 2 * (1 + sin(2 * pi * x[-1]) ** 2)
    ) + _compute_penalty(x, 5)


FUNCTIONS = {
    "F1": lambda x: np.sum(x**2),
    "F2": lambda x: np.sum(abs(x)) + np.prod(abs(x)),
    "F3": lambda x: np.sum(np.cumsum(x) ** 2),
    "F4": lambda x: np.max(abs(x)),
    "F5": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2),
    "F6": lambda x: np.sum((x + 0.5) ** 2),
    "F7": lambda x: np.sum(np.arange(1, len(x) + 1) * x**4),
    "F8": lambda x: -np.sum(x * sin(sqrt(abs(x)))),
    "F9": lambda x: np.sum(x**2 - 10 * cos(2 * pi * x) + 10),
    "F10": lambda x: 20 + exp(1) - 20 * exp(-0.2 * sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x))),
    "F11": lambda x: 1 + np.sum(x**2) / 4000 - np.prod(cos(x / sqrt(np.arange(1, len(x) + 1)))),
    "F12": _evaluate_f12,
    "F13": _evaluate_f13,
}
