"""A surrogate stage between an optimizer and an expensive, smooth, positive function of two logarithms.

A Gaussian process, fitted to the costs evaluated so far, screens each batch: a candidate is evaluated only if
it could improve on the best cost. The function itself stays pure, and the best cost of a search is always one
that it returned.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats

# Of the Matérn 5/2 kernel, whose variance is 1.
NOISE_VARIANCE = 1e-7
CONFIDENCE_DEVIATIONS = 3.0
# The process models log(gap + offset), where a gap is a log cost minus the least, so that it resolves small
# differences near the minimum. The offset is this fraction of the mean gap.
OFFSET_FRACTION, MIN_OFFSET = 0.2, 0.01
# Past this many points the process is no longer cheap, and every cost is exact.
MAX_POINTS = 256
MIN_COST = 1e-300

type CostFunction = Callable[[Floats], Sequence[float]]


class Screening(NamedTuple):
    """When a candidate is evaluated: if its lower confidence bound gains ``min_gain`` in the log cost.

    That bound is overconfident between distant points, where a narrow valley may lie. So a candidate is also
    evaluated if its variance exceeds ``max_variance``, or if it exceeds ``min_variance`` and its gap is
    within ``gap_deviations`` of zero on the scale of all the gaps. ``length_scales`` are in decades of a
    penalty and of a width.
    """

    length_scales: tuple[float, float]
    min_gain: float
    min_variance: float
    max_variance: float
    gap_deviations: float


# This leaves about 130 of a default search's 700 evaluations. Half as many can miss the minimum's valley.
SCREENING = Screening((2.0, 1.0), 1e-4, 0.003, 0.1, 10.0)


@kernel(allocates=False)
def _solve_lower(factor: Floats, vector: Floats, start: int, stop: int) -> float:
    """Continue L⁻¹ vector in place from ``start`` to ``stop``, and return its squared norm."""
    squared_norm = 0.0
    for i in range(stop):
        if i >= start:
            value = vector[i]
            for k in range(i):
                value -= factor[i, k] * vector[k]
            vector[i] = value / factor[i, i]
        squared_norm += vector[i] * vector[i]
    return squared_norm


@kernel(allocates=False)
def _screen_candidates(
    points: Floats,
    log_costs: Floats,
    factor: Floats,
    candidates: Floats,
    solved: Floats,
    solved_count: int,
    screening: Screening,
    results: Floats,
) -> None:
    """Write each candidate's estimated cost, priority and variance to the rows of ``results``.

    ``factor`` is the Cholesky factor L for ``points``. Each row of ``solved`` becomes L⁻¹ times a candidate's
    covariances with them, and already has ``solved_count`` entries. Its last row is scratch space.
    A candidate needs evaluation if its priority is positive.
    """
    count, low, high = len(points), np.inf, -np.inf
    for log_cost in log_costs:
        if log_cost < np.inf:
            low, high = min(low, log_cost), max(high, log_cost)
    targets, mean, mean_gap, mean_square = solved[len(candidates)], 0.0, 0.0, 0.0
    for i in range(count):
        targets[i] = (log_costs[i] if log_costs[i] < np.inf else high) - low
        mean_gap += targets[i] / count
        mean_square += targets[i] ** 2 / count
    offset, gap_variance = max(OFFSET_FRACTION * mean_gap, MIN_OFFSET), mean_square - mean_gap**2
    for i in range(count):
        targets[i] = np.log(targets[i] + offset)
        mean += targets[i] / count
    for i in range(count):
        targets[i] -= mean
    # One imaginary point of unit variance keeps a few equal costs from ending the exploration.
    signal_variance = (1.0 + _solve_lower(factor, targets, 0, count)) / (count + 1)
    for row in range(len(candidates)):
        vector, estimate = solved[row], mean
        for i in range(solved_count, count):
            squared_distance = 0.0
            for axis in range(points.shape[1]):
                squared_distance += (candidates[row, axis] - points[i, axis]) ** 2
            r = np.sqrt(5.0 * squared_distance)
            vector[i] = (1.0 + r + r * r / 3.0) * np.exp(-r)
        variance = max(1.0 - _solve_lower(factor, vector, solved_count, count), 0.0)
        for i in range(count):
            estimate += vector[i] * targets[i]
        bound = estimate - CONFIDENCE_DEVIATIONS * np.sqrt(signal_variance * variance)
        gap, priority = max(np.exp(estimate) - offset, 1e-9), offset - np.exp(bound) - screening.min_gain
        if variance > screening.max_variance or low == np.inf:
            priority = np.inf
        elif (
            variance > screening.min_variance
            and gap**2 < screening.gap_deviations**2 * gap_variance * variance
        ):
            priority += 1e3
        results[0, row], results[1, row], results[2, row] = np.exp(low + gap), priority, variance


class Surrogate:
    """The stage for one search. The first candidate's cost is always exact."""

    def __init__(self, compute_costs: CostFunction) -> None:
        self._compute_costs = compute_costs
        self._points, self._log_costs = np.empty((MAX_POINTS, 2)), np.empty(MAX_POINTS)
        self._factor = np.empty((MAX_POINTS, MAX_POINTS))
        self._exact_costs: dict[tuple[float, ...], float] = {}
        self._candidates, self._priorities = self._points[:0], self._log_costs[:0]

    def propose_points(self) -> Floats:
        """The candidates of the current batch that may be evaluated next, the likeliest first."""
        order = np.argsort(-self._priorities, kind="stable")
        return self._candidates[order[self._priorities[order] > 0]]

    def estimate_costs(self, points: Floats) -> list[float]:
        """One cost for each row of ``points``. An estimate always exceeds the least exact cost."""
        exact_costs, keys = self._exact_costs, list(map(tuple, points.tolist()))
        if not (missing := [key for key in dict.fromkeys(keys) if key not in exact_costs]):
            return [exact_costs[key] for key in keys]
        self._candidates = np.array(missing)
        candidates = self._candidates / SCREENING.length_scales
        solved, results = np.empty((len(missing) + 1, MAX_POINTS)), np.empty((3, len(missing)))
        estimates, self._priorities, variances = results
        solved_count, evaluated_rows = 0, list[int]()
        while (count := len(exact_costs)) < MAX_POINTS:
            known = self._points[:count], self._log_costs[:count]
            _screen_candidates(*known, self._factor, candidates, solved, solved_count, SCREENING, results)
            self._priorities[evaluated_rows], solved_count = 0.0, count
            if not self._priorities[row := int(self._priorities.argmax())] > 0:
                break
            (cost,) = self._compute_costs(self._candidates[[row]])
            exact_costs[missing[row]], self._points[count] = cost, candidates[row]
            self._log_costs[count] = np.log(np.maximum(cost, MIN_COST))
            self._factor[count, :count] = solved[row, :count]
            self._factor[count, count] = np.sqrt(variances[row] + NOISE_VARIANCE)
            evaluated_rows.append(row)
        else:
            self._priorities[:] = 0.0
            return list(self._compute_costs(points))
        costs = dict(zip(missing, estimates.tolist(), strict=True)) | exact_costs
        return [costs[key] for key in keys]
