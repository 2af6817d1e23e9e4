"""Projection of a point onto the equality constraints, within the bounds.

A random candidate almost never satisfies an equality, so ranking alone would leave a method at the first
feasible point that it found. Each step is the minimum-norm Newton step, from a finite-difference Jacobian
with Broyden's updates (gradient-based repair; Chootinan and Chen, 2006).
"""

import math

import numpy as np

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.optimizers.base import OptimizerState
from fastmeta.search.constraints.system import ConstraintSystem, evaluate_point

MAX_STEPS, MAX_CLIPPING_PASSES, MIN_DAMPING = 20, 8, 0.01
# The residual to reach, over the tolerance. It is small, so that a method gains nothing from the tolerance.
RESIDUAL_FRACTION = 1e-3
DIFFERENCE_STEP = 2.0**-26


@kernel(allocates=False, forceinline=True)
def _sum_magnitudes(values: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += abs(values[k])
    return total


@kernel(allocates=False, forceinline=True)
def _compute_dot_product(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel(allocates=False)
def _estimate_jacobian(system: ConstraintSystem, state: OptimizerState, x: Floats, values: Floats) -> None:
    for j in range(len(x)):
        if system.scales[j] > 0.0:
            origin, low, high = x[j], state.lower[j], state.upper[j]
            length = DIFFERENCE_STEP * max(abs(origin), min(high - low, 1.0))
            x[j] = clip_scalar(origin + (length if high - origin > origin - low else -length), low, high)
            evaluate_point(system, x, system.trial_values)
            step, x[j] = x[j] - origin, origin
            for k in range(len(system.jacobian)):
                slope = (system.trial_values[k] - values[k]) / step
                system.jacobian[k, j] = slope if abs(slope) < np.inf else 0.0


@kernel(allocates=False)
def _orthonormalize_rows(basis: Floats, residuals: Floats) -> None:
    """Gram-Schmidt on the linear system ``basis @ step = residuals``. A dependent row becomes zero."""
    for k in range(len(basis)):
        row = basis[k]
        initial_square = _compute_dot_product(row, row)
        for previous in range(k):
            overlap = _compute_dot_product(row, basis[previous])
            residuals[k] -= overlap * residuals[previous]
            for j in range(len(row)):
                row[j] -= overlap * basis[previous, j]
        square = _compute_dot_product(row, row)
        factor = 1.0 / math.sqrt(square) if square > 1e-12 * initial_square else 0.0
        residuals[k] *= factor
        for j in range(len(row)):
            row[j] *= factor


@kernel(allocates=False)
def _take_newton_step(
    system: ConstraintSystem, state: OptimizerState, x: Floats, values: Floats, damping: float
) -> None:
    """Fill ``trial_point``. A variable that leaves its bounds is fixed there, and the others solved again."""
    trial, scales, basis, residuals = system.trial_point, system.free_scales, system.basis, system.residuals
    copy_array(x, trial)
    copy_array(system.scales, scales)
    for _ in range(MAX_CLIPPING_PASSES):
        for k in range(len(basis)):
            residuals[k] = damping * values[k]
            for j in range(len(x)):
                basis[k, j] = system.jacobian[k, j] * scales[j]
                if scales[j] == 0.0:
                    residuals[k] += system.jacobian[k, j] * (trial[j] - x[j])
        _orthonormalize_rows(basis, residuals)
        has_clipped = False
        for j in range(len(x)):
            if scales[j] > 0.0:
                position = x[j]
                for k in range(len(basis)):
                    position -= scales[j] * residuals[k] * basis[k, j]
                trial[j] = clip_scalar(position, state.lower[j], state.upper[j])
                if trial[j] != position:
                    scales[j], has_clipped = 0.0, True
        if not has_clipped:
            return


@kernel(allocates=False)
def _update_jacobian(system: ConstraintSystem, x: Floats, values: Floats) -> None:
    """Broyden's update for the step from ``x`` to ``trial_point``, in the scaled variables."""
    direction, trial, square = system.free_scales, system.trial_point, 0.0
    for j in range(len(x)):
        scale = system.scales[j]
        direction[j] = (trial[j] - x[j]) / scale / scale if scale > 0.0 else 0.0
        square += direction[j] * (trial[j] - x[j])
    for k in range(len(system.jacobian) if 0.0 < square < np.inf else 0):
        error = system.trial_values[k] - values[k]
        for j in range(len(x)):
            error -= system.jacobian[k, j] * (trial[j] - x[j])
        for j in range(len(x)):
            system.jacobian[k, j] += error / square * direction[j]


@kernel(allocates=False)
def project_point(system: ConstraintSystem, state: OptimizerState, x: Floats, values: Floats) -> None:
    """Move ``x`` toward the equalities, and keep ``values``, its constraint values, up to date."""
    equality_count, tolerance = state.equality_count, state.equality_tolerance
    residual = _sum_magnitudes(values[:equality_count])
    needs_jacobian, is_exact, damping = not system.is_jacobian_reusable, False, 1.0
    for step_index in range(MAX_STEPS):
        if not RESIDUAL_FRACTION * tolerance < residual < np.inf:
            return
        if needs_jacobian:
            _estimate_jacobian(system, state, x, values)
            is_exact = True
        _take_newton_step(system, state, x, values, damping)
        evaluate_point(system, system.trial_point, system.trial_values)
        trial_residual = _sum_magnitudes(system.trial_values[:equality_count])
        if step_index == 0:  # equalities that are linear here need no differences for the next point
            system.is_jacobian_reusable = trial_residual < 1e-5 * residual
        if trial_residual < residual:
            if is_exact and trial_residual > (1.0 - 0.01 * damping) * residual:
                return  # near a local minimum of the residual
            _update_jacobian(system, x, values)
            copy_array(system.trial_point, x)
            copy_array(system.trial_values, values)
            needs_jacobian, is_exact, damping = trial_residual > 0.5 * residual, False, 1.0
            residual = trial_residual
        elif residual <= tolerance or damping < MIN_DAMPING:
            return
        else:
            needs_jacobian, damping = not is_exact, 0.2 * damping if is_exact else 1.0
