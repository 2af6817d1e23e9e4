"""An optimizer's initializer and extra operators. The contract tests also run a composed optimizer."""

import numpy as np
import pytest

from fastmeta import DE, GWO, Search, minimize
from fastmeta.objectives import classic
from fastmeta.optimizers import METHODS
from fastmeta.optimizers.base import Initializer, Operator
from fastmeta.optimizers.composed import ComposedOptimizer
from fastmeta.search.arguments import resolve_optimizer
from fastmeta.search.loop import advance_loop
from fastmeta.search.multi_run import repeat_search
from tests.reference.operators import COMPOSED_DBO, sample_diagonal, scale_candidates

SPHERE = classic("F1", 3, shift=True)
SETTINGS = {"population": 8, "generations": 6, "rng": 0}


def test_initializer_fills_generation_0():
    method = ComposedOptimizer(GWO(), Initializer(sample_diagonal, (0.5,)))
    expected = np.tile(-100 + 12.5 * np.arange(8)[:, None], 3)
    np.testing.assert_array_equal(Search(SPHERE.bounds, method, **SETTINGS).ask(), expected)


def test_operators_run_in_order_with_greedy_selection():
    # With a weight of 0 and a crossover rate of 1, DE's trials are copies of its parents.
    operators = (Operator(scale_candidates, (-3.0,)), Operator(scale_candidates, (0.5,)))
    search = Search(SPHERE.bounds, ComposedOptimizer(DE(0, 1), operators=operators), **SETTINGS)
    search.tell(np.full(len(search.ask()), 1e9))
    batch = search.ask()
    search.tell(SPHERE(batch))
    for factor in (-3.0, 0.5):
        trials = search.ask()
        np.testing.assert_array_equal(trials, np.clip(factor * batch, -100, 100))
        search.tell(SPHERE(trials))
        batch = np.where((SPHERE(trials) < SPHERE(batch))[:, None], trials, batch)
    assert (search.result().nfev, search.result().nit, search.result().fun) == (32, 1, SPHERE(batch).min())
    assert set(map(tuple, search.ask())) <= set(map(tuple, batch))


@pytest.mark.parametrize("name", METHODS)
def test_any_method_takes_operators_without_compiling(name):
    base = resolve_optimizer(name)
    expected = minimize(SPHERE, method=base, **SETTINGS)
    noop = ComposedOptimizer(base, operators=(Operator(scale_candidates, (1.0,), is_greedy=False),))
    np.testing.assert_equal(dict(minimize(SPHERE, method=noop, **SETTINGS)), dict(expected))
    scaled = ComposedOptimizer(base, operators=(Operator(scale_candidates, (0.9,)),))
    result = minimize(SPHERE, method=scaled, **SETTINGS)
    assert result.nit == 6 and result.nfev > expected.nfev
    assert all(len(kernel.signatures) == 1 for kernel in (advance_loop, scale_candidates))


def test_repeated_runs_equal_single_runs():
    results = repeat_search(SPHERE, SPHERE.bounds, range(3), 2, method=COMPOSED_DBO, max_evals=400)
    expected = [minimize(SPHERE, method=COMPOSED_DBO, max_evals=400, rng=seed).fun for seed in range(3)]
    assert list(results["fun"]) == expected


def test_invalid_parts_are_rejected():
    with pytest.raises(ValueError, match="must be an @njit function"):
        minimize(SPHERE, method=ComposedOptimizer(GWO(), operators=(Operator(len),)), **SETTINGS)
    with pytest.raises(ValueError, match="base must be"):
        ComposedOptimizer("gwo")
