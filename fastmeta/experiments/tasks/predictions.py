"""A fitted model's predictions for the rows of a table."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastmeta.experiments.tasks.builders import index_by_day
from fastmeta.experiments.tasks.inputs import check_columns, list_numeric_columns
from fastmeta.experiments.tasks.task import NO_LABELS, Labels, format_columns
from fastmeta.io.text import format_option, normalize_key
from fastmeta.models.input_range import OutOfRangeWarning


def predict_table(
    model: Any,
    frame: pd.DataFrame,
    inputs: Sequence[str],
    next_day: bool = False,
    labels: Labels = NO_LABELS,
    hints: Mapping[str, str] = frozendict(),
    *,
    targets: Sequence[str] = (),
    confidence: float | None = None,
) -> pd.DataFrame:
    """Return ``frame`` with a column of predictions, or one for each of the model's several ``targets``.

    A classifier adds each class's probability, and ``confidence`` adds ``lower`` and ``upper``. A row with a
    missing input is predicted only if the model was fitted to a table with categories or missing cells.
    With ``next_day``, the result is indexed by the predicted day and has ``from_date`` for the inputs' day.
    If an input is far outside its training range, or is an unseen category, a last column, ``out_of_range``,
    names it in each such row. ``attrs["notes"]`` counts those rows and the incomplete ones. ``hints`` maps an
    input to a sentence for the error that is raised if ``frame`` lacks it.
    """
    frame = index_by_day(frame) if next_day else frame
    columns = _match_columns(frame, inputs, labels, hints)
    takes_tables = getattr(model, "encoder_", None) is not None
    check_columns(frame, columns, labels, allows_text=takes_tables)
    X = frame[columns].set_axis(list(inputs), axis="columns")
    X = X.astype(dict.fromkeys(list_numeric_columns(X), float))
    is_complete = X.notna().all(axis="columns").to_numpy()
    is_used = X.notna().any(axis="columns").to_numpy() if takes_tables else is_complete
    if not is_used.any():
        raise ValueError(
            f"No row has a value for each of the model's inputs: {format_columns(columns, labels)}."
        )
    X_used = X[is_used] if hasattr(model, "feature_names_in_") else X[is_used].to_numpy()
    with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
        outputs = _compute_outputs(model, X_used, targets, confidence)
    is_outside = np.zeros(X.shape, dtype=bool)
    if hasattr(model, "find_out_of_range"):
        is_outside[is_used] = model.find_out_of_range(X_used)
    prefixes = {kind: _find_unused_name(kind, frame) for kind, _ in outputs}
    marker_name = _find_unused_name("out_of_range", frame)
    if next_day:
        frame = pd.DataFrame({"from_date": frame.index}, frame.index + pd.Timedelta(days=1))
    row_indices = np.where(is_used, np.cumsum(is_used) - 1, -1)
    new_columns = {
        prefixes[kind] + suffix: pd.api.extensions.take(values, row_indices, allow_fill=True)
        for (kind, suffix), values in outputs.items()
    }
    attrs = frame.attrs
    frame, notes = (
        pd.concat([_restore_integers(frame), pd.DataFrame(new_columns, frame.index)], axis="columns"),
        [],
    )
    if missing_count := int((~is_used).sum()):
        notes.append(f"{missing_count:,} of {len(X):,} rows lack an input, and have no prediction.")
    if filled_count := int((is_used & ~is_complete).sum()):
        notes.append(f"{filled_count:,} of {len(X):,} rows lack an input, which the model has filled in.")
    if confidence is not None:
        notes.append(f"lower and upper bound the {100 * confidence:g}% prediction interval.")
    if is_outside.any():
        column_names = np.array([str(column) for column in columns])
        frame[marker_name] = ["; ".join(column_names[row]) or None for row in is_outside]
        notes.append(
            _describe_out_of_range(X.set_axis(column_names, axis="columns"), is_outside, marker_name)
        )
    frame.attrs = attrs | {"notes": notes}
    return frame


def _compute_outputs(
    model: Any, X: Any, targets: Sequence[str], confidence: float | None
) -> dict[tuple[str, str], np.ndarray]:
    """The new columns, by the two parts of their names."""
    if confidence is not None and not hasattr(model, "predict_interval"):
        remedy = (
            "Its probabilities show its uncertainty."
            if hasattr(model, "classes_")
            else "Fit an LSSVM or auto."
        )
        raise ValueError(f"A {type(model).__name__} gives no prediction interval. {remedy}")
    predicted = np.asarray(model.predict(X))
    if hasattr(model, "classes_"):
        outputs = {("predicted", ""): predicted.astype(object)}
        if hasattr(model, "predict_proba"):
            pairs = zip(model.classes_, model.predict_proba(X).T, strict=True)
            outputs |= {("probability", f"_{label}"): values for label, values in pairs}
        return outputs
    by_kind = {"predicted": predicted.reshape(len(X), -1)}
    if confidence is not None:
        bounds = model.predict_interval(X, confidence).reshape(len(X), -1, 2)
        by_kind |= {"lower": bounds[..., 0], "upper": bounds[..., 1]}
    output_count = by_kind["predicted"].shape[1]
    names: Sequence[object] = targets if len(targets) == output_count else range(1, output_count + 1)
    return {
        (kind, f"_{name}" * (output_count > 1)): values[:, index]
        for index, name in enumerate(names)
        for kind, values in by_kind.items()
    }


def _match_columns(
    frame: pd.DataFrame, inputs: Sequence[str], labels: Labels, hints: Mapping[str, str]
) -> list[str]:
    """Return each input's column. Only case and punctuation may differ: any more may imply another unit."""
    columns_by_key: dict[str, list[str]] = {}
    for column in frame:
        columns_by_key.setdefault(normalize_key(column), []).append(column)
    matches = {
        name: [name] if name in frame else columns_by_key.get(normalize_key(name), []) for name in inputs
    }
    if missing := [name for name, columns in matches.items() if len(columns) != 1]:
        hint = "".join(dict.fromkeys(f"{hints[name]} " for name in missing if name in hints))
        raise ValueError(
            f"The model needs {format_columns(missing, labels)}, but the columns are "
            f"{format_columns(frame, labels)}. {hint}If a column holds the same quantity in the same unit, "
            f"rename it with {format_option('columns', f'OLD={missing[0]}')}."
        )
    return [columns[0] for columns in matches.values()]


def _restore_integers(frame: pd.DataFrame) -> pd.DataFrame:
    """The reader converts every number to float, but an identifier 7 must not be written as 7.0."""
    floats = frame.select_dtypes(float)
    integer_columns = floats.columns[((floats % 1 == 0) & (floats.abs() < 1e15)).all()]
    return frame.astype(dict.fromkeys(integer_columns, "int64"))


def _find_unused_name(name: str, frame: pd.DataFrame) -> str:
    while any(str(column).startswith(name) for column in frame):
        name = f"new_{name}"
    return name


def _format_value(value: Any) -> str:
    if pd.isna(value):
        return "a blank"
    return f"{value:g}" if isinstance(value, float) else f"the unseen category {value}"


def _describe_out_of_range(X: pd.DataFrame, is_outside: np.ndarray, marker_name: str) -> str:
    examples = [
        f"{name} in {int(rows.sum()):,} (such as {_format_value(column[rows].iloc[0])})"
        for (name, column), rows in zip(X.items(), is_outside.T, strict=True)
        if rows.any()
    ]
    return (
        f"{int(is_outside.any(axis=1).sum()):,} of {len(X):,} rows have an input far outside its training "
        f"range, so their predictions are unreliable: {format_columns(examples, NO_LABELS)}. The column "
        f"{marker_name} marks them. Check the units, and any code for a missing value."
    )
