"""The rows on which a kernel is learnt. Copies are merged, or the evidence would see no noise in them."""

from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.models.lssvm.learnt.features import InputBasis, fit_input_basis
from fastmeta.models.lssvm.row_dependence import cap_copies, has_replicates, index_copies
from fastmeta.models.lssvm.sampling import fit_weighted_scaler
from fastmeta.models.scaling import fit_scaler

MIN_GROUP_COUNT = 3


class KernelTable(NamedTuple):
    """The distinct rows ``X``, their standardized mean targets ``Y``, and ``weights`` with a mean of 1.

    Replicates, whose targets differ, add up their weights. Copies count once.
    """

    X: Floats
    Y: Floats
    weights: Floats
    groups: Ints  # for each given row, its index in X
    deviations: Floats  # for each given row, its standardized target minus its group's
    row_weight: float  # the weight of one observation
    multiplicity: float  # gamma on this table, over the equivalent gamma on the given rows and weights
    y_scaler: AffineScaler
    basis: InputBasis


def build_table(
    X: Floats, Y: Floats, weights: Floats | None = None, *, weighs_copies: bool = False
) -> KernelTable:
    """X is (row_count, input_count), Y is (row_count, output_count), and ``weights`` are positive.

    ``weighs_copies`` adds up the weights of copies too, to tune a model that is then solved on all of them.
    """
    if len(X) < 2:
        raise ValueError(f"A learnt kernel needs at least two rows; got {len(X)}.")
    y_scaler = fit_weighted_scaler(Y, "standard", weights)
    weights = np.ones(len(X)) if weights is None else weights
    Y = y_scaler.transform(Y)
    first_rows, groups = index_copies(X, Y)
    are_replicates = has_replicates(groups, Y - Y[first_rows][groups])
    if len(first_rows) < MIN_GROUP_COUNT:  # too few to leave one out, so each is split
        keys = groups * MIN_GROUP_COUNT + np.arange(len(X)) % MIN_GROUP_COUNT
        _, first_rows, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals, counts = np.bincount(groups, weights), np.bincount(groups)
    means = np.column_stack([np.bincount(groups, weights * y) for y in Y.T]) / totals[:, None]
    group_weights: Floats = totals
    if not are_replicates:
        group_weights = cap_copies(totals, float(weights.max())) if weighs_copies else totals / counts
    unit, distinct = group_weights.mean(), X if len(first_rows) == len(X) else X[first_rows]
    varying = np.flatnonzero(np.isfinite(fit_scaler(distinct, "range").scale))
    return KernelTable(
        distinct,
        means,
        group_weights / unit,
        groups,
        Y - means[groups],
        float(weights.mean() / unit),
        float(unit / np.mean(group_weights / totals)),
        y_scaler,
        fit_input_basis(distinct, varying if len(varying) else np.zeros(1, np.int64)),
    )
