"""The map from a table's inputs to the features on which a learnt kernel has a width of 1.

A transform gives each input a basis of shape (column, segment, row), and a feature is a positive sum of its
segments. "standard" and "rank" (standardized mid-ranks) have one segment, as has "blend", their mean. "warp"
cuts the blend into segments at its quantiles, so its rates describe a monotone piecewise-linear function.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.scaling import fit_scaler

TRANSFORMS = ("standard", "rank", "blend", "warp")
SEGMENT_COUNT = 5
# An input with 3 to MAX_LEVELS values can also get a 0/1 column for each.
MAX_LEVELS, MAX_INDICATORS = 6, 32
SAMPLE_ROWS, MAX_KNOTS, BLOCK_VALUES = 2**14, 512, 2**17


@dataclass(frozen=True)
class InputBasis:
    """Each column is the input ``sources[column]``, or its indicator of ``levels[column]`` unless NaN.

    ``knots`` and ``ranks`` (column_count, knot_count) interpolate the rank of a standardized value. ``edges``
    (column_count, SEGMENT_COUNT + 1) bound the segments of the blend.
    """

    input_count: int
    sources: Ints
    levels: Floats
    scaler: AffineScaler
    knots: Floats
    ranks: Floats
    edges: Floats

    def drop_indicators(self) -> InputBasis:
        kept = np.isnan(self.levels)
        arrays = {
            name: getattr(self, name)[kept] for name in ("sources", "levels", "knots", "ranks", "edges")
        }
        scaler = AffineScaler(self.scaler.offset[kept], self.scaler.scale[kept])
        return dataclasses.replace(self, scaler=scaler, **arrays)

    def compute_bases(self, X: Floats, transforms: Sequence[str]) -> list[Floats]:
        """The basis of each transform, as (column_count, segment_count, len(X))."""
        standard = self.scaler.transform(_select_columns(X, self.sources, self.levels)).T.copy()
        bases = {"standard": standard[:, None]}
        if set(transforms) != {"standard"}:
            bases["rank"] = np.array(list(map(np.interp, standard, self.knots, self.ranks, strict=True)))[
                :, None
            ]
            bases["blend"] = (bases["standard"] + bases["rank"]) / 2
        if "warp" in transforms:
            bases["warp"] = np.clip(bases["blend"], self.edges[:, :-1, None], self.edges[:, 1:, None])
        return [bases[transform] for transform in transforms]

    def split_rows(self, row_count: int) -> list[slice | list[int]]:
        """Blocks of rows whose bases stay in the cache.

        A single row is repeated, because einsum would sum it in another order, and so give it other bits.
        """
        step = max(64, BLOCK_VALUES // len(self.sources))
        starts = range(0, row_count, step)
        return [slice(start, start + step) if start < row_count - 1 else [start, start] for start in starts]

    def _has_consistent_shapes(self) -> bool:
        count = len(self.sources)
        return bool(
            self.sources.dtype.kind == "i"
            and 0 <= self.sources.min() <= self.sources.max() < self.input_count
            and self.sources.shape == self.levels.shape == (count,)
            and self.scaler.has_column_count(count)
            and self.knots.shape == self.ranks.shape == (count, self.knots.shape[-1])
            and self.edges.shape == (count, SEGMENT_COUNT + 1)
        )


@dataclass(frozen=True)
class FeatureMap:
    """A transform and (column_count, segment_count) rates, or inverse widths, for each term of the kernel.

    ``projection``, unless None, is a square matrix that mixes the first term's features.
    """

    basis: InputBasis
    transforms: tuple[str, ...]
    rates: tuple[Floats, ...]
    projection: Floats | None = None

    @property
    def feature_count(self) -> int:
        return len(self.transforms) * len(self.basis.sources)

    def scale_bases(self, bases: Sequence[Floats]) -> list[Floats]:
        """Each term's (column_count, row_count) features, before any projection. einsum avoids BLAS."""
        return [np.einsum("jkn,jk->jn", *pair) for pair in zip(bases, self.rates, strict=True)]

    def join_terms(self, scaled: Sequence[Floats]) -> Floats:
        """The result of ``scale_bases`` as (row_count, feature_count), with the terms side by side."""
        first = scaled[0] if self.projection is None else np.einsum("jn,jl->ln", scaled[0], self.projection)
        return np.concatenate([first, *scaled[1:]]).T.copy()

    def transform(self, X: Floats) -> Floats:
        features = np.empty((len(X), self.feature_count))
        for block in self.basis.split_rows(len(X)):
            raise_if_cancelled()
            features[block] = self.join_terms(
                self.scale_bases(self.basis.compute_bases(X[block], self.transforms))
            )
        return features

    def _has_consistent_shapes(self) -> bool:
        count = len(self.basis.sources)
        return (
            len(self.transforms) in (1, 2)
            and set(self.transforms) <= set(TRANSFORMS)
            and [rates.shape for rates in self.rates]
            == [(count, count_segments(name)) for name in self.transforms]
            and (self.projection is None or self.projection.shape == (count, count))
        )


def count_segments(transform: str) -> int:
    return SEGMENT_COUNT if transform == "warp" else 1


def create_fixed_map(X: Floats, transform: str) -> FeatureMap:
    """The map that applies ``transform`` to every input, with nothing learnt."""
    basis = fit_input_basis(X, np.arange(X.shape[1])).drop_indicators()
    return FeatureMap(basis, (transform,), (np.ones((X.shape[1], count_segments(transform))),))


def fit_input_basis(X: Floats, inputs: Ints) -> InputBasis:
    """The basis of these columns of X, followed by the indicators of those with few levels."""
    sample = X[subsample_row_indices(len(X), SAMPLE_ROWS)]
    indicators = [
        (source, level)
        for source in inputs
        if 2 < len(values := np.unique(sample[:, source])) <= MAX_LEVELS
        for level in values
    ][:MAX_INDICATORS]
    sources = np.array([*inputs, *(source for source, _ in indicators)], np.int64)
    levels = np.array([np.nan] * len(inputs) + [level for _, level in indicators])
    scaler = fit_scaler(_select_columns(X, sources, levels), "standard")
    columns = scaler.transform(_select_columns(sample, sources, levels)).T
    knots, ranks = zip(*map(_fit_rank_knots, columns), strict=True)
    edges = [
        _fit_edges((column + np.interp(column, *pair)) / 2)
        for column, *pair in zip(columns, knots, ranks, strict=True)
    ]
    return InputBasis(
        X.shape[1], sources, levels, scaler, _stack_padded(knots), _stack_padded(ranks), np.array(edges)
    )


def _select_columns(X: Floats, sources: Ints, levels: Floats) -> Floats:
    columns, is_indicator = X[:, sources].astype(np.float64, copy=False), ~np.isnan(levels)
    if is_indicator.any():
        columns[:, is_indicator] = columns[:, is_indicator] == levels[is_indicator]
    return columns


def _fit_rank_knots(column: Floats) -> tuple[Floats, Floats]:
    """(up to MAX_KNOTS distinct values, evenly spaced in rank; their standardized mid-ranks)."""
    raise_if_cancelled()
    values, counts = np.unique(column, return_counts=True)
    totals = np.cumsum(counts)
    ranks = totals - (counts + len(column)) / 2
    ranks /= np.sqrt(np.sum(counts * ranks**2) / (len(column) - 1)) or 1.0
    if len(values) <= MAX_KNOTS:
        return values, ranks
    kept = np.unique(np.searchsorted(totals, np.linspace(1, len(column), MAX_KNOTS)))
    return values[kept], ranks[kept]


def _fit_edges(blend: Floats) -> Floats:
    """The edges of a column's segments. With few levels, each gap between them is a segment."""
    inner = values = np.unique(blend)
    if len(values) > SEGMENT_COUNT + 1:
        inner = np.unique(np.sort(blend)[np.arange(1, SEGMENT_COUNT) * len(blend) // SEGMENT_COUNT])
    inner = inner[(inner > values[0]) & (inner < values[-1])]
    # Unused segments have no length, so they add a constant, which a kernel ignores.
    return np.r_[
        -np.inf,
        inner,
        np.full(SEGMENT_COUNT - 1 - len(inner), inner[-1] if len(inner) else values[0]),
        np.inf,
    ]


def _stack_padded(rows: Sequence[Floats]) -> Floats:
    """The rows as a matrix, each padded with its last value."""
    indices = np.arange(max(map(len, rows)))
    return np.array([row[np.minimum(indices, len(row) - 1)] for row in rows])
