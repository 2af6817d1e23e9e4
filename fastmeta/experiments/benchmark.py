"""``benchmark``: optimizers against test functions, over many seeded runs."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.memory import require_memory
from fastmeta._utils.thread_pool import resolve_thread_count
from fastmeta._utils.validation import check_choice, check_integer, check_real
from fastmeta.experiments.benchmark_problems import is_design_problem, resolve_problems, to_list
from fastmeta.experiments.execution.runner import (
    ProgressCallback,
    generate_run_seeds,
    resolve_root_seed,
    run_tasks,
    uses_thread_backend,
)
from fastmeta.experiments.results.benchmark import DEFAULT_POPULATION, Benchmark
from fastmeta.objectives.suites.problem import Problem
from fastmeta.optimizers import METHODS
from fastmeta.optimizers.base import Optimizer
from fastmeta.optimizers.text_form import format_method
from fastmeta.search.arguments import parse_bounds, resolve_optimizer
from fastmeta.search.budget import compute_budget
from fastmeta.search.multi_run import MAX_CURVE_POINTS, repeat_search

DEFAULT_METHODS = ("dbo", "gwo", "woa", "ssa", "ngo", "lshade", "cmaes")
BASELINE_METHOD = "random"
DEFAULT_MAX_EVALS = 15_000
MAX_RUNS = 10_000

# Not a task argument, since those are part of the key under which a result is stored.
_thread_count: ContextVar[int] = ContextVar("thread_count", default=1)


def _run_case(
    case: tuple[Optimizer, Any, Any, Any], seeds: list[int], budget: dict[str, Any]
) -> dict[str, Any]:
    """All runs of one method on one problem."""
    method, fun, bounds, constraints = case
    return repeat_search(
        fun, bounds, seeds, _thread_count.get(), method=method, constraints=constraints, **budget
    )


def _resolve_methods(methods: Any) -> dict[str, Optimizer]:
    if isinstance(methods, Mapping):
        return {str(label): resolve_optimizer(method) for label, method in methods.items()}
    methods = to_list(methods)
    optimizers = [resolve_optimizer(method) for method in (METHODS if methods == ["all"] else methods)]
    labels = list(map(format_method, optimizers))
    if len(set(labels)) < len(labels):
        raise ValueError(f"methods has two entries with the same name; got {', '.join(labels)}.")
    return dict(zip(labels, optimizers, strict=True))


def _resolve_budget(population: Any, generations: Any, max_evals: Any, equal: str) -> dict[str, Any]:
    """The keyword arguments that give every method the same budget."""
    check_choice("equal", equal, ("evaluations", "generations"))
    if generations is not None and max_evals is not None:
        raise ValueError(f"Give generations or max_evals, not both; got {generations!r} and {max_evals!r}.")
    population = None if population is None else check_integer("population", population, 1)
    if generations is None:
        if equal == "generations":
            raise ValueError("equal='generations' requires generations; got None.")
        max_evals = DEFAULT_MAX_EVALS if max_evals is None else check_integer("max_evals", max_evals, 1)
    else:
        generations = check_integer("generations", generations, 0)
        if equal == "evaluations":
            generations, max_evals = None, (population or DEFAULT_POPULATION) * (generations + 1)
    return {"population": population, "generations": generations, "max_evals": max_evals}


def benchmark(
    methods: Any = DEFAULT_METHODS,
    functions: Any = None,
    *,
    dim: int | None = None,
    runs: int = 30,
    population: int | None = None,
    generations: int | None = None,
    max_evals: int | None = None,
    equal: str = "evaluations",
    variants: Iterable[str] | str = ("plain", "shifted"),
    constraints: Any = None,
    data_directory: PathLike | None = None,
    tolerance: float = 1e-8,
    baseline: bool = True,
    random_state: Any = None,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> Benchmark:
    """Run every method on every function, ``runs`` times.

    Parameters
    ----------
    methods
        A list of names, settings objects or your own ask/tell classes; a dict of them by name; or "all".
        The first is tested against each of the others.
    functions
        Names of classic functions, F1 to F13 by default, or a suite: "classic23", "cec2017", "cec2022" or
        "engineering". For your own, a dict of objectives, of ``(fun, bounds)`` pairs or of
        ``(fun, bounds, constraints)`` triples.
    dim
        The variables of F1 to F13 and of the CEC suites: 30 by default, or 20 for CEC2022.
    population
        The population size of all methods. By default each has its own.
    generations, max_evals, equal
        Every method gets ``max_evals`` evaluations: 15,000, or ``population * (generations + 1)``. With
        ``equal="generations"`` each runs that many generations instead, at any number of evaluations.
    variants
        Any of "plain", "shifted" and "rotated", which is also shifted. Only classic functions have them.
    constraints
        As in ``minimize``, for every function that has none of its own.
    data_directory
        The CEC suite's ``input_data`` directory, as in ``objectives.cec2017``.
    tolerance
        In ranks and tests, errors below this count as equal. Where a function has no known ``minimum``,
        errors are measured from the lowest cost of any run.
    baseline
        Whether to show random search beside the methods. It is ranked only if it is one of them.
    random_state, n_jobs, progress, resume
        As in ``compare``. Under joblib's Dask backend the runs go to the cluster.
    """
    ranked_methods = _resolve_methods(methods)
    problems = resolve_problems(functions, dim, variants, constraints, data_directory)
    budget = _resolve_budget(population, generations, max_evals, equal)
    if not ranked_methods or not problems:
        raise ValueError(
            f"methods and functions must have at least one entry each; got {len(ranked_methods)} and "
            f"{len(problems)}."
        )
    tolerance, runs = check_real("tolerance", tolerance), check_integer("runs", runs, 1, MAX_RUNS)
    all_methods = dict(ranked_methods)
    if baseline:
        all_methods.setdefault(BASELINE_METHOD, resolve_optimizer(BASELINE_METHOD))
    dimensions = {len(parse_bounds(problem.bounds)[0]) for problem in problems.values()}
    value_count = len(all_methods) * len(problems) * runs * (MAX_CURVE_POINTS + max(dimensions))
    require_memory(8 * value_count, f"Storing {runs:,} runs of each method on each function")
    # Reject an invalid population before any run starts.
    for dimension in dimensions:
        for method in all_methods.values():
            compute_budget(method, dimension, **budget)

    seed = resolve_root_seed(random_state, resume)
    seeds = generate_run_seeds(seed, runs)
    cases = {
        (*key, label): (method, *problem)
        for key, problem in problems.items()
        for label, method in all_methods.items()
    }
    # In this process, the threads share each case's runs. On a joblib backend, the workers share the cases.
    is_local = uses_thread_backend()
    with _thread_count.set(resolve_thread_count(n_jobs) if is_local else 1):
        outcomes = run_tasks(
            _run_case,
            list(cases.values()),
            (seeds, budget),
            n_jobs=1 if is_local else n_jobs,
            progress=progress,
            resume=resume,
        )
    settings = {"dim": max(dimensions), "runs": runs, **budget, "tolerance": tolerance, "seed": seed}
    if design_problems := [name for (name, _), problem in problems.items() if is_design_problem(problem)]:
        settings["design_problems"] = list(dict.fromkeys(design_problems))
    # A function's own minimum may violate constraints that were added to it.
    minima = {
        key: getattr(problem.fun, "minimum", None) if problem.constraints is None else None
        for key, problem in problems.items()
    }
    built_in = {key: problem.fun for key, problem in problems.items() if isinstance(problem.fun, Problem)}
    results = dict(zip(cases, outcomes, strict=True))
    return Benchmark(results, list(ranked_methods), minima, seeds, settings, built_in)
