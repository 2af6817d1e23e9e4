"""Samples that a variant's operator replaced, which CMA-ES must learn from as they are (Hansen, 2011)."""

import math

from fastmeta._numba.decorator import kernel
from fastmeta.kernels.operators.boundary import reflect_into_bounds
from fastmeta.optimizers.cmaes.state import CMAESState


@kernel(allocates=False, forceinline=True)
def _is_replaced(state: CMAESState, i: int) -> bool:
    for j in range(len(state.mean)):
        sample = state.mean[j] + state.sigma * state.scales[j] * state.steps[i, j]
        sample = reflect_into_bounds(sample, state.ordered_lower[j], state.ordered_upper[j], state.margins[j])
        if sample != state.candidates[i, state.variable_indices[j]]:
            return True
    return False


@kernel(allocates=False)
def inject_candidates(state: CMAESState) -> None:
    """Recompute the step and the normals of each replaced sample, shortened to a plausible length."""
    n, y, z, factor = len(state.mean), state.steps, state.normals, state.factor
    max_norm = math.sqrt(n) + 2 * n / (n + 2)
    for i in range(state.sample_count):
        if not _is_replaced(state, i):
            continue
        square = 0.0
        for j in range(n):
            unit = state.sigma * state.scales[j]
            if unit > 0.0:
                y[i, j] = (state.candidates[i, state.variable_indices[j]] - state.mean[j]) / unit
            residual = y[i, j]
            for k in range(0 if state.is_diagonal else j):
                residual -= z[k, i] * factor[k, j]
            z[j, i] = residual / factor[0 if state.is_diagonal else j, j]
            square += z[j, i] * z[j, i]
        scale = min(1.0, max_norm / math.sqrt(square))
        for j in range(n):
            y[i, j], z[j, i] = (scale * y[i, j], scale * z[j, i]) if square < math.inf else (0.0, 0.0)
