"""The estimators' base classes: validation and encoding of X and y, and rollback of a failed fit."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_is_fitted,
    check_X_y,
    validate_data,
)

from fastmeta._utils.array_types import Floats
from fastmeta.models.input_range import (
    FLOAT_MAX,
    OutOfRangeWarning,
    fill_gaps_cyclically,
    fit_input_ranges,
    fit_plain_ranges,
    is_within_range,
    mask_outside_range,
    replace_extreme_cells,
)
from fastmeta.models.tables.columns import (
    UNSEEN_CODE,
    Categories,
    apply_codes,
    fit_codes,
    format_cell,
    has_text_columns,
    is_frame,
)
from fastmeta.models.tables.encoder import MAX_ONE_HOT_LEVELS, TableEncoder, fit_table_encoder, is_identifier

MIN_TRAINING_ROWS = 3
# float32 is converted a block at a time, so that a large table is not copied whole.
_FLOAT_DTYPES = (np.float64, np.float32)
MAX_REPORTED_COLUMNS = 5
MODELS_DIRECTORY = str(Path(__file__).parent)


def _is_valid_float64_array(values: Any, dimensions: int, finite: bool = True) -> bool:
    """Return whether scikit-learn's checks, which are slower than a small prediction, can be skipped."""
    if type(values) is not np.ndarray or values.dtype != np.float64 or values.ndim != dimensions:
        return False
    return values.size > 0 and (not finite or math.isfinite(np.einsum(values, range(dimensions), ())))


def check_sample_weight(sample_weight: Any, row_count: int) -> Floats | None:
    """Return one finite, non-negative float64 for each row, or None if there are no weights or all are 1."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight must have the shape ({row_count},); got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight must not be negative; got {weights.min():g} at index {weights.argmin()}."
        )
    if (count := np.count_nonzero(weights)) < MIN_TRAINING_ROWS:
        raise ValueError(
            f"sample_weight must be non-zero in at least {MIN_TRAINING_ROWS} rows; got {count} such rows."
        )
    return None if (weights == 1).all() else weights


def _get_target_names(y: Any) -> Any:
    names = list(y.columns) if is_frame(y) else [getattr(y, "name", None)]
    return np.array(names, dtype=object) if all(isinstance(name, str) for name in names) else None


class Estimator(BaseEstimator):
    """The handling of X, for any kind of target.

    ``valid_range_`` has each input's lower and upper limit, beyond which a value is far outside the training
    range. ``clip_range_`` has the limits that inputs are clipped to, or is None if they are not clipped.
    ``fill_values_`` has each input's median, for missing cells. All three refer to the user's columns, with a
    category as its index. ``encoder_`` maps those to the model's inputs, or is None if they are the same.
    ``target_names_in_`` has y's column names, or is None.
    """

    encoder_: TableEncoder | None = None
    fill_values_: Any = None
    _supports_multioutput = False
    _max_one_hot_levels = MAX_ONE_HOT_LEVELS

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = self._supports_multioutput
        return tags

    @contextlib.contextmanager
    def _rollback_on_error(self) -> Iterator[None]:
        """Restore the estimator's attributes if a fit fails or is interrupted."""
        previous_state = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = previous_state
            raise

    def _prepare_training_data(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Return the encoded X and a (n_rows, n_outputs) target matrix, having fitted their encodings."""
        return self._prepare_weighted_data(X, y, None)[:2]

    def _prepare_weighted_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Floats, Floats, Floats | None]:
        """As ``_prepare_training_data``, with positive weights or None. Rows of weight 0 are dropped."""
        self.target_names_in_ = _get_target_names(y)
        X, y, categories = self._validate_training_data(X, y, self._supports_multioutput)
        weights = check_sample_weight(sample_weight, len(X))
        if weights is not None and not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        Y = self._fit_targets(y, weights)
        return self._fit_inputs(X, Y, categories), Y, weights

    def _fit_targets(self, y: Any, weights: Floats | None) -> Floats:
        """Return the (n_rows, n_outputs) target matrix of a validated y."""
        raise NotImplementedError

    def _validate_training_data(
        self, X: Any, y: Any, multi_output: bool
    ) -> tuple[Floats, Any, Categories | None]:
        """Return the coded X, y as an array, and the categories, which are None for a complete numeric X."""
        if (
            _is_valid_float64_array(X, 2)
            and _is_valid_float64_array(y, 1)
            and len(X) == len(y) >= MIN_TRAINING_ROWS
        ):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, y, None
        validate_data(self, X, y, skip_check_array=True)
        categories = None
        if has_text_columns(X):
            X, categories = fit_codes(X, self._quote_column_names())
        X, y = check_X_y(
            X,
            y,
            dtype=_FLOAT_DTYPES,
            ensure_all_finite="allow-nan",
            multi_output=multi_output,
            ensure_min_samples=MIN_TRAINING_ROWS,
            estimator=self,
        )
        if not any(categories or ()):
            categories = [None] * X.shape[1] if np.isnan(X.min()) else None
        return X, y, categories

    def _fit_inputs(self, X: Floats, Y: Floats, categories: Categories | None) -> Floats:
        """Fit the input ranges and ``encoder_`` to the coded X, and return the model's inputs."""
        self.encoder_ = None
        if categories is None:
            return self._fit_input_ranges(X, Y)
        X, is_missing = X.astype(np.float64), np.isnan(X)
        categories, is_category = list(categories), np.array([levels is not None for levels in categories])
        for column, levels in enumerate(categories):
            if levels is not None:
                # Rows of weight 0 may have held levels of their own.
                codes, X[:, column] = np.unique(X[:, column], return_inverse=True)
                levels = [levels[int(code)] for code in codes]
                categories[column] = [] if is_identifier(X[:, column], levels) else levels
        self._report_identifiers(categories)
        numbers = self._fit_input_ranges(np.where(is_category, 0.0, fill_gaps_cyclically(X, is_missing)), Y)
        for limits in (self.valid_range_, self._get_input_limits()):
            limits[:, is_category] = [[UNSEEN_CODE], [FLOAT_MAX]]
        self.encoder_, encoded = fit_table_encoder(
            np.where(is_category | is_missing, X, numbers),
            categories,
            Y,
            self.fill_values_,
            self._max_one_hot_levels,
        )
        return encoded

    def _report_identifiers(self, categories: Categories) -> None:
        names = self._quote_column_names()
        identifiers = [name for name, levels in zip(names, categories, strict=True) if levels == []]
        cause = f"Most rows have a value of their own in X column {', '.join(identifiers)}"
        if len(identifiers) == len(names):
            raise ValueError(f"{cause}. An identifier is not a category, and X has no other column.")
        if identifiers:
            warnings.warn(
                f"{cause}. An identifier is not a category, so it is left out.",
                skip_file_prefixes=(MODELS_DIRECTORY,),
            )

    def _fit_input_ranges(self, X: Floats, Y: Floats) -> Floats:
        """Set the ranges and ``fill_values_``, and return X with any extreme cells replaced."""
        ranges = fit_plain_ranges(X) if self._skips_range_checks() else fit_input_ranges(X, Y)
        self.valid_range_, self.clip_range_ = ranges.valid, ranges.clip if self._clips_inputs() else None
        self.fill_values_ = ranges.medians
        if ranges.has_extreme_cells:
            if message := self._describe_cells(mask_outside_range(X, self.valid_range_), X):
                self._warn_out_of_range(
                    f"X has training values far outside the rest of their column: {message}.", "replaced"
                )
            if self.clip_range_ is not None:
                X = replace_extreme_cells(X, Y, ranges)
        return X

    def _skips_range_checks(self) -> bool:
        """With ``scaling=None`` the caller is responsible for the inputs, so there are no range warnings."""
        return vars(self).get("scaling", "") is None and not self._clips_inputs()

    def _clips_inputs(self) -> bool:
        """The scalings that reproduce MATLAB's, and None, do not clip."""
        return vars(self).get("scaling") in ("centred", "standard")

    def find_out_of_range(self, X: Any) -> Any:
        """Return a boolean array of X's shape that marks the values that the training rows do not support.

        These are a number whose distance from the training range exceeds the range's width, an unseen
        category, and a missing cell in a column that had none.
        """
        self._check_fitted("valid_range_")
        coded = self._validate_inputs(X)
        return mask_outside_range(coded, self.valid_range_) | self._mask_unseen_cells(coded)

    def get_encoded_feature_names(self) -> Any:
        """Return the names of the model's inputs after encoding, such as "region=north"."""
        self._check_fitted("valid_range_")
        names = list(vars(self).get("feature_names_in_", (f"x{i}" for i in range(self.n_features_in_))))
        return np.array(self.encoder_.get_column_names(names) if self.encoder_ else names, dtype=object)

    def _count_encoded_inputs(self) -> int:
        return self.n_features_in_ if self.encoder_ is None else self.encoder_.count_columns()

    def _prepare_inputs(self, X: Any) -> Floats:
        """Return X validated, clipped and encoded, and warn about values that ``find_out_of_range`` marks."""
        coded = self._validate_inputs(X, finite=False)
        if self.encoder_ is None and is_within_range(coded, self._get_input_limits()):
            return coded
        self._check_finite(coded)
        is_outside = mask_outside_range(coded, self.valid_range_)
        if not self._skips_range_checks() and (message := self._describe_cells(is_outside, coded)):
            self._warn_out_of_range(
                f"Predictions are unreliable for inputs far outside the training range: {message}.", "clipped"
            )
        if (is_unseen := self._mask_unseen_cells(coded)).any():
            warnings.warn(
                "X has categories or missing cells that the training rows did not have: "
                f"{self._describe_cells(is_unseen, X)}. Such a category counts as the average one, and such "
                "a number as the median; find_out_of_range(X) marks them.",
                OutOfRangeWarning,
                skip_file_prefixes=(MODELS_DIRECTORY,),
            )
        if self.clip_range_ is not None:
            coded = coded.clip(*self.clip_range_)
        if self.encoder_ is not None:
            return self.encoder_.encode_rows(coded, self.fill_values_)
        return np.where(is_unseen, self.fill_values_, coded) if is_unseen.any() else coded

    def _mask_unseen_cells(self, coded: Floats) -> Any:
        if (encoder := self.encoder_) is None:
            return np.isnan(coded)
        has_levels = np.array([bool(levels) for levels in encoder.categories])
        return (np.isnan(coded) & ~encoder.is_incomplete) | ((coded == UNSEEN_CODE) & has_levels)

    def _check_finite(self, coded: Floats) -> None:
        """Refuse infinity, and NaN too if the model is from a file that has no fill values."""
        assert_all_finite(coded, allow_nan=self.fill_values_ is not None, input_name="X")

    def _get_input_limits(self) -> Floats:
        """Return the limits within which inputs need neither a warning nor clipping."""
        return self.valid_range_ if self.clip_range_ is None else self.clip_range_

    def _quote_column_names(self) -> list[str]:
        names = vars(self).get("feature_names_in_")
        return [repr(name) for name in (range(self.n_features_in_) if names is None else map(str, names))]

    def _describe_cells(self, is_marked: Any, X: Any) -> str:
        columns, parts = np.flatnonzero(is_marked.any(axis=0)).tolist(), []
        for column in columns[:MAX_REPORTED_COLUMNS]:
            row = is_marked[:, column].argmax()
            cell = (
                X.iloc[row, column] if is_frame(X) else np.asarray(X[row : row + 1], dtype=object)[0, column]
            )
            example = (
                f"{cell:g}" if isinstance(cell, float | np.floating) else repr(format_cell(cell) or cell)
            )
            parts.append(
                f"column {self._quote_column_names()[column]} in {is_marked[:, column].sum():,} of "
                f"{len(is_marked):,} rows, such as {example}"
            )
        if len(columns) > len(parts):
            parts.append(f"{len(columns) - len(parts):,} more columns")
        return "; ".join(parts)

    def _warn_out_of_range(self, message: str, treatment: str) -> None:
        treatment = "used unchanged" if self.clip_range_ is None else treatment
        warnings.warn(
            f"{message} The values are {treatment}; find_out_of_range(X) marks them.",
            OutOfRangeWarning,
            skip_file_prefixes=(MODELS_DIRECTORY,),
        )

    def _has_valid_range_shapes(self) -> bool:
        expected = (2, self.n_features_in_)
        return (
            np.shape(self.valid_range_) == expected == np.shape(self._get_input_limits())
            and (self.fill_values_ is None or np.shape(self.fill_values_) == expected[1:])
            and (self.encoder_ is None or len(self.encoder_.categories) == self.n_features_in_)
        )

    def _validate_inputs(self, X: Any, finite: bool = True) -> Floats:
        """Return the coded X. ``finite=False`` saves a pass, for a caller that detects infinity itself."""
        categories = self.encoder_.categories if self.encoder_ else None
        if has_categories := categories is not None and any(levels is not None for levels in categories):
            values: Any = None
        elif (names := vars(self).get("feature_names_in_")) is None:
            values = X
        else:
            values = X.to_numpy() if is_frame(X) and X.columns.tolist() == list(names) else None
        if _is_valid_float64_array(values, 2, finite) and values.shape[1] == self.n_features_in_:
            return values
        if has_categories or has_text_columns(X):
            if not is_frame(X):
                check_array(np.asarray(X, dtype=object), dtype=None, ensure_all_finite=False)
            validate_data(self, X, reset=False, skip_check_array=True)
            coded = apply_codes(X, categories or [None] * self.n_features_in_, self._quote_column_names())
            coded = check_array(coded, ensure_all_finite=False, estimator=self)
        else:
            coded = validate_data(self, X, dtype=_FLOAT_DTYPES, reset=False, ensure_all_finite=False)
        if finite:
            self._check_finite(coded)
        return coded

    def _check_fitted(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            check_is_fitted(self, attribute)


class Regressor(RegressorMixin, Estimator):
    """The handling of numeric targets. ``flat_output_`` is whether y had one dimension."""

    _supports_multioutput = True

    def _fit_targets(self, y: Any, weights: Floats | None) -> Floats:
        self.flat_output_ = y.ndim == 1
        try:
            Y = np.asarray(y, dtype=np.float64).reshape(len(y), -1)
        except ValueError as error:
            raise ValueError(f"y must be numeric ({error}). For class labels, use a classifier.") from None
        # None in an object column becomes NaN only now.
        if not np.isfinite(Y).all():
            raise ValueError("Input y contains NaN or infinity.")
        return Y

    def _restore_target_shape(self, Y: Floats) -> Floats:
        return Y[..., 0] if self.flat_output_ else Y
