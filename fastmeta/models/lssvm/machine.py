"""A solved LSSVM system (exact, on landmarks or on cells): its predictions and their variances."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.lssvm.cell_fit import CellTable
from fastmeta.kernels.lssvm.cell_prediction import are_cells_consistent, predict_with_cells
from fastmeta.kernels.lssvm.fit import LANDMARK_TOLERANCE, Cells, unpack_moments
from fastmeta.kernels.lssvm.kernel_functions import Similarity, is_valid_similarity, lssvm_predict
from fastmeta.kernels.lssvm.local import CellSystem, LocalKernel
from fastmeta.kernels.lssvm.partition import Cell, route_rows
from fastmeta.kernels.lssvm.wide_prediction import center_support, predict_from_products
from fastmeta.kernels.packing import to_float64_array
from fastmeta.models.batch_prediction import predict_in_blocks


@dataclass(frozen=True)
class KernelMachine:
    """The fields of a ``Solution``, and what it was solved with. ``similarity`` is a plain tuple, for files.

    ``weights`` are those of the training rows, or None if they are all 1. Landmarks alone keep only their
    mean, as an array of one value. ``moments`` is None for an exact system.
    """

    x_scaler: AffineScaler
    similarity: tuple[Any, ...]
    gamma: float
    support: Floats
    alpha: Floats
    bias: Floats
    weights: Floats | None
    moments: Floats | None
    cells: Cells | None

    def predict(self, X: Floats, n_jobs: int | None) -> Floats:
        """(len(X), output_count) scaled predictions for the unscaled rows X."""
        similarity = Similarity(*self.similarity)
        support, alpha, bias = map(to_float64_array, (self.support, self.alpha, self.bias))
        if self.cells is not None:
            with ThreadPool(n_jobs) as pool:
                return predict_with_cells(self.cells, support, similarity, X, self.x_scaler, pool)

        centered = center_support(support, similarity)

        def predict_block(rows: Floats) -> Floats:
            if centered is not None:
                return predict_from_products(centered, alpha, bias, similarity, self.x_scaler.transform(rows))
            return lssvm_predict(support, alpha, bias, similarity, self.x_scaler.transform(rows))

        return predict_in_blocks(predict_block, X, len(bias), len(support) * (X.shape[1] + 10), n_jobs)

    def compute_variances(self, X: Floats, pool: ThreadPool) -> Floats:
        """The variance of each prediction, in the kernel's units and without noise.

        No factor is stored, since it would be far larger than the model, so each call computes it again.
        """
        queries, support = self.x_scaler.transform(X), to_float64_array(self.support)
        if self.moments is None:
            return self.factorize_rows(support, self.get_weights(len(support)), pool).compute_variances(
                queries
            )
        kernel = LocalKernel(support, Similarity(*self.similarity), self.gamma)
        moments = unpack_moments(self.moments, len(support))
        if self.cells is not None:
            return self._compute_cell_variances(kernel, self.cells, moments, queries, pool)
        kernel = kernel._replace(tolerance=LANDMARK_TOLERANCE / self.get_weights(1).item())
        system = CellSystem(kernel, support[:0], np.empty((0, 0)), np.empty(0), pool)
        system.outside_moments = moments
        return system.compute_variances(queries)

    def factorize_rows(self, rows: Floats, weights: Floats, pool: ThreadPool) -> CellSystem:
        """The exact system of these scaled rows, without targets."""
        kernel = LocalKernel(rows[:0], Similarity(*self.similarity), self.gamma)
        return CellSystem(kernel, rows, np.empty((len(rows), 0)), weights, pool)

    def get_weights(self, row_count: int) -> Floats:
        return np.ones(row_count) if self.weights is None else self.weights

    def _compute_cell_variances(
        self, kernel: LocalKernel, cells: Cells, moments: Floats, queries: Floats, pool: ThreadPool
    ) -> Floats:
        inputs, variances = to_float64_array(cells["inputs"]), np.empty(len(queries))
        table = CellTable(kernel, inputs, np.empty((len(inputs), 0)), self.get_weights(len(inputs)))

        def fill_variances(route: tuple[int, Ints]) -> None:
            index, rows = route
            cell = Cell(cells["rows"][index], int(cells["core_counts"][index]))
            variances[rows] = table.factorize_cell(cell, moments).compute_variances(queries[rows])

        pool.map(fill_variances, route_rows(queries, to_float64_array(cells["hyperplanes"])))
        return variances

    def _has_consistent_shapes(self) -> bool:
        (support_count, input_count), output_count = self.support.shape, len(self.bias)
        weight_count = support_count if self.moments is None else 1
        if self.cells is not None:
            weight_count = len(self.cells["inputs"])
        return (
            self.alpha.shape == (support_count, *self.bias.shape)
            and self.x_scaler.has_column_count(input_count)
            and is_valid_similarity(Similarity(*self.similarity))
            and (self.weights is None or self.weights.shape == (weight_count,))
            and (self.moments is None or self.moments.shape == (math.comb(support_count + 2, 2),))
            and (
                self.cells is None
                or are_cells_consistent(self.cells, support_count, input_count, output_count)
            )
        )
