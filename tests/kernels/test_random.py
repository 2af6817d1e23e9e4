import numpy as np
import pytest
from scipy import stats

from fastmeta.kernels import random
from fastmeta.kernels.elementary import sinpi
from fastmeta.kernels.linalg.vectors import argsort_into
from tests.reference.generator import ReferenceGenerator, hash_splitmix64


def draw_array(fill, count, seed=0, stream=0):
    fill(random.new_state(seed, stream), out := np.empty(count))
    return out


def test_the_generator_matches_splitmix64():
    assert (
        random.mix_bits(random.COUNTER_STEP)
        == hash_splitmix64(int(random.COUNTER_STEP))
        == 0xE220A8397B1DCDAF
    )
    assert np.array_equal(
        draw_array(random.fill_uniform, 37, 5, 2), ReferenceGenerator(5, 2).draw_uniform(37)
    )


@pytest.mark.parametrize(("draw", "fill"), [("uniform", "fill_uniform"), ("normal", "fill_normal")])
def test_filling_equals_drawing_one_by_one(draw, fill):
    state = random.new_state(0, 0)
    assert [getattr(random, draw)(state) for _ in range(500)] == list(draw_array(getattr(random, fill), 500))


def test_normal_draws_match_the_distribution_including_its_tails():
    edges = np.array([-np.inf, -4.2, -3.9, *np.linspace(-3.65, 3.65, 147), 3.9, 4.2, np.inf])
    counts = np.histogram(draw_array(random.fill_normal, 4_000_000), edges)[0]
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * counts.sum()).pvalue > 0.001


def test_neighbouring_seeds_streams_and_draws_are_uncorrelated():
    series = [draw_array(random.fill_uniform, 20_001, *key) for key in [(0, 0), (1, 0), (0, 1), (1, 1)]]
    correlations = np.corrcoef([*(s[1:] for s in series), series[0][:-1]])
    assert abs(correlations - np.eye(5)).max() < 0.03
    assert stats.kstest(series[0], "uniform").pvalue > 0.001


def test_sinpi_matches_numpy_and_reduces_large_arguments():
    x = np.linspace(-2, 2, 1001)
    np.testing.assert_allclose([sinpi(v) for v in x], np.sin(np.pi * x), atol=1e-15)
    assert sinpi(1e15) == 0 and sinpi(2.0**40 + 1.5) == pytest.approx(-1)


@pytest.mark.parametrize("count", [0, 1, 30, 256, 257, 3000])
def test_argsort_into_is_stable(count):
    costs = np.random.default_rng(count).choice([-1.0, 0.0, 2.5, 3.0, np.inf], count)
    argsort_into(costs, order := np.empty(count, np.int64))
    assert np.array_equal(order, np.argsort(costs, kind="stable"))
