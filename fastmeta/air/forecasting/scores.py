"""The scores of a backtest's forecasts, by horizon and model."""

import numpy as np
import pandas as pd

from fastmeta import air
from fastmeta.air.forecasting.prediction import POLLUTED_THRESHOLD
from fastmeta.forecasting.scores import score_events, score_intervals, score_points

# Each model's columns in `Backtest.forecasts`.
MODEL_COLUMNS = {
    "Forecaster": "aqi",
    "Persistence": "persistence",
    "Climatology": "climatology",
    "Linear": "linear",
}
PROBABILITY_COLUMNS = {"Forecaster": "p_polluted", "Climatology": "p_climatology"}


def score_forecasts(forecasts: pd.DataFrame, standard: str | None) -> pd.DataFrame:
    """One row for each horizon and model. All models are scored on the same days."""
    rows = {
        (horizon, model): _score_model(group, model, standard)
        for horizon, group in forecasts.dropna(subset=["actual", "persistence"]).groupby("horizon")
        for model in MODEL_COLUMNS
    }
    if not rows:
        raise ValueError(
            f"None of the {len(forecasts):,} forecasts can be scored: history has no AQI on their day of "
            "issue or on their target day."
        )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["horizon", "model"])


def _score_model(forecasts: pd.DataFrame, model: str, standard: str | None) -> dict[str, float]:
    actual, forecast, persistence, lower, upper = (
        forecasts[name].to_numpy()
        for name in ("actual", MODEL_COLUMNS[model], "persistence", "lower", "upper")
    )
    scores = {"days": len(forecasts)} | score_points(actual, forecast, persistence)
    if model == "Persistence":
        scores["p_value"] = np.nan
    scores |= dict.fromkeys(("coverage", "width", "level_hit_rate"), np.nan)
    if model == "Forecaster":
        scores |= score_intervals(actual, lower, upper)
    if standard:
        actual_levels, forecast_levels = (air.levels(aqi, standard)["level"] for aqi in (actual, forecast))
        scores["level_hit_rate"] = (actual_levels == forecast_levels).mean()
    is_alarm = forecast > POLLUTED_THRESHOLD
    probability = (
        forecasts[PROBABILITY_COLUMNS[model]].to_numpy() if model in PROBABILITY_COLUMNS else is_alarm
    )
    return scores | score_events(actual > POLLUTED_THRESHOLD, is_alarm, probability)
