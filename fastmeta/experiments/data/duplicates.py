"""Duplicate rows: finding them, and keeping each group on one side of a split."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.models.splits import MIN_TRAIN_ROWS, Indices, partition_indices, split_rows

MAX_DISCRETE_LEVELS = 12


def group_duplicates(columns: Iterable[Any], row_count: int) -> Indices | None:
    """A group label for each row, shared by the rows that are equal in all ``columns``; None if none are.

    Where a few discrete columns allow fewer distinct rows than the table has, equal rows are independent
    observations. Holding all of them out would remove that outcome from the training rows, so they are not
    grouped, unless all group sizes have a common divisor.
    """
    groups, level_counts = np.zeros(row_count, np.intp), []
    for column in columns:
        codes, levels = pd.factorize(
            column.astype(str) if column.dtype == object else column, use_na_sentinel=False
        )
        groups, distinct = pd.factorize(groups * len(levels) + codes)
        if len(distinct) == row_count:
            return None
        level_counts.append(len(levels))
    is_discrete = max(level_counts) <= MAX_DISCRETE_LEVELS and math.prod(level_counts) <= row_count
    return None if is_discrete and np.gcd.reduce(np.bincount(groups)) == 1 else groups


def split_groups(groups: Indices, split: str, test_size: float, seed: int) -> tuple[Indices, Indices]:
    """As `split_rows`, but rows with the same label in ``groups`` stay on one side."""
    row_count = len(groups)
    test_fraction = len(split_rows(row_count, split, test_size, seed)[1]) / row_count
    groups, distinct = pd.factorize(groups)  # relabelled in order of first appearance
    if (group_count := len(distinct)) <= MIN_TRAIN_ROWS:
        raise ValueError(f"Too few rows: only {group_count} of the {row_count} are distinct.")
    if split == "interleaved":
        test_groups = split_rows(group_count, split, min(test_fraction, 1 - MIN_TRAIN_ROWS / group_count))[1]
    else:
        order = np.arange(group_count)[::-1]
        order = np.random.default_rng(seed).permutation(order) if split == "random" else order
        fractions = np.cumsum(np.bincount(groups)[order]) / row_count
        nearest_count = int(np.abs(fractions - test_fraction).argmin()) + 1
        test_groups = order[: min(nearest_count, group_count - MIN_TRAIN_ROWS)]
    return partition_indices(row_count, np.isin(groups, test_groups))
