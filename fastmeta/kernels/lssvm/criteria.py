"""The leave-one-out MSE and the evidence cost of an LSSVM, both from one factorization.

With n rows and A as in ``exact``, the evidence cost is yᵀalpha / (n - 1) · (det A · 1ᵀA⁻¹1) ** (1 / (n - 1)).
Up to a constant factor it is exp(-2 log evidence / (n - 1)) of the LSSVM read as a Gaussian process, with the
bias integrated out and the variance profiled out (restricted maximum likelihood).
"""

import numpy as np

from fastmeta._numba.decorator import get_python_function, inline_in_kernels, kernel
from fastmeta._numba.simd import PANEL_WIDTH
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.lssvm.exact import ExactSolution, solve_exact_system
from fastmeta.kernels.lssvm.fit import is_blocked, solve_blocked_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity
from fastmeta.kernels.lssvm.landmarks import (
    compute_features,
    compute_moments,
    compute_ridge_residuals,
    factorize_landmarks,
    select_pivots,
    solve_ridge,
)

LOO_ERROR, EVIDENCE_COST = range(2)
# The low-rank solve costs 3 n rank² operations and the exact one 2 n³ / 3.
MAX_RANK_FRACTION = 0.38


def order_by_pivots(X: Floats, similarity: Similarity, max_landmarks: int | None) -> Ints:
    """A permutation of X's rows with the best landmarks first. One order is adequate for every width."""
    max_rank = min(len(X), max_landmarks or max(1, int(MAX_RANK_FRACTION * len(X))))
    pivots = select_pivots(X, similarity, max_rank, 1e-13)
    is_remaining = np.ones(len(X), bool)
    is_remaining[pivots] = False
    return np.concatenate([pivots, np.flatnonzero(is_remaining)])


def compute_criteria(
    X: Floats,
    Y: Floats,
    weights: Floats,
    template: Similarity,
    pairwise: Floats,
    points: Floats,
    tolerance: float = 0.0,
    max_landmarks: int | None = None,
) -> Floats:
    """Both criteria at each point, as (2, point_count, output_count), indexed by LOO_ERROR or EVIDENCE_COST.

    A row of ``points`` is log10 gamma and, optionally, the log10 that replaces ``template.parameter``.
    With a ``tolerance``, X's leading rows serve as landmarks if few of them leave a residual variance under
    tolerance / gamma. ``max_landmarks`` limits their number even where that tolerance is not met.
    """
    # Interpreted, the loop reaches the blocked solver, which responds to Ctrl-C.
    evaluate = get_python_function(_evaluate_points) if is_blocked(len(X)) else _evaluate_points
    return evaluate(X, Y, weights, template, pairwise, points, tolerance, max_landmarks or 0)


def _solve_unblocked(
    X: Floats, Y: Floats, similarity: Similarity, noise: Floats, pairwise: Floats
) -> ExactSolution:
    return solve_exact_system(X, Y, similarity, noise, pairwise, True)


_solve_with_residuals = inline_in_kernels(_solve_unblocked, solve_blocked_system)


@kernel
def _evaluate_points(
    X: Floats,
    Y: Floats,
    weights: Floats,
    template: Similarity,
    pairwise: Floats,
    points: Floats,
    tolerance: float,
    max_landmarks: int,
) -> Floats:
    row_count, output_count = Y.shape
    criteria = np.empty((2, len(points), output_count))
    max_rank = min(max_landmarks, row_count) if max_landmarks else int(MAX_RANK_FRACTION * row_count)
    noise, log_weight_sum = np.empty(row_count), 0.0
    for weight in weights:
        log_weight_sum += np.log(weight)
    for i in range(len(points)):
        gamma = 10.0 ** points[i, 0]
        parameter = 10.0 ** points[i, 1] if points.shape[1] > 1 else template.parameter
        similarity = Similarity(template.kind, parameter, template.degree)
        factor, rank, is_converged = factorize_landmarks(
            X, max_rank if tolerance else 0, similarity, pairwise, tolerance / gamma
        )
        if rank and (is_converged or max_landmarks):
            features = compute_features(X[:rank], factor, X, Y, weights, similarity, pairwise)
            moments = compute_moments(features, row_count)
            system, coefficients = solve_ridge(moments, rank, gamma)
            residuals, _ = compute_ridge_residuals(features, row_count, system, coefficients)
            log_volume = (rank + 1 - row_count) * np.log(gamma) - log_weight_sum
            for j in range(rank + 1):
                log_volume -= 2.0 * np.log(system[j // PANEL_WIDTH, j, j % PANEL_WIDTH])
            for output in range(output_count):
                target_row = rank + 1 + output
                penalized_error = moments[target_row, target_row]
                for j in range(rank + 1):
                    penalized_error -= moments[target_row, j] * coefficients[output, j]
                criteria[EVIDENCE_COST, i, output] = gamma * penalized_error
        else:
            for j in range(row_count):
                noise[j] = 1.0 / (gamma * weights[j])
            alpha, _, residuals, log_volume, _, _ = _solve_with_residuals(X, Y, similarity, noise, pairwise)
            for output in range(output_count):
                for j in range(row_count):
                    residuals[j, output] *= np.sqrt(weights[j])
                criteria[EVIDENCE_COST, i, output] = _dot_columns(alpha, Y, output)
        for output in range(output_count):
            criteria[LOO_ERROR, i, output] = _dot_columns(residuals, residuals, output) / row_count
            criteria[EVIDENCE_COST, i, output] *= np.exp(log_volume / (row_count - 1)) / (row_count - 1)
    return criteria


@kernel(allocates=False)
def _dot_columns(left: Floats, right: Floats, column: int) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i, column] * right[i, column]
    return total
