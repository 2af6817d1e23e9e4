"""The fitting steps of a network estimator that do not depend on the kind of target."""

import abc
import copy
import itertools
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.memory import require_memory
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.thread_pool import ThreadPool, resolve_thread_count
from fastmeta._utils.validation import check_choice, check_integer, check_real
from fastmeta.kernels.affine_scaler import AffineScaler
from fastmeta.kernels.network.forward import Net, weight_count
from fastmeta.kernels.network.losses import Loss
from fastmeta.kernels.packing import pack_rows
from fastmeta.kernels.trainers import LIMITED_MEMORY_BR, TRAINERS
from fastmeta.kernels.trainers.config import DEFAULT_CONFIG, TrainingConfig
from fastmeta.kernels.trainers.driver import estimate_training_bytes, get_system_size
from fastmeta.models.lssvm.learnt.features import create_fixed_map
from fastmeta.models.network import structure
from fastmeta.models.network.layers import merge_outputs
from fastmeta.models.network.prediction import NetworkPredictor
from fastmeta.models.network.restarts import NetworkProblem, RestartResult, WeightSearch
from fastmeta.models.network.rows import WeightedRows
from fastmeta.models.network.structure import Structure, is_auto
from fastmeta.models.scaling import SCALINGS, ColumnStatistics
from fastmeta.models.splits import SPLITS, split_validation_rows
from fastmeta.models.tuning.search import SearchConfig
from fastmeta.objectives.network_error import create_net
from fastmeta.search.arguments import resolve_optimizer

MAX_EPOCHS = 10**7
DEFAULT_VALIDATION_FRACTION = 0.15


class _Rows(NamedTuple):
    """Unscaled network inputs, targets and row weights. ``indices`` selects rows; None selects all."""

    X: Floats
    Y: Floats
    weights: Floats | None = None
    indices: Ints | None = None


class NetworkFit(NamedTuple):
    """``restarts[group][network]`` was trained with the shape ``net``, for one group of outputs.

    ``validation_rows`` has transformed inputs. Its ``indices`` are None unless they are training rows.
    """

    net: Net
    restarts: list[list[RestartResult]]
    validation_rows: _Rows | None


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


class BaseNetwork(NetworkPredictor, abc.ABC):
    """Searches for and trains networks with one hidden layer, using the settings of ``BP``.

    A subclass encodes its targets as a matrix, implements the abstract methods, and calls ``_fit_networks``
    and ``_predict_outputs``.
    """

    @abc.abstractmethod
    def _encode_targets(self, name: str, y: Any) -> Floats:
        """Return the target matrix of the y in ``fit``'s argument ``name``."""

    @abc.abstractmethod
    def _get_max_system_size(self) -> int:
        """Return the order of the largest Gauss-Newton system that "br" solves."""

    @abc.abstractmethod
    def _fit_target_scaler(self, Y: Floats) -> AffineScaler:
        """Return the scaler from ``Y`` (n_rows, n_outputs) to the networks' outputs."""

    @abc.abstractmethod
    def _create_loss(self, scaled_targets: Floats) -> Loss:
        """Return the training loss for one group of outputs."""

    @abc.abstractmethod
    def _get_search_loss(self) -> Loss | None:
        """Return ``WeightSearch.loss``."""

    @abc.abstractmethod
    def _separates_outputs(self) -> bool:
        """Return whether each output is trained with its own hidden layer."""

    @abc.abstractmethod
    def _compute_deviance(self, score: float, net: Net) -> float:
        """Return -2 log likelihood or evidence for each row, up to a constant, from a training's score."""

    def _get_search_method(self) -> Any:
        return self.search

    def _fit_projection(self, X: Floats) -> Floats:
        """Fit ``_project_inputs``, and return its result for ``X``."""
        return X

    def _project_inputs(self, X: Floats) -> Floats:
        return X

    def _count_projected_inputs(self) -> int:
        return self._count_encoded_inputs()

    def _transforms_inputs(self) -> bool:
        return self.rank_transform_ is not None

    def _transform_inputs(self, X: Floats) -> Floats:
        return self._apply_rank_transform(self._project_inputs(X))

    def _count_network_inputs(self) -> int:
        count = self._count_projected_inputs()
        ranks = self.rank_transform_
        return count if ranks is None or ranks.basis.input_count == ranks.feature_count == count else 0

    def _needs_row_order(self) -> bool:
        return self.validation_split != "random"

    def _fit_networks(self, rows: WeightedRows, validation: Any, monitor: Any) -> NetworkFit:
        """Set the structure, scalers, ``weights_`` and history. The last two arguments are ``fit``'s."""
        seed = resolve_seed(self.random_state)
        rows = rows._replace(X=self._fit_projection(rows.X))
        validation_rows = self._prepare_rows("validation", validation, rows.Y.shape[1])
        monitor_rows = self._prepare_rows("monitor", monitor, rows.Y.shape[1])
        check_choice("input_transform", self.input_transform, (*structure.INPUT_TRANSFORMS, structure.AUTO))
        selected, self.structure_costs_ = Structure(self.hidden, self.activation, self.input_transform), None
        if any(map(is_auto, selected)):
            candidates = self._search_structure(selected, rows, validation_rows, seed)
            selected, self.structure_costs_ = candidates[0][0], [(*entry, cost) for entry, cost in candidates]
        return self._train_structure(
            selected, rows, validation_rows, monitor_rows, self._create_weight_search(), seed
        )

    def _search_structure(
        self, settings: Structure, rows: WeightedRows, validation_rows: _Rows | None, seed: int
    ) -> list[tuple[Structure, float]]:
        """A candidate's cost is its score as a deviance, after a short training on a subsample."""
        sample, template = rows.subsample_rows(structure.MAX_CANDIDATE_ROWS), copy.copy(self)
        epochs = min(check_integer("epochs", self.epochs, 0, MAX_EPOCHS), structure.MAX_CANDIDATE_EPOCHS)
        template.__dict__.update(epochs=epochs, n_networks=1, n_restarts=1, n_jobs=1)
        # The exact and the approximate evidence are not comparable, so all candidates use the same one.
        nets = [self._create_net(rows, hidden, "tansig") for hidden in structure.HIDDEN_SIZES]
        sizes = [net.hidden for net in nets if self._select_trainer(net, len(sample.X)) != LIMITED_MEMORY_BR]
        if is_auto(settings.hidden) and structure.DEFAULT_STRUCTURE.hidden not in sizes:
            sizes = list(structure.HIDDEN_SIZES)
            template.__dict__["max_br_weights"] = 0

        def compute_cost(candidate: Structure) -> float:
            fit = copy.copy(template)._train_structure(candidate, sample, validation_rows, None, None, seed)
            score = float(
                np.mean([self._compute_deviance(group[0].training.score, fit.net) for group in fit.restarts])
            )
            if self.trainer != "br" or fit.validation_rows is not None:
                return score
            return score - structure.compute_width_correction(fit.net, len(sample.X))

        generations = check_integer("structure_generations", self.structure_generations, 0)
        config = SearchConfig(self.structure_search, structure.POPULATION, generations, seed)
        return structure.search_structure(settings, sizes, compute_cost, config, self.n_jobs)

    def _train_structure(
        self,
        selected: Structure,
        rows: WeightedRows,
        validation_rows: _Rows | None,
        monitor_rows: _Rows | None,
        search: WeightSearch | None,
        seed: int,
    ) -> NetworkFit:
        """All the rows' inputs are projected, but not yet transformed."""
        network_count = check_integer("n_networks", self.n_networks, 1)
        restart_count = check_integer("n_restarts", self.n_restarts, 1)
        averages_restarts = check_flag("average_restarts", self.average_restarts)
        net, rng = self._create_net(rows, selected.hidden, selected.activation), np.random.default_rng(seed)
        trainer = self._configure_training(net, rows, network_count, restart_count)
        self.hidden_, self.activation_, self.input_transform_ = net.hidden, *selected[1:]
        self.rank_transform_ = create_fixed_map(rows.X, "rank") if selected.input_transform else None
        training_rows = _Rows(self._apply_rank_transform(rows.X), rows.Y, rows.weights)
        validation_rows, monitor_rows = (
            extra and extra._replace(X=self._apply_rank_transform(extra.X))
            for extra in (validation_rows, monitor_rows)
        )
        statistics = ColumnStatistics(training_rows.X)
        self.x_scaling_ = statistics.create_scaler(check_choice("scaling", self.scaling, SCALINGS))
        self.y_scaling_ = self._fit_target_scaler(rows.Y)
        if validation_rows is None:
            training_rows, validation_rows = self._split_validation_rows(training_rows, rng)
        row_sets = training_rows, validation_rows, monitor_rows
        seeds = rng.integers(2**63, size=network_count * restart_count).tolist()
        with ThreadPool(self.n_jobs) as pool:
            restarts = [
                self._build_problem(
                    net, trainer, search, outputs, statistics.limits, *row_sets
                ).select_restarts(seeds, 1 if averages_restarts else restart_count, pool)
                for outputs in np.arange(rows.Y.shape[1]).reshape(-1, net.outputs)
            ]
        kept_count = restart_count if averages_restarts else 1
        return NetworkFit(net, self._store_results(restarts, restart_count, kept_count, net), validation_rows)

    def _apply_rank_transform(self, X: Floats) -> Floats:
        return X if self.rank_transform_ is None else self.rank_transform_.transform(X)

    def _create_net(self, rows: WeightedRows, hidden: Any, activation: Any) -> Net:
        """Return the Net that is trained: for one output, or for all."""
        return create_net(
            rows.X.shape[1], hidden, 1 if self._separates_outputs() else rows.Y.shape[1], activation
        )

    def _configure_training(
        self, net: Net, rows: WeightedRows, network_count: int, restart_count: int
    ) -> str:
        """Set ``net_`` and ``trainer_``, check the memory, and return the key of ALL_TRAINERS."""
        row_count, output_count = rows.Y.shape
        merged_net = net._replace(hidden=net.hidden * output_count // net.outputs, outputs=output_count)
        trainer = self._select_trainer(net, row_count)
        self.net_, self.trainer_ = tuple(merged_net), self.trainer
        thread_count = min(resolve_thread_count(self.n_jobs), network_count * restart_count)
        require_memory(
            2.0 * rows.X.nbytes
            + 8.0 * weight_count(merged_net) * network_count * restart_count
            + estimate_training_bytes(net, row_count, trainer) * thread_count,
            f"Training {weight_count(net):,} weights with trainer={self.trainer!r} on {row_count:,} rows",
            'Reduce hidden, or use trainer="scg".',
        )
        return trainer

    def _select_trainer(self, net: Net, row_count: int) -> str:
        if check_choice("trainer", self.trainer, TRAINERS) != "br":
            return self.trainer
        if self.weight_decay:
            raise ValueError(
                f'weight_decay must be 0 with trainer="br", which estimates its own penalty; got '
                f'{self.weight_decay!r}. For a fixed penalty, use trainer="lm".'
            )
        return "br" if get_system_size(net, row_count) <= self._get_max_system_size() else LIMITED_MEMORY_BR

    def _split_validation_rows(self, rows: _Rows, rng: Any) -> tuple[_Rows, _Rows | None]:
        split = check_choice("validation_split", self.validation_split, SPLITS)
        fraction = self.validation_fraction
        if fraction is None:
            fraction = 0.0 if self.trainer_ == "br" else DEFAULT_VALIDATION_FRACTION
        if check_real("validation_fraction", fraction, 0, below=1) == 0:
            return rows, None
        training_indices, validation_indices = split_validation_rows(len(rows.X), split, fraction, rng)
        return rows._replace(indices=training_indices), rows._replace(indices=validation_indices)

    def _prepare_rows(self, name: str, pair: Any, output_count: int) -> _Rows | None:
        """Validate the argument ``name`` of ``fit``, which is None or (X, y)."""
        if pair is None:
            return None
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            length = f" of length {len(pair)}" if isinstance(pair, tuple | list) else ""
            raise ValueError(f"{name} must be a pair (X, y); got {type(pair).__name__}{length}.")
        X, Y = self._prepare_inputs(pair[0]), self._encode_targets(name, pair[1])
        if Y.shape != (len(X), output_count):
            raise ValueError(
                f"{name} y must have the shape ({len(X)}, {output_count}); got {np.shape(pair[1])}."
            )
        return _Rows(self._project_inputs(X), Y)

    def _build_problem(
        self,
        net: Net,
        trainer: str,
        search: WeightSearch | None,
        outputs: Ints,
        input_limits: Floats,
        training: _Rows,
        validation: _Rows | None,
        monitor: _Rows | None,
    ) -> NetworkProblem:
        """Scale and pack the rows for the target columns ``outputs``."""
        y_scaler = AffineScaler(self.y_scaling_.offset[outputs], self.y_scaling_.scale[outputs])

        def pack_table(rows: _Rows) -> Floats:
            return pack_rows(
                rows.X, rows.Y[:, outputs], self.x_scaling_, y_scaler, rows.indices, rows.weights
            )

        table = pack_table(training)
        return NetworkProblem(
            net,
            table,
            validation=table[:0] if validation is None else pack_table(validation),
            monitor=None if monitor is None else pack_table(monitor),
            input_limits=self.x_scaling_.transform(input_limits),
            trainer=trainer,
            config=self._create_training_config(
                self._create_loss(y_scaler.transform(training.Y[:, outputs]))
            ),
            search=search,
            scales_by_fan_in=trainer == LIMITED_MEMORY_BR,
        )

    def _create_training_config(self, loss: Loss) -> TrainingConfig:
        max_fail = DEFAULT_CONFIG.max_fail if self.max_fail is None else self.max_fail
        return TrainingConfig(
            epochs=check_integer("epochs", self.epochs, 0, MAX_EPOCHS),
            loss=loss,
            goal=check_real("goal", self.goal, 0),
            max_fail=check_integer("max_fail", max_fail, 1),
            learning_rate=check_real("learning_rate", self.learning_rate, above=0),
            weight_decay=check_real("weight_decay", self.weight_decay, 0),
        )

    def _create_weight_search(self) -> WeightSearch | None:
        if (method := self._get_search_method()) is None:
            return None
        return WeightSearch(
            resolve_optimizer(method),
            self.population,
            check_integer("generations", self.generations, 0),
            check_integer("inner_epochs", self.inner_epochs, 0, MAX_EPOCHS),
            check_real("bound", self.bound, above=0),
            self._get_search_loss(),
        )

    def _store_results(
        self, restarts: list[list[RestartResult]], restart_count: int, kept_count: int, net: Net
    ) -> list[list[RestartResult]]:
        """Store and return each network's ``kept_count`` best restarts, for each group of outputs."""
        best_restarts = [
            [
                restart
                for batch in itertools.batched(group, restart_count, strict=True)
                for restart in sorted(batch, key=lambda restart: restart.training.score)[:kept_count]
            ]
            for group in restarts
        ]
        first, all_restarts = best_restarts[0][0], list(itertools.chain(*restarts))
        self.search_result_, self.training_curve_ = first.search_result, first.training.curves
        self.n_epochs_, self.stop_reason_ = len(self.training_curve_["train"]) - 1, first.training.stop_reason
        self.n_evaluations_ = sum(
            restart.search_result.nfev for restart in all_restarts if restart.search_result
        )
        self.cost_ = sum(restart.pass_count for restart in all_restarts)
        self.equivalent_restarts_: float | None = None
        if counts := [restart.screening_counts for restart in all_restarts if restart.screening_counts]:
            with_search, without_search = np.sum(counts, axis=0).tolist()
            self.equivalent_restarts_ = restart_count * with_search / without_search
        self.weights_ = merge_outputs(
            [np.array([restart.training.weights for restart in group]) for group in best_restarts], net
        )
        return best_restarts
