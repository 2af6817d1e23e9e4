"""MacKay's update of the weight penalty, from a Kronecker-factored Gauss-Newton matrix.

A layer's block is approximated by (the second moments of its inputs) ⊗ (the curvature of the loss in its
preactivations), whose eigenvalues are the products of the factors'. The cost is independent of the row count.
"""

from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import RELU, TANSIG
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.network.losses import CROSS_ENTROPY, PSEUDO_HUBER, Loss
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.kernels.table import count_rows
from fastmeta.kernels.trainers.levenberg_marquardt import INITIAL_PENALTY, MAX_PENALTY_GROWTH

MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES = 256, 1024, 2**22
# For cross-entropy: the first precision of the weights' prior.
INITIAL_PRECISION = 0.1


def _compute_spectrum(rows: Floats) -> Floats:
    """Return the eigenvalues of rowsᵀ rows, less those that its shape forces to 0."""
    return np.maximum(np.linalg.eigvalsh(rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T), 0.0)


def _round_significand(value: float) -> float:
    # The last bits from BLAS and LAPACK depend on their thread count.
    return float(f"{value:.5g}")


def compute_evidence_terms(eigenvalues: Floats, penalty: float, case_count: float) -> tuple[float, float]:
    """Return the effective number of parameters and log det(I + JᵀJ / penalty), as random-matrix limits.

    ``eigenvalues`` are those of the expectation of JᵀJ, and J has ``case_count`` rows. A sample acts like its
    expectation under the larger penalty κ = penalty / (1 - count(κ) / case_count), so count < case_count.
    """
    kappa = penalty + float(eigenvalues.sum()) / case_count
    # Newton's method, which descends monotonically from this start.
    for _ in range(60):
        fractions = eigenvalues / (eigenvalues + kappa)
        count = float(fractions.sum())
        step = (kappa * (1.0 - count / case_count) - penalty) / (
            1.0 - np.square(fractions).sum() / case_count
        )
        if not step > 1e-4 * kappa:
            break
        kappa -= step
    count = min(count, case_count * (1.0 - 1e-4))
    return count, np.log1p(eigenvalues / kappa).sum() + case_count * np.log(kappa / penalty) - count


class KroneckerEvidence:
    """Re-estimates the penalty of ``take_limited_memory_steps`` on a subsample of a packed table."""

    def __init__(self, net: Net, loss: Loss, table: Floats) -> None:
        self._net, self._loss, self._row_count = net, loss, count_rows(table)
        inputs, _, weights = self._sample_rows(
            table, np.clip(4 * net.inputs, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS)
        )
        self._input_spectrum = _compute_spectrum(
            np.c_[inputs, np.ones(len(inputs))] * np.sqrt(weights / weights.sum())[:, None]
        )
        sample_size = min(
            np.clip(2 * net.hidden, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS),
            max(16, MAX_SAMPLE_VALUES // (net.hidden * net.outputs)),
        )
        self._inputs, self._targets, weights = self._sample_rows(table, sample_size)
        self._row_weights = weights * (self._row_count / weights.sum())

    def _sample_rows(self, table: Floats, sample_size: int) -> tuple[Floats, Floats, Floats]:
        strips, lanes = np.divmod(subsample_row_indices(self._row_count, sample_size), table.shape[2])
        rows, input_count = table[strips, :, lanes], self._net.inputs
        return rows[:, :input_count].copy(), rows[:, input_count:-1], rows[:, -1]

    def get_initial_penalty(self) -> float:
        if self._loss.kind == CROSS_ENTROPY:
            return INITIAL_PRECISION / (2.0 * self._row_count)
        return INITIAL_PENALTY / (self._row_count * self._net.outputs)

    def compute_eigenvalues(self, weights: Floats) -> Floats:
        """Return those of the Fisher information for cross-entropy, and otherwise of the reweighted JᵀJ."""
        inputs, hidden, outputs, activation = self._net
        b1, w2 = hidden * inputs, hidden * (inputs + 1)
        units = self._inputs @ weights[:b1].reshape(hidden, inputs).T + weights[b1:w2]
        if activation == RELU:
            units, slopes = np.maximum(units, 0.0), (units > 0.0) * 1.0
        else:
            units = np.tanh(units) if activation == TANSIG else 0.5 + 0.5 * np.tanh(0.5 * units)
            slopes = 1.0 - units * units if activation == TANSIG else units * (1.0 - units)
        output_weights = weights[w2:-outputs].reshape(outputs, hidden)
        values, curvatures = units @ output_weights.T + weights[-outputs:], self._row_weights
        if self._loss.kind == CROSS_ENTROPY:
            # A row's Hessian in its logits is diag(p) - ppᵀ.
            probabilities = np.exp(values - values.max(axis=1, keepdims=True))
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            weighted = probabilities * curvatures[:, None]
            deltas = output_weights - (probabilities @ output_weights)[:, None]
            deltas *= np.sqrt(weighted)[:, :, None]
            curvatures = (weighted * (1.0 - probabilities)).sum(axis=1)
            hessian = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
            output_spectrum = np.maximum(np.linalg.eigvalsh(hessian), 0.0) / max(curvatures.sum(), 1e-12)
        else:
            if self._loss.kind == PSEUDO_HUBER:
                errors = values - self._targets
                curvatures = curvatures * (0.5 / np.hypot(errors, self._loss.scale)).mean(axis=1)
            deltas, output_spectrum = np.sqrt(curvatures)[:, None, None] * output_weights, np.ones(outputs)
        deltas *= slopes[:, None]
        layer2_inputs = np.column_stack([units, np.ones(len(units))]) * np.sqrt(curvatures)[:, None]
        return np.concatenate(
            [
                np.outer(_compute_spectrum(deltas.reshape(-1, hidden)), self._input_spectrum).ravel(),
                np.outer(_compute_spectrum(layer2_inputs), output_spectrum).ravel(),
            ]
        )

    def update_penalty(self, status: Any, weights: Floats) -> None:
        """Set the status record's penalty, effective weight count and complexity, from its error."""
        penalty, error, row_count = status["penalty"], max(status["error"], 1e-100), self._row_count
        eigenvalues, squared_norm = (
            self.compute_eigenvalues(weights),
            max(float(np.square(weights).sum()), 1e-100),
        )
        if self._loss.kind == CROSS_ENTROPY:
            case_count, precision = row_count * (self._net.outputs - 1), 2.0 * row_count * penalty
            count, log_determinant = compute_evidence_terms(eigenvalues, precision, case_count)
            estimate = count / (2.0 * row_count * squared_norm)
            # The error times this is -log evidence / rows.
            complexity = 1.0 + (penalty * squared_norm + log_determinant / (2.0 * row_count)) / error
        else:
            # As in ``take_bayesian_step``.
            case_count = row_count * self._net.outputs
            count, log_determinant = compute_evidence_terms(eigenvalues, penalty * case_count, case_count)
            estimate = 2.0 * error * count / (squared_norm * (case_count - count))
            complexity = np.exp(log_determinant / case_count) / (1.0 - count / case_count)
        status["penalty"] = _round_significand(
            min(max(estimate, penalty / 10.0, 1e-16), MAX_PENALTY_GROWTH * penalty)
        )
        status["effective_weight_count"] = _round_significand(count)
        status["complexity"] = _round_significand(complexity)
