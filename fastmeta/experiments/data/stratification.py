"""Random splits and folds that keep each class's share, and keep the copies of a row together.

``groups`` labels the copies, and ``strata`` has each row's class index. Copies have the same class.
"""

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Ints
from fastmeta.models.splits import Indices, partition_indices, split_rows


def _shuffle_groups(groups: Ints, strata: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each row's group, relabelled from 0 in random order, and each group's class."""
    labels, distinct = pd.factorize(groups)
    labels = rng.permutation(len(distinct))[labels]
    group_strata = np.empty(len(distinct), np.intp)
    group_strata[labels] = strata
    return labels, group_strata


def split_strata(groups: Ints, strata: Ints, test_size: float, seed: int) -> tuple[Indices, Indices]:
    """Training and test indices. At least one group of each class is among the training rows."""
    test_count = len(split_rows(len(groups), "chronological", test_size)[1])
    labels, group_strata = _shuffle_groups(groups, strata, np.random.default_rng(seed))
    sizes, class_sizes = np.bincount(labels), np.bincount(strata)[group_strata]
    running_sizes = pd.Series(sizes).groupby(group_strata).cumsum().to_numpy()
    candidates = np.flatnonzero(running_sizes < class_sizes)
    if not len(candidates):
        raise ValueError("Too few rows: no class has two distinct rows, so none can be held out.")
    # Taking groups by their midpoint within the class is Sainte-Laguë's proportional allocation.
    order = candidates[np.argsort(((running_sizes - sizes / 2) / class_sizes)[candidates], kind="stable")]
    group_count = int(np.abs(np.cumsum(sizes[order]) - test_count).argmin()) + 1
    return partition_indices(len(groups), np.isin(labels, order[:group_count]))


def assign_random_folds(groups: Ints, strata: Ints, fold_count: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. The only group of a class gets -1, since it cannot be both learnt and tested."""
    labels, group_strata = _shuffle_groups(groups, strata, rng)
    order = np.lexsort((-np.bincount(labels), group_strata))
    order = order[np.bincount(group_strata)[group_strata[order]] > 1]
    folds = np.full(len(group_strata), -1)
    folds[order] = np.arange(len(order)) % fold_count
    return folds[labels]
