"""Every initializer and operator gives the points of its NumPy oracle, and draws from its distribution."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from fastmeta import Search, Variant
from fastmeta.kernels.operators import quantiles
from fastmeta.optimizers.strategies.catalog import INITIALIZERS, OPERATORS
from tests.reference import strategies
from tests.reference.generator import ReferenceGenerator

LOWER, UPPER = np.array([-5.0, -1, 2]), np.array([3.0, 9, 4])
BOUNDS = np.column_stack([LOWER, UPPER])
TABULATED = ("levy", "cauchy", "gaussian", "student_t", "sine_cosine")


def compute_costs(rows):
    return ((rows - (1, 2, 3)) ** 2).sum(axis=-1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in INITIALIZERS]
    + [("tent", {"alpha": 0.4}), ("logistic", {"mu": 3.9}), ("circle", {"a": 2, "b": 0.3})],
)
def test_initializer_matches_the_oracle(name, settings):
    actual = Search(BOUNDS, Variant("gwo", (name, settings)), population=7, rng=4).ask()
    fractions = getattr(strategies, f"sample_{name}")(7, 3, ReferenceGenerator(4), **settings)
    np.testing.assert_allclose(actual, LOWER + fractions * (UPPER - LOWER), atol=1e-8)


@pytest.mark.parametrize("name", ["sobol", "latin_hypercube"])
def test_each_interval_has_one_point(name):
    rows = Search([(0, 16)] * 5, f"de+{name}", population=16, rng=0).ask()
    assert (np.arange(16) == np.sort(rows.astype(int), axis=0).T).all()


def test_a_tent_orbit_does_not_collapse():
    rows = Search([(0, 1)] * 50, "gwo+tent(alpha=0.5)", rng=0).ask()
    assert 0.4 < rows[-10:].mean() < 0.6


def test_initial_opposition_keeps_the_best_of_both_populations():
    # With a weight of 0 and a crossover rate of 1, DE's trials are copies of its parents.
    search = Search(
        BOUNDS, "de(weight=0, crossover=1)+tent+opposition_init", population=8, generations=1, rng=0
    )
    search.tell(compute_costs(first := search.ask()))
    search.tell(compute_costs(second := search.ask()))
    np.testing.assert_allclose(second, LOWER + UPPER - first)
    union = np.vstack([first, second])
    parents = search._run.loop.state.parents
    np.testing.assert_array_equal(np.sort(compute_costs(parents)), np.sort(compute_costs(union))[:8])
    assert list(search.result().history_nfev) == [16]


@pytest.mark.parametrize(
    ("name", "settings", "selection"),
    [(name, {}, {}) for name in OPERATORS]
    + [
        ("levy", {"beta": 1.1, "scale": 0.3}, {"probability": 0.5}),
        ("lens_opposition", {"k": 3}, {"target": "all"}),
        ("cauchy", {"scale": 0.1}, {"target": "all", "greedy": False}),
        ("gaussian", {"scale": 0.2}, {"target": "best", "probability": 0.7}),
        ("student_t", {"scale": 0.2, "df": 5}, {}),
        ("spiral", {"b": 2}, {"greedy": False, "probability": 0.5}),
        ("sine_cosine", {"a": 1}, {}),
        ("adaptive_weight", {"start": 1.2, "end": 0.1, "power": 2}, {}),
        ("differential", {"weight": 0.8, "crossover": 0.3}, {}),
    ],
)
def test_operator_matches_the_oracle(name, settings, selection):
    """Over random search, whose batches do not depend on the operator."""
    variant, count, generations = Variant("random", operators=[(name, settings | selection)]), 5, 4
    search, rng = (
        Search(BOUNDS, variant, population=count, generations=generations, rng=1),
        ReferenceGenerator(1),
    )
    probability, is_greedy = selection.get("probability", 1), selection.get("greedy", True)
    targets_best = (
        selection.get("target", "best" if name in ("cauchy", "lens_opposition") else "all") == "best"
    )
    state, points = SimpleNamespace(lower=LOWER, upper=UPPER, rng=rng), []

    def evaluate_batch(expected):
        actual = search.ask()
        np.testing.assert_allclose(actual, expected, atol=3e-3 if name in TABULATED else 1e-11)
        search.tell(compute_costs(actual))
        points.extend(actual)
        state.best = min(points, key=compute_costs)
        return actual

    state.population = evaluate_batch(rng.draw_population(count, LOWER, UPPER))
    for state.generation in range(1, generations + 1):
        state.progress, batch = state.generation / generations, rng.draw_population(count, LOWER, UPPER)
        if is_greedy:
            evaluate_batch(batch)
        rows = [compute_costs(batch).argmin()] if targets_best else range(count)
        rows = [row for row in rows if probability == 1 or rng.draw_uniform() < probability]
        oracle = getattr(strategies, f"apply_{name}")
        trials = [oracle(state.best if targets_best else batch[row], state, **settings) for row in rows]
        trials = np.clip(np.reshape(trials, (-1, 3)), LOWER, UPPER)
        if not is_greedy:
            batch[rows] = trials
            batch = evaluate_batch(batch)
        elif rows:
            trials = evaluate_batch(trials)
            batch[rows] = np.where(
                (compute_costs(trials) < compute_costs(batch[rows]))[:, None], trials, batch[rows]
            )
        state.population = batch
    assert search.done and search.result().nfev == len(points)


@pytest.mark.parametrize("beta", [0.3, 1.5, 1.99])
def test_levy_table_is_accurate_in_the_tails(beta):
    table = quantiles.compute_levy_table(beta)
    for word in (2, 400_002, 123_456_790, 2**31 + 6, 2**32 - 2**28):
        expected = strategies.invert_levy_tail(word / 2**32, beta)
        assert quantiles.look_up_quantile(table, word) == pytest.approx(expected, rel=5e-3)
        assert quantiles.look_up_quantile(table, word + 1) == -quantiles.look_up_quantile(table, word)
    assert quantiles.look_up_quantile(table, 2**32 - 1) == pytest.approx(0, abs=1e-7)


def draw_mantegna_steps(rng, count):
    return (
        strategies.compute_mantegna_sigma(1.5)
        * rng.normal(size=count)
        / abs(rng.normal(size=count)) ** (2 / 3)
    )


@pytest.mark.parametrize(
    ("operator", "draw_expected"),
    [
        ("levy(scale=1e-6)", draw_mantegna_steps),
        ("cauchy(scale=1e-6, target=all)", lambda rng, count: rng.standard_cauchy(count)),
        ("gaussian(scale=1e-6)", lambda rng, count: rng.standard_normal(count)),
        ("student_t(scale=1e-6)", lambda rng, count: rng.standard_t(1, count)),
        ("student_t(scale=1e-6, df=4)", lambda rng, count: rng.standard_t(4, count)),
        ("sine_cosine(a=2e-6)", lambda rng, count: np.sin(rng.uniform(0, 2 * np.pi, count))),
    ],
)
def test_steps_follow_their_distribution(operator, draw_expected):
    """With the best point at 0, each of these operators multiplies x by 1 + 1e-6 * step."""
    count = 20_000
    search = Search([(0, 1)], f"random+{operator}", population=count, generations=2, x0=[0], rng=0)
    search.tell(search.ask()[:, 0])
    search.tell((batch := search.ask())[:, 0])
    steps = 1e6 * (search.ask() / batch - 1)[:, 0]
    assert stats.ks_2samp(steps, draw_expected(np.random.default_rng(0), count)).pvalue > 0.01
