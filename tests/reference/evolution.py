"""The genetic, ant-colony and evolution methods in plain NumPy, for positive costs."""

import numpy as np


def _evaluate_rows(objective, rows):
    return np.array([objective(row) for row in rows])


def draw_roulette(weights, rng):
    return int(np.searchsorted(np.cumsum(weights), rng.draw_uniform() * np.sum(weights), side="right"))


def apply_crossover(a, b, rng):
    j, c = rng.draw_integer(len(a)), rng.draw_uniform()
    a[j], b[j] = a[j] + c * (b[j] - a[j]), b[j] + c * (a[j] - b[j])


def apply_mutation(a, lower, upper, progress, rng):
    j = rng.draw_integer(len(a))
    a[j] += (
        ((upper[j] if rng.draw_uniform() < 0.5 else lower[j]) - a[j])
        * rng.draw_uniform()
        * (1 - progress)
        * (1 - progress)
    )


def run_ga(objective, lower, upper, n, generations, rng):
    x = rng.draw_population(n, lower, upper)
    fx = _evaluate_rows(objective, x)
    best, best_cost = x[fx.argmin()].copy(), fx.min()
    for t in range(1, generations + 1):
        chosen, modified = [draw_roulette(1 / fx, rng) for _ in range(n)], set()
        x, fx = x[chosen], fx[chosen]
        for _ in range(n):
            if rng.draw_uniform() < 0.4:
                a, b = rng.draw_integer(n), rng.draw_integer(n)
                apply_crossover(x[a], x[b], rng)
                modified |= {a, b}
        for i in range(n):
            if rng.draw_uniform() < 0.2:
                apply_mutation(x[i], lower, upper, t / generations, rng)
                modified.add(i)
        for i in sorted(modified) or [n - 1]:
            fx[i] = objective(x[i])
        if fx.min() < best_cost:
            best, best_cost = x[fx.argmin()].copy(), fx.min()
        x[fx.argmax()], fx[fx.argmax()] = best, best_cost


def run_aco(objective, lower, upper, n, generations, rng, hybrid=False):
    sets = lower[:, None] + rng.draw_uniform(len(lower), 20) * (upper - lower)[:, None]
    tau = np.ones_like(sets)
    for t in range(generations + 1):
        picks = np.array([[draw_roulette(row, rng) for _ in range(n)] for row in tau])
        ants = np.take_along_axis(sets, picks, axis=1).T.copy()
        E = _evaluate_rows(objective, ants)
        if (
            hybrid
            and t > 0
            and (above_median := [i for i in np.argsort(E, kind="stable") if E[i] > np.median(E)])
        ):
            parents = ants[[draw_roulette(1 / E, rng) for _ in range(n // 2 * 2)]]
            for i, child, second_parent in zip(above_median, parents[::2], parents[1::2], strict=False):
                if rng.draw_uniform() < 0.4:
                    apply_crossover(child, second_parent, rng)
                if rng.draw_uniform() < 0.2:
                    apply_mutation(child, lower, upper, t / generations, rng)
                if (cost := objective(child)) < E[i]:
                    on_grid = sets == child[:, None]
                    ants[i], E[i], picks[:, i] = child, cost, np.where(on_grid.any(1), on_grid.argmax(1), -1)
        tau *= 1 - 0.3
        for j, i in np.argwhere(picks >= 0):
            tau[j, picks[j, i]] += E.min() / E[i]
        for j, i in np.argwhere(picks < 0):
            replaced = tau[j].argmin()
            sets[j, replaced], tau[j, replaced] = ants[i, j], tau[j].mean() + E.min() / E[i]


def run_gaaco(*arguments):
    run_aco(*arguments, hybrid=True)


def run_acor(objective, lower, upper, k, generations, rng):
    s = rng.draw_population(k, lower, upper)
    fs, weights = _evaluate_rows(objective, s), np.exp(-(np.arange(k) ** 2) / (2 * 0.1**2 * k**2))
    for _ in range(generations * ((k + 1) // 2)):
        kept = np.argsort(fs, kind="stable")[:k]
        s, fs = s[kept], fs[kept]
        centers = [s[draw_roulette(weights, rng)] for _ in range(2)]
        ants = np.clip(
            [g + rng.draw_normal(len(lower)) * 0.85 * abs(s - g).sum(axis=0) / (k - 1) for g in centers],
            lower,
            upper,
        )
        s, fs = np.vstack([s, ants]), np.append(fs, _evaluate_rows(objective, ants))


def _apply_binomial_crossover(parent, mutant, rate, rng):
    forced_index = rng.draw_integer(len(parent))
    return np.where(
        (rng.draw_uniform(len(parent)) < rate) | (np.arange(len(parent)) == forced_index), mutant, parent
    )


def run_de(objective, lower, upper, n, generations, rng):
    x = rng.draw_population(n, lower, upper)
    fx = _evaluate_rows(objective, x)
    for _ in range(generations):
        trials = np.empty_like(x)
        for i in range(n):
            a = rng.draw_integer(n, [i])
            b = rng.draw_integer(n, [i, a])
            c = rng.draw_integer(n, [i, a, b])
            trials[i] = np.clip(
                _apply_binomial_crossover(x[i], x[a] + 0.5 * (x[b] - x[c]), 0.9, rng), lower, upper
            )
        costs = _evaluate_rows(objective, trials)
        x[costs <= fx], fx = trials[costs <= fx], np.minimum(costs, fx)


def run_lshade(objective, lower, upper, initial_size, generations, rng):
    budget = _plan_reduction_budget(initial_size, generations)
    x = rng.draw_population(initial_size, lower, upper)
    fx, nfev, archive, memory, slot = _evaluate_rows(objective, x), initial_size, [], np.full((6, 2), 0.5), 0
    for _ in range(generations):
        n = int(initial_size + (4 - initial_size) * min(1, nfev / budget) + 0.5)
        kept = np.argsort(fx, kind="stable")[:n]
        x, fx, capacity = x[kept], fx[kept], int(2.6 * n + 0.5)
        while len(archive) > capacity:
            archive[rng.draw_integer(len(archive))] = archive[-1]
            archive.pop()
        trials, rates, pool = np.empty_like(x), np.zeros((n, 2)), [*x, *archive]
        for i in range(n):
            mean_F, mean_CR = memory[rng.draw_integer(6)]
            CR = np.clip(mean_CR + 0.1 * rng.draw_normal(), 0, 1)
            while (F := min(mean_F + 0.1 * np.tan(np.pi * (rng.draw_uniform() - 0.5)), 1)) <= 0:
                pass
            elite, a = rng.draw_integer(max(2, int(0.11 * n + 0.5))), rng.draw_integer(n, [i])
            v = x[i] + F * (x[elite] - x[i]) + F * (x[a] - pool[rng.draw_integer(len(pool), [i, a])])
            v = np.where(v < lower, (lower + x[i]) / 2, np.where(v > upper, (upper + x[i]) / 2, v))
            trials[i], rates[i] = _apply_binomial_crossover(x[i], v, CR, rng), (F, CR)
        costs, nfev = _evaluate_rows(objective, trials), nfev + n
        if (gains := np.maximum(fx - costs, 0)).any():
            memory[slot], slot = gains @ rates**2 / (gains @ rates), (slot + 1) % 6
        for i in np.flatnonzero(gains):
            if len(archive) < capacity:
                archive.append(x[i].copy())
            else:
                archive[rng.draw_integer(capacity)] = x[i].copy()
        x[costs <= fx], fx = trials[costs <= fx], np.minimum(costs, fx)


def _plan_reduction_budget(initial_size, generations):
    return initial_size + int(np.ceil(generations * (initial_size - 4) / np.log(initial_size / 4)))


def run_jso(objective, lower, upper, initial_size, generations, rng):
    budget, x = (
        _plan_reduction_budget(initial_size, generations),
        rng.draw_population(initial_size, lower, upper),
    )
    fx, nfev, archive, memory, slot = (
        _evaluate_rows(objective, x),
        initial_size,
        [],
        np.tile([0.3, 0.8], (5, 1)),
        0,
    )
    for _ in range(generations):
        t = min(1, nfev / budget)
        n = int(initial_size + (4 - initial_size) * t + 0.5)
        kept = np.argsort(fx, kind="stable")[:n]
        x, fx, memory[4] = x[kept], fx[kept], 0.9
        while len(archive) > n:
            archive[rng.draw_integer(len(archive))] = archive[-1]
            archive.pop()
        trials, rates, pool = np.empty_like(x), np.zeros((n, 2)), [*x, *archive]
        for i in range(n):
            mean_F, mean_CR = memory[rng.draw_integer(5)]
            CR = np.clip(mean_CR + 0.1 * rng.draw_normal(), 0, 1)
            CR = max(CR, np.select([t < 0.25, t < 0.5], [0.7, 0.6]))
            while (F := min(mean_F + 0.1 * np.tan(np.pi * (rng.draw_uniform() - 0.5)), 1)) <= 0:
                pass
            F = min(F, 0.7) if t < 0.6 else F
            Fw = F * np.select([t < 0.2, t < 0.4], [0.7, 0.8], 1.2)
            elite = rng.draw_integer(max(2, int(0.25 * (1 - t / 2) * n + 0.5)), [i] if t < 0.5 else [])
            a = rng.draw_integer(n, [i])
            v = x[i] + Fw * (x[elite] - x[i]) + F * (x[a] - pool[rng.draw_integer(len(pool), [i, a])])
            v = np.where(v < lower, (lower + x[i]) / 2, np.where(v > upper, (upper + x[i]) / 2, v))
            trials[i], rates[i] = _apply_binomial_crossover(x[i], v, CR, rng), (F, CR)
        costs, nfev = _evaluate_rows(objective, trials), nfev + n
        if (gains := np.maximum(fx - costs, 0)).any():
            memory[slot], slot = (memory[slot] + gains @ rates**2 / (gains @ rates)) / 2, (slot + 1) % 5
        for i in np.flatnonzero(gains):
            if len(archive) < n:
                archive.append(x[i].copy())
            else:
                archive[rng.draw_integer(n)] = x[i].copy()
        x[costs <= fx], fx = trials[costs <= fx], np.minimum(costs, fx)


def run_lsrtde(objective, lower, upper, initial_size, generations, rng):
    budget, x = (
        _plan_reduction_budget(initial_size, generations),
        rng.draw_population(initial_size, lower, upper),
    )
    fx, nfev, success_rate, memory, slot, ring_index = (
        _evaluate_rows(objective, x),
        initial_size,
        0.5,
        np.ones(5),
        0,
        0,
    )
    top = list(zip(fx, x.copy(), strict=True))
    for _ in range(generations):
        n = int(initial_size + (4 - initial_size) * min(1, nfev / budget) + 0.5)
        kept = np.sort(np.argsort(fx, kind="stable")[:n])
        x, fx, top, ring_index = x[kept], fx[kept], sorted(top, key=lambda pair: pair[0])[:n], ring_index % n
        order, trials, successes = np.argsort(fx, kind="stable"), [], []
        for i in range(n):
            target = rng.draw_integer(n)
            elite = rng.draw_integer(max(2, int(0.7 * n * np.exp(-7 * success_rate))))
            a, b = draw_roulette(np.exp(-3 * np.arange(n) / n), rng), rng.draw_integer(n, [elite])
            F = 0.4 + 0.25 * np.tanh(5 * success_rate) + 0.02 * rng.draw_normal()
            CR = np.clip(memory[rng.draw_integer(5)] + 0.05 * rng.draw_normal(), 0, 1)
            v = x[target] + F * (top[elite][1] - x[target]) + F * (x[order[a]] - top[b][1])
            for j in np.flatnonzero((v < lower) | (v > upper)):
                v[j] = lower[j] + rng.draw_uniform() * (upper[j] - lower[j])
            is_mutant = _apply_binomial_crossover(np.zeros(len(v)), np.ones(len(v)), CR, rng)
            trials.append((target, np.where(is_mutant, v, x[target]), is_mutant.mean()))
            while trials and (i % 16 == 15 or i == n - 1):
                target, trial, actual_CR = trials.pop(0)
                if (cost := objective(trial)) <= fx[target]:
                    successes.append((fx[target] - cost, actual_CR))
                    top.append((cost, trial))
                    x[ring_index], fx[ring_index], ring_index = trial, cost, (ring_index + 1) % n
        nfev, success_rate = nfev + n, len(successes) / n
        gains, rates = np.reshape(successes, (-1, 2)).T
        if gains.any():
            memory[slot], slot = (memory[slot] + gains @ rates**2 / (gains @ rates)) / 2, (slot + 1) % 5


def _reflect_into_bounds(x, lower, upper, integer_count):
    a = np.where(np.arange(len(lower)) < integer_count, 1e-30, 0.05 * (upper - lower))
    while ((x < lower - a) | (x > upper + a)).any():
        x = np.where(x < lower - a, 2 * (lower - a) - x, np.where(x > upper + a, 2 * (upper + a) - x, x))
    near_lo, near_hi = lower + (x - lower + a) ** 2 / (4 * a), upper - (x - upper - a) ** 2 / (4 * a)
    return np.where(x < lower + a, near_lo, np.where(x > upper - a, near_hi, x))


def run_cmaes(objective, lower, upper, size, generations, rng, diagonal=False, integer_count=0):
    """Hansen's tutorial with mirrored samples, up to the first restart. Integer variables come first."""
    x, n, mu = rng.draw_population(size, lower, upper), len(lower), size // 2
    m, sigma, C, A, p_c, p_s = x[_evaluate_rows(objective, x).argmin()], 0.3, np.eye(n), np.eye(n), 0, 0
    rng.draw_uniform(n)  # the mean that a restart would have taken
    w = np.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    mu_eff, mu_neg = (part.sum() ** 2 / (part**2).sum() for part in (w[:mu], w[mu:]))
    rate_factor = (n + 2) / 3 if diagonal else 1
    c_1 = rate_factor * 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, rate_factor * 2 * (0.25 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff))
    c_c, c_s = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n), (mu_eff + 2) / (n + mu_eff + 5)
    d_s, chi = (
        1 + 2 * max(0, np.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_s,
        n**0.5 * (1 - 1 / 4 / n + 1 / 21 / n**2),
    )
    alpha = min(1 + c_1 / c_mu, 1 + 2 * mu_neg / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    w = np.concatenate([w[:mu] / w[:mu].sum(), -alpha * w[mu:] / w[mu:].sum()])
    mirrored = np.eye(size) - (1 - np.eye(size)) * 2 * mu / (size * (size - 1))  # covariance of ranked draws
    variance = w[:mu] @ mirrored[:mu, :mu] @ w[:mu]
    for g in range(1, generations + 1):
        half = (A @ rng.draw_normal(n, size - mu)).T
        y = np.vstack([half, -half[:mu][::-1]])
        for j in range(integer_count):
            sample = m[j] + sigma * (upper - lower)[j] * y[:, j]
            y += np.outer((np.rint(sample) - sample) / (sigma * (upper - lower)[j]), A[:, j] / A[j, j])
        y = y[
            np.argsort(
                _evaluate_rows(
                    objective,
                    _reflect_into_bounds(m + sigma * (upper - lower) * y, lower, upper, integer_count),
                ),
                kind="stable",
            )
        ]
        step, z = w[:mu] @ y[:mu], np.linalg.solve(A, y.T).T
        m = m + sigma * (upper - lower) * step
        p_s = (1 - c_s) * p_s + np.sqrt(c_s * (2 - c_s) / variance) * np.linalg.solve(A, step)
        h = np.linalg.norm(p_s) / np.sqrt(1 - (1 - c_s) ** (2 * g)) < (1.4 + 2 / (n + 1)) * chi
        p_c = (1 - c_c) * p_c + h * np.sqrt(c_c * (2 - c_c) * mu_eff) * step
        active = np.where(w >= 0, w, w * n / (z**2).sum(axis=1))
        C = (1 + c_1 * (1 - h) * c_c * (2 - c_c) - c_1 - c_mu * w.sum()) * C + c_1 * np.outer(p_c, p_c)
        C += c_mu * (y.T * active) @ y
        C = np.diag(np.diag(C)) if diagonal else C
        sigma *= np.exp(min(1, c_s / d_s * (np.linalg.norm(p_s) / chi - 1)))
        for j in range(integer_count):
            t = 2 * np.log(20 * integer_count)
            C[j, j] = max(
                C[j, j], (0.5 / (sigma * (upper - lower)[j])) ** 2 / (t - np.log(2 * np.pi * (t - 3)))
            )
        sigma = min(sigma, 0.5 / np.sqrt(np.diag(C).max()))
        if diagonal or g % max(1, int(0.5 / (n * (c_1 + c_mu)))) == 0:
            A = np.linalg.cholesky(C)


run_auto = run_cmaes  # with a limit on the generations
