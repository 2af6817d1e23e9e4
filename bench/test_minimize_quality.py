"""The solution quality of the default method."""

import functools

import numpy as np
import pytest
from scipy import optimize, stats

import fastmeta

DIM, BUDGET, INSTANCES, PRECISION = 10, 20_000, 5, 1e-8
BOUNDS = [(-5.0, 5.0)] * DIM


def run_fastmeta(method, compute_costs, seed, target):
    fastmeta.minimize(
        compute_costs, BOUNDS, method, max_evals=BUDGET, vectorized=True, target=target, rng=seed
    )


def run_cma_with_restarts(compute_costs, seed, target):
    cma, rng = pytest.importorskip("cma"), np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "maxfevals": BUDGET, "ftarget": target, "seed": seed, "verbose": -9}
    cma.fmin2(
        None, lambda: rng.uniform(-4, 4, DIM), 2.0, options, restarts=9, parallel_objective=compute_costs
    )


def run_differential_evolution(compute_costs, seed, target):
    optimize.differential_evolution(
        lambda x: compute_costs([x])[0],
        BOUNDS,
        maxiter=BUDGET // (15 * DIM),
        tol=0,
        polish=False,
        seed=seed,
        callback=lambda intermediate_result: intermediate_result.fun <= target,
    )


def measure_final_error(solver, function, instance):
    problem, all_costs = pytest.importorskip("ioh").get_problem(function, instance, DIM), []

    def compute_costs(rows):
        values = list(problem(np.asarray(rows)))
        all_costs.extend(values)
        return values

    solver(compute_costs, instance, problem.optimum.y + PRECISION)
    return max(min(all_costs[:BUDGET]) - problem.optimum.y, PRECISION)


@pytest.mark.parametrize("method", ["auto", "cmaes"])
def test_minimize_bbob(method, record_metric):
    solvers = (functools.partial(run_fastmeta, method), run_cma_with_restarts, run_differential_evolution)
    problems = [(function, instance) for function in range(1, 25) for instance in range(1, INSTANCES + 1)]
    errors = np.array([[measure_final_error(solver, *problem) for solver in solvers] for problem in problems])
    fastmeta_rank, cma, scipy = stats.rankdata(errors, axis=1).mean(axis=0)
    solved = (errors <= PRECISION).sum(axis=0)
    note = f"solved {solved[0]} of {len(problems)}, against"
    record_metric(
        "mean rank, against cma's", fastmeta_rank, round(cma, 3), at_most=True, note=f"{note} {solved[1]}"
    )
    record_metric(
        "mean rank, against SciPy DE's",
        fastmeta_rank,
        round(scipy, 3),
        at_most=True,
        note=f"{note} {solved[2]}",
    )


def test_minimize_default_is_best_when_shifted(record_metric):
    ranks = fastmeta.benchmark("all", variants=["shifted", "rotated"], runs=10, random_state=0).ranks
    for variant, column in ranks.items():
        other_ranks = column.drop("auto")
        record_metric(
            f"mean rank, {variant}",
            column["auto"],
            round(other_ranks.min(), 3),
            True,
            f"next: {other_ranks.idxmin()}",
        )
