"""From fitted ensembles to the AQI, interval, level and primary pollutant of each forecast."""

import functools

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta.air.advice import get_advice
from fastmeta.air.forecasting.features import FeatureBuilder, FeatureSchema, from_log, to_log
from fastmeta.air.forecasting.nowcast import Nowcast
from fastmeta.air.forecasting.region import NeighborDays, build_phases, get_correction_key, stack_sites
from fastmeta.air.index import invert_sub_indices
from fastmeta.air.standards import CURRENT_EDITION, LABELS, POLLUTANTS, STANDARDS
from fastmeta.experiments.execution.native_threads import limit_native_threads
from fastmeta.forecasting.ensemble import ForecastDistribution
from fastmeta.forecasting.horizons import plan_forecasts
lazy from fastmeta.air.forecasting.forecaster import Forecaster

type ForecastColumns = dict[str, np.ndarray]
POLLUTED_THRESHOLD = 100
# The pollutants that set the AQI on nearly all days.
MAIN_POLLUTANTS = {"pm25", "pm10", "o3"}
MIN_PRIMARY_FRACTION = 0.8
# For the error's scale on a day with an invalid or missing value. Simulated outages need 1.1 to 1.3.
UNCERTAIN_SCALE_FACTOR = 1.2


def issue_forecasts(
    forecaster: Forecaster,
    builder: FeatureBuilder,
    neighbors: NeighborDays,
    rows: np.ndarray,
    interval: float,
    is_uncertain: np.ndarray,
    nowcast: Nowcast | None = None,
) -> ForecastColumns:
    """The forecasts issued on each of ``rows``, ordered by row and then by horizon.

    ``is_uncertain`` marks the days of ``builder`` whose forecasts get a wider interval. With ``nowcast``,
    ``rows`` must be the last row alone.
    """
    schema, max_horizon = forecaster.layout_, len(forecaster.committees_ or forecaster.weather_committees_)
    plan = plan_forecasts(rows, max_horizon, builder.find_observed_days(), forecaster.drift_)
    has_uncertain_input, count = is_uncertain[plan.issue_rows], len(plan.issue_rows)
    scale_factors = plan.scale_factors * np.where(has_uncertain_input, UNCERTAIN_SCALE_FACTOR, 1.0)
    # The index is an integer, so "above 100" starts at 100.5.
    log_threshold = to_log(np.array(POLLUTED_THRESHOLD + 0.5))

    log_quantiles, (p_polluted, log_alone) = np.empty((3, count)), np.empty((2, count))
    log_sub_indices, uses_weather = np.empty((count, len(schema.pollutants))), np.zeros(count, bool)
    uses_hours = np.zeros(count, bool)
    for lead in range(1, max_horizon + 1):
        has_weather = builder.has_weather(lead)[plan.feature_rows]
        for with_weather, ensembles in (
            (False, forecaster.committees_),
            (True, forecaster.weather_committees_),
        ):
            if not (mask := (plan.leads == lead) & (has_weather == with_weather)).any():
                continue
            predict = functools.partial(_predict_lead, forecaster, builder, neighbors, lead, with_weather)
            calibration, feature_rows = ensembles[lead - 1].calibration, plan.feature_rows[mask]
            with limit_native_threads():
                forecast, log_alone[mask] = predict(feature_rows)
                is_latest = np.array_equal(feature_rows, rows[-1:])
                if nowcast and is_latest and len(training_rows := nowcast.find_training_rows(lead)):
                    forecast, calibration = nowcast.update_forecast(lead, training_rows, predict)
                    uses_hours[mask] = True
            scale = forecast.scale * scale_factors[mask]
            errors = [0, *map(calibration.compute_quantile, ((1 - interval) / 2, (1 + interval) / 2))]
            log_quantiles[:, mask] = forecast.median + np.outer(errors, scale)
            p_polluted[mask] = calibration.compute_exceedance((log_threshold - forecast.median) / scale)
            log_sub_indices[mask], uses_weather[mask] = forecast.components, with_weather
    aqi, lower, upper = round_index(from_log(log_quantiles), schema.standard)
    return {
        "row": plan.issue_rows,
        "horizon": plan.horizons,
        "aqi": aqi,
        "lower": lower,
        "upper": upper,
        "primary": _find_primary_pollutants(aqi, log_sub_indices, schema),
        "p_polluted": p_polluted,
        "alone": round_index(from_log(log_alone), schema.standard),
        "with_weather": uses_weather,
        "uncertain_input": has_uncertain_input,
        "with_hours": uses_hours,
    } | _compute_concentrations(aqi, log_sub_indices, schema)


def _predict_lead(
    forecaster: Forecaster,
    builder: FeatureBuilder,
    neighbors: NeighborDays,
    lead: int,
    with_weather: bool,
    rows: np.ndarray,
) -> tuple[ForecastDistribution, np.ndarray]:
    """The forecasts from the feature ``rows``, and their medians before the neighbours' correction."""
    ensemble = (forecaster.weather_committees_ if with_weather else forecaster.committees_)[lead - 1]
    alone = ensemble.predict(builder.build_features(lead, with_weather), rows)
    if (model := forecaster.neighbor_model_) is None:
        return alone, alone.median
    logs, factors = model.correct(
        get_correction_key(lead, with_weather),
        stack_sites(builder, neighbors, model.names),
        build_phases(builder),
        rows,
        np.column_stack([alone.median, alone.components]),
    )
    return ForecastDistribution(logs[:, 0], alone.scale * factors, logs[:, 1:]), alone.median


def build_forecast_table(columns: ForecastColumns, standard: str | None) -> pd.DataFrame:
    """The public columns of a forecast. An index of no known ``standard`` gets no level."""
    table = pd.DataFrame({name: columns[name] for name in ("aqi", "lower", "upper")})
    levels = air.levels(table["aqi"], standard) if standard else air.levels(table["aqi"] * np.nan)
    primary = pd.Series(columns["primary"], dtype="object").where(columns["primary"] != "")
    table = table.assign(level=levels["level"], primary=primary, p_polluted=columns["p_polluted"])
    concentrations = {name: columns[name] for name in POLLUTANTS if name in columns}
    table = table.join(levels[["level_en", "colour"]]).assign(**concentrations)
    return table.assign(advice=get_advice(table["aqi"], standard)) if standard else table


def round_index(values: np.ndarray, standard: str | None) -> np.ndarray:
    """Round ``values`` to integers, halves down, and clip them to the range of ``standard``."""
    low, high = (1, 500) if standard and STANDARDS[standard].is_chinese else (0, np.inf)
    return np.clip(np.ceil(values - 0.5), low, high) + 0.0  # turns -0.0 into 0.0


def _compute_concentrations(
    aqi: np.ndarray, log_sub_indices: np.ndarray, schema: FeatureSchema
) -> ForecastColumns:
    """Each pollutant's median concentration, limited so that its sub-index does not exceed ``aqi``."""
    columns, standard = {}, schema.standard or CURRENT_EDITION
    for name, logs in zip(schema.pollutants, log_sub_indices.T, strict=True):
        # China's sub-indices are rounded up, by half a point on average.
        values = invert_sub_indices(from_log(logs) - STANDARDS[standard].is_chinese / 2, name, standard)
        limits = invert_sub_indices(aqi, name, standard) if schema.standard else np.inf
        factor = 10 if name == "co" or not STANDARDS[standard].is_chinese else 1
        columns[name] = np.minimum(np.round(values * factor), np.floor(limits * factor + 1e-9)) / factor
    return columns


def _find_primary_pollutants(
    aqi: np.ndarray, log_sub_indices: np.ndarray, schema: FeatureSchema
) -> np.ndarray:
    """The label of each forecast's primary pollutant, or "" if it has none."""
    if not schema.standard or not schema.pollutants:
        return np.full(len(aqi), "")
    labels = np.array([LABELS[name] for name in schema.pollutants])[log_sub_indices.argmax(axis=1)]
    has_primary = (aqi > 50) | (not STANDARDS[schema.standard].is_chinese)
    if not set(schema.pollutants) >= MAIN_POLLUTANTS:
        # The primary pollutant may be one that the history lacks.
        has_primary &= from_log(log_sub_indices.max(axis=1)) >= MIN_PRIMARY_FRACTION * aqi
    return np.where(has_primary, labels, "")
