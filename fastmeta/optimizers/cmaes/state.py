"""The state of CMA-ES. A run is the part of a search between two restarts."""

import math
from typing import Any

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Vector, define_struct
from fastmeta.kernels.operators.covariance import COLUMN_PADDING, TILE_ROWS
from fastmeta.optimizers.base import CONVERGING, OptimizerState


@define_struct
class CMAESState(OptimizerState):
    """Integer variables come first in every vector here, as ``operators.integer_sampling`` requires."""

    initial_sigma: float
    is_diagonal: int
    sample_count: int  # the tutorial's λ; the rates below have its names
    max_sample_count: int
    mu_eff: float
    c_1: float
    c_mu: float
    c_c: float
    c_sigma: float
    rank_weights: Vector
    sigma: float
    variable_indices: Indices  # the problem's variable at each index of the state
    ordered_lower: Vector  # the bounds in that order
    ordered_upper: Vector
    is_local: int  # whether this run started in a subrange of an effectively unbounded variable
    initial_scales: Vector  # each variable's unit of length in this run
    scales: Vector  # the same after ``limit_step_sizes``
    margins: Vector
    mean: Vector
    row_buffer: Vector
    path_c: Vector
    path_sigma: Vector
    covariance: Matrix  # one row if diagonal, and so is ``factor``
    factor: Matrix
    normals: Matrix  # one column a sample
    steps: Matrix  # one row a sample, then a row for path_c
    weighted_steps: Matrix
    sample_weights: Vector
    squared_norms: Vector  # of the columns of ``normals``
    order: Indices
    run_generation: int
    run_best_cost: float
    run_best_generation: int
    recent_costs: Vector  # a ring buffer of each generation's minimum cost
    run_count: int
    best_run_cost: float  # the minimum ``run_best_cost`` of any run
    converged_cost: float  # that of the last best run to converge


def create_fields(
    dim: int, min_sample_count: int, max_sample_count: int, is_diagonal: bool
) -> dict[str, Any]:
    """The initial fields of a ``CMAESState`` for runs whose populations are in this range."""
    padded_dim = -(-dim // COLUMN_PADDING) * COLUMN_PADDING
    padded_sample_count = (max_sample_count // TILE_ROWS + 1) * TILE_ROWS
    covariance_shape = (1 if is_diagonal else -(-dim // TILE_ROWS) * TILE_ROWS, padded_dim)
    return {
        "is_diagonal": is_diagonal,
        "max_sample_count": max_sample_count,
        "convergence": CONVERGING,
        "best_run_cost": math.inf,
        "converged_cost": math.inf,
        "rank_weights": np.zeros(max_sample_count),
        "mean": np.zeros(dim),
        "initial_scales": np.zeros(dim),
        "scales": np.zeros(dim),
        "margins": np.zeros(dim),
        "variable_indices": np.zeros(dim, np.int64),
        "ordered_lower": np.zeros(dim),
        "ordered_upper": np.zeros(dim),
        "row_buffer": np.zeros(dim),
        "path_c": np.zeros(dim),
        "path_sigma": np.zeros(dim),
        "covariance": np.zeros(covariance_shape),
        "factor": np.zeros(covariance_shape),
        "normals": np.zeros((dim, padded_sample_count)),
        "steps": np.zeros((padded_sample_count, padded_dim)),
        "weighted_steps": np.zeros((padded_sample_count, padded_dim)),
        "sample_weights": np.zeros(max_sample_count),
        "squared_norms": np.zeros(max_sample_count),
        "order": np.zeros(max_sample_count, np.int64),
        "recent_costs": np.zeros(11 + 30 * dim // min_sample_count),
    }


@kernel(forceinline=True, allocates=False)
def get_deviation(state: CMAESState, j: int) -> float:
    """Variable j's standard deviation, in units of sigma times its scale."""
    return math.sqrt(state.covariance[0 if state.is_diagonal else j, j])
