"""Regularized linear and quadratic discriminant analysis, with Student's t tails."""

from dataclasses import dataclass

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.linalg.products import multiply_transposed
from fastmeta.models.auto.class_stack import calibrate_scores, compute_log_loss
from fastmeta.models.auto.members.transform import InputTransform, fit_transform
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.batch_prediction import predict_in_blocks

FOLD_COUNT, DEGREES_OF_FREEDOM = 5, 8.0
# (The pooled covariance's weight in each class's, in rows for each input; the fraction added to its diagonal)
LINEAR_SETTINGS = [(1e9, ridge) for ridge in (1e-6, 1e-3, 0.03, 0.3, 3.0)]
QUADRATIC_SETTINGS = [(pooling, ridge) for ridge in (1e-6, 1e-3, 0.03, 0.3) for pooling in (0.2, 2.0)]
MAX_SELECTION_ROWS = 2_000


@dataclass(frozen=True)
class DiscriminantModel:
    """Each class's mean, the inverse of its covariance's Cholesky factor, and its log density at the mean."""

    transform: InputTransform
    means: Floats
    inverse_factors: Floats
    intercepts: Floats
    variant_count = 1

    @property
    def input_count(self) -> int:
        return self.means.shape[1]

    @property
    def output_count(self) -> int:
        return len(self.means)

    def predict(self, X: Floats, n_jobs: int = 1) -> Floats:
        operation_count = self.inverse_factors.size
        return predict_in_blocks(self._predict_block, X, self.output_count, operation_count, n_jobs)[None]

    def _predict_block(self, X: Floats) -> Floats:
        inputs, distances = self.transform.transform(X), np.empty((len(X), self.output_count))
        for index, (mean, inverse_factor) in enumerate(zip(self.means, self.inverse_factors, strict=True)):
            whitened = np.einsum("ij,kj->ik", inputs - mean, inverse_factor)
            distances[:, index] = np.einsum("ik,ik->i", whitened, whitened)
        exponent = (DEGREES_OF_FREEDOM + self.input_count) / 2
        return self.intercepts - exponent * np.log1p(distances / DEGREES_OF_FREEDOM)

    def _has_consistent_shapes(self) -> bool:
        return (
            self.inverse_factors.shape == (*self.means.shape, self.input_count)
            and self.intercepts.shape == (self.output_count,)
            and self.transform.has_column_count(self.input_count)
        )


def _fit_models(
    problem: Problem, transform: InputTransform, settings: list[tuple[float, float]]
) -> list[DiscriminantModel]:
    X, memberships = transform.transform(problem.X), problem.Y.T * problem.weights
    totals, input_count = memberships.sum(axis=1), X.shape[1]
    means = np.einsum("ki,ij->kj", memberships, X) / np.where(totals > 0, totals, 1.0)[:, None]
    scatters = np.empty((len(means), input_count, input_count))
    for index, weights in enumerate(memberships):
        deviations = (X[weights > 0] - means[index]) * np.sqrt(weights[weights > 0, None])
        scatters[index] = multiply_transposed(deviations, deviations)
    pooled, models = scatters.sum(axis=0) / totals.sum(), []
    for pooling, ridge in settings:
        raise_if_cancelled()
        prior_rows = pooling * input_count
        covariances = (scatters + prior_rows * pooled) / (totals + prior_rows)[:, None, None]
        # The floor serves an input that is constant within each class.
        factors = np.linalg.cholesky(covariances + ridge * np.diag(pooled.diagonal() + 1e-3))
        intercepts = np.log(totals + 0.5) - np.log(np.einsum("kjj->kj", factors)).sum(axis=1)
        models.append(DiscriminantModel(transform, means, np.linalg.inv(factors), intercepts))
    return models


def fit_discriminant_member(problem: Problem, is_quadratic: bool, removes_skew: bool) -> Candidate:
    transform = fit_transform(problem.X, removes_skew)

    def score_settings(rows: Problem, settings: list[tuple[float, float]]) -> Floats:
        return rows.predict_out_of_fold(
            lambda training, X: np.concatenate(
                [model.predict(X) for model in _fit_models(training, transform, settings)]
            ),
            FOLD_COUNT,
        )

    settings, sample = (
        QUADRATIC_SETTINGS if is_quadratic else LINEAR_SETTINGS,
        problem.subsample(MAX_SELECTION_ROWS),
    )
    losses = [
        compute_log_loss(calibrate_scores(scores, True, sample)[1], sample)
        for scores in score_settings(sample, settings)
    ]
    best = [settings[int(np.argmin(losses))]]
    kind = "quadratic" if is_quadratic else "linear"
    return Candidate(
        f"{kind} discriminant analysis{' of unskewed inputs' * removes_skew}",
        _fit_models(problem, transform, best)[0],
        score_settings(problem, best),
        2,
        gives_logits=True,
    )
