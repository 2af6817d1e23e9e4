import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from fastmeta.experiments.statistics import significance


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_matches_its_definition(p_values):
    ordered = sorted(p_values)
    steps = [min(1, (len(ordered) - rank) * p) for rank, p in enumerate(ordered)]
    expected = [max(steps[: ordered.index(p) + 1]) for p in p_values]
    assert significance.adjust_holm([*p_values, np.nan]) == pytest.approx([*expected, np.nan], nan_ok=True)


def test_ranks_share_ties_and_put_nan_last():
    assert significance.compute_ranks([[3, np.nan, 1, 3]]).tolist() == [[2.5, 4, 1, 2.5]]


@given(st.integers(0, 1000))
def test_friedman_matches_scipy_with_ties(seed):
    values = np.random.default_rng(seed).integers(0, 4, (9, 4))
    assert significance.run_friedman_test(values) == pytest.approx(tuple(stats.friedmanchisquare(*values.T)))


def test_wilcoxon_gives_the_exact_tail_and_one_for_ties():
    assert significance.run_wilcoxon_test(np.arange(1, 11), np.zeros(10)) == pytest.approx(2 / 2**10)
    assert significance.run_wilcoxon_test([1, 2, 3], [4, 5, 6], paired=False) == pytest.approx(2 / 20)
    assert (
        significance.run_wilcoxon_test([1, 1], [1, 1])
        == significance.run_wilcoxon_test([1, 1], [1, 1], paired=False)
        == 1
    )


def test_resampled_t_widens_the_plain_t_test():
    differences = np.random.default_rng(0).normal(0.5, 1, 10)
    plain = stats.ttest_1samp(differences, 0)
    uncorrected = significance.run_resampled_t_test(differences, 0)
    assert uncorrected[1:] == pytest.approx((*plain.confidence_interval(), plain.pvalue))
    corrected = significance.run_resampled_t_test(differences, 3 / 7)
    assert corrected.p_value == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / (1 + 30 / 7) ** 0.5, 9))


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_diebold_mariano_holds_its_level_and_has_power(correlation):
    noise = signal.lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(1000, 150)))
    false_alarms = np.mean([significance.run_diebold_mariano_test(row).p_value < 0.05 for row in noise])
    assert 0.03 < false_alarms < 0.075
    assert (
        np.mean([significance.run_diebold_mariano_test(row + 1).p_value < 0.05 for row in noise[:100]]) > 0.9
    )


def test_diebold_mariano_includes_the_variance_between_seeds():
    rng = np.random.default_rng(0)
    # Two equally good models, whose runs are each off by an amount common to all rows.
    trials = rng.normal(size=(600, 5, 1)) + 0.1 * rng.normal(size=(600, 5, 80))
    p_values = [
        significance.run_diebold_mariano_test(runs.mean(axis=0), runs.mean(axis=1)).p_value for runs in trials
    ]
    assert np.mean(np.less(p_values, 0.05)) < 0.075
