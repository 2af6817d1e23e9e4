"""The swarm methods, one member at a time as in their reference code. Each evaluates every trial."""

import numpy as np


def _initialize_population(objective, lower, upper, n, rng):
    x = rng.draw_population(n, lower, upper)
    return x, np.array([objective(row) for row in x])


def run_random(objective, lower, upper, n, generations, rng):
    for _ in range(generations + 1):
        _initialize_population(objective, lower, upper, n, rng)


def run_dbo(
    objective, lower, upper, n, generations, rng, cuts=(6, 12, 19), constants=(0.9, 0.3, 0.1, 0.1, 0.5)
):
    p_roll, light, k, p_reverse, S = constants
    x, fx = _initialize_population(objective, lower, upper, n, rng)
    p, fp, q, d = x.copy(), fx.copy(), x.copy(), len(lower)
    g, fg = x[fx.argmin()].copy(), fx.min()
    role_starts = [int(n * cut / 30 + 0.5) for cut in cuts]

    def evaluate_trial(i, trial):
        x[i] = np.clip(trial, lower, upper)
        fx[i] = objective(x[i])

    for t in range(1, generations + 1):
        R, w, is_rolling = 1 - t / generations, x[fx.argmax()].copy(), rng.draw_uniform() < p_roll
        for i in range(role_starts[0]):
            if is_rolling:
                evaluate_trial(
                    i, p[i] + light * abs(p[i] - w) + k * (-1 if rng.draw_uniform() < p_reverse else 1) * q[i]
                )
            else:
                evaluate_trial(i, p[i] + np.tan((rng.draw_integer(180) + 1) * np.pi / 180) * abs(p[i] - q[i]))
        b = x[fx.argmin()].copy()
        low, high = np.clip(b * (1 - R), lower, upper), np.clip(b * (1 + R), lower, upper)
        for i in range(role_starts[0], role_starts[1]):
            U, V = rng.draw_split_uniform(2, d)
            evaluate_trial(i, np.minimum(np.maximum(b + U * (p[i] - low) + V * (p[i] - high), low), high))
        low, high = np.clip(g * (1 - R), lower, upper), np.clip(g * (1 + R), lower, upper)
        for i in range(role_starts[1], role_starts[2]):
            evaluate_trial(i, p[i] + rng.draw_normal() * (p[i] - low) + rng.draw_uniform(d) * (p[i] - high))
        for i in range(role_starts[2], n):
            evaluate_trial(i, g + S * rng.draw_normal(d) * (abs(p[i] - b) + abs(p[i] - g)))
        q, better = p.copy(), fx < fp
        p[better], fp[better] = x[better], fx[better]
        if fp.min() < fg:
            g, fg = p[fp.argmin()].copy(), fp.min()


def run_gwo(objective, lower, upper, n, generations, rng):
    x, leaders, leader_costs = rng.draw_population(n, lower, upper), np.zeros((3, len(lower))), [np.inf] * 3
    for t in range(generations + 1):
        x = np.clip(x, lower, upper)
        for wolf in x:
            cost = objective(wolf)
            if cost < leader_costs[0]:
                leader_costs[0], leaders[0] = cost, wolf
            if leader_costs[0] < cost < leader_costs[1]:
                leader_costs[1], leaders[1] = cost, wolf
            if leader_costs[1] < cost < leader_costs[2]:
                leader_costs[2], leaders[2] = cost, wolf
        a = 2 - 2 * t / generations
        for i in range(n):
            draws = rng.draw_split_uniform(3, 2 * len(lower))
            A, C = 2 * a * draws[:, ::2] - a, 2 * draws[:, 1::2]
            x[i] = (leaders - A * abs(C * leaders - x[i])).mean(axis=0)


def run_woa(objective, lower, upper, n, generations, rng):
    x, g, fg = rng.draw_population(n, lower, upper), None, np.inf
    for t in range(generations + 1):
        x = np.clip(x, lower, upper)
        for whale in x:
            if (cost := objective(whale)) < fg:
                g, fg = whale.copy(), cost
        a = 2 - 2 * t / generations
        for i in range(n):
            A, C, phase, is_spiral = (
                2 * a * rng.draw_uniform() - a,
                2 * rng.draw_uniform(),
                1 - (2 + t / generations) * rng.draw_uniform(),
                rng.draw_uniform() >= 0.5,
            )
            for j in range(len(lower)):
                if is_spiral:
                    x[i, j] = g[j] + abs(g[j] - x[i, j]) * np.exp(phase) * np.cos(2 * np.pi * phase)
                else:
                    other = g[j] if abs(A) < 1 else x[rng.draw_integer(n), j]
                    x[i, j] = other - A * abs(C * other - x[i, j])


def run_ssa(objective, lower, upper, n, generations, rng, PD=0.2, scouts=20, ST=0.8):
    x, fx = _initialize_population(objective, lower, upper, n, rng)
    p, fp, d, producers, permutation = x.copy(), fx.copy(), len(lower), round(PD * n), list(range(n))
    g, fg = x[fx.argmin()].copy(), fx.min()

    def evaluate_trial(member, trial):
        x[member] = np.clip(trial, lower, upper)
        fx[member] = objective(x[member])

    for _ in range(generations):
        ranked = list(enumerate(np.argsort(fp, kind="stable"), start=1))
        w, fw, is_safe = x[fp.argmax()].copy(), fp.max(), rng.draw_uniform() < ST
        for i, member in ranked[:producers]:
            evaluate_trial(
                member,
                p[member] * np.exp(-i / (rng.draw_uniform() * generations))
                if is_safe
                else p[member] + rng.draw_normal(),
            )
        b = x[fx.argmin()].copy()
        for i, member in ranked[producers:]:
            if i > n / 2:
                evaluate_trial(member, rng.draw_normal() * np.exp((w - p[member]) / i**2))
            else:
                evaluate_trial(
                    member, b + np.mean(np.where(rng.draw_uniform(d) < 0.5, -1, 1) * abs(p[member] - b))
                )
        for k in range(min(scouts, n)):
            swap_index = k + rng.draw_integer(n - k)
            permutation[k], permutation[swap_index] = permutation[swap_index], permutation[k]
            member = permutation[k]
            if fp[member] > fg:
                evaluate_trial(member, g + rng.draw_normal(d) * abs(p[member] - g))
            else:
                evaluate_trial(
                    member,
                    p[member] + (2 * rng.draw_uniform() - 1) * abs(p[member] - w) / (fp[member] - fw + 1e-50),
                )
        better = fx < fp
        p[better], fp[better] = x[better], fx[better]
        if fp.min() < fg:
            g, fg = p[fp.argmin()].copy(), fp.min()


def run_ngo(objective, lower, upper, n, generations, rng):
    x, fx = _initialize_population(objective, lower, upper, n, rng)

    def evaluate_trial(i, trial):
        trial = np.clip(trial, lower, upper)
        if (cost := objective(trial)) < fx[i]:
            x[i], fx[i] = trial, cost

    for t in range(1, generations + 1):
        for i in range(n):
            prey, intensity, U = rng.draw_integer(n), 1 + rng.draw_integer(2), rng.draw_uniform(len(lower))
            evaluate_trial(i, x[i] + U * (x[prey] - intensity * x[i] if fx[prey] < fx[i] else x[i] - x[prey]))
            evaluate_trial(
                i, x[i] * (1 + 0.02 * (1 - t / generations) * (2 * rng.draw_uniform(len(lower)) - 1))
            )


def run_pso(objective, lower, upper, n, generations, rng):
    x, fp = _initialize_population(objective, lower, upper, n, rng)
    p, v = x.copy(), np.zeros_like(x)
    for _ in range(generations):
        lowest_first = rng.draw_split_uniform(4, (x.size + 1) // 2)[::-1].T.ravel()
        U, V = lowest_first[: 2 * x.size].reshape(-1, 2).T.reshape(2, *x.shape)
        v = 0.7298 * v + 1.49618 * U * (p - x) + 1.49618 * V * (p[fp.argmin()] - x)
        unclipped, x = x + v, np.clip(x + v, lower, upper)
        v[unclipped != x] *= -0.5
        fx = np.array([objective(row) for row in x])
        p[fx < fp], fp = x[fx < fp], np.minimum(fx, fp)
