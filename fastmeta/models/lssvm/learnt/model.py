"""A tuned kernel solved on all the rows: its leave-one-out residuals, predictions and variances."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.affine_scaler import AffineScaler, create_identity_scaler
from fastmeta.kernels.lssvm.cell_fit import CellTable, fit_cells
from fastmeta.kernels.lssvm.fit import LeaveOneOut, Solution, TrainingRows, fit_exactly
from fastmeta.kernels.lssvm.kernel_functions import Similarity
from fastmeta.kernels.lssvm.local import LocalKernel
from fastmeta.kernels.lssvm.partition import build_partition
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.learnt.parameters import LearntKernel
from fastmeta.models.lssvm.learnt.table import KernelTable
from fastmeta.models.lssvm.learnt.tuning import TunedKernel
from fastmeta.models.lssvm.machine import KernelMachine

# At MAX_EXACT_ROWS, the exact system and the cells take about the same time.
MAX_EXACT_ROWS, CELL_ROWS, LANDMARK_COUNT = 2000, 1024, 128
# The robust solve adds this share of a squared residual's excess over OUTLIER_VARIANCES to its row's noise.
OUTLIER_SHARE, OUTLIER_VARIANCES = 0.5, 4.0


@dataclass(frozen=True)
class KernelModel:
    """The machine has the outputs of each variant in turn: the plain solve, then the robust one if any.

    ``noise`` is that of one observation, and ``scales`` (output_count,) convert the kernel's variances to the
    targets' units. ``relevances`` (input_count,) sum to 1.
    """

    kernel: LearntKernel
    machine: KernelMachine
    y_scaler: AffineScaler
    noise: float
    scales: Floats
    relevances: Floats

    @property
    def input_count(self) -> int:
        return self.kernel.feature_map.basis.input_count

    @property
    def output_count(self) -> int:
        return len(self.scales)

    @property
    def variant_count(self) -> int:
        return len(self.machine.bias) // self.output_count

    def predict(self, X: Floats, n_jobs: int | None = 1) -> Floats:
        """(variant_count, len(X), output_count), in the targets' units."""
        values = self.machine.predict(self.kernel.feature_map.transform(X), n_jobs)
        variants = values.reshape(len(X), self.variant_count, self.output_count).transpose(1, 0, 2)
        gains = self.kernel.compute_row_factors(X)[0, :, None]
        return self.y_scaler.inverse_transform(self.kernel.offsets + gains * variants)

    def predict_variance(self, X: Floats, n_jobs: int | None = 1) -> Floats:
        """(len(X), output_count) variances of a new observation about the plain solve's prediction."""
        with ThreadPool(n_jobs) as pool:
            variances = self.machine.compute_variances(self.kernel.feature_map.transform(X), pool)
        gains, noise_factors = self.kernel.compute_row_factors(X)
        return (gains**2 * (variances + self.noise * noise_factors))[:, None] * self.scales

    def describe_kernel(self) -> str:
        return self.kernel.describe_terms()

    def _has_consistent_shapes(self) -> bool:
        return (
            self.kernel.offsets.shape == self.scales.shape == (self.output_count,)
            and self.y_scaler.has_column_count(self.output_count)
            and len(self.machine.bias) in (self.output_count, 2 * self.output_count)
            and self.machine.support.shape[1] == self.kernel.feature_map.feature_count
            and self.relevances.shape == (self.input_count,)
        )


class KernelFit(NamedTuple):
    """For each row given to ``build_table``, the error of a fit without any row of equal inputs."""

    model: KernelModel
    residuals: Floats  # (variant_count, row_count, output_count)
    variances: Floats  # (row_count, output_count), as ``predict_variance`` gives them
    parameter_count: int


def solve_kernel(table: KernelTable, tuned: TunedKernel, n_jobs: int | None = 1) -> KernelFit:
    """Solve on ``table``, which may have other rows than the one that was tuned on."""
    kernel, (row_count, output_count) = tuned.kernel, table.Y.shape
    features, (gains, noise_factors) = (
        kernel.feature_map.transform(table.X),
        kernel.compute_row_factors(table.X),
    )
    targets, weights = (table.Y - kernel.offsets) / gains[:, None], table.weights / noise_factors
    x_scaler, similarity = create_identity_scaler(features.shape[1]), Similarity(*kernel.similarity)
    partition = build_partition(features, CELL_ROWS, CELL_ROWS // 2) if row_count > MAX_EXACT_ROWS else None

    def solve_system(weights: Floats) -> tuple[Solution, LeaveOneOut]:
        if partition is None:
            training = TrainingRows(
                features, targets, weights, x_scaler, create_identity_scaler(output_count)
            )
            solution = fit_exactly(training, similarity, kernel.gamma, True, pool)
        else:
            landmarks = features[subsample_row_indices(row_count, LANDMARK_COUNT)]
            cell_table = CellTable(
                LocalKernel(landmarks, similarity, kernel.gamma), features, targets, weights
            )
            solution = fit_cells(cell_table, partition, True, pool)
        assert solution.leave_one_out is not None
        return solution, solution.leave_one_out

    with ThreadPool(n_jobs) as pool:
        solution, plain = solve_system(weights)
        residuals = [plain.residuals]
        if tuned.layout.spec.robust:
            robust_solution, robust = solve_system(_downweight_outliers(plain, weights, kernel.gamma))
            solution, residuals = (
                _join_outputs(solution, robust_solution),
                [plain.residuals, robust.residuals],
            )
    unit, noise = table.y_scaler.get_inverse_factor(), 1 / (kernel.gamma * table.row_weight)
    row_residuals = ((np.array(residuals) * gains[:, None])[:, table.groups] + table.deviations) * unit
    row_variances = (gains**2 * (plain.variances + noise * noise_factors))[table.groups, None]
    scales = np.average(row_residuals[0] ** 2 / row_variances, axis=0, weights=table.weights[table.groups])
    support, alpha, bias, _, moments, cells = solution
    machine = KernelMachine(
        x_scaler, kernel.similarity, kernel.gamma, support, alpha, bias, weights, moments, cells
    )
    model = KernelModel(kernel, machine, table.y_scaler, noise, scales, kernel.compute_relevances(table.X))
    return KernelFit(model, row_residuals, row_variances * scales, len(tuned.result.x))


def _downweight_outliers(leave_one_out: LeaveOneOut, weights: Floats, gamma: float) -> Floats:
    noise = 1 / (gamma * weights)
    variances, squares = (leave_one_out.variances + noise)[:, None], leave_one_out.residuals**2
    scales = np.mean(squares / variances, axis=0)
    excess = np.maximum(squares / np.where(scales > 0, scales, 1.0) - OUTLIER_VARIANCES * variances, 0.0)
    return 1 / (gamma * (noise + OUTLIER_SHARE * excess.mean(axis=1)))


def _join_outputs(first: Solution, second: Solution) -> Solution:
    """The first solution, with the outputs of the second after its own. They share their support."""
    cells = first.cells
    if cells is not None and second.cells is not None:
        cells = cells | {
            key: np.concatenate([cells[key], second.cells[key]], axis=-1) for key in ("alpha", "bias")
        }
    return first._replace(
        alpha=np.hstack([first.alpha, second.alpha]), bias=np.r_[first.bias, second.bias], cells=cells
    )
