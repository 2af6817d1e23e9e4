"""The linear members: the mean, ridge regression and multinomial logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import raise_if_cancelled
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.models.auto.members.transform import InputTransform, fit_transform
from fastmeta.models.auto.problem import Candidate, Problem
from fastmeta.models.batch_prediction import predict_in_blocks
from fastmeta.models.linear.ridge import fit_ridge_path

# Small tables get nearly leave-one-out scores, so that the kernels' own have no advantage.
MAX_SMALL_TABLE_VALUES, SMALL_TABLE_FOLDS, FOLD_COUNT = 20_000, 20, 5
LOGISTIC_PENALTIES, MAX_LOGISTIC_ITERATIONS = (30.0, 3.0, 0.3, 0.01), 40


@dataclass(frozen=True)
class LinearModel:
    """``coefficients`` is (n_columns, n_inputs + 1), for transformed inputs, with the intercepts last."""

    transform: InputTransform
    coefficients: Floats
    variant_count = 1

    @property
    def input_count(self) -> int:
        return self.coefficients.shape[1] - 1

    @property
    def output_count(self) -> int:
        return len(self.coefficients)

    def predict(self, X: Floats, n_jobs: int = 1) -> Floats:
        def predict_block(rows: Floats) -> Floats:
            return _apply_coefficients(self.coefficients[None], self.transform.transform(rows))[0]

        if not self.input_count:
            return predict_block(X)[None]
        return predict_in_blocks(predict_block, X, self.output_count, self.coefficients.size, n_jobs)[None]

    def _has_consistent_shapes(self) -> bool:
        return self.coefficients.ndim == 2 and self.transform.has_column_count(self.input_count)


def _apply_coefficients(coefficients: Floats, X: Floats) -> Floats:
    return np.einsum("ij,koj->kio", X, coefficients[..., :-1]) + coefficients[:, None, :, -1]


def fit_mean(problem: Problem) -> Candidate:
    """The member for a table with nothing to learn from. Its scores are not out of sample."""
    input_count, mean = problem.X.shape[1], np.average(problem.Y, axis=0, weights=problem.weights)
    transform = InputTransform(None, AffineScaler(np.zeros(input_count), np.full(input_count, np.inf)))
    model = LinearModel(transform, np.c_[np.zeros((len(mean), input_count)), mean])
    return Candidate("the mean of the training rows", model, model.predict(problem.X), 0)


def _solve_ridge_path(problem: Problem) -> Floats:
    """Return the (n_penalties, n_columns, n_inputs + 1) coefficients."""
    x_mean, y_mean = (np.average(values, axis=0, weights=problem.weights) for values in problem[:2])
    roots = np.sqrt(problem.weights)[:, None]
    slopes = fit_ridge_path((problem.X - x_mean) * roots, ((problem.Y - y_mean) * roots).T).coefficients
    return np.concatenate([slopes, (y_mean - np.einsum("koj,j", slopes, x_mean))[..., None]], axis=2)


def fit_ridge_member(problem: Problem) -> Candidate:
    transform = fit_transform(problem.X, removes_skew=False)
    scaled = problem._replace(X=transform.transform(problem.X))
    scores = scaled.predict_out_of_fold(
        lambda training, X: _apply_coefficients(_solve_ridge_path(training), X),
        SMALL_TABLE_FOLDS if problem.X.size <= MAX_SMALL_TABLE_VALUES else FOLD_COUNT,
    )
    best = np.einsum("kio,i->k", np.square(scores - problem.Y), problem.weights).argmin()
    model = LinearModel(transform, _solve_ridge_path(scaled)[best])
    return Candidate("ridge regression", model, scores[[best]], 1)


def _solve_logistic_path(problem: Problem, penalty_count: int = len(LOGISTIC_PENALTIES)) -> Floats:
    """Return the (penalty_count, n_classes, n_inputs + 1) coefficients, each started from the previous."""
    # Rows along the last axis make every reduction contiguous.
    inputs, targets = np.r_[problem.X.T, np.ones((1, len(problem.X)))], np.ascontiguousarray(problem.Y.T)
    total_weight = problem.weights.sum()

    def compute_loss(parameters: Floats, penalty: float) -> tuple[float, Floats]:
        raise_if_cancelled()
        coefficients = parameters.reshape(len(targets), -1)
        penalties = np.r_[np.full(len(inputs) - 1, penalty), LOGISTIC_PENALTIES[-1]] * coefficients
        log_probabilities = log_softmax(np.einsum("oj,ji->oi", coefficients, inputs), axis=0)
        errors = (np.exp(log_probabilities) - targets) * problem.weights
        loss = (penalties * coefficients).sum() / 2 - (targets * log_probabilities * problem.weights).sum()
        return loss / total_weight, (
            np.einsum("oi,ji->oj", errors, inputs) + penalties
        ).ravel() / total_weight

    path, options = [np.zeros(len(targets) * len(inputs))], {"maxiter": MAX_LOGISTIC_ITERATIONS, "ftol": 1e-5}
    for penalty in LOGISTIC_PENALTIES[:penalty_count]:
        path.append(minimize(compute_loss, path[-1], (penalty,), "L-BFGS-B", True, options=options).x)
    return np.reshape(path[1:], (penalty_count, len(targets), -1))


def fit_logistic_member(problem: Problem) -> Candidate:
    transform = fit_transform(problem.X, removes_skew=True)
    scaled = problem._replace(X=transform.transform(problem.X))
    scores = scaled.predict_out_of_fold(
        lambda training, X: _apply_coefficients(_solve_logistic_path(training), X), FOLD_COUNT
    )
    best = int(np.einsum("kio,io,i->k", log_softmax(scores, axis=2), problem.Y, problem.weights).argmax())
    model = LinearModel(transform, _solve_logistic_path(scaled, best + 1)[-1])
    return Candidate("logistic regression", model, scores[[best]], 1, gives_logits=True)
