"""The mapping from a coded matrix (see ``columns``) to the finite floats that a model is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from sklearn.model_selection import KFold
lazy from sklearn.preprocessing import TargetEncoder

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.input_range import SAMPLE_ROWS
from fastmeta.models.linear.ridge import fit_ridge
from fastmeta.models.scaling import ColumnStatistics, fit_scaler
from fastmeta.models.tables.columns import Categories

MAX_ONE_HOT_LEVELS, TARGET_ENCODING_FOLDS = 20, 5
# A missing-value indicator is added if its correlation with a target exceeds this many standard errors.
MIN_INDICATOR_SCORE, MIN_INDICATOR_ROWS = 3.0, 3
# Imputation is by regression while (incomplete columns) * (encoded columns) ** 2 is within this limit.
MAX_REGRESSION_SIZE, MIN_REGRESSION_ROWS = 100**3, 10


@dataclass(frozen=True)
class Imputer:
    """A ridge regression of each of the encoded ``columns`` on the others, whose gaps hold their medians.

    ``coefficients`` is (len(columns), n_encoded), between scaled values. ``limits`` is (2, n_encoded).
    """

    columns: Ints
    coefficients: Floats
    scaler: AffineScaler
    limits: Floats

    def impute_in_place(self, encoded: Floats, is_missing: np.ndarray) -> None:
        rows = np.flatnonzero(is_missing.any(axis=1))
        scaled = self.scaler.transform(encoded[rows])
        scaled[:, self.columns] = np.einsum("ij,kj->ik", scaled, self.coefficients)
        estimates = self.scaler.inverse_transform(scaled).clip(*self.limits)
        is_imputed = np.zeros(estimates.shape, bool)
        is_imputed[:, self.columns] = is_missing[np.ix_(rows, self.columns)]
        encoded[rows] = np.where(is_imputed, estimates, encoded[rows])


@dataclass(frozen=True)
class TableEncoder:
    """Each column's encoded columns in turn, then a 0/1 indicator for each of ``indicator_columns``.

    ``vectors`` has None for a numeric column. For a category column it has one row for each level, and a last
    row for an unseen level: the mean of the training rows. An identifier has no levels, and width 0.
    """

    categories: Categories
    vectors: list[Floats | None]
    is_incomplete: np.ndarray
    indicator_columns: Ints
    imputer: Imputer | None

    def encode_rows(self, coded: Floats, fill_values: Floats) -> Floats:
        return self._join_blocks(coded, self._create_blocks(coded), fill_values)

    def count_columns(self) -> int:
        return sum(self._get_widths()) + len(self.indicator_columns)

    def get_source_columns(self) -> Ints:
        """Return the index of the user's column that each encoded column comes from."""
        return np.r_[np.repeat(np.arange(len(self.vectors)), self._get_widths()), self.indicator_columns]

    def get_column_names(self, names: Sequence[str]) -> list[str]:
        encoded_names = []
        for name, levels, vectors in zip(names, self.categories, self.vectors, strict=True):
            if levels is None or vectors is None:
                encoded_names.append(name)
            elif np.array_equal(vectors[:-1], _create_one_hot_vectors(len(levels), vectors.shape[1])):
                encoded_names += [f"{name}={level}" for level in levels[len(levels) - vectors.shape[1] :]]
            else:
                encoded_names += [f"{name} (target mean {index})" for index in range(vectors.shape[1])]
        return encoded_names + [f"{names[column]} (missing)" for column in self.indicator_columns]

    def _get_widths(self) -> list[int]:
        return [1 if vectors is None else vectors.shape[1] for vectors in self.vectors]

    def _create_blocks(self, coded: Floats) -> list[Floats]:
        # UNSEEN_CODE indexes the last row.
        return [
            column[:, None] if vectors is None else vectors[column.astype(np.intp)]
            for column, vectors in zip(coded.T, self.vectors, strict=True)
        ]

    def _join_blocks(self, coded: Floats, blocks: list[Floats], fill_values: Floats) -> Floats:
        encoded = np.hstack([*blocks, np.isnan(coded[:, self.indicator_columns])], dtype=np.float64)
        if (is_missing := np.isnan(encoded)).any():
            np.copyto(encoded, fill_values[self.get_source_columns()], where=is_missing)
            if self.imputer is not None:
                self.imputer.impute_in_place(encoded, is_missing)
        return encoded

    def _has_consistent_shapes(self) -> bool:
        column_count, width = len(self.categories), self.count_columns()
        return (
            len(self.vectors) == len(self.is_incomplete) == column_count
            and all(
                vectors is None if levels is None else np.shape(vectors)[0] == len(levels) + 1  # type: ignore[arg-type]
                for levels, vectors in zip(self.categories, self.vectors, strict=True)
            )
            and all(0 <= column < column_count for column in self.indicator_columns)
            and (self.imputer is None or self.imputer.coefficients.shape[1] == width)
        )


def is_identifier(codes: Floats, levels: list[str]) -> bool:
    """Return whether most of a category column's non-missing cells have a level of their own."""
    counts = np.bincount(codes.astype(np.intp), minlength=len(levels))[int(levels[0] == "") :]
    return len(counts) > 2 and bool(2 * np.count_nonzero(counts == 1) > counts.sum())


def fit_table_encoder(
    coded: Floats, categories: Categories, Y: Floats, fill_values: Floats, max_one_hot_levels: int
) -> tuple[TableEncoder, Floats]:
    """Return the encoder and the encoded training rows, whose target means are cross-fitted.

    A column with no levels is left out. ``Y`` is (n_rows, n_targets), one-hot for classes.
    """
    targets, is_missing = fit_scaler(Y, "standard").transform(Y), np.isnan(coded)
    all_vectors: list[Floats | None] = []
    blocks: list[Floats] = []
    vectors: Any
    for column, levels in zip(coded.T, categories, strict=True):
        raise_if_cancelled()
        if levels is None:
            vectors, block = None, column[:, None]
        elif not levels:
            vectors, block = np.empty((1, 0)), np.empty((len(coded), 0))
        elif len(levels) <= max_one_hot_levels:
            vectors = _create_one_hot_vectors(len(levels), 1 if len(levels) == 2 else len(levels))
            block = vectors[column.astype(np.intp)]
            vectors = np.vstack([vectors, block.mean(axis=0)])
        else:
            vectors, block = _fit_target_means(column, targets)
        all_vectors.append(vectors)
        blocks.append(block)
    indicator_columns = _find_informative_gaps(is_missing, targets)
    encoder = TableEncoder(categories, all_vectors, is_missing.any(axis=0), indicator_columns, None)
    encoded = encoder._join_blocks(coded, blocks, fill_values)
    if not encoder.is_incomplete.any():
        return encoder, encoded
    is_missing = is_missing[:, encoder.get_source_columns()]
    is_missing[:, encoded.shape[1] - len(indicator_columns) :] = False
    if (imputer := _fit_imputer(encoded, is_missing)) is not None:
        imputer.impute_in_place(encoded, is_missing)
    return replace(encoder, imputer=imputer), encoded


def _create_one_hot_vectors(level_count: int, width: int) -> Floats:
    """Return the last ``width`` columns of the identity matrix."""
    return np.eye(level_count, width, width - level_count)


def _fit_target_means(codes: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return each level's shrunk target means, and each row's from the folds that do not contain it."""
    folds = KFold(TARGET_ENCODING_FOLDS, shuffle=True, random_state=0)
    vectors, blocks = [], []
    for target in targets.T:
        encoder = TargetEncoder(target_type="continuous", cv=folds).set_output(transform="default")
        blocks.append(encoder.fit_transform(codes[:, None], target))
        vectors.append(np.r_[encoder.encodings_[0], encoder.target_mean_])
    return np.column_stack(vectors), np.hstack(blocks)


def _find_informative_gaps(is_missing: np.ndarray, targets: Floats) -> Ints:
    """Return the columns whose incomplete rows differ in the mean of a standardized target."""
    counts, row_count, columns = is_missing.sum(axis=0), len(targets), []
    for column in np.flatnonzero(np.minimum(counts, row_count - counts) >= MIN_INDICATOR_ROWS):
        standard_error = np.sqrt(counts[column] * (1 - counts[column] / row_count))
        if np.abs(targets[is_missing[:, column]].sum(axis=0)).max() > MIN_INDICATOR_SCORE * standard_error:
            columns.append(column)
    return np.array(columns, dtype=np.intp)


def _fit_imputer(encoded: Floats, is_missing: np.ndarray) -> Imputer | None:
    counts, (row_count, width) = is_missing.sum(axis=0), encoded.shape
    columns = np.flatnonzero((counts > 0) & (row_count - counts >= MIN_REGRESSION_ROWS))
    if width < 2 or not 0 < len(columns) * width**2 <= MAX_REGRESSION_SIZE:
        return None
    statistics = ColumnStatistics(encoded)
    scaler, coefficients = statistics.create_scaler("standard"), np.zeros((len(columns), width))
    for index, column in enumerate(columns):
        raise_if_cancelled()
        known = np.flatnonzero(~is_missing[:, column])
        table = scaler.transform(encoded[known[subsample_row_indices(len(known), SAMPLE_ROWS)]])
        inputs, target = table - table.mean(axis=0), table[:, column] - table[:, column].mean()
        inputs[:, column] = 0.0
        if inputs.any() and target.any():
            coefficients[index] = fit_ridge(inputs, target)
    return Imputer(columns, coefficients, scaler, statistics.limits)
