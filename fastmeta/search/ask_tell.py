"""``Search``: the public ask/tell interface, which can be paused, pickled and resumed."""

from typing import Any

from numpy.typing import ArrayLike
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import UNLIMITED
from fastmeta.objectives.costs import parse_costs
from fastmeta.optimizers.base import Optimizer
from fastmeta.search.arguments import DEFAULT_EQUALITY_TOLERANCE, Method, get_problem_settings
from fastmeta.search.loop import EVALUATE, EVALUATED
from fastmeta.search.run import SearchRun


class Search:
    """A search whose candidates the caller evaluates. Its arguments and result are those of ``minimize``.

    >>> search = Search([(-5, 5)] * 3, "gwo", generations=20, rng=0)
    >>> while not search.done:
    ...     search.tell((search.ask() ** 2).sum(axis=1))

    It can be pickled or deep-copied at any point, also between ``ask`` and ``tell``. It evaluates any
    ``constraints`` itself. A problem as ``bounds`` also supplies its integrality and constraints.
    """

    def __init__(
        self,
        bounds: Any,
        method: Method = None,
        *,
        population: int | None = None,
        generations: int | None = None,
        max_evals: int | None = None,
        x0: ArrayLike | None = None,
        integrality: ArrayLike | None = None,
        constraints: Any = None,
        equality_tolerance: float = DEFAULT_EQUALITY_TOLERANCE,
        target: float | None = None,
        stall: int | None = None,
        rng: Any = None,
    ) -> None:
        self._run = SearchRun(
            getattr(bounds, "bounds", bounds),
            method,
            population=population,
            generations=generations,
            max_evals=max_evals,
            x0=x0,
            **get_problem_settings(bounds, integrality, constraints),
            equality_tolerance=equality_tolerance,
            target=target,
            stall=stall,
            rng=rng,
        )
        self._awaits_tell = False

    @property
    def optimizer(self) -> Optimizer:
        """The settings that ``method`` resolved to."""
        return self._run.optimizer

    @property
    def done(self) -> bool:
        """Whether a stopping rule has ended the search."""
        return self._run.is_finished

    def ask(self) -> Floats:
        """The candidates to evaluate, one a row. Until ``tell``, it returns the same rows."""
        self._run.loop.evaluation_quota = UNLIMITED
        if self._run.advance_search() != EVALUATE:
            raise ValueError("ask() was called on a search that is done.")
        self._awaits_tell = True
        return self._run.get_pending_chunk()[0].copy()

    def tell(self, costs: ArrayLike) -> None:
        """Report one cost for each row of the last ``ask``."""
        if not self._awaits_tell:
            raise ValueError("Call ask() before each tell().")
        loop, (_, pending_costs) = self._run.loop, self._run.get_pending_chunk()
        pending_costs[:] = parse_costs(costs, len(pending_costs), "tell() takes")
        loop.phase, loop.evaluation_quota, self._awaits_tell = EVALUATED, 0, False
        self._run.advance_search()

    def result(self) -> OptimizeResult:
        """The best so far, as ``minimize`` returns it."""
        return self._run.build_result()
