"""The network member: one network for each fold, scored on the rows that it did not see."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.auto.members.transform import InputTransform, fit_transform
from fastmeta.models.auto.problem import Candidate, InfeasibleMemberError, Problem
from fastmeta.models.batch_prediction import predict_in_blocks
from fastmeta.models.network.bp import BP
from fastmeta.models.network.classifier import BPClassifier

FOLD_COUNT, CLASS_FOLD_COUNT = 3, 5
TALL_TABLE_ROWS, MAX_TRAINING_ROWS = 20_000, 100_000
# A class that a fold's training rows lack gets this probability.
MIN_PROBABILITY = 1e-9


@dataclass(frozen=True)
class NetworkModel:
    """The mean of the networks' outputs or, for ``output_count`` classes, of their log probabilities."""

    transform: InputTransform
    networks: list[Any]
    output_count: int
    variant_count = 1

    @property
    def input_count(self) -> int:
        return self.networks[0].n_features_in_

    def predict(self, X: Floats, n_jobs: int = 1) -> Floats:
        operation_count = sum(network.weights_.size for network in self.networks)
        return predict_in_blocks(self._predict_block, X, self.output_count, operation_count, n_jobs)[None]

    def _predict_block(self, X: Floats) -> Floats:
        inputs, total = self.transform.transform(X), np.zeros((len(X), self.output_count))
        for network in self.networks:
            if self.output_count == 1:
                total[:, 0] += network.predict(inputs)
            else:
                probabilities = np.full(total.shape, MIN_PROBABILITY)
                probabilities[:, network.classes_] += network.predict_proba(inputs)
                total += np.log(probabilities)
        return total / len(self.networks)

    def _has_consistent_shapes(self) -> bool:
        return (
            bool(self.networks)
            and self.transform.has_column_count(self.input_count)
            and all(network.n_features_in_ == self.input_count for network in self.networks)
        )


def fit_smooth_network_member(problem: Problem) -> Candidate:
    """Tanh units trained by L-BFGS, whose cost is linear in the weights."""
    is_tall = len(problem.X) > TALL_TABLE_ROWS
    if problem.has_classes():
        settings = {"hidden": 64} if is_tall else {"hidden": 24, "n_networks": 3}
        return _fit_fold_networks(problem, settings, FOLD_COUNT if is_tall else CLASS_FOLD_COUNT)
    return _fit_fold_networks(problem, {"hidden": 64 if is_tall else 32, "max_br_weights": 0}, FOLD_COUNT)


def fit_relu_network_member(problem: Problem) -> Candidate:
    """A small network trained to convergence, for a piecewise-linear target such as an index."""
    return _fit_fold_networks(problem, {"hidden": 10, "activation": "relu", "n_restarts": 3}, FOLD_COUNT)


def _train_network(problem: Problem, inputs: Floats, settings: dict[str, Any]) -> Any:
    # The inputs are scaled and clipped already, and a fold's narrower range must raise no warning.
    settings = settings | {"scaling": None}
    if not problem.has_classes():
        return BP(**settings).fit(inputs, problem.Y[:, 0], sample_weight=problem.weights)
    rows, classes = np.nonzero(problem.Y)
    if not 2 <= len(np.unique(classes)) <= len(rows) / 2:
        raise InfeasibleMemberError
    weights = problem.weights[rows] * problem.Y[rows, classes]
    return BPClassifier(**settings, calibrate=False).fit(inputs[rows], classes, sample_weight=weights)


def _fit_fold_networks(problem: Problem, settings: dict[str, Any], fold_count: int) -> Candidate:
    transform = fit_transform(problem.X, removes_skew=problem.has_classes(), scaling="centred")
    networks: list[Any] = []

    def predict_fold(training: Problem, X: Floats) -> Floats:
        training, seed = training.subsample(MAX_TRAINING_ROWS), [problem.seed, len(networks)]
        execution = {
            "random_state": int(np.random.default_rng(seed).integers(2**63)),
            "n_jobs": problem.n_jobs,
        }
        networks.append(_train_network(training, transform.transform(training.X), settings | execution))
        networks[-1].set_params(n_jobs=1)
        return NetworkModel(transform, networks[-1:], problem.Y.shape[1]).predict(X, problem.n_jobs)

    scores = problem.predict_out_of_fold(predict_fold, fold_count)
    network_count = sum(len(network.weights_) for network in networks)
    description = f"{network_count} networks of {networks[0].hidden} {networks[0].activation} units"
    model = NetworkModel(transform, networks, problem.Y.shape[1])
    row_count = min(len(problem.X), MAX_TRAINING_ROWS)
    return Candidate(description, model, scores, 0, gives_logits=problem.has_classes(), row_count=row_count)
