"""The training, validation and test rows of each run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Ints
from fastmeta.experiments.data.duplicates import split_groups
from fastmeta.experiments.data.stratification import assign_random_folds, split_strata
from fastmeta.models.splits import MIN_TRAIN_ROWS, Indices, split_rows


class Partition(NamedTuple):
    train: Indices
    validation: Indices
    test: Indices


@dataclass(frozen=True)
class Partitioner:
    """With several splits, run ``r`` uses split ``r % split_count`` of repeat ``r // split_count``."""

    method: str
    """One of `SPLITS`, or "given"."""
    order: Indices
    """The row indices in time order."""
    groups: Indices | None
    """Rows with the same label stay on one side."""
    strata: Ints | None
    """Each row's class index."""
    test_size: float
    validation_size: float
    fold_count: int | None
    given_splits: list[tuple[Indices, Indices]]
    seed: int

    @property
    def split_count(self) -> int:
        return self.fold_count or len(self.given_splits) or 1

    @cached_property
    def tests_later_rows(self) -> bool:
        """Whether every run's test rows follow all its training rows."""
        if not self.given_splits:
            return self.method == "chronological"
        time_ranks = np.argsort(self.order)
        return all(time_ranks[train].max() < time_ranks[test].min() for train, test in self.given_splits)

    @cached_property
    def has_disjoint_folds(self) -> bool:
        """Whether there are several test sets in a repeat, and no row is in two of them."""
        if self.validation_size or self.split_count == 1:
            return False
        return (
            bool(self.fold_count) or np.bincount(np.concatenate([s[1] for s in self.given_splits])).max() == 1
        )

    @property
    def is_resampled(self) -> bool:
        """Whether the runs test on different rows, other than successive blocks of a time series."""
        # Settings are chosen on all runs' validation rows, so none of those may be another run's test rows.
        if self.validation_size:
            return False
        if self.split_count == 1:
            return self.method == "random"
        return not (self.tests_later_rows and self.has_disjoint_folds)

    def partition_rows(self, seed: int, run: int = 0) -> Partition:
        """The row indices of the run with index ``run`` and ``seed``."""
        if self.given_splits:
            train, test = self.given_splits[run % self.split_count]
        elif self.fold_count and not self.validation_size:
            train, test = self._split_fold(self.order, run)
        else:
            train, test = self._hold_out(self.order, self.test_size, seed if self.is_resampled else self.seed)
        if not self.validation_size:
            return Partition(train, train[:0], test)
        if self.fold_count:
            return Partition(*self._split_fold(train, run), test)
        return Partition(*self._hold_out(train, self.validation_size, seed), test)

    def _get_groups(self, rows: Indices) -> Ints:
        return rows if self.groups is None else self.groups[rows]

    def _hold_out(self, rows: Indices, size: float, seed: int) -> tuple[Indices, Indices]:
        method = "chronological" if self.given_splits else self.method
        if self.strata is not None and method == "random":
            train, held_out = split_strata(self._get_groups(rows), self.strata[rows], size, seed)
        elif self.groups is not None:
            train, held_out = split_groups(self.groups[rows], method, size, seed)
        else:
            train, held_out = split_rows(len(rows), method, size, seed)
        return rows[train], rows[held_out]

    def _split_fold(self, rows: Indices, run: int) -> tuple[Indices, Indices]:
        repeat, fold = divmod(run, self.split_count)
        groups, distinct = pd.factorize(self._get_groups(rows))
        if self.method == "random":
            strata = np.zeros(len(rows), np.intp) if self.strata is None else self.strata[rows]
            folds = assign_random_folds(
                groups, strata, self.split_count, np.random.default_rng([self.seed, repeat])
            )
        elif self.method == "interleaved":
            folds = groups % self.split_count
        else:  # as TimeSeriesSplit: equal blocks from the end, and the first rows are only trained on
            block_size = max(1, len(distinct) // (self.split_count + 1))
            folds = self.split_count - 1 - (len(distinct) - 1 - groups) // block_size
        train = rows[folds < fold if self.method == "chronological" else folds != fold]
        if folds.max() < self.split_count - 1 or len(train) < MIN_TRAIN_ROWS:
            raise ValueError(f"Too few rows for folds={self.split_count}: {len(distinct):,} are distinct.")
        return train, rows[folds == fold]
