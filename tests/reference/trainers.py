"""Each trainer as a generator of the weights after each epoch."""

import itertools

import numpy as np


def iterate_gd(problem, w):
    while True:
        w = w - 0.01 * problem.compute_gradient(w)
        yield w


def iterate_gdm(problem, w):
    v = -0.01 * problem.compute_gradient(w)
    while True:
        v = 0.9 * v - 0.1 * 0.01 * problem.compute_gradient(w)
        w = w + v
        yield w


def iterate_gdx(problem, w):
    learning_rate = 0.01
    v = -learning_rate * problem.compute_gradient(w)
    while True:
        v = 0.9 * v - 0.1 * learning_rate * problem.compute_gradient(w)
        before, after = problem.compute_error(w), problem.compute_error(w + v)
        if after > 1.04 * before:
            learning_rate *= 0.7
            v = -learning_rate * problem.compute_gradient(w)
        else:
            w, learning_rate = w + v, learning_rate * (1.05 if after < before else 1)
        yield w


def iterate_rp(problem, w):
    step, previous = np.full(len(w), 0.07), problem.compute_gradient(w)
    while True:
        g = problem.compute_gradient(w)
        step = np.minimum(50, step * np.select([g * previous > 0, g * previous < 0], [1.2, 0.5], 1))
        w, previous = w - step * np.sign(g), g
        yield w


def iterate_scg(problem, w):
    r = p = -problem.compute_gradient(w)
    lam, lam_bar, rejected = 5e-7, 0.0, False
    for k in itertools.count(1):
        if not rejected:
            s = 5e-5 / np.linalg.norm(p)
            delta = p @ (problem.compute_gradient(w + s * p) - problem.compute_gradient(w)) / s
        delta += (lam - lam_bar) * (p @ p)
        if delta <= 0:
            lam, delta = 2 * (lam - delta / (p @ p)), lam * (p @ p) - delta
        m = p @ r
        gain = 2 * delta * (problem.compute_error(w) - problem.compute_error(w + m / delta * p)) / m**2
        rejected = gain < 0
        if rejected:
            lam_bar = lam
        else:
            w = w + m / delta * p
            new_r, lam_bar = -problem.compute_gradient(w), 0.0
            p = new_r if k % len(w) == 1 else new_r + p * (new_r @ (new_r - r)) / m
            r, lam = new_r, lam / 4 if gain >= 0.75 else lam
        if gain < 0.25:
            lam += delta * (1 - gain) / (p @ p)
        yield w


def iterate_lm(problem, w):
    mu, identity = 1e-3, np.eye(len(w))
    while True:
        J = problem.compute_jacobian(w)
        while True:
            trial = w - np.linalg.solve(
                J.T @ J / len(J) + (mu + problem.weight_decay) * identity, problem.compute_gradient(w) / 2
            )
            if problem.compute_error(trial) < problem.compute_error(w):
                w, mu = trial, max(mu / 10, 1e-20)
                break
            mu *= 10
        yield w


def iterate_br(problem, w):
    mu, penalty, gamma, identity = 1.0, 0.005, min(len(w), problem.Y.size) / 2, np.eye(len(w))
    for epoch in itertools.count():
        J, e = problem.compute_jacobian(w), problem.compute_residuals(w)
        beta = (len(e) - gamma) / (2 * e @ e)
        penalty = min(gamma / (w @ w) / beta, 2 * penalty) if epoch else penalty
        alpha = penalty * beta
        while True:
            trial = w - np.linalg.solve(beta * J.T @ J + (alpha + mu) * identity, beta * J.T @ e + alpha * w)
            if (
                beta * np.sum(problem.compute_residuals(trial) ** 2) + alpha * trial @ trial
                < beta * e @ e + alpha * w @ w
            ):
                w, mu = trial, max(mu / 10, 1e-20)
                break
            mu *= 10
        J = problem.compute_jacobian(w)
        gamma = len(w) - alpha * np.trace(np.linalg.inv(beta * J.T @ J + alpha * identity))
        yield w


def iterate_line_directions(name, problem, path):
    """Yield the direction that a line-search trainer must take from each point of ``path``."""
    gradients = [problem.compute_gradient(w) for w in path]
    size = len(path[0])
    p, inverse = -gradients[0], np.eye(size)
    yield p
    for k, (old, g) in enumerate(itertools.pairwise(gradients), 1):
        if name == "bfg":
            s, y = path[k] - path[k - 1], g - old
            left = np.eye(size) - np.outer(s, y) / (s @ y)
            inverse = left @ inverse @ left.T + np.outer(s, s) / (s @ y)
            p = -inverse @ g
        else:
            p = -g + p * (g @ g if name == "cgf" else g @ (g - old)) / (old @ old)
            p = -g if k % size == 0 or p @ g >= 0 else p
        yield p


TRAINERS = {
    "gd": iterate_gd,
    "gdm": iterate_gdm,
    "gdx": iterate_gdx,
    "rp": iterate_rp,
    "scg": iterate_scg,
    "lm": iterate_lm,
    "br": iterate_br,
}
