"""Built-in searches inside ``prange``: bootstrap intervals for the parameters of a robust curve fit.

Each replicate resamples the rows and runs a whole search on its own sample. The data is simulated.
"""

import numpy as np
from numba import njit, prange

from fastmeta import CompiledSearch, kernels

SEED, REPLICATES = 0, 200
TRUE_PARAMETERS = {"amplitude": 80.0, "rate": 0.35, "background": 20.0}


@njit(cache=True)
def compute_absolute_error(parameters, hours, concentrations, row_counts):
    amplitude, rate, background = parameters
    total = 0.0
    for i in range(len(hours)):
        total += row_counts[i] * abs(amplitude * np.exp(-rate * hours[i]) + background - concentrations[i])
    return total


@njit(cache=True, parallel=True)
def run_bootstrap(search, hours, concentrations, estimates):
    for replicate in prange(len(estimates)):
        state, row_counts = kernels.new_state(SEED, np.int64(replicate) + 1), np.zeros(len(hours))
        for _ in range(len(hours)):
            row_counts[int(kernels.uniform(state) * len(hours))] += 1
        result = search.run(replicate, (hours, concentrations, row_counts))
        for j in range(len(result.x)):
            estimates[replicate, j] = result.x[j]


amplitude, rate, background = TRUE_PARAMETERS.values()
hours = np.linspace(0, 12, 60)
concentrations = (
    amplitude * np.exp(-rate * hours) + background + np.random.default_rng(SEED).standard_t(3, 60)
)

search = CompiledSearch(
    compute_absolute_error,
    [(0, 200), (0, 2), (0, 100)],
    "de",
    generations=80,
    example_args=(hours, concentrations, np.ones(len(hours))),
)
estimates = np.empty((REPLICATES, len(TRUE_PARAMETERS)))
run_bootstrap(search, hours, concentrations, estimates)

print(f"95% intervals from {REPLICATES} bootstrap replicates of a simulated decay")
for (name, value), column in zip(TRUE_PARAMETERS.items(), estimates.T, strict=True):
    low, high = np.quantile(column, [0.025, 0.975])
    print(f"{name:11} {low:.3g} to {high:.3g} (true value {value:g})")
