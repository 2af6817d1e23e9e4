"""Adjustments of gamma and sigma2, found on a subsample, to the higher density of all the training rows."""

import math
from typing import NamedTuple

import numpy as np

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.lssvm.kernel_functions import KernelFamily
from fastmeta.models.lssvm.hyperparameters import DEFAULT_GAMMA, Hyperparameters
from fastmeta.models.lssvm.sampling import RowSampler, Sample

# sigma2 is divided by NARROWING_FACTOR at each step, until the error exceeds its minimum by the given ratio.
MAX_NARROWING_STEPS, NARROWING_FACTOR, MAX_NARROWING_ERROR_RATIO = 6, 3.0, 1.005
# The error hardly changes above this sigma2 for each input, so the next step is to the default values.
PLATEAU_WIDTH = 10.0
NEIGHBORHOOD_ROWS = 1024
# A proposal must lower the error on the neighborhoods to this fraction.
MAX_PROPOSAL_ERROR_RATIO = 0.95


class _Trial(NamedTuple):
    error: float
    gamma: float
    sigma2: float


def narrow_kernel(
    sample: Sample,
    family: KernelFamily,
    initial: Hyperparameters,
    gamma_range: tuple[float, float],
    min_sigma2: float,
    pool: ThreadPool,
) -> tuple[Hyperparameters, int]:
    """(the result, its evaluation count) of a line search toward narrower kernels, by leave-one-out MSE."""
    gamma, sigma2, input_count, trials = initial.gamma, initial.sigma2, sample.X.shape[1], []
    for _ in range(MAX_NARROWING_STEPS):
        residuals = sample.compute_loo_residuals(family.create_similarity(sigma2), gamma, pool)
        trials.append(_Trial(float(np.nan_to_num(np.mean(residuals**2), nan=np.inf)), gamma, sigma2))
        gamma = max(gamma / math.sqrt(NARROWING_FACTOR), min(gamma, gamma_range[0]))
        sigma2 /= NARROWING_FACTOR
        if sigma2 > PLATEAU_WIDTH * input_count:
            gamma = float(np.clip(DEFAULT_GAMMA, *gamma_range))
            sigma2 = max(float(input_count), min(sigma2, min_sigma2))
        if trials[-1].error > MAX_NARROWING_ERROR_RATIO * min(trials).error or sigma2 < min_sigma2:
            break
    best = min(trials)
    return initial._replace(gamma=best.gamma, sigma2=best.sigma2), len(trials)


def is_proposal_promising(
    sample: Sample, family: KernelFamily, current: Hyperparameters, proposed: Hyperparameters
) -> bool:
    """Whether ``proposed`` gains enough on the ``sample`` that it was tuned on, which favors it."""
    current_error, proposed_error = (
        np.mean(sample.compute_loo_residuals(family.create_similarity(values.sigma2), values.gamma) ** 2)
        for values in (current, proposed)
    )
    return not proposed_error >= MAX_PROPOSAL_ERROR_RATIO * current_error


def select_on_neighborhoods(
    sampler: RowSampler,
    outputs: list[int],
    centers: list[int],
    family: KernelFamily,
    current: Hyperparameters,
    proposed: Hyperparameters,
    pool: ThreadPool,
) -> Hyperparameters:
    """``current``, ``proposed`` or their geometric mean, by leave-one-out MSE around the rows ``centers``."""
    first, last = (np.array([values.gamma, values.sigma2]) for values in (current, proposed))
    candidates = np.array([first, np.sqrt(first * last), last]).tolist()

    def compute_errors(center: int) -> list[float]:
        sample, errors = sampler.sample_neighborhood(outputs, center, NEIGHBORHOOD_ROWS), []
        for gamma, sigma2 in candidates:
            residuals = sample.compute_loo_residuals(family.create_similarity(sigma2), gamma)
            # The outer half of the rows lacks neighbors that the final fit has.
            errors.append(float(np.mean(residuals[: len(residuals) // 2] ** 2)))
        return errors

    total_errors = np.nan_to_num(np.sum(pool.map(compute_errors, centers), axis=0), nan=np.inf)
    total_errors[0] *= MAX_PROPOSAL_ERROR_RATIO
    gamma, sigma2 = candidates[total_errors.argmin()]
    return current._replace(gamma=gamma, sigma2=sigma2)
