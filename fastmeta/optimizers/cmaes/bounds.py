"""The position and scale of the unbounded CMA-ES distribution relative to the bounds."""

import math

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.kernels.random import uniform
from fastmeta.optimizers.cmaes.state import CMAESState, get_deviation

MARGIN_FRACTION = 0.05  # of a variable's scale: the ``margin`` of ``reflect_into_bounds``
UNBOUNDED_RATIO = 1e15  # a variable whose range is this many times its magnitude is treated as unbounded


@kernel(allocates=False)
def order_variables(state: CMAESState) -> None:
    """Put the integer variables first."""
    integer_indices, integer_count = state.integer_indices, 0
    for variable in range(len(state.mean)):
        if integer_count < len(integer_indices) and integer_indices[integer_count] == variable:
            j = integer_count
            integer_count += 1
        else:
            j = len(integer_indices) + variable - integer_count
        state.variable_indices[j] = variable
        state.ordered_lower[j], state.ordered_upper[j] = state.lower[variable], state.upper[variable]


@kernel(allocates=False, forceinline=True)
def _get_center(state: CMAESState, j: int) -> float:
    """The value near which variable j is expected if it is unbounded: that of x0, or the nearest to zero."""
    if len(state.initial_points):
        return state.initial_points[0, state.variable_indices[j]]
    return clip_scalar(0.0, state.ordered_lower[j], state.ordered_upper[j])


@kernel(allocates=False, forceinline=True)
def _is_unbounded(state: CMAESState, j: int) -> bool:
    width = state.ordered_upper[j] - state.ordered_lower[j]
    return width >= UNBOUNDED_RATIO * max(1.0, abs(_get_center(state, j)))


@kernel(allocates=False, forceinline=True)
def has_unbounded_variable(state: CMAESState) -> bool:
    count = 0
    for j in range(len(state.mean)):
        count += _is_unbounded(state, j)
    return count > 0


@kernel(allocates=False)
def draw_mean_and_scales(state: CMAESState) -> None:
    """Draw a uniform mean. In every second run, unbounded variables start near x0 or zero instead."""
    state.is_local = False
    for j in range(len(state.mean)):
        low, high = state.ordered_lower[j], state.ordered_upper[j]
        if state.run_count % 2 == 0 and _is_unbounded(state, j):
            center = _get_center(state, j)
            radius = 5.0 * max(1.0, abs(center)) * math.pow(10.0, 0.5 * state.run_count)
            low, high = max(low, center - radius), min(high, center + radius)
            state.is_local = True
        state.mean[j], state.scales[j] = low + uniform(state.rng) * (high - low), high - low
        # A margin would space the integers unevenly.
        state.margins[j] = 0.0 if j < len(state.integer_indices) else MARGIN_FRACTION * (high - low)
    copy_array(state.scales, state.initial_scales)
    state.run_count += 1


@kernel(allocates=False)
def limit_step_sizes(state: CMAESState) -> None:
    """Limit each standard deviation to half its range, since reflection maps larger steps back anyway."""
    lower, upper = state.ordered_lower, state.ordered_upper
    min_fraction, max_fraction = np.inf, 0.0  # deviation over range, for a sigma of 1
    for j in range(len(state.mean)):
        if lower[j] < upper[j]:
            fraction = get_deviation(state, j) * (state.initial_scales[j] / (upper[j] - lower[j]))
            min_fraction, max_fraction = min(min_fraction, fraction), max(max_fraction, fraction)
    if not state.is_local:
        state.sigma = min(state.sigma, 0.5 / max_fraction)
        return
    # Each variable has its own limit, or the bounded ones would keep the others' steps from growing.
    state.sigma = min(state.sigma, 0.5 / min_fraction)
    for j in range(len(state.mean)):
        max_scale = 0.5 * (upper[j] - lower[j]) / (state.sigma * get_deviation(state, j))
        state.scales[j] = min(state.initial_scales[j], max_scale)


@kernel(allocates=False)
def reflect_mean(state: CMAESState) -> None:
    """Reflect a distribution that is converging outside the bounds into them, where floats may be finer."""
    for j in range(len(state.mean)):
        mean, margin = state.mean[j], state.margins[j]
        low, high = state.ordered_lower[j], state.ordered_upper[j]
        if low - 3 * margin <= mean <= high + 3 * margin:
            continue
        if state.sigma * state.scales[j] * get_deviation(state, j) < 1e-6 * abs(mean):
            axis = low - margin if mean < low else high + margin
            state.mean[j] = 2 * axis - mean
            state.path_c[j], state.path_sigma[j] = -state.path_c[j], -state.path_sigma[j]
            for k in range(0 if state.is_diagonal else len(state.mean)):
                if k != j:
                    state.covariance[min(j, k), max(j, k)] *= -1.0
                    state.factor[min(j, k), max(j, k)] *= -1.0
