"""The rows of an experiment, validated once and partitioned for each run."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice, check_integer
from fastmeta.experiments.data.duplicates import group_duplicates
from fastmeta.experiments.data.given_splits import list_given_splits
from fastmeta.experiments.data.partitioning import Partition, Partitioner
from fastmeta.experiments.data.targets import ClassTarget, NumericTarget, Target, to_finite_floats
from fastmeta.experiments.data.text_columns import is_text_identifier
from fastmeta.experiments.time_columns import find_row_numbers, find_row_times, find_time_counters
from fastmeta.models.splits import SPLITS, Indices

NAMED_INPUTS_KEY = "fastmeta_named_inputs"
"""The key in a DataFrame's ``attrs`` of the columns that were requested by name, and are never dropped."""
DEFAULT_RUNS = 10


class Dataset:
    """Inputs and target, with their split. Rows with dates are split in date order.

    Attributes
    ----------
    raw_X, X
        The inputs in use, with their original types, and as floats. ``X`` is None if they have missing
        values, categories or dates.
    inputs, unused_inputs
        The names of the columns in use, and of those dropped because they only count rows or time.
    target, y
        The target, and its values: floats, or class indices.
    groups
        The result of `group_duplicates`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        split: Any,
        test_size: float,
        seed: int,
        validation_size: float = 0,
        all_inputs: bool = False,
        *,
        task: str = "regression",
        folds: int | None = None,
        split_groups: Any = None,
        sample_weight: Any = None,
    ) -> None:
        self.raw_X = X if isinstance(X, pd.DataFrame) else np.asarray(X)
        if self.raw_X.ndim != 2:
            raise ValueError(f"X must have the shape (n_rows, n_inputs); got {np.shape(X)}.")
        row_count, column_count = self.raw_X.shape
        indexes = [values.index for values in (X, y) if isinstance(values, pd.DataFrame | pd.Series)]
        self.index = indexes[0] if indexes else pd.RangeIndex(row_count)
        self.check_rows(y, "y")
        self.target: Target = ClassTarget(y) if task == "classification" else NumericTarget(y)
        self.y: np.ndarray = self.target.values
        self.weights = None if sample_weight is None else self._check_weights(sample_weight)

        names = list(getattr(X, "columns", [f"x{index}" for index in range(column_count)]))
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(self.raw_X, self.index, names, copy=False)
        self.times = find_row_times(frame)
        if self.times is not None and self.times.hasnans:
            raise ValueError(
                f"X has no date on {self.times.isna().sum():,} of its {row_count:,} rows, so they cannot be "
                "sorted by date. Drop those rows."
            )
        self.partitioner = self._create_partitioner(
            split, test_size, validation_size, folds, split_groups, seed
        )
        self.split = self.partitioner.method

        counters = self._find_counter_columns(frame)
        measurements = [index for index in range(column_count) if index not in counters] or [
            *range(column_count)
        ]
        # Without the counters and identifiers, which would make each copy of a row distinct.
        compared = [
            index for index in measurements if all_inputs or not is_text_identifier(frame.iloc[:, index])
        ]
        self.groups = self._group_rows(frame.iloc[:, compared or measurements])
        # Without dates, a chronological split requests the last rows, even if they are duplicates.
        if self.split != "given" and (self.times is not None or self.split != "chronological"):
            self.partitioner = replace(self.partitioner, groups=self.groups)
        requested = names if all_inputs else frame.attrs.get(NAMED_INPUTS_KEY, ())
        selected = sorted({*measurements, *(index for index in counters if names[index] in requested)})
        self.inputs = [names[index] for index in selected]
        self.unused_inputs = [names[index] for index in counters if index not in selected]
        if self.unused_inputs:
            self.raw_X = self.raw_X.take(selected, axis=1)
        dtypes = frame.dtypes.iloc[selected]
        self.has_date_inputs = any(dtype.kind in "mM" for dtype in dtypes)
        has_categories = any(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes)
        self.X = None if self.has_date_inputs or has_categories else to_finite_floats(self.raw_X)
        self.partition_rows(seed)  # raises now if the split is invalid

    def _create_partitioner(
        self, split: Any, test_size: float, validation_size: float, folds: int | None, groups: Any, seed: int
    ) -> Partitioner:
        order = np.arange(len(self.y)) if self.times is None else np.argsort(self.times, kind="stable")
        if split is None:
            split = "random" if self.times is None else "chronological"
        if groups is not None and (isinstance(split, str) or not hasattr(split, "split")):
            raise ValueError("groups needs a splitter that uses them, such as split=GroupKFold(5).")
        if isinstance(split, str):
            method, given_splits = check_choice("split", split, SPLITS), []
            folds = None if folds is None else check_integer("folds", folds, 2)
        elif folds is not None:
            raise ValueError(f"folds={folds!r} cannot be combined with a splitter or row indices as split.")
        else:
            groups = None if groups is None else np.asarray(self.check_rows(groups, "groups"))
            method, given_splits = "given", list_given_splits(split, self.raw_X, self.y, groups, order, seed)
            if validation_size and len(given_splits) > 1:
                raise ValueError(
                    f"split has {len(given_splits)} splits, so one run's validation rows would be another's "
                    "test rows. Use folds=K to validate on folds of the training rows, or validation_size=0."
                )
        strata = None if self.target.classes is None else self.y
        return Partitioner(method, order, None, strata, test_size, validation_size, folds, given_splits, seed)

    def _find_counter_columns(self, frame: pd.DataFrame) -> list[int]:
        """The indices of the row numbers and, if the test rows are the latest, of the counters of time."""
        counters, order = find_row_numbers(frame), self.partitioner.order
        if self.partitioner.tests_later_rows:
            counters += find_time_counters(
                frame.iloc[order], None if self.times is None else self.times[order]
            )
        return sorted(set(counters))

    def _group_rows(self, inputs: pd.DataFrame) -> Indices | None:
        """In a time series, equal values at different times are not duplicates."""
        is_series = self.split in ("chronological", "given") and self.times is not None
        targets = self.y.reshape(len(self.y), -1).T
        columns = itertools.chain([self.times] * is_series, targets, (column for _, column in inputs.items()))
        return group_duplicates(columns, len(self.y)) if len(self.y) else None

    def check_rows(self, values: Any, name: str) -> Any:
        """``values``, which must have one row for each row of X. ``name`` is for error messages."""
        if np.ndim(values) not in (1, 2) or len(values) != len(self.raw_X):
            raise ValueError(f"X has {len(self.raw_X)} rows, but {name} has shape {np.shape(values)}.")
        if isinstance(values, pd.Series | pd.DataFrame) and not values.index.equals(self.index):
            raise ValueError(
                f"X and {name} have different indexes, so their rows may not match. "
                "Align them, or pass arrays to pair them by position."
            )
        return values

    def _check_weights(self, sample_weight: Any) -> Floats:
        weights = to_finite_floats(self.check_rows(sample_weight, "sample_weight"))
        if weights is None or weights.ndim != 1 or (weights < 0).any() or not weights.any():
            raise ValueError("sample_weight must have a finite number of at least 0 for each row, not all 0.")
        return weights

    def count_runs(self, repeats: int | None) -> int:
        """The runs of each model if each split is used ``repeats`` times, by default once if several."""
        split_count = self.partitioner.split_count
        if repeats is None:
            return DEFAULT_RUNS if split_count == 1 else split_count
        return split_count * check_integer("runs", repeats, 1)

    def partition_rows(self, seed: int, run: int = 0) -> Partition:
        """The row indices of the run with index ``run`` and ``seed``."""
        partition = self.partitioner.partition_rows(seed, run)
        if self.target.classes is not None and not np.ptp(self.y[partition.train]):
            raise ValueError(
                f"The training rows of the {self.split} split have only one class of {self.target.name}: "
                f"{self.target.classes[self.y[partition.train[0]]]}. If the rows are sorted by class, use a "
                "random split."
            )
        return partition

    def list_test_rows(self, seeds: Sequence[int]) -> list[Indices]:
        """The test rows of each run."""
        return [self.partition_rows(seed, run).test for run, seed in enumerate(seeds)]

    def take_inputs(self, rows: Indices, keep_types: bool) -> Any:
        """A copy of ``rows`` of ``X``; of ``raw_X`` if ``keep_types`` is set or ``X`` is None."""
        if not keep_types and self.X is not None:
            return self.X[rows]
        return self.raw_X.take(rows, axis=0)

    def take_targets(self, rows: Indices) -> np.ndarray:
        """A copy of ``rows`` of the target, as numbers or labels."""
        return self.target.decode_values(self.y[rows])

    def get_settings(self) -> dict[str, Any]:
        partitioner = self.partitioner
        target = self.target.outputs if self.y.ndim > 1 else self.target.name
        settings: dict[str, Any] = {"target": target, "inputs": self.inputs, "split": self.split}
        if partitioner.split_count > 1:
            settings["folds"] = partitioner.split_count
        if self.split != "given" and (partitioner.validation_size or not partitioner.fold_count):
            settings["test_size"] = partitioner.test_size
        partition = self.partition_rows(partitioner.seed)
        settings |= {f"{subset}_rows": len(rows) for subset, rows in partition._asdict().items() if len(rows)}
        return settings | self.target.get_settings()
