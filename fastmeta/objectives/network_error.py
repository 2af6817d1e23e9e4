"""The error of a network as a function of its weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import STRIP_WIDTH
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice, check_integer
from fastmeta.kernels.affine_scaler import create_identity_scaler
from fastmeta.kernels.network.activations import ACTIVATIONS
from fastmeta.kernels.network.forward import Net, compute_population_loss, weight_count
from fastmeta.kernels.network.losses import ABSOLUTE_LOSS, SQUARED_LOSS, Loss
from fastmeta.kernels.packing import copy_with_header, pack_rows
from fastmeta.kernels.trainers.driver import NetworkTrainer
from fastmeta.objectives.base import Objective
from fastmeta.objectives.training_data import check_training_data

HEADER_LENGTH = 8  # one cache line: the fields of the Net, then those of the Loss
MAX_HIDDEN_UNITS = 10**6


def _build_cost_kernel(dtype: Any) -> Any:
    lanes = STRIP_WIDTH * 8 // np.dtype(dtype).itemsize

    @kernel(variant=dtype.__name__)
    def compute_network_costs(candidates: Floats, costs: Floats, data: Floats) -> None:
        net = Net(int(data[0]), int(data[1]), int(data[2]), int(data[3]))
        column_count = net.inputs + net.outputs + 1
        strip_count = (len(data) - HEADER_LENGTH) // (column_count * STRIP_WIDTH)
        table = data[HEADER_LENGTH:].view(dtype).reshape((strip_count, column_count, lanes))
        compute_population_loss(candidates, net, table, Loss(int(data[4]), data[5]), costs)

    return compute_network_costs


_COST_KERNELS = {np.dtype(dtype): _build_cost_kernel(dtype) for dtype in (np.float32, np.float64)}


def create_net(input_count: int, hidden: Any, output_count: int, activation: Any) -> Net:
    """Validate the settings ``hidden`` and ``activation``, and return their Net."""
    hidden = check_integer("hidden", hidden, 1, MAX_HIDDEN_UNITS)
    activation = check_choice("activation", activation, ACTIVATIONS)
    return Net(input_count, hidden, output_count, ACTIVATIONS.index(activation))


def _create_bounds(net: Net, bound: float) -> Floats:
    return np.full((weight_count(net), 2), (-bound, bound))


def create_untrained_objective(
    net: Net, table: Floats, bound: float, loss: Loss, dtype: DTypeLike
) -> Objective:
    """Return the objective whose cost is a candidate's total ``loss`` over ``table``."""
    data = copy_with_header(table, dtype, HEADER_LENGTH)
    data[:HEADER_LENGTH] = (*net, *loss, 0, 0)
    objective = Objective(_COST_KERNELS[np.dtype(dtype)], data, _create_bounds(net, bound))
    objective.preserves_candidates = True
    return objective


class TrainedObjective(Objective):
    """The cost of a candidate after training: ``final_cost(weights)``, or by default the training's score."""

    def __init__(
        self,
        net: Net,
        bound: float,
        create_trainer: Callable[[], NetworkTrainer],
        final_cost: Objective | None,
    ) -> None:
        super().__init__(self._train_candidates, np.empty(0), _create_bounds(net, bound))
        self._create_trainer, self._final_cost = create_trainer, final_cost
        self._pass_counts: list[float] = []

    def _train_candidates(self, candidates: Floats, costs: Floats, data: Floats) -> None:
        trainer = self._create_trainer()
        for index, candidate in enumerate(candidates):
            result = trainer.train(candidate)
            costs[index] = result.score if self._final_cost is None else self._final_cost(result.weights)
            self._pass_counts.append(result.pass_count)

    def pop_pass_count(self) -> float:
        """Return the work since the previous call, in forward passes over the table."""
        pass_counts, self._pass_counts = self._pass_counts, []
        # Sorting makes the sum independent of thread scheduling.
        return sum(sorted(pass_counts))


def network(
    X: ArrayLike,
    y: ArrayLike,
    hidden: int = 10,
    dtype: DTypeLike = "float64",
    *,
    activation: str = "tansig",
    squared: bool = False,
    bound: float = 3.0,
) -> Objective:
    """Return the objective Σ |forward(candidate, net, X) - y|, or the sum of squares if ``squared``.

    ``X`` is (n_rows, n_inputs) and ``y`` is (n_rows,) or (n_rows, n_outputs); neither is scaled. A candidate
    is W1 (hidden, n_inputs), b1, W2 (n_outputs, hidden) and b2, flattened, with each value within ±``bound``.
    float32 is over twice as fast as float64, and precise enough to rank candidates.
    """
    inputs, targets = check_training_data(X, y, min_rows=1)
    if dtype not in ("float32", "float64", np.float32, np.float64, float):
        raise ValueError(f"dtype must be float32 or float64; got {dtype!r}.")
    net = create_net(inputs.shape[1], hidden, targets.shape[1], activation)
    table = pack_rows(
        inputs, targets, create_identity_scaler(net.inputs), create_identity_scaler(net.outputs)
    )
    return create_untrained_objective(net, table, bound, SQUARED_LOSS if squared else ABSOLUTE_LOSS, dtype)
