"""The subsets of the training rows on which an LSSVM is tuned."""

import functools
import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.lssvm.fit import TrainingRows, fit_exact_system
from fastmeta.kernels.lssvm.kernel_functions import Similarity
from fastmeta.kernels.packing import BLOCK_ROWS
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.row_dependence import (
    MAX_TARGET_DIFFERENCE,
    SERIES_WINDOW_ROWS,
    cap_copies,
    detect_series,
    group_equal_rows,
    group_similar_rows,
    merge_duplicates,
)
from fastmeta.models.scaling import fit_scaler


class Sample(NamedTuple):
    """Scaled rows, each of which stands for ``multiplicity`` times its weight in the final fit.

    k dependent rows weigh as one row with k times gamma. Y has all the outputs, so that their searches can
    share factorizations; ``outputs`` are the columns being tuned.
    """

    X: Floats
    Y: Floats
    weights: Floats
    outputs: list[int]
    multiplicity: float

    def select_targets(self) -> Floats:
        return np.ascontiguousarray(self.Y[:, self.outputs])

    def compute_loo_residuals(
        self, similarity: Similarity, gamma: float, pool: ThreadPool | None = None
    ) -> Floats:
        """The weighted leave-one-out residuals of ``outputs``, for the ``gamma`` of the final fit."""
        targets = self.select_targets()
        solution = fit_exact_system(
            self.X, targets, similarity, gamma * self.multiplicity, pool=pool, weights=self.weights
        )
        return solution.residuals * np.sqrt(self.weights)[:, None]


class RowSampler:
    """Samples unscaled training rows. Only the default ``cv`` detects series and near-duplicates."""

    def __init__(self, training: TrainingRows, cv: Any) -> None:
        self._training, self._cv = training, cv
        self.row_count, self.input_count = training.X.shape
        self.min_weight, self.mean_weight = float(training.weights.min()), float(training.weights.mean())
        self._even_samples: dict[int | None, tuple[Floats, Floats, Floats, Ints]] = {}

    def is_series(self, outputs: list[int]) -> bool:
        """Whether any of ``outputs`` is tuned as a time series."""
        return self._cv is None and any(self._series_flags[output] for output in outputs)

    def sample_evenly(self, outputs: list[int], max_rows: int | None) -> Sample:
        """Up to ``max_rows`` evenly spaced rows, less their duplicates."""
        if self._cv is None and not self.is_series(outputs):
            return self.sample_independent_rows(outputs, max_rows)
        X, Y, weights = self._training.scale_rows(subsample_row_indices(self.row_count, max_rows))
        if self._cv is None:
            return _create_sample(X, Y, weights * (self.row_count / len(X)), outputs)
        if isinstance(self._cv, str | numbers.Integral):  # a splitter may rely on the row indices
            rows, _ = merge_duplicates(group_equal_rows(X), X, Y[:, outputs], weights, 0.0)
            X, Y, weights = X[rows], Y[rows], weights[rows]
        # Under a user's cv, gamma_range applies as given unless the weights are far from 1.
        unit = 100.0 ** round(math.log(weights.mean(), 100))
        return Sample(X, Y, weights / unit, outputs, unit)

    def sample_independent_rows(self, outputs: list[int], max_rows: int | None) -> Sample:
        """Up to ``max_rows`` evenly spaced rows, with near-duplicates merged, whatever ``cv`` is."""
        if max_rows not in self._even_samples:
            X, Y, weights = self._training.scale_rows(subsample_row_indices(self.row_count, max_rows))
            self._even_samples[max_rows] = X, Y, weights, group_similar_rows(X)
        X, Y, weights, group_indices = self._even_samples[max_rows]
        rows, totals = merge_duplicates(group_indices, X, Y[:, outputs], weights, MAX_TARGET_DIFFERENCE)
        return _create_sample(X[rows], Y[rows], totals, outputs, float(weights.max()))

    def sample_neighborhood(self, outputs: list[int], center: int, row_count: int) -> Sample:
        """The ``row_count`` rows nearest to row ``center``, the nearest first, less their duplicates."""
        inputs, x_scaler = self._training.X, self._training.x_scaler
        origin, distances = x_scaler.transform(inputs[center]), []
        for start in range(0, self.row_count, BLOCK_ROWS):
            raise_if_cancelled()
            offsets = x_scaler.transform(inputs[start : start + BLOCK_ROWS]) - origin
            distances.append(np.einsum("ij,ij->i", offsets, offsets))
        X, Y, weights = self._training.scale_rows(
            np.argsort(np.concatenate(distances), kind="stable")[:row_count]
        )
        rows, totals = merge_duplicates(
            group_similar_rows(X), X, Y[:, outputs], weights, MAX_TARGET_DIFFERENCE
        )
        return _create_sample(X[rows], Y[rows], totals, outputs, float(weights.max()))

    @functools.cached_property
    def _series_flags(self) -> list[bool]:
        start = max(0, (self.row_count - SERIES_WINDOW_ROWS) // 2)
        return detect_series(*self._training.scale_rows(slice(start, start + SERIES_WINDOW_ROWS))[:2])


def fit_weighted_scaler(values: Floats, kind: str | None, weights: Floats | None) -> AffineScaler:
    """As ``fit_scaler``. An integer weight gives the mean and deviation of that many copies of its row."""
    scaler = fit_scaler(values, kind)
    if weights is None or kind not in ("standard", "centred"):
        return scaler
    scaled, shares = scaler.transform(values), weights / weights.sum()
    mean = np.einsum("i,ij->j", shares, scaled)
    offset = scaler.offset + mean * scaler.get_inverse_factor()
    if kind == "centred":
        return AffineScaler(offset, scaler.scale)
    variance = np.einsum("i,ij->j", shares, (scaled - mean) ** 2) / (
        1 - 1 / max(len(values), float(weights.sum()))
    )
    return AffineScaler(offset, scaler.scale * np.where(variance > 0, np.sqrt(variance), 1.0))


def _create_sample(
    X: Floats, Y: Floats, totals: Floats, outputs: list[int], max_given_weight: float = math.inf
) -> Sample:
    """``totals`` are the rows' weights in the final fit, with those of their copies."""
    weights = cap_copies(totals, max_given_weight)
    weights /= weights.mean()
    return Sample(X, Y, weights, outputs, float(1 / np.mean(weights / totals)))
