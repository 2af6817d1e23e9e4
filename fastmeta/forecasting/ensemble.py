"""The ensemble that forecasts one horizon.

Column 0 of the targets is the series, and any further columns are the logarithms of components of which it
is roughly the maximum. The members predict each column's change from its current value: a ridge
regression first, then a network and an LSSVM on its residuals. Each set of members is trained without one
fold, so the same fits give the ensemble and the out-of-fold errors that weight and calibrate it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.forecasting.blending import compute_smooth_max, fit_blend_weights, fit_max_offsets
from fastmeta.forecasting.calibration import Calibration
from fastmeta.forecasting.members import MemberFactory
from fastmeta.forecasting.ridge import FOLD_COUNT, fit_ridge, predict_ridge
from fastmeta.forecasting.scaling import CURRENT_KIND, Features, FeatureScaler

# Folds consist of contiguous blocks, because adjacent rows are correlated.
MAX_BLOCK_LENGTH = 28
RIDGE_PENALTY = 200.0
# In mean absolute residuals. Squared error on residuals clipped here behaves like absolute error.
RESIDUAL_LIMIT = 2.2
# With this many training rows, the blend is shrunk halfway to persistence; with 365, by 2%.
HALF_SHRINKAGE_ROWS = 50
# For persistence, ridge, networks, LSSVMs and the maximum of the components.
PRIOR_WEIGHTS = (0, 0, 0.3, 0.2, 0.5)
# The columns of `EnsembleFold.predict_changes` that precede the components: ridge, network and LSSVM.
MEMBER_COUNT = 3


class TrainingSample(NamedTuple):
    """How the training rows depend on each other, and how much the error of each matters."""

    fold_labels: np.ndarray
    redundancy: float
    """The number of rows that hold the information of one independent row. It multiplies every penalty."""
    slopes: np.ndarray | None
    """For `fit_blend_weights`."""


class ForecastDistribution(NamedTuple):
    """Forecasts on the scale of the targets, with one row for each time of issue."""

    median: np.ndarray
    scale: np.ndarray
    """The factor for the errors of `Calibration`."""
    components: np.ndarray


@dataclass
class EnsembleFold:
    """The members that were trained without the same fold."""

    ridge_coefficients: np.ndarray
    network: Any
    """A network, or the user's regressor. It predicts the series only."""
    lssvm: Any
    """It predicts the series and its components. None if the network is the only member."""

    def predict_changes(self, inputs: np.ndarray) -> np.ndarray:
        """(n_rows, MEMBER_COUNT + n_components): the series' change by each member, then each component's."""
        ridge = predict_ridge(self.ridge_coefficients, inputs)
        network = ridge[:, 0] + np.ravel(self.network.predict(inputs))
        lssvm = ridge if self.lssvm is None else ridge + self.lssvm.predict(inputs).reshape(ridge.shape)
        return np.column_stack([ridge[:, 0], network, lssvm])


@dataclass
class Ensemble:
    """Members averaged over the folds, blended by ``weights``, with the distribution of their error."""

    scaler: FeatureScaler
    folds: list[EnsembleFold]
    max_offsets: np.ndarray
    """For `compute_smooth_max`; empty if the blend does not use the components."""
    weights: np.ndarray
    """In the order of PRIOR_WEIGHTS, without the last entries if they do not apply."""
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        scaler: FeatureScaler,
        features: Features,
        targets: np.ndarray,
        rows: np.ndarray,
        factory: MemberFactory,
        pool: ThreadPool,
        sample: TrainingSample | None = None,
    ) -> tuple[Self, np.ndarray]:
        """Fit to ``rows`` of ``features`` and ``targets`` (n_times, 1 + n_components).

        ``scaler`` is fitted to the same rows. ``features`` has one column of CURRENT_KIND for each column of
        ``targets``, in the same order, and the series' is the first feature. Components may be NaN. Without
        ``sample``, the rows are consecutive steps and the targets are logarithms.

        Returns the ensemble, and ``targets[rows]`` less their out-of-fold forecasts.
        """
        inputs, current, covariates = scaler.transform(features, rows)
        actual = targets[rows, 0]
        block_length = min(MAX_BLOCK_LENGTH, len(rows) // (2 * FOLD_COUNT))
        sample = sample or TrainingSample(np.arange(len(rows)) // block_length % FOLD_COUNT, 1.0, None)
        folds, changes = _cross_fit_members(inputs, targets[rows] - current, sample, factory, pool)
        if not (is_finite := np.isfinite(changes).all(axis=1)).all():
            raise ValueError(
                f"regressor predicted NaN or infinity on {np.count_nonzero(~is_finite):,} of "
                f"{len(rows):,} held-out rows."
            )
        has_lssvm = folds[0].lssvm is not None
        components = _add_component_changes(current, changes)
        max_offsets = fit_max_offsets(components, actual) if has_lssvm and components.size else np.empty(0)
        # Without an LSSVM, the blend has persistence, ridge and the user's regressor.
        forecasts = _stack_forecasts(current, changes, max_offsets)[:, : None if has_lssvm else 3]
        prior = np.array(PRIOR_WEIGHTS[: forecasts.shape[1]])
        weights = fit_blend_weights(forecasts, actual, prior / prior.sum(), sample.slopes)
        weights /= 1 + (HALF_SHRINKAGE_ROWS * sample.redundancy / len(rows)) ** 2
        weights[0] += 1 - weights.sum()
        median = forecasts @ weights
        covariates = _append_levels(covariates, median, current, scaler)
        calibration = Calibration.fit(covariates, actual - median, sample.redundancy)
        errors = targets[rows] - np.column_stack([median, components])
        return cls(scaler, folds, max_offsets, weights, calibration), errors

    def predict(self, features: Features, rows: np.ndarray) -> ForecastDistribution:
        inputs, current, covariates = self.scaler.transform(features, rows)
        changes = np.mean([fold.predict_changes(inputs) for fold in self.folds], axis=0)
        forecasts = _stack_forecasts(current, changes, self.max_offsets)[:, : len(self.weights)]
        # Not a matrix product, whose last bit depends on a row's position in the batch.
        median = (forecasts * self.weights).sum(axis=1)
        scale = self.calibration.predict_scale(_append_levels(covariates, median, current, self.scaler))
        return ForecastDistribution(median, scale, _add_component_changes(current, changes))

    def _has_consistent_shapes(self) -> bool:
        input_count = len(self.scaler.names)
        series_count = sum(kind == CURRENT_KIND for kind, _ in self.scaler.names)
        lssvms = [fold.lssvm for fold in self.folds if fold.lssvm is not None]
        members = lssvms + [fold.network for fold in self.folds]
        blend_shapes = ((series_count,), (5,)) if lssvms and series_count > 1 else ((0,), (3 + bool(lssvms),))
        return (
            {fold.ridge_coefficients.shape for fold in self.folds} == {(input_count + 1, series_count)}
            and {member.n_features_in_ for member in members} == {input_count}
            and [len(lssvm.bias_) for lssvm in lssvms] in ([], [series_count] * len(self.folds))
            and (self.max_offsets.shape, self.weights.shape) == blend_shapes
            and self.calibration.scale_coefficients.shape == (self.scaler.is_covariate.sum() + 3,)
            and self.calibration.sorted_errors.ndim == 1 < self.calibration.sorted_errors.size
        )


def _cross_fit_members(
    inputs: np.ndarray, changes: np.ndarray, sample: TrainingSample, factory: MemberFactory, pool: ThreadPool
) -> tuple[list[EnsembleFold], np.ndarray]:
    """The members of each fold, and their out-of-fold `predict_changes` for every row."""
    row_count, penalty = len(inputs), RIDGE_PENALTY * sample.redundancy
    factory.tune_lssvm(inputs, _fit_ridge_stage(inputs, changes, penalty)[1])
    # Created before the threads start, so that the seeds do not depend on scheduling.
    members = [factory.create_members(row_count / sample.redundancy) for _ in range(FOLD_COUNT)]
    out_of_fold = np.empty((row_count, MEMBER_COUNT + changes.shape[1] - 1))

    def fit_fold(index: int) -> EnsembleFold:
        is_train, (network, lssvm) = sample.fold_labels != index, members[index]
        coefficients, residuals = _fit_ridge_stage(inputs[is_train], changes[is_train], penalty)
        network.fit(inputs[is_train], residuals[:, 0])
        if lssvm is not None:
            lssvm.fit(inputs[is_train], residuals if residuals.shape[1] > 1 else residuals[:, 0])
        fold = EnsembleFold(coefficients, network, lssvm)
        out_of_fold[~is_train] = fold.predict_changes(inputs[~is_train])
        return fold

    return pool.map(fit_fold, range(FOLD_COUNT)), out_of_fold


def _fit_ridge_stage(
    inputs: np.ndarray, changes: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ridge coefficients, and their clipped residuals, which are 0 where ``changes`` is NaN."""
    coefficients = fit_ridge(inputs, changes, penalty)
    residuals = np.nan_to_num(changes - predict_ridge(coefficients, inputs))
    limits = RESIDUAL_LIMIT * np.abs(residuals).sum(axis=0) / np.maximum(np.isfinite(changes).sum(axis=0), 1)
    return coefficients, np.clip(residuals, -limits, limits)


def _add_component_changes(current: np.ndarray, changes: np.ndarray) -> np.ndarray:
    return current[:, 1:] + changes[:, MEMBER_COUNT:]


def _stack_forecasts(current: np.ndarray, changes: np.ndarray, max_offsets: np.ndarray) -> np.ndarray:
    """The forecasts of the series to blend, with one column for each entry of PRIOR_WEIGHTS."""
    columns = [current[:, 0], current[:, :1] + changes[:, :MEMBER_COUNT]]
    if max_offsets.size:
        columns.append(compute_smooth_max(_add_component_changes(current, changes), max_offsets))
    return np.column_stack(columns)


def _append_levels(
    covariates: np.ndarray, median: np.ndarray, current: np.ndarray, scaler: FeatureScaler
) -> np.ndarray:
    """``covariates`` with two more columns: the standardized forecast and current value of the series."""
    levels = (np.column_stack([median, current[:, 0]]) - scaler.mean[0]) / scaler.std[0]
    return np.column_stack([covariates, np.clip(levels, -3, 3)])
