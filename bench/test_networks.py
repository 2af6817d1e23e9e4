"""Whole network fits and predictions, against mealpy, evosax and scikit-learn."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPRegressor

import fastmeta
from bench.conftest import measure_seconds
from bench.peer_interpreter import MEALPY_PYTHON_VARIABLE, run_in_peer_interpreter
from bench.simulated import simulate_regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
EPOCHS = (10, 15, 20, 30, 45, 70, 100, 150)


def compute_mae(model, X, y):
    return float(np.abs(model.predict(X) - y).mean())


def fit_mealpy_then_mlp(X, y, X_test, y_test, evaluations, seeds):
    import time
    import warnings

    import numpy as np
    from mealpy import GA, FloatVar
    from sklearn.neural_network import MLPRegressor

    warnings.simplefilter("ignore")
    X, y, X_test, y_test = map(np.array, (X, y, X_test, y_test))

    def unpack_layers(w):
        return [w[:60].reshape(6, 10), w[70:80, None]], [w[60:70], w[80:]]

    def compute_fitness(w):
        return np.abs(np.tanh(X @ w[:60].reshape(6, 10) + w[60:70]) @ w[70:80] + w[80] - y).sum()

    times, errors = [], []
    for seed in seeds:
        start = time.perf_counter()
        problem = {
            "obj_func": compute_fitness,
            "bounds": FloatVar([-1] * 81, [1] * 81),
            "minmax": "min",
            "log_to": None,
        }
        search = GA.BaseGA(epoch=round(evaluations / 20) - 1, pop_size=20, pc=0.4, pm=0.2)
        best = search.solve(problem, seed=seed).solution
        model = MLPRegressor(
            hidden_layer_sizes=(10,),
            activation="tanh",
            solver="lbfgs",
            alpha=0.1,
            max_iter=1,
            warm_start=True,
        ).fit(X, y)
        model.coefs_, model.intercepts_ = unpack_layers(best)
        model.set_params(max_iter=300).fit(X, y)
        times.append(time.perf_counter() - start)
        errors.append(np.abs(model.predict(X_test) - y_test).mean())
    return float(np.mean(times)), float(np.mean(errors))


@pytest.mark.parametrize(("restarts", "epochs"), [(6, 300), (1, 300), (1, 20)])
def test_gabp_fit(record_metric, restarts, epochs):
    """The defaults; one search, as the peer makes; and that with just enough epochs to match its error."""
    train, test, seeds = simulate_regression(352), simulate_regression(2000, seed=1), range(5)
    models = [
        fastmeta.GABP(n_restarts=restarts, epochs=epochs, random_state=seed).fit(*train) for seed in seeds
    ]
    our_seconds = min(
        measure_seconds(lambda: [model.fit(*train) for model in models]) for _ in range(3)
    ) / len(models)
    evaluations = float(np.mean([model.n_evaluations_ for model in models]))
    peer_seconds, peer_error = min(
        run_in_peer_interpreter(
            MEALPY_PYTHON_VARIABLE, fit_mealpy_then_mlp, *train, *test, evaluations, list(seeds)
        )
        for _ in range(3)
    )
    note = f"{our_seconds * 1e3:.3g} ms against {peer_seconds * 1e3:.4g} ms, {evaluations:.0f} evaluations"
    record_metric("x mealpy GA, then MLPRegressor", peer_seconds / our_seconds, 30, note=note)
    record_metric(
        "of its test error", np.mean([compute_mae(m, *test) for m in models]) / peer_error, 1, at_most=True
    )


@pytest.mark.parametrize(("row_count", "input_count", "hidden"), [(352, 6, 10), (5001, 13, 21)])
def test_ga_over_weights(compare_speed, row_count, input_count, hidden):
    algorithms = pytest.importorskip("evosax.algorithms")
    import jax
    import jax.numpy as jnp

    X, y = simulate_regression(row_count, input_count)
    objective = fastmeta.objectives.network(X, y, hidden, "float32")
    size, w1_size = len(objective.bounds), hidden * input_count
    XT, target = jnp.asarray(X.T, jnp.float32), jnp.asarray(y, jnp.float32)

    def compute_error(w):
        units = jnp.tanh(w[:w1_size].reshape(hidden, input_count) @ XT + w[w1_size : w1_size + hidden, None])
        return jnp.abs(w[w1_size + hidden : -1] @ units + w[-1] - target).sum()

    def build_jitted_search(compute_errors):
        strategy = algorithms.SimpleGA(population_size=50, solution=jnp.zeros(size, jnp.float32))
        parameters = strategy.default_params

        def run_generation(state, key):
            population, state = strategy.ask(key, state, parameters)
            return strategy.tell(key, population, compute_errors(population), state, parameters)[0], None

        @jax.jit
        def run_search(key):
            population = jax.random.uniform(key, (50, size), jnp.float32, -3, 3)
            state = strategy.init(key, population, compute_errors(population), parameters)
            return jax.lax.scan(run_generation, state, jax.random.split(key, 99))[0].best_fitness

        return lambda: run_search(jax.random.key(0)).block_until_ready()

    with jax.enable_x64(False):
        peers = [
            build_jitted_search(jax.vmap(compute_error)),
            build_jitted_search(lambda population: jax.lax.map(compute_error, population)),
        ]
        peer = min(peers, key=lambda run: min(measure_seconds(run) for _ in range(2)))
        compare_speed(
            lambda: fastmeta.minimize(objective, method="ga", population=50, max_evals=5000, rng=0),
            {"evosax": peer},
            2,
            rounds=3,
            note="for 5,000 evaluations",
        )


def iter_mlp_candidates(row_count, seed):
    """Each solver at growing budgets, with the better of two penalties."""
    common = {"hidden_layer_sizes": (10,), "activation": "tanh", "tol": 0, "random_state": seed}
    for alpha in (1e-4, 0.1):
        for iterations in (50, 100, 200, 400, 800):
            yield MLPRegressor(solver="lbfgs", alpha=alpha, max_iter=iterations, **common)
    for passes in (10, 30, 100) if row_count > 1000 else (500, 1500):
        yield MLPRegressor(learning_rate_init=0.01, max_iter=passes, n_iter_no_change=passes, **common)


@pytest.mark.parametrize(("row_count", "seeds"), [(350, 5), (35_000, 1)])
def test_time_to_mlps_best_error(record_metric, row_count, seeds):
    """Each side's fastest setting whose median test error is within 1% of MLPRegressor's best."""
    train, test = simulate_regression(row_count), simulate_regression(5000, seed=1)

    def measure_median_time_and_error(models):
        return np.median(
            [(measure_seconds(lambda m=m: m.fit(*train)), compute_mae(m, *test)) for m in models], axis=0
        )

    peer_results = [
        measure_median_time_and_error(models)
        for models in zip(*(iter_mlp_candidates(row_count, seed) for seed in range(seeds)), strict=True)
    ]
    fastmeta.BP(epochs=1).fit(*train)
    our_results = [
        measure_median_time_and_error(
            [fastmeta.BP(epochs=epochs, random_state=seed) for seed in range(seeds)]
        )
        for epochs in EPOCHS
    ]
    goal = 1.01 * min(error for _, error in peer_results)
    peer_seconds, our_seconds = (
        min((t for t, error in side if error <= goal), default=np.inf) for side in (peer_results, our_results)
    )
    note = f"{our_seconds * 1e3:.3g} ms against {peer_seconds * 1e3:.4g} ms to reach MAE {goal:.4f}"
    record_metric("x MLPRegressor", peer_seconds / our_seconds, 10, note=note)


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame], ids=["array", "frame"])
@pytest.mark.parametrize(
    ("row_count", "input_count", "hidden", "target"),
    [(1, 6, 10, 1), (10**6, 6, 10, 2), (10**6, 13, 33, 2), (50_001, 200, 3, 2)],
)
def test_predict(compare_speed, row_count, input_count, hidden, target, table):
    (X_train, y), X = simulate_regression(300, input_count), simulate_regression(row_count, input_count)[0]
    names = {"columns": [f"x{i}" for i in range(input_count)]} if table is pd.DataFrame else {}
    train, X = (table(X_train, **names), y), table(X, **names)
    with warnings.catch_warnings(action="ignore"):
        model = fastmeta.BP(hidden, epochs=1).fit(*train)
    peer = MLPRegressor(hidden_layer_sizes=(hidden,), activation="tanh", max_iter=1).fit(*train)
    compare_speed(
        lambda: model.predict(X),
        {"MLPRegressor": lambda: peer.predict(X)},
        target,
        rounds=200 if row_count == 1 else 3,
    )
