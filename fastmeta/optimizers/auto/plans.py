"""Which stages the default method runs, and their shares of the budget."""

from typing import NamedTuple

# Values of ``Stage.method``. RESUME continues the last CMA-ES run, LOCAL is L-BFGS or, under constraints,
# SQP, and COORDINATE mutates one variable of the best point.
CMAES, RESUME, JSO, LSRTDE, LOCAL, COORDINATE = range(6)
# Values of ``Stage.origin``: a random point, the best of the previous stage, or the best so far.
RANDOM, PREVIOUS, BEST = range(3)
# Bits of ``Stage.conditions``, which are known only once the search runs.
ALWAYS, HAS_X0, HAS_INTEGERS, IS_UNBOUNDED, IS_UNCONVERGED = 1, 2, 4, 8, 16

# Evaluations a variable at which the next larger plan starts.
SMALL_BUDGET, MEDIUM_BUDGET, LARGE_BUDGET = 300, 1200, 5000


class Stage(NamedTuple):
    """One method's part of the budget. What a stage leaves unused goes to the later ones."""

    method: int
    share: float  # of the evaluations that are left
    origin: int = RANDOM
    conditions: int = ALWAYS  # the stage runs if any of them holds
    population: float = 1.0  # relative to the method's default
    growth: float = 0.0  # the population's factor at a restart; 0 for a single run
    sigma: float = 0.3  # CMA-ES's initial step size is log-uniform from ``sigma * sigma_ratio`` to this
    sigma_ratio: float = 1.0
    gap_tolerance: float = 0.0  # a run ends once its costs' spread is this fraction of their gap to the best


RESTARTING_CMAES = Stage(CMAES, 1.0, PREVIOUS, growth=2.0)
# DE's uniform population cannot resolve an effectively unbounded range, and CMA-ES is best on integers.
_SPECIAL_STAGES = (
    Stage(CMAES, 1.0, PREVIOUS, HAS_INTEGERS | IS_UNBOUNDED),
    Stage(LOCAL, 0.2, BEST, IS_UNBOUNDED),
    Stage(CMAES, 1.0, RANDOM, IS_UNBOUNDED, population=2.0, growth=2.0),
    Stage(CMAES, 0.5, RANDOM, HAS_INTEGERS, population=2.0, growth=2.0),
)
_FINAL_STAGES = (
    Stage(LOCAL, 0.7, BEST),
    Stage(CMAES, 1.0, BEST, growth=1.0, sigma=1e-3, sigma_ratio=0.1),
)


def _plan_local_opening(dim: int, evals_per_variable: float) -> tuple[Stage, ...]:
    """A short CMA-ES run and a local search, which solve most unimodal problems early."""
    return (
        Stage(CMAES, min(0.15, 100 / evals_per_variable), PREVIOUS),
        Stage(LOCAL, min(0.3, (100 + 5 * dim) / evals_per_variable), PREVIOUS),
    )


def _plan_constrained(evals_per_variable: float) -> tuple[Stage, ...]:
    """DE finds the feasible basin, and SQP the point on its boundary."""
    opening = (
        Stage(CMAES, min(0.3, 300 / evals_per_variable), PREVIOUS),
        Stage(LOCAL, min(1.0, max(120 / evals_per_variable, 0.1)), PREVIOUS),
        RESTARTING_CMAES._replace(conditions=IS_UNBOUNDED),
    )
    if evals_per_variable < SMALL_BUDGET:
        return (*opening, Stage(RESUME, 1.0), RESTARTING_CMAES)
    return (
        *opening,
        Stage(JSO, 0.6, population=1.3, gap_tolerance=1e-3),
        Stage(LOCAL, 0.25, PREVIOUS),
        Stage(LOCAL, 0.25, growth=1.0),
        Stage(JSO, 0.6, population=1.3, growth=1.0, gap_tolerance=1e-3),
        Stage(LOCAL, 0.4, BEST),
        Stage(CMAES, 1.0, BEST, growth=1.0, sigma=1e-2, sigma_ratio=0.01),
    )


def plan_stages(dim: int, evals: int, is_constrained: bool) -> tuple[Stage, ...]:
    """The stages for ``evals`` evaluations. The last one is unconditional, and restarts until they end."""
    evals_per_variable = evals / dim
    if is_constrained:
        return _plan_constrained(evals_per_variable)
    if evals_per_variable < SMALL_BUDGET:
        stages: tuple[Stage, ...] = (
            Stage(CMAES, 0.5, PREVIOUS),
            Stage(LOCAL, 1.0, BEST),
            Stage(RESUME, 1.0, conditions=IS_UNCONVERGED),
            Stage(CMAES, 1.0, growth=1.0),
        )
        return (*_SPECIAL_STAGES, *stages)
    if evals_per_variable < MEDIUM_BUDGET:
        stages = (
            Stage(CMAES, 0.15, PREVIOUS, HAS_X0),
            Stage(LOCAL, 0.2, PREVIOUS),
            Stage(JSO, 0.72, gap_tolerance=1e-3),
            Stage(LOCAL, 0.45, PREVIOUS),
            Stage(CMAES, 0.65, BEST, population=1.3, growth=1.0, sigma=0.02),
        )
    elif evals_per_variable < LARGE_BUDGET:
        stages = (
            *_plan_local_opening(dim, evals_per_variable),
            Stage(RESUME, 0.75, conditions=IS_UNCONVERGED),
            Stage(CMAES, 0.7, population=6.0, growth=1.0),
            Stage(JSO, 0.62, gap_tolerance=1e-3),
            Stage(LOCAL, 0.15, PREVIOUS),
            Stage(COORDINATE, 0.45),
        )
    else:
        is_small = dim < 20  # with more variables, one long L-SRTDE run is better than two runs
        stages = (
            *_plan_local_opening(dim, evals_per_variable),
            Stage(LSRTDE, 0.52 if is_small else 0.8, population=1.2 if is_small else 1.5, gap_tolerance=1e-3),
            Stage(LOCAL, 0.03 if is_small else 0.1, PREVIOUS),
            Stage(JSO, 0.6 if is_small else 0.4, population=0.9, gap_tolerance=1e-3),
            Stage(LOCAL, 0.08, PREVIOUS),
            # Many short local runs find narrow basins that a population passes over.
            Stage(CMAES, 0.45, growth=1.0, sigma=0.15, sigma_ratio=0.2, gap_tolerance=0.25),
            Stage(LOCAL, 0.55, growth=1.0),
            Stage(COORDINATE, 0.35),
        )
    return (*_SPECIAL_STAGES, *stages, *_FINAL_STAGES)
