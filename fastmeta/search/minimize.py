"""``minimize``: one search with an objective function."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.validation import check_real
from fastmeta.objectives.evaluator import open_evaluator
from fastmeta.search.arguments import DEFAULT_EQUALITY_TOLERANCE, Method, get_problem_settings
from fastmeta.search.driver import Callback, run_search
from fastmeta.search.run import SearchRun


def minimize(
    fun: Callable[..., Any],
    bounds: Any = None,
    method: Method = None,
    *,
    population: int | None = None,
    generations: int | None = None,
    max_evals: int | None = None,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
    constraints: Any = None,
    equality_tolerance: float = DEFAULT_EQUALITY_TOLERANCE,
    vectorized: bool = False,
    callback: Callback | None = None,
    target: float | None = None,
    stall: int | None = None,
    max_time: float | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
) -> OptimizeResult:
    """Minimize a function within bounds, and optionally under constraints.

    Parameters
    ----------
    fun
        ``fun(x, *args)`` in plain Python or ``@njit``, or an objective from ``fastmeta.objectives``.
        A non-finite value ranks worst.
    bounds
        One (low, high) pair for each variable. An ``Objective`` has its own. Equal bounds fix a variable.
    method
        A name such as "gwo", a settings object such as ``GA(crossover=0.6)``, a ``Variant`` or its text
        form such as "dbo+tent+levy", or your own ask/tell class.
        The default, "auto", divides the budget among CMA-ES, adaptive DE and a local search.
    population
        Each method has its own default.
    generations, max_evals, max_time
        Limits on the generations after the initial population, on evaluations and on seconds. With none
        of them the limit is 2,000 evaluations a variable, and at least 10,000.
    x0
        A point, or several in rows, to put in the initial population.
    integrality
        True for each variable that takes integer values only. A problem has its own.
    constraints
        A function ``g(x)`` whose values must all be at most 0; SciPy's ``NonlinearConstraint``,
        ``LinearConstraint``, ``Bounds`` or constraint dict; or a list of these. A problem has its own.
        A feasible point outranks any infeasible one, and those rank by the sum of their violations.
    equality_tolerance
        The largest error at which an equality constraint holds.
    vectorized
        Whether ``fun`` takes a matrix and returns one cost a candidate. Candidates are in rows or, if ``fun``
        does not accept that, in columns as in SciPy.
    callback
        Gets ``x``, ``fun``, ``nfev`` and ``nit`` in a result after each generation, generation 0 included.
        It stops the search by returning True or raising StopIteration.
    target, stall
        Stop once the cost is at most ``target``, or has not decreased for ``stall`` generations.
    rng
        A seed or a NumPy generator. A seed gives identical results for any ``n_jobs``.
    n_jobs
        Threads for a compiled objective, or joblib workers for a Python one. -1 is every core.
        None is one, or what ``joblib.parallel_config`` sets.

    Returns
    -------
    OptimizeResult
        ``x``, ``fun``, ``nfev``, ``nit``, ``success`` and ``message``; ``history`` holds the best cost after
        the initial population and each generation, and ``history_nfev`` the evaluations used by then.
        ``constr_violation`` is the largest violation at ``x``, and 0 if ``x`` is feasible.
        ``success`` is false without a feasible point,
        after a missed ``target``, a stop by the callback or a stall, and if "auto" or "cmaes" had
        not converged within the default budget.
    """
    if not callable(fun):
        raise ValueError(f"fun must be callable; got {fun!r}.")
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be callable; got {callback!r}.")
    if bounds is None and (bounds := getattr(fun, "bounds", None)) is None:
        raise ValueError("bounds must be one (low, high) pair for each variable; got None.")
    time_limit = math.inf if max_time is None else check_real("max_time", max_time, above=0)
    run = SearchRun(
        bounds,
        method,
        population=population,
        generations=generations,
        max_evals=max_evals,
        x0=x0,
        **get_problem_settings(fun, integrality, constraints),
        equality_tolerance=equality_tolerance,
        target=target,
        stall=stall,
        rng=rng,
        has_time_limit=max_time is not None,
    )
    with open_evaluator(fun, run.budget.dim, args, vectorized, n_jobs) as evaluator:
        interruption = run_search(run, evaluator, callback, time_limit)
    return run.build_result(interruption)
