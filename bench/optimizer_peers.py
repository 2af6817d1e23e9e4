"""Rosenbrock's function in each peer library, in the fastest form that the library takes.

Each function returns a callable that makes one whole search and returns how many evaluations it used.
"""

import time
from importlib import import_module

import numba
import numpy as np

BOUND = 30.0


@numba.njit(fastmath={"reassoc", "contract"})
def evaluate_rosenbrock(x):
    total = 0.0
    for j in range(len(x) - 1):
        total += 100.0 * (x[j + 1] - x[j] ** 2) ** 2 + (x[j] - 1.0) ** 2
    return total


def evaluate_rosenbrock_rows(x):
    return (100.0 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1.0) ** 2).sum(axis=1)


def create_pygmo_search(method, dim, population, generations):
    """With its own C++ problem, so that Python is never called."""
    pg = import_module("pygmo")
    algorithm = {
        "gwo": lambda: pg.gwo(generations, seed=0),
        "ga": lambda: pg.sga(generations, seed=0),
        "de": lambda: pg.de(generations, F=0.5, CR=0.9, variant=7, ftol=0, xtol=0, seed=0),
        "pso": lambda: pg.pso(generations, neighb_type=1, seed=0),
        "cmaes": lambda: pg.cmaes(generations, ftol=0, xtol=0, force_bounds=True, seed=0),
    }[method]

    def run_search():
        start = pg.population(pg.rosenbrock(dim), population, seed=0)
        return pg.algorithm(algorithm()).evolve(start).problem.get_fevals()

    return run_search


def create_evosax_search(method, dim, population, generations):
    """The whole search under one ``jit``, in float64."""
    algorithms = import_module("evosax.algorithms")
    import jax

    name = {"ga": "SimpleGA", "de": "DifferentialEvolution", "pso": "PSO", "cmaes": "CMA_ES"}[method]

    @jax.jit
    def run_scan(key):
        strategy = getattr(algorithms, name)(population_size=population, solution=np.zeros(dim))
        params = strategy.default_params
        x = jax.random.uniform(key, (population, dim), minval=-BOUND, maxval=BOUND)
        start = (x[0],) if method == "cmaes" else (x, evaluate_rosenbrock_rows(x))

        def run_generation(state, key):
            x, state = strategy.ask(key, state, params)
            x = x.clip(-BOUND, BOUND)
            return strategy.tell(key, x, evaluate_rosenbrock_rows(x), state, params)[0], None

        state = strategy.init(key, *start, params)
        return jax.lax.scan(run_generation, state, jax.random.split(key, generations))[0].best_fitness

    def run_search():
        with jax.enable_x64():
            run_scan(jax.random.key(0)).block_until_ready()
        return population * (generations + 1)

    return run_search


def create_fcmaes_search(method, dim, population, generations):
    """Its C++ optimizers call back once a candidate, here to a compiled function."""
    module = import_module(f"fcmaes.{method}cpp")
    from scipy.optimize import Bounds

    settings = {"popsize": population, "max_evaluations": population * (generations + 1)}
    settings |= {"accuracy": 0.0, "stop_hist": 0.0} if method == "cmaes" else {}
    bounds = Bounds([-BOUND] * dim, [BOUND] * dim)
    return lambda: (
        module.minimize(evaluate_rosenbrock, bounds=bounds, rg=np.random.default_rng(0), **settings).nfev
    )


def create_minionpy_search(method, dim, population, generations):
    """Its C++ optimizers call back once a generation, with lists."""
    minion = import_module("minionpy")
    options = {"population_size": population, "x_tol": -1.0, "f_tol": -1.0}

    def run_search():
        return (
            minion.Minimizer(
                lambda rows: evaluate_rosenbrock_rows(np.array(rows)),
                [(-BOUND, BOUND)] * dim,
                algo=method.upper(),
                maxevals=population * (generations + 1),
                seed=0,
                options=options,
            )
            .optimize()
            .nfev
        )

    return run_search


def measure_best_seconds(create_search, method, dim, population, generations):
    """After a warm-up. The time of a peer that stops early is scaled to the full budget."""
    run_search, times = create_search(method, dim, population, generations), []
    used_fraction = min(1, run_search() / (population * (generations + 1)))
    while len(times) < 15 and sum(times) < 2:
        start = time.perf_counter()
        run_search()
        times.append(time.perf_counter() - start)
    return min(times) / used_fraction


SEARCH_FACTORIES = {
    "pygmo": create_pygmo_search,
    "evosax": create_evosax_search,
    "fcmaes": create_fcmaes_search,
    "minionpy": create_minionpy_search,
}
PEERS = {
    "gwo": ["pygmo"],
    "ga": ["pygmo", "evosax"],
    "de": ["pygmo", "evosax", "fcmaes", "minionpy"],
    "pso": ["pygmo", "evosax", "minionpy"],
    "cmaes": ["pygmo", "evosax", "fcmaes", "minionpy"],
}
