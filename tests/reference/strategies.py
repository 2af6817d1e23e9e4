"""The initializers and operators of a variant, as papers write them, on the package's random numbers."""

import math

import numpy as np
from scipy import integrate, optimize, stats
from scipy.stats import qmc


def iterate_map(step, n, d, rng):
    orbit = [rng.draw_uniform()]
    for _ in range(n * d):
        orbit.append(step(orbit[-1]))
    return np.reshape(orbit[1:], (n, d))


def sample_tent(n, d, rng, alpha=0.7):
    return iterate_map(lambda z: z / alpha if z < alpha else (1 - z) / (1 - alpha), n, d, rng)


def sample_logistic(n, d, rng, mu=4):
    return iterate_map(lambda z: mu * z * (1 - z), n, d, rng)


def sample_circle(n, d, rng, a=0.5, b=0.2):
    return iterate_map(lambda z: (z + b - a / (2 * np.pi) * math.sin(2 * np.pi * z)) % 1, n, d, rng)


def sample_good_point_set(n, d, rng):
    p = next(p for p in range(2, 999) if (p - 3) / 2 >= d and all(p % k for k in range(2, p)))
    return np.outer(np.arange(1, n + 1), 2 * np.cos(2 * np.pi * np.arange(1, d + 1) / p)) % 1


def sample_sobol(n, d, rng):
    integers = (qmc.Sobol(d, scramble=False).random(64)[:n] * 2**30).astype(int)
    return (integers ^ [rng.draw_integer(2**30) for _ in range(d)]) / 2**30


def sample_latin_hypercube(n, d, rng):
    columns = [[] for _ in range(d)]
    for column in columns:
        for i in range(n):
            row = rng.draw_integer(i + 1)
            column.append((i + rng.draw_uniform()) / n)
            column[i], column[row] = column[row], column[i]
    return np.transpose(columns)


def compute_mantegna_sigma(beta):
    ratio = math.gamma(1 + beta) * np.sin(np.pi * beta / 2) / (math.gamma((1 + beta) / 2) * beta)
    return (ratio / 2 ** ((beta - 1) / 2)) ** (1 / beta)


def invert_levy_tail(probability, beta):
    """The magnitude that Mantegna's step exceeds with this probability."""

    def compute_excess(log_s):
        def compute_density(u):  # |step| > s if |v| < (|u| / s) ** beta
            return math.exp(-u * u / 2) * math.erf((u / math.exp(log_s)) ** beta / math.sqrt(2))

        return integrate.quad(compute_density, 0, 9, epsabs=0, epsrel=1e-6, points=[min(1, math.exp(log_s))])[
            0
        ] - probability * math.sqrt(math.pi / 2)

    return compute_mantegna_sigma(beta) * math.exp(optimize.brentq(compute_excess, -9, 80, xtol=1e-6))


def draw_words(count, rng):
    return (rng.draw_split_uniform(2, (count + 1) // 2).T.ravel()[:count] * 2**32).astype(int)


def invert_symmetric(invert_tail, words):
    return (-1) ** (words % 2) * np.vectorize(invert_tail)(words / 2**32)


def draw_chi_square(df, rng):
    """Marsaglia and Tsang's method, without its squeeze."""
    boost = (1 - rng.draw_uniform()) ** (2 / df) if df < 2 else 1
    d = df / 2 + (df < 2) - 1 / 3
    while True:
        z, u = rng.draw_normal(), 1 - rng.draw_uniform()
        if (v := (1 + z / np.sqrt(9 * d)) ** 3) > 0 and np.log(u) < z * z / 2 + d - d * v + d * np.log(v):
            return 2 * boost * d * v


# Operators. ``s`` has best, lower, upper, population, generation, progress and rng.


def apply_levy(x, s, beta=1.5, scale=0.01):
    steps = invert_symmetric(lambda p: invert_levy_tail(p, beta), draw_words(len(x), s.rng))
    return x + scale * steps * (x - s.best)


def apply_opposition(x, s):
    return s.lower + s.upper - x


def apply_lens_opposition(x, s, k=None):
    k = k or (1 + s.progress**0.5) ** 10
    return (s.lower + s.upper) / 2 + (s.lower + s.upper) / (2 * k) - x / k


def apply_cauchy(x, s, scale=1):
    return x + x * scale * invert_symmetric(stats.halfcauchy.isf, draw_words(len(x), s.rng))


def apply_gaussian(x, s, scale=1):
    return x + x * scale * invert_symmetric(stats.halfnorm.isf, draw_words(len(x), s.rng))


def apply_student_t(x, s, scale=1, df=None):
    df = df or s.generation
    denominator = np.sqrt(draw_chi_square(df, s.rng) / df)
    return x + x * scale * invert_symmetric(stats.halfnorm.isf, draw_words(len(x), s.rng)) / denominator


def apply_spiral(x, s, b=1):
    phase = 2 * s.rng.draw_uniform() - 1
    return abs(s.best - x) * np.exp(b * phase) * np.cos(2 * np.pi * phase) + s.best


def apply_sine_cosine(x, s, a=2):
    words = draw_words(len(x), s.rng)
    sine = invert_symmetric(lambda p: np.cos(np.pi * p / 2), words)
    return x + (a - a * s.progress) * sine * abs(2 * (words % 2**16) / 2**16 * s.best - x)


def apply_golden_sine(x, s):
    tau = (np.sqrt(5) - 1) / 2
    c1, c2 = -np.pi + (1 - tau) * 2 * np.pi, -np.pi + tau * 2 * np.pi
    r1, r2 = 2 * np.pi * s.rng.draw_uniform(), np.pi * s.rng.draw_uniform()
    return x * abs(np.sin(r1)) - r2 * np.sin(r1) * abs(c1 * s.best - c2 * x)


def apply_adaptive_weight(x, s, start=0.9, end=0.4, power=1):
    w = start - (start - end) * s.progress**power
    return w * x + (1 - w) * s.best


def apply_differential(x, s, weight=0.5, crossover=0.9):
    indices = []
    for _ in range(3):
        indices.append(s.rng.draw_integer(len(s.population), indices))
    a, b, c = s.population[indices]
    is_forced = np.arange(len(x)) == s.rng.draw_integer(len(x))
    return np.where((s.rng.draw_uniform(len(x)) < crossover) | is_forced, a + weight * (b - c), x)
