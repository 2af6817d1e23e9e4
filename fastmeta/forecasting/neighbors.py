"""Correcting a site's forecasts with the same series at other sites.

``values`` is always (1 + n_neighbors, n_steps, n_series), with the site itself first and NaN where missing.
Series 0 is the one to forecast. There are two corrections, each weighted by its out-of-fold gain:

- One regression is pooled over all the sites. Its inputs are a site's own state, and the mean state of the
  sites that move with it and of those that move before it.
- A ridge regression learns what remains from each neighbour's state, less the part that the site's own state
  predicts. A missing value is therefore a zero, and with no neighbour the forecast is unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import signal, special

from fastmeta.forecasting.blending import fit_blend_weights
from fastmeta.forecasting.direct import DirectRegression
from fastmeta.forecasting.ridge import FOLD_COUNT, cross_fit_ridges

MAX_NEIGHBOR_COUNT = 24
MIN_SHARED_STEPS = 60
# Above this correlation of its anomalies, a neighbour is the site itself.
MAX_CORRELATION = 0.9999
ANOMALY_HALF_LIFE = 15
STATE_LIMIT = 3.0  # standard deviations
BLOCK_LENGTH = 28
MAX_POOLED_ROWS, POOLED_HIDDEN_COUNT = 12_000, 256
POOLED_PRIOR = (0.55, 0.45)
# For inputs with a total variance of 1, and the prior log-odds of each.
RIDGE_PENALTIES, RIDGE_LOG_ODDS = (2.0, 10.0, 40.0), (-3.0, 0.0, -1.0)
RESIDUAL_LIMIT = 1.5  # mean absolute errors
# The prior of the ridge term's gain, for a neighbour with at least FULL_RELEVANCE. Clipping shrinks the term.
PRIOR_GAIN, PRIOR_GAIN_STD, FULL_RELEVANCE = 1.25, 0.35, 0.5


class BaseErrors(NamedTuple):
    """The out-of-fold errors (n_steps, n_series) of a site's own model for ``lead``; NaN if unknown."""

    lead: int
    errors: np.ndarray


@dataclass
class NeighborCorrection:
    """The weights for one of the site's own models."""

    lead: int
    pooled_weight: float
    coefficients: np.ndarray
    """(n_neighbors * 2 * n_series, n_series)"""
    error_ratio: float
    """The out-of-fold error with this correction, over that without it."""
    shares: np.ndarray
    """Each neighbour's share of the ridge term's effect."""


@dataclass
class NeighborModel:
    names: list[str]
    relevance: np.ndarray
    """The correlation of each neighbour's anomalies with the site's."""
    mean: np.ndarray
    std: np.ndarray
    """Both (1 + n_neighbors, 1, 3, n_series), for the results of `_compute_states`."""
    mixing: np.ndarray
    """(2, 1 + n_neighbors, 1 + n_neighbors): for each site, the weights of those near and of those ahead."""
    projection: np.ndarray
    """The regression of the neighbours' states on the site's own."""
    pooled: DirectRegression
    corrections: dict[str, NeighborCorrection]

    @classmethod
    def fit(
        cls,
        names: list[str],
        values: np.ndarray,
        phases: np.ndarray,
        base: Mapping[str, BaseErrors],
        seed: int,
    ) -> Self:
        """Fit a correction for each entry of ``base``. ``phases`` (n_steps, n_phases) is the calendar."""
        states = _compute_states(values)
        counts = np.maximum((~np.isnan(states)).sum(axis=1, keepdims=True), 1)
        mean = np.nansum(states, axis=1, keepdims=True) / counts
        std = np.sqrt(np.nansum((states - mean) ** 2, axis=1, keepdims=True) / counts)
        std[std < 1e-9] = np.inf
        states = np.clip((states - mean) / std, -STATE_LIMIT, STATE_LIMIT)
        mixing, folds = (
            _compute_mixing(states[:, :, 2, 0]),
            np.arange(values.shape[1]) // BLOCK_LENGTH % FOLD_COUNT,
        )
        if values.shape[1] < FOLD_COUNT * BLOCK_LENGTH:
            folds = np.arange(values.shape[1]) * FOLD_COUNT // values.shape[1]
        max_lead = max(lead for lead, _ in base.values())
        pooled, changes = _fit_pooled(
            values, _build_pooled_inputs(states, mixing, phases), phases.shape[1], folds, max_lead, seed
        )
        own, others = _flatten_states(states)
        projection = np.linalg.solve(own.T @ own + 10 * np.eye(own.shape[1]), own.T @ np.nan_to_num(others))
        relevance = np.maximum(_compute_relevance(values[0, :, 0], values[1:, :, 0]), 0.02)
        model = cls(names, relevance, mean, std, mixing, projection, pooled, {})
        inputs, presence = model._build_ridge_inputs(states), model._compute_presence(values)
        for key, (lead, errors) in base.items():
            actual = _shift_steps(values[0], -lead)
            gaps = np.nan_to_num(values[0] + changes[:, lead - 1] - (actual - errors)) * presence[:, None]
            model.corrections[key] = model._fit_correction(lead, actual[:, 0], errors, gaps, inputs, folds)
        return model

    def correct(
        self, key: str, values: np.ndarray, phases: np.ndarray, rows: np.ndarray, forecasts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The corrected ``forecasts`` (n_rows, n_series) from ``rows``, and factors for their scale."""
        correction, presence = self.corrections[key], self._compute_presence(values)[rows]
        states = np.clip((_compute_states(values)[:, rows] - self.mean) / self.std, -STATE_LIMIT, STATE_LIMIT)
        changes = self.pooled.predict(_build_pooled_inputs(states, self.mixing[:, :1], phases[rows])[0])
        changes = changes.reshape(len(rows), -1, values.shape[2])[:, correction.lead - 1]
        gaps = np.nan_to_num(values[0, rows] + changes - forecasts) * presence[:, None]
        shifts = correction.pooled_weight * gaps + self._build_ridge_inputs(states) @ correction.coefficients
        return forecasts + shifts, 1 + presence * (min(correction.error_ratio, 1) - 1)

    def _compute_presence(self, values: np.ndarray) -> np.ndarray:
        """For each step, the fraction of the neighbours that have a value, weighted by their relevance."""
        return self.relevance**2 @ ~np.isnan(values[1:, :, 0]) / np.sum(self.relevance**2)

    def _build_ridge_inputs(self, states: np.ndarray) -> np.ndarray:
        own, others = _flatten_states(states)
        # The floor keeps the inputs small, and so heavily penalized, if no neighbour is relevant.
        weights = self.relevance / np.sqrt(own.shape[1] * max(np.sum(self.relevance**2), 1) / 2)
        return np.nan_to_num(others - own @ self.projection) * np.repeat(weights, own.shape[1])

    def _fit_correction(
        self,
        lead: int,
        actual: np.ndarray,
        errors: np.ndarray,
        gaps: np.ndarray,
        inputs: np.ndarray,
        folds: np.ndarray,
    ) -> NeighborCorrection:
        """``gaps`` are the pooled forecasts less the site's own."""
        rows = np.flatnonzero(~np.isnan(errors[:, 0]))
        actual, errors, gaps, inputs = actual[rows], errors[rows], gaps[rows], inputs[rows]
        forecasts = (actual - errors[:, 0])[:, None] + gaps[:, :1] * [0, 1]
        pooled_weight = float(fit_blend_weights(forecasts, actual, np.array(POOLED_PRIOR))[1])
        residuals = np.nan_to_num(errors - pooled_weight * gaps)
        limits = RESIDUAL_LIMIT * np.abs(residuals).mean(axis=0)
        targets = np.clip(residuals, -limits, limits)
        penalties = [np.full(inputs.shape[1], penalty) for penalty in RIDGE_PENALTIES]
        coefficients, predictions = cross_fit_ridges(
            inputs, targets - targets.mean(axis=0), folds[rows], penalties
        )
        losses = np.log(np.abs(predictions[:, :, 0] - residuals[:, 0]).mean(axis=1) + 1e-12)
        blend = special.softmax(RIDGE_LOG_ODDS - len(rows) / 2 * losses)
        coefficients, prediction = np.tensordot(blend, coefficients, 1), blend @ predictions[:, :, 0]
        # The posterior mean of the slope of the residuals on their out-of-fold prediction.
        precision = (targets[:, 0].var() + 1e-12) / PRIOR_GAIN_STD**2
        prior = PRIOR_GAIN * min(self.relevance.max() / FULL_RELEVANCE, 1)
        evidence = prediction @ np.clip(residuals[:, 0], -2 * limits[0], 2 * limits[0])
        gain = np.clip((evidence + precision * prior) / (prediction @ prediction + precision), 0, 2)
        error_ratio = np.abs(residuals[:, 0] - gain * prediction).sum() / (np.abs(errors[:, 0]).sum() + 1e-12)
        effects = np.maximum(
            (errors[:, 0] @ inputs * coefficients[:, 0]).reshape(len(self.names), -1).sum(axis=1), 0
        )
        shares = effects / max(effects.sum(), 1e-300)
        return NeighborCorrection(lead, pooled_weight, gain * coefficients, float(error_ratio), shares)

    def _has_consistent_shapes(self) -> bool:
        count, series_count = len(self.names), self.mean.shape[-1]
        return (
            self.mean.shape == self.std.shape == (1 + count, 1, 3, series_count)
            and (self.relevance.shape, self.mixing.shape) == ((count,), (2, 1 + count, 1 + count))
            and self.projection.shape == (2 * series_count, 2 * series_count * count)
            and all(
                entry.coefficients.shape == (2 * series_count * count, series_count)
                for entry in self.corrections.values()
            )
        )


def select_neighbors(own: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The indices of the most relevant rows of ``candidates`` (n_candidates, n_steps), for ``own``."""
    relevance = _compute_relevance(own, candidates)
    is_usable = ((~np.isnan(candidates + own)).sum(axis=1) >= MIN_SHARED_STEPS) & (
        relevance < MAX_CORRELATION
    )
    order = np.argsort(-relevance, kind="stable")
    return order[is_usable[order]][:MAX_NEIGHBOR_COUNT]


def _compute_anomalies(values: np.ndarray) -> np.ndarray:
    """``values`` (n_sites, n_steps, ...) less their exponentially weighted mean up to each step."""
    denominator = [1, -(0.5 ** (1 / ANOMALY_HALF_LIFE))]
    sums, weights = signal.lfilter([1], denominator, [np.nan_to_num(values), ~np.isnan(values)], axis=2)
    return values - sums / np.maximum(weights, 1e-300)


def _compute_states(values: np.ndarray) -> np.ndarray:
    """(n_sites, n_steps, 3, n_series): the level, its anomaly, and its change since the step before."""
    return np.stack([values, _compute_anomalies(values), np.diff(values, axis=1, prepend=np.nan)], axis=2)


def _compute_relevance(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The larger correlation of each of ``others``' anomalies with those of ``own``, now and a step later."""
    own, others = _compute_anomalies(own[None])[0], _compute_anomalies(others)
    correlations = []
    for target in (own, _shift_steps(own, -1)):
        is_shared = ~np.isnan(others + target)
        first, second = np.where(is_shared, target, 0), np.where(is_shared, others, 0)
        norms = np.sqrt(np.sum(first**2, axis=1) * np.sum(second**2, axis=1))
        correlations.append(np.sum(first * second, axis=1) / np.maximum(norms, 1e-9))
    return np.maximum(*correlations)


def _compute_mixing(changes: np.ndarray) -> np.ndarray:
    """`NeighborModel.mixing`, from each site's standardized ``changes`` (n_sites, n_steps)."""
    changes = np.nan_to_num(changes)
    simultaneous, lagged = (
        changes @ changes.T / changes.shape[1],
        changes[:, 1:] @ changes[:, :-1].T / changes.shape[1],
    )
    np.fill_diagonal(simultaneous, 0)
    return np.array([np.maximum(simultaneous, 0) ** 4, np.maximum(lagged - lagged.T, 0) ** 2])


def _flatten_states(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The anomalies and changes by step: the site's, with 0 if missing, and all its neighbours'."""
    table = states[:, :, 1:].swapaxes(0, 1).reshape(states.shape[1], -1)
    own, others = np.hsplit(table, [2 * states.shape[3]])
    return np.nan_to_num(own), others


def _build_pooled_inputs(states: np.ndarray, mixing: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """(n_sites, n_steps, n_inputs), for the first sites, which are those that have a row in ``mixing``."""
    shape, moves = (mixing.shape[1], states.shape[1], -1), states[:, :, 1:]
    own = np.nan_to_num(states[: shape[0]])
    columns = [own.reshape(shape)]
    for weights in mixing:
        totals = np.tensordot(weights, ~np.isnan(moves), 1)
        # The constant shrinks the term of a site that has only weakly related neighbours.
        differences = (np.tensordot(weights, np.nan_to_num(moves), 1) - totals * own[:, :, 1:]) / (
            totals + 0.002
        )
        columns.append(differences.reshape(shape))
    return np.concatenate([*columns, np.broadcast_to(phases, (shape[0], *phases.shape))], axis=2)


def _fit_pooled(
    values: np.ndarray, inputs: np.ndarray, phase_count: int, folds: np.ndarray, max_lead: int, seed: int
) -> tuple[DirectRegression, np.ndarray]:
    """The pooled regression, and its out-of-fold changes (n_steps, max_lead, n_series) at the first site."""
    by_step = values.swapaxes(0, 1)
    changes = np.stack([_shift_steps(by_step, -lead) - by_step for lead in range(1, max_lead + 1)], axis=2)
    sites, steps = np.nonzero(~np.isnan(changes[..., 0]).all(axis=2).T)
    count = max(MAX_POOLED_ROWS, np.count_nonzero(sites == 0))  # the least relevant sites are left out
    sites, steps = sites[:count], steps[:count]
    targets = changes[steps, sites].reshape(len(steps), -1)
    independent_counts = np.full(targets.shape[1], np.sqrt(len(steps) * values.shape[1]))
    pooled, predictions = DirectRegression.fit(
        inputs[sites, steps],
        phase_count,
        targets,
        folds[steps],
        independent_counts,
        np.random.default_rng(seed),
        POOLED_HIDDEN_COUNT,
    )
    own_changes = np.full((values.shape[1], targets.shape[1]), np.nan)
    own_changes[steps[sites == 0]] = predictions[sites == 0]
    return pooled, own_changes.reshape(values.shape[1], max_lead, -1)


def _shift_steps(values: np.ndarray, lag: int) -> np.ndarray:
    """Row t of the result is row t - ``lag`` of ``values``, or NaN. ``lag`` is negative."""
    return np.concatenate([values[-lag:], np.full((-lag, *values.shape[1:]), np.nan)])
