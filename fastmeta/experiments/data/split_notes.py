"""Sentences on an experiment's split: its sizes, repeated rows, and classes that a side lacks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.partitioning import Partition
from fastmeta.io.text import format_list


def _describe_split(data: Dataset, partition: Partition) -> str:
    (train, validation, test), partitioner = partition, data.partitioner
    validation_text = f", {len(validation):,} validation" if len(validation) else ""
    sizes = f"{len(train):,} training{validation_text} and {len(test):,} test rows"
    is_stratified = data.split == "random" and data.target.classes is not None
    method = "Stratified random" if is_stratified else data.split.capitalize()
    if partitioner.split_count > 1:
        text = f"{method} split in {partitioner.split_count:,} folds; the first has {sizes}."
        if data.split == "chronological":
            text += " Each fold trains on the rows before it."
    elif data.split == "chronological":
        position = "last"
        if isinstance(data.times, pd.DatetimeIndex | pd.PeriodIndex):
            position = f"from {str(data.times[test[0]]).removesuffix(' 00:00:00')}"
        text = f"Chronological split: {sizes}, with the test rows {position}."
    else:
        text = f"{method} split: {sizes}{', drawn anew for each run' * partitioner.is_resampled}."
    if data.times is not None and not partitioner.tests_later_rows and len(partitioner.given_splits) != 1:
        text += " Test days lie between training days, which flatters a forecast."
    return text


def _describe_copies(data: Dataset, partitions: Sequence[Partition]) -> list[str]:
    if (groups := data.groups) is None:
        return []
    if data.partitioner.groups is not None:
        copy_count = len(groups) - len(np.unique(groups))
        return [f"Rows that repeat another: {copy_count:,}. Copies stay on one side of the split."]
    copy_count = sum(
        int(np.isin(groups[test], groups[np.concatenate([train, validation])]).sum())
        for train, validation, test in partitions[: data.partitioner.split_count]
    )
    note = f"Test rows that repeat a training row, which flatters the scores: {copy_count:,}."
    return [note] if copy_count else []


def _describe_absent_classes(data: Dataset, partitions: Sequence[Partition]) -> list[str]:
    if (classes := data.target.classes) is None:
        return []
    train_counts, test_counts = (
        np.array([np.bincount(data.y[partition[side]], minlength=len(classes)) for partition in partitions])
        for side in (0, 2)
    )
    notes = []
    if (is_untested := ~test_counts.any(axis=0)).any():
        notes.append(f"Classes with no test row, and so no score: {format_list(classes[is_untested])}.")
    if (is_unseen := ((train_counts == 0) & (test_counts > 0)).any(axis=0)).any():
        notes.append(
            f"Classes among a run's test rows but not its training rows: {format_list(classes[is_unseen])}. "
            "Those rows count as errors, and each adds 36 to the sum in the log loss."
        )
    return notes


def list_data_notes(data: Dataset, seeds: Sequence[int]) -> list[str]:
    """Sentences on the split of the runs with ``seeds``, and on dropped inputs, weights and the target."""
    run_count = len(seeds) if data.target.classes is not None else data.partitioner.split_count
    partitions = [data.partition_rows(seed, run) for run, seed in enumerate(seeds[:run_count])]
    notes = [_describe_split(data, partitions[0])]
    if data.unused_inputs:
        notes.append(
            f"Not used, since they only count rows or time: {', '.join(map(str, data.unused_inputs))}. "
            "To use them, name them in --inputs (in Python, all_inputs=True)."
        )
    notes += _describe_copies(data, partitions)
    if data.weights is not None:
        notes.append("The weights apply to training; every test row counts once in the scores.")
    return [*notes, *data.target.list_notes(), *_describe_absent_classes(data, partitions)]
