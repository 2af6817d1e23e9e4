"""Significance tests and ranks. Lower values are better throughout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
lazy from scipy import stats
lazy from scipy.fft import dct

from fastmeta._utils.array_types import Floats


class TestResult(NamedTuple):
    statistic: float
    p_value: float


class Difference(NamedTuple):
    """A mean difference with its 95% interval and the two-sided p-value of its being zero."""

    mean: float
    lower: float
    upper: float
    p_value: float


def adjust_holm(p_values: ArrayLike) -> Floats:
    """Holm's correction for testing several hypotheses at once. NaN stays NaN and is not counted."""
    sample = np.asarray(p_values, dtype=float)
    order = np.argsort(sample)[: np.count_nonzero(~np.isnan(sample))]
    adjusted = np.full(len(sample), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(sample[order] * np.arange(len(order), 0, -1)))
    return adjusted


def compute_ranks(values: ArrayLike) -> Floats:
    """Ranks along the last axis: 1 is the lowest, ties share their mean rank, and NaN is worst."""
    sample = np.asarray(values, dtype=float)
    return stats.rankdata(np.where(np.isnan(sample), np.inf, sample), axis=-1)


def run_wilcoxon_test(first: ArrayLike, second: ArrayLike, paired: bool = True) -> float:
    """Two-sided p-value of the signed-rank test, or of the rank-sum test for independent samples."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not paired:
        pooled = compute_ranks(np.concatenate([a, b]))
        return float(stats.mannwhitneyu(pooled[: len(a)], pooled[len(a) :]).pvalue) if np.ptp(pooled) else 1.0
    is_different = a != b
    return float(stats.wilcoxon(a[is_different] - b[is_different]).pvalue) if is_different.any() else 1.0


def run_friedman_test(values: ArrayLike) -> TestResult:
    """Friedman's test, corrected for ties, on one row a problem and one column a method."""
    ranked = compute_ranks(values)
    block_count, method_count = ranked.shape
    if block_count < 2 or method_count < 2:
        return TestResult(np.nan, np.nan)
    centered = ranked - (method_count + 1) / 2
    if not centered.any():
        return TestResult(0.0, 1.0)
    statistic = (method_count - 1) * np.sum(centered.sum(axis=0) ** 2) / np.sum(centered**2)
    return TestResult(float(statistic), float(special.chdtrc(method_count - 1, statistic)))


def _run_t_test(mean: float, variance: float, degrees_of_freedom: float) -> Difference:
    if variance == 0:
        return Difference(mean, mean, mean, float(mean == 0))
    error = float(np.sqrt(variance))
    margin = float(special.stdtrit(degrees_of_freedom, 0.975)) * error
    return Difference(
        mean, mean - margin, mean + margin, float(2 * special.stdtr(degrees_of_freedom, -abs(mean) / error))
    )


def run_resampled_t_test(
    differences: ArrayLike, test_to_train: float, min_variance: float = 0.0
) -> Difference:
    """Nadeau and Bengio's corrected t-test on one difference in error for each random split.

    Splits of one table share rows, so a plain paired test finds any gap significant with enough of them.
    ``min_variance`` bounds the sample variance, which a few differences of counts can make exactly zero.
    """
    sample = np.asarray(differences, dtype=float)
    if len(sample) < 2:
        return Difference(float(sample.mean()), np.nan, np.nan, np.nan)
    variance = max(float(sample.var(ddof=1)), min_variance) * (1 / len(sample) + test_to_train)
    return _run_t_test(float(sample.mean()), variance, len(sample) - 1)


def run_diebold_mariano_test(differences: ArrayLike, run_differences: ArrayLike = ()) -> Difference:
    """Diebold and Mariano's test on the difference in loss of each test row, in time order.

    Neighbouring rows may be correlated: the variance is the equal-weighted cosine estimate of Lazarus,
    Lewis, Stock and Watson (2018). If the rows are means over seeded runs, ``run_differences`` holds each
    run's mean, and the variance between the seeds is added.
    """
    sample, by_run = np.asarray(differences, dtype=float), np.asarray(run_differences, dtype=float)
    if len(sample) < 4:
        return Difference(float(sample.mean()) if len(sample) else np.nan, np.nan, np.nan, np.nan)
    term_count = int(0.4 * len(sample) ** (2 / 3))
    variance = np.mean(dct(sample - sample.mean(), norm="ortho")[1 : term_count + 1] ** 2) / len(sample)
    degrees_of_freedom = float(term_count)
    if len(by_run) > 1 and (seed_variance := by_run.var(ddof=1) / len(by_run)) > 0:
        fraction = seed_variance / (variance + seed_variance)
        # The Welch-Satterthwaite equation.
        degrees_of_freedom = 1 / ((1 - fraction) ** 2 / term_count + fraction**2 / (len(by_run) - 1))
        variance += seed_variance
    return _run_t_test(float(sample.mean()), variance, degrees_of_freedom)
