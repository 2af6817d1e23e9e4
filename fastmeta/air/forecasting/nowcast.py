"""Updating a forecast with the hours that have passed since the history's last full day.

The update is fitted when it is needed, since it depends on the hour: the forecaster's errors on the earlier
days are regressed on what the same first hours of the following day showed.
"""

from collections.abc import Callable

import numpy as np

from fastmeta.air.forecasting.features import FeatureBuilder, compute_log_sub_indices, to_log
from fastmeta.air.reading.unfinished_day import FirstHours
from fastmeta.forecasting.calibration import Calibration
from fastmeta.forecasting.ensemble import ForecastDistribution
from fastmeta.forecasting.ridge import assign_folds, cross_fit_ridges

MIN_DAYS, MAX_DAYS = 45, 1500
PENALTIES = (1.0, 10.0, 100.0, 1000.0, np.inf)
RESIDUAL_LIMIT = 2.2  # mean absolute residuals


class Nowcast:
    """The first hours of the day that is as far after each row of ``builder`` as today is after its last."""

    def __init__(self, builder: FeatureBuilder, first_hours: FirstHours) -> None:
        self._builder, self._last_row = builder, len(builder.dates) - 1
        offset = first_hours.means.index[-1] - builder.dates[-1]
        means, lasts = (table.reindex(builder.dates + offset) for table in first_hours[1:])
        # The day's mean if the last reading held for the remaining hours.
        projected = lasts + (means - lasts) * first_hours.hour_count / 24
        self._tables = [
            to_log(table[["aqi"]].to_numpy())
            if "aqi" in table
            else compute_log_sub_indices(table, builder.schema.pollutants, builder.schema.standard)
            for table in (means, lasts, projected)
        ]
        self._has_hours = ~np.isnan(self._tables[0]).all(axis=1)

    def find_training_rows(self, lead: int) -> np.ndarray:
        """The rows to fit to, or none if the update is not possible."""
        rows = self._builder.find_training_rows(lead, with_weather=False)
        rows = rows[self._has_hours[rows]][-MAX_DAYS:]
        return rows if len(rows) >= MIN_DAYS and self._has_hours[-1] else rows[:0]

    def update_forecast(
        self,
        lead: int,
        rows: np.ndarray,
        predict: Callable[[np.ndarray], tuple[ForecastDistribution, np.ndarray]],
    ) -> tuple[ForecastDistribution, Calibration]:
        """The forecast from the last row, updated as ``predict``'s errors on the earlier ``rows`` suggest."""
        all_rows = np.append(rows, self._last_row)
        base, _ = predict(all_rows)
        logs = np.column_stack([base.median, base.components])
        tables = [table[all_rows] for table in self._tables]
        expected = base.components if tables[0].shape == base.components.shape else logs[:, :1]
        columns = [table - expected for table in tables]
        columns += [np.fmax.reduce(table, axis=1, keepdims=True) - logs[:, :1] for table in tables]
        if "o3" in (names := self._builder.schema.pollutants) and expected is base.components:
            # Ozone peaks in the afternoon, so its morning says little about the day's AQI.
            peaks = np.where(np.equal(names, "o3"), np.fmax(expected, tables[1]), tables[2])
            columns.append(np.fmax.reduce(peaks, axis=1, keepdims=True) - logs[:, :1])
        inputs = np.hstack([*columns, logs[:, 1:] - logs[:, :1]])
        # A pollutant that is missing today is left out, so that the others take over its weight.
        inputs = inputs[:, ~np.isnan(inputs[-1]) & (np.isnan(inputs).mean(axis=0) < 0.5)]
        inputs = np.clip(inputs, np.nanmin(inputs[:-1], axis=0), np.nanmax(inputs[:-1], axis=0))
        inputs = np.nan_to_num((inputs - np.nanmean(inputs, axis=0)) / (np.nanstd(inputs, axis=0) + 1e-9))

        errors = np.nan_to_num(self._builder.build_targets(lead)[rows] - logs[:-1])
        design, folds = np.column_stack([np.ones(len(inputs)), inputs]), assign_folds(rows, lead)
        penalties, targets = [np.full(design.shape[1], penalty) for penalty in PENALTIES], errors
        for _ in range(3):  # clipping the residuals turns the mean into the median
            coefficients, predictions = cross_fit_ridges(design[:-1], targets, folds, penalties)
            best = np.abs(predictions[:, :, 0] - errors[:, 0]).mean(axis=1).argmin()
            fitted = design @ coefficients[best]
            limits = RESIDUAL_LIMIT * np.abs(errors - fitted[:-1]).mean(axis=0)
            targets = fitted[:-1] + np.clip(errors - fitted[:-1], -limits, limits)
        logs += fitted
        covariates = np.column_stack([np.log(base.scale), logs[:, 0], np.abs(fitted[:, 0])])
        covariates = np.clip((covariates - covariates.mean(axis=0)) / (covariates.std(axis=0) + 1e-9), -3, 3)
        calibration = Calibration.fit(covariates[:-1], errors[:, 0] - predictions[best, :, 0])
        return ForecastDistribution(
            logs[-1:, 0], calibration.predict_scale(covariates[-1:]), logs[-1:, 1:]
        ), calibration
