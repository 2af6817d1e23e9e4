"""Extreme learning machines: a random or searched hidden layer, and a ridge regression on its outputs."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta._utils.memory import require_memory
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled
from fastmeta._utils.validation import check_choice, check_integer, check_real
from fastmeta.kernels.affine_scaler import AffineScaler, create_identity_scaler
from fastmeta.kernels.network.elm import (
    accumulate_feature_gram,
    allocate_features,
    compute_leave_one_out,
    fill_features,
    solve_output_layer,
)
from fastmeta.kernels.network.forward import Net
from fastmeta.kernels.packing import pack_rows
from fastmeta.kernels.table import count_rows
from fastmeta.models.base import Regressor
from fastmeta.models.classification import Classifier
from fastmeta.models.network.layers import merge_outputs
from fastmeta.models.network.prediction import NetworkPredictor
from fastmeta.models.network.rows import WeightedRows, merge_repeated_rows
from fastmeta.models.presets import create_preset_init
from fastmeta.models.probability import fit_calibration
from fastmeta.models.scaling import SCALINGS, ColumnStatistics, fit_scaler
from fastmeta.models.tuning.search import merge_search_results
from fastmeta.objectives.elm_error import create_elm_objective
from fastmeta.objectives.network_error import create_net
from fastmeta.search.minimize import minimize

MIN_DEFAULT_HIDDEN, MAX_DEFAULT_HIDDEN = 100, 1000
MAX_SEARCH_ROWS = 2048
# The standard deviations of a unit's preactivation that are tried, from nearly linear to saturated.
PREACTIVATION_SCALES = (0.1, 0.5, 1.0, 2.0)
# Multiples of the sum of the units' variances.
RELATIVE_PENALTIES = 10.0 ** np.arange(2.5, -6.0, -0.5)
# On about this many rows a curved fit often matches the noise by chance, so its complexity counts twice.
SMALL_SAMPLE_ROWS = 10
# The path of penalties stops once the cost has been above its minimum this many times.
MAX_COST_INCREASES = 3
# The multiply-adds of one block of the final fit, between checks for Ctrl-C.
MAX_BLOCK_OPERATIONS, MAX_BLOCK_ROWS, BLOCKS_PER_TASK = 2**28, 512, 8


class _Candidate(NamedTuple):
    """A hidden layer within ±``bound`` and its penalty. ``residuals`` is as in ``compute_leave_one_out``."""

    cost: float
    layer: Floats
    bound: float
    penalty: float
    residuals: Floats


def _select_penalty(
    net: Net, table: Floats, layer: Floats, bound: float, penalty: float | None
) -> _Candidate:
    """The cost is log(leave-one-out error x the evidence's cost); on few rows the first alone is noisy."""
    size, row_count = 1 + net.hidden, count_rows(table)
    features, flat_gram = allocate_features(net, len(table)), np.zeros((size + net.outputs) ** 2)
    fill_features(layer, net, table, features)
    accumulate_feature_gram(net, features, len(table), flat_gram)
    gram = flat_gram.reshape(size + net.outputs, -1)
    squares = np.trace(gram[1:size, 1:size])
    variance = max(squares - np.square(gram[1:size, 0]).sum() / gram[0, 0], 1e-6 * squares) / row_count or 1.0
    best, increase_count = _Candidate(np.inf, layer, bound, penalty or variance, np.empty(0)), 0
    for value in (variance * RELATIVE_PENALTIES).tolist() if penalty is None else [penalty]:
        raise_if_cancelled()
        factor, coefficients, log_determinant = solve_output_layer(net, flat_gram, value)
        if log_determinant == np.inf or increase_count == MAX_COST_INCREASES:
            break
        residuals = np.empty((net.outputs, len(table) * STRIP_WIDTH))
        error = compute_leave_one_out(net, features, len(table), factor, coefficients, residuals)
        penalised_error = np.trace(gram[size:, size:]) - (coefficients[:, :size] * gram[size:, :size]).sum()
        complexity = log_determinant * (1.0 + SMALL_SAMPLE_ROWS / row_count) / max(1, row_count - 1)
        cost = np.log(max(error, 1e-100) * max(penalised_error, 1e-100)) + complexity
        increase_count = 0 if cost < best.cost else increase_count + 1
        best = _Candidate(cost, layer, bound, value, residuals) if cost < best.cost else best
    return best


def _solve_weights(net: Net, table: Floats, layer: Floats, penalty: float, pool: ThreadPool) -> Floats:
    """Return all the network's weights. Fixed chunks of rows are summed in order, for any thread count."""
    gram_size = (1 + net.hidden + net.outputs) ** 2
    block_strips = max(1, min(MAX_BLOCK_ROWS, MAX_BLOCK_OPERATIONS // gram_size) // STRIP_WIDTH)
    chunk_strips = block_strips * BLOCKS_PER_TASK

    def accumulate_chunk(start: int) -> Floats:
        features, partial = allocate_features(net, block_strips), np.zeros(gram_size)
        for first in range(start, min(len(table), start + chunk_strips), block_strips):
            raise_if_cancelled()
            block = table[first : first + block_strips]
            fill_features(layer, net, block, features)
            accumulate_feature_gram(net, features, len(block), partial)
        return partial

    gram, starts = np.zeros(gram_size), range(0, len(table), chunk_strips)
    for index in range(0, len(starts), pool.thread_count):
        for partial in pool.map(accumulate_chunk, starts[index : index + pool.thread_count]):
            gram += partial
    _, coefficients, log_determinant = solve_output_layer(net, gram, penalty)
    if log_determinant == np.inf:
        raise _create_singular_error(penalty)
    return np.r_[layer, coefficients[:, 1 : 1 + net.hidden].ravel(), coefficients[:, 0]]


def _create_singular_error(penalty: float) -> ValueError:
    return ValueError(
        f"The output layer's system is singular with penalty={penalty:g}. Increase penalty, or set scaling."
    )


class BaseELM(NetworkPredictor):
    """The steps of ``ELM`` and ``ELMClassifier`` that do not depend on the kind of target."""

    def _fit_machines(self, rows: WeightedRows, separates_outputs: bool) -> WeightedRows:
        """Set the fitted attributes but ``y_scaling_``, and return leave-one-out outputs as some rows' X."""
        input_count, output_count = rows.X.shape[1], rows.Y.shape[1]
        default_hidden = min(max(MIN_DEFAULT_HIDDEN, 2 * input_count), MAX_DEFAULT_HIDDEN)
        hidden = default_hidden if self.hidden is None else self.hidden
        net = create_net(input_count, hidden, 1 if separates_outputs else output_count, self.activation)
        seed, sample = resolve_seed(self.random_state), rows.subsample_rows(MAX_SEARCH_ROWS)
        self.x_scaling_ = fit_scaler(rows.X, check_choice("scaling", self.scaling, SCALINGS))
        results, weights, penalties, estimates = [], [], [], self.y_scaling_.transform(sample.Y)
        with ThreadPool(self.n_jobs) as pool:
            require_memory(
                2.0 * rows.X.nbytes
                + 8.0 * net.hidden * (2.0 * net.hidden + len(sample.X)) * pool.thread_count,
                f"An ELM with hidden={net.hidden:,}",
                "Reduce hidden.",
            )
            for outputs in np.arange(output_count).reshape(-1, net.outputs):
                table = self._pack_table(sample, outputs)
                best, max_bound = self._draw_layer(net, table, sample, seed, pool)
                if self.search is not None:
                    best, result = self._search_layer(net, table, best, max_bound, seed)
                    results.append(result)
                table = table if sample is rows else self._pack_table(rows, outputs)
                weights.append(_solve_weights(net, table, best.layer, best.penalty, pool)[None])
                penalties.append(best.penalty)
                root_weights = 1.0 if sample.weights is None else np.sqrt(sample.weights)
                estimates[:, outputs] -= (best.residuals[:, : len(estimates)] / root_weights).T
        self.net_ = tuple(net._replace(hidden=net.hidden * len(weights), outputs=output_count))
        self.weights_, self.penalty_ = merge_outputs(weights, net), np.array(penalties)
        self.search_result_ = merge_search_results(results)
        self.n_evaluations_ = sum(result.nfev for result in results)
        return sample._replace(X=estimates)

    def _pack_table(self, rows: WeightedRows, outputs: Any) -> Floats:
        y_scaler = AffineScaler(self.y_scaling_.offset[outputs], self.y_scaling_.scale[outputs])
        return pack_rows(rows.X, rows.Y[:, outputs], self.x_scaling_, y_scaler, None, rows.weights)

    def _draw_layer(
        self, net: Net, table: Floats, sample: WeightedRows, seed: int, pool: ThreadPool
    ) -> tuple[_Candidate, float]:
        """Return the best bound and penalty for one uniform draw of the layer, and the largest bound."""
        penalty = None if self.penalty is None else check_real("penalty", self.penalty, above=0)
        if self.bound is None:
            mean_square = 1.0 + np.square(self.x_scaling_.transform(sample.X)).sum() / len(sample.X)
            bounds = (np.sqrt(3.0 / mean_square) * np.array(PREACTIVATION_SCALES)).tolist()
        else:
            bounds = [check_real("bound", self.bound, above=0)]
        draw = np.random.default_rng(seed).uniform(-1, 1, net.hidden * (net.inputs + 1))
        candidates = pool.map(lambda bound: _select_penalty(net, table, bound * draw, bound, penalty), bounds)
        best = min(candidates, key=lambda candidate: candidate.cost)
        if best.cost == np.inf:
            raise _create_singular_error(best.penalty)
        return best, bounds[-1]

    def _search_layer(
        self, net: Net, table: Floats, start: _Candidate, max_bound: float, seed: int
    ) -> tuple[_Candidate, Any]:
        """Return the searched layer, and the search's result.

        With fewer rows than searched weights, a search can overfit the leave-one-out error. It then keeps the
        random layer's bound and penalty, and that layer's residuals, which it has not biased.
        """
        is_overdetermined = count_rows(table) >= len(start.layer)
        result = minimize(
            create_elm_objective(net, table, start.penalty, max_bound if is_overdetermined else start.bound),
            method=self.search,
            population=self.population,
            generations=check_integer("generations", self.generations, 0),
            x0=start.layer,
            rng=seed,
            n_jobs=self.n_jobs,
        )
        if not is_overdetermined:
            return start._replace(layer=result.x), result
        penalty = None if self.penalty is None else start.penalty
        return _select_penalty(net, table, result.x, max_bound, penalty), result


class ELM(BaseELM, Regressor):
    """An extreme learning machine (Huang, Zhu and Siew 2006) with a ridge penalty on its output weights.

    Parameters
    ----------
    hidden, activation
        The number of hidden units, and "tansig", "logsig" or "relu". By default twice the inputs, but from
        100 to 1,000. Each output has its own units.
    search
        None for a random hidden layer, or any method of ``minimize``. A search starts from the random layer,
        and minimises the exact leave-one-out MSE on at most 2,048 rows.
    population, generations
        The size of the search.
    bound, penalty
        The bound on each hidden weight's magnitude, and the ridge penalty on the output weights. By default
        they are chosen by the leave-one-out error and the evidence.
    scaling
        Of the inputs, as for ``BP``.
    random_state, n_jobs
        A seed gives the same bits for any number of threads.

    Attributes
    ----------
    weights_
        One row: W1, b1, W2 and b2, as for ``BP``.
    penalty_
        The penalty of each hidden layer.
    search_result_, n_evaluations_
        The search's result or None, and the candidates that it evaluated.
    """

    def __init__(
        self,
        hidden: int | None = None,
        activation: str = "tansig",
        search: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        population: int | None = 20,
        generations: int = 50,
        bound: float | None = None,
        penalty: float | None = None,
        scaling: str | None = "standard",
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.search = search
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.population = population
        self.generations = generations
        self.bound = bound
        self.penalty = penalty
        self.scaling = scaling

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X (n_rows, n_inputs) and y (n_rows,) or (n_rows, n_outputs)."""
        with self._rollback_on_error():
            rows = merge_repeated_rows(*self._prepare_weighted_data(X, y, sample_weight), keeps_order=False)
            self.y_scaling_ = ColumnStatistics(rows.Y).create_scaler("standard", is_target=True)
            self._fit_machines(rows, separates_outputs=True)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the outputs in the target's units."""
        return self._restore_target_shape(
            self._predict_outputs(X, lambda _, outputs: self.y_scaling_.inverse_transform(outputs))
        )

    def _has_consistent_shapes(self) -> bool:
        return self._has_valid_network_shapes()


class ELMClassifier(BaseELM, Classifier):
    """An ``ELM`` with one hidden layer for one-hot targets, calibrated on its leave-one-out outputs.

    ``class_weight`` is None, "balanced", or a dict from label to weight, and multiplies the probabilities.
    The other parameters and attributes are those of ``ELM``. ``classes_`` has the sorted labels.
    """

    __init__ = create_preset_init(ELM, class_weight=None)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X (n_rows, n_inputs) and labels y (n_rows,)."""
        with self._rollback_on_error():
            rows = merge_repeated_rows(*self._prepare_weighted_data(X, y, sample_weight), keeps_order=False)
            self.y_scaling_ = create_identity_scaler(len(self.classes_))
            self.calibration_ = fit_calibration(*self._fit_machines(rows, separates_outputs=False))
        return self

    def _compute_probabilities(self, X: Any) -> Floats:
        return self._predict_outputs(X, lambda _, outputs: self.calibration_.compute_probabilities(outputs))

    def _has_consistent_shapes(self) -> bool:
        return self._has_valid_network_shapes() and self._has_valid_class_shapes(Net(*self.net_).outputs)
