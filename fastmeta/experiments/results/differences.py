"""The significance test that is valid for an experiment's split."""

from collections.abc import Sequence

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.statistics import significance
from fastmeta.experiments.trials import Outcome
from fastmeta.models.splits import Indices


def _test_resampled_splits(
    by_run: list[Floats], data: Dataset, seeds: Sequence[int]
) -> significance.Difference:
    partitioner = data.partitioner
    means = np.array([differences.mean() for differences in by_run])
    if partitioner.given_splits:  # repeats of the same split are not new samples
        means = means.reshape(-1, partitioner.split_count).mean(axis=0)
    partitions = [data.partition_rows(seeds[run], run) for run in range(partitioner.split_count)]
    train_count, test_count = np.mean([(len(train), len(test)) for train, _, test in partitions], axis=0)
    min_variance = 0.0
    if data.target.classes is not None:
        # Drawing the test rows alone gives this variance. Error counts can be equal in a few runs by chance.
        min_variance = float(np.concatenate(by_run).var() * (1 / test_count - 1 / len(data.y)))
    return significance.run_resampled_t_test(means, test_count / train_count, min_variance)


def _test_fixed_rows(
    by_run: list[Floats], data: Dataset, test_rows: Sequence[Indices]
) -> significance.Difference:
    """Successive blocks of a time series are joined into one test period."""
    split_count = data.partitioner.split_count
    by_repeat = np.concatenate(by_run).reshape(len(by_run) // split_count, -1)
    rows, by_row = np.concatenate(test_rows[:split_count]), by_repeat.mean(axis=0)
    # The test treats adjacent rows as correlated, so duplicates and successive times must be adjacent.
    is_grouped = data.groups is not None and data.split == "interleaved"
    keys = data.groups if data.groups is not None and is_grouped else np.argsort(data.partitioner.order)
    return significance.run_diebold_mariano_test(
        by_row[np.argsort(keys[rows], kind="stable")], by_repeat.mean(axis=1)
    )


def estimate_difference(
    first: list[Outcome],
    second: list[Outcome],
    data: Dataset,
    seeds: Sequence[int],
    test_rows: Sequence[Indices],
) -> significance.Difference:
    """The mean loss of the ``first`` model's runs less that of the ``second``'s, with its uncertainty."""
    compute_losses = data.target.compute_row_losses
    by_run: list[Floats] = [
        compute_losses(data.y[rows], run["predicted"]) - compute_losses(data.y[rows], other["predicted"])
        for rows, run, other in zip(test_rows, first, second, strict=True)
    ]
    if data.partitioner.is_resampled:
        return _test_resampled_splits(by_run, data, seeds)
    return _test_fixed_rows(by_run, data, test_rows)
