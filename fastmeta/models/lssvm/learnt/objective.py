"""The evidence of one set of rows as a function of a parameter vector: the chain rule of each group."""

import functools
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.lssvm.evidence import EvidenceWorkspace, compute_evidence_cost
from fastmeta.kernels.lssvm.fit import fit_exact_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity
from fastmeta.models.lssvm.learnt.parameters import (
    SLOPE_UNIT,
    LearntKernel,
    ParameterLayout,
    compute_covariates,
)
from fastmeta.models.lssvm.learnt.table import KernelTable


class _System(NamedTuple):
    scaled_bases: list[Floats]
    features: Floats
    targets: Floats
    weights: Floats
    inverse_gains: Floats  # empty without slopes
    log_jacobian: float  # of the division of the targets by their gains


class EvidenceObjective:
    """The cost of ``kernels.lssvm.evidence`` on ``rows`` of a table, which have their own bias and scale."""

    def __init__(self, table: KernelTable, layout: ParameterLayout, rows: Ints) -> None:
        self._layout, self.row_count, spec, X = layout, len(rows), layout.spec, table.X[rows]
        self._bases = layout.basis.compute_bases(X, spec.transforms)
        self._covariates = compute_covariates(layout.basis, X)
        self._Y, self._weights = table.Y[rows], table.weights[rows]
        # A plain rate needs only the derivative by its column's scale, which is faster.
        needs_inputs = [transform == "warp" for transform in spec.transforms]
        self._input_term_count = (
            len(needs_inputs) if needs_inputs[-1] else int(needs_inputs[0] or spec.projected)
        )

    @functools.cached_property
    def _workspace(self) -> EvidenceWorkspace:
        return EvidenceWorkspace(self.row_count, len(self._bases))

    def compute_cost(self, kernel: LearntKernel) -> float:
        """The cost alone, which needs no inverse, or NaN if the system is singular. Threads may share it."""
        system = self._build_system(kernel)
        targets, similarity = system.targets - system.targets[0], Similarity(*kernel.similarity)
        solution = fit_exact_system(
            system.features, targets, similarity, kernel.gamma, leave_one_out=False, weights=system.weights
        )
        return compute_evidence_cost(solution, targets)[0] + system.log_jacobian

    def differentiate_cost(self, kernel: LearntKernel) -> tuple[float, Floats]:
        """(the cost, its gradient by the parameter vector that ``kernel`` was decoded from)."""
        system, spec, slices = self._build_system(kernel), self._layout.spec, self._layout.slices
        result = self._workspace.differentiate_evidence(
            system.features,
            system.targets - system.targets[0],
            Similarity(*kernel.similarity),
            1.0 / (kernel.gamma * system.weights),
            self._input_term_count,
        )
        gradient, feature_map = np.empty(len(self._layout.start)), kernel.feature_map
        gradient[slices["amplitude"]], gradient[slices["noise"]] = (
            result.log_amplitude,
            result.log_noise.sum(),
        )
        for term, by_rates in enumerate(result.log_scales.reshape(len(self._bases), -1)):
            if term < self._input_term_count:
                by_features = result.inputs[term].T.copy()
                if term == 0 and feature_map.projection is not None:
                    by_projection = np.einsum("jn,ln->jl", system.scaled_bases[0], by_features)
                    gradient[slices["projection"]] = SLOPE_UNIT * by_projection.ravel()
                    by_features = np.einsum("jl,ln->jn", feature_map.projection, by_features)
                by_segments = (
                    np.einsum("jkn,jn->jk", self._bases[term], by_features) * feature_map.rates[term]
                )
                by_rates = by_segments.sum(axis=1)
                if spec.transforms[term] == "warp":
                    gradient[slices["warp", term]] = by_segments.ravel()
            gradient[slices["rate", term]] = by_rates if spec.ard else by_rates.sum()
        if spec.heteroscedastic:
            gradient[slices["noise_slopes"]] = SLOPE_UNIT * np.einsum(
                "jn,n->j", self._covariates, result.log_noise
            )
        if spec.modulated:
            gradient[slices["offsets"]] = -np.einsum("no,n->o", result.targets, system.inverse_gains)
            by_log_gains = 1 - 1 / self.row_count - np.einsum("no,no->n", result.targets, system.targets)
            gradient[slices["gain_slopes"]] = SLOPE_UNIT * np.einsum(
                "jn,n->j", self._covariates, by_log_gains
            )
        return result.cost + system.log_jacobian, gradient

    def _build_system(self, kernel: LearntKernel) -> _System:
        scaled_bases = kernel.feature_map.scale_bases(self._bases)
        features = kernel.feature_map.join_terms(scaled_bases)
        if kernel.slopes is None:
            return _System(scaled_bases, features, self._Y, self._weights, self._weights[:0], 0.0)
        log_factors = np.einsum("kj,jn->kn", kernel.slopes, self._covariates)
        inverse_gains, inverse_noise_factors = np.exp(-log_factors)
        targets = (self._Y - kernel.offsets) * inverse_gains[:, None]
        log_jacobian = (self.row_count - 1) * float(log_factors[0].mean())
        return _System(
            scaled_bases,
            features,
            targets,
            self._weights * inverse_noise_factors,
            inverse_gains,
            log_jacobian,
        )
