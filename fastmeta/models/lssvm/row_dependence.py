"""Training rows that are not independent, on which leave-one-out rewards a kernel that only memorizes."""

import math

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.lssvm.kernel_functions import RBF, SQUARED_DISTANCE, Similarity, compute_pairwise_panels
from fastmeta.kernels.lssvm.partition import build_partition, find_leaf_rows
from fastmeta.models.lssvm.criteria import Folds, compute_fold_residuals
from fastmeta.models.lssvm.hyperparameters import DEFAULT_GAMMA
from fastmeta.models.scaling import fit_scaler

MIN_DISTINCT_ROWS, MIN_MERGED_ROWS = 20, 8
# Near duplicates are this much closer than their tenth neighbor, and their standardized targets this close.
NEIGHBOR_RANK, MAX_DISTANCE_RATIO, MAX_TARGET_DIFFERENCE = 10, 0.1, 0.1
# With few inputs, chance makes rows that close, so the ratio is limited to this fraction of the volume.
MAX_VOLUME_RATIO = 0.002
MAX_COPY_QUANTILE, MIN_COPY_FRACTION, COPY_CELL_ROWS = 0.9, 0.1, 512
FOLD_COUNT, GAP_FRACTION = 4, 1 / 32
MIN_SERIES_ROWS, SERIES_WINDOW_ROWS = 40, 512
MIN_INPUT_AUTOCORRELATION, MIN_RESIDUAL_AUTOCORRELATION = 0.75, 0.5
MIN_CHANGED_FRACTION, MIN_DISTINCT_STEP_FRACTION = 0.8, 0.3


def group_equal_rows(X: Floats) -> Ints:
    """For each row, the index of the first row with the same inputs."""
    # Adding 0 turns -0.0 into 0.0, so that equal rows have equal bytes.
    records = np.ascontiguousarray(X + 0.0).view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    _, first_indices, groups = np.unique(records, return_index=True, return_inverse=True)
    return first_indices[groups]


def index_copies(X: Floats, Y: Floats) -> tuple[Ints, Ints]:
    """(the ascending indices of the distinct rows, each row's position among those). Y is standardized.

    Rows with equal inputs form a group. So do near-duplicates, if the table has many, as jittered or rounded
    copies give it. A few close rows are more likely to be real detail.
    """
    group_indices = group_equal_rows(X)
    distinct = np.flatnonzero(group_indices == np.arange(len(X)))
    inputs, targets = fit_scaler(X, "standard").transform(X[distinct]), Y[distinct]

    def find_originals(rows: Ints) -> tuple[Ints, int]:
        """(each row's first near-duplicate of like targets, the number of close rows with other targets)."""
        originals = rows[group_similar_rows(inputs[rows])]
        differs = (np.abs(targets[originals] - targets[rows]) > MAX_TARGET_DIFFERENCE).any(axis=1)
        return np.where(differs, rows, originals), int(differs.sum())

    cell_count = -(-len(distinct) // COPY_CELL_ROWS)
    probe = np.sort(find_leaf_rows(inputs, cell_count, cell_count // 2))
    originals, differing_count = find_originals(probe)
    if np.count_nonzero(originals != probe) > max(MIN_COPY_FRACTION * len(probe), 4 * differing_count):
        parents = np.arange(len(X))
        for cell in build_partition(inputs, COPY_CELL_ROWS, COPY_CELL_ROWS).cells:
            raise_if_cancelled()
            rows = np.sort(cell.get_core_rows())
            parents[distinct[rows]] = distinct[find_originals(rows)[0]]
        group_indices = parents[group_indices]
    is_first = group_indices == np.arange(len(X))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[group_indices]


def has_replicates(groups: Ints, differences: Floats) -> bool:
    """Whether most groups of equal inputs are repeated measurements, rather than copies of one.

    ``differences`` are each row's standardized targets minus those of the first row in its group.
    """
    is_different = (np.abs(differences) > MAX_TARGET_DIFFERENCE).any(axis=1)
    different_count = np.count_nonzero(np.bincount(groups, is_different))
    return bool(2 * different_count > np.count_nonzero(np.bincount(groups) > 1))


def group_similar_rows(X: Floats) -> Ints:
    """For each row, the index of the first row with the same inputs, up to rounding or jitter."""
    group_indices = group_equal_rows(X)
    distinct = np.unique(group_indices)
    if len(distinct) < MIN_DISTINCT_ROWS:
        return group_indices
    squared_ratio = min(MAX_DISTANCE_RATIO, MAX_VOLUME_RATIO ** (1 / X.shape[1])) ** 2
    first_indices = []
    for panel in compute_pairwise_panels(X[distinct], SQUARED_DISTANCE):
        distances = panel[: len(distinct)].T.copy()
        radii = squared_ratio * np.partition(distances, NEIGHBOR_RANK)[:, NEIGHBOR_RANK, None]
        first_indices.append(np.argmax(distances <= radii, axis=1))
    parents = np.concatenate(first_indices)[: len(distinct)]
    while (parents[parents] != parents).any():
        parents = parents[parents]
    return distinct[parents[np.searchsorted(distinct, group_indices)]]


def merge_duplicates(
    group_indices: Ints, X: Floats, Y: Floats, weights: Floats, tolerance: float
) -> tuple[Ints, Floats]:
    """(the indices of the rows to keep, the total weight of the rows that each stands for).

    A group whose targets differ by more than ``tolerance`` consists of replicates, and is kept whole. So is a
    small factorial design, where repetition is the only evidence that the targets are exact.
    """
    indices = np.arange(len(Y))
    is_replicate = (
        np.bincount(group_indices, (np.abs(Y[group_indices] - Y) > tolerance).any(axis=1))[group_indices] > 0
    )
    representatives = np.where(is_replicate, indices, group_indices)
    kept_rows = np.flatnonzero(representatives == indices)
    if len(kept_rows) < min(len(X), MIN_DISTINCT_ROWS):
        has_continuous_input = (np.diff(np.sort(X[kept_rows], axis=0), axis=0) > 0).all(axis=0).any()
        if len(kept_rows) < MIN_MERGED_ROWS or not has_continuous_input:
            return indices, weights
    return kept_rows, np.bincount(representatives, weights)[kept_rows]


def cap_copies(totals: Floats, max_given_weight: float) -> Floats:
    """The ``totals`` of merged rows, capped so that the copies of a few do not outweigh the table."""
    quantile = np.sort(totals)[math.ceil(MAX_COPY_QUANTILE * (len(totals) - 1))]
    return np.minimum(totals, max(max_given_weight, quantile))


def build_blocked_folds(row_count: int) -> Folds:
    """Contiguous held-out blocks, each separated from its training rows by a gap."""
    gap, rows = int(GAP_FRACTION * row_count), np.arange(row_count)
    return [
        (rows[(rows < block[0] - gap) | (rows > block[-1] + gap)], block)
        for block in np.array_split(rows, min(FOLD_COUNT, row_count))
    ]


def detect_series(X: Floats, Y: Floats) -> list[bool]:
    """For each output, whether these consecutive scaled rows are a time series with autocorrelated errors.

    Autocorrelation is not sufficient: a designed experiment or a sorted table has it too, but its
    inputs are held, swept through fixed levels or monotonic, whereas a series has one that drifts.
    """
    if len(X) < MIN_SERIES_ROWS:
        return [False] * Y.shape[1]
    if not any(map(_is_drifting, X.T[_compute_autocorrelation(X) > MIN_INPUT_AUTOCORRELATION])):
        return [False] * Y.shape[1]
    similarity = Similarity(RBF, float(X.var(axis=0).sum()), 1)
    residuals = compute_fold_residuals(
        X, Y, np.ones(len(X)), similarity, DEFAULT_GAMMA, build_blocked_folds(len(X))
    )
    is_correlated = _compute_autocorrelation(np.concatenate(residuals)) > MIN_RESIDUAL_AUTOCORRELATION
    return [bool(flag) and not _is_monotonic(target) for flag, target in zip(is_correlated, Y.T, strict=True)]


def _compute_autocorrelation(values: Floats) -> Floats:
    """The lag-1 autocorrelation of each column, or 0 for a constant column."""
    centered = values - values.mean(axis=0)
    squares = np.einsum("ij,ij->j", centered, centered)
    return np.einsum("ij,ij->j", centered[1:], centered[:-1]) / np.where(squares > 0, squares, np.inf)


def _is_monotonic(column: Floats) -> bool:
    steps = np.diff(column)
    return bool(steps.min() >= 0 or steps.max() <= 0)


def _is_drifting(column: Floats) -> bool:
    return (
        not _is_monotonic(column)
        and bool(np.mean(column[1:] != column[:-1]) > MIN_CHANGED_FRACTION)
        and len(np.unique(column[1:] + 1j * column[:-1])) > MIN_DISTINCT_STEP_FRACTION * len(column)
    )
