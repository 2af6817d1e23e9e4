"""Splits of row indices into training rows and held-out rows. All indices are returned in ascending order."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmeta._utils.validation import check_choice, check_real

type Indices = NDArray[np.intp]
SPLITS = ("chronological", "random", "interleaved")
MIN_TRAIN_ROWS = 2


def count_test_rows(row_count: int, test_size: float) -> int:
    """The number of test rows for ``test_size``: a row count, or a fraction, which is rounded up."""
    if isinstance(test_size, numbers.Integral) and test_size >= 1:
        return int(test_size)
    fraction = check_real("test_size (a row count or a fraction)", test_size, above=0, below=1)
    # Without the rounding, 0.07 * 100 = 7.000000000000001 would give 8 rows.
    return max(1, math.ceil(round(row_count * fraction, 9)))


def partition_indices(row_count: int, held_out: NDArray[Any] | slice) -> tuple[Indices, Indices]:
    """The indices outside and inside ``held_out``, which is a mask, an index array or a slice."""
    is_held_out = np.zeros(row_count, dtype=bool)
    is_held_out[held_out] = True
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def split_rows(
    row_count: int, split: str = "chronological", test_size: float = 0.3, seed: int = 0
) -> tuple[Indices, Indices]:
    """The training and test indices of an experiment.

    "chronological" tests on the last rows, "random" on rows drawn with ``seed``, and "interleaved" on the
    middle row of each block: 1, 5, 9, ... for a quarter. ``test_size`` is as in `count_test_rows`.
    """
    check_choice("split", split, SPLITS)
    test_count = count_test_rows(row_count, test_size)
    if row_count - test_count < MIN_TRAIN_ROWS:
        raise ValueError(
            f"Too few rows: holding out {test_count} of {row_count} leaves fewer than {MIN_TRAIN_ROWS} "
            "training rows."
        )
    if split == "chronological":
        return partition_indices(row_count, slice(-test_count, None))
    if split == "random":
        return partition_indices(row_count, np.random.default_rng(seed).permutation(row_count)[:test_count])
    fraction = float(test_size) if test_size < 1 else test_count / row_count
    centers = ((np.arange(test_count) + 0.5) / fraction - 0.5).round(9).astype(np.intp)
    in_range = centers[centers < row_count]
    return partition_indices(row_count, in_range if in_range.size else slice(-1, None))


def split_validation_rows(
    row_count: int, split: str, fraction: float, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """The training and validation indices of an estimator, for ``0 < fraction < 1``.

    Unlike `split_rows`, the count is rounded to nearest, the draw advances the estimator's own ``rng``, and
    "interleaved" takes the last row of each block: 3, 7, 11, ... for a quarter. Seeded fits depend on each.
    """
    if split == "interleaved":
        return partition_indices(row_count, np.diff(np.floor(np.arange(row_count + 1) * fraction + 1e-9)) > 0)
    validation_count = min(max(1, round(fraction * row_count)), row_count - 1)
    if split == "random":
        return partition_indices(row_count, rng.choice(row_count, validation_count, replace=False))
    return partition_indices(row_count, slice(-validation_count, None))


def check_explicit_split(row_count: int, split: Any) -> tuple[Indices, Indices]:
    """Validate a user's pair of training and test indices."""
    parts = [np.asarray(indices) for indices in split] if isinstance(split, tuple | list) else []
    if len(parts) != 2 or any(
        part.ndim != 1 or part.dtype.kind not in "iu" or not part.size for part in parts
    ):
        actual = [f"{part.dtype} array of shape {part.shape}" for part in parts[:3]] or [type(split).__name__]
        raise ValueError(
            f"split must be one of {', '.join(map(repr, SPLITS))}, or two arrays of row indices "
            f"(train, test); got {', '.join(actual)}."
        )
    train, test = parts
    lowest, highest = min(train.min(), test.min()), max(train.max(), test.max())
    if lowest < 0 or highest >= row_count:
        raise ValueError(
            f"split has the row index {lowest if lowest < 0 else highest}, outside 0 to {row_count - 1}."
        )
    if len(overlap := np.intersect1d(train, test)):
        raise ValueError(
            f"split has {len(overlap)} row indices in both train and test, such as {overlap[0]}."
        )
    return np.sort(train).astype(np.intp), np.sort(test).astype(np.intp)


def assign_stratified_folds(
    class_indices: NDArray[Any], fold_count: int, rng: np.random.Generator
) -> Indices:
    """Each row's fold number. Each class is spread evenly, also if it has fewer rows than there are folds."""
    shuffled = rng.permutation(len(class_indices))
    folds = np.empty(len(shuffled), dtype=np.intp)
    folds[shuffled[np.argsort(class_indices[shuffled], kind="stable")]] = np.arange(len(folds)) % fold_count
    return folds


def create_split_masks(splits: Any, row_count: int) -> NDArray[np.bool_]:
    """A list of (train, test) index pairs as columns that mark the train and the test rows of each in turn.

    Unlike the indices, the columns stay valid when rows are selected or reordered along with X's.
    """
    masks = np.zeros((row_count, 2 * len(splits)), dtype=bool)
    for index, split in enumerate(splits):
        train, test = check_explicit_split(row_count, split)
        masks[train, 2 * index] = masks[test, 2 * index + 1] = True
    return masks


class MaskSplitter:
    """A splitter for the columns of `create_split_masks`. It skips a split with an empty side."""

    def __init__(self, masks: NDArray[Any]) -> None:
        indices = [np.flatnonzero(column) for column in masks.T]
        pairs = zip(indices[::2], indices[1::2], strict=True)
        self._splits = [(train, test) for train, test in pairs if len(train) and len(test)]
        if not self._splits:
            raise ValueError("cv has no split with both training and test rows of positive weight.")

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> list[tuple[Indices, Indices]]:
        return self._splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits)
