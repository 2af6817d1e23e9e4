"""Ridge regressions, as plain coefficient arrays that a model file can store."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

FOLD_COUNT = 5
# Keeps the system regular if a target column has no values.
INTERCEPT_PENALTY = 1e-6


def fit_ridge(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Coefficients (n_inputs + 1, n_targets), with the intercepts in the last row.

    ``inputs`` is (n_rows, n_inputs) and ``targets`` (n_rows, n_targets). A NaN target excludes its row for
    that column only: the row's term is subtracted from the shared Gram matrix.
    """
    design = np.column_stack([inputs, np.ones(len(inputs))])
    gram = design.T @ design + np.diag([penalty] * inputs.shape[1] + [INTERCEPT_PENALTY])
    moments = design.T @ np.nan_to_num(targets)
    excluded = (design[is_missing] for is_missing in np.isnan(targets).T)
    return np.column_stack(
        [
            np.linalg.solve(gram - rows.T @ rows, moment)
            for rows, moment in zip(excluded, moments.T, strict=True)
        ]
    )


def predict_ridge(coefficients: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Predictions from the result of `fit_ridge`, or from one of its columns."""
    # Not BLAS, whose rounding of a row depends on the row's position in the batch.
    return np.einsum("ij,j...->i...", inputs, coefficients[:-1]) + coefficients[-1]


def assign_folds(times: np.ndarray, overlap: int) -> np.ndarray:
    """A fold from 0 to FOLD_COUNT - 1 for each of the ascending ``times``, in contiguous blocks.

    Rows within ``overlap`` steps of each other share their errors, so the blocks are much longer if possible.
    """
    span = times[-1] - times[0] + 1
    block_count = FOLD_COUNT * int(np.clip(span // (FOLD_COUNT * 12 * max(overlap, 4)), 1, 8))
    return np.arange(len(times)) * block_count // len(times) % FOLD_COUNT


def cross_fit_ridges(
    design: np.ndarray, targets: np.ndarray, folds: np.ndarray, penalties: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regressions without intercept, one for each of ``penalties``, which hold a penalty by column.

    An infinite penalty excludes its column. Returns the coefficients averaged over the folds (n_penalties,
    n_columns, n_targets), and the out-of-fold predictions (n_penalties, n_rows, n_targets). All regressions
    share one pass over ``design``.
    """
    masks = [folds == fold for fold in np.unique(folds)]
    blocks = [design[mask] for mask in masks]
    grams = [(block.T @ block).astype(float) for block in blocks]
    moments = [
        block.T @ targets[mask].astype(design.dtype) for block, mask in zip(blocks, masks, strict=True)
    ]
    total_gram, total_moment = sum(grams), sum(moments)
    coefficients = np.zeros((len(masks), len(penalties), design.shape[1], targets.shape[1]))
    predictions = np.empty((len(penalties), *targets.shape), design.dtype)
    for fold, mask in enumerate(masks):
        gram, moment = total_gram - grams[fold], total_moment - moments[fold]
        for index, penalty in enumerate(penalties):
            count = len(used := np.flatnonzero(np.isfinite(penalty)))
            columns = slice(count) if count and used[-1] == count - 1 else used
            system = gram[columns][:, columns].copy()
            system.flat[:: count + 1] += penalty[columns]
            if count:
                factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
                coefficients[fold, index, columns] = linalg.cho_solve(
                    factor, moment[columns], check_finite=False
                )
            slopes = coefficients[fold, index, columns].astype(design.dtype)
            predictions[index, mask] = blocks[fold][:, columns] @ slopes
    return coefficients.mean(axis=0), predictions
