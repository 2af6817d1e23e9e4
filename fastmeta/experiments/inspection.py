"""How much a fitted model relies on each input, and how its predictions depend on it."""

from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.inspection import permutation_importance

from fastmeta._utils.array_types import Floats
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.text_columns import is_text_column
from fastmeta.models.splits import Indices

PERMUTATION_REPEATS = 5
DEPENDENCE_ROWS, MAX_GRID_POINTS, MAX_GRID_LEVELS, MAX_DEPENDENCE_INPUTS = 100, 20, 12, 12
GRID_QUANTILES = (0.05, 0.95)


def sample_rows(rows: Indices, max_count: int) -> Indices:
    """At most ``max_count`` of ``rows``. A fixed draw, since an even stride can match a cycle in the data."""
    if len(rows) <= max_count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), max_count, replace=False))]


def compute_importance(model: Any, X: Any, actual: np.ndarray, data: Dataset, seed: int) -> Floats:
    """The rise in the target's loss when each input is shuffled."""

    def compute_score(model: Any, X: Any, actual: np.ndarray) -> float:
        return -float(data.target.compute_row_losses(actual, data.target.predict_values(model, X)).mean())

    return permutation_importance(
        model, X, actual, scoring=compute_score, n_repeats=PERMUTATION_REPEATS, random_state=seed, n_jobs=1
    ).importances_mean


def create_input_grid(data: Dataset, rows: Indices, input_index: int) -> np.ndarray:
    """The values of an input at which the dependence is computed: its commonest levels, or its quantiles."""
    column = pd.DataFrame(data.raw_X).iloc[rows, input_index].infer_objects().dropna()
    if is_text_column(column):
        counts = column.value_counts()
        return counts.index[counts > 1][:MAX_GRID_LEVELS].to_numpy(object)
    if column.dtype.kind not in "biuf":
        return np.empty(0)
    if len(values := np.unique(column.to_numpy(float))) <= MAX_GRID_POINTS:
        return values
    # Quantiles, since an even grid would put one point on the bulk of a heavy-tailed input.
    grid = np.unique(np.quantile(column.to_numpy(float), np.linspace(*GRID_QUANTILES, MAX_GRID_POINTS)))
    return grid if len(grid) > 1 else np.linspace(values[0], values[-1], MAX_GRID_POINTS)


def _replace_column(X: Any, input_index: int, values: np.ndarray) -> Any:
    if not isinstance(X, pd.DataFrame):
        X = X.astype(np.result_type(X, values))
        X[:, input_index] = values
        return X
    dtype = X.dtypes.iloc[input_index]
    X.isetitem(input_index, pd.Series(values, X.index, dtype if dtype.kind == "O" else None))
    return X


def compute_partial_dependence(
    model: Any, data: Dataset, rows: Indices, importance: Floats, keep_types: bool
) -> dict[str, Floats]:
    """``dependence_<input index>`` for the most important inputs: (n_grid_points, n_outputs or n_classes).

    Each value is the mean prediction or probability on a sample of ``rows``, with the input at that point.
    """
    sample, curves = sample_rows(rows, DEPENDENCE_ROWS), {}
    for input_index in np.argsort(-importance, kind="stable")[:MAX_DEPENDENCE_INPUTS].tolist():
        if len(grid := create_input_grid(data, rows, input_index)) < 2:
            continue
        X = data.take_inputs(np.tile(sample, len(grid)), keep_types)
        X = _replace_column(X, input_index, np.repeat(grid, len(sample)))
        predictions = data.target.collect_predictions(model, X)
        values = predictions["probabilities" if "probabilities" in predictions else "predicted"]
        if data.target.classes is not None and values.ndim == 1:
            values = values[:, None] == np.arange(len(data.target.classes))
        curves[f"dependence_{input_index}"] = values.reshape(len(grid), len(sample), -1).mean(axis=1)
    return curves
