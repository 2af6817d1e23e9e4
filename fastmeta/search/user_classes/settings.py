"""``Optimizer`` wrappers for a user's class with ``ask`` and ``tell``, which may derive from a built-in."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmeta._utils.validation import check_real
from fastmeta.optimizers.base import Optimizer, OptimizerState, SearchBudget, overrides_steps


def _unwrap_partial(factory: Any) -> Any:
    return getattr(factory, "func", factory)


@dataclass(frozen=True)
class UserOptimizer(Optimizer):
    """Wraps ``factory(bounds, population, generations, rng)``, which creates the algorithm for one run.

    The algorithm's ``ask()`` returns candidates, one a row, and ``tell(candidates, costs)`` updates it.
    """

    factory: Callable[..., Any]

    @property
    def name(self) -> str:  # type: ignore[override]
        factory = _unwrap_partial(self.factory)
        return getattr(factory, "__name__", type(factory).__name__)

    def get_generation_cost(self, population: int) -> float:
        get_cost = getattr(_unwrap_partial(self.factory), "get_generation_cost", None)
        cost = population if get_cost is None else get_cost(population)
        return check_real(f"The result of {self.name}.get_generation_cost()", cost, 1)

    def create_algorithm(self, state: OptimizerState, seed: int) -> Any:
        """The user's object for one run."""
        arguments = {
            "bounds": np.column_stack([state.lower, state.upper]),
            "population": state.population,
            "generations": state.planned_generations,
            "rng": np.random.default_rng(seed),
        }
        algorithm = self._call_factory(arguments)
        if not all(callable(getattr(algorithm, step, None)) for step in ("ask", "tell")):
            raise ValueError(f"{self.name} must have the methods ask() and tell(candidates, costs).")
        if isinstance(algorithm, Optimizer):
            for name, value in arguments.items():
                if not hasattr(algorithm, name):
                    vars(algorithm)[name] = value
        return algorithm

    def _call_factory(self, arguments: dict[str, Any]) -> Any:
        return self.factory(*arguments.values())


@dataclass(frozen=True)
class SubclassOptimizer(UserOptimizer):
    """Wraps a subclass of a built-in method that overrides ``ask`` or ``tell``. It has that method's budget.

    Without a ``factory``, each run gets a copy of ``settings``.
    """

    factory: Callable[..., Any] | None  # type: ignore[assignment]
    settings: Optimizer

    @property
    def name(self) -> str:  # type: ignore[override]
        return vars(type(self.settings)).get("name", type(self.settings).__name__)

    @property
    def min_population(self) -> int:  # type: ignore[override]
        return self.settings.min_population

    def get_default_population(self, dim: int) -> int:
        return self.settings.get_default_population(dim)

    def get_generation_cost(self, population: int) -> float:
        return self.settings.get_generation_cost(population)

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        return self.settings.get_max_batch_size(budget)

    def estimate_float_count(self, budget: SearchBudget) -> int:
        return self.settings.estimate_float_count(budget)

    def _call_factory(self, arguments: dict[str, Any]) -> Any:
        return super()._call_factory(arguments) if self.factory else copy.deepcopy(self.settings)


def wrap_overrides(settings: Optimizer) -> Optimizer:
    """``settings`` itself, or a ``SubclassOptimizer`` if its class overrides ``ask`` or ``tell``."""
    return SubclassOptimizer(None, settings) if overrides_steps(settings) else settings


def wrap_factory(factory: Callable[..., Any]) -> Optimizer:
    """The optimizer for a class, a ``functools.partial`` of one, or a function that returns an algorithm."""
    cls = _unwrap_partial(factory)
    if not (isinstance(cls, type) and issubclass(cls, Optimizer)):
        return UserOptimizer(factory)
    parameters = inspect.signature(factory).parameters
    required_count = sum(parameter.default is parameter.empty for parameter in parameters.values())
    if "bounds" in parameters or required_count == 4:
        # The constructor takes the budget, which is therefore computed from the default settings.
        return SubclassOptimizer(factory, object.__new__(cls))
    return wrap_overrides(factory())
