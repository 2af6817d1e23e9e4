"""The optimizer interface: a settings class, a state struct, and ``ask`` and ``tell`` kernels over it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Indices, Matrix, Struct, UInt64Vector, Vector, define_struct
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.kernels.operators.initialization import sample_uniform
from fastmeta.kernels.random import RngState

# Values of ``OptimizerState.convergence``. An optimizer without a convergence test leaves it at UNTESTED.
UNTESTED, CONVERGING, CONVERGED, STALLED = range(4)
# Under constraints, an infeasible point's cost is at least this, and a feasible point's finite cost is less.
MIN_INFEASIBLE_COST = 2.0**500


@define_struct
class OptimizerState(Struct):
    """The fields that the search loop shares with an optimizer, which adds its own in a subclass.

    The initializer fills generation 0. After that ``ask(state)`` fills the first rows of ``candidates`` and
    returns their count. The loop clips them and fills ``costs``, with infinity for any non-finite cost. Then
    ``tell(state)`` updates the state, and returns whether the generation is complete.

    Under constraints, ``costs`` and ``best_cost`` rank feasible points by cost, and then the others by their
    violation. The loop also projects candidates onto any equalities, unless ``ask`` sets ``is_batch_fixed``.
    """

    rng: UInt64Vector
    lower: Vector
    upper: Vector
    tiled_lower_bounds: Vector  # the bounds repeated ``SearchBudget.tiled_row_count`` times
    tiled_upper_bounds: Vector
    integer_indices: Indices  # the variables that the loop rounds for the objective
    candidates: Matrix
    costs: Vector
    raw_costs: Vector  # the objective's values, also at infeasible points
    violations: Vector  # the sum over the constraints; 0 for a feasible point
    constraint_values: Matrix  # ``equality_count`` columns h(x) = 0, then g(x) <= 0; infinity if undefined
    equality_count: int
    equality_tolerance: float
    candidate_count: int  # rows in the current batch
    is_batch_fixed: int  # exempts this batch from the projection and the operators
    is_batch_modified: int  # whether an operator replaced a row of this batch
    latest_candidates: Matrix  # the last ``population`` rows told, if an operator reads them
    latest_costs: Vector
    population: int
    initial_points: Matrix  # the user's x0, which replaces the first rows of generation 0
    generation: int
    planned_generations: int
    progress: float  # generation / planned_generations, at most 1
    nfev: int
    planned_evals: int
    best_x: Vector
    best_cost: float
    best_raw_cost: float
    best_violation: float
    best_constraint_values: Vector
    convergence: int


class SearchBudget(NamedTuple):
    """The size of a search. ``max_generations`` is None unless the user set ``generations``."""

    dim: int
    population: int
    max_generations: int | None
    planned_evals: int
    planned_generations: int  # the length of a method's schedules
    constraint_count: int = 0  # including the equalities
    equality_count: int = 0

    @property
    def tiled_row_count(self) -> int:
        """Rows to process as one flat vector, which amortizes loop overhead: all, or an even number."""
        return min(self.population, 2 * -(-240 // self.dim))


class Initializer(NamedTuple):
    """``kernel(rng, lower, upper, parameters, out)`` fills ``out``, of shape (population, dim).

    ``parameters`` are numbers, or a function of (population, dim) that returns them.
    """

    kernel: Callable[[RngState, Floats, Floats, Floats, Floats], None]
    parameters: Any = ()

    def compute_parameters(self, population: int, dim: int) -> Floats:
        values = self.parameters(population, dim) if callable(self.parameters) else self.parameters
        return np.array(values, np.float64).ravel()


class Operator(NamedTuple):
    """An extra step between a method's ``ask`` and ``tell``.

    The loop copies the points that it selects to ``trials``, and ``kernel(state, parameters, trials)``
    changes them in place. If ``is_python``, the call is ``kernel(state, trials, numpy_generator)``.
    """

    kernel: Callable[..., None]
    parameters: ArrayLike = ()
    probability: float = 1.0  # with which a point is selected
    targets_best: bool = False  # the best point, once a generation, instead of each candidate
    # If true, trials are evaluated after the batch, and replace only candidates with a higher cost.
    # If false, they replace the candidates before those are evaluated.
    is_greedy: bool = True
    is_initial: bool = False  # applies to generation 0 instead of the later ones
    reads_population: bool = False  # reads ``latest_candidates`` or ``latest_costs``
    is_python: bool = False


UNIFORM_INITIALIZER = Initializer(sample_uniform)


@dataclass(frozen=True)
class Optimizer:
    """Base of the settings classes. A subclass that overrides ``ask`` or ``tell`` runs as a user's class."""

    name: ClassVar[str]
    kernels: ClassVar[tuple[Callable[[Any], int], Callable[[Any], bool]]]  # ask and tell
    min_population: ClassVar[int] = 1
    may_raise: ClassVar[bool] = False  # whether it calls a user's code, which rules out a ``prange``

    @property
    def base_name(self) -> str:
        """``name``, without a variant's strategies or label."""
        return self.name

    def get_default_population(self, dim: int) -> int:
        return 30

    def get_initial_cost(self, population: int) -> int:
        """The number of evaluations in generation 0."""
        return population

    def get_generation_cost(self, population: int) -> float:
        """The mean number of evaluations in one generation."""
        return population

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        """The maximum number of rows that ``ask`` fills."""
        return budget.population

    def estimate_float_count(self, budget: SearchBudget) -> int:
        """The approximate size of the arrays of ``create_state``, for the memory check."""
        return 3 * budget.population * budget.dim

    def get_initializer(self) -> Initializer | None:
        """The source of generation 0, or None if ``ask`` fills that unless a variant has an initializer."""
        return UNIFORM_INITIALIZER

    def get_operators(self) -> tuple[Operator, ...]:
        """The extra operators, in the order in which the loop applies them to each batch."""
        return ()

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        """The state with the optimizer's own fields set. The search sets those of ``OptimizerState``."""
        return OptimizerState()

    def ask(self) -> Floats:
        """The method's next candidates, one a row and unclipped. For ``super().ask()`` in a subclass."""
        return self._get_inherited_steps().ask()

    def tell(self, candidates: ArrayLike, costs: ArrayLike) -> None:
        """Update the method from one row for each that ``ask`` gave. For ``super().tell()`` in a subclass."""
        self._get_inherited_steps().tell(candidates, costs)

    def _get_inherited_steps(self) -> Any:
        if (steps := vars(self).get("_inherited_steps")) is None:
            raise ValueError(
                f"{type(self).__name__}.ask() and tell() work only within a search. "
                "To call them yourself, use fastmeta.Search(bounds, method)."
            )
        return steps

    def _check_real_setting(self, setting: str, *limits: float) -> None:
        check_real(f"{type(self).__name__}.{setting}", getattr(self, setting), *limits)

    def _check_integer_setting(self, setting: str, minimum: int, maximum: int | None = None) -> None:
        value = check_integer(f"{type(self).__name__}.{setting}", getattr(self, setting), minimum, maximum)
        object.__setattr__(self, setting, value)  # an integral float becomes an int


def overrides_steps(optimizer: Optimizer) -> bool:
    """Whether the class of ``optimizer`` overrides ``ask`` or ``tell``."""
    return type(optimizer).ask is not Optimizer.ask or type(optimizer).tell is not Optimizer.tell


@kernel(allocates=False)
def tell_noop(state: OptimizerState) -> bool:
    """The ``tell`` of an optimizer that reads only the best point, which the loop maintains."""
    return True
