"""Training from several seeds: each restart draws or searches for initial weights, then trains them."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.network.derivatives import VALUE, accumulate_derivatives
from fastmeta.kernels.network.forward import Net, weight_count
from fastmeta.kernels.network.initialization import nguyen_widrow
from fastmeta.kernels.network.losses import ABSOLUTE_LOSS, SQUARED_LOSS, Loss
from fastmeta.kernels.random import new_state
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.kernels.trainers.config import TrainingConfig
from fastmeta.kernels.trainers.driver import NetworkTrainer, TrainingResult
from fastmeta.objectives.base import Objective
from fastmeta.objectives.evaluator import open_evaluator
from fastmeta.objectives.network_error import TrainedObjective, create_untrained_objective
from fastmeta.search.reset import ResettableSearch

# A search only selects initial weights, and more rows than this do not rank them better.
MAX_SEARCH_ROWS = 4096
# The time of a float32 forward pass, relative to a float64 one.
FLOAT32_PASS_COST = 0.4
# Restarts are screened on this many rows, if the table has at least twice as many, for a share of the epochs.
MIN_SCREENING_ROWS, SCREENING_ROWS_PER_WEIGHT, SCREENING_EPOCH_FRACTION = 2048, 20, 1 / 3


class InitialWeights(NamedTuple):
    """``search_result`` is None for random weights. ``pass_count`` is the search's work in forward passes."""

    weights: Floats
    search_result: Any = None
    pass_count: float = 0.0


class RestartResult(NamedTuple):
    """``pass_count`` is the work of search and training, in forward passes over the training rows.

    A screened restart also has ``screening_counts``: that work on the subsample, (with, without) its search.
    """

    training: TrainingResult
    search_result: Any
    pass_count: float
    screening_counts: tuple[float, float] | None = None


@dataclass(frozen=True)
class WeightSearch:
    """The validated settings of a search for initial weights.

    Candidates are ranked by their total ``loss`` after ``inner_epochs`` of training. With ``loss=None``,
    trained candidates are ranked as restarts are, and untrained ones by the optimizer's published loss.
    """

    optimizer: Any
    population: int | None
    generations: int
    inner_epochs: int
    bound: float
    loss: Loss | None


@dataclass(frozen=True)
class NetworkProblem:
    """One network and its packed tables. ``input_limits`` (2, net.inputs) is the scaled inputs' range.

    ``scales_by_fan_in`` shrinks the initial weights of a wide layer, whose units would otherwise saturate.
    """

    net: Net
    table: Floats
    validation: Floats
    monitor: Floats | None
    input_limits: Floats
    trainer: str
    config: TrainingConfig
    search: WeightSearch | None
    scales_by_fan_in: bool

    def run_restarts(self, seeds: list[int], pool: ThreadPool) -> list[RestartResult]:
        """Return one result per seed. Several restarts use one thread each; a single one uses all threads."""
        inner_pool, pending_seeds = pool if len(seeds) == 1 else ThreadPool(1), iter(seeds)
        results: dict[int, RestartResult] = {}

        def run_pending_seeds(worker_index: int) -> None:
            trainer = NetworkTrainer(
                self.trainer, self.config, self.net, self.table, self.validation, inner_pool, self.monitor
            )
            with self._open_initializer(inner_pool.thread_count) as initialize_weights:
                for seed in pending_seeds:
                    weights, search_result, pass_count = initialize_weights(seed)
                    training = trainer.train(weights)
                    results[seed] = RestartResult(training, search_result, pass_count + training.pass_count)

        pool.map(run_pending_seeds, range(min(pool.thread_count, len(seeds))))
        return [results[seed] for seed in seeds]

    def select_restarts(self, seeds: list[int], restart_count: int, pool: ThreadPool) -> list[RestartResult]:
        """As ``run_restarts``, where only the best of each ``restart_count`` consecutive seeds is needed.

        Under "br" on a tall table, restarts are trained on a subsample and ranked by their loss on all the
        rows. The best continues on all the rows, and the others get an infinite score.
        """
        sample_rows = max(MIN_SCREENING_ROWS, SCREENING_ROWS_PER_WEIGHT * weight_count(self.net))
        is_tall = len(self.table) * STRIP_WIDTH >= 2 * sample_rows
        epochs = int(SCREENING_EPOCH_FRACTION * self.config.epochs)
        if restart_count == 1 or self.trainer != "br" or len(self.validation) or not (is_tall and epochs):
            return self.run_restarts(seeds, pool)
        sample = _subsample_table(self.table, sample_rows)
        screening = replace(self, table=sample, config=self.config._replace(epochs=epochs))
        results, share = [], len(sample) / len(self.table)
        for training, search_result, pass_count, _ in screening.run_restarts(seeds, pool):
            counts = share * pass_count + 1.0, share * training.pass_count + 1.0  # with the ranking pass
            results.append(RestartResult(training._replace(score=math.inf), search_result, counts[0], counts))
        losses = np.reshape(pool.map(self._compute_loss, results), (-1, restart_count))
        winners = (losses.argmin(axis=1) + np.arange(0, len(seeds), restart_count)).tolist()
        inner_pool = pool if len(winners) == 1 else ThreadPool(1)

        def finish_restart(index: int) -> None:
            results[index] = self._continue_training(results[index], inner_pool)

        pool.map(finish_restart, winners)
        return results

    def _compute_loss(self, restart: RestartResult) -> float:
        sums = np.empty(1)
        accumulate_derivatives(restart.training.weights, self.net, self.table, self.config.loss, VALUE, sums)
        return float(np.nan_to_num(sums[0], nan=np.inf))

    def _continue_training(self, restart: RestartResult, pool: ThreadPool) -> RestartResult:
        """Train for the remaining epochs. The curves include the earlier ones."""
        earlier = restart.training.curves
        config = self.config._replace(epochs=self.config.epochs - (len(earlier["train"]) - 1))
        trainer = NetworkTrainer(
            self.trainer, config, self.net, self.table, self.validation, pool, self.monitor
        )
        training = trainer.train(restart.training.weights)
        curves = {
            name: np.concatenate([earlier[name][:-1], curve]) for name, curve in training.curves.items()
        }
        return restart._replace(
            training=training._replace(curves=curves), pass_count=restart.pass_count + training.pass_count
        )

    def _draw_weights(self, seed: int) -> InitialWeights:
        weights = np.empty(weight_count(self.net))
        if self.scales_by_fan_in:
            weights = np.random.default_rng(seed).uniform(-1, 1, len(weights)) * self._get_bound_scales()
        else:
            low, high = self.input_limits
            nguyen_widrow(weights, self.net, low, high, new_state(seed, 0))
        return InitialWeights(weights)

    def _get_bound_scales(self) -> Floats:
        """Return the factor on each weight's bound: min(1, √(3 / fan-in)) if ``scales_by_fan_in``, or 1."""
        inputs, hidden, outputs, _ = self.net
        scales = np.ones(2)
        if self.scales_by_fan_in:
            scales = np.minimum(1.0, np.sqrt(3.0 / np.array([inputs, hidden])))
        return np.repeat(scales, (hidden * (inputs + 1), outputs * (hidden + 1)))

    def _build_objective(self, search: WeightSearch, table: Floats) -> Objective:
        loss = search.loss
        if loss is None and not search.inner_epochs:
            # The ant colonies were published with squared errors, the genetic algorithm with absolute ones.
            loss = SQUARED_LOSS if search.optimizer.base_name in ("aco", "gaaco") else ABSOLUTE_LOSS
        objective = None
        if loss is not None:
            objective = create_untrained_objective(self.net, table, search.bound, loss, np.float32)
            if not search.inner_epochs:
                return objective
        config = self.config._replace(epochs=search.inner_epochs)
        validation = _subsample_table(self.validation)
        create_trainer = functools.partial(
            NetworkTrainer, self.trainer, config, self.net, table, validation, ThreadPool(1)
        )
        return TrainedObjective(self.net, search.bound, create_trainer, objective)

    @contextlib.contextmanager
    def _open_initializer(self, n_jobs: int) -> Iterator[Callable[[int], InitialWeights]]:
        """Yield a function from a seed to initial weights. It is not thread-safe."""
        if (search := self.search) is None:
            yield self._draw_weights
            return
        table = _subsample_table(self.table)
        objective = self._build_objective(search, table)

        def search_weights(seed: int) -> InitialWeights:
            result = run_search(seed)
            if isinstance(objective, TrainedObjective):
                pass_count = objective.pop_pass_count()
            else:
                pass_count = FLOAT32_PASS_COST * result.nfev
            return InitialWeights(result.x, result, pass_count * len(table) / len(self.table))

        with open_evaluator(objective, len(objective.bounds), (), False, n_jobs) as evaluator:
            run_search = ResettableSearch(
                evaluator,
                objective.bounds * self._get_bound_scales()[:, None],
                method=search.optimizer,
                population=search.population,
                generations=search.generations,
            )
            yield search_weights


def _subsample_table(table: Floats, max_rows: int = MAX_SEARCH_ROWS) -> Floats:
    max_strips = max_rows // STRIP_WIDTH
    return table if len(table) <= max_strips else table[subsample_row_indices(len(table), max_strips)]
