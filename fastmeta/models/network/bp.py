"""The backpropagation network for regression."""

import functools
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.validation import check_choice, check_integer
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.network.forward import Net, weight_count
from fastmeta.kernels.network.losses import ABSOLUTE_LOSS, PSEUDO_HUBER, SQUARED_LOSS, Loss
from fastmeta.kernels.trainers.config import DEFAULT_CONFIG
from fastmeta.models.base import Regressor
from fastmeta.models.network.base import MAX_EPOCHS, BaseNetwork, NetworkFit
from fastmeta.models.network.calibration import (
    compute_linear_term,
    estimate_error_ratio,
    fit_corrections,
    fit_robust_corrections,
)
from fastmeta.models.network.layers import split_layers
from fastmeta.models.network.rows import WeightedRows, create_weighted_rows, merge_repeated_rows
from fastmeta.models.scaling import ColumnStatistics
from fastmeta.models.training_rows import clip_isolated_targets

# The pseudo-Huber scale of each ``loss``, in standard deviations of the target. 0 selects the squared loss.
LOSS_SCALES = {"squared": 0.0, "huber": 0.2, "absolute": 0.05}
DEFAULT_BR_LOSS_SCALE = 0.5
MAX_CHECK_ROWS, CHECK_EPOCHS = 1024, 40
SEARCH_LOSSES = {None: None, "absolute": ABSOLUTE_LOSS, "squared": SQUARED_LOSS}


class BP(BaseNetwork, Regressor):
    """A network with one hidden layer, trained by backpropagation from random or searched weights.

    Parameters
    ----------
    hidden, activation
        The number of hidden units, and "tansig", "logsig" or "relu". Outputs are linear.
    input_transform
        None, or "rank" to replace each input with its rank among the training rows.
    structure_search, structure_generations
        Those of ``hidden``, ``activation`` and ``input_transform`` that are "auto" are searched by this
        method of ``minimize``, with a population of 6. Candidates are trained briefly and ranked as restarts.
    trainer
        "br" (Bayesian regularisation), "lm", "scg", "gdx", "gd", "gdm", "rp", "bfg", "cgf" or "cgp".
    epochs, goal
        Training stops after this many epochs, or once the loss on scaled targets reaches the goal.
    search
        None for Nguyen-Widrow initial weights, or any method of ``minimize`` to search for them.
    population, generations, bound
        The size of the search, and the bound on each initial weight's magnitude.
    inner_epochs
        Evaluate each candidate after this many epochs of training, or untrained if 0.
    fitness
        Rank candidates by the sum of "absolute" or "squared" errors. By default untrained candidates are
        ranked as published (squared for ACO and GA-ACO, otherwise absolute), and trained ones as restarts.
    n_restarts
        Train this many times, each with its own search, and keep the best: by validation error if there
        are validation rows, by evidence under "br", and otherwise by training error. On a tall table
        under "br", they are trained on a subsample, and only the best continues on all the rows.
    average_restarts
        Average all the restarts instead of keeping the best. Only prediction costs more.
    n_networks
        Average this many independent networks.
    validation_fraction, validation_split, max_fail
        The fraction of rows held out ("random", "chronological" or "interleaved"), and how many epochs their
        error may stay above its best. By default none under "br"; otherwise 0.15 and 6.
    loss
        "squared" estimates the mean and "absolute" the median. "huber" (pseudo-Huber) is quadratic for small
        errors only, and lies between the two. The default estimates the mean: it is "squared" or, under
        "br", a wider pseudo-Huber loss whose bias ``calibrate`` removes.
    calibrate
        After training, refit the gain and bias of each output, and add a ridge-penalised linear term where
        the evidence supports one. Training then merges duplicate rows, and clips isolated targets.
        By default only under "br".
    multioutput
        "separate" trains ``hidden`` units for each output on its own, so that a noisy output does not affect
        the others. "shared" trains one hidden layer. By default "separate" only under "br".
    weight_decay
        A fixed penalty on the sum of squared weights. "br" sets its own.
    learning_rate
        For "gd", "gdm" and "gdx".
    scaling
        Of inputs and target: "centred" (mean 0, with a range 4 wide for inputs and 2 for the target),
        "range" ([-1, 1]), "unit" ([0, 1]), "standard", or None to leave inputs and standardise the target.
        "centred" and "standard" also clip extreme inputs, and hold a row counter within its training range.
    max_br_weights
        "br" solves a system of the order of the weights or, for one output, of the rows if they are fewer.
        Above this order an epoch is ten L-BFGS steps, and the evidence is approximated.
    random_state, n_jobs
        A seed gives the same bits for any number of threads.

    Attributes
    ----------
    weights_
        One row for each network: W1 (one unit after another), b1, W2 and b2, between scaled values.
        Separately trained outputs are merged into one network, with zeros in W2.
    hidden_, activation_, input_transform_, structure_costs_
        The structure, and None or (hidden, activation, input_transform, cost) of each candidate, best first.
    linear_coef_, linear_intercept_
        The linear term, from unscaled inputs to scaled outputs, or None if calibration added none.
    search_result_, training_curve_, n_epochs_, stop_reason_
        Of the first network trained, before calibration. The curves "train", "validation" and "test" have
        the mean loss of each epoch.
    trainer_, n_evaluations_, cost_
        The trainer used, the candidates evaluated, and the total work in forward passes over the rows.
    equivalent_restarts_
        None unless the restarts ran on a subsample. Then their work, in restarts without a search.
    """

    def __init__(
        self,
        hidden: int | str = 10,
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
        fitness: str | None = None,
        n_restarts: int = 1,
        goal: float = DEFAULT_CONFIG.goal,
        validation_fraction: float | None = None,
        validation_split: str = "random",
        max_fail: int | None = None,
        loss: str | None = None,
        weight_decay: float = DEFAULT_CONFIG.weight_decay,
        learning_rate: float = DEFAULT_CONFIG.learning_rate,
        scaling: str | None = "centred",
        max_br_weights: int = 600,
        calibrate: bool | None = None,
        multioutput: str | None = None,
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
        self.fitness = fitness
        self.n_restarts = n_restarts
        self.goal = goal
        self.validation_fraction = validation_fraction
        self.validation_split = validation_split
        self.max_fail = max_fail
        self.loss = loss
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.scaling = scaling
        self.max_br_weights = max_br_weights
        self.calibrate = calibrate
        self.multioutput = multioutput
        self.average_restarts = average_restarts
        self.input_transform = input_transform
        self.structure_search = structure_search
        self.structure_generations = structure_generations

    def fit(
        self, X: Any, y: Any, validation: Any = None, monitor: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,) or (n_rows, n_outputs).

        ``validation=(X, y)`` is used for early stopping instead of ``validation_fraction``. The loss on
        ``monitor=(X, y)`` is recorded as the "test" curve, and does not affect the fit.
        ``sample_weight`` (n_rows,) multiplies each row's loss; only its ratios count.
        """
        with self._rollback_on_error():
            data, is_calibrated = self._prepare_weighted_data(X, y, sample_weight), self._is_calibrated()
            if is_calibrated:
                given = merge_repeated_rows(*data, self._needs_row_order())
                predict_target = functools.partial(_predict_held_out_target, given)
                rows = given._replace(Y=clip_isolated_targets(given.X, given.Y, predict_target))
            else:
                rows = given = create_weighted_rows(*data)
            network_fit = self._fit_networks(rows, validation, monitor)
            self.linear_coef_: Floats | None = None
            self.linear_intercept_: Floats | None = None
            if is_calibrated:
                self._calibrate_outputs(rows, network_fit)
            if rows.Y is not given.Y and self._estimates_mean():
                # Clipped targets still count towards the mean.
                excess = self.y_scaling_.transform(given.Y) - self.y_scaling_.transform(rows.Y)
                self.weights_[:, -excess.shape[1] :] += np.average(excess, axis=0, weights=rows.weights)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the mean of the networks' outputs, in the target's units."""
        return self._restore_target_shape(self._predict_outputs(X, self._convert_to_targets))

    def _add_linear_term(self, X: Floats, outputs: Floats) -> Floats:
        if self.linear_coef_ is not None and self.linear_intercept_ is not None:
            outputs += compute_linear_term(X, self.linear_coef_, self.linear_intercept_)
        return outputs

    def _convert_to_targets(self, X: Floats, outputs: Floats) -> Floats:
        return self.y_scaling_.inverse_transform(self._add_linear_term(X, outputs))

    def _encode_targets(self, name: str, y: Any) -> Floats:
        y = check_array(y, ensure_2d=False, input_name=f"{name} y")
        return y.reshape(len(y), -1)

    def _get_max_system_size(self) -> int:
        return check_integer("max_br_weights", self.max_br_weights, 0)

    def _fit_target_scaler(self, Y: Floats) -> AffineScaler:
        return ColumnStatistics(Y).create_scaler(self.scaling or "standard", is_target=True)

    def _create_loss(self, scaled_targets: Floats) -> Loss:
        if name := check_choice("loss", self.loss, (None, *LOSS_SCALES)):
            relative_scale = LOSS_SCALES[name]
        else:
            relative_scale = DEFAULT_BR_LOSS_SCALE if self.trainer_ == "br" else 0.0
        scale = relative_scale and relative_scale * float(scaled_targets.std(axis=0).mean())
        return Loss(PSEUDO_HUBER, scale) if scale > 0.0 else SQUARED_LOSS

    def _compute_deviance(self, score: float, net: Net) -> float:
        return net.outputs * float(np.log(max(score, 1e-300)))

    def _get_search_loss(self) -> Loss | None:
        return SEARCH_LOSSES[check_choice("fitness", self.fitness, SEARCH_LOSSES)]

    def _separates_outputs(self) -> bool:
        multioutput = check_choice("multioutput", self.multioutput, (None, "separate", "shared"))
        return self.trainer == "br" if multioutput is None else multioutput == "separate"

    def _is_calibrated(self) -> bool:
        if not isinstance(self.calibrate, bool | np.bool_ | None):
            raise ValueError(f"calibrate must be True, False or None; got {self.calibrate!r}.")
        is_enabled = self.trainer == "br" if self.calibrate is None else bool(self.calibrate)
        return is_enabled and check_integer("epochs", self.epochs, 0, MAX_EPOCHS) > 0

    def _estimates_mean(self) -> bool:
        return self.loss in (None, "squared")

    def _calibrate_outputs(self, rows: WeightedRows, network_fit: NetworkFit) -> None:
        """Fit each output's correction, and store it in the output layer and the linear term."""
        (X, Y, weights), (net, best_restarts, validation_rows) = rows, network_fit
        is_held_out = np.zeros(len(X), bool)
        if validation_rows is not None and validation_rows.indices is not None:
            is_held_out[validation_rows.indices] = True
        case_count = (len(X) - is_held_out.sum()) * net.outputs
        group_ratios = [
            np.mean(
                [estimate_error_ratio(restart.training, weight_count(net), case_count) for restart in group]
            )
            for group in best_restarts
        ]
        targets, fitted = self.y_scaling_.transform(Y), self._evaluate_networks(X, self._add_linear_term)
        error_ratios = np.repeat(group_ratios, net.outputs)
        estimates = np.where(is_held_out[:, None], fitted, targets - error_ratios * (targets - fitted))
        arguments = X, targets, fitted, estimates, error_ratios, weights
        gains, coefficients, offsets, intercepts = (
            fit_corrections(*arguments)
            if self._estimates_mean()
            else fit_robust_corrections(*arguments, self._create_loss(targets).scale)
        )
        _, _, output_weights, output_biases = split_layers(self.weights_, Net(*self.net_))
        output_weights *= gains[:, None]
        output_biases[:] = gains * output_biases + offsets
        if coefficients.any():
            self.linear_coef_, self.linear_intercept_ = coefficients, intercepts

    def _has_consistent_shapes(self) -> bool:
        output_count = Net(*self.net_).outputs
        return self._has_valid_network_shapes() and (
            self.linear_coef_ is None
            or (np.shape(self.linear_coef_), np.asarray(self.linear_intercept_).shape)
            == ((output_count, self._count_encoded_inputs()), (output_count,))
        )


def _predict_held_out_target(rows: WeightedRows, other_indices: Ints, row: int, output: int) -> float:
    """Predict one target with a small network that is trained on the rows ``other_indices``."""
    others = rows._replace(Y=rows.Y[:, [output]]).select_rows(other_indices).subsample_rows(MAX_CHECK_ROWS)
    network = BP(5, epochs=CHECK_EPOCHS, random_state=0, n_jobs=1)
    network._fit_networks(others, None, None)
    scaled = network._evaluate_networks(rows.X[[row]], lambda _, outputs: outputs)
    return network.y_scaling_.inverse_transform(scaled).item()
