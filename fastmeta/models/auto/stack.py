"""A weighted sum of members, and the weights of least squared out-of-sample error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_softmax

from fastmeta._utils.array_types import Floats, Ints
from fastmeta.models.auto.problem import Candidate, Model
from fastmeta.models.auto.repeats import RepeatTable

# Both in rows: the penalty on the squared weights, and on the weight of each tuned parameter.
SHRINKAGE, OPTIMISM = 30.0, 0.25
MAX_ERROR_RATIO, SUM_CONSTRAINT_WEIGHT = 100.0, 1e6
# A lighter member is not worth its prediction time and file size.
MIN_WEIGHT = 0.02
# The logit of a least-squares score s is about log(s + floor) + slope * s.
SCORE_FLOOR, SCORE_SHARPNESS, SCORE_SLOPE = 0.003, 30.0, 2.0
LOGIT_LINEAR_RANGE = 5.0


def convert_estimates(scores: Floats) -> Floats:
    """Return logits for least-squares estimates of class frequencies, which may be negative."""
    positive = np.logaddexp(0.0, SCORE_SHARPNESS * scores) / SCORE_SHARPNESS
    return np.log(positive + SCORE_FLOOR) + SCORE_SLOPE * scores


def compress_logits(scores: Floats) -> Floats:
    """Return logits whose most negative values are compressed, so that no member can veto a class."""
    return -LOGIT_LINEAR_RANGE * np.log1p(-log_softmax(scores, axis=-1) / LOGIT_LINEAR_RANGE)


# The keys are part of the model file's format.
LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.asarray,
    "estimates": convert_estimates,
    "logits": compress_logits,
}


@dataclass(frozen=True)
class Component:
    """A member's term of the stack: the sum over its variants of ``coefficients`` times ``LINKS[link]``."""

    model: Model
    coefficients: Floats
    link: str

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        variants = LINKS[self.link](np.ascontiguousarray(self.model.predict(X, n_jobs)))
        return sum_weighted(self.coefficients, variants)

    def _has_consistent_shapes(self) -> bool:
        return self.link in LINKS and self.coefficients.shape == (self.model.variant_count,)


@dataclass(frozen=True)
class Stack:
    """The fitted model of one output, or of all the classes."""

    components: list[Component]
    repeats: RepeatTable | None

    def sum_components(self, X: Floats, n_jobs: int) -> Floats:
        return sum((component.predict(X, n_jobs) for component in self.components), np.zeros(1))

    def has_shape(self, input_count: int, output_count: int) -> bool:
        shapes = {(part.model.input_count, part.model.output_count) for part in self.components}
        return shapes == {(input_count, output_count)} and (
            self.repeats is None or self.repeats.means.shape[1] == output_count
        )


def sum_weighted(coefficients: Floats, arrays: Floats) -> Floats:
    """Return the sum in a fixed order, so that a row's bits do not depend on the other rows."""
    return sum(
        (coefficient * array for coefficient, array in zip(coefficients, arrays, strict=True)), np.zeros(1)
    )


def split_variants(values: Floats, candidates: list[Candidate]) -> list[Floats]:
    """Split one value for each variant into one array for each candidate."""
    return np.split(values, np.cumsum([len(candidate.scores) for candidate in candidates])[:-1])


def count_parameters(candidates: list[Candidate]) -> Floats:
    """Return the parameter count of each variant."""
    return np.array([float(candidate.parameter_count) for candidate in candidates for _ in candidate.scores])


def count_effective_rows(weights: Floats) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def solve_sparse(solve: Callable[[Ints], Floats], is_allowed: np.ndarray) -> Floats:
    """Return the weights ``solve(indices)``, solved again without those below MIN_WEIGHT of their sum."""
    indices, weights = np.flatnonzero(is_allowed), np.zeros(len(is_allowed))
    first_weights = solve(indices)
    indices = indices[first_weights >= min(MIN_WEIGHT * first_weights.sum(), first_weights.max())]
    weights[indices] = solve(indices)
    return weights


def solve_simplex_weights(residuals: Floats, row_weights: Floats, parameter_counts: Floats) -> Floats:
    """Return the a ≥ 0 with Σa = 1 that minimizes, for ``residuals`` R of shape (n_variants, n_rows),

    |aᵀR|² / min |Rₘ|² + (SHRINKAGE |a|² + OPTIMISM parameter_counts · a) / n_rows.
    """
    gram = np.einsum("ai,bi->ab", residuals * row_weights, residuals)
    errors, row_count = gram.diagonal(), count_effective_rows(row_weights)
    if errors.min() == 0:
        return np.eye(len(errors))[errors.argmin()]

    def solve_subset(indices: Ints) -> Floats:
        hessian = gram[np.ix_(indices, indices)] / errors.min() + SHRINKAGE / row_count * np.eye(len(indices))
        factor = np.linalg.cholesky(hessian + SUM_CONSTRAINT_WEIGHT)
        linear = SUM_CONSTRAINT_WEIGHT - OPTIMISM * parameter_counts[indices] / (2 * row_count)
        weights = nnls(factor.T, np.linalg.solve(factor, linear))[0]
        return weights / weights.sum()

    return solve_sparse(solve_subset, errors <= MAX_ERROR_RATIO * errors.min())
