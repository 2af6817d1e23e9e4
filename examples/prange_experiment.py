"""A compiled experiment on the public kernels: does a genetic search find better initial weights?

Each run evolves initial weights and trains from the best. It also trains from Nguyen-Widrow weights, as the
control. ``prange`` distributes the runs over the cores. The data is a simulated city. With ``cache=True``,
only the first execution compiles this file.
"""

import numpy as np
from numba import njit, prange

from fastmeta import MapMinMax, air, kernels

SEED, RUNS, POPULATION, GENERATIONS, EPOCHS = 0, 32, 20, 50, 100
CROSSOVER, MUTATION = 0.4, 0.2
train = kernels.trainer("scg")


@njit(cache=True)
def copy_vector(source, target):
    # A loop compiles much faster than ``target[:] = source``.
    for i in range(len(target)):
        target[i] = source[i]


@njit(cache=True)
def evolve_weights(best, net, table, state):
    """Fill ``best`` with the best weights that a genetic algorithm finds within ±1."""
    lower, upper, best_cost = np.full(len(best), -1.0), np.full(len(best), 1.0), np.inf
    population, children = np.empty((POPULATION, len(best))), np.empty((POPULATION, len(best)))
    costs = np.empty(POPULATION)
    fitness_values = np.empty(POPULATION)
    parents = np.empty(POPULATION, np.int64)
    for row in population:
        for i in range(len(row)):
            row[i] = 2 * kernels.uniform(state) - 1
    for generation in range(GENERATIONS):
        kernels.population_error(population, net, table, False, costs)
        kernels.fitness(costs, fitness_values)
        kernels.roulette(state, fitness_values, parents)
        for i in range(POPULATION):
            copy_vector(population[parents[i]], children[i])
            if costs[i] < best_cost:
                best_cost = costs[i]
                copy_vector(population[i], best)
        population, children = children, population
        for i in range(POPULATION):
            if kernels.uniform(state) < CROSSOVER:
                kernels.arithmetic_crossover(state, population[i], population[i - 1])
            if kernels.uniform(state) < MUTATION:
                kernels.nonuniform_mutation(state, population[i], lower, upper, generation / GENERATIONS)


@njit(cache=True, parallel=True)
def run_experiment(net, training, validation, test, low, high, initial_weights, errors):
    """Fill each run's two ``errors``: the sums of absolute test errors from its ``initial_weights``."""
    for run in prange(len(initial_weights)):
        # A stream for each run makes the result the same on any number of threads.
        state = kernels.new_state(SEED, np.int64(run))
        kernels.nguyen_widrow(initial_weights[run, 0], net, low, high, state)
        evolve_weights(initial_weights[run, 1], net, training, state)
        for weights in initial_weights[run]:
            train(weights, net, training, validation, EPOCHS)
        kernels.population_error(initial_weights[run], net, test, False, errors[run])


task = air.tasks.next_day(air.simulated_city(days=601), inputs=["aqi", *air.POLLUTANTS, "wind_speed"])
X, Y = task.X.to_numpy(), task.y.to_numpy()[:, None]
row_ranges = training, validation, test = slice(0, 360), slice(360, 420), slice(420, None)
x_scaler, y_scaler = MapMinMax().fit(X[training]), MapMinMax().fit(Y[training])
tables = [kernels.pack(x_scaler.transform(X[rows]), y_scaler.transform(Y[rows])) for rows in row_ranges]

net = kernels.Net(inputs=X.shape[1], hidden=6, outputs=1, activation=kernels.TANSIG)
initial_weights, errors = np.empty((RUNS, 2, kernels.weight_count(net))), np.empty((RUNS, 2))
run_experiment(net, *tables, -np.ones(net.inputs), np.ones(net.inputs), initial_weights, errors)
errors /= len(Y[test]) * y_scaler.scale_

print(f"Test MAE of the next day's AQI in a simulated city, over {RUNS} runs")
for name, column in zip(("Random start", "Evolved start"), errors.T, strict=True):
    print(f"{name:14} {column.mean():.2f} ± {column.std(ddof=1):.2f}")
print(f"{'Persistence':14} {(task.y - task.X['aqi'])[test].abs().mean():.2f}")
