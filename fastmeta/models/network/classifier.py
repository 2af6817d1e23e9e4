"""The backpropagation network for classes."""

from typing import Any, Self

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.affine_scaler import AffineScaler, create_identity_scaler
from fastmeta.kernels.network.forward import Net, forward
from fastmeta.kernels.network.losses import CROSS_ENTROPY_LOSS, Loss
from fastmeta.kernels.packing import pack_rows
from fastmeta.kernels.trainers import LIMITED_MEMORY_BR
from fastmeta.kernels.trainers.config import DEFAULT_CONFIG, TrainingConfig
from fastmeta.kernels.trainers.driver import NetworkTrainer
from fastmeta.models.classification import Classifier
from fastmeta.models.network.base import BaseNetwork, NetworkFit, check_flag
from fastmeta.models.network.rows import WeightedRows, merge_repeated_rows
from fastmeta.models.probability import ProbabilityCalibration, fit_calibration
from fastmeta.models.splits import assign_stratified_folds, partition_indices

# Folds are held out until they have this many rows. Each resumes training for FOLD_EPOCHS.
FOLD_COUNT, MAX_HELD_OUT_ROWS, FOLD_EPOCHS = 5, 1000, 3
TOLERANCE = 3e-4


class BPClassifier(BaseNetwork, Classifier):
    """A network with one hidden layer and a softmax, trained on the cross-entropy.

    It has the parameters and attributes of ``BP``, without ``loss``, ``fitness``, ``multioutput`` and
    ``max_br_weights``. These differ:

    Parameters
    ----------
    hidden, scaling
        By default 20 units on standardised inputs.
    trainer
        "br" takes ten L-BFGS steps in an epoch, then re-estimates the weight penalty from the evidence.
    search
        None, or any method of ``minimize``. It ranks initial weights by their cross-entropy.
    calibrate
        Fit a temperature and class intercepts to out-of-sample logits: those of the validation rows if there
        are any, or else, under "br", those of five folds.
    class_weight
        None, "balanced", or a dict from label to weight. It multiplies the probabilities.

    Attributes
    ----------
    classes_, calibration_
        The sorted labels, and the map from the networks' mean logits to probabilities.
    """

    def __init__(
        self,
        hidden: int | str = 20,
        activation: str = "tansig",
        trainer: str = "br",
        epochs: int = DEFAULT_CONFIG.epochs,
        search: Any = None,
        inner_epochs: int = 0,
        n_networks: int = 1,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        population: int | None = 20,
        generations: int = 50,
        bound: float = 1.0,
        n_restarts: int = 1,
        goal: float = DEFAULT_CONFIG.goal,
        validation_fraction: float | None = None,
        validation_split: str = "random",
        max_fail: int | None = None,
        weight_decay: float = DEFAULT_CONFIG.weight_decay,
        learning_rate: float = DEFAULT_CONFIG.learning_rate,
        scaling: str | None = "standard",
        calibrate: bool = True,
        class_weight: Any = None,
        average_restarts: bool = False,
        input_transform: str | None = None,
        structure_search: Any = "de",
        structure_generations: int = 1,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.trainer = trainer
        self.epochs = epochs
        self.search = search
        self.inner_epochs = inner_epochs
        self.n_networks = n_networks
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.population = population
        self.generations = generations
        self.bound = bound
        self.n_restarts = n_restarts
        self.goal = goal
        self.validation_fraction = validation_fraction
        self.validation_split = validation_split
        self.max_fail = max_fail
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.scaling = scaling
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.average_restarts = average_restarts
        self.input_transform = input_transform
        self.structure_search = structure_search
        self.structure_generations = structure_generations

    def fit(
        self, X: Any, y: Any, validation: Any = None, monitor: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and labels y (n_rows,). The other arguments are those of ``BP.fit``."""
        with self._rollback_on_error():
            rows = merge_repeated_rows(
                *self._prepare_weighted_data(X, y, sample_weight), self._needs_row_order()
            )
            is_calibrated = check_flag("calibrate", self.calibrate)
            network_fit = self._fit_networks(rows, validation, monitor)
            self.calibration_ = ProbabilityCalibration(1.0, np.zeros(len(self.classes_)))
            if is_calibrated and (held_out := self._compute_held_out_logits(rows, network_fit)):
                self.calibration_ = fit_calibration(*held_out)
        return self

    def _compute_probabilities(self, X: Any) -> Floats:
        return self._predict_outputs(X, lambda _, logits: self.calibration_.compute_probabilities(logits))

    def _compute_held_out_logits(self, rows: WeightedRows, network_fit: NetworkFit) -> WeightedRows | None:
        """Return out-of-sample logits in place of the inputs of some rows, or None if there are none."""
        net = network_fit.net
        if (validation := network_fit.validation_rows) is not None:
            X, Y, weights, indices = validation
            held_out = (
                WeightedRows(X, Y) if indices is None else WeightedRows(X, Y, weights).select_rows(indices)
            )
            scaled = self.x_scaling_.transform(held_out.X)
            return held_out._replace(X=np.mean([forward(w, net, scaled) for w in self.weights_], axis=0))
        if self.trainer_ != "br" or not self.n_epochs_:
            return None
        inputs = self._transform_inputs(rows.X)
        folds = assign_stratified_folds(rows.Y.argmax(axis=1), FOLD_COUNT, np.random.default_rng(0))
        fold_count = min(FOLD_COUNT, len(folds), -(-FOLD_COUNT * MAX_HELD_OUT_ROWS // len(folds)))
        config = TrainingConfig(FOLD_EPOCHS, CROSS_ENTROPY_LOSS, tolerance=0.0)
        logits = np.zeros(rows.Y.shape)

        def predict_fold(fold: int) -> None:
            kept, left_out = partition_indices(len(folds), folds == fold)
            table = pack_rows(inputs, rows.Y, self.x_scaling_, self.y_scaling_, kept, rows.weights)
            trainer = NetworkTrainer(LIMITED_MEMORY_BR, config, net, table, table[:0], inner_pool)
            scaled = self.x_scaling_.transform(inputs[left_out])
            # The penalty removes what the weights had learnt from the fold, so they need not start afresh.
            for restart in network_fit.restarts[0]:
                penalty = restart.training.penalty * len(folds) / len(kept)
                weights = trainer.train(restart.training.weights, penalty).weights
                logits[left_out] += forward(weights, net, scaled) / len(self.weights_)

        with ThreadPool(self.n_jobs) as pool:
            inner_pool = pool if fold_count == 1 else ThreadPool(1)
            pool.map(predict_fold, range(fold_count))
        return rows._replace(X=logits).select_rows(np.flatnonzero(folds < fold_count))

    def _encode_targets(self, name: str, y: Any) -> Floats:
        return self._encode_labels(y)

    def _fit_target_scaler(self, Y: Floats) -> AffineScaler:
        return create_identity_scaler(Y.shape[1])

    def _create_loss(self, scaled_targets: Floats) -> Loss:
        return CROSS_ENTROPY_LOSS

    def _create_training_config(self, loss: Loss) -> TrainingConfig:
        return super()._create_training_config(loss)._replace(tolerance=TOLERANCE)

    def _compute_deviance(self, score: float, net: Net) -> float:
        return 2.0 * score

    def _get_search_loss(self) -> Loss | None:
        return None if self.inner_epochs else CROSS_ENTROPY_LOSS

    def _separates_outputs(self) -> bool:
        return False

    def _get_max_system_size(self) -> int:
        # The kernels' Gauss-Newton matrix only bounds the softmax's Hessian, which would bias the evidence.
        return 0

    def _has_consistent_shapes(self) -> bool:
        return self._has_valid_network_shapes() and self._has_valid_class_shapes(Net(*self.net_).outputs)
