"""Your own optimizer is a class with ask and tell. It runs wherever the built-in ones do."""

import numpy as np

import fastmeta
from fastmeta import air, objectives


class GaussianSearch:
    """Samples around the best point so far, with a step size that decays to a thousandth of the range."""

    def __init__(self, bounds, population, generations, rng):
        self.rng, self.shape = rng, (population, len(bounds))
        self.best, self.best_cost = rng.uniform(*bounds.T), np.inf
        self.step_size, self.decay = 0.3 * np.ptp(bounds, axis=1), 0.003 ** (1 / generations)

    def ask(self):
        return self.best + self.step_size * self.rng.standard_normal(self.shape)

    def tell(self, candidates, costs):
        if costs.min() < self.best_cost:
            self.best, self.best_cost = candidates[costs.argmin()], costs.min()
        self.step_size *= self.decay


result = fastmeta.minimize(objectives.classic("ackley", dim=10, shift=True), method=GaussianSearch, rng=0)
print(f"Ackley's function: {result.fun:.3g} after {result.nfev} evaluations")

print(fastmeta.benchmark([GaussianSearch, "gwo"], ["F1", "F9"], dim=10, runs=5, random_state=0))

city = air.simulated_city(days=300)
X, y = city[list(air.POLLUTANTS)], city["aqi"]
model = fastmeta.BP(search=GaussianSearch, random_state=0).fit(X[:200], y[:200])
print(f"A network that it initialized, on a simulated city: R2 = {model.score(X[200:], y[200:]):.3f}")
