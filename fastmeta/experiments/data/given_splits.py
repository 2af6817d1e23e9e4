"""The user's own splits: a pair of index arrays, a list of pairs, or a scikit-learn splitter."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastmeta.models.splits import SPLITS, Indices, check_explicit_split

# Every split's indices are held in memory: this is 400 MB.
MAX_STORED_INDICES = 50_000_000


def _check_split_count(split_count: int, row_count: int) -> None:
    if split_count * row_count > MAX_STORED_INDICES:
        raise ValueError(
            f"split has {split_count:,} splits of {row_count:,} rows, but the limit on their product is "
            f"{MAX_STORED_INDICES:,}. Use fewer splits, such as folds=10."
        )


def _run_splitter(
    splitter: Any, X: Any, y: Any, groups: Any, order: Indices, seed: int
) -> list[tuple[Indices, Indices]]:
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed % 2**32
    arguments = X.take(order, axis=0), y[order], *(() if groups is None else (groups[order],))
    if hasattr(splitter, "get_n_splits"):
        _check_split_count(splitter.get_n_splits(*arguments), len(order))
    return [
        (order[train], order[test]) for train, test in _check_pairs(splitter.split(*arguments), len(order))
    ]


def list_given_splits(
    split: Any, X: Any, y: Any, groups: Any, order: Indices, seed: int
) -> list[tuple[Indices, Indices]]:
    """The validated (train, test) pairs of ``split``.

    A splitter sees the rows in ``order``, with ``groups``, and gets ``seed`` if it shuffles without one.
    """
    if hasattr(split, "split") and not isinstance(split, type):
        return _run_splitter(split, X, y, groups, order, seed)
    return _check_pairs(split, len(order))


def _check_pairs(split: Any, row_count: int) -> list[tuple[Indices, Indices]]:
    if not isinstance(split, Iterable):
        raise ValueError(
            f"split must be one of {', '.join(map(repr, SPLITS))}, a splitter such as KFold(5), two arrays "
            f"of row indices (train, test), or a list of such pairs; got {split!r}. "
            "For K folds, pass folds=K."
        )
    pairs = []
    for pair in split:
        pairs.append(pair)
        _check_split_count(len(pairs) * isinstance(pair, Iterable), row_count)
    first_items: Any = next(iter(pairs[0]), None) if pairs and isinstance(pairs[0], Iterable) else None
    is_single_pair = np.ndim(first_items) == 0
    return [check_explicit_split(row_count, pair) for pair in ([pairs] if is_single_pair else pairs)]
