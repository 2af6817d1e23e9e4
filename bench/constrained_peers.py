"""SciPy's and pymoo's constrained methods on a problem from ``fastmeta.objectives.engineering``."""

import contextlib
from importlib import import_module

import numpy as np
from scipy import optimize


class BudgetExhaustedError(Exception):
    pass


class RecordedProblem:
    """Counts evaluations of the cost, and records the best feasible one."""

    def __init__(self, problem, max_evals):
        self.problem, self.remaining_evals, self.best_cost = problem, max_evals, np.inf

    def compute_constraints(self, rows):
        if self.problem.constraints is None:
            return np.zeros((len(rows), 1))
        return np.minimum(self.problem.constraints(rows), 1e30)

    def compute_costs(self, rows):
        if self.remaining_evals <= 0:
            raise BudgetExhaustedError
        self.remaining_evals -= len(rows)
        costs, is_feasible = self.problem(rows), (self.compute_constraints(rows) <= 0).all(axis=1)
        self.best_cost = costs[is_feasible].min(initial=self.best_cost)
        return costs


def run_scipy_de(recorded, seed):
    """It skips the cost of an infeasible point, so the limit is on its candidates."""
    problem, dim = recorded.problem, len(recorded.problem.bounds)

    def evaluate_columns(function, x):
        return function(np.reshape(x.T, (-1, dim))).T

    generation_count, recorded.remaining_evals = recorded.remaining_evals // (15 * dim) - 1, np.inf
    optimize.differential_evolution(
        lambda x: evaluate_columns(recorded.compute_costs, x) if x.size else np.zeros(0),
        problem.bounds,
        constraints=optimize.NonlinearConstraint(
            lambda x: evaluate_columns(recorded.compute_constraints, x).reshape(-1, *x.shape[1:]), -np.inf, 0
        ),
        integrality=problem.integrality,
        maxiter=generation_count,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=seed,
    )


def run_scipy_slsqp(recorded, seed):
    """Restarts from random points. It aims 1e-9 inside the constraints, so that its results are feasible."""
    rng, bounds = np.random.default_rng(seed), np.array(recorded.problem.bounds)
    constraints = {"type": "ineq", "fun": lambda x: -1e-9 - recorded.compute_constraints(x[None])[0]}
    while True:
        optimize.minimize(
            lambda x: recorded.compute_costs(x[None])[0],
            rng.uniform(*bounds.T),
            method="SLSQP",
            bounds=bounds,
            constraints=constraints if recorded.problem.constraints else (),
            tol=1e-12,
        )


def run_pymoo(algorithm, recorded, seed):
    lower, upper = np.transpose(recorded.problem.bounds)

    class Problem(import_module("pymoo.core.problem").Problem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = recorded.compute_costs(x), recorded.compute_constraints(x)

    problem = Problem(len(lower), n_ieq_constr=max(1, recorded.problem.constraint_count), xl=lower, xu=upper)
    import_module("pymoo.optimize").minimize(
        problem, algorithm, ("n_eval", recorded.remaining_evals), seed=seed
    )


def run_pymoo_de(recorded, seed):
    run_pymoo(import_module("pymoo.algorithms.soo.nonconvex.de").DE(CR=0.9), recorded, seed)


def run_pymoo_isres(recorded, seed):
    run_pymoo(import_module("pymoo.algorithms.soo.nonconvex.isres").ISRES(), recorded, seed)


PEERS = {
    "SciPy DE": run_scipy_de,
    "SciPy SLSQP": run_scipy_slsqp,
    "pymoo DE": run_pymoo_de,
    "pymoo ISRES": run_pymoo_isres,
}


def measure_best_cost(peer, problem, max_evals, seed):
    recorded = RecordedProblem(problem, max_evals)
    with contextlib.suppress(BudgetExhaustedError):
        PEERS[peer](recorded, seed)
    return float(recorded.best_cost)
