"""A built-in method with another initializer or extra operators.

The loop calls each part by address, so a new combination compiles nothing.
"""

from dataclasses import dataclass
from typing import Any

from fastmeta.optimizers.base import (
    Initializer,
    Operator,
    Optimizer,
    OptimizerState,
    SearchBudget,
    overrides_steps,
)


@dataclass(frozen=True)
class ComposedOptimizer(Optimizer):
    """``base`` with ``initializer`` in place of its own, unless None, and ``operators`` after its own."""

    base: Optimizer
    initializer: Initializer | None = None
    operators: tuple[Operator, ...] = ()

    def __post_init__(self) -> None:
        base = self.base
        if not (isinstance(base, Optimizer) and hasattr(base, "kernels")) or overrides_steps(base):
            raise ValueError(
                f"base must be a built-in method or a CompiledAlgorithm; got {base!r}. A class in plain "
                "Python can apply its own operators in ask()."
            )

    def _get_parts(self) -> tuple[Initializer | None, tuple[Operator, ...]]:
        """(the initializer, the operators), which a subclass may build from other kinds of field."""
        return self.initializer, self.operators

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.base.name

    @property
    def base_name(self) -> str:
        return self.base.base_name

    @property
    def kernels(self) -> Any:  # type: ignore[override]
        return self.base.kernels

    @property
    def min_population(self) -> int:  # type: ignore[override]
        return self.base.min_population

    def get_default_population(self, dim: int) -> int:
        return self.base.get_default_population(dim)

    def get_initial_cost(self, population: int) -> int:
        trial_count = sum(operator.is_initial and operator.is_greedy for operator in self._get_parts()[1])
        return self.base.get_initial_cost(population) + trial_count * population

    def get_generation_cost(self, population: int) -> float:
        base_cost = self.base.get_generation_cost(population)
        return base_cost + sum(
            operator.probability * (1 if operator.targets_best else base_cost)
            for operator in self._get_parts()[1]
            if operator.is_greedy and not operator.is_initial
        )

    def get_max_batch_size(self, budget: SearchBudget) -> int:
        return self.base.get_max_batch_size(budget)

    def estimate_float_count(self, budget: SearchBudget) -> int:
        return self.base.estimate_float_count(budget)

    def get_initializer(self) -> Initializer | None:
        return self._get_parts()[0] or self.base.get_initializer()

    def get_operators(self) -> tuple[Operator, ...]:
        return (*self.base.get_operators(), *self._get_parts()[1])

    def create_state(self, budget: SearchBudget) -> OptimizerState:
        return self.base.create_state(budget)
