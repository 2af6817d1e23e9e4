"""What every member is fitted to, and what it returns."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.row_dependence import build_blocked_folds
from fastmeta.models.splits import assign_stratified_folds


class InfeasibleMemberError(Exception):
    """The rows cannot support a member, which is then left out."""


class Problem(NamedTuple):
    """Distinct rows without constant inputs. ``Y`` has one scaled target, or each class's frequency.

    ``is_ordered`` rows are a time series. ``deadline`` is a value of ``time.monotonic()``.
    """

    X: Floats
    Y: Floats
    weights: Floats
    is_ordered: bool
    search: Any
    seed: int
    deadline: float | None = None
    n_jobs: int = 1

    def has_classes(self) -> bool:
        return self.Y.shape[1] > 1

    def select_rows(self, rows: Ints) -> Self:
        """``rows`` must ascend."""
        if len(rows) == len(self.X):
            return self
        return self._replace(X=self.X[rows], Y=self.Y[rows], weights=self.weights[rows])

    def subsample(self, max_rows: int) -> Self:
        return self.select_rows(subsample_row_indices(len(self.X), max_rows))

    def build_folds(self, fold_count: int) -> list[tuple[Ints, Ints]]:
        """Return (training rows, held-out rows) pairs that hold out each row once."""
        if self.is_ordered:
            return list(build_blocked_folds(len(self.X)))
        fold_count = min(fold_count, len(self.X))
        folds = assign_stratified_folds(self.Y.argmax(axis=1), fold_count, np.random.default_rng(self.seed))
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(fold_count)]

    def predict_out_of_fold(self, predict: Callable[[Self, Floats], Floats], fold_count: int = 5) -> Floats:
        """Join ``predict(training problem, held-out X)``, of shape (k, n_held_out, n_columns), over folds."""
        folds, parts = self.build_folds(fold_count), []
        for training, held_out in folds:
            raise_if_cancelled()
            parts.append(predict(self.select_rows(training), self.X[held_out]))
        return np.concatenate(parts, axis=1)[:, np.argsort(np.concatenate([rows for _, rows in folds]))]


class Model(Protocol):
    """A fitted member. Its variants, such as a robust solution, are weighted separately in the stack."""

    @property
    def input_count(self) -> int: ...

    @property
    def output_count(self) -> int: ...

    @property
    def variant_count(self) -> int: ...

    def predict(self, X: Floats, n_jobs: int = 1) -> Floats:
        """Return (variant_count, n_rows, output_count) scores."""


class Candidate(NamedTuple):
    """A model with its out-of-sample ``scores`` (variant_count, n_rows, n_columns) and their variances.

    ``parameter_count`` counts the settings that were tuned on the scored rows, which flatters the scores.
    ``gives_logits`` is False if the scores are least-squares estimates of ``Y``. ``is_truncated`` is whether
    the deadline ended the tuning, and ``row_count`` is the number of training rows.
    """

    description: str
    model: Model
    scores: Floats
    parameter_count: int
    variances: Floats | None = None
    gives_logits: bool = False
    is_truncated: bool = False
    row_count: int = 0

    def select_rows(self, rows: Ints) -> Self:
        variances = None if self.variances is None else self.variances[rows]
        return self._replace(scores=self.scores[:, rows], variances=variances)


type Member = Callable[[Problem], Candidate]
