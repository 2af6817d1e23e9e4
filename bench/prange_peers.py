"""The experiment of examples/prange_experiment.py as float64 array code, for NumPy with joblib and for JAX.

A table is a pair (X transposed, y). Each generation is one matrix product, and the gradient is analytic.
"""

import functools
from typing import NamedTuple

import joblib
import numpy as np

MAX_FAIL, MIN_GRADIENT = 6, 1e-6


class Settings(NamedTuple):
    inputs: int
    hidden: int
    population: int
    generations: int
    epochs: int
    crossover: float
    mutation: float

    @property
    def weight_count(self):
        return self.hidden * (self.inputs + 2) + 1


def compute_tanh_by_exp(values):
    """In place. On some CPUs this is twice as fast as ``np.tanh``."""
    np.exp(np.add(values, values, out=values), out=values)
    np.divide(2, np.add(values, 1, out=values), out=values)
    return np.subtract(1, values, out=values)


def run_while_loop(should_continue, take_step, state):
    while should_continue(state):
        state = take_step(state)
    return state


class Experiment:
    """``xp`` is ``numpy`` or ``jax.numpy``, and ``while_loop`` works like ``jax.lax.while_loop``."""

    def __init__(self, xp, while_loop, settings, tables, tanh=None):
        self.xp, self.while_loop, self.settings = xp, while_loop, settings
        self.training, self.validation, self.test = tables
        self.tanh = tanh or xp.tanh

    def split_weights(self, weights):
        hidden, b1 = self.settings.hidden, self.settings.hidden * self.settings.inputs
        W1 = weights[..., :b1].reshape(-1, self.settings.inputs)
        return (
            W1,
            weights[..., b1 : b1 + hidden].reshape(-1, 1),
            weights[..., b1 + hidden : -1],
            weights[..., -1],
        )

    def sum_absolute_errors(self, population, table):
        (X, y), (W1, b1, w2, b2) = table, self.split_weights(population)
        units = self.tanh(W1 @ X + b1).reshape(len(population), self.settings.hidden, -1)
        return abs((w2[:, None] @ units)[:, 0] + b2[:, None] - y).sum(axis=1)

    def compute_residuals(self, weights, table):
        (X, y), (W1, b1, w2, b2) = table, self.split_weights(weights)
        units = self.tanh(W1 @ X + b1)
        return w2 @ units + b2 - y, units, w2

    def compute_validation_error(self, weights):
        residuals = self.compute_residuals(weights, self.validation)[0]
        return residuals @ residuals

    def compute_error_and_gradient(self, weights):
        residuals, units, w2 = self.compute_residuals(weights, self.training)
        deltas = w2[:, None] * residuals * (1 - units * units)
        parts = (deltas @ self.training[0].T).ravel(), deltas.sum(1), units @ residuals, residuals.sum()[None]
        return residuals @ residuals / len(residuals), self.xp.concatenate(parts) * (2 / len(residuals))

    def initialize_nguyen_widrow(self, draws):
        xp, hidden = self.xp, self.settings.hidden
        W1, magnitude = self.split_weights(draws)[0], 1.4 * hidden ** (1 / self.settings.inputs)
        W1 = W1 * (magnitude / xp.linalg.norm(W1, axis=1, keepdims=True))
        b1 = xp.sign(W1[:, 0]) * xp.linspace(-magnitude, magnitude, hidden)
        return xp.concatenate([W1.ravel(), b1, draws[-hidden - 1 :]])

    def evolve_weights(self, population, draws):
        xp, settings = self.xp, self.settings
        columns, previous_rows = xp.arange(settings.weight_count), xp.arange(settings.population) - 1
        next_rows = (previous_rows + 2) % settings.population

        def select_genes(is_selected, draw):
            return columns == xp.where(is_selected, (draw * len(columns)).astype(int), -1)[:, None]

        def run_generation(state):
            generation, population, best, best_cost = state
            u, costs = draws[generation], self.sum_absolute_errors(population, self.training)
            index, wheel = costs.argmin(), (1 / costs).cumsum()
            best = xp.where(costs[index] < best_cost, population[index], best)
            children = population[(wheel[:-1] <= u[0, :, None] * wheel[-1]).sum(axis=1)]
            rates = select_genes(u[1] < settings.crossover, u[2]) * u[3, :, None]
            transfers = rates * (children[previous_rows] - children)
            children = children + transfers - transfers[next_rows]
            decay = (1 - generation / settings.generations) ** 2
            rates = select_genes(u[4] < settings.mutation, u[5]) * (u[6] * decay)[:, None]
            children = children + rates * (xp.where(u[7] < 0.5, 1.0, -1.0)[:, None] - children)
            return generation + 1, children, best, xp.minimum(best_cost, costs[index])

        state = (0, population, population[0], xp.float64(np.inf))
        return self.while_loop(lambda state: state[0] < settings.generations, run_generation, state)[2]

    def train_scg(self, weights):
        xp = self.xp

        def should_continue(state):
            epoch, fail_count, _, _, gradient, *_ = state
            is_moving = gradient @ gradient > MIN_GRADIENT**2
            return (epoch < self.settings.epochs) & (fail_count < MAX_FAIL) & is_moving

        def run_epoch(state):
            epoch, fail_count, weights, error, gradient, p, mu, best, best_error = state
            p_squared, descent = p @ p, -(p @ gradient)
            sigma = 5e-5 / xp.sqrt(p_squared)
            delta = p @ (self.compute_error_and_gradient(weights + sigma * p)[1] - gradient) / sigma
            delta = delta + mu * p_squared
            mu, delta = (
                xp.where(delta <= 0, 2 * (mu - delta / p_squared), mu),
                xp.where(delta <= 0, mu * p_squared - delta, delta),
            )
            trial = weights + descent / delta * p
            trial_error, trial_gradient = self.compute_error_and_gradient(trial)
            gain = 2 * delta * (error - trial_error) / descent**2
            beta = trial_gradient @ (trial_gradient - gradient) / descent * (epoch % len(p) != 0)
            accepted = trial, trial_error, trial_gradient, beta * p - trial_gradient
            weights, error, gradient, p = (
                xp.where(gain >= 0, new, old)
                for new, old in zip(accepted, (weights, error, gradient, p), strict=True)
            )
            mu = xp.where(gain >= 0.75, mu / 4, mu) + (gain < 0.25) * delta * (1 - gain) / (p @ p)
            validation_error = self.compute_validation_error(weights)
            is_best = validation_error < best_error
            fail_count = xp.where(is_best, 0, fail_count + (validation_error > best_error))
            best, best_error = xp.where(is_best, weights, best), xp.minimum(validation_error, best_error)
            return epoch + 1, fail_count, weights, error, gradient, p, mu, best, best_error

        error, gradient = self.compute_error_and_gradient(weights)
        best_error = self.compute_validation_error(weights)
        state = (0, xp.int64(0), weights, error, gradient, -gradient, xp.float64(5e-7), weights, best_error)
        return self.while_loop(should_continue, run_epoch, state)[-2]

    def run_once(self, initial_draws, generation_draws):
        """The sums of absolute test errors after training from Nguyen-Widrow and from evolved weights."""
        random_start = self.initialize_nguyen_widrow(initial_draws[0])
        evolved_start = self.evolve_weights(initial_draws[1:], generation_draws)
        trained = self.xp.stack([self.train_scg(random_start), self.train_scg(evolved_start)])
        return self.sum_absolute_errors(trained, self.test)


def draw_random_numbers(settings, run_count):
    rng = np.random.default_rng(0)
    initial_draws = rng.uniform(-1, 1, (run_count, settings.population + 1, settings.weight_count))
    return initial_draws, rng.random((run_count, settings.generations, 8, settings.population))


def run_numpy(settings, tables, run_count, n_jobs, tanh=compute_tanh_by_exp):
    run_once = joblib.delayed(Experiment(np, run_while_loop, settings, tables, tanh).run_once)
    draws = zip(*draw_random_numbers(settings, run_count), strict=True)
    return np.array(joblib.Parallel(n_jobs)(run_once(*run_draws) for run_draws in draws))


def build_jax_experiment(settings, tables, batch_size):
    """``run(run_count)``, compiled on its first call, with ``vmap`` over ``batch_size`` runs at a time."""
    import jax

    jax.config.update("jax_enable_x64", True)
    experiment = Experiment(jax.numpy, jax.lax.while_loop, settings, jax.device_put(tables))
    run_all = jax.jit(
        functools.partial(jax.lax.map, lambda draws: experiment.run_once(*draws), batch_size=batch_size)
    )
    return lambda run_count: np.asarray(run_all(draw_random_numbers(settings, run_count)))
