"""Scores of point, interval and event forecasts. All arrays have one entry a forecast, in time order."""

import numpy as np

from fastmeta.experiments.statistics.metrics import scores
from fastmeta.experiments.statistics.significance import run_diebold_mariano_test


def score_points(actual: np.ndarray, forecast: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    """Errors of ``forecast``; its ``skill``, 1 - MAE / MAE of ``reference``; and that skill's ``p_value``."""
    errors, reference_errors = np.abs(forecast - actual), np.abs(reference - actual)
    metrics = scores(actual, forecast)
    return {name: metrics[name] for name in ("mae", "rmse", "mape")} | {
        "bias": (forecast - actual).mean(),
        "skill": 1 - _divide_or_nan(errors.sum(), reference_errors.sum()),
        "p_value": run_diebold_mariano_test(errors - reference_errors).p_value,
    }


def score_intervals(actual: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, float]:
    """The fraction of ``actual`` within the closed intervals, and their mean width."""
    return {"coverage": ((lower <= actual) & (actual <= upper)).mean(), "width": (upper - lower).mean()}


def score_events(is_event: np.ndarray, is_alarm: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    """The contingency table of ``is_alarm`` against ``is_event``, and the Brier score of ``probability``."""
    hit_count, false_alarm_count = (is_event & is_alarm).sum(), (~is_event & is_alarm).sum()
    return {
        "hits": hit_count,
        "misses": (is_event & ~is_alarm).sum(),
        "false_alarms": false_alarm_count,
        "hit_rate": _divide_or_nan(hit_count, is_event.sum()),
        "false_alarm_ratio": _divide_or_nan(false_alarm_count, is_alarm.sum()),
        "brier": np.mean((probability - is_event.astype(float)) ** 2),
    }


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan
